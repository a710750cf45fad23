/* What KFD says of its processes: their queues, memory and counters. */
#include "daemon/model/processes.h"

#include <string.h>

#include "daemon/model/common_records.h"
#include "daemon/model/incoming.h"
#include "daemon/model/partition_processes.h"
#include "daemon/model/runlists.h"
#include "daemon/model/slots.h"
#include "daemon/model/waves.h"

/* Returns what the count has grown by. After a fall, it grows from there. */
static double advance(struct wg_tally *tally, uint64_t raw, double raw_per_unit)
{
    tally->known = raw != WG_UNKNOWN;
    if (!tally->known)
        return NAN;

    double growth = raw > tally->raw ? (double)(raw - tally->raw) / raw_per_unit : 0;
    tally->raw = raw;
    tally->total += growth;
    return growth;
}

static void count_known(double *counter, double amount)
{
    if (!isnan(amount))
        wg_count(counter, amount);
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

    double evicted_seconds = advance(&process->evicted_ms, record->evicted_ms, 1000);
    count_known(&process->partition_workload->usage.evicted_seconds, evicted_seconds);
    count_known(&partition->evicted_seconds, evicted_seconds);
    count_known(&process->partition_workload->usage.page_faults,
                advance(&process->page_faults, record->page_faults, 1));
}

static void drop_departed(const struct wg_incoming_run *incoming, struct wg_partition *partition)
{
    for (size_t i = 0; i < partition->process_list.count; i++) {
        struct wg_partition_process *process = partition->process_list.items[i];

        if (!process->in_kfd || process->kfd_run == incoming->state->runs)
            continue;

        /* It has most likely exited, which fdinfo will take some seconds to notice. */
        process->in_kfd = false;
        process->kfd = (struct wg_record_partition_process){ 0 };
        process->client_run = 0;
        process->mentioned_ns = incoming->model->now_ns;
        wg_partition_process_leave(incoming->model, process);
    }
}

static void count_queues(struct wg_partition *partition, const struct wg_window *scan)
{
    uint32_t counts[WG_QUEUE_TYPE_COUNT] = { 0 }, contexts = 0;
    bool eviction_known = true;

    partition->queues_unknown = false;
    for (size_t i = 0; i < partition->process_list.count; i++) {
        const struct wg_partition_process *process = partition->process_list.items[i];
        const struct wg_record_partition_process *kfd = &process->kfd;

        for (size_t type = 0; type < WG_QUEUE_TYPE_COUNT; type++)
            counts[type] += kfd->queues[type];
        contexts += kfd->contexts;
        eviction_known &= kfd->evicted_ms != WG_UNKNOWN;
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
    if (eviction_known)
        wg_count(&partition->evicted_seconds, 0);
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

    wg_samples_confirm(&partition->doorbells, scan->start_ns);
    wg_samples_confirm(&partition->slots, scan->start_ns);
    wg_join_slots(partition);
    wg_join_waves(partition, wg_samples_confirm(&partition->queue_waves, scan->start_ns));
}

void wg_apply_processes(struct wg_incoming_run *incoming)
{
    struct wg_record_process identity = { .uid = WG_NO_UID };
    uint8_t scanned[WG_MAX_GPUS] = { 0 };
    struct wg_partition *partition;
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_PROCESS)
            identity = record.process;
        else if (record.type == WG_RECORD_PARTITION_PROCESS)
            take_process(incoming, &identity, &record.partition_process);
        else if (record.type == WG_RECORD_SCAN && wg_incoming_gpu(incoming, record.scan.gpu))
            scanned[record.scan.gpu] |= 1U << record.scan.partition;
    }

    /* After a failed scan the processes are kept unseen, so that their counters can carry on. */
    for (size_t cursor = 0; (partition = wg_next_partition(incoming, &cursor));) {
        if (scanned[partition->record.gpu] >> partition->record.partition & 1)
            finish_scan(incoming, partition);
        else
            partition->scan = (struct wg_window){ 0 };
        wg_judge(incoming->model, partition, incoming->window.end_ns);
    }
}

void wg_apply_sdma(struct wg_incoming_run *incoming)
{
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type != WG_RECORD_SDMA)
            continue;

        struct wg_partition *partition =
            wg_incoming_partition(incoming, incoming->gpu->record.gpu, record.sdma.partition);
        struct wg_partition_process *process =
            partition ? wg_partition_process_find(partition, record.sdma.pid) : NULL;
        if (!process)
            continue;

        /* The driver's sum dips when it misses a queue, and its return is no new work. */
        uint64_t highest_us = WG_MAX(record.sdma.busy_us, process->sdma_us.raw);
        count_known(&process->partition_workload->usage.sdma_seconds,
                    advance(&process->sdma_us, highest_us, 1e6));
    }
}
