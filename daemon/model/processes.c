/* What KFD says of its processes: their queues, memory and counters. */
#include <string.h>

#include "daemon/model/parts.h"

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

static void take_tenancy(struct wg_arrival *arrival, const struct wg_record_process *process,
                         const struct wg_record_tenancy *record)
{
    struct wg_partition *partition = wg_arrival_partition(arrival, record->gpu, record->partition);
    struct wg_tenancy *tenancy =
        partition ? wg_tenancy_get(arrival->model, partition, process, true) : NULL;

    if (!tenancy)
        return;

    tenancy->kfd = *record;
    tenancy->in_kfd = true;
    tenancy->kfd_run = arrival->feed->runs;
    wg_tenancy_set_pasid(tenancy, record->pasid);
    if (wg_tenancy_holds_kfd(tenancy))
        wg_tenancy_join(arrival->model, tenancy);
    if (!tenancy->share)
        return;

    double evicted_seconds = advance(&tenancy->evicted_ms, record->evicted_ms, 1000);
    count_known(&tenancy->share->usage.evicted_seconds, evicted_seconds);
    count_known(&partition->evicted_seconds, evicted_seconds);
    count_known(&tenancy->share->usage.page_faults,
                advance(&tenancy->page_faults, record->page_faults, 1));
}

static void drop_departed(const struct wg_arrival *arrival, struct wg_partition *partition)
{
    for (size_t i = 0; i < partition->tenancies.count; i++) {
        struct wg_tenancy *tenancy = partition->tenancies.items[i];

        if (!tenancy->in_kfd || tenancy->kfd_run == arrival->feed->runs)
            continue;

        /* It has most likely exited, which fdinfo will take some seconds to notice. */
        tenancy->in_kfd = false;
        tenancy->kfd = (struct wg_record_tenancy){ 0 };
        tenancy->client_run = 0;
        tenancy->mentioned_ns = arrival->model->now_ns;
        wg_tenancy_leave(arrival->model, tenancy);
    }
}

static void count_queues(struct wg_partition *partition, const struct wg_window *scan)
{
    uint32_t counts[WG_QUEUE_TYPE_COUNT] = { 0 }, contexts = 0;
    bool eviction_known = true;

    partition->queues_unknown = false;
    for (size_t i = 0; i < partition->tenancies.count; i++) {
        const struct wg_tenancy *tenancy = partition->tenancies.items[i];
        const struct wg_record_tenancy *kfd = &tenancy->kfd;

        for (size_t type = 0; type < WG_QUEUE_TYPE_COUNT; type++)
            counts[type] += kfd->queues[type];
        contexts += kfd->contexts;
        eviction_known &= kfd->evicted_ms != WG_UNKNOWN;
        partition->queues_unknown |= kfd->queues_unknown != 0;
        if (wg_tenancy_has_queue(tenancy))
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

static void finish_scan(const struct wg_arrival *arrival, struct wg_partition *partition)
{
    const struct wg_window *scan = &arrival->window;

    drop_departed(arrival, partition);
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

void wg_apply_processes(struct wg_arrival *arrival)
{
    struct wg_record_process process = { .uid = WG_NO_UID };
    uint8_t scanned[WG_MAX_GPUS] = { 0 };
    struct wg_partition *partition;
    struct wg_record record;

    while (wg_arrival_next(arrival, &record)) {
        if (record.type == WG_RECORD_PROCESS)
            process = record.process;
        else if (record.type == WG_RECORD_TENANCY)
            take_tenancy(arrival, &process, &record.tenancy);
        else if (record.type == WG_RECORD_SCAN && wg_arrival_gpu(arrival, record.scan.gpu))
            scanned[record.scan.gpu] |= 1U << record.scan.partition;
    }

    /* After a failed scan the processes are kept unseen, so that their counters can carry on. */
    for (size_t cursor = 0; (partition = wg_next_partition(arrival, &cursor));) {
        if (scanned[partition->record.gpu] >> partition->record.partition & 1)
            finish_scan(arrival, partition);
        else
            partition->scan = (struct wg_window){ 0 };
        wg_judge(arrival->model, partition, arrival->window.end_ns);
    }
}

void wg_apply_sdma(struct wg_arrival *arrival)
{
    struct wg_record record;

    while (wg_arrival_next(arrival, &record)) {
        if (record.type != WG_RECORD_SDMA)
            continue;

        struct wg_partition *partition =
            wg_arrival_partition(arrival, arrival->gpu->record.gpu, record.sdma.partition);
        struct wg_tenancy *tenancy = partition ? wg_tenancy_find(partition, record.sdma.pid) : NULL;
        if (!tenancy)
            continue;

        /* The driver's sum dips when it misses a queue, and its return is no new work. */
        uint64_t highest_us = WG_MAX(record.sdma.busy_us, tenancy->sdma_us.raw);
        count_known(&tenancy->share->usage.sdma_seconds,
                    advance(&tenancy->sdma_us, highest_us, 1e6));
    }
}
