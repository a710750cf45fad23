#include "daemon/sampler/worker.h"

#include <errno.h>
#include <string.h>

#include "collectors/admit.h"
#include "daemon/sampler/pace.h"

#define MOST_TASKS 16
#define MAILBOX_PERIOD_NS WG_SECOND
#define DOZING_MAILBOX_PERIOD_NS (10 * WG_SECOND)
#define DOZING_PERIOD_NS (2 * WG_SECOND)
#define VIEW_LIFE_PERIODS 3
#define COST_MEMORY_RUNS 8

/* A phase lets a thread wake just after the host has made a new view. GPUs split their share,
 * and a tenth of the budget is left for the server. */
static const struct {
    uint64_t phase_ns;
    double budget_share;
} thread_kinds[] = {
    [WG_THREAD_HOST] = { 0, 0.30 },
    [WG_THREAD_RUNLIST] = { 25 * WG_MILLISECOND, 0.075 },
    [WG_THREAD_FDINFO] = { 50 * WG_MILLISECOND, 0.075 },
    [WG_THREAD_GPU] = { 50 * WG_MILLISECOND, 0.45 },
};

struct scheduled_task {
    const struct wg_task *task;
    void *state;
    uint64_t due_ns;
    uint64_t promised_ns; /* until when the server waits for its next run */
    uint64_t period_ns;   /* as the task last asked, before any stretch */
    uint64_t runs;
    double cost_ns; /* a moving mean */
    bool postponed;
    bool jittered;
    bool dozed;
    bool lost_a_run;
};

struct wg_worker {
    struct wg_context context; /* first, so that its publish call finds the worker */
    struct wg_sampler_shared *shared;
    enum wg_thread_kind kind;
    uint8_t gpu_index; /* or WG_NO_GPU */
    struct wg_channel *channel;
    struct wg_ring_end ring;

    _Atomic(struct wg_view *) mailbox;
    struct wg_view *view;
    uint32_t incarnation;
    struct wg_gpu_access access;

    struct scheduled_task tasks[MOST_TASKS];
    size_t task_count;
    uint64_t *cpu_mark_ns; /* the stepping thread's */
    bool view_is_new;
    bool passed_once;

    struct scheduled_task *running;
    uint64_t touches_before;
};

uint64_t wg_worker_cpu_ns(const struct wg_worker *worker)
{
    return worker->shared->io->ops->clock_ns(worker->shared->io, WG_CLOCK_THREAD_CPU);
}

/* The server takes the topology's runs as a heartbeat. */
static bool is_stretchable(const struct scheduled_task *scheduled)
{
    return scheduled->task->collector != WG_COLLECTOR_TOPOLOGY;
}

static bool applies(const struct wg_context *context, const struct wg_task *task)
{
    if (context->gpu)
        return context->gpu->present && context->gpu->device.vendor == task->vendor;

    for (size_t i = 0; i < context->view->gpu_count; i++)
        if (task->for_any_vendor || context->view->gpus[i].device.vendor == task->vendor)
            return true;
    return task->collector == WG_COLLECTOR_TOPOLOGY;
}

static bool is_dozing(const struct wg_context *context)
{
    return !context->draft && context->view && context->view->kfd_context_count == 0;
}

/* With no KFD context it can only say so again, which need not be a wake-up of its own. */
static bool has_dozed_off(const struct wg_context *context)
{
    enum wg_status status = wg_cause_describe(context->run.header.cause)->status;

    return is_dozing(context) &&
           (context->withhold || (status != WG_STATUS_OK && status != WG_STATUS_ERROR)) &&
           context->period_ns >= WG_SECOND && context->period_ns < DOZING_PERIOD_NS;
}

static uint64_t grid_origin_ns(const struct wg_worker *worker)
{
    return worker->shared->origin_ns +
           (is_dozing(&worker->context) ? 0 : thread_kinds[worker->kind].phase_ns);
}

/* A slow collector that was turned away should not stay silent for long after the reason ends. */
static uint64_t asked_period(const struct wg_context *context)
{
    enum wg_cause cause = context->run.header.cause;

    if (cause == WG_CAUSE_RESETTING || cause == WG_CAUSE_STALE_VIEW || cause == WG_CAUSE_SUSPENDED)
        return WG_MIN(context->period_ns, context->config->period_ns[WG_PERIOD_SENSORS]);
    return has_dozed_off(context) ? DOZING_PERIOD_NS : context->period_ns;
}

