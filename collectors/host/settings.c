/* The host's settings that AMD asks for on Instinct nodes. Neither read touches a GPU. A kernel
 * without NUMA balancing or an IOMMU lacks the file, which is no failure. */
#include <ctype.h>

#include "collectors/task.h"

static bool was_read(struct wg_context *context, int r, const char *directory, const char *name)
{
    if (r < 0 && !wg_error_is_gone(r))
        wg_run_fail(&context->run, r, directory, name);
    return r == 0;
}

static void add_iommu_mode(struct wg_context *context, const struct wg_view_gpu *gpu)
{
    static const char name[] = "iommu_group/type";
    struct wg_record_reading reading = { 1, WG_READING_IOMMU_INFO, gpu->index };
    char mode[32];

    int r = wg_read_text(context->io, NULL, gpu->device.directory, name, mode, sizeof(mode));
    if (r == 0 && !isalpha((unsigned char)mode[0]))
        r = -EBADMSG;
    if (!was_read(context, r, gpu->device.directory, name))
        return;
    wg_text_copy(reading.labels, sizeof(reading.labels), mode);
    wg_run_add(&context->run, WG_RECORD_READING, &reading);
}

static void collect(struct wg_context *context, void *state)
{
    const struct wg_view *view = context->view;
    uint64_t modes;

    (void)state;
    int r = wg_read_u64(context->io, NULL, "proc/sys/kernel", "numa_balancing", &modes);
    if (was_read(context, r, "proc/sys/kernel", "numa_balancing"))
        wg_run_add_reading(&context->run, WG_READING_NUMA_BALANCING, modes != 0, NULL, NULL);

    for (const struct wg_view_gpu *gpu = view->gpus; gpu < view->gpus + view->gpu_count; gpu++)
        if (gpu->present && gpu->device.vendor == WG_VENDOR_AMD)
            add_iommu_mode(context, gpu);
}

const struct wg_task wg_settings_task = {
    .collector = WG_COLLECTOR_SETTINGS,
    .thread = WG_THREAD_NODE,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SLOW,
    .collect = collect,
};
