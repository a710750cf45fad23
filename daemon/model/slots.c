/* Hardware queue slots, and whose they are. A slot is credited to a process only if that process's
 * queues were the same before the slot and the doorbells were read, and after. */
#include "daemon/model/internal.h"

#define DWORD_BYTES 4
#define DOORBELLS_PER_PAGE (4096 / DWORD_BYTES)

/* An oversubscribed queue is in a slot only now and then. */
#define UNSEEN_NS (10 * WG_SECOND)

void wg_apply_slots(struct wg_incoming_run *incoming)
{
    struct wg_partition *partition;
    struct wg_buffer *slots = NULL, *sdma_slots = NULL;
    struct wg_record record;
    unsigned scanned = 0, sdma_scanned = 0;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_SCAN) {
            partition = wg_incoming_partition(incoming, record.scan.gpu, record.scan.partition);
            slots = partition ? wg_samples_begin(&partition->slots, &incoming->window) : NULL;
            scanned |= partition ? 1U << record.scan.partition : 0;
        } else if (record.type == WG_RECORD_SDMA_SCAN) {
            partition = wg_incoming_partition(incoming, record.scan.gpu, record.scan.partition);
            sdma_slots =
                partition ? wg_samples_begin(&partition->sdma_slots, &incoming->window) : NULL;
            sdma_scanned |= partition ? 1U << record.scan.partition : 0;
        } else if (slots && record.type == WG_RECORD_SLOT) {
            wg_buffer_add(slots, &record.slot, sizeof(record.slot));
        } else if (sdma_slots && record.type == WG_RECORD_SDMA_SLOT) {
            wg_buffer_add(sdma_slots, &record.sdma_slot, sizeof(record.sdma_slot));
        }
    }

    for (size_t cursor = 0; (partition = wg_next_partition(incoming, &cursor));) {
        if (!(scanned >> partition->record.partition & 1))
            wg_samples_release(&partition->slots);
        if (!(sdma_scanned >> partition->record.partition & 1))
            wg_samples_release(&partition->sdma_slots);
    }
}

void wg_slots_settle(const struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_sample *sample = &partition->slots.latest;
    bool known = wg_is_fresh(model, &sample->window) && !sample->records.failed &&
                 wg_gpu_answers(partition->gpu);

    /* A dump is rare, and may show queues that have gone since. */
    if (sample->window.start_ns < partition->queues_changed_ns &&
        WG_RECORD_COUNT(struct wg_record_slot, sample) > partition->queue_counts[WG_QUEUE_COMPUTE])
        known = false;

    partition->slots_occupied = partition->backlog_bytes = known ? 0 : NAN;
    partition->backlog_max_ratio = partition->slots_waiting = known ? 0 : NAN;
    if (!known)
        return;

    WG_EACH_RECORD(struct wg_record_slot, slot, sample) {
        partition->slots_occupied++;
        if (slot->torn || slot->ring_dwords == 0)
            continue;
        partition->backlog_bytes += (double)slot->backlog_dwords * DWORD_BYTES;
        partition->slots_waiting += slot->waiting != 0;
        partition->backlog_max_ratio =
            fmax(partition->backlog_max_ratio, (double)slot->backlog_dwords / slot->ring_dwords);
    }
}

static bool was_settled(const struct wg_partition_process *process, const struct wg_window *read)
{
    return !process->kfd.queues_unknown && process->kfd.queues_changed_ns <= read->start_ns;
}

static struct wg_partition_process *find_named(const struct wg_partition *partition, uint32_t pid)
{
    struct wg_partition_process *process = wg_partition_process_find(partition, pid);

    return process && wg_partition_process_has_queue(process) &&
                   was_settled(process, &partition->doorbells.confirmed.window)
               ? process
               : NULL;
}

struct wg_partition_process *wg_doorbell_owner(const struct wg_partition *partition,
                                               uint32_t doorbell, const struct wg_window *read)
{
    uint32_t pid = 0;

    WG_EACH_RECORD(struct wg_record_doorbell, entry, &partition->doorbells.confirmed) {
        if (entry->doorbell != doorbell)
            continue;
        if (pid != 0 && pid != entry->pid)
            return NULL;
        pid = entry->pid;
    }

    struct wg_partition_process *process = pid != 0 ? find_named(partition, pid) : NULL;
    return process && was_settled(process, read) ? process : NULL;
}

struct wg_partition_process *wg_doorbell_page_owner(const struct wg_partition *partition,
                                                    uint32_t doorbell, const struct wg_window *read)
{
    WG_EACH_RECORD(struct wg_record_doorbell, entry, &partition->doorbells.confirmed)
        if (entry->doorbell / DOORBELLS_PER_PAGE == doorbell / DOORBELLS_PER_PAGE)
            return wg_doorbell_owner(partition, entry->doorbell, read);
    return NULL;
}

