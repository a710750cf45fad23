/* Takes backlog and progress from the processes' own queues, which the collector `rings` reads.
 * They win over a slot with the same queue, because a register may have passed a running kernel. */
#include "daemon/model/internal.h"
#include "daemon/model/slots.h"

/* The slots may have counted some of the packets already. */
static void count_packets(struct wg_partition_process *process, bool is_first, uint64_t read_ns)
{
    struct wg_counter *counter = &process->counters[WG_USAGE_DISPATCHED_PACKETS];
    double growth = fmax(process->aql->packets - counter->total, 0);

    if (is_first && !process->started_after_daemon) {
        wg_counter_add(counter, growth, read_ns);
        growth = 0;
    }
    wg_usage_add(process, WG_USAGE_DISPATCHED_PACKETS, growth, read_ns);
}

static void follow(const struct wg_incoming_run *incoming, struct wg_partition_process *process,
                   const struct wg_record_aql *record)
{
    uint64_t read_ns = incoming->window.start_ns;
    bool is_first = !process->aql;

    if (is_first && !(process->aql = calloc(1, sizeof(*process->aql))))
        return;

    struct wg_aql_progress *aql = process->aql;
    uint64_t before = aql->record.consumed_packets;

    /* The sum falls when a queue is destroyed. */
    if (record->consumed_packets > before)
        aql->packets += (double)(record->consumed_packets - before);
    if (record->consumed_packets > before && !is_first)
        wg_usage_add(process, WG_USAGE_QUEUE_MOVES, 1, read_ns);
    if (record->consumed_packets != before || aql->record.backlog_packets == 0)
        aql->still_since_ns = read_ns;

    aql->record = *record;
    aql->record.compared |= !is_first;
    aql->run = incoming->state->runs;
    count_packets(process, is_first, read_ns);
}

void wg_apply_aql(struct wg_incoming_run *incoming)
{
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type != WG_RECORD_AQL)
            continue;

        struct wg_partition_process *process =
            wg_incoming_process(incoming, record.aql.gpu, record.aql.partition, record.aql.pid);

        /* Queues that are newer than the run may be those of another process with this pid. */
        if (process && process->kfd.queues_changed_ns <= record.aql.queues_changed_ns)
            follow(incoming, process, &record.aql);
    }
}

bool wg_aql_progress_is_known(const struct wg_model *model,
                              const struct wg_partition_process *process)
{
    const struct wg_collector_state *state = &model->collector_states[WG_COLLECTOR_RINGS];

    return process->aql && process->aql->run == state->runs && wg_is_fresh(model, &state->window) &&
           process->aql->record.queues == process->kfd.queues[WG_QUEUE_COMPUTE];
}

bool wg_aql_progress_settle(const struct wg_model *model, struct wg_partition_process *process)
{
    const struct wg_collector_state *state = &model->collector_states[WG_COLLECTOR_RINGS];
    double *usage = process->usage;

    if (process->aql)
        process->aql->in_use = wg_aql_progress_is_known(model, process);
    if (process->kfd.queues[WG_QUEUE_COMPUTE] == 0 && state->reporting) {
        usage[WG_USAGE_BACKLOG_PACKETS] = usage[WG_USAGE_NO_PROGRESS_SECONDS] = 0;
        usage[WG_USAGE_HAS_BACKLOG] = usage[WG_USAGE_PROGRESS_AGE_SECONDS] = 0;
        usage[WG_USAGE_COMPUTES] = 0;
        return true;
    }
    if (!wg_aql_progress_is_known(model, process))
        return false;

    const struct wg_record_aql *record = &process->aql->record;
    uint64_t read_ns = state->window.start_ns;
    bool has_backlog = record->backlog_packets > 0;

    usage[WG_USAGE_BACKLOG_PACKETS] = (double)record->backlog_packets;
    usage[WG_USAGE_HAS_BACKLOG] = has_backlog;
    if (!has_backlog || record->position != WG_POSITION_UNKNOWN)
        usage[WG_USAGE_COMPUTES] = has_backlog && record->position == WG_POSITION_KERNEL;
    if (record->compared)
        usage[WG_USAGE_PROGRESS_AGE_SECONDS] =
            wg_seconds(model->now_ns - WG_MIN(read_ns, model->now_ns));

    /* The collector's own clocks start anew when a blocked read costs it its thread. */
    if (!has_backlog)
        usage[WG_USAGE_NO_PROGRESS_SECONDS] = 0;
    else if (record->compared)
        usage[WG_USAGE_NO_PROGRESS_SECONDS] = wg_seconds(
            WG_MAX(record->still_ns, read_ns - WG_MIN(process->aql->still_since_ns, read_ns)));
    return true;
}

const struct wg_record_aql *wg_standing_kernel(const struct wg_model *model,
                                               const struct wg_partition_workload *pair)
{
    const struct wg_record_aql *best = NULL;

    WG_EACH(const struct wg_partition_process *, process, &pair->partition->process_list)
        if (process->partition_workload == pair && wg_aql_progress_is_known(model, process) &&
            process->aql->record.kernel[0] &&
            (!best || process->aql->record.position > best->position))
            best = &process->aql->record;
    return best;
}