static uint64_t stretched(const struct wg_worker *worker, const struct scheduled_task *scheduled,
                          uint64_t period_ns)
{
    return period_ns * (is_stretchable(scheduled) ? worker->context.stretch : 1);
}

static uint64_t take_cpu_time(struct wg_worker *worker)
{
    uint64_t before_ns = *worker->cpu_mark_ns;

    *worker->cpu_mark_ns = wg_worker_cpu_ns(worker);
    return *worker->cpu_mark_ns - before_ns;
}

static void publish(struct wg_context *context)
{
    struct wg_worker *worker = (struct wg_worker *)context;
    struct wg_run_header *header = &context->run.header;
    struct scheduled_task *scheduled = worker->running;
    uint64_t rest_ends_ns = wg_rest_ends_ns(context);

    header->end_ns = wg_io_now(context->io);
    header->cpu_ns = take_cpu_time(worker);
    header->period_ns = stretched(worker, scheduled, asked_period(context));
    if ((context->postponed || worker->access.touches != worker->touches_before) &&
        rest_ends_ns > header->end_ns)
        header->period_ns = WG_MAX(header->period_ns, rest_ends_ns - header->end_ns);

    scheduled->promised_ns = header->end_ns + 2 * header->period_ns;
    if (!wg_ring_push(&worker->ring, wg_run_finish(&context->run))) {
        scheduled->lost_a_run = true;
        wg_channel_count_drop(worker->channel, scheduled->task->collector);
    }
}

static void begin_run(struct wg_worker *worker, struct scheduled_task *scheduled)
{
    struct wg_context *context = &worker->context;
    const struct wg_task *task = scheduled->task;
    struct wg_run_header header = {
        .start_ns = wg_io_now(context->io),
        .incarnation = context->gpu ? context->gpu->incarnation : context->view->incarnation,
        .collector = task->collector,
        .gpu = worker->gpu_index,
    };

    wg_channel_enter(worker->channel, task->collector, header.start_ns);
    wg_run_begin(&context->run, &header);
    context->period_ns =
        task->fixed_period_ns ? task->fixed_period_ns : context->config->period_ns[task->period];
    context->jittered = context->withhold = context->postponed = false;
    context->lost_a_run = scheduled->lost_a_run;
    scheduled->lost_a_run = false;
    worker->running = scheduled;
    worker->touches_before = worker->access.touches;
}

static void schedule_next(const struct wg_worker *worker, struct scheduled_task *scheduled)
{
    const struct wg_context *context = &worker->context;
    uint64_t origin_ns = worker->shared->origin_ns, now_ns = wg_io_now(context->io);

    scheduled->postponed = context->postponed;
    scheduled->jittered = context->jittered && !context->postponed;
    scheduled->dozed = context->gpu && has_dozed_off(context);
    scheduled->period_ns = asked_period(context);

    uint64_t period_ns = stretched(worker, scheduled, scheduled->period_ns);
    if (context->postponed)
        scheduled->due_ns = WG_MAX(wg_rest_ends_ns(context), now_ns + WG_MILLISECOND);
    else if (context->jittered)
        scheduled->due_ns = wg_pace_next_jittered(origin_ns, now_ns, period_ns);
    else
        scheduled->due_ns = wg_pace_next(grid_origin_ns(worker), now_ns, period_ns);
}

static void run_task(struct wg_worker *worker, struct scheduled_task *scheduled)
{
    struct wg_context *context = &worker->context;
    uint64_t cpu_before_ns = *worker->cpu_mark_ns;

    begin_run(worker, scheduled);
    scheduled->task->collect(context, scheduled->state);

    /* A rest that outlasts what the server expects must be announced, or it looks like a fault. */
    if (context->postponed ? wg_rest_ends_ns(context) > scheduled->promised_ns : !context->withhold)
        publish(context);
    else
        take_cpu_time(worker);
    schedule_next(worker, scheduled);

    /* The first run opens files and fills caches, and says nothing of the later ones. */
    if (scheduled->runs > 0)
        scheduled->cost_ns +=
            ((double)(*worker->cpu_mark_ns - cpu_before_ns) - scheduled->cost_ns) /
            (double)WG_MIN(scheduled->runs, COST_MEMORY_RUNS);
    scheduled->runs++;

    if (context->draft && scheduled->task->collector == WG_COLLECTOR_PROCESS)
        context->draft->valid_until_ns =
            context->now_ns +
            VIEW_LIFE_PERIODS *
                WG_MAX(stretched(worker, scheduled, scheduled->period_ns), MAILBOX_PERIOD_NS);
}

