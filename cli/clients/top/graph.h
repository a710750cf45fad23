/* The last minutes of one GPU or partition, as bars with a column for each second. */
#pragma once

#include "cli/clients/top/snapshot.h"

#define WG_TOP_SECONDS 300

/* In the order in which the graphs get room. */
enum wg_top_track {
    WG_TOP_TRACK_LOAD,
    WG_TOP_TRACK_VRAM,
    WG_TOP_TRACK_GTT,
    WG_TOP_TRACK_POWER,
    WG_TOP_TRACK_HEAT,
    WG_TOP_TRACK_WAVES,
    WG_TOP_TRACK_QUEUES,
    WG_TOP_TRACK_COUNT,
};

/* What `top` has seen of each GPU since it started. All zeroes is an empty one. */
struct wg_top_recording {
    double second; /* of the newest values */
    struct {
        char address[WG_PCI_SIZE];
        double values[WG_TOP_TRACK_COUNT][WG_TOP_SECONDS];
    } gpus[WG_MAX_GPUS];
};

struct wg_top_graph {
    char caption[2 * sizeof(((struct wg_cell *)NULL)->text)];
    double values[WG_TOP_SECONDS]; /* The newest is last, and a second without one has NAN. */
    double limit;                  /* or NAN */
};

/* The seconds since the last snapshot take this one's values, unless they are more than
 * `longest_gap`. */
void wg_top_record(struct wg_top_recording *recording, const struct wg_top_snapshot *snapshot,
                   double longest_gap);

/* Returns how many graphs the row has values for. `history` is the daemon's, or NULL. It has waves
 * and queues by partition, and from before `top` started. */
size_t wg_top_graphs_of(const struct wg_row *row, const struct wg_top_recording *recording,
                        const json_t *history, struct wg_top_graph ret[WG_TOP_TRACK_COUNT]);

/* Appends line `number`, counted from the top, of a graph of that size. */
void wg_top_graph_add_line(const struct wg_top_graph *graph, int width, int height, int number,
                           struct wg_buffer *line);
