/* Keeps the workers inside the CPU budget, by stretching their periods. */
#include "daemon/sampler/worker.h"

#define COST_MEMORY_RUNS 8
#define LONGEST_STRETCH 10

/* The shares of the threads add up to this, and the rest is the server's. */
#define SAMPLER_SHARE 0.9

/* What a worker's tasks would cost at the periods that they ask for, in cores. */
struct load {
    double fixed, waves, others;
};

/* The server takes the topology's runs as a heartbeat. */
static bool is_fixed(const struct wg_scheduled_task *scheduled)
{
    return scheduled->task->collector == WG_COLLECTOR_TOPOLOGY;
}

static bool is_waves(const struct wg_scheduled_task *scheduled)
{
    return scheduled->task->collector == WG_COLLECTOR_WAVES;
}

uint64_t wg_budget_stretch(const struct wg_worker *worker,
                           const struct wg_scheduled_task *scheduled, uint64_t period_ns)
{
    unsigned stretch = worker->context.stretch;

    if (is_waves(scheduled))
        stretch = WG_MAX(stretch, worker->waves_stretch);
    return is_fixed(scheduled) ? period_ns : period_ns * stretch;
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

static struct load measure_load(struct wg_worker *worker)
{
    struct load load = { 0 };

    WG_EACH_TASK(worker, scheduled) {
        if (scheduled->runs == 0)
            continue;

        double cores = scheduled->cost_ns / (double)scheduled->period_ns;
        if (is_fixed(scheduled))
            load.fixed += cores;
        else if (is_waves(scheduled))
            load.waves += cores;
        else
            load.others += cores;
    }
    return load;
}

static double count_gpus(const struct wg_view *view)
{
    size_t gpus = 0;

    for (size_t i = 0; i < view->gpu_count; i++)
        gpus += view->gpus[i].present;
    return (double)WG_MAX(gpus, 1);
}

static double share_of(const struct wg_role *role, const struct wg_view *view)
{
    const struct wg_sampler *sampler = role->sampler;
    double share = sampler->config->budget * role->traits->budget_share;
    double for_rings = sampler->config->enabled[WG_COLLECTOR_RINGS]
                           ? sampler->roles[WG_THREAD_AQL].traits->budget_share
                           : 0;

    if (role->kind == WG_THREAD_AQL)
        return sampler->config->budget * for_rings;
    share *= 1 - for_rings / SAMPLER_SHARE;
    if (role->kind != WG_THREAD_GPU)
        return share;
    return view->gpus[role->gpu_index].present ? share / count_gpus(view) : 0;
}

/* Relaxed access is enough, here and in wg_budget_fit, because a figure that is one step old does
 * as well. */
static void lend_spare_time(const struct wg_sampler *sampler, struct wg_view *draft)
{
    double spare = 0, wanted = 0, unspent = 0;

    for (size_t i = 0; i < WG_CHANNEL_FIRST_GPU + draft->gpu_count; i++) {
        const struct wg_role *role = &sampler->roles[i];
        double share = share_of(role, draft);
        double need = atomic_load_explicit(&role->needed_cores, memory_order_relaxed);

        if (share == 0)
            continue;
        spare += WG_MAX(share - need, 0);
        wanted += WG_MAX(need - share, 0);
        unspent += share - atomic_load_explicit(&role->spent_cores, memory_order_relaxed);
    }
    draft->budget_lent = wanted > spare ? spare / wanted : 1;
    draft->budget_for_waves = WG_MAX(unspent, 0) / count_gpus(draft);
}

/* Returns by how much periods must grow for a load to fit in `share`. All three are in cores. */
static unsigned stretch_to_fit(double stretchable_load, double fixed_load, double share)
{
    unsigned stretch = 1;

    while (stretch < LONGEST_STRETCH && fixed_load + stretchable_load / stretch > share)
        stretch++;
    return stretch;
}

void wg_budget_fit(struct wg_worker *worker)
{
    struct wg_context *context = &worker->context;
    struct wg_role *role = worker->role;
    const struct wg_view *view = context->view;

    if (role->traits->budget_share == 0)
        return;

    /* Waves give way first: only their slowest sampling has a claim on the share. */
    struct load load = measure_load(worker);
    double least_waves = load.waves / LONGEST_STRETCH, fixed = load.fixed + least_waves;
    double share = share_of(role, view), need = fixed + load.others;

    atomic_store_explicit(&role->needed_cores, need, memory_order_relaxed);
    if (context->draft)
        lend_spare_time(role->sampler, context->draft);

    double unmet = WG_MAX(need - share, 0) * (1 - view->budget_lent);
    context->stretch = unmet > 0 ? stretch_to_fit(load.others, fixed, need - unmet) : 1;
    worker->waves_stretch = stretch_to_fit(load.waves, 0, least_waves + view->budget_for_waves);
    atomic_store_explicit(&role->spent_cores, fixed + load.others / context->stretch,
                          memory_order_relaxed);
}
