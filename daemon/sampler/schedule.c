/* Decides when each of a worker's tasks runs. */
#include "daemon/sampler/worker.h"

#include "collectors/admit.h"

#define MAILBOX_PERIOD_NS WG_SECOND
#define IDLE_MAILBOX_PERIOD_NS (10 * WG_SECOND)
#define IDLE_PERIOD_NS (2 * WG_SECOND)
#define BLOCKED_RETRY_NS (5 * WG_SECOND)

#define VIEW_LIFE_PERIODS 3

/* This leaves time for the checks before a hazardous read, so that the view does not expire among
 * them. */
#define HAZARD_MARGIN_NS (250 * WG_MILLISECOND)

uint64_t wg_schedule_next_on_grid(uint64_t origin_ns, uint64_t now_ns, uint64_t period_ns)
{
    uint64_t earliest_ns = WG_MAX(now_ns + period_ns / 8, origin_ns);

    return origin_ns + ((earliest_ns - origin_ns) / period_ns + 1) * period_ns;
}

/* Returns a random instant of the next period, so that samples cannot fall into step with a job. It
 * is the same for all threads, whose timers then expire together. */
static uint64_t next_jittered(uint64_t origin_ns, uint64_t now_ns, uint64_t period_ns)
{
    uint64_t turn = (now_ns - origin_ns) / period_ns + 1;

    return origin_ns + turn * period_ns + wg_mix(origin_ns + turn) % period_ns;
}

static bool is_node_idle(const struct wg_context *context)
{
    return !context->draft && (!context->view || context->view->kfd_context_count == 0);
}

/* Without a KFD context the task could only repeat its status, which is not worth a wake-up of its
 * own. */
static bool is_in_idle_mode(const struct wg_context *context)
{
    enum wg_status status = wg_cause_describe(context->run.header.cause)->status;

    return context->gpu && is_node_idle(context) &&
           (context->withhold || (status != WG_STATUS_OK && status != WG_STATUS_ERROR)) &&
           context->period_ns >= WG_SECOND && context->period_ns < IDLE_PERIOD_NS;
}

static uint64_t grid_origin_ns(const struct wg_worker *worker)
{
    return worker->role->sampler->origin_ns +
           (is_node_idle(&worker->context) ? 0 : worker->role->traits->phase_ns);
}

/* A slow collector that a gate refused should run again soon after the reason ends. */
static uint64_t asked_period(const struct wg_context *context)
{
    enum wg_cause cause = context->run.header.cause;

    if (cause == WG_CAUSE_RESETTING || cause == WG_CAUSE_STALE_VIEW || cause == WG_CAUSE_SUSPENDED)
        return WG_MIN(context->period_ns, context->config->period_ns[WG_PERIOD_SENSORS]);
    if (cause == WG_CAUSE_BLOCKED || cause == WG_CAUSE_HELD_UP || cause == WG_CAUSE_LATE)
        return WG_MIN(context->period_ns, BLOCKED_RETRY_NS);
    return is_in_idle_mode(context) ? IDLE_PERIOD_NS : context->period_ns;
}

static bool follows_scan(const struct wg_scheduled_task *scheduled)
{
    const struct wg_task *task = scheduled->task;

    return scheduled->follows_scan || task->thread == WG_THREAD_RUNLIST ||
           (task->thread == WG_THREAD_GPU && task->period == WG_PERIOD_QUEUES);
}

uint64_t wg_schedule_period_ns(const struct wg_worker *worker,
                               const struct wg_scheduled_task *scheduled)
{
    const struct wg_context *context = &worker->context;
    uint64_t period_ns = wg_budget_stretch(worker, scheduled, asked_period(context));

    return follows_scan(scheduled) ? WG_MAX(period_ns, context->view->scan_period_ns) : period_ns;
}

/* Returns true if the next scan is not overdue, but the view is too old for a hazardous read. */
static bool is_between_scans(const struct wg_view *view, uint64_t now_ns)
{
    return view && !wg_view_permits_hazards(view, now_ns + HAZARD_MARGIN_NS) &&
           now_ns <= view->valid_until_ns;
}

static bool await_scan(const struct wg_worker *worker, struct wg_scheduled_task *scheduled,
                       uint64_t now_ns)
{
    scheduled->awaits_scan =
        is_between_scans(worker->context.view, now_ns) && now_ns < scheduled->promised_ns;
    if (scheduled->awaits_scan)
        scheduled->due_ns = scheduled->promised_ns;
    return scheduled->awaits_scan;
}

