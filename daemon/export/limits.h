/* The limit on the series of workloads. An activity that is live keeps the series that it has, and
 * those beyond the limit are summed up on each partition as the workload `other`. */
#pragma once

#include "daemon/activity/activity.h"

struct wg_limits;

/* Returns the activities that have series, or NULL if memory ran out. `*kept` is NULL at first,
 * and owns them until the next call. The sums of `other` have no pair. */
const struct wg_list *wg_limits_apply(struct wg_limits **kept, const struct wg_model *model,
                                      const struct wg_activities *activities);

/* Accepts NULL. */
void wg_limits_free(struct wg_limits *limits);
