/* When an allocation is known to be without work. What cannot be told counts as work. */
#include "daemon/model/idleness.h"

#include "daemon/model/readings.h"

/* A shorter pause of a process is part of its work. */
#define SHORTEST_PAUSE_SECONDS 10

/* An idle GPU may still report this much load. */
#define NOISE_RATIO 0.05

static double load_of(const struct wg_partition *partition)
{
    return partition->gpu->record.suspended ? 0
                                            : wg_reading_value(partition->gpu, WG_READING_BUSY, "");
}

static double sum_activity(const struct wg_partition_workload *pair)
{
    const struct wg_counter *counters = pair->counters;
    double sum = counters[WG_USED(wave_seconds)].total + counters[WG_USED(sdma_seconds)].total +
                 counters[WG_USED(dispatched_packets)].total +
                 counters[WG_USED(sdma_command_bytes)].total;

    for (size_t i = 0; i < WG_ENGINE_COUNT; i++)
        sum += counters[WG_USED(engine_seconds) + i].total;
    return sum;
}

/* Work that waits is work too. Samples of waves alone can miss short kernels. */
static bool are_members_at_rest(const struct wg_partition_workload *pair)
{
    const struct wg_usage *usage = &pair->usage;
    double load = load_of(pair->partition);

    if (usage->waves_in_flight > 0 || usage->backlog_packets > 0 || usage->sdma_backlog_bytes > 0)
        return false;
    return load == 0 || usage->queues[WG_QUEUE_COMPUTE] == 0 ||
           (usage->waves_in_flight == 0 && (usage->backlog_packets == 0 || load < NOISE_RATIO));
}

void wg_idleness_look(const struct wg_model *model)
{
    for (size_t i = 0; i < model->partition_workloads.count; i++) {
        struct wg_partition_workload *pair = model->partition_workloads.items[i];
        double activity = sum_activity(pair);

        pair->rest.is_quiet =
            activity == pair->rest.activity && (pair->members == 0 || are_members_at_rest(pair));
        pair->rest.activity = activity;
    }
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

/* A job's process passes for another kind of workload if it runs in a container that a daemon
 * started, or if its cgroup cannot be read. */
static bool may_work_in_disguise(const struct wg_partition_workload *pair)
{
    const struct wg_list *processes = &pair->partition->process_list;

    for (size_t i = 0; i < processes->count; i++) {
        const struct wg_partition_process *process = processes->items[i];
        const struct wg_partition_workload *other = process->partition_workload;

        if (other && other->workload->kind != pair->workload->kind && !other->rest.is_quiet &&
            !other->is_allocated)
            return true;
    }
    return false;
}

/* Work may show only at the next read of its source, and the budget can put that off. */
static double patience_for(const struct wg_model *model, const struct wg_partition_workload *pair)
{
    const struct wg_window *scan = &pair->partition->scan;
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];

    if (pair->members == 0)
        return 0;
    return fmax(SHORTEST_PAUSE_SECONDS,
                wg_seconds(WG_MAX(scan->expires_ns - scan->end_ns, 2 * fdinfo->period_ns)));
}

double wg_idleness_count(const struct wg_model *model, struct wg_partition_workload *pair,
                         double seconds)
{
    struct wg_rest *rest = &pair->rest;
    double idle_seconds = 0;

    if (rest->is_quiet && would_see_work(model, pair->partition) && !may_work_in_disguise(pair)) {
        rest->seconds += seconds;
        rest->uncounted_seconds += seconds;
    } else {
        rest->seconds = rest->uncounted_seconds = 0;
    }

    if (rest->seconds >= patience_for(model, pair)) {
        idle_seconds = rest->uncounted_seconds;
        rest->uncounted_seconds = 0;
    }
    rest->total_seconds += idle_seconds;
    return idle_seconds;
}
