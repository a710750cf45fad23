#pragma once

#include "daemon/model/entities.h"

/* Call once for each listing of the allocations, before the next. */
void wg_idleness_look(const struct wg_model *model);

/* Judges a further stretch of a pair's time, and returns by how much its idle time has grown. */
double wg_idleness_count(const struct wg_model *model, struct wg_partition_workload *pair,
                         double seconds);
