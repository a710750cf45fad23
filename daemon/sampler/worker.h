/* A worker runs the tasks of one thread, and publishes their runs in its lane. */
#pragma once

#include "collectors/task.h"
#include "daemon/ring/lanes.h"

/* What all workers have in common. */
struct wg_crew {
    struct wg_io *io;
    const struct wg_config *config;
    struct wg_rings *rings;
    uint64_t origin_ns;
    atomic_uint registers_refused[WG_MAX_GPUS];
};

struct wg_worker;

/* The host's worker writes to `draft`, which is NULL for all others. */
int wg_worker_new(struct wg_crew *crew, size_t lane, struct wg_view *draft, struct wg_worker **ret);

/* Accepts NULL. */
void wg_worker_free(struct wg_worker *worker);

/* Leaves a view in its mailbox. The only call that another thread may make. */
void wg_worker_post(struct wg_worker *worker, struct wg_view *view);

/* Call when another thread, or other work, has come between two steps. */
void wg_worker_restart_cpu_clock(struct wg_worker *worker);

/* Makes every task due. */
void wg_worker_hurry(struct wg_worker *worker);

/* Runs what is due, and returns when to call again. */
uint64_t wg_worker_step(struct wg_worker *worker);
