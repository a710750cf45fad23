#include "collectors/gates.h"

#include <errno.h>

#include "hw/gfx/generation.h"
#include "hw/gfx/gfxoff.h"

enum need {
    NEED_KFD_USE = 1 << 0,
    NEED_AWAKE = 1 << 1,
    NEED_STEADY = 1 << 2,
    NEED_DRIVER_REGISTERS = 1 << 3, /* The driver reads registers to answer. */
    NEED_REGISTERS = 1 << 4,
    NEED_NO_OCCUPANCY_FILE = 1 << 5,
    NEED_NO_RESET = 1 << 6, /* The driver guards the read, so no reset probe is required. */
};

static const unsigned needs[WG_SOURCE_COUNT] = {
    [WG_SOURCE_PARTITION_MODE] = NEED_AWAKE | NEED_STEADY,
    [WG_SOURCE_SENSORS] = NEED_AWAKE | NEED_NO_RESET,
    [WG_SOURCE_DRM] = NEED_AWAKE | NEED_STEADY,
    [WG_SOURCE_UNGUARDED] = NEED_AWAKE | NEED_STEADY,
    [WG_SOURCE_SDMA] = NEED_AWAKE | NEED_STEADY,
    [WG_SOURCE_OCCUPANCY] = NEED_KFD_USE | NEED_AWAKE | NEED_STEADY | NEED_DRIVER_REGISTERS,
    [WG_SOURCE_QUEUE_REGISTERS] = NEED_KFD_USE | NEED_AWAKE | NEED_STEADY | NEED_REGISTERS,
    [WG_SOURCE_WAVE_REGISTERS] =
        NEED_KFD_USE | NEED_AWAKE | NEED_STEADY | NEED_REGISTERS | NEED_NO_OCCUPANCY_FILE,
};

enum wg_cause wg_gate_no_node(const struct wg_device *device)
{
    return device->repartitioning_until_ns ? WG_CAUSE_REPARTITIONING : WG_CAUSE_NO_KFD;
}

enum wg_cause wg_gate_registers(const struct wg_config *config, const struct wg_device *device)
{
    if (device->partition_count == 0)
        return wg_gate_no_node(device);
    if (!device->generation)
        return WG_CAUSE_UNKNOWN_CHIP;
    if (device->function == WG_FUNCTION_VIRTUAL)
        return WG_CAUSE_VIRTUAL;
    if (config->registers == WG_REGISTERS_OFF)
        return WG_CAUSE_REGISTERS_OFF;
    if (config->registers == WG_REGISTERS_ALL || device->gfxoff_disabled)
        return WG_CAUSE_NONE;
    if (!device->generation->safe_registers)
        return WG_CAUSE_REGISTERS_UNSAFE_CHIP;
    return device->function == WG_FUNCTION_PHYSICAL ? WG_CAUSE_NONE : WG_CAUSE_MAYBE_VIRTUAL;
}

bool wg_device_has_runlist(const struct wg_device *device)
{
    return device->partition_count > 0 && device->generation &&
           device->partitions[0].scheduler != WG_SCHEDULER_MES &&
           device->partitions[0].scheduler != WG_SCHEDULER_NO_HWS;
}

enum wg_cause wg_gate_own_register_file(const struct wg_device *device)
{
    if (device->register_file_error == -EACCES)
        return WG_CAUSE_DENIED_DEBUGFS;
    if (device->register_file_error == -EPERM)
        return WG_CAUSE_LOCKDOWN;
    if (device->register_file_error < 0)
        return WG_CAUSE_NO_REGISTER_FILE;
    if (device->harvest_unknown)
        return WG_CAUSE_XCCS_UNKNOWN;
    return device->gc_base_count == 0 ? WG_CAUSE_ADDRESSES : WG_CAUSE_NONE;
}

static enum wg_cause gate_register_file(const struct wg_config *config,
                                        const struct wg_device *device,
                                        const struct wg_checks *checks)
{
    enum wg_cause cause = wg_gate_registers(config, device);

    if (cause != WG_CAUSE_NONE)
        return cause;
    cause = wg_gate_own_register_file(device);
    if (cause != WG_CAUSE_NONE)
        return cause;
    return checks->addresses == WG_CHECK_PASSED ? WG_CAUSE_NONE : WG_CAUSE_ADDRESSES;
}