bool wg_schedule_defers(const struct wg_worker *worker, struct wg_scheduled_task *scheduled)
{
    const struct wg_context *context = &worker->context;
    uint64_t now_ns = wg_io_now(context->io);

    if (context->run.header.cause != WG_CAUSE_STALE_VIEW ||
        !is_between_scans(context->view, now_ns))
        return false;
    scheduled->follows_scan = true;
    return await_scan(worker, scheduled, now_ns);
}

static bool wants_to_run(const struct wg_context *context,
                         const struct wg_scheduled_task *scheduled, bool has_news)
{
    if (context->now_ns >= scheduled->due_ns || (scheduled->in_idle_mode && !is_node_idle(context)))
        return true;
    if (scheduled->awaits_scan)
        return !is_between_scans(context->view, context->now_ns);
    if (scheduled->postponed)
        return wg_suspend_pause_ends_ns(context) == 0;
    return has_news && scheduled->task->is_urgent &&
           scheduled->task->is_urgent(context, scheduled->state);
}

bool wg_schedule_is_due(const struct wg_worker *worker, struct wg_scheduled_task *scheduled,
                        bool has_news)
{
    const struct wg_context *context = &worker->context;

    if (worker->role->kind != WG_THREAD_RUNLIST)
        return wants_to_run(context, scheduled, has_news);

    /* All that this thread reads is hazardous, so it has nothing to do with a scan that is too old.
     */
    has_news &= !is_between_scans(context->view, context->now_ns);
    return wants_to_run(context, scheduled, has_news) &&
           !await_scan(worker, scheduled, context->now_ns);
}

static void note_scan(struct wg_worker *worker, uint64_t period_ns)
{
    struct wg_view *draft = worker->context.draft;
    uint64_t began_ns = worker->context.now_ns;

    draft->scan_period_ns = period_ns;
    draft->valid_until_ns = began_ns + VIEW_LIFE_PERIODS * WG_MAX(period_ns, MAILBOX_PERIOD_NS);
    draft->scanned_ns = began_ns;
}

void wg_schedule_next(struct wg_worker *worker, struct wg_scheduled_task *scheduled)
{
    const struct wg_context *context = &worker->context;
    uint64_t now_ns = wg_io_now(context->io), period_ns = wg_schedule_period_ns(worker, scheduled);

    scheduled->postponed = context->postponed;
    scheduled->in_idle_mode = is_in_idle_mode(context);
    scheduled->period_ns = asked_period(context);
    if (scheduled->awaits_scan)
        return;

    if (context->postponed)
        scheduled->due_ns = WG_MAX(wg_suspend_pause_ends_ns(context), now_ns + WG_MILLISECOND);
    else if (context->jittered)
        scheduled->due_ns = next_jittered(worker->role->sampler->origin_ns, now_ns, period_ns);
    else
        scheduled->due_ns = wg_schedule_next_on_grid(grid_origin_ns(worker), now_ns, period_ns);

    if (scheduled->task->collector == WG_COLLECTOR_PROCESS)
        note_scan(worker, period_ns);
}

void wg_schedule_date_view(struct wg_worker *worker)
{
    struct wg_view *draft = worker->context.draft;
    uint64_t now_ns = worker->context.now_ns;

    /* The other threads learn of a longer period one scan ahead, so that they promise no shorter
     * one. */
    WG_EACH_TASK(worker, scheduled)
        if (scheduled->task->collector == WG_COLLECTOR_PROCESS)
            draft->scan_period_ns = WG_MAX(
                draft->scan_period_ns, wg_budget_stretch(worker, scheduled, scheduled->period_ns));

    /* With no list of processes to grow old, a view is as fresh as its topology. No GPU is in use
     * in it, so it permits no hazardous read at any age. */
    if (draft->kfd_context_count == 0) {
        draft->valid_until_ns =
            WG_MAX(draft->valid_until_ns, now_ns + VIEW_LIFE_PERIODS * MAILBOX_PERIOD_NS);
        draft->scanned_ns = now_ns;
    }
}

uint64_t wg_schedule_next_look_ns(const struct wg_worker *worker)
{
    uint64_t period_ns =
        is_node_idle(&worker->context) ? IDLE_MAILBOX_PERIOD_NS : MAILBOX_PERIOD_NS;
    uint64_t origin_ns = grid_origin_ns(worker), now_ns = WG_MAX(worker->context.now_ns, origin_ns);

    return now_ns + period_ns - (now_ns - origin_ns) % period_ns;
}
