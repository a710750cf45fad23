/* A worker runs the tasks of one thread, and publishes their runs in its channel. */
#pragma once

#include "collectors/task.h"
#include "daemon/ring/channels.h"

/* What all workers have in common. */
struct wg_sampler_shared {
    struct wg_io *io;
    const struct wg_config *config;
    struct wg_rings *rings;
    uint64_t origin_ns;
    atomic_uint registers_refused[WG_MAX_GPUS];
};

struct wg_worker;

/* The host's worker writes to `draft`, which is NULL for all others. */
int wg_worker_new(struct wg_sampler_shared *shared, size_t channel, struct wg_view *draft,
                  struct wg_worker **ret);

/* Accepts NULL. */
void wg_worker_free(struct wg_worker *worker);

/* Leaves a view in its mailbox. The only call that another thread may make. */
void wg_worker_post(struct wg_worker *worker, struct wg_view *view);

/* Makes every task due. */
void wg_worker_hurry(struct wg_worker *worker);

/* The calling thread's CPU clock. */
uint64_t wg_worker_cpu_ns(const struct wg_worker *worker);

/* When a worker is next to be stepped. */
struct wg_due {
    uint64_t regular_ns;
    uint64_t jittered_ns; /* UINT64_MAX if no task is jittered */
};

/* Runs what is due. `cpu_mark_ns` is the calling thread's CPU clock as it was last read, and is
 * kept up to date. A worker may change threads between steps.
 *
 * While its view has no KFD context it dozes: the next step may be seconds away, and must be
 * brought forward once that ends. */
struct wg_due wg_worker_step(struct wg_worker *worker, uint64_t *cpu_mark_ns);

/* The same for the jittered task alone. Returns when that is next due. */
uint64_t wg_worker_step_jittered(struct wg_worker *worker, uint64_t *cpu_mark_ns);
