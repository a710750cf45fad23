#pragma once

#include "collectors/task.h"

extern const struct wg_task wg_topology_task, wg_process_task;
extern const struct wg_task wg_runlist_task, wg_hqds_task;
extern const struct wg_task wg_waves_task, wg_hqd_task, wg_iq_task, wg_sdma_task, wg_ptl_task;