static enum wg_cause gate_steady(enum wg_check steady)
{
    if (steady == WG_CHECK_PASSED)
        return WG_CAUSE_NONE;
    return steady == WG_CHECK_FAILED ? WG_CAUSE_RESETTING : WG_CAUSE_NO_RESET_PROBE;
}

static enum wg_cause gate_gpu(unsigned need, const struct wg_config *config,
                              const struct wg_view_gpu *gpu, const struct wg_checks *checks)
{
    const struct wg_device *device = &gpu->device;

    if ((need & NEED_DRIVER_REGISTERS) && config->registers == WG_REGISTERS_OFF)
        return WG_CAUSE_REGISTERS_OFF;
    if (need & NEED_REGISTERS) {
        enum wg_cause cause = gate_register_file(config, device, checks);
        if (cause != WG_CAUSE_NONE)
            return cause;
    }
    if (need & NEED_NO_OCCUPANCY_FILE) {
        if (config->registers != WG_REGISTERS_ALL)
            return WG_CAUSE_NO_OCCUPANCY_FILE;
        if (checks->no_occupancy_file != WG_CHECK_PASSED ||
            device->generation->occupancy_file == WG_OCCUPANCY_ALWAYS)
            return WG_CAUSE_LOCK_INVERSION;
    }
    if ((need & NEED_KFD_USE) && !gpu->in_use)
        return WG_CAUSE_NOT_IN_USE;

    if ((need & NEED_AWAKE) && gpu->wake_failed)
        return WG_CAUSE_WAKE_FAILED;
    if ((need & NEED_AWAKE) && checks->awake != WG_CHECK_PASSED)
        return checks->awake == WG_CHECK_FAILED ? WG_CAUSE_SUSPENDED : WG_CAUSE_POWER_UNKNOWN;
    if ((need & NEED_AWAKE) && checks->resting)
        return WG_CAUSE_RESTING;
    if ((need & NEED_NO_RESET) && checks->steady == WG_CHECK_FAILED)
        return WG_CAUSE_RESETTING;
    return need & NEED_STEADY ? gate_steady(checks->steady) : WG_CAUSE_NONE;
}

/* The gates of the files that span all GPUs depend on these facts. */
struct node_facts {
    bool any_in_use;
    bool runlist_in_use;
    bool runlist_may_sleep;
    bool all_held;
    bool all_dumpable;
    bool mqds_crashes;
};

static struct node_facts gather(const struct wg_config *config, const struct wg_view *view)
{
    /* A node that could not be read might be anything. */
    struct node_facts facts = {
        .all_held = view->topology_complete,
        .all_dumpable = view->topology_complete,
        .mqds_crashes = !view->topology_complete,
    };

    for (size_t i = 0; i < view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &view->gpus[i];
        const struct wg_device *device = &gpu->device;
        const struct wg_generation *generation = device->generation;

        if (!gpu->present || device->vendor != WG_VENDOR_AMD)
            continue;
        if (device->partition_count == 0) {
            /* Between the two halves of a repartition, a GPU has no node at all. */
            facts.all_held &= !device->has_partition_modes;
            continue;
        }

        facts.any_in_use |= gpu->in_use;
        facts.runlist_in_use |= gpu->in_use && wg_device_has_runlist(device);
        facts.runlist_may_sleep |=
            !gpu->in_use && device->can_suspend && (wg_device_has_runlist(device) || !generation);
        facts.all_held &=
            gpu->held || device->global_lock || (generation && !generation->partitionable);
        facts.mqds_crashes |= !generation || generation->mqds_crashes;

        /* A dump is far too long for a GFXOFF window, and an idle GPU could suspend under it. */
        facts.all_dumpable &= wg_gate_registers(config, device) == WG_CAUSE_NONE &&
                              !wg_gfxoff_is_possible(device) &&
                              (gpu->in_use || !device->can_suspend);
    }
    return facts;
}

