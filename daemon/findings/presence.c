/* Hardware findings: whether the GPUs and their partitions are there, answer, and are free. */
#include <string.h>

#include "daemon/findings/check.h"
#include "daemon/model/readings.h"

#define RECENT_RESET_NS (900 * WG_SECOND)
#define LONGEST_PROBE_NS (60 * WG_SECOND)

/* The driver keeps a few hundred MiB for itself. */
#define LEAST_LEAK_BYTES 0x1p31

enum wg_answer wg_check_gpu_unresponsive(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;

    if (wg_gpu_is_dead(gpu))
        return WG_NO;
    if (gpu->state == WG_GPU_RESETTING)
        return wg_raise(check, "has not come back from a reset");
    return gpu->stuck ? wg_raise(check, "does not answer") : WG_NO;
}

/* The driver takes the GPUs one by one, which lasts minutes on a large node. */
static bool is_driver_loading(const struct wg_model *model)
{
    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        if (gpu->present && gpu->bound_ns != 0 && model->now_ns < gpu->bound_ns + LONGEST_PROBE_NS)
            return true;
    return false;
}

static enum wg_answer lacks_driver(struct wg_check *check, bool was_bound)
{
    const struct wg_gpu *gpu = check->place.gpu;

    /* If the list of GPUs could not be read, this one may only have been missed. */
    if (check->model->collector_states[WG_COLLECTOR_TOPOLOGY].failing)
        return WG_CANNOT_TELL;
    if (gpu->present || wg_has_logged(&gpu->log, WG_LOGGED_LOST) || gpu->was_bound != was_bound)
        return WG_NO;

    check->not_yet = is_driver_loading(check->model);
    if (was_bound)
        return wg_raise(check, "is gone from its driver");
    return wg_raise(check, gpu->binding == WG_BINDING_GONE ? "had no driver, and has left the bus"
                                                           : "is on the bus, but has no driver");
}

enum wg_answer wg_check_gpu_removed(struct wg_check *check)
{
    return lacks_driver(check, true);
}

enum wg_answer wg_check_gpu_unbound(struct wg_check *check)
{
    return lacks_driver(check, false);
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

    /* Only a GPU that can be partitioned says how many it should have. */
    if (isnan(expected) && gpu->record.lacks_kfd_node && !for_want_of_minors)
        return wg_raise(check, "has no KFD node, so ROCm cannot use it");
    if (isnan(expected) && nodes > 0 && !wg_has_had(gpu, WG_READING_PARTITIONS_EXPECTED))
        return WG_NO;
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
    uint64_t age_ns = check->model->now_ns - gpu->lifecycle.reset_ns;

    if (gpu->lifecycle.reset_ns == 0 || age_ns > RECENT_RESET_NS || wg_gpu_is_dead(gpu))
        return WG_NO;
    check->age_seconds = wg_seconds(age_ns);
    return wg_raise(check, gpu->state == WG_GPU_RESETTING ? "is being reset"
                                                          : "was reset in the last 15 minutes");
}

/* An Instinct since the MI100 has no graphics engine, so all its users are KFD's. */
static bool are_all_users_known(const struct wg_model *model, const struct wg_gpu *gpu)
{
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];

    return model->processes_known &&
           (wg_is_cdna(gpu) || (fdinfo->current && fdinfo->cause == WG_CAUSE_NONE));
}

enum wg_answer wg_check_vram_leaked(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;
    double used = wg_reading_value(gpu, WG_READING_MEMORY_USED, "vram");

    if (gpu->record.vendor != WG_VENDOR_AMD)
        return WG_NO;
    if (!(used > LEAST_LEAK_BYTES))
        return wg_no_unless_absent(used);
    if (!are_all_users_known(check->model, gpu))
        return WG_CANNOT_TELL;

    /* A process can hold memory that KFD does not count as its own. */
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++) {
        const struct wg_partition *partition = gpu->partitions[i];

        for (size_t j = 0; partition && j < partition->process_list.count; j++)
            if (((const struct wg_partition_process *)partition->process_list.items[j])
                    ->partition_workload)
                return WG_CANNOT_TELL;
    }

    check->badness = used;
    return wg_raise(check, "has %.0f GiB of VRAM in use, and no process", used / 0x1p30);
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
