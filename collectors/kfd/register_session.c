#include "collectors/kfd/registers.h"

#include <errno.h>

#include "collectors/admit.h"

#define ADDRESSES_RETRY_NS (60 * WG_SECOND)

/* This load and its stores are relaxed, because the number publishes no other data. */
static bool is_left_to_hqds(const struct wg_context *context, const struct wg_view_gpu *gpu)
{
    return atomic_load_explicit(&context->registers_refused[gpu->index], memory_order_relaxed) ==
           gpu->incarnation;
}

/* The check can fail for a moment, as when the driver restarts its scheduler. So the GPU's own
 * thread makes it again now and then, while hqds goes on. */
static bool was_refused(const struct wg_context *context, const struct wg_view_gpu *gpu)
{
    uint64_t retry_ns = context->access ? context->access->addresses_retry_ns : 0;

    return is_left_to_hqds(context, gpu) &&
           !(retry_ns != 0 && context->now_ns >= retry_ns && gpu->in_use);
}

bool wg_register_session_is_impossible(const struct wg_context *context,
                                       const struct wg_view_gpu *gpu)
{
    return gpu->device.register_file_error < 0 || gpu->device.gc_base_count == 0 ||
           was_refused(context, gpu);
}

/* The HIQ can only be looked at once the gate has let us in, so until then it counts as passed. */
static struct wg_checks known_checks(const struct wg_context *context)
{
    /* With no queue there may be no process's directory to look in, and nothing is read. */
    bool lacks_file = context->access->lacks_occupancy_file || !context->gpu->in_use;

    return (struct wg_checks){
        .addresses = was_refused(context, context->gpu) ? WG_CHECK_FAILED : WG_CHECK_PASSED,
        .no_occupancy_file = lacks_file ? WG_CHECK_PASSED : WG_CHECK_IMPOSSIBLE,
    };
}

enum wg_cause wg_register_session_best_case(const struct wg_context *context, enum wg_source source)
{
    struct wg_checks known = known_checks(context);

    return wg_admit_best_case(context, source, &known);
}

/* Returns 1 if the addresses hold. Only a firmware scheduler with a runlist has an HIQ to show. */
static int check_addresses(struct wg_regs2 *regs)
{
    const struct wg_device *device = regs->device;
    int r = 1;

    for (size_t i = 0; wg_device_has_runlist(device) && i < device->partition_count && r > 0; i++)
        r = wg_regs2_check_hiq(regs, &device->partitions[i]);
    return r;
}

static void leave_to_hqds(struct wg_context *context)
{
    atomic_store_explicit(&context->registers_refused[context->gpu->index],
                          context->gpu->incarnation, memory_order_relaxed);
}

static bool confirm_addresses(struct wg_context *context, struct wg_regs2 *regs)
{
    int r = context->access->addresses_confirmed ? 1 : check_addresses(regs);

    context->access->addresses_confirmed = r > 0;
    if (r > 0) {
        atomic_store_explicit(&context->registers_refused[context->gpu->index], 0,
                              memory_order_relaxed);
        return true;
    }

    /* After the first failure the slots come from hqds. A later one must not replace that run. */
    context->access->addresses_retry_ns = context->now_ns + ADDRESSES_RETRY_NS;
    context->withhold =
        is_left_to_hqds(context, context->gpu) && context->run.header.collector == WG_COLLECTOR_HQD;

    wg_register_session_end(context, regs, r);
    if (context->run.header.cause == WG_CAUSE_NONE) {
        leave_to_hqds(context);
        wg_run_explain(&context->run, WG_CAUSE_ADDRESSES, "the scheduler's queue is not there");
    }
    return false;
}

bool wg_register_session_begin(struct wg_context *context, enum wg_source source,
                               struct wg_regs2 *ret)
{
    const struct wg_device *device = &context->gpu->device;
    struct wg_checks known = known_checks(context);
    enum wg_cause cause = wg_admit_with(context, source, &known);
    uint64_t deadline_ns;

    if (cause != WG_CAUSE_NONE) {
        wg_refuse(context, cause);
        return false;
    }
    if (!wg_gfxoff_window_open(context, &deadline_ns))
        return false;

    /* The file is opened for each session, because an open debugfs file pins the driver. */
    int r = wg_regs2_open(context->io, device, deadline_ns, ret);
    if (r == -ENOENT && wg_exists(context->io, device->debugfs, WG_REGS2_FILE) == 0) {
        /* This is a capture that lists the file, but has this GPU's slots from hqds. */
        leave_to_hqds(context);
        wg_refuse(context, WG_CAUSE_NO_REGISTER_FILE);
        return false;
    }
    if (r < 0) {
        wg_run_fail(&context->run, r, device->debugfs, WG_REGS2_FILE);
        return false;
    }
    return confirm_addresses(context, ret);
}

void wg_register_session_end(struct wg_context *context, struct wg_regs2 *regs, int result)
{
    wg_regs2_close(regs);
    if (!wg_confirm_steady(context) || result >= 0)
        return;

    wg_run_discard(&context->run);
    if (result == -ETIME)
        wg_gfxoff_window_missed(context);
    wg_run_fail(&context->run, result, regs->device->debugfs, WG_REGS2_FILE);
}
