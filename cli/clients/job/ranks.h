/* A job's places, one for each partition on each node, and what Prometheus says of each. */
#pragma once

#include "cli/clients/prometheus/promql.h"
#include "wavegauge/list.h"

enum wg_fact {
    /* Over the whole run. */
    WG_FACT_LIVE_SECONDS,
    WG_FACT_ALLOCATED_SECONDS,
    WG_FACT_IDLE_SECONDS,
    WG_FACT_FULL_SECONDS, /* its waves, as time at the partition's capacity */
    WG_FACT_VRAM_PEAK,
    WG_FACT_QUEUES_PEAK,
    WG_FACT_ENERGY, /* of the GPU, unless that was shared */
    WG_FACT_TOO_MANY_QUEUES,
    WG_FACT_STALLED_SECONDS,
    WG_FACT_LONGEST_WAIT,
    WG_FACT_SCRAPED_SECONDS,

    /* Shares of a stretch of time. */
    WG_FACT_HOT,
    WG_FACT_THROTTLED,
    WG_FACT_EVICTED,
    WG_FACT_OVERSUBSCRIBED,

    /* At one moment. */
    WG_FACT_HAS_RUN,
    WG_FACT_PROCESSES,
    WG_FACT_WAIT,
    WG_FACT_WAVES,
    WG_FACT_PACKETS,
    WG_FACT_IS_EVICTED,
    WG_FACT_COUNT,
};

struct wg_rank {
    const char *instance, *gpu, *partition;
    double facts[WG_FACT_COUNT]; /* NAN if unknown */
    char strings[];
};

/* Lists the places of the job $k in the $d seconds up to `end`, by node and address, and sets $i to
 * a matcher for their nodes. The caller frees the items. */
int wg_ranks_find(struct wg_promql *promql, double end, struct wg_list *ret);

/* Sets the facts from `first` to `last`, as of `time` and over the `seconds` before it. */
int wg_ranks_ask(struct wg_promql *promql, const struct wg_list *ranks, enum wg_fact first,
                 enum wg_fact last, double time, double seconds);

/* Sets $d to these seconds, and $s to the step at which they are sampled, which it returns. */
double wg_ranks_set_window(struct wg_promql *promql, double seconds);

/* The ranks that a row's labels mean follow each other: one, those of a GPU, or those of a node.
 * Returns how many there are, from `*ret_first` on. */
size_t wg_ranks_of(const struct wg_list *ranks, const json_t *labels, size_t *ret_first);
