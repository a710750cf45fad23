/* Memory pressure and lost VRAM, asked of the render node. */
#include "hw/amdgpu/drm.h"

#include <errno.h>

#include "collectors/admit.h"
#include "collectors/amdgpu/device.h"
#include "wavegauge/text.h"

static const enum wg_reading readings[WG_DRM_COUNTER_COUNT] = {
    [WG_DRM_EVICTIONS] = WG_READING_BUFFER_EVICTIONS,
    [WG_DRM_MOVED_BYTES] = WG_READING_BUFFER_MOVED_BYTES,
    [WG_DRM_CPU_PAGE_FAULTS] = WG_READING_VRAM_CPU_FAULTS,
    [WG_DRM_VRAM_LOST] = WG_READING_VRAM_LOST,
};

struct drm {
    bool was_read;
    uint64_t vram_used_bytes; /* just before that read */
};

/* Each open of the render node makes the driver clear page tables with a copy engine. On an idle
 * GPU that would be the only work, and would end GFXOFF. Without load, a reset or a change in the
 * use of memory, the counters have no cause to move. */
static bool may_have_moved(const struct wg_context *context, const struct drm *drm,
                           uint64_t vram_used_bytes)
{
    return !drm->was_read || context->access->was_active ||
           !context->config->enabled[WG_COLLECTOR_SENSORS] || vram_used_bytes == WG_UNKNOWN ||
           vram_used_bytes != drm->vram_used_bytes;
}

static void collect(struct wg_context *context, void *state)
{
    struct drm *drm = state;
    struct wg_run *run = &context->run;
    int32_t minor = context->gpu->device.render_minor;
    uint64_t counters[WG_DRM_COUNTER_COUNT], vram_used_bytes = WG_UNKNOWN;
    char name[24];

    if (minor < 0) {
        wg_run_explain(run, WG_CAUSE_NOT_OFFERED, "the GPU has no render node");
        return;
    }
    if (!wg_admit(context, WG_SOURCE_DRM))
        return;

    (void)wg_read_u64(context->io, NULL, context->gpu->device.directory, "mem_info_vram_used",
                      &vram_used_bytes);
    if (!may_have_moved(context, drm, vram_used_bytes)) {
        wg_run_explain(run, WG_CAUSE_NOT_NEEDED, "the GPU has been idle since the last read");
        return;
    }

    wg_text_format(name, sizeof(name), "renderD%d", minor);
    int error = wg_drm_read_counters(context->io, name, counters);
    for (size_t i = 0; i < WG_DRM_COUNTER_COUNT; i++)
        wg_device_add_count(context, readings[i], counters[i], NULL, NULL);

    *drm = (struct drm){ error == 0, vram_used_bytes };
    context->access->was_active = false;
    if (!wg_confirm_steady(context) || error == 0)
        return;

    /* A unit's device policy refuses with EPERM. */
    if (error == -EACCES || error == -EPERM)
        wg_run_explain(run, WG_CAUSE_DENIED_DEVICE, "/dev/dri/%s: %s", name, wg_error_text(error));
    else if (error == -ENOENT)
        wg_run_explain(run, WG_CAUSE_NO_DEVICE_NODE, "/dev/dri/%s does not exist", name);
    else
        wg_run_fail(run, error, "dev/dri", name);
}

const struct wg_task wg_drm_task = {
    .collector = WG_COLLECTOR_DRM,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct drm),
    .collect = collect,
};
