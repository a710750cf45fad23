/* The copy engines' slots. They find their owners as compute slots do. A queue that is in no slot,
 * as when it is evicted, still has its backlog, so that is unknown and not 0. */
#include "daemon/model/sdma_slots.h"

#include "daemon/model/partition_processes.h"
#include "daemon/model/slots.h"

static size_t slots_of(const struct wg_sample *sample, const struct wg_record_sdma_slot **ret)
{
    *ret = (const void *)sample->records.data;
    return sample->records.size / sizeof(**ret);
}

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
    const struct wg_record_sdma_slot *slots;
    size_t count = slots_of(sample, &slots);
    size_t queues = (size_t)partition->queue_counts[WG_QUEUE_SDMA] +
                    partition->queue_counts[WG_QUEUE_SDMA_XGMI];

    bool outdated = sample->window.start_ns < partition->queues_changed_ns &&
                    (count != queues || has_newer_queues(partition, sample->window.start_ns));
    bool known = wg_is_fresh(model, &sample->window) && !sample->records.failed &&
                 wg_gpu_answers(partition->gpu) && !outdated;

    partition->sdma_slots_occupied = known ? (double)count : NAN;
    partition->sdma_backlog_bytes = known ? 0 : NAN;
    for (size_t i = 0; i < count; i++)
        partition->sdma_backlog_bytes += (double)slots[i].backlog_bytes;
}

static struct wg_sdma_queue *get_queue(struct wg_sdma_queues *queues, uint32_t doorbell)
{
    for (size_t i = 0; i < queues->count; i++)
        if (queues->items[i].doorbell == doorbell)
            return &queues->items[i];
    if (wg_reserve(&queues->items, &queues->capacity, queues->count + 1, sizeof(*queues->items)) <
        0)
        return NULL;

    queues->items[queues->count] = (struct wg_sdma_queue){ .doorbell = doorbell };
    return &queues->items[queues->count++];
}

static void follow_queue(struct wg_partition_process *process,
                         const struct wg_record_sdma_slot *slot, uint64_t seen_ns)
{
    struct wg_sdma_queue *queue = get_queue(&process->sdma_queues, slot->doorbell);
    if (!queue)
        return;

    /* A pointer that goes back belongs to a new queue, on the doorbell of an old one. */
    bool went_back = (double)slot->consumed_bytes < queue->bytes.raw;
    if (went_back && queue->seen_ns >= process->kfd.queues_changed_ns)
        return;
    if (went_back)
        queue->bytes = (struct wg_counter){ 0 };
    queue->seen_ns = seen_ns;
    wg_usage_follow_part(process, WG_USAGE_SDMA_COMMAND_BYTES, &queue->bytes,
                         (double)slot->consumed_bytes, process->started_after_daemon || went_back,
                         process->partition->scan.end_ns);
}

/* For when all of a process's queues have just been seen. */
static void forget_destroyed_queues(struct wg_partition_process *process)
{
    struct wg_sdma_queues *queues = &process->sdma_queues;
    size_t kept = 0;

    for (size_t i = 0; i < queues->count; i++)
        if (queues->items[i].seen_ns >= process->kfd.queues_changed_ns)
            queues->items[kept++] = queues->items[i];
    queues->count = kept;
}

void wg_join_sdma_slots(struct wg_partition *partition)
{
    const struct wg_sample *sample = &partition->sdma_slots.confirmed;
    const struct wg_record_sdma_slot *slots;
    size_t count = slots_of(sample, &slots);

    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        process->sdma_queues.mapped = 0;
        process->sdma_queues.backlog_bytes = 0;
    }

    for (size_t i = 0; i < count; i++) {
        struct wg_partition_process *owner =
            slots[i].torn ? NULL : wg_doorbell_owner(partition, slots[i].doorbell, &sample->window);

        if (!owner)
            continue;
        owner->sdma_queues.mapped++;
        owner->sdma_queues.backlog_bytes += (double)slots[i].backlog_bytes;
        if (slots[i].consumed_bytes != WG_UNKNOWN)
            follow_queue(owner, &slots[i], sample->window.end_ns);
    }

    WG_EACH(struct wg_partition_process *, process, &partition->process_list)
        if (process->in_kfd && !process->kfd.queues_unknown &&
            process->sdma_queues.mapped == count_queues(process))
            forget_destroyed_queues(process);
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
                   process->sdma_queues.mapped == count_queues(process)
               ? process->sdma_queues.backlog_bytes
               : NAN;
}
