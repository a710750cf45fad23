/* The last minutes of one GPU or partition, as bars with a column for each second. */
#pragma once

#include "cli/clients/table.h"
#include "wavegauge/json_read.h"

#define WG_TOP_SECONDS 300
#define WG_TOP_GRAPHS 3

/* The daemon keeps no history of the load, so `top` does. All zeroes is an empty one. */
struct wg_top_loads {
    double second; /* of the last value */
    struct {
        char gpu[WG_PCI_SIZE];
        double values[WG_TOP_SECONDS];
    } gpus[WG_MAX_GPUS];
};

struct wg_top_graph {
    const char *name;
    const char *unit;
    double values[WG_TOP_SECONDS]; /* the newest is last; NAN where there is none */
    double now;                    /* or NAN */
    double limit;                  /* or NAN */
};

/* Seconds since the last snapshot take this one's value, unless they are more than `longest_gap`.
 */
void wg_top_loads_add(struct wg_top_loads *loads, const json_t *snapshot, double longest_gap);

/* Returns how many of load, waves and queues have any value for the row. */
size_t wg_top_graphs_of(const struct wg_row *row, const struct wg_top_loads *loads,
                        const json_t *history, struct wg_top_graph ret[WG_TOP_GRAPHS]);

/* One of the `height` lines of a graph, counted from the top. */
void wg_top_graph_add_line(const struct wg_top_graph *graph, int width, int height, int number,
                           struct wg_buffer *line);
