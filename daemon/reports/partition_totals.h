/* The sums of one workload on one partition, from poll to poll. */
#pragma once

#include "daemon/reports/meters.h"
#include "daemon/reports/report.h"

/* A sum whose source may come and go. */
struct wg_tally {
    double sum;
    double seen_seconds;
    double gap_seconds, longest_gap_seconds;
};

struct wg_partition_totals {
    const struct wg_partition *partition;
    uint64_t pair_serial;
    double counted[WG_USAGE_COUNTERS]; /* the pair's totals at the last poll */
    uint64_t live_ns;                  /* the last poll at which it had a process */

    double rested_seconds; /* likewise */

    double live_seconds; /* with a process */
    double vram_peak_bytes, queues_peak;
    struct wg_tally allocated, idle_allocated, idle, waves, energy, oversubscribed, throttled,
        stalled;
    struct wg_tally evicted;     /* as the driver counts it, which is when an eviction ends */
    double seen_evicted_seconds; /* so this has the one that the job did not survive */
    double wave_capacity;
    uint64_t stalled_until_ns;
    bool shared, had_too_many_queues;
};

/* One poll, as a stay sees it. */
struct wg_step {
    const struct wg_model *model;
    const struct wg_gpu_meters *meters;
    uint64_t last_poll_ns;
    double seconds;           /* since then */
    double live_seconds;      /* the part of them in which it had a process */
    double allocated_seconds; /* and in which its allocation was open */
    bool pair_is_new;         /* so all that it has counted is news */
};

void wg_totals_begin(struct wg_partition_totals *totals, const struct wg_partition *partition);

/* For a pair that was on its partition at any time during the step. */
void wg_totals_follow(struct wg_partition_totals *totals, const struct wg_partition_workload *pair,
                      const struct wg_step *step);

void wg_totals_note_stall(struct wg_partition_totals *totals, uint64_t since_ns, uint64_t now_ns);

/* Whether it came and went between two polls, or a source was missing for a while. */
bool wg_totals_has_gap(const struct wg_partition_totals *totals);

/* Without an allocation, the time with a process stands in for the time allocated. */
void wg_totals_sum_up(const struct wg_partition_totals *totals, bool has_allocation,
                      struct wg_report_partition *ret);