static int compare_doorbell(const void *doorbell, const void *progress)
{
    return WG_ORDER(*(const uint32_t *)doorbell, ((const struct wg_progress *)progress)->doorbell);
}

struct wg_progress *wg_progress_follow(struct wg_partition_process *process,
                                       enum wg_usage_index used, uint32_t doorbell, double consumed)
{
    struct wg_list *list =
        used == WG_USAGE_SDMA_COMMAND_BYTES ? &process->sdma_progress : &process->progress;
    struct wg_progress *progress =
        wg_list_get(list, &doorbell, compare_doorbell, sizeof(*progress));

    if (!progress)
        return NULL;
    progress->doorbell = doorbell;

    /* A pointer that goes back belongs to a new queue, on the doorbell of an old one. */
    bool went_back = consumed < progress->consumed.raw;
    if (went_back && progress->seen_ns >= process->kfd.queues_changed_ns)
        return NULL;
    if (went_back)
        progress->consumed = (struct wg_counter){ 0 };
    if (!isnan(consumed))
        wg_usage_follow_part(process, used, &progress->consumed, consumed,
                             process->started_after_daemon || went_back,
                             process->partition->scan.end_ns);
    return progress;
}

static void follow_queue(struct wg_partition_process *process, const struct wg_record_slot *slot,
                         uint64_t seen_ns)
{
    /* Once packets have been counted from memory they always are, or some would count twice. */
    bool counts = slot->aql && slot->consumed_dwords != WG_UNKNOWN && !process->aql;
    double packets = counts ? floor((double)slot->consumed_dwords / WG_PACKET_DWORDS) : NAN;
    struct wg_progress *progress =
        wg_progress_follow(process, WG_USAGE_DISPATCHED_PACKETS, slot->doorbell, packets);

    if (!progress)
        return;

    bool moved = slot->read_pointer != progress->read_pointer ||
                 slot->consumed_dwords != progress->consumed_dwords;
    if (slot->backlog_dwords == 0)
        progress->stalled_since_ns = 0;
    else if (moved || progress->stalled_since_ns == 0)
        progress->stalled_since_ns = seen_ns;
    if (moved && progress->seen_ns != 0 && !(process->aql && process->aql->in_use))
        wg_usage_add(process, WG_USAGE_QUEUE_MOVES, 1, seen_ns);
    progress->consumed_dwords = slot->consumed_dwords;
    progress->read_pointer = slot->read_pointer;
    progress->compared |= progress->seen_ns != 0 && progress->seen_ns < seen_ns;
    progress->seen_ns = seen_ns;
}

static void forget_destroyed_queues(struct wg_partition_process *process,
                                    const struct wg_window *read)
{
    WG_EACH(struct wg_progress *, progress, &process->progress)
        if (progress->seen_ns < process->kfd.queues_changed_ns &&
            wg_doorbell_owner(process->partition, progress->doorbell, read) != process)
            free(WG_TAKE(progress, &process->progress));
    wg_list_compact(&process->progress);
}

static void mark_named(struct wg_partition *partition)
{
    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        process->named = false;
        process->named_queues = 0;
        process->mapped_backlog_packets = 0;
    }
    WG_EACH_RECORD(struct wg_record_doorbell, entry, &partition->doorbells.confirmed) {
        struct wg_partition_process *process =
            entry->sdma ? NULL : find_named(partition, entry->pid);

        if (process)
            process->named = ++process->named_queues >= process->kfd.queues[WG_QUEUE_COMPUTE];
    }
}

/* A queue that came and went between two scans has no known doorbell, but its process's VMID. */
static bool has_unowned_sibling(const struct wg_partition *partition,
                                const struct wg_record_slot *slot)
{
    const struct wg_sample *sample = &partition->slots.confirmed;

    WG_EACH_RECORD(struct wg_record_slot, other, sample) {
        if (!other->torn && other->vmid == slot->vmid &&
            !wg_doorbell_owner(partition, other->doorbell, &sample->window))
            return true;
    }
    return false;
}

static void drop_partial_backlogs(const struct wg_partition *partition)
{
    const struct wg_sample *sample = &partition->slots.confirmed;

    WG_EACH_RECORD(struct wg_record_slot, slot, sample) {
        struct wg_partition_process *owner =
            slot->torn ? NULL : wg_doorbell_owner(partition, slot->doorbell, &sample->window);

        if (owner && has_unowned_sibling(partition, slot))
            owner->mapped_backlog_packets = NAN;
    }
}