static void fit_budget(struct wg_worker *worker)
{
    struct wg_context *context = &worker->context;
    const struct wg_view *view = context->view;
    double share = worker->shared->config->budget * thread_kinds[worker->kind].budget_share;
    double stretchable = 0, fixed = 0;
    size_t gpus = 0;

    for (const struct scheduled_task *scheduled = worker->tasks;
         scheduled < worker->tasks + worker->task_count; scheduled++)
        if (scheduled->runs > 0)
            *(is_stretchable(scheduled) ? &stretchable : &fixed) +=
                scheduled->cost_ns / (double)scheduled->period_ns;

    /* What the host needs beyond its share at the longest stretch, the GPUs must do without. */
    if (worker->kind == WG_THREAD_GPU) {
        for (size_t i = 0; i < view->gpu_count; i++)
            gpus += view->gpus[i].present;
        share = (share - view->budget_overdrawn) / (double)WG_MAX(gpus, 1);
    }

    context->stretch = wg_pace_stretch(stretchable, fixed, share);
    if (context->draft)
        context->draft->budget_overdrawn =
            WG_MAX(fixed + stretchable / context->stretch - share, 0);
}

static void reset_tasks(struct wg_worker *worker)
{
    for (struct scheduled_task *scheduled = worker->tasks;
         scheduled < worker->tasks + worker->task_count; scheduled++) {
        if (scheduled->runs > 0) {
            if (scheduled->task->release)
                scheduled->task->release(worker->shared->io, scheduled->state);
            memset(scheduled->state, 0, scheduled->task->state_size);
        }
        *scheduled = (struct scheduled_task){ .task = scheduled->task, .state = scheduled->state };
    }
    wg_gpu_access_release(worker->shared->io, &worker->access);
    worker->context.stretch = 1;
}

void wg_worker_post(struct wg_worker *worker, struct wg_view *view)
{
    /* Publishes the view's content to the exchange in take_view. */
    wg_view_unref(
        atomic_exchange_explicit(&worker->mailbox, wg_view_ref(view), memory_order_acq_rel));
}

static void take_view(struct wg_worker *worker)
{
    struct wg_view *view = atomic_exchange_explicit(&worker->mailbox, NULL, memory_order_acquire);

    if (!view)
        return;
    worker->view_is_new = true;
    wg_view_unref(worker->view);
    worker->context.view = worker->view = view;

    if (worker->kind == WG_THREAD_GPU) {
        worker->context.gpu = &view->gpus[worker->gpu_index];
        if (worker->incarnation != worker->context.gpu->incarnation)
            reset_tasks(worker);
        worker->incarnation = worker->context.gpu->incarnation;
    }
}

static bool is_due(const struct wg_context *context, const struct scheduled_task *scheduled,
                   bool view_is_new)
{
    if (context->now_ns >= scheduled->due_ns || (scheduled->dozed && !is_dozing(context)))
        return true;
    if (scheduled->postponed)
        return wg_rest_ends_ns(context) == 0;
    return view_is_new && scheduled->task->is_urgent &&
           scheduled->task->is_urgent(context, scheduled->state);
}

static uint64_t next_look_at_mailbox_ns(const struct wg_worker *worker)
{
    uint64_t period_ns = is_dozing(&worker->context) ? DOZING_MAILBOX_PERIOD_NS : MAILBOX_PERIOD_NS;
    uint64_t origin_ns = grid_origin_ns(worker), now_ns = WG_MAX(worker->context.now_ns, origin_ns);

    return now_ns + period_ns - (now_ns - origin_ns) % period_ns;
}

static void begin_step(struct wg_worker *worker, uint64_t *cpu_mark_ns)
{
    take_view(worker);
    worker->cpu_mark_ns = cpu_mark_ns;
    worker->context.now_ns = wg_io_now(worker->context.io);
}

uint64_t wg_worker_step_jittered(struct wg_worker *worker, uint64_t *cpu_mark_ns)
{
    begin_step(worker, cpu_mark_ns);
    for (struct scheduled_task *scheduled = worker->tasks;
         scheduled < worker->tasks + worker->task_count; scheduled++) {
        if (!scheduled->jittered)
            continue;
        if (worker->context.now_ns >= scheduled->due_ns)
            run_task(worker, scheduled);
        wg_channel_leave(worker->channel);
        return scheduled->jittered ? scheduled->due_ns : UINT64_MAX;
    }
    return UINT64_MAX;
}

