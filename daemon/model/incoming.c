#include "daemon/model/incoming.h"

struct wg_gpu *wg_incoming_gpu(const struct wg_incoming_run *incoming, uint8_t gpu_index)
{
    struct wg_gpu *gpu = gpu_index < WG_MAX_GPUS ? incoming->model->gpus[gpu_index] : NULL;
    uint32_t incarnation = incoming->reader.header.incarnation;

    if (incoming->gpu)
        return gpu == incoming->gpu ? gpu : NULL;
    if (!gpu || !gpu->present || incarnation < gpu->record.incarnation ||
        incarnation > incoming->model->incarnation)
        return NULL;
    return gpu;
}

struct wg_partition *wg_incoming_partition(const struct wg_incoming_run *incoming,
                                           uint8_t gpu_index, uint8_t number)
{
    struct wg_gpu *gpu = wg_incoming_gpu(incoming, gpu_index);

    return gpu && gpu->partitions[number] && gpu->partitions[number]->exists
               ? gpu->partitions[number]
               : NULL;
}

struct wg_partition *wg_next_partition(const struct wg_incoming_run *incoming, size_t *cursor)
{
    const struct wg_list *gpus = &incoming->model->gpus_by_address;

    while (*cursor < (incoming->gpu ? 1 : gpus->count) * WG_MAX_PARTITIONS) {
        struct wg_gpu *gpu =
            incoming->gpu ? incoming->gpu : gpus->items[*cursor / WG_MAX_PARTITIONS];
        struct wg_partition *partition = gpu->partitions[(*cursor)++ % WG_MAX_PARTITIONS];

        if (partition && partition->exists)
            return partition;
    }
    return NULL;
}
