/* The tasks of all collectors. */
#pragma once

#include "collectors/task.h"

extern const struct wg_task wg_topology_task;
extern const struct wg_task wg_process_task;
extern const struct wg_task wg_runlist_task;
extern const struct wg_task wg_hqds_task;
extern const struct wg_task wg_waves_task;
extern const struct wg_task wg_hqd_task;
extern const struct wg_task wg_iq_task;
extern const struct wg_task wg_sdma_task;
extern const struct wg_task wg_ptl_task;
extern const struct wg_task wg_identity_task;
extern const struct wg_task wg_memory_task;
extern const struct wg_task wg_sensors_task;
extern const struct wg_task wg_drm_task;
extern const struct wg_task wg_ras_task;
extern const struct wg_task wg_events_task;
extern const struct wg_task wg_users_task;
extern const struct wg_task wg_fdinfo_task;
extern const struct wg_task wg_fences_task;
extern const struct wg_task wg_gaudi_task;
