/* The window: the time after a hold on GFXOFF in which graphics registers may be touched. The tasks
 * of one step share one window, whose state is in their GPU's wg_gpu_access. */
#pragma once

#include "collectors/task.h"

/* Gives the time by which the last read must have begun, or 0 if the GPU needs no window. If it
 * returns false, the run says why or is withheld. The caller has passed its gate. */
bool wg_gfxoff_window_open(struct wg_context *context, uint64_t *ret_deadline_ns);

/* Discards the records of a run that has missed its deadline, and says why. */
void wg_gfxoff_window_missed(struct wg_context *context);

/* Asks firmware for the load, from 0 to 1, without waking the graphics block. NAN if unknown. */
double wg_gfxoff_read_load(struct wg_context *context);
