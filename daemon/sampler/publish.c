/* Begins each run, and hands it to the server with the times of its read. */
#include "daemon/sampler/worker.h"

#include "collectors/admit.h"

/* Nobody can tell when in a longer run its values were true. */
#define LONGEST_SAMPLE_NS (5 * WG_SECOND)

void wg_publish_begin(struct wg_worker *worker, struct wg_scheduled_task *scheduled)
{
    struct wg_context *context = &worker->context;
    const struct wg_task *task = scheduled->task;
    struct wg_run_header header = {
        .start_ns = wg_io_now(context->io),
        .collector = task->collector,
        .gpu = worker->role->gpu_index,
    };

    if (context->view)
        header.incarnation = context->gpu ? context->gpu->incarnation : context->view->incarnation;
    wg_channel_enter(worker->role->channel, task->collector, header.start_ns);
    wg_run_begin(&context->run, &header);
    context->period_ns =
        task->fixed_period_ns ? task->fixed_period_ns : context->config->period_ns[task->period];
    context->jittered = context->withhold = context->postponed = false;
    context->lost_a_run = scheduled->lost_a_run;
    scheduled->lost_a_run = scheduled->awaits_scan = false;
    context->blocked.error = 0;
    worker->running = scheduled;
    worker->running_cpu_ns = 0;
    worker->touches_before = worker->access.touches;
}

/* Whatever the task made of the error, the blocked file is the cause. */
static void name_blocked_file(struct wg_worker *worker)
{
    struct wg_run *run = &worker->context.run;

    run->header.cause =
        worker->role->kind == WG_THREAD_RUNLIST ? WG_CAUSE_HELD_UP : WG_CAUSE_BLOCKED;
    if (worker->context.blocked.path[0])
        wg_text_format(run->detail.text, sizeof(run->detail.text), "/%s",
                       worker->context.blocked.path);
}

/* Other threads' runs are kept: names and events do not go stale, and without the host's runs
 * nothing is known. */
static void drop_if_late(struct wg_worker *worker)
{
    struct wg_run *run = &worker->context.run;
    enum wg_thread_kind kind = worker->role->kind;
    uint64_t took_ns = run->header.end_ns - run->header.start_ns;

    if (took_ns <= LONGEST_SAMPLE_NS || (kind != WG_THREAD_GPU && kind != WG_THREAD_RUNLIST))
        return;
    wg_run_discard(run);
    run->header.cause = WG_CAUSE_NONE;
    run->header.probe = WG_PROBE_NOT_MADE;
    wg_run_explain(run, WG_CAUSE_LATE, "it took %.1f s", wg_seconds(took_ns));
}

void wg_publish(struct wg_context *context)
{
    struct wg_worker *worker = (struct wg_worker *)context;
    struct wg_run_header *header = &context->run.header;
    struct wg_scheduled_task *scheduled = worker->running;
    uint64_t pause_ends_ns = wg_suspend_pause_ends_ns(context);

    if (context->abandoned || wg_schedule_defers(worker, scheduled))
        return;

    header->end_ns = wg_io_now(context->io);
    if (context->blocked.error != 0)
        name_blocked_file(worker);
    drop_if_late(worker);

    header->cpu_ns = wg_budget_take_cpu_ns(worker);
    header->period_ns = wg_schedule_period_ns(worker, scheduled);
    if ((context->postponed || worker->access.touches != worker->touches_before) &&
        pause_ends_ns > header->end_ns)
        header->period_ns = WG_MAX(header->period_ns, pause_ends_ns - header->end_ns);

    scheduled->promised_ns = header->end_ns + 2 * header->period_ns;
    if (!wg_ring_push(&worker->role->ring, wg_run_finish(&context->run))) {
        scheduled->lost_a_run = true;
        wg_channel_count_drop(worker->role->channel, scheduled->task->collector);
    }
}

void wg_publish_end(struct wg_worker *worker)
{
    struct wg_context *context = &worker->context;

    /* A GPU's own files are waited for, so only a capture says this: the GPU had hung here. */
    worker->halted = context->gpu && context->blocked.error != 0;
    if (worker->halted) {
        wg_channel_give_up(worker->role->channel);
        return;
    }

    /* A pause that lasts longer than the server expects must be announced, or it looks like a
     * fault. */
    if (context->postponed ? wg_suspend_pause_ends_ns(context) > worker->running->promised_ns
                           : !context->withhold)
        wg_publish(context);
    else
        wg_budget_take_cpu_ns(worker);
}
