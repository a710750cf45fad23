/* A worker runs the tasks of one thread, and owns their state. Its role owns it, until it is
 * abandoned and frees itself. Only the thread that steps it may call these functions. */
#pragma once

#include "daemon/sampler/roles.h"

struct wg_scheduled_task {
    const struct wg_task *task;
    void *state;
    uint64_t due_ns;
    uint64_t promised_ns; /* The server waits until then for its next run. */
    uint64_t period_ns;   /* The task last asked for this, before any stretch. */
    uint64_t runs;
    double cost_ns; /* This is a moving mean. */
    bool postponed;
    bool in_idle_mode;
    bool follows_scan; /* It gains nothing from running more often than the scan. */
    bool awaits_scan;  /* It is due, but the last scan is too old for a hazardous read. */
    bool lost_a_run;
};

struct wg_worker {
    struct wg_context context; /* It comes first, so that its calls find the worker. */
    struct wg_role *role;
    struct wg_guard guard;
    struct wg_view *view; /* It may be NULL. The host's is the view that it is making. */
    struct wg_gpu_access access;
    uint32_t incarnation;

    bool view_is_new;
    bool halted; /* It has met a read that had not returned when the capture was made. */

    unsigned waves_stretch; /* It applies where it is more than the context's. */
    uint64_t *cpu_mark_ns;  /* It belongs to the stepping thread. */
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
int wg_worker_create(struct wg_role *role);

/* Accepts NULL. */
void wg_worker_free(struct wg_worker *worker);

/* Runs what is due, and returns when it is next to be stepped, unless its role is woken before.
 * `cpu_mark_ns` is the calling thread's CPU clock as it was last read, and is kept up to date. */
uint64_t wg_worker_step(struct wg_worker *worker, uint64_t *cpu_mark_ns);

static inline uint64_t wg_thread_cpu_ns(struct wg_io *io)
{
    return io->ops->clock_ns(io, WG_CLOCK_THREAD_CPU);
}

/* schedule.c decides when each task runs. */

/* Returns the next multiple of the period after `origin_ns`, but skips one that is about to come.
 * On such a grid, the tasks of a thread share their wake-ups. */
uint64_t wg_schedule_next_on_grid(uint64_t origin_ns, uint64_t now_ns, uint64_t period_ns);

/* `has_news` says that there is a new view, or that another thread has asked for this step. */
bool wg_schedule_is_due(const struct wg_worker *worker, struct wg_scheduled_task *scheduled,
                        bool has_news);

/* Returns the stretched wait that follows the current run. */
uint64_t wg_schedule_period_ns(const struct wg_worker *worker,
                               const struct wg_scheduled_task *scheduled);

/* Returns whether the current run was refused only because the budget has spaced the scans out. The
 * task then runs as soon as the next scan has come. */
bool wg_schedule_defers(const struct wg_worker *worker, struct wg_scheduled_task *scheduled);

/* Sets the task's next time, after a run. */
void wg_schedule_next(struct wg_worker *worker, struct wg_scheduled_task *scheduled);

/* Returns when the worker is to look for a new view, if no task is due before. */
uint64_t wg_schedule_next_look_ns(const struct wg_worker *worker);

/* The host calls this at the end of a step, to set the draft's age and lifetime. */
void wg_schedule_date_view(struct wg_worker *worker);

/* budget.c keeps the workers inside the CPU budget by stretching their periods. Each is sure of its
 * share. What one does not need is lent to those that need more, and the waves get the rest.
 *
 * Returns the CPU time that the stepping thread has used since the last call. */
uint64_t wg_budget_take_cpu_ns(struct wg_worker *worker);

void wg_budget_note_cost(struct wg_scheduled_task *scheduled, uint64_t cpu_ns);

/* Sets the worker's stretches from what its tasks have cost. The host's also writes the terms for
 * all threads into its draft. */
void wg_budget_fit(struct wg_worker *worker);

uint64_t wg_budget_stretch(const struct wg_worker *worker,
                           const struct wg_scheduled_task *scheduled, uint64_t period_ns);

/* publish.c begins each run, and hands it to the server with the times of its read. Call these
 * before and after the task's `collect`. */
void wg_publish_begin(struct wg_worker *worker, struct wg_scheduled_task *scheduled);
void wg_publish_end(struct wg_worker *worker);

/* This is the `publish` of a worker's context. */
void wg_publish(struct wg_context *context);
