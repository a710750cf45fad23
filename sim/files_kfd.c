/* Serves sys/class/kfd: the topology and the processes. */
#include <inttypes.h>

#include "sim/tree.h"

enum detail {
    VRAM,
    SDMA,
    EVICTED_MS,
    FAULTS,
    PASID,
    QUEUE_GPU_ID,
    QUEUE_SIZE,
    QUEUE_TYPE,
};

static enum wg_sim_member each_partition(struct wg_sim_place *place, size_t index)
{
    size_t gpu = index / WG_MAX_PARTITIONS;

    if (gpu >= place->sim->device_count)
        return WG_SIM_NO_MORE;

    place->device = &place->sim->devices[gpu];
    place->partition = index % WG_MAX_PARTITIONS;
    return wg_sim_member_if(place->partition < wg_sim_device_nodes(place->device, place->now));
}

enum wg_sim_member wg_sim_each_kfd_node(struct wg_sim_place *place, size_t index)
{
    enum wg_sim_member found = each_partition(place, index);

    if (found != WG_SIM_PRESENT)
        return found;
    place->number = WG_SIM_CPU_NODES + place->partition;
    for (size_t i = 0; i < place->device->index; i++)
        place->number += wg_sim_device_nodes(&place->sim->devices[i], place->now);
    return WG_SIM_PRESENT;
}

static enum wg_sim_member each_cpu_node(struct wg_sim_place *place, size_t index)
{
    place->number = index;
    return index < WG_SIM_CPU_NODES ? WG_SIM_PRESENT : WG_SIM_NO_MORE;
}

static uint64_t generation_at(const struct wg_sim_place *place)
{
    uint64_t changes = 1;

    for (size_t i = 0; i < place->sim->device_count; i++) {
        const struct wg_sim_gpu *plan = &place->sim->devices[i].plan;

        changes += wg_sim_span_begun(&plan->life, place->now) +
                   wg_sim_span_ended(&plan->life, place->now) +
                   wg_sim_span_begun(&plan->repartition, place->now) +
                   wg_sim_span_ended(&plan->repartition, place->now);
    }
    return changes;
}

static int read_generation(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, generation_at(place));
}

static bool is_rebuilt_on_change(struct wg_sim_place *place)
{
    wg_sim_renew(place, generation_at(place));
    return true;
}

static int read_gpu_id(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret,
                               wg_sim_device_gpu_id(place->device, place->partition, place->now));
}

static int read_name(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;

    wg_buffer_printf(ret, "%s\n", chip->xcc_mask || chip->mes ? "ip discovery" : chip->name);
    return 0;
}

static int read_properties(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_device *device = place->device;
    const struct wg_sim_chip_facts *chip = device->chip;
    unsigned xccs = device->xccs / wg_sim_device_mode(device, place->now);
    unsigned arrays = chip->layout->major < 10 ? 1 : 2;
    uint64_t bus = strtoul(device->pci + sizeof("0000"), NULL, 16);
    bool own_id = wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3 && xccs < device->xccs;
    const struct {
        const char *key;
        uint64_t value;
    } properties[] = {
        { "cpu_cores_count", 0 },
        { "simd_count", chip->compute_units * chip->simds_per_unit * xccs },
        { "mem_banks_count", 1 },
        { "caches_count", 0 },
        { "io_links_count", 0 },
        { "p2p_links_count", 0 },
        { "cpu_core_id_base", 0 },
        { "simd_id_base", 0x80001000 },
        { "max_waves_per_simd", chip->waves_per_simd },
        { "lds_size_in_kb", 64 },
        { "gds_size_in_kb", 0 },
        { "num_gws", wg_sim_policy(place->sim, device) == WG_SIM_NO_HWS ? 0 : 64 },
        { "wave_front_size", chip->layout->major < 10 ? 64 : 32 },
        { "array_count", chip->shader_engines * arrays * xccs },
        { "simd_arrays_per_engine", arrays },
        { "cu_per_simd_array", (chip->compute_units - 1) / (chip->shader_engines * arrays) + 1 },
        { "simd_per_cu", chip->simds_per_unit },
        { "max_slots_scratch_cu", 32 },
        { "gfx_target_version", chip->gfx_target },
        { "vendor_id", 0x1002 },
        { "device_id", chip->device_id },
        { "location_id", bus << 8 | place->partition },
        { "domain", 0 },
        { "drm_render_minor", 128 + device->card + place->partition },
        { "hive_id", chip->xgmi_engines ? wg_mix(chip->device_id) : 0 },
        { "num_sdma_engines",
          wg_sim_queue_slots(device, WG_SIM_SDMA, place->now) / chip->sdma_queues },
        { "num_sdma_xgmi_engines",
          wg_sim_queue_slots(device, WG_SIM_SDMA_XGMI, place->now) / chip->sdma_queues },
        { "num_sdma_queues_per_engine", chip->sdma_queues },
        { "num_cp_queues", wg_sim_queue_slots(device, WG_SIM_COMPUTE, place->now) },
        { "max_engine_clk_fcompute", chip->graphics_mhz },
        { "local_mem_size", 0 },
        { "fw_version", device->plan.old_firmware ? 40 : 194 },
        { "capability", 746037888 },
        { "sdma_fw_version", 24 },
        { "unique_id", wg_sim_device_unique_id(device) + (own_id ? place->partition + 1 : 0) },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(properties); i++)
        wg_buffer_printf(ret, "%s %" PRIu64 "\n", properties[i].key, properties[i].value);
    if (wg_sim_kernel_at(place) != WG_SIM_LINUX_6_1)
        wg_buffer_printf(ret, "num_xcc %u\n", xccs);
    wg_buffer_add_text(ret, "max_engine_clk_ccompute 3800\n");
    return 0;
}

