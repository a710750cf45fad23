#include "collectors/task.h"

const struct wg_task *const wg_device_tasks[] = { NULL };
