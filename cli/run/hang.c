#include "cli/run/hang.h"

#include "daemon/activity/evidence.h"

/* Without its queues, a rank that spins in a collective counts as working. */
static bool is_progress_hidden(const struct wg_activity *activity)
{
    return (activity->state == WG_STATE_WORKING || activity->state == WG_STATE_UNKNOWN) &&
           isnan(activity->values[WG_USAGE_PROGRESS_AGE_SECONDS]);
}

/* A process may have several GPUs. */
static bool waits_for_a_gpu(const struct wg_list *processes, uint32_t pid)
{
    WG_EACH(const struct wg_partition_process *, process, processes) {
        double has_backlog = process->usage[WG_USAGE_HAS_BACKLOG];

        if (process->pid == pid &&
            (isnan(has_backlog) ? process->usage[WG_USAGE_WAVES] : has_backlog) > 0)
            return true;
    }
    return false;
}

/* The runtime spins while it waits for a GPU, so CPU time is no sign of work then. */
static bool is_at_work_on_host(const struct wg_model *model)
{
    const struct wg_list *processes = &model->served[WG_ENTITY_PARTITION_PROCESS];

    WG_EACH(const struct wg_partition_process *, process, processes) {
        if (process->workload->kind == WG_WORKLOAD_RUN &&
            process->kfd.queues[WG_QUEUE_COMPUTE] > 0 &&
            wg_host_state_is_work(process->host.state) &&
            (process->host.state == WG_HOST_IO || !waits_for_a_gpu(processes, process->pid)))
            return true;
    }
    return false;
}

/* An idle rank whose host side is unknown may be writing a checkpoint. */
static bool has_waited(const struct wg_activity *activity, uint64_t ns)
{
    bool has_no_rank = activity->values[WG_USAGE_QUEUES + WG_QUEUE_COMPUTE] == 0;

    return activity->held_seconds >= wg_seconds(ns) &&
           (activity->state == WG_STATE_STALLED ||
            (activity->state == WG_STATE_IDLE && (has_no_rank || !isnan(activity->host_state))));
}

bool wg_hang_timer_has_expired(struct wg_hang_timer *timer, const struct wg_watch *watch,
                               bool is_suspended)
{
    const struct wg_model *model = watch->output->model;
    bool is_spared = is_suspended, is_stalled = false, is_blind = false, all_have_waited = true;

    WG_EACH(const struct wg_activity *, activity, &watch->output->activities->all) {
        bool is_own = wg_watch_owns(watch, activity->workload);

        if (activity->workload->kind != WG_WORKLOAD_RUN || isnan(activity->state))
            continue;
        is_stalled |= is_own && activity->state == WG_STATE_STALLED;
        if (is_progress_hidden(activity)) {
            is_blind |= is_own;
            is_spared |= !wg_find_hang_sign(model, activity->pair);
        } else {
            is_spared |= activity->state == WG_STATE_WORKING;
            all_have_waited &= has_waited(activity, timer->patience_ns);
        }
    }

    if (is_spared || is_at_work_on_host(model))
        timer->spared_ns = model->now_ns;
    timer->blind_ns = !is_blind ? 0 : timer->blind_ns ? timer->blind_ns : model->now_ns;
    return is_stalled && all_have_waited && model->now_ns - timer->spared_ns >= timer->patience_ns;
}
