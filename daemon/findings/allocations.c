/* Workload findings that compare what a job does with what it was given. */
#include "daemon/findings/check.h"

#define IDLE_SECONDS 300

static bool are_allocations_known(const struct wg_check *check)
{
    return wg_is_fresh(check->model, &check->model->allocations);
}

enum wg_answer wg_check_outlived_job(struct wg_check *check)
{
    const struct wg_allocation *allocation = check->place.workload->allocation;
    double processes = check->activity->pair->processes;

    if (!allocation || !allocation->has_ended)
        return WG_NO;
    if (!are_allocations_known(check) || isnan(processes))
        return WG_CANNOT_TELL;

    check->badness = check->activity->pair->usage[WG_USAGE_VRAM_BYTES];
    return wg_raise(check, "has ended, and has left %.0f process%s behind", processes,
                    processes == 1 ? "" : "es");
}

/* Only a job that has a file can be judged, and only by a file that was understood
 * in full. */
enum wg_answer wg_check_trespassing(struct wg_check *check)
{
    const struct wg_allocation *allocation = check->place.workload->allocation;

    if (!allocation || !allocation->is_open || check->activity->pair->is_allocated)
        return WG_NO;
    if (!are_allocations_known(check) || allocation->is_partial ||
        isnan(check->activity->pair->processes))
        return WG_CANNOT_TELL;

    check->badness = check->activity->pair->usage[WG_USAGE_VRAM_BYTES];
    return wg_raise(check, "uses a device that it was not given");
}

enum wg_answer wg_check_idle_allocation(struct wg_check *check)
{
    enum wg_answer answer = wg_has_been_in_state(check, WG_STATE_IDLE, IDLE_SECONDS);
    double allocated_seconds = check->activity->values[WG_USAGE_ALLOCATED_SECONDS];

    if (answer != WG_YES)
        return answer;
    if (!(allocated_seconds >= IDLE_SECONDS))
        return wg_no_unless_absent(allocated_seconds);

    check->age_seconds = fmin(check->age_seconds, allocated_seconds);
    return wg_raise(check, "has been allocated and idle for %.0f min",
                    floor(check->age_seconds / 60));
}
