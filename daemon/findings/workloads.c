/* Workload findings: a job is in trouble, or causes it. */
#include "daemon/findings/check.h"
#include "daemon/model/events.h"
#include "daemon/model/names.h"
#include "daemon/model/readings.h"
#include "daemon/model/workload_lists.h"
#include "wavegauge/text.h"

#define NO_PROGRESS_SECONDS 10
#define SUSPECT_SECONDS 30
#define IDLE_MEMORY_RATIO 0.05
#define LOW_POWER_RATIO 0.6
#define RECENT_COMPLAINT_SECONDS 900
#define RECENT_FAULT_SECONDS 300
#define EVICTED_SHARE 0.1
#define GIB (1 << 30)

static bool was_logged_within(const struct wg_check *check, enum wg_event_kind kind, double seconds)
{
    return wg_seconds(check->model->wall_ns) - check->place.gpu->last_event_seconds[kind] < seconds;
}

/* A backlog that stands still is also what one long kernel looks like. */
static const char *find_sign_of_a_hang(const struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;

    if (check->pair->usage.waves_in_flight == 0)
        return "and runs no wave";
    if (was_logged_within(check, WG_EVENT_RING_TIMEOUT, RECENT_COMPLAINT_SECONDS) ||
        was_logged_within(check, WG_EVENT_PREEMPTION_FAILURE, RECENT_COMPLAINT_SECONDS))
        return "and the driver has complained";

    /* The second die of an MI250 reports no power. */
    bool draws_power = wg_reading_value(gpu, WG_READING_POWER, "") >=
                       LOW_POWER_RATIO * wg_reading_value(gpu, WG_READING_POWER_CAP, "");
    if (wg_reading_value(gpu, WG_READING_MEMORY_BUSY, "") < IDLE_MEMORY_RATIO && !draws_power)
        return "and the GPU moves no memory";
    return NULL;
}

static double zero_if_absent(double value)
{
    return isnan(value) ? 0 : value;
}

enum wg_answer wg_check_stalled(struct wg_check *check)
{
    const struct wg_usage *usage = &check->pair->usage;

    if (!(usage->no_progress_seconds >= SUSPECT_SECONDS) || usage->evicted == 1)
        return wg_no_unless_absent(usage->no_progress_seconds);

    const char *sign = find_sign_of_a_hang(check);
    if (!sign)
        return WG_NO;
    check->badness = check->age_seconds = usage->no_progress_seconds;
    check->activity = usage->dispatched_packets;
    return wg_raise(check, "has made no progress for %.0f s, %s", usage->no_progress_seconds, sign);
}

enum wg_answer wg_check_no_progress(struct wg_check *check)
{
    const struct wg_usage *usage = &check->pair->usage;

    if (!(usage->no_progress_seconds >= NO_PROGRESS_SECONDS) || usage->evicted == 1)
        return wg_no_unless_absent(usage->no_progress_seconds);

    const struct wg_finding *stall =
        wg_finding_at(check->findings, &wg_finding_rows[WG_FINDING_stalled], &check->place, NULL);
    if (stall && stall->raised)
        return WG_NO;
    check->badness = check->age_seconds = usage->no_progress_seconds;
    return wg_raise(check, "has a queue that has not moved for %.0f s", usage->no_progress_seconds);
}

/* Of each of its processes, over the last minute. The driver adds the time when it restores them.
 */
static double follow_evicted_share(struct wg_check *check)
{
    struct wg_partition_workload *pair = check->pair;
    void **note = &pair->entity.notes[WG_NOTE_OF_FINDINGS];

    if (!*note && pair->usage.evicted_seconds > 0)
        *note = calloc(1, sizeof(struct wg_rate));
    if (!*note)
        return NAN;
    wg_rate_follow(*note, pair->usage.evicted_seconds, check->model->now_ns);
    return wg_rate_per_second(*note) / pair->processes;
}

enum wg_answer wg_check_evicted(struct wg_check *check)
{
    double share = follow_evicted_share(check);

