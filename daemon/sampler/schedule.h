/* When each of a worker's tasks runs. */
#pragma once

#include "daemon/sampler/worker.h"

/* `has_news` if there is a new view, or another thread has asked for this step. */
bool wg_schedule_is_due(const struct wg_worker *worker, struct wg_scheduled_task *scheduled,
                        bool has_news);

/* The wait that follows the run at hand, stretched. */
uint64_t wg_schedule_period_ns(const struct wg_worker *worker,
                               const struct wg_scheduled_task *scheduled);

/* Whether the run at hand was refused only because the budget has spaced the scans out, and can
 * wait for the next one. The task then runs as soon as that has come. */
bool wg_schedule_defers(const struct wg_worker *worker, struct wg_scheduled_task *scheduled);

/* After a run. */
void wg_schedule_next(struct wg_worker *worker, struct wg_scheduled_task *scheduled);

/* When the worker is to look for a new view, if no task is due before. */
uint64_t wg_schedule_next_look_ns(const struct wg_worker *worker);

/* For the host, at the end of a step: completes what the draft says of its own age. */
void wg_schedule_date_view(struct wg_worker *worker);
