/* Whether what a scan saw of a process is still so. These are asked just before or after a read,
 * when a scan that is a second old is too old. None of them takes a lock of the driver's. */
#pragma once

#include "wavegauge/io.h"

/* False from the moment that its memory is released, which is when the driver stops its queues.
 * KFD's directory outlives that. `was_in_proc` says whether proc has ever shown the process. */
bool wg_kfd_process_lives(struct wg_io *io, uint32_t pid, bool was_in_proc);

/* How many queues a context has on all GPUs, or a negative errno. */
int wg_kfd_count_queues(struct wg_io *io, uint32_t pid, int32_t context);
