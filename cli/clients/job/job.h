/* What the files of the command `job` share. Each function that takes a struct wg_promql describes
 * a failure in its problem. */
#pragma once

#include "cli/clients/prometheus/promql.h"
#include "wavegauge/list.h"
#include "wavegauge/problem.h"

#define WG_MOST_DAYS 400 /* Prometheus gives 11,000 points at most, and there is one an hour. */

struct wg_job_run {
    json_t *job; /* The caller owns it. It suits wg_select_job, and has the job's names. */
    double start, end;
    bool running; /* Then the end is now. */
};

/* Finds which job a name means, and when its latest run was. It leaves the job selected. A pod
 * stands for the job that it belongs to. */
int wg_find_job(struct wg_promql *promql, const char *name, size_t days, struct wg_job_run *ret);

/* A job has one rank for each partition on each node, and these are the facts about one. */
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

#define WG_MOST_MATCHES 5

/* The known ids that are most like `wanted`. The rest starts zeroed, and it borrows the ids. */
struct wg_matches {
    const char *wanted;
    const char *ids[WG_MOST_MATCHES];
    size_t distances[WG_MOST_MATCHES];
    size_t count;
};

/* Offers `id` if `name`, by which it is also known, is near enough. Either may be NULL. */
void wg_matches_consider(struct wg_matches *matches, const char *name, const char *id);

/* Sets the problem to "no job ID `where`" and the near matches. Returns -EINVAL. */
int wg_matches_refuse(const struct wg_matches *matches, const char *where,
                      struct wg_problem *ret_problem);

/* Makes one job's report over all of its nodes. `name` is any of the job's names, and `days` is how
 * far back to look for it. */
int wg_cluster_report(struct wg_promql *promql, const char *name, size_t days, json_t **ret);
