/* Keeps a worker inside its share of the CPU budget, by stretching its periods. */
#pragma once

#include "daemon/sampler/worker.h"

/* The CPU time that the stepping thread has used since the last call. */
uint64_t wg_budget_take_cpu_ns(struct wg_worker *worker);

void wg_budget_note_cost(struct wg_scheduled_task *scheduled, uint64_t cpu_ns);

/* Sets the context's stretch from what the tasks have cost. */
void wg_budget_fit(struct wg_worker *worker);

uint64_t wg_budget_stretch(const struct wg_worker *worker,
                           const struct wg_scheduled_task *scheduled, uint64_t period_ns);