static bool has_opened_kfd(struct wg_sim_place *place)
{
    return place->task->contexts > 0;
}

static enum wg_sim_member each_secondary_context(struct wg_sim_place *place, size_t index)
{
    place->number = index;
    place->context = index + 1;
    return place->context < place->task->contexts ? WG_SIM_PRESENT : WG_SIM_NO_MORE;
}

/* A process has files for every node that it may use, whether or not it does. */
static enum wg_sim_member each_allowed_node(struct wg_sim_place *place, size_t index)
{
    enum wg_sim_member found = each_partition(place, index);

    if (found != WG_SIM_PRESENT)
        return found;
    place->number = wg_sim_device_gpu_id(place->device, place->partition, place->now);
    return wg_sim_member_if(wg_sim_task_sees(place->task, place->device));
}

static enum wg_sim_member each_queue(struct wg_sim_place *place, size_t index)
{
    if (index >= place->task->queue_count)
        return WG_SIM_NO_MORE;

    const struct wg_sim_queue *queue = &place->task->queues[index];
    place->queue = queue;
    place->number = queue->id;
    wg_sim_renew(place,
                 wg_sim_span_begun(&queue->work->life, wg_sim_task_age(place->task, place->now)));
    return wg_sim_member_if(queue->work->context == place->context &&
                            wg_sim_work_alive(place->sim, place->task, queue->work, place->now));
}

static int read_process_pasid(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    if (wg_sim_has_pasid_per_gpu(place->sim))
        return wg_sim_print_number(ret, 0);
    return wg_sim_print_number(ret, wg_sim_task_pasid(place->sim, place->task, NULL, place->now));
}

static int read_holding(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    struct wg_sim_holding holding =
        wg_sim_task_holding(place->sim, place->task, place->context, place->device->index,
                            place->partition, place->now);
    const uint64_t values[] = {
        [VRAM] = holding.vram_bytes,    [SDMA] = holding.sdma_us, [EVICTED_MS] = holding.evicted_ms,
        [FAULTS] = holding.page_faults, [PASID] = holding.pasid,
    };

    return wg_sim_print_number(ret, values[place->node->detail]);
}

static bool has_occupancy(struct wg_sim_place *place)
{
    return wg_sim_device_has_occupancy(place->sim, place->device);
}

static bool has_shared_virtual_memory(struct wg_sim_place *place)
{
    return place->device->chip->layout->major >= 9;
}

static int read_occupancy(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;
    unsigned per_unit = chip->simds_per_unit * chip->waves_per_simd;
    struct wg_sim_schedule schedule;
    unsigned waves = 0;

    wg_sim_schedule(place->sim, place->device, place->partition, place->now, &schedule);
    for (size_t i = 0; i < WG_SIM_MAX_SLOTS; i++) {
        const struct wg_sim_queue *queue = schedule.slots[i].queue;

        if (queue && queue->task == place->task && queue->work->context == place->context)
            waves += wg_sim_slot_waves(&schedule, &schedule.slots[i]);
    }
    if (place->sim->plan.dkms == WG_SIM_DKMS_6_3_6) /* it looks at XCC 0 alone */
        waves = place->partition == 0 ? waves / schedule.xccs : 0;
    if (wg_sim_device_resetting(place->device, place->now))
        waves = 0;
    return wg_sim_print_number(ret, (waves + per_unit - 1) / per_unit);
}

/* These three have no newline. */
static int read_queue(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_work *work = place->queue->work;
    unsigned value = work->kind - WG_SIM_COMPUTE;

    if (place->node->detail == QUEUE_GPU_ID)
        value = wg_sim_device_gpu_id(&place->sim->devices[work->gpu], work->partition, place->now);
    else if (place->node->detail == QUEUE_SIZE)
        value = wg_sim_queue_mapped_bytes(place->sim, place->queue);
    else if (work->kind == WG_SIM_SDMA_XGMI)
        value = wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3 ? 3 : 4;
    wg_buffer_printf(ret, "%u", value);
    return 0;
}

