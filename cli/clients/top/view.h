/* What `top` knows, and what its user has chosen to see. The view owns all of it. */
#pragma once

#include "cli/clients/top/graph.h"
#include "cli/clients/top/kernels.h"
#include "cli/clients/top/rows.h"

#define WG_TOP_FILTER_SIZE 128

enum wg_top_mode {
    WG_TOP_WATCHING,
    WG_TOP_SORTING,
    WG_TOP_FILTERING,
    WG_TOP_FINDINGS, /* From here on, a page takes the place of the tables. */
    WG_TOP_KERNELS,
    WG_TOP_HELP,
};

enum wg_top_gpu_rows {
    WG_TOP_BY_PARTITION_IF_THEY_FIT,
    WG_TOP_BY_GPU,
    WG_TOP_BY_PARTITION,
};

/* A table with its order, its cursor and the part of it that is on the screen. */
struct wg_top_pane {
    struct wg_table table;
    size_t sort_column;
    bool descending;
    size_t selected;
    char selected_name[256]; /* This keeps the cursor on its row, once it has been moved. */
    size_t first_shown;
    int height; /* in rows, as last drawn */
};

struct wg_top_view {
    const char *address;             /* of the daemon; NULL if `top` samples by itself */
    struct wg_top_snapshot snapshot; /* While it has no document, `problem` says why. */
    struct wg_problem problem;
    double last_snapshot_seconds;
    json_t *history; /* the daemon's, of one GPU; or NULL */
    struct wg_top_recording recording;
    struct wg_top_rates rates;
    struct wg_top_kernels kernels;

    struct wg_top_pane gpus;
    struct wg_top_pane processes;
    bool on_processes;
    enum wg_top_gpu_rows gpu_rows;
    bool by_partition; /* what `gpu_rows` came to */
    enum wg_top_mode mode;
    char filter[WG_TOP_FILTER_SIZE];
    bool needs_rebuild;
    int page_scroll; /* of the findings, the kernels or the help */
    bool quit;
};

/* `view` must start zeroed. */
void wg_top_view_init(struct wg_top_view *view, const char *filter);

/* Call it after a change of the snapshot, the filter or the order. `room` is how many lines the
 * table of GPUs can have. If memory runs out, the snapshot is dropped. */
void wg_top_view_rebuild(struct wg_top_view *view, size_t room);

/* Returns the pane that has the cursor. */
struct wg_top_pane *wg_top_view_pane(struct wg_top_view *view);

/* Returns the row under the cursor, or NULL. */
const struct wg_row *wg_top_view_selection(struct wg_top_view *view);

void wg_top_pane_move(struct wg_top_pane *pane, long rows);

/* Opens the page of kernels for the selected process, or for the first on the selected GPU. */
void wg_top_view_show_kernels(struct wg_top_view *view);

/* Returns false where the verdict would only say that `top` lacks root. */
bool wg_top_view_has_verdict(const struct wg_top_view *view);

/* Appends a phrase such as "8 GPUs, 64 partitions". */
void wg_top_view_describe(const struct wg_top_view *view, struct wg_buffer *line);

/* Appends the sentence that stands in the place of an empty table of processes. */
void wg_top_view_explain_no_process(const struct wg_top_view *view, struct wg_buffer *line);

/* Appends the whole view as plain text, for --once and pipes. */
void wg_top_view_write(struct wg_top_view *view, struct wg_buffer *text);

/* Draws the view, and changes it as keys are pressed. */
void wg_top_draw(struct wg_top_view *view);

/* Returns how many lines the table of GPUs can have on this screen. */
size_t wg_top_room_for_gpus(void);

void wg_top_press(struct wg_top_view *view, int key);

/* The rest are parts of wg_top_draw. */
void wg_top_draw_page(struct wg_top_view *view);

/* Draws the selected GPU's readings and graphs on at most `lines` lines. Returns the next line. */
int wg_top_draw_panel(struct wg_top_view *view, int y, int lines);
