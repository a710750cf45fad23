/* The series limits. What is live keeps the series that it has. */
#pragma once

#include "daemon/export/output.h"

/* These fill the output's lists: of processes; and of workloads, and their pairs with partitions.
 */
void wg_limit_processes(const struct wg_model *model, struct wg_output *output);
void wg_limit_workloads(const struct wg_model *model, struct wg_output *output);

void wg_limits_release(struct wg_output *output);
