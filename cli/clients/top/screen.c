#include "cli/clients/top/screen.h"

#include <time.h>

#include "cli/clients/top/paint.h"
#include "wavegauge/text.h"

#define LEAST_PROCESS_LINES 4 /* with their titles */
#define LEAST_GRAPH_LINES 4   /* with their two lines of captions */
#define GRAPH_GAP 2

static const enum wg_style verdict_styles[] = {
    [WG_NODE_OK] = WG_STYLE_GOOD,
    [WG_NODE_WARNING] = WG_STYLE_WARNING,
    [WG_NODE_CRITICAL] = WG_STYLE_CRITICAL,
    [WG_NODE_UNKNOWN] = WG_STYLE_UNKNOWN,
};

static const char *const help[][2] = {
    { "Up Down j k", "Select a row; the graphs follow. Also PgUp, PgDn, Home and End." },
    { "Tab", "Go between the GPUs and the processes." },
    { "F2 f", "Show all findings, each with its first step." },
    { "F3 p", "Show a line for each partition, or for each GPU." },
    { "F4 /", "Filter by job, user, pod, command, pid, GPU or state." },
    { "F6 s", "Choose the column to sort by. So do < and >." },
    { "+ -", "Sort upwards, or downwards." },
    { "F10 q Esc", "Quit. Esc first clears a filter." },
    { "", " " },
    { "?", "The daemon does not have this value. A dash means none." },
    { "JOB", "The one with the most queues; (3) means that there are three." },
    { "LOAD", "Busy time. A hung GPU is busy too, so look at STATE." },
    { "WAVES", "Wavefronts in flight." },
    { "QUEUES", "Compute queues, and the hardware's slots for them." },
    { "VRAM", "Used, and the size; for a partition, what its jobs hold." },
    { "POWER HEAT", "Of the whole GPU; its hottest sensor." },
    { "BACKLOG", "Packets that wait in the process's queues." },
    { "STATE", "The worst finding, or else the driver's state." },
};

static void format_time(double seconds, char *ret, size_t size)
{
    time_t when = seconds >= 0 && seconds < 1e12 ? (time_t)seconds : 0;
    struct tm local;

    if (when == 0 || !localtime_r(&when, &local) || strftime(ret, size, "%H:%M:%S", &local) == 0)
        wg_text_copy(ret, size, "?");
}

static void draw_title(const struct wg_top_view *view)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer line = { 0 };
    enum wg_node_verdict verdict = view->snapshot ? view->verdict : WG_NODE_UNKNOWN;
    char clock[16];

    wg_paint_move(0, 0);
    wg_paint_format(wg_paint_style(verdict_styles[verdict]) | A_REVERSE, " %s ",
                    wg_node_verdict_title(verdict));
    wg_paint(A_NORMAL, " ");
    if (view->snapshot)
        wg_top_view_describe(view, &line);
    else
        wg_buffer_printf(&line, "the daemon does not answer");
    wg_paint_buffer(A_BOLD, &line);

    format_time(view->last_reply_seconds, clock, sizeof(clock));
    wg_buffer_printf(&line, "%s  %s", view->address, clock);
    if (view->snapshot && !line.failed)
        wg_paint_right(wg_paint_style(WG_STYLE_FAINT), line.data);
}

static void draw_absence(const struct wg_top_view *view)
{
    char clock[16];
    char text[128];

    format_time(view->last_reply_seconds, clock, sizeof(clock));
    wg_text_format(text, sizeof(text), "Its last reply was at %s. Still trying.", clock);
    wg_paint_paragraph(wg_paint_paragraph(2, 1, A_NORMAL, view->problem.text) + 1, 1, A_NORMAL,
                       text);
}

static int most_finding_lines(void)
{
    return WG_MAX(LINES / 8, 1);
}

/* Returns the line after them. */
static int draw_findings(const json_t *findings, int y)
{
    size_t count = json_array_size(findings);
    size_t shown = WG_MIN(count, (size_t)most_finding_lines());

    for (size_t i = 0; i < shown; i++) {
        const json_t *finding = json_array_get(findings, i);
        attr_t style = wg_paint_style(wg_top_style_of(finding));

        wg_paint_move(y++, 0);
        wg_paint_format(style, "%-8s ", wg_json_text(finding, "level", ""));
        wg_paint(A_NORMAL, wg_json_text(finding, "summary", ""));
    }
    return y;
}

/* Returns the line after them. */
static int draw_findings_page(const json_t *findings, int y)
{
    if (json_array_size(findings) == 0)
        return wg_paint_paragraph(y, 0, A_NORMAL, "The daemon has no finding.");

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        char since[16];
        char heading[256];

        format_time(wg_json_number(finding, "since_timestamp_seconds"), since, sizeof(since));
        wg_text_format(heading, sizeof(heading), "%s: %s, %s, since %s",
                       wg_json_text(finding, "finding", ""), wg_json_text(finding, "subject", ""),
                       wg_json_text(finding, "level", ""), since);
        y = wg_paint_paragraph(y, 0, wg_paint_style(wg_top_style_of(finding)), heading);
        y = wg_paint_paragraph(y, 2, A_BOLD, wg_json_text(finding, "summary", ""));
        y = wg_paint_paragraph(y, 2, A_NORMAL, wg_json_text(finding, "advice", "")) + 1;
    }
    return y;
}

