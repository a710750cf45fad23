/* Declares the tasks of all collectors, which are constants. */
#pragma once

#include "collectors/task.h"

#define COLLECTOR(id, name, summary) extern const struct wg_task wg_##name##_task;
#include "wavegauge/collectors.def"
#undef COLLECTOR

/* The part of `hqd` that spans all GPUs. */
extern const struct wg_task wg_hqds_task;
