#include "cli/clients/top/view.h"

#include "cli/clients/terminal_text.h"
#include "cli/clients/top/paint.h"
#include "wavegauge/text.h"

#define LEAST_PROCESS_LINES 4 /* with their titles */
#define LEAST_PANEL_LINES 4   /* with the name of the GPU and the captions */

static const enum wg_style verdict_styles[] = {
    [WG_NODE_OK] = WG_STYLE_GOOD,
    [WG_NODE_WARNING] = WG_STYLE_WARNING,
    [WG_NODE_CRITICAL] = WG_STYLE_CRITICAL,
    [WG_NODE_UNKNOWN] = WG_STYLE_UNKNOWN,
};

static void draw_title(const struct wg_top_view *view)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer line = { 0 };
    bool has_snapshot = view->snapshot.document != NULL;
    enum wg_node_verdict verdict = has_snapshot ? view->snapshot.verdict : WG_NODE_UNKNOWN;
    char clock[WG_TIME_SIZE];

    wg_paint_move(0, 0);
    if (wg_top_view_has_verdict(view)) {
        wg_paint_format(wg_paint_style(verdict_styles[verdict]) | A_REVERSE, " %s ",
                        wg_node_verdict_title(verdict));
        wg_paint(A_NORMAL, " ");
    }
    if (has_snapshot)
        wg_top_view_describe(view, &line);
    else
        wg_buffer_printf(&line, "the %s does not answer", view->address ? "daemon" : "sampler");
    wg_paint_buffer(A_BOLD, &line);

    wg_buffer_printf(&line, "%s  %s", view->address ? view->address : "",
                     wg_format_time(view->last_snapshot_seconds, WG_TIME_OF_DAY, "?", clock));
    if (has_snapshot && !line.failed)
        wg_paint_right(wg_paint_style(WG_STYLE_FAINT), line.data);
}

static void draw_problem(const struct wg_top_view *view)
{
    char clock[WG_TIME_SIZE];
    char text[128];

    wg_text_format(text, sizeof(text), "Its last reply was at %s. Still trying.",
                   wg_format_time(view->last_snapshot_seconds, WG_TIME_OF_DAY, "?", clock));
    wg_paint_paragraph(wg_paint_paragraph(2, 1, A_NORMAL, view->problem.text) + 1, 1, A_NORMAL,
                       text);
}

static int most_finding_lines(void)
{
    return WG_MAX(LINES / 8, 1);
}

/* Returns the line after them. */
static int draw_findings(const struct wg_top_snapshot *snapshot, int y)
{
    int end = y + most_finding_lines();

    WG_EACH_JSON(finding, snapshot->findings) {
        if (y == end || !wg_top_finding_is_news(snapshot, finding))
            continue;
        wg_paint_move(y++, 0);
        wg_paint_format(wg_paint_style(wg_top_finding_style(finding)), "%-8s ",
                        wg_json_text(finding, "level", ""));
        wg_paint(A_NORMAL, wg_json_text(finding, "summary", ""));
    }
    if (snapshot->root_hint[0]) {
        wg_paint_move(y++, 0);
        wg_paint(wg_paint_style(WG_STYLE_FAINT), snapshot->root_hint);
    }
    return y;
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

/* `height` does not count the titles. */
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

size_t wg_top_room_for_gpus(void)
{
    /* The title, the table's titles and the keys take three lines. */
    int room = LINES - 3 - most_finding_lines() - LEAST_PROCESS_LINES - LEAST_PANEL_LINES;

    return (size_t)WG_MAX(room, LINES / 3);
}

/* The processes get their lines in steps, so that the graphs do not jump whenever one starts. */
static int lines_for_processes(const struct wg_top_view *view, int room)
{
    size_t steps = view->processes.table.count / LEAST_PROCESS_LINES + 1;
    int most = room - WG_MAX(room * 2 / 5, LEAST_PANEL_LINES);

    return WG_MAX((int)WG_MIN(steps * LEAST_PROCESS_LINES, (size_t)WG_MAX(most, 0)),
                  LEAST_PROCESS_LINES);
}

static void draw_node(struct wg_top_view *view)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer line = { 0 };
    int y = draw_findings(&view->snapshot, 1);
    int end = LINES - 1;

    /* The table with the cursor gets the lines that both could use. */
    int room = (int)wg_top_room_for_gpus();
    if (!view->on_processes)
        room = WG_MAX(room, end - y - 1 - LEAST_PROCESS_LINES - LEAST_PANEL_LINES);
    else if (view->processes.table.count > (size_t)LINES / 2)
        room = WG_MIN(room, LINES / 3);

    int gpu_lines = (int)WG_MIN(view->gpus.table.count, (size_t)room);
    draw_pane(view, &view->gpus, y, gpu_lines);
    y += 1 + gpu_lines;

    int panel_lines = end - y - lines_for_processes(view, end - y);
    if (panel_lines >= LEAST_PANEL_LINES && gpu_lines > 0)
        y = wg_top_draw_panel(view, y, panel_lines);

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
    wg_paint(A_NORMAL, COLS < 100 ? " " : "  ");
}

static void draw_watching_keys(struct wg_top_view *view)
{
    const struct wg_top_pane *pane = wg_top_view_pane(view);
    size_t findings = 0;
    char text[32 + WG_TOP_FILTER_SIZE] = "Findings";

    WG_EACH_JSON(finding, view->snapshot.findings)
        findings += wg_top_finding_is_news(&view->snapshot, finding);

    draw_key("F1", "Help");
    if (findings > 0)
        wg_text_format(text, sizeof(text), "Findings:%zu", findings);
    draw_key("F2", text);
    if (wg_top_count_partitions(&view->snapshot) > json_array_size(view->snapshot.gpus))
        draw_key("F3", view->by_partition ? "Fold" : "Unfold");
    wg_text_format(text, sizeof(text), "Filter%s%s", view->filter[0] ? ":" : "", view->filter);
    draw_key("F4", text);
    if (view->processes.table.count > 0)
        draw_key("F5", "Kernels");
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
    case WG_TOP_KERNELS:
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
    if (!view->snapshot.document && view->mode != WG_TOP_HELP)
        draw_problem(view);
    else if (view->mode >= WG_TOP_FINDINGS)
        wg_top_draw_page(view);
    else
        draw_node(view);

    if (LINES > 1) {
        move(LINES - 1, 0);
        clrtoeol();
        draw_keys(view);
    }
    refresh();
}
