#include "collectors/activity/tasks.h"

const struct wg_task *const wg_activity_tasks[] = {
    &wg_events_task, &wg_users_task, &wg_fdinfo_task, &wg_fences_task, &wg_gaudi_task, NULL,
};
