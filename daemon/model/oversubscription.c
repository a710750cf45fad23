/* Decides whether a partition is oversubscribed: by the runlist while that is current, and
 * otherwise by our estimate. */
#include "daemon/model/internal.h"

#include "daemon/model/names.h"

/* This is long enough to read a runlist again that was being rebuilt. */
#define RUNLIST_WAIT_NS (1500 * WG_MILLISECOND)

/* Returns whether the runlist is about to say what the last change of queues has done. */
static bool awaits_runlist(const struct wg_model *model, const struct wg_partition *partition,
                           uint64_t at_ns)
{
    enum wg_cause cause = model->collector_states[WG_COLLECTOR_RUNLIST].cause;
    enum wg_scheduler scheduler = partition->record.scheduler;

    return model->config->enabled[WG_COLLECTOR_RUNLIST] &&
           (scheduler == WG_SCHEDULER_HWS || scheduler == WG_SCHEDULER_HWS_NO_OVERSUBSCRIPTION) &&
           (cause == WG_CAUSE_NONE || cause == WG_CAUSE_NOT_IN_USE) &&
           at_ns < partition->queues_changed_ns + RUNLIST_WAIT_NS;
}

static void take_runlist(const struct wg_record_runlist *runlist, double ret[WG_OVER_COUNT])
{
    for (size_t i = 0; i < WG_OVER_COUNT; i++)
        ret[i] = runlist->oversubscribed[i] != 0;
    if (runlist->xnack_unknown)
        ret[WG_OVER_XNACK] = NAN;

    /* No file gives the driver's limit on processes, so ours may be what is wrong. */
    ret[runlist->oversubscribed[WG_OVER_UNKNOWN] ? WG_OVER_PROCESSES : WG_OVER_UNKNOWN] = NAN;
}

static bool may_have_waves(const struct wg_partition *partition)
{
    WG_EACH(const struct wg_partition_process *, process, &partition->process_list)
        if (process->kfd.queues[WG_QUEUE_COMPUTE] > 0 && process->usage[WG_USAGE_WAVES] != 0)
            return true;
    return false;
}

/* Returns whether every compute slot held a queue with work in the last sample, or NAN. */
static double slots_are_all_at_work(const struct wg_partition *partition, uint64_t at_ns)
{
    const struct wg_sample *sample = &partition->slots.latest;
    size_t count = WG_RECORD_COUNT(struct wg_record_slot, sample), at_work = 0;

    if (!wg_window_holds(&sample->window, at_ns) || sample->records.failed)
        return NAN;
    if (count < partition->record.queue_slots[WG_QUEUE_COMPUTE])
        return 0;

    /* A slot is torn when it changes hands, which it does for a queue that has work. */
    WG_EACH_RECORD(struct wg_record_slot, slot, sample)
        at_work += slot->torn || slot->backlog_dwords > 0;
    if (at_work == count)
        return 1;

    /* A queue without a backlog may still be running its last kernel. */
    return may_have_waves(partition) ? NAN : 0;
}

/* Returns whether more processes have work than there are VMIDs, or NAN. */
static double too_many_are_at_work(const struct wg_partition *partition)
{
    size_t at_work = 0, unknown = 0;

    WG_EACH(const struct wg_partition_process *, process, &partition->process_list) {
        double computes = process->usage[WG_USAGE_HAS_BACKLOG];
        double copies =
            process->kfd.queues[WG_QUEUE_SDMA] + process->kfd.queues[WG_QUEUE_SDMA_XGMI] > 0
                ? process->usage[WG_USAGE_SDMA_BACKLOG_BYTES]
                : 0;

        if (!wg_partition_process_has_queue(process))
            continue;
        if (computes > 0 || copies > 0 || process->usage[WG_USAGE_WAVES] > 0)
            at_work++;
        else
            unknown += isnan(computes) || isnan(copies);
    }
    if (at_work > partition->record.vmid_slots)
        return 1;
    return at_work + unknown > partition->record.vmid_slots ? NAN : 0;
}

/* MES maps a queue only while it has work, so a count above a limit shows nothing by itself. */
static double weigh_work(const struct wg_partition *partition, uint64_t at_ns,
                         double causes[WG_OVER_COUNT])
{
    bool too_many_queues = causes[WG_OVER_QUEUES] > 0,
         too_many_processes = causes[WG_OVER_PROCESSES] > 0;

    if (too_many_queues)
        causes[WG_OVER_QUEUES] = slots_are_all_at_work(partition, at_ns);
    if (too_many_processes)
        causes[WG_OVER_PROCESSES] = too_many_are_at_work(partition);
    if (causes[WG_OVER_QUEUES] > 0 || causes[WG_OVER_PROCESSES] > 0)
        return 0;
    return isnan(causes[WG_OVER_QUEUES]) || (too_many_processes && isnan(causes[WG_OVER_PROCESSES]))
               ? NAN
               : 0;
}