static const struct wg_sim_node queue[] = {
    { "gpuid", .read = read_queue, .detail = QUEUE_GPU_ID },
    { "size", .read = read_queue, .detail = QUEUE_SIZE },
    { "type", .read = read_queue, .detail = QUEUE_TYPE },
    { 0 },
};

static const struct wg_sim_node queues[] = {
    { "#", .member = each_queue, .children = queue },
    { 0 },
};

static const struct wg_sim_node statistics[] = {
    { "evicted_ms", .read = read_holding, .detail = EVICTED_MS },
    { "cu_occupancy", has_occupancy, .read = read_occupancy },
    { 0 },
};

static const struct wg_sim_node counters[] = {
    { "faults", .read = read_holding, .detail = FAULTS },
    { "page_in", .content = "0\n" },
    { "page_out", .content = "0\n" },
    { 0 },
};

static const struct wg_sim_node context[] = {
    { "pasid", .read = read_process_pasid },
    { "queues", .children = queues },
    { "vram_#", .member = each_allowed_node, .read = read_holding, .detail = VRAM },
    { "sdma_#", .member = each_allowed_node, .read = read_holding, .detail = SDMA },
    { "stats_#", .member = each_allowed_node, .children = statistics },
    { "counters_#", has_shared_virtual_memory, each_allowed_node, .children = counters },
    { 0 },
};

static const struct wg_sim_node process[] = {
    { .children = context },
    { "context_#", .member = each_secondary_context, .children = context },
    { 0 },
};

static const struct wg_sim_node processes[] = {
    { "#", has_opened_kfd, wg_sim_each_task, .children = process },
    { 0 },
};

static int read_memory_bank(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_device *device = place->device;

    wg_buffer_printf(
        ret, "heap_type 1\nsize_in_bytes %" PRIu64 "\nflags 0\nwidth 8192\nmem_clk_max %u\n",
        device->chip->vram_gib * WG_SIM_GIB / wg_sim_device_mode(device, place->now),
        device->chip->memory_mhz);
    return 0;
}

static const struct wg_sim_node bank[] = { { "properties", .read = read_memory_bank }, { 0 } };
static const struct wg_sim_node banks[] = { { "0", .children = bank }, { 0 } };

static const struct wg_sim_node node_parts[] = {
    { "caches", .children = wg_sim_empty_directory },
    { "io_links", .children = wg_sim_empty_directory },
    { "p2p_links", .children = wg_sim_empty_directory },
    { 0 },
};

static const struct wg_sim_node cpu_node[] = {
    { "gpu_id", .content = "0\n" },
    { "name", .content = "\n" },
    { "properties", .content = "cpu_cores_count 96\nsimd_count 0\nmem_banks_count 0\n"
                               "max_waves_per_simd 0\narray_count 0\nsimd_per_cu 0\n"
                               "gfx_target_version 0\nvendor_id 0\ndevice_id 0\nlocation_id 0\n"
                               "domain 0\ndrm_render_minor 0\nhive_id 0\nnum_cp_queues 0\n" },
    { "mem_banks", .children = wg_sim_empty_directory },
    { .children = node_parts },
    { 0 },
};

static const struct wg_sim_node gpu_node[] = {
    { "gpu_id", .read = read_gpu_id },
    { "name", .read = read_name },
    { "properties", .read = read_properties },
    { "mem_banks", .children = banks },
    { .children = node_parts },
    { 0 },
};

static const struct wg_sim_node nodes[] = {
    { "#", .member = each_cpu_node, .children = cpu_node },
    { "#", .member = wg_sim_each_kfd_node, .children = gpu_node },
    { 0 },
};

static const struct wg_sim_node topology[] = {
    { "generation_id", .read = read_generation },
    { "system_properties", .content = "platform_oem 0\nplatform_id 0\nplatform_rev 0\n" },
    { "nodes", is_rebuilt_on_change, .children = nodes },
    { 0 },
};

static const struct wg_sim_node kfd[] = {
    { "topology", .children = topology },
    { "proc", .children = processes },
    { 0 },
};

const struct wg_sim_node wg_sim_kfd_class[] = { { "kfd", .children = kfd }, { 0 } };

static const struct wg_sim_node debugfs_context[] = {
    { "pasid_#", .member = each_allowed_node, .read = read_holding, .detail = PASID },
    { 0 },
};

static const struct wg_sim_node debugfs_process[] = {
    { .children = debugfs_context },
    { "context_#", .member = each_secondary_context, .children = debugfs_context },
    { 0 },
};

const struct wg_sim_node wg_sim_kfd_debugfs_proc[] = {
    { "#", has_opened_kfd, wg_sim_each_task, .children = debugfs_process },
    { 0 },
};