static int draw_help_page(int y)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(help); i++) {
        wg_paint_paragraph(y, 1, wg_paint_style(WG_STYLE_ACCENT), help[i][0]);
        y = wg_paint_paragraph(y, 14, A_NORMAL, help[i][1]);
    }
    return y;
}

static void draw_page(struct wg_top_view *view)
{
    const json_t *findings = json_object_get(view->snapshot, "findings");
    bool is_help = view->mode == WG_TOP_HELP;

    /* Below the screen nothing is drawn, which measures the page. */
    int length = (is_help ? draw_help_page(LINES) : draw_findings_page(findings, LINES)) - LINES;
    view->page_scroll = WG_MAX(WG_MIN(view->page_scroll, length - (LINES - 3)), 0);

    if (is_help)
        draw_help_page(2 - view->page_scroll);
    else
        draw_findings_page(findings, 2 - view->page_scroll);
}

static void draw_titles(const struct wg_top_view *view, const struct wg_top_pane *pane,
                        bool focused)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer cell = { 0 };
    attr_t bar = A_REVERSE | wg_paint_style(focused ? WG_STYLE_ACCENT : WG_STYLE_FAINT);

    for (size_t i = 0; pane->table.columns[i].title; i++) {
        bool sorts = i == pane->sort_column;
        bool is_being_chosen = sorts && focused && view->mode == WG_TOP_SORTING;

        wg_table_add_cell(&pane->table, NULL, i, &cell);
        wg_paint_buffer(is_being_chosen ? A_BOLD | A_UNDERLINE
                        : sorts         ? bar | A_UNDERLINE
                                        : bar,
                        &cell);
    }
    wg_paint_rest_of_line(bar);
}

static void draw_row(const struct wg_table *table, const struct wg_row *row, bool selected)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer cell = { 0 };

    for (size_t i = 0; table->columns[i].title; i++) {
        enum wg_style style = row->cells[i].style;

        if (selected && style < WG_STYLE_WARNING)
            style = WG_STYLE_PLAIN;
        wg_table_add_cell(table, row, i, &cell);
        wg_paint_buffer(wg_paint_style(style) | (selected ? A_REVERSE : A_NORMAL), &cell);
    }
    if (selected)
        wg_paint_rest_of_line(A_REVERSE);
}

/* `height` is without the titles. */
static void draw_pane(struct wg_top_view *view, struct wg_top_pane *pane, int y, int height)
{
    bool focused = pane == wg_top_view_pane(view);
    size_t count = pane->table.count;
    size_t shown = WG_MIN(count, (size_t)WG_MAX(height, 1));

    pane->height = height;
    pane->first_shown = WG_MIN(pane->first_shown, WG_MIN(pane->selected, count - shown));
    if (shown > 0 && pane->selected >= pane->first_shown + shown)
        pane->first_shown = pane->selected + 1 - shown;

    wg_table_fit(&pane->table, COLS);
    wg_paint_move(y, 0);
    draw_titles(view, pane, focused);
    for (size_t i = pane->first_shown; i < pane->first_shown + shown; i++) {
        wg_paint_move(++y, 0);
        draw_row(&pane->table, &pane->table.rows[i], focused && i == pane->selected);
    }
}

static void draw_graph(const struct wg_top_graph *graph, int y, int x, int width, int height)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer line = { 0 };
    double now = graph->now;

    wg_buffer_printf(&line, isnan(now) ? "%s ?" : "%s %.0f%s", graph->name, now, graph->unit);
    if (!graph->unit[0] && !isnan(graph->limit))
        wg_buffer_printf(&line, "/%.0f", graph->limit);
    wg_paint_move(y, x + WG_MAX(width - (int)line.size, 0));
    wg_paint_buffer(A_NORMAL, &line);

    for (int i = 0; i < height; i++) {
        wg_paint_move(y + 1 + i, x);
        wg_top_graph_add_line(graph, width, height, i, &line);
        wg_paint_buffer(wg_paint_style(WG_STYLE_ACCENT), &line);
    }
}

static void draw_graphs(struct wg_top_view *view, int y, int lines)
{
    const struct wg_row *row = wg_top_view_selection(view);
    struct wg_top_graph graphs[WG_TOP_GRAPHS];

    if (!row)
        return;

    int count = (int)wg_top_graphs_of(row, &view->loads, view->history, graphs);
    int width = count > 0 ? (COLS - GRAPH_GAP * (count - 1)) / count : 0;
    for (int i = 0; width > 0 && i < count; i++)
        draw_graph(&graphs[i], y + 1, i * (width + GRAPH_GAP), width, lines - 2);

    wg_paint_move(y, 0);
    wg_paint(A_BOLD, wg_json_text(row->subject, "gpu", "?"));
    if (!isnan(row->part))
        wg_paint_format(A_BOLD, "/%.0f", row->part);
    wg_paint_format(A_NORMAL, " %s", wg_json_text(row->subject, "model", ""));

    char span[32] = "no history";
    if (count > 0)
        wg_text_format(span, sizeof(span), "last %d s", WG_MIN(width, WG_TOP_SECONDS));
    wg_paint_right(wg_paint_style(WG_STYLE_FAINT), span);
}

