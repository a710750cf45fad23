/* What `top` knows, and what its user has chosen to see. */
#pragma once

#include "cli/clients/top/graph.h"
#include "cli/clients/top/rows.h"
#include "cli/clients/verdict.h"
#include "wavegauge/problem.h"

enum wg_top_mode {
    WG_TOP_WATCHING,
    WG_TOP_SORTING,
    WG_TOP_FILTERING,
    WG_TOP_FINDINGS,
    WG_TOP_HELP,
};

enum wg_top_detail {
    WG_TOP_WHAT_FITS,
    WG_TOP_GPUS,
    WG_TOP_PARTITIONS,
};

struct wg_top_pane {
    struct wg_table table;
    size_t sort_column;
    bool descending;
    size_t selected;
    char selected_name[256]; /* so that the cursor stays with its row; empty until it is moved */
    size_t first_shown;
    int height; /* in rows, as last drawn */
};

struct wg_top_view {
    const char *address;
    json_t *snapshot; /* NULL while the daemon does not answer; then `problem` says why */
    enum wg_node_verdict verdict;
    double last_reply_seconds;
    struct wg_problem problem;
    json_t *history; /* of one GPU, or NULL */
    struct wg_top_loads loads;

    struct wg_top_pane gpus;
    struct wg_top_pane processes;
    bool on_processes;
    enum wg_top_detail detail;
    bool by_partition; /* what `detail` came to */
    enum wg_top_mode mode;
    char filter[64];
    bool filter_is_ahead; /* of the tables */
    int page_scroll;      /* of the findings or the help */
    bool quit;
};

void wg_top_view_init(struct wg_top_view *view);
void wg_top_view_free(struct wg_top_view *view);

/* The daemon serves a value until it expires, which can be long after its sampler fell silent.
 * Then this leaves only the findings, and which GPUs and partitions there were. */
void wg_top_drop_stale_values(json_t *snapshot);

/* After a change of the snapshot, the filter, the order or the detail. `room` is how many lines the
 * table of GPUs can have. Without memory, it drops the snapshot. */
void wg_top_view_rebuild(struct wg_top_view *view, size_t room);

struct wg_top_pane *wg_top_view_pane(struct wg_top_view *view);

/* The row under the cursor, or NULL. */
const struct wg_row *wg_top_view_selection(struct wg_top_view *view);

void wg_top_pane_move(struct wg_top_pane *pane, long rows);

/* Such as "8 GPUs, 64 partitions". It counts only what the daemon can. */
void wg_top_view_describe(const struct wg_top_view *view, struct wg_buffer *line);

/* What stands in the place of an empty table of processes. */
void wg_top_view_explain_no_process(const struct wg_top_view *view, struct wg_buffer *line);

/* For --once and pipes. */
void wg_top_view_write(struct wg_top_view *view, struct wg_buffer *text);
