#include "collectors/admit.h"

#include "collectors/view.h"

/* This lets the suspend finish before we look again, so that we do not race with it every time. */
#define SUSPEND_MARGIN_NS (3 * WG_SECOND)

static const struct wg_checks nothing_known = {
    .addresses = WG_CHECK_IMPOSSIBLE,
    .no_occupancy_file = WG_CHECK_IMPOSSIBLE,
};

static enum wg_check to_check(int result)
{
    return result > 0 ? WG_CHECK_PASSED : result == 0 ? WG_CHECK_FAILED : WG_CHECK_IMPOSSIBLE;
}

uint64_t wg_suspend_pause_ends_ns(const struct wg_context *context)
{
    const struct wg_view_gpu *gpu = context->gpu;
    const struct wg_gpu_access *access = context->access;

    if (!gpu || !gpu->device.can_suspend || gpu->in_use || access->busy || access->touches == 0)
        return 0;
    return access->touched_ns + gpu->device.autosuspend_ns + SUSPEND_MARGIN_NS;
}

static enum wg_check check_awake(struct wg_context *context)
{
    const struct wg_device *device = &context->gpu->device;

    /* While the host thread is blocked, nobody else would notice that the GPU may now suspend. */
    if (!device->can_suspend) {
        bool is_stale = wg_io_now(context->io) > context->view->valid_until_ns;

        return is_stale && wg_device_can_suspend(context->io, device, NULL) ? WG_CHECK_IMPOSSIBLE
                                                                            : WG_CHECK_PASSED;
    }

    int r = wg_device_is_awake(context->io, device, &context->access->power_status);
    if (r == 0)
        context->access->busy = false;
    return to_check(r);
}

static enum wg_check check_this_gpu_steady(struct wg_context *context)
{
    struct wg_gpu_access *access = context->access;
    int r = wg_device_is_steady(context->io, &context->gpu->device, &access->reset_probe);

    /* The probe restarts the autosuspend timer, and so does the read that follows it. */
    access->touches++;
    access->visit_ns = context->now_ns;
    access->touched_ns = wg_io_now(context->io);
    access->was_active |= r == 0;
    if (r >= 0)
        context->run.header.probe = r > 0 ? WG_PROBE_STEADY : WG_PROBE_RESETTING;
    return to_check(r);
}

static enum wg_check check_all_gpus_steady(struct wg_context *context)
{
    for (size_t i = 0; i < context->view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &context->view->gpus[i];
        const struct wg_device *device = &gpu->device;
        struct wg_reset_probe probe = { 0 };

        /* Probing would keep such a GPU awake. The gates let through no file that touches it. */
        if (!gpu->present || device->partition_count == 0 || (device->can_suspend && !gpu->in_use))
            continue;

        int r = device->can_suspend ? wg_device_is_awake(context->io, device, NULL) : 1;
        if (r <= 0)
            return WG_CHECK_IMPOSSIBLE;

        r = wg_device_is_steady(context->io, device, &probe);
        wg_file_close(context->io, &probe.file);
        if (r <= 0)
            return to_check(r);
    }
    return WG_CHECK_PASSED;
}

static enum wg_check check_steady(struct wg_context *context)
{
    return context->gpu ? check_this_gpu_steady(context) : check_all_gpus_steady(context);
}

static enum wg_cause ask(const struct wg_context *context, enum wg_source source,
                         const struct wg_checks *checks)
{
    return wg_gate(source, context->config, context->view, context->gpu, checks);
}

static struct wg_checks best_case(const struct wg_context *context, const struct wg_checks *known)
{
    return (struct wg_checks){
        .now_ns = wg_io_now(context->io),
        .awake = WG_CHECK_PASSED,
        .steady = WG_CHECK_PASSED,
        .addresses = known->addresses,
        .no_occupancy_file = known->no_occupancy_file,
        .last_engines_clear = known->last_engines_clear,
    };
}

enum wg_cause wg_admit_best_case(const struct wg_context *context, enum wg_source source,
                                 const struct wg_checks *known)
{
    struct wg_checks checks = best_case(context, known ? known : &nothing_known);

    return ask(context, source, &checks);
}

/* Each check is made only if all before it have passed, because the probe itself touches the GPU.
 */
enum wg_cause wg_admit_with(struct wg_context *context, enum wg_source source,
                            const struct wg_checks *known)
{
    struct wg_checks checks = best_case(context, known);
    enum wg_cause cause = ask(context, source, &checks);

    if (cause != WG_CAUSE_NONE || source == WG_SOURCE_DRIVER_MEMORY)
        return cause;

    if (context->gpu) {
        checks.awake = check_awake(context);
        checks.resting = context->access->visit_ns != context->now_ns &&
                         checks.now_ns < wg_suspend_pause_ends_ns(context);
        cause = ask(context, source, &checks);
        if (cause != WG_CAUSE_NONE)
            return cause;
    }

    /* The probe can wait on a lock, and the view grow old meanwhile. */
    checks.steady = check_steady(context);
    if (!context->gpu && checks.steady == WG_CHECK_PASSED)
        checks.outdated = source == WG_SOURCE_MQDS
                              ? !wg_recheck_no_new_queues(context->io, context->view)
                              : !wg_recheck_holders(context->io, context->view);
    checks.now_ns = wg_io_now(context->io);

    /* Newer drivers refuse the probe in the same way when the GPU has just begun to suspend. */
    if (context->gpu && checks.steady == WG_CHECK_FAILED) {
        checks.awake = check_awake(context);
        if (checks.awake != WG_CHECK_PASSED)
            context->run.header.probe = WG_PROBE_NOT_MADE;
    }
    return ask(context, source, &checks);
}

enum wg_cause wg_admit_quietly(struct wg_context *context, enum wg_source source)
{
    return wg_admit_with(context, source, &nothing_known);
}

void wg_refuse(struct wg_context *context, enum wg_cause cause)
{
    context->postponed = cause == WG_CAUSE_RESTING;
    wg_run_explain(&context->run, cause, NULL);
}

bool wg_admit(struct wg_context *context, enum wg_source source)
{
    enum wg_cause cause = wg_admit_quietly(context, source);

    if (cause != WG_CAUSE_NONE)
        wg_refuse(context, cause);
    return cause == WG_CAUSE_NONE;
}

bool wg_confirm_steady(struct wg_context *context)
{
    enum wg_check steady = check_steady(context);

    if (steady == WG_CHECK_PASSED)
        return true;

    /* A reset explains whatever else went wrong. */
    wg_run_discard(&context->run);
    context->run.detail.text[0] = '\0';
    context->run.header.cause =
        steady == WG_CHECK_FAILED ? WG_CAUSE_RESETTING : WG_CAUSE_NO_RESET_PROBE;
    return false;
}

void wg_gpu_access_release(struct wg_io *io, struct wg_gpu_access *access)
{
    wg_file_close(io, &access->power_status);
    wg_file_close(io, &access->reset_probe.file);
    *access = (struct wg_gpu_access){ 0 };
}
