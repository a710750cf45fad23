/* Decides what each workload is doing on each partition. This is the only place that does: the
 * findings, the reports, the alerts and the views read the state. It only reads the model. The
 * receiver owns struct wg_activities, which owns each activity. */
#pragma once

#include "daemon/model/entities.h"
#include "daemon/model/side_table.h"

/* A server that was held up for longer has not seen what happened meanwhile. */
#define WG_LONGEST_STEP_SECONDS 15

/* docs/findings.md gives the evidence for each state. */
enum wg_state {
    WG_STATE_UNKNOWN,
    WG_STATE_WORKING,
    WG_STATE_WAITING,
    WG_STATE_STALLED,
    WG_STATE_EVICTED,
    WG_STATE_IDLE,
    WG_STATE_COUNT,
};

/* The list ends with a NULL. */
extern const char *const wg_state_names[];

/* An activity's values are its pair's usage, followed by these counters. */
enum {
    WG_VALUE_IDLE_SECONDS = WG_USAGE_COUNT, /* It is the idle part of the allocated time. */
    WG_VALUE_STATE_SECONDS,                 /* There is one for each state. */
    WG_VALUE_COUNT = WG_VALUE_STATE_SECONDS + WG_STATE_COUNT,
};

static inline bool wg_value_is_counter(size_t index)
{
    return index >= WG_USAGE_COUNT || wg_usage_is_counter(index);
}

/* What one workload does on one partition. Fields of type double are NAN when absent. */
struct wg_activity {
    struct wg_entity entity; /* It is the pair's. */
    double values[WG_VALUE_COUNT];
    double processes, allocated;
    double state; /* It is an enum wg_state, and absent once the workload has left. */
    double rank;
    double host_state; /* It is an enum wg_host_state, and absent while that is unknown. */

    const struct wg_partition_workload *pair;
    const struct wg_partition *partition;
    const struct wg_workload *workload;

    /* For how long the state has held. Waiting and stalled both count from the last progress. */
    double held_seconds;
    const char *hang_sign; /* It says why the workload is stalled rather than waiting. */
    const struct wg_record_aql *standing; /* It names the kernel of that wait, or is NULL. */
    double evicted_share;                 /* It covers the last minute. */

    /* Its progress cannot be read, and its GPU has gone from real work to what may be a spin. */
    bool seems_stalled;

    /* Where the driver tells of an eviction only afterwards, that time has already been counted
     * for another state. The state's next seconds make up for it, and this much is still owed. */
    double overcounted_seconds[WG_STATE_COUNT];
};

/* All zeroes is a valid start. */
struct wg_activities {
    struct wg_list all; /* There is one for each pair that the model serves, in the same order. */
    size_t stalled_count;

    struct wg_side_table trackers;
    uint64_t polled_ns;
};

/* Call it after each wg_model_settle. The activities stay valid until the model next changes. */
void wg_activities_update(struct wg_activities *activities, const struct wg_model *model);

void wg_activities_release(struct wg_activities *activities);
