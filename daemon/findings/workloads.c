/* Workload findings: a job is in trouble, or causes it. */
#include "daemon/findings/check.h"
#include "daemon/model/events.h"
#include "daemon/model/names.h"
#include "wavegauge/text.h"

#define NO_PROGRESS_SECONDS 10
#define IDLE_HOLDER_SECONDS 60
#define RECENT_FAULT_SECONDS 300
#define EVICTED_SHARE 0.1
#define GIB (1 << 30)

/* Ends a summary with the kernel in which the workload stands still, if that is known. */
static const char *name_kernel(const struct wg_check *check, char ret[WG_SUMMARY_SIZE])
{
    const struct wg_record_aql *standing = check->activity->standing;

    ret[0] = '\0';
    if (standing)
        wg_text_format(ret, WG_SUMMARY_SIZE, ", %s %s", standing->near ? "at or near" : "in",
                       standing->kernel);
    return ret;
}

enum wg_answer wg_check_stalled(struct wg_check *check)
{
    enum wg_answer answer = wg_has_been_in_state(check, WG_STATE_STALLED, 0);
    char words[WG_SUMMARY_SIZE];

    return answer != WG_YES
               ? answer
               : wg_raise(check, "has made no progress for %.0f s, and %s%s", check->age_seconds,
                          check->activity->hang_sign, name_kernel(check, words));
}

enum wg_answer wg_check_no_progress(struct wg_check *check)
{
    enum wg_answer answer = wg_has_been_in_state(check, WG_STATE_WAITING, NO_PROGRESS_SECONDS);
    char words[WG_SUMMARY_SIZE];

    return answer != WG_YES ? answer
                            : wg_raise(check, "has work that has not moved for %.0f s%s",
                                       check->age_seconds, name_kernel(check, words));
}

enum wg_answer wg_check_seems_stalled(struct wg_check *check)
{
    if (!check->activity->seems_stalled)
        return check->activity->state == WG_STATE_UNKNOWN ? WG_CANNOT_TELL : WG_NO;
    return wg_raise(check, "keeps its GPU fully busy at low power, and no longer moves memory");
}

/* Brief evictions are normal, so this goes by their share of the last minute. */
enum wg_answer wg_check_evicted(struct wg_check *check)
{
    double share = check->activity->evicted_share;
    enum wg_answer answer = wg_has_been_in_state(check, WG_STATE_EVICTED, 0);

    if (share <= EVICTED_SHARE)
        return answer == WG_YES ? WG_NO : answer;
    check->badness = share;
    return answer == WG_YES
               ? wg_raise(check, "is evicted: its queues are off the GPU")
               : wg_raise(check, "was evicted for %.0f%% of the last minute", 100 * share);
}

enum wg_answer wg_check_idle_holder(struct wg_check *check)
{
    double vram_bytes = check->activity->values[WG_USAGE_VRAM_BYTES];
    enum wg_answer answer = wg_has_been_in_state(check, WG_STATE_IDLE, IDLE_HOLDER_SECONDS);

    if (answer != WG_YES)
        return answer;
    if (!(vram_bytes > GIB))
        return wg_no_unless_absent(vram_bytes);
    check->badness = vram_bytes;
    return wg_raise(check, "holds %.0f GiB and runs nothing", vram_bytes / GIB);
}

/* Ends a summary that is about a place with the first of the workloads. */
static const char *blame(const struct wg_check *check, char ret[WG_SUMMARY_SIZE])
{
    char name[WG_NAME_SIZE];

    ret[0] = '\0';
    if (check->workloads->count > 0) {
        wg_name_workload(check->workloads->items[0], name);
        if (check->workloads->count > 1)
            wg_text_format(ret, WG_SUMMARY_SIZE, " (%s and %zu more)", name,
                           check->workloads->count - 1);
        else
            wg_text_format(ret, WG_SUMMARY_SIZE, " (%s)", name);
    }
    return ret;
}

static double compute_queues_of(const struct wg_partition_workload *pair)
{
    return pair->usage[WG_USAGE_QUEUES + WG_QUEUE_COMPUTE];
}

static double processes_of(const struct wg_partition_workload *pair)
{
    return pair->processes;
}

