/* Checks for the monitoring findings, which say what the daemon cannot see. */
#include "daemon/findings/board_history.h"
#include "daemon/findings/check.h"
#include "daemon/findings/findings.h"

/* The first heartbeat may take this long before its absence is a fault. */
#define PATIENCE_NS (10 * WG_SECOND)

static const struct wg_collector_state *states_of(const struct wg_check *check)
{
    return check->place.gpu ? check->place.gpu->collector_states : check->model->collector_states;
}

static bool has_status(const struct wg_model *model, const struct wg_collector_state *state)
{
    return (model->config->enabled[state->collector] ||
            state->collector == WG_COLLECTOR_TOPOLOGY) &&
           (state->reporting || wg_status_of(state) == WG_STATUS_STUCK);
}

static bool watches_hardware(enum wg_collector collector)
{
    return collector == WG_COLLECTOR_TOPOLOGY || collector == WG_COLLECTOR_SENSORS ||
           collector == WG_COLLECTOR_RAS || collector == WG_COLLECTOR_GAUDI;
}

static const char *reason_of(const struct wg_collector_state *state)
{
    bool is_working = wg_status_of(state) == WG_STATUS_OK ||
                      wg_status_of(state) == WG_STATUS_IDLE ||
                      wg_status_of(state) == WG_STATUS_ASLEEP;

    return is_working ? "the next reading is overdue" : wg_cause_describe(state->cause)->reason;
}

/* A collector that a gate keeps refusing counts as up, but gives no more than a failed one. */
static bool is_refused_by_a_gate(const struct wg_collector_state *state)
{
    if (wg_status_of(state) != WG_STATUS_UNSAFE || state->cause == WG_CAUSE_NO_RESET_PROBE)
        return false;
    return state->cause == WG_CAUSE_POWER_UNKNOWN ||
           state->age_seconds > 2 * wg_seconds(state->period_ns);
}

/* Lists the collectors of the place that give nothing. Returns the reason of one that is stuck,
 * else of the first, or NULL if there is none. */
static const char *list_silent_collectors(struct wg_check *check, bool of_hardware, char *ret,
                                          size_t size)
{
    const struct wg_gpu *gpu = check->place.gpu;
    const char *reason = NULL;

    /* A dead or resetting GPU has a finding of its own, which says more. */
    if (gpu && (wg_gpu_is_dead(gpu) || gpu->state == WG_GPU_RESETTING))
        return NULL;

    for (const struct wg_collector_state *state = states_of(check);
         state < states_of(check) + WG_COLLECTOR_COUNT; state++) {
        bool is_stuck = wg_status_of(state) == WG_STATUS_STUCK;

        /* A job can block every read of its own memory and files, which is no fault of the node's.
         */
        if ((state->collector == WG_COLLECTOR_RINGS || state->collector == WG_COLLECTOR_RANKS) &&
            wg_status_of(state) != WG_STATUS_DENIED)
            continue;

        /* Whichever read is stuck, a GPU's readings are no longer served. */
        bool hides_hardware = watches_hardware(state->collector) || (gpu && gpu->stuck);
        if (!has_status(check->model, state) || hides_hardware != of_hardware ||
            !(state->up == 0 ||
              (of_hardware && watches_hardware(state->collector) && is_refused_by_a_gate(state))))
            continue;

        wg_add_word(ret, size, wg_collector_name(state->collector));
        if (!reason || is_stuck)
            reason = reason_of(state);

        /* Only a read error may pass by itself, so the other causes need no wait. */
        check->at_once |= is_stuck || wg_status_of(state) == WG_STATUS_DENIED ||
                          (of_hardware && wg_status_of(state) != WG_STATUS_ERROR);
    }
    return reason;
}

static bool lacks_sensors(const struct wg_model *model, const struct wg_gpu *gpu)
{
    const struct wg_collector_state *sensors = &gpu->collector_states[WG_COLLECTOR_SENSORS];

    return has_status(model, sensors) &&
           (wg_status_of(sensors) == WG_STATUS_UNSUPPORTED ||
            (sensors->cause == WG_CAUSE_NONE && !wg_has_had(gpu, WG_READING_TEMPERATURE) &&
             !wg_has_had(gpu, WG_READING_BUSY)));
}

enum wg_answer wg_check_hardware_unseen(struct wg_check *check)
{
    char collectors[WG_NAME_SIZE] = "";
    const char *reason = list_silent_collectors(check, true, collectors, sizeof(collectors));
    const struct wg_gpu *gpu = check->place.gpu;

    /* Every GPU with ECC counters has sensors. If they are empty, the GPU probably died before the
     * daemon started. */
    if (!reason && gpu && gpu->up == 1 && wg_counts_ecc(gpu) && lacks_sensors(check->model, gpu))
        return wg_raise(check, "cannot be judged: its sensors give nothing");
    if (!reason && gpu && gpu->up == 1 && wg_are_error_counts_unread(check->model, gpu))
        return wg_raise(check, "cannot be judged: its error counts are unread so far: %s",
                        wg_cause_describe(gpu->collector_states[WG_COLLECTOR_RAS].cause)->reason);
    if (reason && !gpu)
        return wg_raise_unprefixed(check, "the list of GPUs cannot be read in full: %s", reason);
    return reason ? wg_raise(check, "cannot be judged: %s (%s)", reason, collectors) : WG_NO;
}

