/* Keeps the register reads and writes that we cause on one GPU under 5,000 a second. Nothing
 * reports them, so they are worked out from the view, as if every queue were busy.
 *
 * These are pure functions. Each takes the period that its collector wants, and returns the least
 * multiple of it that fits. */
#pragma once

#include "collectors/task.h"

uint64_t wg_register_load_slots_period(const struct wg_context *context, uint64_t period_ns);
uint64_t wg_register_load_sdma_period(const struct wg_context *context, uint64_t period_ns);

/* Waves get what the other two leave. */
uint64_t wg_register_load_waves_period(const struct wg_context *context, uint64_t period_ns,
                                       bool by_queue);
