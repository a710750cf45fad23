/* The finding that compares the ranks of one job on this node. Only Prometheus sees those on other
 * nodes, and so only the recording rules say whether a job is hung. */
#include "daemon/findings/check.h"

/* A GPU that was idle long before the others stalled was never one of their ranks. */
#define LONGEST_LEAD_SECONDS 120

static const struct wg_partition_process *first_process(const struct wg_activity *activity)
{
    const struct wg_list *processes = &activity->partition->process_list;

    for (size_t i = 0; i < processes->count; i++) {
        const struct wg_partition_process *process = processes->items[i];

        if (process->partition_workload == activity->pair)
            return process;
    }
    return NULL;
}

enum wg_answer wg_check_odd_rank(struct wg_check *check)
{
    const struct wg_activity *own = check->activity;
    const struct wg_list *activities = &check->activities->all;
    enum wg_answer answer = wg_has_been_in_state(check, WG_STATE_IDLE, 0);
    size_t stalled = 0, working = 0;
    double longest_stall_seconds = 0;

    if (answer != WG_YES)
        return answer;
    for (size_t i = 0; check->activities->stalled_count > 0 && i < activities->count; i++) {
        const struct wg_activity *other = activities->items[i];

        if (other->workload != own->workload)
            continue;
        working += other->state == WG_STATE_WORKING;
        if (other->state == WG_STATE_STALLED) {
            stalled++;
            longest_stall_seconds = fmax(longest_stall_seconds, other->held_seconds);
        }
    }

    const struct wg_partition_process *process = first_process(own);
    if (!process || stalled <= working || !wg_workload_is_one_job(own->workload) ||
        !(own->values[WG_VALUE_STATE_SECONDS + WG_STATE_WORKING] > 0) ||
        own->held_seconds > longest_stall_seconds + LONGEST_LEAD_SECONDS)
        return WG_NO;

    return wg_raise(check, "gives its GPU no work (pid %u), while %zu of its other GPUs %s stalled",
                    process->pid, stalled, stalled == 1 ? "is" : "are");
}
