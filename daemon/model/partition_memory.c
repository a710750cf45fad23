/* The driver tells the use of VRAM only for a whole GPU, even on a partition's render node. It does
 * give each partition a share, against which it counts what the processes allocate there. */
#include "daemon/model/partition_memory.h"

#include "daemon/model/readings.h"

static bool is_whole_gpu(const struct wg_partition *partition)
{
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++) {
        const struct wg_partition *other = partition->gpu->partitions[i];

        if (other && other != partition && other->exists)
            return false;
    }
    return true;
}

static double held_by_processes(const struct wg_model *model, const struct wg_partition *partition)
{
    double bytes = wg_is_fresh(model, &partition->scan) ? 0 : NAN;

    for (size_t i = 0; i < partition->process_list.count; i++) {
        const struct wg_partition_process *process = partition->process_list.items[i];

        if (process->partition_workload)
            bytes += process->usage.vram_bytes;
    }
    return bytes;
}

void wg_partition_memory_settle(const struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_gpu *gpu = partition->gpu;
    double gpu_bytes = wg_reading_value(gpu, WG_READING_MEMORY_SIZE, "vram");
    double gpu_used_bytes = wg_reading_value(gpu, WG_READING_MEMORY_USED, "vram");

    /* An MI300A has no pool of its own, and so only its share even while it is whole. */
    const struct wg_collector_state *pools = &gpu->collector_states[WG_COLLECTOR_MEMORY];
    bool has_no_pool =
        pools->current && !pools->failing && isnan(gpu_bytes) && isnan(gpu_used_bytes);

    partition->memory_size_bytes = partition->memory_used_bytes = NAN;
    if (is_whole_gpu(partition) && !has_no_pool) {
        partition->memory_size_bytes = gpu_bytes;
        partition->memory_used_bytes = gpu_used_bytes;
    } else if (!isnan(partition->info) && partition->record.memory_bytes > 0) {
        partition->memory_size_bytes = (double)partition->record.memory_bytes;
        partition->memory_used_bytes = held_by_processes(model, partition);
    }
}