struct wg_due wg_worker_step(struct wg_worker *worker, uint64_t *cpu_mark_ns)
{
    struct wg_context *context = &worker->context;

    begin_step(worker, cpu_mark_ns);
    struct wg_due due = { next_look_at_mailbox_ns(worker), UINT64_MAX };
    if (!context->view)
        return due;

    for (struct scheduled_task *scheduled = worker->tasks;
         scheduled < worker->tasks + worker->task_count; scheduled++) {
        if (!applies(context, scheduled->task))
            continue;
        if (is_due(context, scheduled, worker->view_is_new || context->draft))
            run_task(worker, scheduled);

        uint64_t *next_ns = scheduled->jittered ? &due.jittered_ns : &due.regular_ns;
        *next_ns = WG_MIN(*next_ns, scheduled->due_ns);
    }
    worker->view_is_new = false;
    wg_channel_leave(worker->channel);
    fit_budget(worker);

    /* With no list of processes to grow old, a view is as fresh as its topology. */
    if (context->draft && context->draft->kfd_context_count == 0)
        context->draft->valid_until_ns =
            WG_MAX(context->draft->valid_until_ns,
                   context->now_ns + VIEW_LIFE_PERIODS * MAILBOX_PERIOD_NS);

    if (!worker->passed_once)
        wg_channel_end_first_pass(worker->channel, wg_io_now(context->io));
    worker->passed_once = true;
    return due;
}

void wg_worker_hurry(struct wg_worker *worker)
{
    for (size_t i = 0; i < worker->task_count; i++)
        worker->tasks[i].due_ns = 0;
}

static int add_tasks(struct wg_worker *worker, const struct wg_task *const *tasks)
{
    for (; *tasks; tasks++) {
        const struct wg_task *task = *tasks;

        if (task->thread != worker->kind ||
            !wg_config_runs(worker->shared->config, task->collector))
            continue;
        if (worker->task_count == MOST_TASKS)
            return -E2BIG;

        void *state = calloc(1, WG_MAX(task->state_size, 1));
        if (!state)
            return -ENOMEM;
        worker->tasks[worker->task_count++] =
            (struct scheduled_task){ .task = task, .state = state };
    }
    return 0;
}

int wg_worker_new(struct wg_sampler_shared *shared, size_t channel, struct wg_view *draft,
                  struct wg_worker **ret)
{
    static const enum wg_thread_kind kinds[] = {
        [WG_CHANNEL_HOST] = WG_THREAD_HOST,
        [WG_CHANNEL_RUNLIST] = WG_THREAD_RUNLIST,
        [WG_CHANNEL_FDINFO] = WG_THREAD_FDINFO,
        [WG_CHANNEL_FIRST_GPU] = WG_THREAD_GPU,
    };
    struct wg_worker *worker = calloc(1, sizeof(*worker));

    if (!worker)
        return -ENOMEM;

    worker->shared = shared;
    worker->kind = kinds[WG_MIN(channel, (size_t)WG_CHANNEL_FIRST_GPU)];
    worker->gpu_index =
        worker->kind == WG_THREAD_GPU ? (uint8_t)(channel - WG_CHANNEL_FIRST_GPU) : WG_NO_GPU;
    worker->channel = wg_rings_channel(shared->rings, channel);
    worker->ring = wg_rings_end(shared->rings, channel);
    worker->context = (struct wg_context){
        .stretch = 1,
        .io = shared->io,
        .config = shared->config,
        .view = draft,
        .draft = draft,
        .access = worker->kind == WG_THREAD_GPU ? &worker->access : NULL,
        .registers_refused = shared->registers_refused,
        .publish = publish,
    };

    int r = add_tasks(worker, wg_tasks);
    if (r < 0) {
        wg_worker_free(worker);
        return r;
    }
    *ret = worker;
    return 0;
}

void wg_worker_free(struct wg_worker *worker)
{
    if (!worker)
        return;

    reset_tasks(worker);
    for (size_t i = 0; i < worker->task_count; i++)
        free(worker->tasks[i].state);
    wg_run_free(&worker->context.run);
    wg_view_unref(worker->view);
    wg_view_unref(atomic_load(&worker->mailbox));
    free(worker);
}
