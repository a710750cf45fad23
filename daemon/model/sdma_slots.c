/* The copy engines' slots. They find their owners as compute slots do. A queue that is in no slot,
 * as when it is evicted, still has its backlog, so that is unknown and not 0. */
#include "daemon/model/internal.h"

static size_t count_queues(const struct wg_partition_process *process)
{
    return (size_t)process->kfd.queues[WG_QUEUE_SDMA] + process->kfd.queues[WG_QUEUE_SDMA_XGMI];
}

bool wg_partition_process_copies(const struct wg_partition_process *process)
{
    return count_queues(process) > 0 || process->kfd.queues_unknown;
}

/* A read stops at as many XGMI queues as the scan before it knew, so it may miss a new one. */
static bool has_newer_queues(const struct wg_partition *partition, uint64_t read_ns)
{
    WG_EACH(const struct wg_partition_process *, process, &partition->process_list)
        if (count_queues(process) > 0 && process->kfd.queues_changed_ns > read_ns)
            return true;
    return false;
}

void wg_sdma_slots_settle(const struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_sample *sample = &partition->sdma_slots.confirmed;
    size_t count = WG_RECORD_COUNT(struct wg_record_sdma_slot, sample);
    size_t queues = (size_t)partition->queue_counts[WG_QUEUE_SDMA] +
                    partition->queue_counts[WG_QUEUE_SDMA_XGMI];

    bool outdated = sample->window.start_ns < partition->queues_changed_ns &&
                    (count != queues || has_newer_queues(partition, sample->window.start_ns));
    bool known = wg_is_fresh(model, &sample->window) && !sample->records.failed &&
                 wg_gpu_answers(partition->gpu) && !outdated;

    partition->sdma_slots_occupied = known ? (double)count : NAN;
    partition->sdma_backlog_bytes = known ? 0 : NAN;
    WG_EACH_RECORD(struct wg_record_sdma_slot, slot, sample)
        partition->sdma_backlog_bytes += (double)slot->backlog_bytes;
}

void wg_join_sdma_slots(struct wg_partition *partition)
{
    const struct wg_sample *sample = &partition->sdma_slots.confirmed;

    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        process->sdma_mapped = 0;
        process->sdma_backlog_bytes = 0;
    }

    WG_EACH_RECORD(struct wg_record_sdma_slot, slot, sample) {
        struct wg_partition_process *owner =
            slot->torn ? NULL : wg_doorbell_owner(partition, slot->doorbell, &sample->window);

        if (!owner)
            continue;
        owner->sdma_mapped++;
        owner->sdma_backlog_bytes += (double)slot->backlog_bytes;
        if (slot->consumed_bytes == WG_UNKNOWN)
            continue;

        struct wg_progress *progress = wg_progress_follow(
            owner, WG_USAGE_SDMA_COMMAND_BYTES, slot->doorbell, (double)slot->consumed_bytes);
        if (progress)
            progress->seen_ns = sample->window.end_ns;
    }

    /* Once all of a process's queues have been seen, any other has been destroyed. */
    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        if (!process->in_kfd || process->kfd.queues_unknown ||
            process->sdma_mapped != count_queues(process))
            continue;
        WG_EACH(struct wg_progress *, progress, &process->sdma_progress)
            if (progress->seen_ns < process->kfd.queues_changed_ns)
                free(WG_TAKE(progress, &process->sdma_progress));
        wg_list_compact(&process->sdma_progress);
    }
}

double wg_partition_process_sdma_backlog(const struct wg_model *model,
                                         const struct wg_partition_process *process)
{
    const struct wg_partition *partition = process->partition;

    if (isnan(partition->sdma_slots_occupied) || process->kfd.queues_unknown)
        return NAN;
    if (count_queues(process) == 0)
        return 0;
    return wg_is_fresh(model, &partition->sdma_slots.confirmed.window) &&
                   process->sdma_mapped == count_queues(process)
               ? process->sdma_backlog_bytes
               : NAN;
}
