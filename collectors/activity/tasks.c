#include "collectors/task.h"

const struct wg_task *const wg_activity_tasks[] = {
    NULL,
};
