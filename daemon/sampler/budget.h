/* Keeps the workers inside the CPU budget, by stretching their periods. Each is sure of its share.
 * What one does not need is lent to those that need more, and the waves get what is then left. */
#pragma once

#include "daemon/sampler/worker.h"

/* The CPU time that the stepping thread has used since the last call. */
uint64_t wg_budget_take_cpu_ns(struct wg_worker *worker);

void wg_budget_note_cost(struct wg_scheduled_task *scheduled, uint64_t cpu_ns);

/* Sets the worker's stretches from what its tasks have cost. The host's also writes the terms for
 * all threads into its draft. */
void wg_budget_fit(struct wg_worker *worker);

uint64_t wg_budget_stretch(const struct wg_worker *worker,
                           const struct wg_scheduled_task *scheduled, uint64_t period_ns);
