/* Hardware findings: whether the GPUs and their partitions are there, and answer. */
#include <string.h>

#include "daemon/findings/case.h"
#include "daemon/model/readings.h"

#define RECENT_RESET_NS (900 * WG_SECOND)

enum wg_answer wg_test_gpu_lost(struct wg_case *it)
{
    return it->place.gpu->life.left_the_bus ? wg_yes_it(it, "has left the bus") : WG_NO;
}

enum wg_answer wg_test_wake_failed(struct wg_case *it)
{
    return it->place.gpu->record.wake_failed ? wg_yes_it(it, "failed to wake") : WG_NO;
}

enum wg_answer wg_test_reset_failed(struct wg_case *it)
{
    const struct wg_gpu_life *life = &it->place.gpu->life;

    return life->reset_failed && !life->left_the_bus ? wg_yes_it(it, "is down after a failed reset")
                                                     : WG_NO;
}

enum wg_answer wg_test_gpu_unresponsive(struct wg_case *it)
{
    const struct wg_gpu *gpu = it->place.gpu;

    if (wg_gpu_is_dead(gpu))
        return WG_NO;
    if (gpu->state == WG_GPU_RESETTING)
        return wg_yes_it(it, "has not come back from a reset");
    return gpu->stuck ? wg_yes_it(it, "does not answer") : WG_NO;
}

enum wg_answer wg_test_gpu_removed(struct wg_case *it)
{
    const struct wg_gpu *gpu = it->place.gpu;

    /* In a list that could not be read, it may only have been missed. */
    if (it->model->collector_states[WG_COLLECTOR_TOPOLOGY].failing)
        return WG_CANNOT_TELL;
    return gpu->present || gpu->life.left_the_bus ? WG_NO
                                                  : wg_yes_it(it, "is gone from its driver");
}

/* Each partition takes the next DRM minor, and older kernels have 64. */
#define DRM_MINORS 64

static enum wg_answer lacks_partitions(struct wg_case *it, bool for_want_of_minors)
{
    const struct wg_gpu *gpu = it->place.gpu;
    double expected = wg_reading_value(gpu, WG_READING_PARTITIONS_EXPECTED, "");
    unsigned nodes = wg_gpu_count_nodes(gpu);

    if (it->model->collector_states[WG_COLLECTOR_TOPOLOGY].failing)
        return WG_CANNOT_TELL;
    if (!(nodes < expected))
        return wg_no_unless_absent(expected);
    if (for_want_of_minors != (nodes > 0 && gpu->record.card + (int)nodes == DRM_MINORS))
        return WG_NO;
    it->badness = expected - nodes;
    return wg_yes_it(it, "has %u of %.0f partitions", nodes, expected);
}

enum wg_answer wg_test_partitions_missing(struct wg_case *it)
{
    return lacks_partitions(it, false);
}

enum wg_answer wg_test_partitions_limited(struct wg_case *it)
{
    return lacks_partitions(it, true);
}

enum wg_answer wg_test_gpus_missing(struct wg_case *it)
{
    double present = it->model->gpus_present;
    size_t expected = it->model->config->expected_gpus;

    if (!(present < (double)expected))
        return wg_no_unless_absent(present);
    return wg_yes(it, "%.0f of %zu GPUs", present, expected);
}

enum wg_answer wg_test_gpu_reset(struct wg_case *it)
{
    const struct wg_gpu *gpu = it->place.gpu;
    uint64_t age_ns = it->model->now_ns - gpu->life.reset_ns;

    if (gpu->life.reset_ns == 0 || age_ns > RECENT_RESET_NS || wg_gpu_is_dead(gpu))
        return WG_NO;
    it->age_seconds = wg_seconds(age_ns);
    return wg_yes_it(it, gpu->state == WG_GPU_RESETTING ? "is being reset"
                                                        : "was reset in the last 15 minutes");
}

enum wg_answer wg_test_debug_scheduler(struct wg_case *it)
{
    const struct wg_gpu *gpu = it->place.gpu;
    const struct wg_partition *first = gpu->partitions[0];

    /* Hawaii and Tonga have no other policy. */
    if (!first || !first->exists || first->record.scheduler != WG_SCHEDULER_NO_HWS ||
        strcmp(gpu->record.architecture, "gfx701") == 0 ||
        strcmp(gpu->record.architecture, "gfx802") == 0)
        return WG_NO;
    return wg_yes_it(it, "runs without its hardware scheduler, a policy meant for debugging");
}
