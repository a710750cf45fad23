/* Hardware findings: whether the GPUs and their partitions are there, and answer. */
#include <string.h>

#include "daemon/findings/check.h"
#include "daemon/model/readings.h"

#define RECENT_RESET_NS (900 * WG_SECOND)

enum wg_answer wg_check_gpu_lost(struct wg_check *check)
{
    return check->place.gpu->life.left_the_bus ? wg_raise(check, "has left the bus") : WG_NO;
}

enum wg_answer wg_check_wake_failed(struct wg_check *check)
{
    return check->place.gpu->record.wake_failed ? wg_raise(check, "failed to wake") : WG_NO;
}

enum wg_answer wg_check_reset_failed(struct wg_check *check)
{
    const struct wg_gpu_life *life = &check->place.gpu->life;

    return life->reset_failed && !life->left_the_bus
               ? wg_raise(check, "is down after a failed reset")
               : WG_NO;
}

enum wg_answer wg_check_gpu_unresponsive(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;

    if (wg_gpu_is_dead(gpu))
        return WG_NO;
    if (gpu->state == WG_GPU_RESETTING)
        return wg_raise(check, "has not come back from a reset");
    return gpu->stuck ? wg_raise(check, "does not answer") : WG_NO;
}

enum wg_answer wg_check_gpu_removed(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;

    /* In a list that could not be read, it may only have been missed. */
    if (check->model->collector_states[WG_COLLECTOR_TOPOLOGY].failing)
        return WG_CANNOT_TELL;
    return gpu->present || gpu->life.left_the_bus ? WG_NO
                                                  : wg_raise(check, "is gone from its driver");
}

/* Each partition takes the next DRM minor, and older kernels have 64. */
#define DRM_MINORS 64

static enum wg_answer lacks_partitions(struct wg_check *check, bool for_want_of_minors)
{
    const struct wg_gpu *gpu = check->place.gpu;
    double expected = wg_reading_value(gpu, WG_READING_PARTITIONS_EXPECTED, "");
    unsigned nodes = wg_gpu_count_nodes(gpu);

    if (check->model->collector_states[WG_COLLECTOR_TOPOLOGY].failing)
        return WG_CANNOT_TELL;
    if (!(nodes < expected))
        return wg_no_unless_absent(expected);
    if (for_want_of_minors != (nodes > 0 && gpu->record.card + (int)nodes == DRM_MINORS))
        return WG_NO;
    check->badness = expected - nodes;
    return wg_raise(check, "has %u of %.0f partitions", nodes, expected);
}

enum wg_answer wg_check_partitions_missing(struct wg_check *check)
{
    return lacks_partitions(check, false);
}

enum wg_answer wg_check_partitions_limited(struct wg_check *check)
{
    return lacks_partitions(check, true);
}

enum wg_answer wg_check_gpus_missing(struct wg_check *check)
{
    double present = check->model->gpus_present;
    size_t expected = check->model->config->expected_gpus;

    if (!(present < (double)expected))
        return wg_no_unless_absent(present);
    return wg_raise_unprefixed(check, "%.0f of %zu GPUs", present, expected);
}

enum wg_answer wg_check_gpu_reset(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;
    uint64_t age_ns = check->model->now_ns - gpu->life.reset_ns;

    if (gpu->life.reset_ns == 0 || age_ns > RECENT_RESET_NS || wg_gpu_is_dead(gpu))
        return WG_NO;
    check->age_seconds = wg_seconds(age_ns);
    return wg_raise(check, gpu->state == WG_GPU_RESETTING ? "is being reset"
                                                          : "was reset in the last 15 minutes");
}

enum wg_answer wg_check_debug_scheduler(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;
    const struct wg_partition *first = gpu->partitions[0];

    /* Hawaii and Tonga have no other policy. */
    if (!first || !first->exists || first->record.scheduler != WG_SCHEDULER_NO_HWS ||
        strcmp(gpu->record.architecture, "gfx701") == 0 ||
        strcmp(gpu->record.architecture, "gfx802") == 0)
        return WG_NO;
    return wg_raise(check, "runs without its hardware scheduler, a policy meant for debugging");
}
