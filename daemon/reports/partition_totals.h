/* Sums up what one workload does on one partition, from poll to poll. Its open report owns the
 * sums. */
#pragma once

#include "daemon/activity/activity.h"
#include "daemon/reports/meters.h"
#include "wavegauge/json_build.h"

/* A sum whose source may come and go. */
struct wg_tally {
    double sum;
    double seen_seconds;
    double gap_seconds, longest_gap_seconds;
};

struct wg_partition_totals {
    const struct wg_partition *partition;
    uint64_t pair_serial;
    double counted[WG_VALUE_COUNT]; /* These are the activity's counters at the last poll. */
    double growth[WG_VALUE_COUNT];  /* They have grown by this much since the report began. */

    uint64_t live_ns;    /* The workload last had a process at this poll. */
    double live_seconds; /* It had a process for this long. */
    double vram_peak_bytes, queues_peak, wave_capacity;
    struct wg_tally energy, oversubscribed, throttled;
    struct wg_tally clock, power; /* These are integrals over the time with a process. */
    double power_cap_watts;       /* It is the lowest that was seen. */

    /* These only tell for how long each source was seen. */
    struct wg_tally allocations, waves, packets, evictions, progress;
    double overcounted_idle_seconds;
    bool may_be_evicted; /* The driver would tell of it only afterwards. */
    bool shared, had_too_many_queues;
    char stalled_kernel[WG_KERNEL_NAME_SIZE]; /* It is that of the latest stall, or empty. */
    double rank, host_state; /* These are of its last poll with a process, or NAN. */
};

/* This describes the time from the last poll to this one. */
struct wg_step {
    const struct wg_model *model;
    const struct wg_gpu_meters *meters;
    uint64_t last_poll_ns;
    double seconds;           /* So much time has passed since then. */
    double live_seconds;      /* The workload had a process for this part of it. */
    double allocated_seconds; /* Its allocation was open for this part. */
    bool pair_is_new;         /* Then all of its counts fall into this step. */
};

void wg_totals_begin(struct wg_partition_totals *totals, const struct wg_partition *partition);

/* Call this for a pair that was on its partition at any time during the step. */
void wg_totals_follow(struct wg_partition_totals *totals, const struct wg_activity *activity,
                      const struct wg_step *step);

/* Returns whether the workload came and went between two polls, or a source was missing. */
bool wg_totals_has_gap(const struct wg_partition_totals *totals);

/* Returns one row of the report, or NULL if memory ran out. Without an allocation, the time with a
 * process stands in for the time allocated. */
json_t *wg_totals_json(const struct wg_partition_totals *totals, bool has_allocation);

/* Gives null for NAN. */
json_t *wg_host_state_json(double state);
