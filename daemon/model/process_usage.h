#pragma once

#include "daemon/model/entities.h"

void wg_partition_processes_settle(struct wg_model *model, struct wg_partition *partition);
