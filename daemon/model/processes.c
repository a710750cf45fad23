/* Takes in what KFD says of its processes: their queues, memory and counters. */
#include "daemon/model/internal.h"

#include <string.h>

static double in_units(uint64_t raw, double raw_per_unit)
{
    return raw == WG_UNKNOWN ? NAN : (double)raw / raw_per_unit;
}

/* The driver adds an eviction's time when it restores the queues. */
static void count_eviction(struct wg_partition_process *process, double seconds, uint64_t now_ns)
{
    struct wg_partition_workload *pair = process->partition_workload;
    double beyond_longest = fmax(seconds - pair->longest_eviction_seconds, 0);

    wg_counter_add(&process->partition->counters.evicted, seconds, now_ns);
    wg_counter_add(&pair->counters[WG_USAGE_EVICTED_WALL_SECONDS], beyond_longest, now_ns);
    pair->longest_eviction_seconds += beyond_longest;
    if (seconds > 0)
        process->evicted = false;
}

static void take_process(struct wg_incoming_run *incoming, const struct wg_record_process *identity,
                         const struct wg_record_partition_process *record)
{
    struct wg_partition *partition =
        wg_incoming_partition(incoming, record->gpu, record->partition);
    struct wg_partition_process *process =
        partition ? wg_partition_process_get(incoming->model, partition, identity, true) : NULL;

    if (!process)
        return;

    process->kfd = *record;
    process->in_kfd = true;
    process->kfd_run = incoming->state->runs;
    wg_partition_process_set_pasid(process, record->pasid);
    if (wg_partition_process_holds_kfd(process))
        wg_partition_process_join(incoming->model, process);
    if (!process->partition_workload)
        return;

    /* These are sums over the process's contexts, so they fall when a context is closed. */
    uint64_t now_ns = incoming->window.end_ns;
    double evicted_seconds =
        wg_usage_follow(process, WG_USAGE_EVICTED_SECONDS, in_units(record->evicted_ms, 1000),
                        WG_FALL_LOSS, now_ns);
    count_eviction(process, evicted_seconds, now_ns);
    wg_usage_follow(process, WG_USAGE_PAGE_FAULTS, in_units(record->page_faults, 1), WG_FALL_LOSS,
                    now_ns);
}

static void drop_departed(const struct wg_incoming_run *incoming, struct wg_partition *partition)
{
    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        if (!process->in_kfd || process->kfd_run == incoming->state->runs)
            continue;

        /* It has most likely exited, which fdinfo will take some seconds to notice. */
        wg_partition_process_lose(incoming->model, process);
    }
}

static void count_queues(struct wg_partition *partition, const struct wg_window *scan)
{
    uint32_t counts[WG_QUEUE_TYPE_COUNT] = { 0 }, contexts = 0;

    partition->queues_unknown = partition->eviction_unknown = false;
    WG_EACH(const struct wg_partition_process *, process, &partition->process_list) {
        const struct wg_record_partition_process *kfd = &process->kfd;

        for (size_t type = 0; type < WG_QUEUE_TYPE_COUNT; type++)
            counts[type] += kfd->queues[type];
        contexts += kfd->contexts;
        partition->eviction_unknown |= kfd->evicted_ms == WG_UNKNOWN;
        partition->queues_unknown |= kfd->queues_unknown != 0;
        if (wg_partition_process_has_queue(process))
            partition->queues_changed_ns =
                WG_MAX(partition->queues_changed_ns, kfd->queues_changed_ns);
    }

    if (contexts != partition->context_count ||
        memcmp(counts, partition->queue_counts, sizeof(counts)) != 0)
        partition->queues_changed_ns = WG_MAX(partition->queues_changed_ns, scan->start_ns);
    memcpy(partition->queue_counts, counts, sizeof(counts));
    partition->context_count = contexts;
    wg_counter_add(&partition->counters.evicted, 0, scan->end_ns);
}

static void finish_scan(const struct wg_incoming_run *incoming, struct wg_partition *partition)
{
    const struct wg_window *scan = &incoming->window;

    drop_departed(incoming, partition);
    count_queues(partition, scan);
    if (!partition->queues_unknown)
        wg_history_add(&partition->history, WG_TRACK_QUEUES,
                       scan->end_ns - wg_covered_ns(&partition->scan, scan->end_ns), scan->end_ns,
                       partition->queue_counts[WG_QUEUE_COMPUTE]);
    partition->scan = *scan;
    if (!partition->queues_unknown && partition->queue_counts[WG_QUEUE_COMPUTE] == 0 &&
        partition->queue_waves.latest.window.expires_ns == 0)
        wg_waves_note_no_queue(partition, scan->start_ns);

    wg_samples_confirm(&partition->doorbells, scan);
    wg_samples_confirm(&partition->slots, scan);
    wg_join_slots(partition);
    wg_samples_confirm(&partition->sdma_slots, scan);
    wg_join_sdma_slots(partition);
    wg_join_waves(partition, wg_samples_confirm(&partition->queue_waves, scan));
}

void wg_apply_processes(struct wg_incoming_run *incoming)
{
    struct wg_record_process identity = { .uid = WG_NO_UID };
    uint8_t scanned[WG_MAX_GPUS] = { 0 };
    struct wg_partition *partition;
    struct wg_record record;
    bool is_complete = false;

    WG_EACH(struct wg_partition_workload *, pair, &incoming->model->partition_workloads)
        pair->longest_eviction_seconds = 0;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_PROCESS) {
            identity = record.process;
            wg_kfd_pids_note(incoming->model, &identity);
        } else if (record.type == WG_RECORD_PARTITION_PROCESS) {
            take_process(incoming, &identity, &record.partition_process);
        } else if (record.type == WG_RECORD_SCAN && wg_incoming_gpu(incoming, record.scan.gpu)) {
            scanned[record.scan.gpu] |= 1U << record.scan.partition;
            is_complete = true;
        }
    }
    if (is_complete)
        wg_kfd_pids_end_scan(incoming->model);

    /* After a failed scan the processes are kept unseen, so that their counters can carry on. */
    for (size_t cursor = 0; (partition = wg_next_partition(incoming, &cursor));) {
        if (scanned[partition->record.gpu] >> partition->record.partition & 1)
            finish_scan(incoming, partition);
        else
            partition->scan = (struct wg_window){ 0 };
        wg_oversubscription_follow(incoming->model, partition, incoming->window.end_ns);
    }
}

void wg_apply_sdma(struct wg_incoming_run *incoming)
{
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type != WG_RECORD_SDMA)
            continue;

        struct wg_partition_process *process = wg_incoming_process(
            incoming, incoming->gpu->record.gpu, record.sdma.partition, record.sdma.pid);
        if (!process)
            continue;

        /* The driver's sum dips when it misses a queue, and its return is no new work. */
        wg_usage_follow(process, WG_USAGE_SDMA_SECONDS, in_units(record.sdma.busy_us, 1e6),
                        WG_FALL_NEVER, incoming->window.end_ns);
    }
}
