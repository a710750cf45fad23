#include "daemon/sampler/worker.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "collectors/admit.h"

/* A single pass waits longer, until a blocked thread is replaced, because no later scan can supply
 * a missing name. */
#define CONSULT_NS (500 * WG_MILLISECOND)
#define SINGLE_PASS_CONSULT_NS (6 * WG_SECOND)

static bool applies(const struct wg_context *context, const struct wg_scheduled_task *scheduled)
{
    const struct wg_task *task = scheduled->task;

    if (!context->view)
        return task->needs_no_view && task->is_urgent(context, scheduled->state);
    if (context->gpu)
        return context->gpu->present && context->gpu->device.vendor == task->vendor;

    for (size_t i = 0; i < context->view->gpu_count; i++)
        if (task->for_any_vendor || context->view->gpus[i].device.vendor == task->vendor)
            return true;
    return task->collector == WG_COLLECTOR_TOPOLOGY ||
           (task->collector == WG_COLLECTOR_EVENTS && context->view->gpu_count == 0) ||
           (task->needs_no_view && task->is_urgent(context, scheduled->state));
}

static void reset_tasks(struct wg_worker *worker)
{
    WG_EACH_TASK(worker, scheduled) {
        if (scheduled->runs > 0) {
            if (scheduled->task->release)
                scheduled->task->release(worker->context.io, scheduled->state);
            memset(scheduled->state, 0, scheduled->task->state_size);
        }
        *scheduled = (struct wg_scheduled_task){ scheduled->task, scheduled->state };
    }
    wg_gpu_access_release(worker->context.io, &worker->access);
    worker->context.stretch = worker->waves_stretch = 1;
}

static void adopt_view(struct wg_worker *worker)
{
    struct wg_role *role = worker->role;

    worker->view_is_new = true;
    wg_view_unref(worker->view);
    worker->context.view = worker->view = wg_view_ref(role->view);

    if (role->kind == WG_THREAD_GPU) {
        assert(role->gpu_index < worker->view->gpu_count);
        worker->context.gpu = &worker->view->gpus[role->gpu_index];
        if (worker->incarnation != worker->context.gpu->incarnation)
            reset_tasks(worker);
        worker->incarnation = worker->context.gpu->incarnation;
    }
}

static void take_view(struct wg_worker *worker)
{
    if (wg_role_take_view(worker->role))
        adopt_view(worker);
}

static void run_task(struct wg_worker *worker, struct wg_scheduled_task *scheduled)
{
    wg_publish_begin(worker, scheduled);
    scheduled->task->collect(&worker->context, scheduled->state);
    wg_publish_end(worker);
    wg_schedule_next(worker, scheduled);
    wg_budget_note_cost(scheduled, worker->running_cpu_ns);
    scheduled->runs++;
}

/* Returns false if the worker is to do no more. */
static bool run_due_tasks(struct wg_worker *worker, bool was_asked, uint64_t *next_ns)
{
    struct wg_context *context = &worker->context;
    bool runs_all = was_asked && worker->role->sampler->single_pass && context->draft;
    bool has_news = was_asked || worker->view_is_new || context->draft;

    worker->view_is_new = false;
    WG_EACH_TASK(worker, scheduled) {
        if (!applies(context, scheduled))
            continue;
        if (runs_all || wg_schedule_is_due(worker, scheduled, has_news)) {
            run_task(worker, scheduled);
            if (context->abandoned || worker->halted)
                return false;

            /* The task may have been slow, and the next must not go by an old view. */
            take_view(worker);
        }
        *next_ns = WG_MIN(*next_ns, scheduled->due_ns);
    }
    return true;
}

static void end_pass(struct wg_worker *worker)
{
    struct wg_context *context = &worker->context;
    struct wg_role *role = worker->role;

    wg_channel_leave(role->channel);
    if (!context->view)
        return;

    wg_budget_fit(worker);
    if (context->draft) {
        wg_schedule_date_view(worker);
        wg_roles_share_view(role->sampler, context->draft);
    }
    if (wg_channel_first_pass_ns(role->channel) == 0)
        wg_channel_end_first_pass(role->channel, wg_io_now(context->io));
}

