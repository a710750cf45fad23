/* A worker runs the tasks of one thread. schedule.h says when, budget.h how much less often, and
 * publish.h what becomes of their runs. */
#pragma once

#include "daemon/sampler/roles.h"

struct wg_scheduled_task {
    const struct wg_task *task;
    void *state;
    uint64_t due_ns;
    uint64_t promised_ns; /* until when the server waits for its next run */
    uint64_t period_ns;   /* as the task last asked, before any stretch */
    uint64_t runs;
    double cost_ns; /* a moving mean */
    bool postponed;
    bool dozed;
    bool follows_scan; /* it is of no use to run it more often than the scan of the processes */
    bool awaits_scan;  /* it is due, but the last scan is too old for a hazardous read */
    bool lost_a_run;
};

struct wg_worker {
    struct wg_context context; /* first, so that its calls find the worker */
    struct wg_role *role;
    struct wg_guard guard;
    struct wg_view *view; /* the host's is its draft; or NULL */
    struct wg_gpu_access access;
    uint32_t incarnation;

    bool view_is_new;
    bool halted; /* in a read that had not returned when a capture was made */

    unsigned waves_stretch; /* where it is more than the context's */
    uint64_t *cpu_mark_ns;  /* the stepping thread's */
    struct wg_scheduled_task *running;
    uint64_t running_cpu_ns;
    uint64_t touches_before;

    size_t task_count;
    struct wg_scheduled_task tasks[];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name that is being declared */
#define WG_EACH_TASK(worker, each)                                                                 \
    for (struct wg_scheduled_task *each = (worker)->tasks;                                         \
         each < (worker)->tasks + (worker)->task_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Makes `role->worker`, unless there is one. It carries on from the role's last view. */
int wg_worker_hire(struct wg_role *role);

/* Accepts NULL. */
void wg_worker_free(struct wg_worker *worker);

/* Runs what is due, and returns when it is next to be stepped, unless its role is woken before.
 * `cpu_mark_ns` is the calling thread's CPU clock as it was last read, and is kept up to date. */
uint64_t wg_worker_step(struct wg_worker *worker, uint64_t *cpu_mark_ns);

static inline uint64_t wg_thread_cpu_ns(struct wg_io *io)
{
    return io->ops->clock_ns(io, WG_CLOCK_THREAD_CPU);
}
