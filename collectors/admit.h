/* Makes the checks that a gate needs, just before a read, and asks the gate. */
#pragma once

#include "collectors/task.h"

/* Whether the source may be read now. If not, the run says why, or is postponed because the GPU is
 * resting; either way the task has only to return. */
bool wg_admit(struct wg_context *context, enum wg_source source);

/* The same verdict without a mark on the run, for a task that can do without the source. */
enum wg_cause wg_admit_quietly(struct wg_context *context, enum wg_source source);

/* The verdict if the GPU turns out to be awake and steady. Reads nothing. */
enum wg_cause wg_admit_at_best(const struct wg_context *context, enum wg_source source,
                               const struct wg_checks *known);

/* For a source whose gate needs more than power and reset: `known` gives the other checks. */
enum wg_cause wg_admit_with(struct wg_context *context, enum wg_source source,
                            const struct wg_checks *known);

/* Call after reading a source that needs a steady GPU. If a reset has begun meanwhile, it discards
 * the run's records, says why, and returns false. */
bool wg_confirm_steady(struct wg_context *context);

/* Marks the run with a gate's refusal, as wg_admit does. */
void wg_refuse(struct wg_context *context, enum wg_cause cause);

/* When an idle GPU that can suspend may be touched again; 0 if it needs no rest. */
uint64_t wg_rest_ends_ns(const struct wg_context *context);

void wg_gpu_access_release(struct wg_io *io, struct wg_gpu_access *access);
