#include "collectors/view.h"

#include "hw/gfx/generation.h"
#include "hw/kfd/process.h"

static bool has_live_holder(struct wg_io *io, const struct wg_view_gpu *gpu)
{
    if (!gpu->present || !gpu->held)
        return false;

    for (size_t i = 0; i < gpu->kfd_context_count; i++) {
        const struct wg_view_context *user = &gpu->kfd_contexts[i];

        if (wg_kfd_process_lives(io, user->pid, user->uid != WG_NO_UID))
            return true;
    }
    return gpu->holder_pid != 0 && wg_kfd_process_lives(io, gpu->holder_pid, gpu->holder_in_proc);
}

static bool any_has_live_holder(struct wg_io *io, const struct wg_view *view)
{
    for (size_t i = 0; i < view->gpu_count; i++)
        if (has_live_holder(io, &view->gpus[i]))
            return true;
    return false;
}

bool wg_recheck_holders(struct wg_io *io, const struct wg_view *view)
{
    for (size_t i = 0; i < view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &view->gpus[i];
        const struct wg_device *device = &gpu->device;

        if (!gpu->present || device->partition_count == 0 ||
            (device->generation && !device->generation->partitionable))
            continue;
        if (device->global_lock)
            return any_has_live_holder(io, view);
        if (!has_live_holder(io, gpu))
            return false;
    }
    return true;
}

static int count_known_queues(const struct wg_view *view, const struct wg_view_context *kfd_context)
{
    int count = 0;

    for (size_t i = 0; i < view->kfd_context_count; i++) {
        const struct wg_view_context *use = &view->kfd_contexts[i];

        if (use->pid != kfd_context->pid || use->context != kfd_context->context)
            continue;
        for (size_t type = 0; type < WG_QUEUE_TYPE_COUNT; type++)
            count += use->queues[type];
    }
    return count;
}

bool wg_recheck_no_new_queues(struct wg_io *io, const struct wg_view *view)
{
    for (size_t i = 0; i < view->kfd_context_count; i++) {
        const struct wg_view_context *use = &view->kfd_contexts[i];

        if (view->gpus[use->gpu].device.partitions[0].xccs > 1 &&
            wg_kfd_count_queues(io, use->pid, use->context) > count_known_queues(view, use))
            return false;
    }
    return true;
}

bool wg_recheck_context(struct wg_io *io, const struct wg_view *view,
                        const struct wg_view_context *kfd_context)
{
    return wg_kfd_count_queues(io, kfd_context->pid, kfd_context->context) ==
               count_known_queues(view, kfd_context) &&
           wg_kfd_process_lives(io, kfd_context->pid, kfd_context->uid != WG_NO_UID);
}