/* The runlist can be newer than our scan, and then the counts would not bear it out. */
static void describe_excess(double count, double slots, const char *things, const char *slot_name,
                            char ret[WG_NAME_SIZE])
{
    if (count > slots)
        wg_text_format(ret, WG_NAME_SIZE, "%.0f %s for %.0f %s", count, things, slots, slot_name);
    else
        wg_text_format(ret, WG_NAME_SIZE, "more %s than %s", things, slot_name);
}

static void describe_cause(const struct wg_partition *partition, enum wg_oversubscription cause,
                           char ret[WG_NAME_SIZE])
{
    if (cause == WG_OVER_QUEUES)
        describe_excess(partition->queues[WG_QUEUE_COMPUTE],
                        partition->queue_slots[WG_QUEUE_COMPUTE], "compute queues", "slots", ret);
    else if (cause == WG_OVER_PROCESSES)
        describe_excess(partition->processes, partition->vmid_slots, "processes", "VMIDs", ret);
    else if (cause == WG_OVER_GWS)
        wg_text_copy(ret, WG_NAME_SIZE, "several queues want GWS");
    else if (cause == WG_OVER_XNACK)
        wg_text_copy(ret, WG_NAME_SIZE, "processes differ in XNACK mode");
    else
        wg_text_copy(ret, WG_NAME_SIZE, "the driver has split its runlist");
}

enum wg_answer wg_check_oversubscribed(struct wg_check *check)
{
    const struct wg_partition *partition = check->place.partition;
    char causes[WG_SUMMARY_SIZE] = "", words[WG_SUMMARY_SIZE];

    for (enum wg_oversubscription cause = 0; cause < WG_OVER_COUNT; cause++) {
        if (partition->oversubscribed[cause] == 1) {
            describe_cause(partition, cause, words);
            wg_add_word(causes, sizeof(causes), words);
        }
    }
    if (!causes[0])
        return wg_no_unless_absent(partition->oversubscribed_exact);

    bool by_processes = partition->oversubscribed[WG_OVER_PROCESSES] == 1 &&
                        partition->oversubscribed[WG_OVER_QUEUES] != 1;
    wg_rank_workloads(check, by_processes ? processes_of : compute_queues_of, 1);
    check->badness =
        fmax(partition->queues[WG_QUEUE_COMPUTE] / partition->queue_slots[WG_QUEUE_COMPUTE],
             partition->processes / partition->vmid_slots);
    return wg_raise(check, "is %soversubscribed: %s%s",
                    partition->oversubscribed_exact == 1 ? "" : "probably ", causes,
                    blame(check, words));
}

static double copy_queues_of(const struct wg_partition_workload *pair)
{
    return pair->usage[WG_USAGE_QUEUES + WG_QUEUE_SDMA] +
           fmax(pair->usage[WG_USAGE_QUEUES + WG_QUEUE_SDMA_XGMI], 0);
}

enum wg_answer wg_check_sdma_exhausted(struct wg_check *check)
{
    const struct wg_partition *partition = check->place.partition;
    char words[WG_SUMMARY_SIZE];

    for (enum wg_queue_type type = WG_QUEUE_SDMA; type <= WG_QUEUE_SDMA_XGMI; type++) {
        if (partition->queues[type] >= partition->queue_slots[type]) {
            wg_rank_workloads(check, copy_queues_of, 1);
            return wg_raise(check, "has all %.0f of its %s slots in use%s",
                            partition->queue_slots[type], wg_queue_type_names[type],
                            blame(check, words));
        }
    }
    return wg_no_unless_absent(partition->queues[WG_QUEUE_COMPUTE]);
}

enum wg_answer wg_check_faulting(struct wg_check *check)
{
    const struct wg_model *model = check->model;
    const struct wg_event *event;
    char words[WG_SUMMARY_SIZE];

    if (!(wg_seconds(model->wall_ns) - check->place.gpu->last_event_seconds[WG_EVENT_VM_FAULT] <
          RECENT_FAULT_SECONDS))
        return WG_NO;

    for (uint64_t number = model->events.count; (event = wg_event_find(&model->events, number));
         number--)
        if (event->workloads.count > 0 && !event->ours && event->record.kind == WG_EVENT_VM_FAULT &&
            event->record.gpu == check->place.gpu->record.gpu &&
            wg_seconds(model->now_ns - event->start_ns) < RECENT_FAULT_SECONDS)
            wg_name_in_finding(check, event->workloads.items[0]);
    return wg_raise(check, "had a GPU page fault in the last 5 minutes%s", blame(check, words));
}
