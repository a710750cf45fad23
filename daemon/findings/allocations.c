/* Workload findings that compare what a job does with what it was given. */
#include "daemon/findings/case.h"

#define IDLE_SECONDS 300

static bool are_allocations_known(const struct wg_case *it)
{
    return wg_is_fresh(it->model, &it->model->allocations);
}

enum wg_answer wg_test_outlived_job(struct wg_case *it)
{
    const struct wg_allocation *allocation = it->place.workload->allocation;
    double processes = it->pair->processes;

    if (!allocation || !allocation->has_ended)
        return WG_NO;
    if (!are_allocations_known(it) || isnan(processes))
        return WG_CANNOT_TELL;

    it->badness = it->pair->usage.vram_bytes;
    return wg_yes_it(it, "has ended, and has left %.0f process%s behind", processes,
                     processes == 1 ? "" : "es");
}

/* Only a job that has a file can be judged, and only by a file that was understood in full. */
enum wg_answer wg_test_trespassing(struct wg_case *it)
{
    const struct wg_allocation *allocation = it->place.workload->allocation;

    if (!allocation || !allocation->is_open || it->pair->is_allocated)
        return WG_NO;
    if (!are_allocations_known(it) || allocation->is_partial || isnan(it->pair->processes))
        return WG_CANNOT_TELL;

    it->badness = it->pair->usage.vram_bytes;
    return wg_yes_it(it, "uses a device that it was not given");
}

enum wg_answer wg_test_idle_allocation(struct wg_case *it)
{
    double seconds = it->pair->rest.seconds;

    if (isnan(it->pair->usage.idle_seconds))
        return WG_CANNOT_TELL;
    if (seconds < IDLE_SECONDS)
        return WG_NO;

    it->badness = it->age_seconds = seconds;
    return wg_yes_it(it, "has been allocated and idle for %.0f min", floor(seconds / 60));
}
