/* The part of the screen between the two tables: the selected GPU's readings, and its graphs. */
#include "cli/clients/terminal_text.h"
#include "cli/clients/top/details.h"
#include "cli/clients/top/paint.h"
#include "cli/clients/top/view.h"
#include "wavegauge/text.h"

/* The sizes of a graph count its frame. */
#define LEAST_GRAPH_LINES 3
#define AMPLE_GRAPH_LINES 6
#define LEAST_GRAPH_WIDTH 19
#define AMPLE_GRAPH_WIDTH 60

#define DETAIL_GAP 2

static const struct frame {
    const char *top_left, *top_right, *bottom_left, *bottom_right, *across, *upright;
} unicode_frame = { "┌", "┐", "└", "┘", "─", "│" }, ascii_frame = { "+", "+", "+", "+", "-", "|" };

struct area {
    int y, x, lines, width;
};

/* Goes on from column `x` of line `y`, and stops before line `end`. Returns the next line. */
static int draw_details(const struct wg_top_details *details, int y, int x, int end)
{
    for (size_t i = 0; i < details->count; i++) {
        const struct wg_top_detail *detail = &details->items[i];
        int width = wg_terminal_width(detail->name) + 1 + wg_terminal_width(detail->value.text);

        if (x + width > COLS) {
            if (y + 1 >= end)
                continue;
            y++;
            x = 0;
        }
        wg_paint_move(y, x);
        wg_paint_format(wg_paint_style(WG_STYLE_FAINT), "%s ", detail->name);
        wg_paint(wg_paint_style(detail->value.style), detail->value.text);
        x += width + DETAIL_GAP;
    }
    return y + 1;
}

static int draw_readings(const struct wg_top_view *view, const struct wg_row *row, int y, int end)
{
    const json_t *gpu = row->subject;
    const char *model = wg_json_text(gpu, "model", wg_json_text(gpu, "architecture", ""));
    struct wg_top_details details;
    char address[64];

    wg_text_format(address, sizeof(address), isnan(row->part) ? "%s " : "%s/%.0f ",
                   wg_json_text(gpu, "gpu", "?"), row->part);
    wg_paint_move(y, 0);
    wg_paint(A_BOLD, address);
    wg_paint(A_BOLD, model);

    wg_top_details_of(&view->snapshot, gpu, &details);
    return draw_details(&details, y,
                        wg_terminal_width(address) + wg_terminal_width(model) + DETAIL_GAP, end);
}

/* Draws the top or the bottom of a frame, with a label near its left end. */
static void draw_edge(const struct frame *frame, const struct area *area, bool is_top,
                      const char *label)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    attr_t faint = wg_paint_style(WG_STYLE_FAINT);

    wg_paint_move(is_top ? area->y : area->y + area->lines - 1, area->x);
    wg_paint(faint, is_top ? frame->top_left : frame->bottom_left);
    int used = 2 + wg_terminal_add(&text, label, area->width - 2);
    wg_paint_buffer(is_top ? A_NORMAL : faint, &text);

    for (; used < area->width; used++)
        wg_buffer_add_text(&text, frame->across);
    wg_buffer_printf(&text, "%s", is_top ? frame->top_right : frame->bottom_right);
    wg_paint_buffer(faint, &text);
}

/* A low graph has no bottom edge, which leaves one more line for its bars. */
static void draw_graph(const struct wg_top_graph *graph, const struct area *area)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer bars = { 0 };
    const struct frame *frame = wg_terminal_has_unicode() ? &unicode_frame : &ascii_frame;
    bool has_bottom = area->lines >= AMPLE_GRAPH_LINES;
    int height = area->lines - 1 - has_bottom, width = area->width - 2;

    draw_edge(frame, area, true, graph->caption);
    for (int i = 0; i < height; i++) {
        wg_paint_move(area->y + 1 + i, area->x);
        wg_paint(wg_paint_style(WG_STYLE_FAINT), frame->upright);
        wg_top_graph_add_line(graph, width, height, i, &bars);
        wg_paint_buffer(wg_paint_style(WG_STYLE_ACCENT), &bars);
        wg_paint(wg_paint_style(WG_STYLE_FAINT), frame->upright);
    }
    if (has_bottom) {
        char span[32];

        wg_text_format(span, sizeof(span), "last %d s", WG_MIN(width, WG_TOP_SECONDS));
        draw_edge(frame, area, false, span);
    }
}

/* The graphs fill the area. They are stacked where that keeps them high and makes them wider. */
static void draw_grid(const struct wg_top_graph *graphs, int count, const struct area *area)
{
    int wanted_rows = (count - 1) / WG_MAX(area->width / AMPLE_GRAPH_WIDTH, 1) + 1;
    int rows = WG_MAX(WG_MIN(wanted_rows, area->lines / AMPLE_GRAPH_LINES), 1);

    count = WG_MIN(count, rows * (area->width / LEAST_GRAPH_WIDTH));
    for (int row = 0; row < rows; row++) {
        int first = (count * row + rows - 1) / rows;
        int across = (count * (row + 1) + rows - 1) / rows - first;
        int top = area->lines * row / rows, bottom = area->lines * (row + 1) / rows;

        for (int i = 0; i < across; i++) {
            int left = area->width * i / across, right = area->width * (i + 1) / across;

            draw_graph(&graphs[first + i],
                       &(struct area){ area->y + top, left, bottom - top, right - left });
        }
    }
}

int wg_top_draw_panel(struct wg_top_view *view, int y, int lines)
{
    const struct wg_row *row = wg_top_view_selection(view);
    struct wg_top_graph graphs[WG_TOP_TRACK_COUNT];
    int end = y + lines;

    if (!row)
        return y;

    int count = (int)wg_top_graphs_of(row, &view->recording, view->history, graphs);
    y = draw_readings(view, row, y, count > 0 ? end - LEAST_GRAPH_LINES : end);
    if (count == 0)
        return y;
    draw_grid(graphs, count, &(struct area){ y, 0, end - y, COLS });
    return end;
}
