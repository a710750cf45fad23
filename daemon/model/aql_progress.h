/* Shows later stages what the collector `rings` has found. The model owns the record. */
#pragma once

#include "daemon/model/entities.h"

/* Returns the record with the kernel in which the pair stands still, or NULL. */
const struct wg_record_aql *wg_standing_kernel(const struct wg_model *model,
                                               const struct wg_partition_workload *pair);
