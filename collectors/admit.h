/* Makes the checks that a gate needs, just before a read, and asks the gate. It is for the task's
 * own thread, and keeps its state in the context. */
#pragma once

#include "collectors/task.h"

/* Returns whether the source may be read now. If not, the run says why, or is postponed so that the
 * GPU can suspend. Either way the task only has to return. */
bool wg_admit(struct wg_context *context, enum wg_source source);

/* Gives the same answer without marking the run, for a task that can do without the source. */
enum wg_cause wg_admit_quietly(struct wg_context *context, enum wg_source source);

/* Gives the answer for a GPU that turns out to be awake and not resetting. Reads nothing. */
enum wg_cause wg_admit_best_case(const struct wg_context *context, enum wg_source source,
                                 const struct wg_checks *known);

/* Use this for a source whose gate needs more than power and reset. `known` gives the other checks.
 */
enum wg_cause wg_admit_with(struct wg_context *context, enum wg_source source,
                            const struct wg_checks *known);

/* Call after reading a source that needs a steady GPU. If a reset has begun meanwhile, it discards
 * the run's records, says why, and returns false. */
bool wg_confirm_steady(struct wg_context *context);

/* Marks the run with a gate's refusal, as wg_admit does. */
void wg_refuse(struct wg_context *context, enum wg_cause cause);

/* We leave an idle GPU alone so that it can suspend. Returns when it may be touched again, or 0 if
 * it needs no such pause. */
uint64_t wg_suspend_pause_ends_ns(const struct wg_context *context);

void wg_gpu_access_release(struct wg_io *io, struct wg_gpu_access *access);