enum wg_answer wg_check_collector_down(struct wg_check *check)
{
    char collectors[WG_NAME_SIZE] = "";
    const char *reason = list_silent_collectors(check, false, collectors, sizeof(collectors));

    return reason ? wg_raise(check, "has no data from %s: %s", collectors, reason) : WG_NO;
}

/* Adds the collectors that the pod's specification keeps from working, and keeps the cause of one
 * that is down, or else of the first. */
static void find_lacking_access(const struct wg_model *model,
                                const struct wg_collector_state *states,
                                bool lacks_access[WG_COLLECTOR_COUNT], enum wg_cause *worst)
{
    for (const struct wg_collector_state *state = states; state < states + WG_COLLECTOR_COUNT;
         state++) {
        if (!has_status(model, state) || !wg_cause_concerns_pod(state->cause))
            continue;
        lacks_access[state->collector] = true;
        if (*worst == WG_CAUSE_NONE || (wg_status_of(state) == WG_STATUS_DENIED &&
                                        wg_cause_describe(*worst)->status != WG_STATUS_DENIED))
            *worst = state->cause;
    }
}

enum wg_answer wg_check_pod_lacks_access(struct wg_check *check)
{
    const struct wg_model *model = check->model;
    bool lacks_access[WG_COLLECTOR_COUNT] = { false };
    enum wg_cause worst = WG_CAUSE_NONE;
    char collectors[WG_NAME_SIZE] = "";

    if (!model->config->in_pod)
        return WG_NO;

    find_lacking_access(model, model->collector_states, lacks_access, &worst);
    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        if (gpu->up == 1)
            find_lacking_access(model, gpu->collector_states, lacks_access, &worst);
    if (worst == WG_CAUSE_NONE)
        return WG_NO;

    for (enum wg_collector each = 0; each < WG_COLLECTOR_COUNT; each++)
        if (lacks_access[each])
            wg_add_word(collectors, sizeof(collectors), wg_collector_name(each));
    return wg_raise_unprefixed(check, "the pod lacks a mount or a right for %s: %s", collectors,
                               wg_cause_describe(worst)->reason);
}

enum wg_answer wg_check_sampler_silent(struct wg_check *check)
{
    const struct wg_collector_state *heartbeat =
        &check->model->collector_states[WG_COLLECTOR_TOPOLOGY];
    uint64_t silence_ns = check->model->now_ns -
                          (heartbeat->reporting ? heartbeat->window.end_ns : heartbeat->good_ns);

    if (!wg_is_sampler_silent(check->model) || (!heartbeat->reporting && silence_ns < PATIENCE_NS))
        return WG_NO;
    check->age_seconds = wg_seconds(silence_ns);
    return wg_raise_unprefixed(check, "the sampler has been silent for %.0f s", check->age_seconds);
}

/* A restart must not make a drained node look well for the time that its fault has to hold. */
enum wg_answer wg_check_starting(struct wg_check *check)
{
    bool undecided = !check->model->ready && !check->model->one_shot;

    WG_EACH(const struct wg_finding *, other, check->findings) {
        if (other->row == &wg_finding_rows[WG_FINDING_sampler_silent] &&
            wg_is_sampler_silent(check->model))
            return WG_NO;
        undecided |=
            other->row->level == WG_LEVEL_CRITICAL && other->present_at_start && !other->raised;
    }
    if (wg_board_history_is_pending(check->history, check->model))
        return wg_raise_unprefixed(check, "the history of the boards is still being read");
    if (check->model->log_pending && !undecided)
        return wg_raise_unprefixed(check, "this boot's kernel log has not been read to its end");
    return undecided ? wg_raise_unprefixed(check, "wavegauge has only just started") : WG_NO;
}

static bool has_unfollowed_queues(const struct wg_check *check)
{
    const struct wg_list *pairs = &check->model->served[WG_ENTITY_PARTITION_WORKLOAD];

    WG_EACH(const struct wg_partition_workload *, pair, pairs)
        if (pair->partition->gpu == check->place.gpu &&
            pair->usage[WG_USAGE_QUEUES + WG_QUEUE_COMPUTE] > 0 &&
            isnan(pair->usage[WG_USAGE_HAS_BACKLOG]) && pair->usage[WG_USAGE_EVICTED] != 1)
            return true;
    return false;
}

/* Returns NULL if no cause is known. */
static const char *why_queues_are_unseen(const struct wg_check *check)
{
    const bool *enabled = check->model->config->enabled;
    const struct wg_collector_state *slots = &check->place.gpu->collector_states[WG_COLLECTOR_HQD];
    const struct wg_collector_state *rings = &check->model->collector_states[WG_COLLECTOR_RINGS];
    bool reads_rings = enabled[WG_COLLECTOR_RINGS] && (!rings->reporting || rings->up == 1);

    if (check->place.gpu->record.vendor != WG_VENDOR_AMD)
        return "its driver shows no queues";
    if (!(enabled[WG_COLLECTOR_HQD] || reads_rings) || !enabled[WG_COLLECTOR_PROCESS])
        return "a collector is turned off";
    if (!check->model->processes_known)
        return "the processes cannot be listed";
    if (!reads_rings && slots->reporting &&
        (slots->up != 1 || wg_status_of(slots) == WG_STATUS_UNSAFE))
        return reason_of(slots);
    return NULL;
}

