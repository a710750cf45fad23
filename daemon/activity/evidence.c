#include "daemon/activity/evidence.h"

#include "daemon/model/readings.h"

/* A shorter pause of a process is part of its work. */
#define SHORTEST_IDLE_SECONDS 10

/* An idle GPU may still report this much load, and a spinning kernel this much memory traffic. */
#define NOISE_RATIO 0.05

#define LOW_POWER_RATIO 0.6
#define NEAR_CAP_RATIO 0.8
#define RECENT_COMPLAINT_SECONDS 900

double wg_progress_total(const struct wg_partition_workload *pair)
{
    const struct wg_counter *counters = pair->counters;
    double total = counters[WG_USAGE_QUEUE_MOVES].total +
                   counters[WG_USAGE_DISPATCHED_PACKETS].total +
                   counters[WG_USAGE_SDMA_COMMAND_BYTES].total;

    for (size_t i = 0; i < WG_ENGINE_COUNT; i++)
        total += counters[WG_USAGE_ENGINE_SECONDS + i].total;
    return total;
}

bool wg_has_work(const struct wg_partition_workload *pair)
{
    return pair->usage[WG_USAGE_WAVES] > 0 || pair->usage[WG_USAGE_HAS_BACKLOG] > 0 ||
           pair->usage[WG_USAGE_SDMA_BACKLOG_BYTES] > 0;
}

static double load_of(const struct wg_partition *partition)
{
    return partition->gpu->record.suspended ? 0
                                            : wg_reading_value(partition->gpu, WG_READING_BUSY, "");
}

/* Samples of waves alone can miss short kernels, so the rings or the GPU's load must agree. */
static bool are_queues_empty(const struct wg_partition_workload *pair)
{
    const double *usage = pair->usage;
    double load = load_of(pair->partition);

    if (usage[WG_USAGE_QUEUES + WG_QUEUE_COMPUTE] == 0)
        return true;

    /* The read index in memory passes a kernel only when that has ended. */
    if (usage[WG_USAGE_HAS_BACKLOG] == 0 && usage[WG_USAGE_COMPUTES] == 0)
        return true;

    /* Where slots are read, a queue that has none may be evicted with work in it. */
    if (!isnan(pair->partition->slots_occupied) && isnan(usage[WG_USAGE_HAS_BACKLOG]))
        return false;
    return load == 0 ||
           (usage[WG_USAGE_WAVES] == 0 && (usage[WG_USAGE_HAS_BACKLOG] == 0 || load < NOISE_RATIO));
}

static bool has_compute_queue(const struct wg_gpu *gpu)
{
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++)
        if (gpu->partitions[i] && gpu->partitions[i]->queue_counts[WG_QUEUE_COMPUTE] > 0)
            return true;
    return false;
}

/* Whether a process at work on the partition would show. */
static bool would_see_work(const struct wg_model *model, const struct wg_partition *partition)
{
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];
    bool sees_clients =
        wg_is_fresh(model, &fdinfo->window) && (fdinfo->cause == WG_CAUSE_NONE || fdinfo->skipped);

    if (partition->gpu->up != 1)
        return false;
    if (partition->record.gpu_id == 0)
        return load_of(partition) == 0 || (sees_clients && partition->process_list.count == 0);
    if (!wg_is_fresh(model, &partition->scan) || partition->queues_unknown)
        return false;

    /* Load that no queue explains is graphics or video, which may be anyone's. */
    return sees_clients || has_compute_queue(partition->gpu) ||
           !(load_of(partition) >= NOISE_RATIO);
}

bool wg_shows_no_work(const struct wg_model *model, const struct wg_partition_workload *pair)
{
    return !wg_has_work(pair) && (pair->members == 0 || are_queues_empty(pair)) &&
           would_see_work(model, pair->partition);
}

/* Work may show only at the next read of its source, and the budget can put that off. */
double wg_longest_pause_seconds(const struct wg_model *model,
                                const struct wg_partition_workload *pair)
{
    const struct wg_window *scan = &pair->partition->scan;
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];

    if (pair->members == 0)
        return 0;
    return fmax(SHORTEST_IDLE_SECONDS,
                wg_seconds(WG_MAX(scan->expires_ns - scan->end_ns, 2 * fdinfo->period_ns)));
}

/* A kernel that spins draws as much under a lowered cap, and one that computes reaches that cap. */
static bool only_spins(const struct wg_gpu *gpu)
{
    double cap = wg_reading_value(gpu, WG_READING_POWER_CAP, "");
    double full_cap = fmax(cap, wg_reading_value(gpu, WG_READING_POWER_CAP_MAX, ""));

    /* The second die of an MI250 reports no power. */
    bool draws_power = wg_reading_value(gpu, WG_READING_POWER, "") >=
                       fmin(LOW_POWER_RATIO * full_cap, NEAR_CAP_RATIO * cap);
    return wg_reading_value(gpu, WG_READING_MEMORY_BUSY, "") < NOISE_RATIO && !draws_power;
}

const char *wg_find_hang_sign(const struct wg_model *model,
                              const struct wg_partition_workload *pair)
{
    const struct wg_gpu *gpu = pair->partition->gpu;
    double complained_at = fmax(gpu->last_event_seconds[WG_EVENT_RING_TIMEOUT],
                                gpu->last_event_seconds[WG_EVENT_PREEMPTION_FAILURE]);

    if (pair->usage[WG_USAGE_WAVES] == 0)
        return "runs no wave";
    if (pair->usage[WG_USAGE_HAS_BACKLOG] == 1 && pair->usage[WG_USAGE_COMPUTES] == 0)
        return "its queues only wait";
    if (wg_seconds(model->wall_ns) - complained_at < RECENT_COMPLAINT_SECONDS)
        return "the driver has complained";

    return only_spins(gpu) ? "the GPU moves no memory" : NULL;
}

bool wg_moves_memory(const struct wg_partition_workload *pair)
{
    return pair->usage[WG_USAGE_WAVES] > 0 &&
           pair->members == pair->partition->process_list.count &&
           wg_reading_value(pair->partition->gpu, WG_READING_MEMORY_BUSY, "") >= 2 * NOISE_RATIO;
}

bool wg_is_spinning_unseen(const struct wg_partition_workload *pair)
{
    return isnan(pair->usage[WG_USAGE_PROGRESS_AGE_SECONDS]) && pair->usage[WG_USAGE_WAVES] > 0 &&
           load_of(pair->partition) >= 1 - NOISE_RATIO && only_spins(pair->partition->gpu);
}
