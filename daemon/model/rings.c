#include "daemon/model/rings.h"

#include "daemon/model/common_records.h"
#include "daemon/model/partition_processes.h"

/* The slots may have counted some of the packets already. */
static void count_packets(struct wg_partition_process *process, bool is_first, uint64_t read_ns)
{
    struct wg_counter *counter = &process->counters[WG_USAGE_DISPATCHED_PACKETS];
    double growth = fmax(process->rings->packets - counter->total, 0);

    if (is_first && !process->started_after_daemon) {
        wg_counter_add(counter, growth, read_ns);
        growth = 0;
    }
    wg_usage_add(process, WG_USAGE_DISPATCHED_PACKETS, growth, read_ns);
}

static void follow(const struct wg_incoming_run *incoming, struct wg_partition_process *process,
                   const struct wg_record_rings *record)
{
    uint64_t read_ns = incoming->window.start_ns;
    bool is_first = !process->rings;

    if (is_first && !(process->rings = calloc(1, sizeof(*process->rings))))
        return;

    struct wg_process_rings *rings = process->rings;
    uint64_t before = rings->record.consumed_packets;

    /* The sum falls when a queue is destroyed. */
    if (record->consumed_packets > before)
        rings->packets += (double)(record->consumed_packets - before);
    if (record->consumed_packets > before && !is_first)
        wg_usage_add(process, WG_USAGE_QUEUE_MOVES, 1, read_ns);
    if (record->consumed_packets != before || rings->record.backlog_packets == 0)
        rings->still_since_ns = read_ns;

    rings->record = *record;
    rings->record.compared |= !is_first;
    rings->run = incoming->state->runs;
    count_packets(process, is_first, read_ns);
}

void wg_apply_rings(struct wg_incoming_run *incoming)
{
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        const struct wg_partition *partition =
            record.type == WG_RECORD_RINGS
                ? wg_incoming_partition(incoming, record.rings.gpu, record.rings.partition)
                : NULL;
        struct wg_partition_process *process =
            partition ? wg_partition_process_find(partition, record.rings.pid) : NULL;

        /* Queues that are newer than the run may be those of another process with this pid. */
        if (process && process->kfd.queues_changed_ns <= record.rings.queues_changed_ns)
            follow(incoming, process, &record.rings);
    }
}

bool wg_rings_settle(const struct wg_model *model, struct wg_partition_process *process)
{
    const struct wg_collector_state *state = &model->collector_states[WG_COLLECTOR_RINGS];
    double *usage = process->usage;

    if (process->rings)
        process->rings->in_use = wg_rings_are_known(model, process);
    if (process->kfd.queues[WG_QUEUE_COMPUTE] == 0 && state->reporting) {
        usage[WG_USAGE_BACKLOG_PACKETS] = usage[WG_USAGE_NO_PROGRESS_SECONDS] = 0;
        usage[WG_USAGE_HAS_BACKLOG] = usage[WG_USAGE_PROGRESS_AGE_SECONDS] = 0;
        usage[WG_USAGE_COMPUTES] = 0;
        return true;
    }
    if (!wg_rings_are_known(model, process))
        return false;

    const struct wg_record_rings *record = &process->rings->record;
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
            WG_MAX(record->still_ns, read_ns - WG_MIN(process->rings->still_since_ns, read_ns)));
    return true;
}

const struct wg_record_rings *wg_standing_kernel(const struct wg_model *model,
                                                 const struct wg_partition_workload *pair)
{
    const struct wg_list *processes = &pair->partition->process_list;
    const struct wg_record_rings *best = NULL;

    for (size_t i = 0; i < processes->count; i++) {
        const struct wg_partition_process *process = processes->items[i];

        if (process->partition_workload == pair && wg_rings_are_known(model, process) &&
            process->rings->record.kernel[0] &&
            (!best || process->rings->record.position > best->position))
            best = &process->rings->record;
    }
    return best;
}
