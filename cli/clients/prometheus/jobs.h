/* Selects one job for the queries of queries.def, and names its odd ranks. `job` and `fleet` both
 * do so. A set of pods is an object that maps each pod's UID to its name. */
#pragma once

#include "cli/clients/prometheus/promql.h"

/* The last number of each rank in the $d seconds. Slurm before 23.11.1 numbers the tasks of each
 * node from 0, so there is none if two nodes share one. */
#define WG_LAST_RANK_NUMBERS                                                                       \
    "max by (instance, gpu, gpu_partition) (last_over_time(wavegauge_workload_rank{$k}[$ds]))"
#define WG_RANK_NUMBERS                                                                            \
    "(" WG_LAST_RANK_NUMBERS " unless on () count by (number) ("                                   \
    "count_values by (instance) (\"number\", " WG_LAST_RANK_NUMBERS ")) > 1)"

/* Returns an object with a member for each job of several pods in the `seconds` up to `time`, or
 * NULL with the problem set. Its key is the job's KIND/ID, and it has `workload_kind`,
 * `workload_id` and `pods`. $n narrows the search. */
json_t *wg_ask_pod_jobs(struct wg_promql *promql, double time, double seconds);

/* Sets $k, $h and $o, which selects the other workloads. `job` has `workload_kind` and
 * `workload_id`, and may have `pods`, `cluster` and `instance`. */
void wg_select_job(struct wg_promql *promql, const json_t *job);

/* Adds the rank of a row's labels to `odd_ones`, an object that has each rank once for each kind.
 * `host` has its `pids`, `rank` and `host_state`. It and `pods` may be NULL. */
void wg_add_odd_rank(json_t *odd_ones, const json_t *labels, const char *kind, const char *words,
                     const json_t *host, const json_t *pods);

/* Adds the ranks that differ from the stalled ones at that time. One that has gone is named if it
 * had a process in the $d seconds before. */
int wg_ask_odd_ranks(struct wg_promql *promql, double time, const json_t *pods, json_t *odd_ones);
