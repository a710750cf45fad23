/* Begins each run, and hands it to the server with an account of when it was read. */
#pragma once

#include "daemon/sampler/worker.h"

/* Before and after the task's `collect`. */
void wg_publish_begin(struct wg_worker *worker, struct wg_scheduled_task *scheduled);
void wg_publish_end(struct wg_worker *worker);

/* A worker's context's `publish`. */
void wg_publish(struct wg_context *context);
