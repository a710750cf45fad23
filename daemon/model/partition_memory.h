#pragma once

#include "daemon/model/entities.h"

/* After its processes have been settled. */
void wg_partition_memory_settle(const struct wg_model *model, struct wg_partition *partition);