static bool computes_on_several_xccs(const struct wg_view *view,
                                     const struct wg_view_context *kfd_context)
{
    for (size_t i = 0; i < view->kfd_context_count; i++) {
        const struct wg_view_context *use = &view->kfd_contexts[i];

        if (use->pid == kfd_context->pid && use->queues[WG_QUEUE_COMPUTE] > 0 &&
            view->gpus[use->gpu].device.partitions[0].xccs > 1)
            return true;
    }
    return false;
}

/* The driver dumps an SDMA queue once for each XCC of the compute queue before it, and on the last
 * engine that can run off the end of its buffer. Only the runlist gives a queue's engine, but its
 * type narrows it down. */
static bool mqds_may_overrun(const struct wg_view *view)
{
    for (size_t i = 0; i < view->gpu_count; i++)
        if (view->gpus[i].queues_unknown && view->gpus[i].device.partitions[0].xccs > 1)
            return true;

    for (size_t i = 0; i < view->kfd_context_count; i++) {
        const struct wg_view_context *use = &view->kfd_contexts[i];
        bool has_xgmi = view->gpus[use->gpu].device.partitions[0].queue_slots[WG_QUEUE_SDMA_XGMI];

        if (use->queues[has_xgmi ? WG_QUEUE_SDMA_XGMI : WG_QUEUE_SDMA] > 0 &&
            computes_on_several_xccs(view, use))
            return true;
    }
    return false;
}

static enum wg_cause gate_all_gpus(enum wg_source source, const struct wg_config *config,
                                   const struct wg_view *view, const struct wg_checks *checks)
{
    struct node_facts facts = gather(config, view);

    if (!(source == WG_SOURCE_RLS ? facts.runlist_in_use : facts.any_in_use))
        return WG_CAUSE_NOT_IN_USE;
    if (source == WG_SOURCE_MQDS && facts.mqds_crashes)
        return WG_CAUSE_MQDS_CRASH;
    if (source == WG_SOURCE_MQDS)
        return checks->outdated || (!checks->last_engines_clear && mqds_may_overrun(view))
                   ? WG_CAUSE_MQDS_OVERRUN
                   : gate_steady(checks->steady);
    if (source == WG_SOURCE_HQDS && !facts.all_dumpable)
        return WG_CAUSE_OTHER_GPU_UNSAFE;
    if (!facts.all_held || checks->outdated)
        return WG_CAUSE_NOT_ALL_HELD;

    /* A reset destroys the lock that rls takes for each runlist, and so does a suspend. */
    if (source == WG_SOURCE_RLS && facts.runlist_may_sleep)
        return WG_CAUSE_OTHER_GPU_MAY_SLEEP;
    return gate_steady(checks->steady);
}

/* A GPU's own readings need a fresh scan only if it can suspend, since we leave it alone while
 * nobody uses it. */
static bool needs_scan(enum wg_source source, const struct wg_view_gpu *gpu)
{
    return !gpu || gpu->device.can_suspend || source == WG_SOURCE_SDMA ||
           (needs[source] & NEED_KFD_USE);
}

enum wg_cause wg_gate(enum wg_source source, const struct wg_config *config,
                      const struct wg_view *view, const struct wg_view_gpu *gpu,
                      const struct wg_checks *checks)
{
    bool spans_all =
        source == WG_SOURCE_HQDS || source == WG_SOURCE_RLS || source == WG_SOURCE_MQDS;
    bool is_hazardous = spans_all || (needs[source] & NEED_REGISTERS);
    enum wg_cause cause = WG_CAUSE_STALE_VIEW;

    if (source == WG_SOURCE_DRIVER_MEMORY)
        return WG_CAUSE_NONE;
    if (checks->now_ns > view->valid_until_ns && needs_scan(source, gpu))
        return WG_CAUSE_STALE_VIEW;
    if (spans_all)
        cause = gate_all_gpus(source, config, view, checks);
    else if (gpu && gpu->present)
        cause = gate_gpu(needs[source], config, gpu, checks);

    if (cause == WG_CAUSE_NONE && is_hazardous && !wg_view_permits_hazards(view, checks->now_ns))
        return WG_CAUSE_STALE_VIEW;
    return cause;
}