/* Returns whether it is exact, or NAN if nothing is known. */
static double find_causes(const struct wg_model *model, const struct wg_partition *partition,
                          uint64_t at_ns, double ret[WG_OVER_COUNT])
{
    const struct wg_record_partition *limits = &partition->record;

    for (size_t i = 0; i < WG_OVER_COUNT; i++)
        ret[i] = NAN;
    if (!wg_window_holds(&partition->scan, at_ns))
        return NAN;

    if (wg_window_holds(&partition->runlist, at_ns) &&
        partition->runlist.start_ns >= partition->queues_changed_ns) {
        take_runlist(&partition->runlist_record, ret);
        return 1;
    }

    if (partition->queues_unknown)
        return NAN;
    if (limits->queue_slots[WG_QUEUE_COMPUTE] > 0)
        ret[WG_OVER_QUEUES] =
            partition->queue_counts[WG_QUEUE_COMPUTE] > limits->queue_slots[WG_QUEUE_COMPUTE];
    if (limits->vmid_slots > 0)
        ret[WG_OVER_PROCESSES] = partition->context_count > limits->vmid_slots;
    if (limits->scheduler == WG_SCHEDULER_MES)
        return weigh_work(partition, at_ns, ret);

    /* The count includes inactive queues, so it begins no episode that the driver may deny. */
    if (ret[WG_OVER_QUEUES] > 0 && !partition->was_oversubscribed &&
        awaits_runlist(model, partition, at_ns))
        ret[WG_OVER_QUEUES] = NAN;
    return isnan(ret[WG_OVER_QUEUES]) && isnan(ret[WG_OVER_PROCESSES]) ? NAN : 0;
}

/* The finding `oversubscribed` adds a cause and workloads, unless the episode is over by then. */
static void begin_episode(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns)
{
    if (wg_event_resume(&model->events, partition->episode, at_ns))
        return;

    partition->episode =
        wg_event_add(&model->events, model, wg_event_kind_names[WG_EVENT_OVERSUBSCRIPTION],
                     partition->gpu, partition, at_ns);
    wg_event_describe(&model->events, partition->episode, "queues took turns for a moment");
}

void wg_oversubscription_follow(struct wg_model *model, struct wg_partition *partition,
                                uint64_t at_ns)
{
    double causes[WG_OVER_COUNT];
    bool known = !isnan(find_causes(model, partition, at_ns, causes)), oversubscribed = false;

    for (size_t i = 0; i < WG_OVER_COUNT; i++)
        oversubscribed |= causes[i] > 0;

    if (known)
        wg_counter_add(&partition->counters.oversubscribed,
                       partition->was_oversubscribed
                           ? wg_seconds(wg_covered_ns(&partition->oversubscription_read, at_ns))
                           : 0,
                       at_ns);
    if (oversubscribed && !partition->was_oversubscribed)
        begin_episode(model, partition, at_ns);
    if (!oversubscribed && partition->was_oversubscribed)
        wg_event_end(&model->events, partition->episode, at_ns);

    partition->was_oversubscribed = oversubscribed;
    partition->oversubscription_read =
        (struct wg_window){ at_ns, WG_MAX(at_ns, partition->oversubscription_read.end_ns),
                            partition->scan.expires_ns };
}

void wg_oversubscription_settle(const struct wg_model *model, struct wg_partition *partition)
{
    partition->oversubscribed_exact =
        find_causes(model, partition, model->now_ns, partition->oversubscribed);
    partition->oversubscribed_seconds =
        wg_counter_value(&partition->counters.oversubscribed,
                         wg_is_fresh(model, &partition->scan) &&
                             (!partition->queues_unknown || partition->oversubscribed_exact == 1));
}

static void take_evicted(const struct wg_incoming_run *incoming,
                         const struct wg_partition *partition,
                         const struct wg_record_evicted *record)
{
    struct wg_partition_process *process = wg_partition_process_find(partition, record->pid);

    if (!process)
        return;

    /* A process has one record for each of its contexts. */
    if (process->runlist_ns != incoming->window.start_ns)
        process->evicted = false;
    process->evicted |= record->evicted != 0;
    wg_partition_process_set_pasid(process, record->pasid);
    process->runlist_ns = incoming->window.start_ns;
}

void wg_apply_runlist(struct wg_incoming_run *incoming)
{
    struct wg_partition *partition;
    struct wg_buffer *doorbells = NULL;
    struct wg_record record;

    /* Each run replaces the last answer. Doorbells hold until their queues change. */
    for (size_t cursor = 0; (partition = wg_next_partition(incoming, &cursor));)
        partition->runlist = (struct wg_window){ 0 };

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_SCAN) {
            partition = wg_incoming_partition(incoming, record.scan.gpu, record.scan.partition);
            doorbells =
                partition ? wg_samples_begin(&partition->doorbells, &incoming->window) : NULL;
        } else if (partition && record.type == WG_RECORD_RUNLIST) {
            partition->runlist = incoming->window;
            partition->runlist_record = record.runlist;
        } else if (partition && record.type == WG_RECORD_EVICTED) {
            take_evicted(incoming, partition, &record.evicted);
        } else if (partition && record.type == WG_RECORD_DOORBELL) {
            wg_buffer_add(doorbells, &record.doorbell, sizeof(record.doorbell));
        }
    }

    for (size_t cursor = 0; (partition = wg_next_partition(incoming, &cursor));)
        wg_oversubscription_follow(incoming->model, partition, incoming->window.end_ns);
}
