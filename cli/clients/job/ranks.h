/* Lists a job's ranks, one for each partition on each node, and asks Prometheus about each. */
#pragma once

#include "cli/clients/prometheus/promql.h"
#include "wavegauge/list.h"

enum wg_fact {
    WG_FACT_LIVE_SECONDS, /* It had a process for so long. */
    WG_FACT_RANK,
    WG_FACT_ALLOCATED_SECONDS,
    WG_FACT_KNOWN_SECONDS, /* The longest time in any state but `unknown`. */
    WG_FACT_IDLE_SECONDS,
    WG_FACT_STALLED_SECONDS,
    WG_FACT_EVICTED_SECONDS,
    WG_FACT_EVICTIONS_SEEN,
    WG_FACT_FULL_SECONDS,    /* Its waves, as time at the partition's capacity. */
    WG_FACT_SAMPLED_SECONDS, /* The waves were sampled for so long. */
    WG_FACT_VRAM_PEAK,
    WG_FACT_QUEUES_PEAK,
    WG_FACT_ENERGY, /* The GPU's, unless that was shared. */
    WG_FACT_PACKETS_PER_SECOND,
    WG_FACT_CLOCK_MEAN,
    WG_FACT_POWER_MEAN,
    WG_FACT_POWER_CAP,
    WG_FACT_TOO_MANY_QUEUES,
    WG_FACT_LONGEST_WAIT,
    WG_FACT_SCRAPED_SECONDS,
    WG_FACT_THROTTLED_SHARE,
    WG_FACT_OVERSUBSCRIBED_SHARE,
    WG_FACT_COUNT,
};

struct wg_rank {
    const char *instance, *gpu, *partition, *workload_id;
    double facts[WG_FACT_COUNT]; /* A fact that is not known is NAN. */
    char strings[];
};

/* Lists the ranks of the job $k in the `seconds` up to `end`, by node and address, with their
 * facts. It sets $i to a matcher for their nodes. The caller frees the items. */
int wg_ranks_find(struct wg_promql *promql, double end, double seconds, struct wg_list *ret);

/* Sets $d to these seconds, and $s to the step at which they are sampled, which it returns. */
double wg_ranks_set_window(struct wg_promql *promql, double seconds);

/* The ranks that a row's labels mean follow each other: one, those of a GPU, or those of a node.
 * Returns how many there are, from `*ret_first` on. */
size_t wg_ranks_of(const struct wg_list *ranks, const json_t *labels, size_t *ret_first);
