/* Limits the series of workloads, for the output that owns it. A live activity keeps its series,
 * and those beyond the limit are summed up on each partition as the workload `other`. */
#pragma once

#include "daemon/activity/activity.h"

/* All zeroes is a valid start. */
struct wg_limits {
    struct wg_side_table accounts_by_id;
    struct wg_list accounts; /* They are in the order of the activities. */
    struct wg_list other_sums;
    struct wg_list copies; /* These are served in place of activities that once were `other`. */
    struct wg_list chosen; /* These activities have series. The sums of `other` have no pair. */
    struct wg_workload other;
};

/* Fills `chosen`, whose items stay valid until the next call. */
void wg_limits_apply(struct wg_limits *limits, const struct wg_model *model,
                     const struct wg_activities *activities);

void wg_limits_release(struct wg_limits *limits);
