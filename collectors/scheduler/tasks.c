#include "collectors/scheduler/tasks.h"

/* The three that read registers stand together, so that they fit in one GFXOFF window. */
const struct wg_task *const wg_scheduler_tasks[] = {
    &wg_topology_task, &wg_process_task, &wg_runlist_task, &wg_hqds_task, &wg_waves_task,
    &wg_hqd_task,      &wg_iq_task,      &wg_sdma_task,    &wg_ptl_task,  NULL,
};
