/* The pages that take the place of the tables: all findings, a process's kernels, and the help. */
#include "cli/clients/terminal_text.h"
#include "cli/clients/top/paint.h"
#include "cli/clients/top/view.h"
#include "wavegauge/text.h"

#define HELP_INDENT 14

static const char *const help[][2] = {
    { "Up Down j k", "Select a row; the graphs follow. Also PgUp, PgDn, Home and End." },
    { "Tab", "Go between the GPUs and the processes." },
    { "F2 f", "Show all findings, each with its first step." },
    { "F3 p", "Show a line for each partition, or for each GPU." },
    { "F4 /", "Filter by job, user, pod, command, pid, GPU or state." },
    { "F5 i Enter", "Show the kernels that the selected process runs." },
    { "F6 s", "Choose the column to sort by. So do < and >." },
    { "+ -", "Sort upwards, or downwards." },
    { "F10 q Esc", "Quit. Esc first clears a filter." },
    { "", " " },
    { "? - ~", "Not known; none; an estimate." },
    { "JOB", "The job with the most queues; (3) means that there are three." },
    { "LOAD", "Busy time. ROCm processes share the GPU's by their waves." },
    { "WAVES", "Wavefronts in flight." },
    { "QUEUES", "Compute queues, and the hardware's slots for them." },
    { "VRAM GTT", "The GPU's own memory, and the system's memory that it uses." },
    { "POWER HEAT", "The whole GPU's power and cap, and its hottest sensor." },
    { "BACKLOG", "Packets that wait in the process's queues." },
    { "CPU RAM", "What the process uses of the host." },
    { "STATE", "What the job does there: working, waiting, stalled, evicted or idle. A GPU shows "
               "its worst finding instead, if it has one." },
};

/* Each of these three draws from line `y` on, and returns the line after its last. */
static int draw_findings_page(const json_t *findings, int y)
{
    if (json_array_size(findings) == 0)
        return wg_paint_paragraph(y, 0, A_NORMAL, "There is no finding.");

    WG_EACH_JSON(finding, findings) {
        double since = wg_json_number(finding, "since_timestamp_seconds");
        char time[WG_TIME_SIZE];
        char heading[256];

        wg_text_format(heading, sizeof(heading), "%s: %s, %s, since %s",
                       wg_json_text(finding, "finding", ""), wg_json_text(finding, "subject", ""),
                       wg_json_text(finding, "level", ""),
                       wg_format_time(since, WG_TIME_OF_DAY, "?", time));
        y = wg_paint_paragraph(y, 0, wg_paint_style(wg_top_finding_style(finding)), heading);
        y = wg_paint_paragraph(y, 2, A_BOLD, wg_json_text(finding, "summary", ""));
        y = wg_paint_paragraph(y, 2, A_NORMAL, wg_json_text(finding, "advice", "")) + 1;
    }
    return y;
}

static int draw_kernels_page(const struct wg_top_kernels *kernels, int y)
{
    struct wg_span rest = wg_buffer_span(&kernels->text), line;
    char text[1024];

    if (kernels->pid == 0)
        return wg_paint_paragraph(y, 0, A_NORMAL, "The selected row has no process.");
    if (rest.size == 0) {
        wg_text_format(text, sizeof(text), "Sampling the kernels of pid %u.", kernels->pid);
        return wg_paint_paragraph(y, 0, A_NORMAL, text);
    }

    while (wg_span_next_line(&rest, &line)) {
        wg_span_copy(line, text, sizeof(text));
        wg_text_clean_line(text);

        int indent = (int)strspn(text, " ");
        y = wg_paint_paragraph(y, indent, indent == 0 ? A_BOLD : A_NORMAL, text + indent);
    }
    return y;
}

static int draw_help_page(int y)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(help); i++) {
        wg_paint_paragraph(y, 1, wg_paint_style(WG_STYLE_ACCENT), help[i][0]);
        y = wg_paint_paragraph(y, HELP_INDENT, A_NORMAL, help[i][1]);
    }
    return y;
}

static int draw_from(const struct wg_top_view *view, int y)
{
    if (view->mode == WG_TOP_HELP)
        return draw_help_page(y);
    if (view->mode == WG_TOP_KERNELS)
        return draw_kernels_page(&view->kernels, y);
    return draw_findings_page(view->snapshot.findings, y);
}

void wg_top_draw_page(struct wg_top_view *view)
{
    /* Nothing is drawn below the screen, so drawing there measures the page. */
    int length = draw_from(view, LINES) - LINES;

    view->page_scroll = WG_MAX(WG_MIN(view->page_scroll, length - (LINES - 3)), 0);
    draw_from(view, 2 - view->page_scroll);
}
