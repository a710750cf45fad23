#include "collectors/view.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#define HAZARD_LIFE_NS (3 * WG_SECOND)

int wg_view_new_draft(const struct wg_view *last, struct wg_view **ret)
{
    struct wg_view *draft = calloc(1, sizeof(*draft) + WG_MAX_GPUS * sizeof(*draft->gpus));
    if (!draft)
        return -ENOMEM;

    atomic_init(&draft->references, 1);
    draft->gpus = (struct wg_view_gpu *)(draft + 1);
    if (last) {
        draft->incarnation = last->incarnation;
        draft->queues_serial = last->queues_serial;
        draft->last_context_serial = last->last_context_serial;
        draft->gpu_count = last->gpu_count;
    }
    for (size_t i = 0; last && i < last->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &last->gpus[i];

        draft->gpus[i] = (struct wg_view_gpu){ .device = gpu->device,
                                               .incarnation = gpu->incarnation,
                                               .index = gpu->index,
                                               .present = gpu->present };
    }
    *ret = draft;
    return 0;
}

int wg_view_copy(const struct wg_view *draft, struct wg_view **ret)
{
    size_t gpus_size = draft->gpu_count * sizeof(*draft->gpus);
    size_t kfd_contexts_size = draft->kfd_context_count * sizeof(*draft->kfd_contexts);
    struct wg_view *view = malloc(sizeof(*view) + gpus_size + kfd_contexts_size);

    if (!view)
        return -ENOMEM;

    memcpy(view, draft, sizeof(*view));
    atomic_init(&view->references, 1);
    view->gpus = (struct wg_view_gpu *)(view + 1);
    view->kfd_contexts = (struct wg_view_context *)(view->gpus + view->gpu_count);
    if (kfd_contexts_size > 0)
        memcpy(view->kfd_contexts, draft->kfd_contexts, kfd_contexts_size);

    for (size_t i = 0; i < view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &draft->gpus[i];

        view->gpus[i] = *gpu;
        view->gpus[i].kfd_contexts =
            view->kfd_contexts +
            (gpu->kfd_context_count > 0 ? gpu->kfd_contexts - draft->kfd_contexts : 0);
    }
    *ret = view;
    return 0;
}

struct wg_view *wg_view_ref(struct wg_view *view)
{
    /* Relaxed access is enough, because the caller's own reference keeps the view alive. */
    unsigned before = atomic_fetch_add_explicit(&view->references, 1, memory_order_relaxed);

    assert(before > 0);
    (void)before;
    return view;
}

void wg_view_unref(struct wg_view *view)
{
    if (!view)
        return;

    /* This orders every holder's reads before the last holder's free. */
    unsigned before = atomic_fetch_sub_explicit(&view->references, 1, memory_order_acq_rel);
    assert(before > 0);
    if (before == 1)
        free(view);
}

bool wg_view_permits_hazards(const struct wg_view *view, uint64_t now_ns)
{
    return now_ns - WG_MIN(view->scanned_ns, now_ns) <= HAZARD_LIFE_NS;
}

const struct wg_view_gpu *wg_view_find_gpu(const struct wg_view *view, const char *pci)
{
    for (size_t i = 0; i < view->gpu_count; i++)
        if (view->gpus[i].present && strcmp(view->gpus[i].device.pci, pci) == 0)
            return &view->gpus[i];
    return NULL;
}

size_t wg_view_contexts_of(const struct wg_view_gpu *gpu, uint8_t partition,
                           const struct wg_view_context **ret)
{
    size_t first = 0, end;

    while (first < gpu->kfd_context_count && gpu->kfd_contexts[first].partition < partition)
        first++;
    for (end = first;
         end < gpu->kfd_context_count && gpu->kfd_contexts[end].partition == partition;)
        end++;

    *ret = end > first ? &gpu->kfd_contexts[first] : NULL;
    return end - first;
}

bool wg_view_has_queue(const struct wg_view_context *kfd_context)
{
    return kfd_context->queues[WG_QUEUE_COMPUTE] || kfd_context->queues[WG_QUEUE_SDMA] ||
           kfd_context->queues[WG_QUEUE_SDMA_XGMI];
}

unsigned wg_view_count_queues(const struct wg_view_gpu *gpu, uint8_t partition,
                              enum wg_queue_type type)
{
    unsigned count = 0;

    for (size_t i = 0; i < gpu->kfd_context_count; i++)
        if (gpu->kfd_contexts[i].partition == partition)
            count += gpu->kfd_contexts[i].queues[type];
    return count;
}

bool wg_view_computes_on(const struct wg_view_gpu *gpu, uint8_t partition)
{
    return wg_view_count_queues(gpu, partition, WG_QUEUE_COMPUTE) > 0;
}

bool wg_view_knows_queues(const struct wg_view *view, const struct wg_view_gpu *gpu,
                          uint8_t partition)
{
    return view->processes_known && !(gpu->queues_unknown >> partition & 1);
}