    if (share > EVICTED_SHARE) {
        check->badness = fmin(share, 1);
        check->at_once = true;
        return wg_raise(check, "is evicted %.0f%% of the time", 100 * check->badness);
    }
    check->badness = 1;
    return check->pair->usage.evicted == 1
               ? wg_raise(check, "is evicted: its queues are off the GPU")
               : wg_no_unless_absent(check->pair->usage.evicted);
}

enum wg_answer wg_check_idle_holder(struct wg_check *check)
{
    const struct wg_usage *usage = &check->pair->usage;

    if (!(usage->vram_bytes > GIB) || usage->backlog_packets > 0)
        return wg_no_unless_absent(usage->vram_bytes);

    /* Idleness must be seen, in its waves or in the whole GPU's load. Missing data is not it. */
    if (usage->waves_in_flight != 0 && wg_reading_value(check->place.gpu, WG_READING_BUSY, "") != 0)
        return wg_no_unless_absent(usage->waves_in_flight);

    check->activity = zero_if_absent(usage->wave_seconds) +
                      zero_if_absent(usage->dispatched_packets) +
                      zero_if_absent(usage->sdma_seconds);
    for (size_t i = 0; i < WG_ENGINE_COUNT; i++)
        check->activity += zero_if_absent(usage->engine_seconds[i]);
    check->badness = usage->vram_bytes;
    return wg_raise(check, "holds %.0f GiB and runs nothing", usage->vram_bytes / GIB);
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
    return pair->usage.queues[WG_QUEUE_COMPUTE];
}

static double processes_of(const struct wg_partition_workload *pair)
{
    return pair->processes;
}

/* The driver's verdict can be ahead of our scan, and then the counts would not bear it out. */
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
    wg_rank_workloads(check->model, &check->place, by_processes ? processes_of : compute_queues_of,
                      1, check->workloads);
    check->badness =
        fmax(partition->queues[WG_QUEUE_COMPUTE] / partition->queue_slots[WG_QUEUE_COMPUTE],
             partition->processes / partition->vmid_slots);
    return wg_raise(check, "is %soversubscribed: %s%s",
                    partition->oversubscribed_exact == 1 ? "" : "probably ", causes,
                    blame(check, words));
}

static double copy_queues_of(const struct wg_partition_workload *pair)
{
    return pair->usage.queues[WG_QUEUE_SDMA] +
           zero_if_absent(pair->usage.queues[WG_QUEUE_SDMA_XGMI]);
}

enum wg_answer wg_check_sdma_exhausted(struct wg_check *check)
{
    const struct wg_partition *partition = check->place.partition;
    char words[WG_SUMMARY_SIZE];

    for (enum wg_queue_type type = WG_QUEUE_SDMA; type <= WG_QUEUE_SDMA_XGMI; type++) {
        if (partition->queues[type] >= partition->queue_slots[type]) {
            wg_rank_workloads(check->model, &check->place, copy_queues_of, 1, check->workloads);
            return wg_raise(check, "has all %.0f of its %s slots in use%s",
                            partition->queue_slots[type], wg_queue_type_names[type],
                            blame(check, words));
        }
    }
    return wg_no_unless_absent(partition->queues[WG_QUEUE_COMPUTE]);
}

enum wg_answer wg_check_faulting(struct wg_check *check)
{
    const struct wg_event *event;
    char words[WG_SUMMARY_SIZE];

    if (!was_logged_within(check, WG_EVENT_VM_FAULT, RECENT_FAULT_SECONDS))
        return WG_NO;

    for (uint64_t number = check->model->event_count; (event = wg_event_find(check->model, number));
         number--) {
        struct wg_workload *culprit = event->workloads.count > 0 ? event->workloads.items[0] : NULL;

        if (culprit && !event->ours && event->record.kind == WG_EVENT_VM_FAULT &&
            event->record.gpu == check->place.gpu->record.gpu &&
            wg_seconds(check->model->now_ns - event->start_ns) < RECENT_FAULT_SECONDS &&
            !wg_workloads_have(check->workloads, culprit))
            wg_list_append(check->workloads, culprit);
    }
    return wg_raise(check, "had a GPU page fault in the last 5 minutes%s", blame(check, words));
}