size_t wg_top_room_for_gpus(void)
{
    /* The three are the title, the table's own, and the keys. */
    int room = LINES - 3 - most_finding_lines() - LEAST_PROCESS_LINES - LEAST_GRAPH_LINES;

    return (size_t)WG_MAX(room, LINES / 3);
}

static void draw_node(struct wg_top_view *view)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer line = { 0 };
    int y = draw_findings(json_object_get(view->snapshot, "findings"), 1);
    int end = LINES - 1;

    /* The table with the cursor gets the lines that both could use. */
    int room = (int)wg_top_room_for_gpus();
    if (!view->on_processes)
        room = WG_MAX(room, end - y - 1 - LEAST_PROCESS_LINES - LEAST_GRAPH_LINES);
    else if (view->processes.table.count > (size_t)LINES / 2)
        room = WG_MIN(room, LINES / 3);

    int gpu_lines = (int)WG_MIN(view->gpus.table.count, (size_t)room);
    draw_pane(view, &view->gpus, y, gpu_lines);
    y += 1 + gpu_lines;

    int spare = end - y - LEAST_PROCESS_LINES;
    if (spare >= LEAST_GRAPH_LINES && gpu_lines > 0) {
        int lines = WG_MIN(spare, WG_MAX(LINES / 5 + 1, LEAST_GRAPH_LINES));

        draw_graphs(view, y, lines);
        y += lines;
    }

    if (end - y < 2)
        return;
    draw_pane(view, &view->processes, y, end - y - 1);
    if (view->processes.table.count == 0) {
        wg_top_view_explain_no_process(view, &line);
        wg_paint_move(y + 1, 0);
        wg_paint_buffer(wg_paint_style(WG_STYLE_FAINT), &line);
    }
}

static void draw_key(const char *key, const char *action)
{
    wg_paint_format(A_BOLD, "%s ", key);
    wg_paint(wg_paint_style(WG_STYLE_ACCENT) | A_REVERSE, action);
    wg_paint(A_NORMAL, "  ");
}

static void draw_watching_keys(struct wg_top_view *view)
{
    const struct wg_top_pane *pane = wg_top_view_pane(view);
    size_t findings = json_array_size(json_object_get(view->snapshot, "findings"));
    char text[96] = "Findings";

    draw_key("F1", "Help");
    if (findings > 0)
        wg_text_format(text, sizeof(text), "Findings:%zu", findings);
    draw_key("F2", text);
    if (wg_top_count_places(view->snapshot) >
        json_array_size(json_object_get(view->snapshot, "gpus")))
        draw_key("F3", view->by_partition ? "GPUs" : "Partitions");
    wg_text_format(text, sizeof(text), "Filter%s%s", view->filter[0] ? ":" : "", view->filter);
    draw_key("F4", text);
    draw_key("F6", "Sort");
    draw_key("F10", "Quit");

    if (pane->table.count > 0) {
        wg_text_format(text, sizeof(text), "%zu of %zu", pane->selected + 1, pane->table.count);
        wg_paint_right(wg_paint_style(WG_STYLE_FAINT), text);
    }
}

static void draw_keys(struct wg_top_view *view)
{
    const struct wg_top_pane *pane = wg_top_view_pane(view);

    wg_paint_move(LINES - 1, 0);
    switch (view->mode) {
    case WG_TOP_WATCHING:
        draw_watching_keys(view);
        break;
    case WG_TOP_SORTING:
        wg_paint_format(A_BOLD, "Sort by %s, %s  ", pane->table.columns[pane->sort_column].title,
                        pane->descending ? "downwards" : "upwards");
        draw_key("Arrows", "Column");
        draw_key("+-", "Direction");
        draw_key("Tab", "Table");
        draw_key("Enter", "Done");
        break;
    case WG_TOP_FILTERING:
        draw_key("Enter", "Keep");
        draw_key("Esc", "Clear");
        wg_paint_format(A_BOLD, " Filter: %s", view->filter);
        wg_paint(A_REVERSE, " ");
        break;
    case WG_TOP_FINDINGS:
    case WG_TOP_HELP:
        draw_key("Arrows", "Scroll");
        draw_key("Esc", "Back");
        break;
    }
}

void wg_top_draw(struct wg_top_view *view)
{
    erase();
    draw_title(view);
    if (view->mode == WG_TOP_HELP || (view->mode == WG_TOP_FINDINGS && view->snapshot))
        draw_page(view);
    else if (view->snapshot)
        draw_node(view);
    else
        draw_absence(view);

    if (LINES > 1) {
        move(LINES - 1, 0);
        clrtoeol();
        draw_keys(view);
    }
    refresh();
}
