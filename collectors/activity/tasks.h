/* The tasks of this directory. */
#pragma once

#include "collectors/task.h"

extern const struct wg_task wg_events_task;
extern const struct wg_task wg_users_task;
extern const struct wg_task wg_fdinfo_task;
extern const struct wg_task wg_fences_task;
extern const struct wg_task wg_gaudi_task;