static const char *step_to_see_queues(const struct wg_check *check)
{
    const struct wg_config *config = check->model->config;

    if (check->place.gpu->record.vendor != WG_VENDOR_AMD || !check->model->processes_known ||
        config->enabled[WG_COLLECTOR_RINGS])
        return "";
    return config->in_pod ? " (to see them, set the chart's rings.enabled)"
                          : " (to see them, add the drop-in rings.conf)";
}

enum wg_answer wg_check_hangs_unseen(struct wg_check *check)
{
    if (check->place.gpu->up != 1)
        return WG_NO;

    const char *reason = why_queues_are_unseen(check);
    check->at_once = reason != NULL;
    if (!reason && has_unfollowed_queues(check))
        reason = check->model->config->enabled[WG_COLLECTOR_RINGS]
                     ? "a process has queues that cannot be read"
                     : "its queues cannot be tied to their processes";
    return reason ? wg_raise_unprefixed(check, "hangs cannot be seen on %s: %s%s",
                                        check->place.gpu->record.pci, reason,
                                        step_to_see_queues(check))
                  : WG_NO;
}

/* A Gaudi's jobs are found only by their descriptors, and so is work that bypasses KFD. */
static bool needs_descriptors(const struct wg_model *model)
{
    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        if (gpu->present && (gpu->record.vendor != WG_VENDOR_AMD || !wg_counts_ecc(gpu)))
            return true;
    return false;
}

enum wg_answer wg_check_owners_unknown(struct wg_check *check)
{
    const struct wg_model *model = check->model;
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];
    const struct wg_list *processes = &model->served[WG_ENTITY_PARTITION_PROCESS];
    bool has_descriptors =
        model->config->enabled[WG_COLLECTOR_FDINFO] && (!fdinfo->reporting || fdinfo->up == 1);
    size_t unknown = 0;

    check->at_once = true;
    if (!model->processes_known && model->gpu_count > 0)
        return wg_raise_unprefixed(check, "the GPUs' processes cannot be listed");
    if (!has_descriptors && needs_descriptors(model))
        return wg_raise_unprefixed(check, "graphics, video and Gaudi processes cannot be listed");

    check->at_once = false;
    WG_EACH(const struct wg_partition_process *, process, processes)
        unknown += process->workload->kind == WG_WORKLOAD_UNKNOWN;
    return unknown > 0 ? wg_raise_unprefixed(check, "the workload of %zu process%s cannot be named",
                                             unknown, unknown == 1 ? "" : "es")
                       : WG_NO;
}

static bool is_not_offered(const struct wg_check *check, enum wg_collector collector)
{
    const struct wg_collector_state *state = &states_of(check)[collector];

    return has_status(check->model, state) && (wg_status_of(state) == WG_STATUS_UNSUPPORTED ||
                                               state->cause == WG_CAUSE_NO_RESET_PROBE);
}

enum wg_answer wg_check_not_offered(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;
    char lacks[WG_NAME_SIZE] = "";

    if (!gpu)
        return is_not_offered(check, WG_COLLECTOR_EVENTS)
                   ? wg_raise_unprefixed(
                         check, "there is no kernel log, so faults and lost GPUs may go unseen")
                   : WG_NO;

    const struct wg_collector_state *ras = &gpu->collector_states[WG_COLLECTOR_RAS];
    if (lacks_sensors(check->model, gpu))
        wg_add_word(lacks, sizeof(lacks), "sensors");
    if (is_not_offered(check, WG_COLLECTOR_RAS) ||
        (has_status(check->model, ras) && ras->cause == WG_CAUSE_NONE && !wg_counts_ecc(gpu)))
        wg_add_word(lacks, sizeof(lacks), "ECC counts");
    return lacks[0] ? wg_raise(check, "does not offer: %s", lacks) : WG_NO;
}

enum wg_answer wg_check_collector_off(struct wg_check *check)
{
    char collectors[WG_SUMMARY_SIZE] = "";

    for (enum wg_collector each = 0; each < WG_COLLECTOR_COUNT; each++)
        if (!check->model->config->enabled[each] && each != WG_COLLECTOR_TOPOLOGY &&
            each != WG_COLLECTOR_RINGS)
            wg_add_word(collectors, sizeof(collectors), wg_collector_name(each));
    return collectors[0]
               ? wg_raise_unprefixed(check, "collectors that are turned off: %s", collectors)
               : WG_NO;
}

enum wg_answer wg_check_no_gpu(struct wg_check *check)
{
    return check->model->gpu_count == 0
               ? wg_raise_unprefixed(check, "no device is bound to the amdgpu or habanalabs driver")
               : WG_NO;
}
