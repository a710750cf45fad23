#include "collectors/kfd/registers.h"

#include <errno.h>
#include <math.h>

#include "hw/amdgpu/chip.h"
#include "hw/amdgpu/gauges.h"
#include "hw/gfx/gfxoff.h"
#include "wavegauge/text.h"

/* This is half of the 100 ms for which the driver keeps GFXOFF off. */
#define WINDOW_NS (50 * WG_MILLISECOND)

/* Windows are a second apart, less the lateness of an ordinary wake-up. */
#define WINDOW_GAP_NS (950 * WG_MILLISECOND)

static bool hold(struct wg_context *context)
{
    const struct wg_device *device = &context->gpu->device;
    struct wg_gpu_access *access = context->access;

    if (access->window_ns != 0 && wg_io_now(context->io) - access->window_ns < WINDOW_GAP_NS) {
        context->withhold = true;
        context->period_ns = WG_SECOND;
        return false;
    }

    int r = wg_gfxoff_hold(context->io, device, &access->window_ns);
    if (r < 0) {
        enum wg_cause cause = r == -EACCES   ? WG_CAUSE_DENIED_DEVICE
                              : r == -ENOENT ? WG_CAUSE_NO_DEVICE_NODE
                                             : WG_CAUSE_NO_WINDOW;

        wg_run_explain(&context->run, cause, "/dev/dri/renderD%d: %s", device->render_minor,
                       wg_error_text(r));
        return false;
    }
    access->window_step_ns = context->now_ns;
    return true;
}

bool wg_gfxoff_window_open(struct wg_context *context, uint64_t *ret_deadline_ns)
{
    const struct wg_gpu_access *access = context->access;

    *ret_deadline_ns = 0;
    if (!wg_gfxoff_is_possible(&context->gpu->device))
        return true;

    /* Whole seconds keep the tasks that need a window in the same step. */
    context->period_ns = (context->period_ns + WG_SECOND - 1) / WG_SECOND * WG_SECOND;
    if ((access->window_ns == 0 || access->window_step_ns != context->now_ns) && !hold(context))
        return false;
    *ret_deadline_ns = access->window_ns + WINDOW_NS;
    return true;
}

void wg_gfxoff_window_missed(struct wg_context *context)
{
    wg_run_discard(&context->run);
    wg_run_explain(&context->run, WG_CAUSE_NO_WINDOW, "the window closed before the last read");
}

static double read_load_from_table(struct wg_io *io, const struct wg_device *device)
{
    char room[4096]; /* a sysfs file has at most a page */
    struct wg_metrics table;
    struct wg_gauges gauges;
    ssize_t size = wg_read_bytes(io, NULL, device->directory, "gpu_metrics", room, sizeof(room));

    if (size < 0 || wg_metrics_open(WG_METRICS_GPU, (struct wg_span){ room, size }, &table) < 0)
        return NAN;
    wg_gauges_from_table(&table, wg_chip_quirks(wg_chip_target(device)), &gauges);
    return gauges.values[WG_GAUGE_BUSY];
}

/* The file's unit is the same on every chip, but a capture may hold only the table. */
double wg_gfxoff_read_load(struct wg_context *context)
{
    const struct wg_device *device = &context->gpu->device;
    uint64_t percent;

    if (wg_read_u64(context->io, NULL, device->directory, "gpu_busy_percent", &percent) < 0)
        return read_load_from_table(context->io, device);
    return wg_gauge_checked(WG_GAUGE_BUSY, (double)percent / 100);
}
