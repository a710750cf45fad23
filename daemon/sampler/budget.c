#include "daemon/sampler/budget.h"

#include "daemon/sampler/pace.h"

#define COST_MEMORY_RUNS 8

/* The server takes the topology's runs as a heartbeat. */
static bool is_stretchable(const struct wg_scheduled_task *scheduled)
{
    return scheduled->task->collector != WG_COLLECTOR_TOPOLOGY;
}

uint64_t wg_budget_stretch(const struct wg_worker *worker,
                           const struct wg_scheduled_task *scheduled, uint64_t period_ns)
{
    return period_ns * (is_stretchable(scheduled) ? worker->context.stretch : 1);
}

uint64_t wg_budget_take_cpu_ns(struct wg_worker *worker)
{
    uint64_t before_ns = *worker->cpu_mark_ns;

    *worker->cpu_mark_ns = wg_thread_cpu_ns(worker->context.io);
    worker->running_cpu_ns += *worker->cpu_mark_ns - before_ns;
    return *worker->cpu_mark_ns - before_ns;
}

void wg_budget_note_cost(struct wg_scheduled_task *scheduled, uint64_t cpu_ns)
{
    /* The first run opens files and fills caches, and says nothing of the later ones. */
    if (scheduled->runs > 0)
        scheduled->cost_ns += ((double)cpu_ns - scheduled->cost_ns) /
                              (double)WG_MIN(scheduled->runs, COST_MEMORY_RUNS);
}

void wg_budget_fit(struct wg_worker *worker)
{
    struct wg_context *context = &worker->context;
    const struct wg_view *view = context->view;
    double share = context->config->budget * worker->role->traits->budget_share;
    double stretchable = 0, fixed = 0;
    size_t gpus = 0;

    if (worker->role->traits->budget_share == 0)
        return;
    WG_EACH_TASK(worker, scheduled)
        if (scheduled->runs > 0)
            *(is_stretchable(scheduled) ? &stretchable : &fixed) +=
                scheduled->cost_ns / (double)scheduled->period_ns;

    /* What the host needs beyond its share at the longest stretch, the GPUs must do without. */
    if (context->gpu) {
        for (size_t i = 0; i < view->gpu_count; i++)
            gpus += view->gpus[i].present;
        share = (share - view->budget_overdrawn) / (double)WG_MAX(gpus, 1);
    }

    context->stretch = wg_pace_stretch(stretchable, fixed, share);
    if (context->draft)
        context->draft->budget_overdrawn =
            WG_MAX(fixed + stretchable / context->stretch - share, 0);
}