uint64_t wg_worker_step(struct wg_worker *worker, uint64_t *cpu_mark_ns)
{
    struct wg_role *role = worker->role;
    unsigned asked = atomic_load(&role->steps_asked);
    bool was_asked = asked != atomic_load(&role->steps_answered);
    uint64_t next_ns = UINT64_MAX;

    take_view(worker);
    worker->cpu_mark_ns = cpu_mark_ns;
    worker->context.now_ns = wg_io_now(worker->context.io);

    if (!worker->halted && run_due_tasks(worker, was_asked, &next_ns))
        end_pass(worker);
    if (worker->context.abandoned)
        return UINT64_MAX;

    if (was_asked) {
        atomic_store(&role->steps_answered, asked);
        if (atomic_exchange(&role->host_waits, false))
            wg_alarm_ring(&role->sampler->roles[WG_THREAD_HOST].alarm);
    }
    return worker->halted ? UINT64_MAX : WG_MIN(next_ns, wg_schedule_next_look_ns(worker));
}

static void wake(struct wg_context *context, enum wg_thread_kind kind)
{
    wg_role_wake(&((struct wg_worker *)context)->role->sampler->roles[kind]);
}

/* The other worker's time is not this one's cost. */
static void step_in_place(struct wg_worker *worker, struct wg_role *other)
{
    uint64_t before_ns = wg_thread_cpu_ns(worker->context.io), mark_ns = before_ns;

    if (wg_worker_create(other) == 0)
        other->next_step_ns = wg_worker_step(other->worker, &mark_ns);
    *worker->cpu_mark_ns += mark_ns - before_ns;
}

static void consult(struct wg_context *context, enum wg_thread_kind kind)
{
    struct wg_worker *worker = (struct wg_worker *)context;
    struct wg_sampler *sampler = worker->role->sampler;
    struct wg_role *other = &sampler->roles[kind];
    uint64_t until_ns =
        wg_io_now(context->io) + (sampler->single_pass ? SINGLE_PASS_CONSULT_NS : CONSULT_NS);

    /* A thread that has not answered the last request is blocked, and is not worth waiting for. */
    bool waits = wg_role_has_answered(other);
    atomic_store(&other->host_waits, waits);
    wg_role_wake(other);

    if (!sampler->threading) {
        step_in_place(worker, other);
        return;
    }
    while (waits && !wg_role_has_answered(other) && wg_io_now(context->io) < until_ns)
        sampler->threading->sleep_until(sampler->threading, &worker->role->alarm, sampler->io,
                                        until_ns);
}

static int add_tasks(struct wg_worker *worker)
{
    for (const struct wg_task *const *task = wg_tasks; *task; task++) {
        if ((*task)->thread != worker->role->kind ||
            !wg_config_runs(worker->context.config, (*task)->collector))
            continue;

        void *state = calloc(1, WG_MAX((*task)->state_size, 1));
        if (!state)
            return -ENOMEM;
        worker->tasks[worker->task_count++] = (struct wg_scheduled_task){ *task, state };
    }
    return 0;
}

static int find_view(struct wg_worker *worker)
{
    if (worker->role->kind != WG_THREAD_HOST) {
        if (worker->role->view)
            adopt_view(worker);
        return 0;
    }

    int r = wg_view_new_draft(worker->role->view, &worker->view);
    worker->context.view = worker->context.draft = worker->view;
    return r;
}

int wg_worker_create(struct wg_role *role)
{
    struct wg_sampler *sampler = role->sampler;
    size_t most_tasks = 0;

    if (role->worker)
        return 0;
    for (const struct wg_task *const *task = wg_tasks; *task; task++)
        most_tasks += (*task)->thread == role->kind;

    struct wg_worker *worker = calloc(1, sizeof(*worker) + most_tasks * sizeof(*worker->tasks));
    if (!worker)
        return -ENOMEM;

    worker->role = role;
    worker->context = (struct wg_context){
        .stretch = 1,
        .config = sampler->config,
        .access = role->kind == WG_THREAD_GPU ? &worker->access : NULL,
        .registers_refused = sampler->registers_refused,
        .questions = &sampler->questions,
        .publish = wg_publish,
        .wake = wake,
        .consult = consult,
    };
    wg_guard_init(&worker->guard, sampler->io, &role->blocked, &sampler->handle_paths,
                  &worker->context);

    int r = add_tasks(worker);
    if (r == 0)
        r = find_view(worker);
    if (r < 0)
        wg_worker_free(worker);
    else
        role->worker = worker;
    return r;
}

void wg_worker_free(struct wg_worker *worker)
{
    if (!worker)
        return;

    reset_tasks(worker);
    WG_EACH_TASK(worker, scheduled)
        free(scheduled->state);
    wg_run_free(&worker->context.run);
    wg_view_unref(worker->view);
    free(worker);
}