/* Joining the same sample again changes no counter. */
void wg_join_slots(struct wg_partition *partition)
{
    const struct wg_sample *sample = &partition->slots.confirmed;
    const struct wg_window *read = &sample->window;
    bool all_owned = true;

    mark_named(partition);
    WG_EACH_RECORD(struct wg_record_slot, slot, sample) {
        struct wg_partition_process *owner =
            slot->torn ? NULL : wg_doorbell_owner(partition, slot->doorbell, read);

        all_owned &= owner != NULL;
        if (!owner)
            continue;
        partition->counts_packets |= slot->consumed_dwords != WG_UNKNOWN;
        if (slot->aql)
            owner->mapped_backlog_packets += wg_slot_backlog_packets(slot);
        follow_queue(owner, slot, read->end_ns);
    }
    if (!all_owned)
        drop_partial_backlogs(partition);

    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        if (!process->partition_workload || read->expires_ns == 0 || !was_settled(process, read) ||
            !(process->named || all_owned)) {
            process->mapped_backlog_packets = NAN;
            continue;
        }
        if (process->named)
            forget_destroyed_queues(process, read);
        if (partition->counts_packets && !process->aql)
            wg_usage_add(process, WG_USAGE_DISPATCHED_PACKETS, 0, partition->scan.end_ns);
    }
}

/* A single sample of a backlog cannot tell a hung queue from a working one. */
static double stalled_seconds(const struct wg_progress *progress)
{
    if (progress->stalled_since_ns == 0)
        return 0;
    if (!progress->compared)
        return NAN;
    return wg_seconds(progress->seen_ns - WG_MIN(progress->stalled_since_ns, progress->seen_ns));
}

/* A queue that has no slot keeps its backlog, so only a process whose queues were all seen can be
 * said to have none. */
void wg_progress_settle(const struct wg_model *model, struct wg_partition_process *process)
{
    uint64_t read_ns = process->partition->slots.confirmed.window.end_ns;
    uint64_t oldest_ns =
        wg_partition_process_has_queue(process) && read_ns ? read_ns : model->now_ns;
    size_t queues = process->kfd.queues[WG_QUEUE_COMPUTE], mapped = 0, seen = 0, compared = 0;
    bool has_backlog = false, all_known = true;
    double *usage = process->usage, longest = 0;

    WG_EACH(const struct wg_progress *, progress, &process->progress) {
        if (queues == 0 || progress->seen_ns < process->kfd.queues_changed_ns ||
            progress->seen_ns + UNSEEN_NS < read_ns)
            continue;
        seen++;
        mapped += progress->seen_ns == read_ns;
        compared += progress->compared;
        oldest_ns = WG_MIN(oldest_ns, progress->seen_ns);
        has_backlog |= progress->stalled_since_ns != 0;
        longest = fmax(longest, stalled_seconds(progress));
        all_known &= !isnan(stalled_seconds(progress));
    }

    /* A process that has a slot is not evicted. If another slot is free, its other queues are
     * inactive or have no work. */
    const struct wg_partition *partition = process->partition;
    bool rest_are_idle = mapped > 0 && !partition->was_oversubscribed &&
                         WG_RECORD_COUNT(struct wg_record_slot, &partition->slots.confirmed) <
                             partition->record.queue_slots[WG_QUEUE_COMPUTE];
    bool saw_all_work = seen >= queues || rest_are_idle;

    if (mapped >= queues || rest_are_idle || process->mapped_backlog_packets > 0)
        usage[WG_USAGE_BACKLOG_PACKETS] = queues > 0 ? process->mapped_backlog_packets : 0;
    if (has_backlog || saw_all_work)
        usage[WG_USAGE_HAS_BACKLOG] = has_backlog;
    if (compared >= queues || (rest_are_idle && compared == seen))
        usage[WG_USAGE_PROGRESS_AGE_SECONDS] =
            wg_seconds(model->now_ns - WG_MIN(oldest_ns, model->now_ns));
    if (longest > 0 || (all_known && saw_all_work))
        usage[WG_USAGE_NO_PROGRESS_SECONDS] = longest;
}

static bool has_owners(const struct wg_model *model, const struct wg_partition *partition)
{
    return wg_is_fresh(model, &partition->slots.confirmed.window) &&
           wg_is_fresh(model, &partition->scan);
}

size_t wg_partition_slots(const struct wg_model *model, const struct wg_partition *partition,
                          const struct wg_record_slot **ret)
{
    const struct wg_sample *sample =
        has_owners(model, partition) ? &partition->slots.confirmed : &partition->slots.latest;

    *ret = (const void *)sample->records.data;
    return isnan(partition->slots_occupied) ? 0 : WG_RECORD_COUNT(struct wg_record_slot, sample);
}

const struct wg_partition_process *wg_slot_owner(const struct wg_model *model,
                                                 const struct wg_partition *partition,
                                                 const struct wg_record_slot *slot,
                                                 double *ret_no_progress_seconds)
{
    const struct wg_partition_process *owner =
        has_owners(model, partition) && !slot->torn
            ? wg_doorbell_owner(partition, slot->doorbell, &partition->slots.confirmed.window)
            : NULL;
    const struct wg_progress *progress =
        owner ? wg_list_find(&owner->progress, &slot->doorbell, compare_doorbell, NULL) : NULL;

    *ret_no_progress_seconds = progress ? stalled_seconds(progress) : NAN;
    return owner && owner->listed ? owner : NULL;
}
