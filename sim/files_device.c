/* Serves a PCI device's directory: identity, power state, partitions, memory and error counts. */
#include <errno.h>
#include <inttypes.h>

#include "sim/sdma.h"
#include "sim/tree.h"

#define GC_BLOCK 11
#define MP1_BLOCK 1
#define SDMA_BLOCK 42

enum detail {
    TOTAL,
    USED,
    MAJOR = 0,
    MINOR,
    REVISION,
};

static bool is_amdgpu(struct wg_sim_place *place)
{
    return wg_sim_is_amd(place->device) && wg_sim_is_bound(place);
}

static bool is_gaudi(struct wg_sim_place *place)
{
    return !wg_sim_is_amd(place->device) && wg_sim_is_bound(place);
}

/* A guest sees no physfn link, so only its missing files tell it from bare metal. */
static bool is_physical(struct wg_sim_place *place)
{
    return !place->device->plan.virtual_function;
}

static bool has_sensors(struct wg_sim_place *place)
{
    return is_physical(place) || place->device->plan.whole_gpu;
}

static bool is_server_board(struct wg_sim_place *place)
{
    return place->device->chip->instinct && is_physical(place);
}

static bool has_eeprom(struct wg_sim_place *place)
{
    return is_server_board(place) && !place->device->chip->apu;
}

static bool is_partitionable(struct wg_sim_place *place)
{
    return place->device->chip->xcc_mask != 0;
}

static bool is_rocm_6_0(struct wg_sim_place *place)
{
    return place->sim->plan.dkms == WG_SIM_DKMS_6_3_6;
}

static bool has_isolation(struct wg_sim_place *place)
{
    return wg_sim_from_6_12(place) && !is_rocm_6_0(place);
}

static bool has_pcie_bw(struct wg_sim_place *place)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;

    return is_physical(place) && !chip->apu && (!chip->xcc_mask || is_rocm_6_0(place)) &&
           chip->layout->major <= 9;
}

static bool has_pp_table(struct wg_sim_place *place)
{
    return !place->device->chip->apu && !place->device->chip->instinct && has_sensors(place) &&
           (is_physical(place) || wg_sim_on_6_1(place));
}

static bool has_pm_metrics(struct wg_sim_place *place)
{
    return is_physical(place) && is_partitionable(place) && !place->device->chip->mes &&
           !is_rocm_6_0(place);
}

static bool has_unique_id(struct wg_sim_place *place)
{
    return place->device->chip->unique_id && has_sensors(place);
}

static bool has_discovery_table(struct wg_sim_place *place)
{
    return place->device->chip->gc[0] != 0;
}

static bool is_in_hive(struct wg_sim_place *place)
{
    return place->device->chip->xgmi_engines > 0 && is_physical(place);
}

static bool has_ptl(struct wg_sim_place *place)
{
    return wg_sim_device_ptl(place->sim, place->device, place->now) != WG_SIM_PTL_ABSENT;
}

static bool has_xcp_metrics(struct wg_sim_place *place)
{
    return wg_sim_on_7_3(place) && is_partitionable(place) && is_physical(place);
}

static int print_line(struct wg_buffer *ret, const char *text)
{
    wg_buffer_printf(ret, "%s\n", text);
    return 0;
}

static int read_vendor(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return print_line(ret, wg_sim_is_amd(place->device) ? "0x1002" : "0x1da3");
}

static int read_class(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_device *device = place->device;

    if (!wg_sim_is_amd(device) || device->chip->xcc_mask)
        return print_line(ret, "0x120000");
    return print_line(ret, device->chip->instinct ? "0x038000" : "0x030000");
}

static int read_device_id(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_device *device = place->device;

    /* Clouds show an MI300X or an MI355X under such an id. Other guests keep the GPU's own id. */
    unsigned step = device->chip->gfx_target == 90500 ? 0x10 : 0x14;
    wg_buffer_printf(ret, "0x%04x\n",
                     device->chip->device_id + (device->plan.whole_gpu ? step : 0));
    return 0;
}

/* The registers are behind BAR 5. */
static int read_resources(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const uint64_t sizes[7] = { [0] = 256 * WG_SIM_MIB,
                                [2] = 2 * WG_SIM_MIB,
                                [5] = wg_sim_device_register_bytes(place->device) };

    for (uint64_t bar = 0; bar < WG_ARRAY_LEN(sizes); bar++) {
        uint64_t start = sizes[bar] ? (place->device->index * 8 + bar + 1) << 32 : 0;

        wg_buffer_printf(ret, "0x%016" PRIx64 " 0x%016" PRIx64 " 0x%016x\n", start,
                         sizes[bar] ? start + sizes[bar] - 1 : 0, sizes[bar] ? 0x40200 : 0);
    }
    return 0;
}

static bool has_driver(struct wg_sim_place *place)
{
    return wg_sim_is_bound(place) || place->device->plan.passed_through;
}

static int link_to_driver(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const char *ours = wg_sim_is_amd(place->device) ? "amdgpu" : "habanalabs";

    wg_buffer_printf(ret, "../../drivers/%s",
                     wg_sim_device_bound(place->device, place->now) ? ours : "vfio-pci");
    return 0;
}

static int read_link_speed(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return print_line(ret, place->device->chip->xcc_mask ? "32.0 GT/s PCIe" : "16.0 GT/s PCIe");
}

static int read_power_control(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return print_line(ret, place->device->plan.can_suspend ? "auto" : "on");
}

static int read_runtime_status(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    bool suspended = wg_sim_device_suspended(place->sim, place->device, place->now);

    if (wg_sim_device_ails(place->device, WG_SIM_WAKE_FAILED, place->now))
        return print_line(ret, "error");
    return print_line(ret, suspended ? "suspended" : "active");
}

static int read_autosuspend_delay(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return place->device->plan.can_suspend ? wg_sim_print_number(ret, WG_SIM_AUTOSUSPEND_MS) : -EIO;
}

static bool is_numbered_like_card(struct wg_sim_place *place)
{
    place->number = place->device->card + place->node->detail;
    return true;
}

static int read_unique_id(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    if (wg_sim_kernel_at(place) != WG_SIM_LINUX_7_3 &&
        wg_sim_device_resetting(place->device, place->now))
        return -EPERM;
    wg_buffer_printf(ret, "%016" PRIx64 "\n", wg_sim_device_unique_id(place->device));
    return 0;
}

static int read_product_name(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return print_line(ret, place->device->chip->product);
}

static int read_serial_number(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "SIM%09u\n", wg_sim_device_board(place->device));
    return 0;
}

static int read_partition_mode(const struct wg_sim_place *place, const char *mode,
                               struct wg_buffer *ret)
{
    if (wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3 &&
        wg_sim_device_resetting(place->device, place->now))
        return -EPERM;
    return print_line(ret, mode);
}

static int read_compute_partition(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    static const char *const modes[] = { "SPX", "DPX", "TPX", "QPX" };
    unsigned count = wg_sim_device_mode(place->device, place->now);

    return read_partition_mode(place, count == place->device->xccs ? "CPX" : modes[count - 1], ret);
}

static int read_memory_partition(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return read_partition_mode(place, "NPS1", ret);
}

/* The file has one number for each partition. */
static int read_isolation(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    unsigned count = wg_sim_device_mode(place->device, place->now);

    for (unsigned i = 0; i < count; i++)
        wg_buffer_printf(ret, "%d%c", place->device->plan.isolated, i + 1 < count ? ' ' : '\n');
    return 0;
}

static int read_vram(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    if (place->device->chip->unified_memory)
        return wg_sim_print_number(ret, 0);
    if (place->node->detail == TOTAL)
        return wg_sim_print_number(ret, place->device->chip->vram_gib * WG_SIM_GIB);
    return wg_sim_print_number(ret, wg_sim_device_vram_used(place->sim, place->device, place->now));
}

static int read_ptl_state(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    static const char *const states[] = {
        [WG_SIM_PTL_ENABLED] = "enabled",
        [WG_SIM_PTL_DISABLED] = "disabled",
        [WG_SIM_PTL_PERMANENTLY_DISABLED] = "permanently disabled",
    };

    return print_line(ret, states[wg_sim_device_ptl(place->sim, place->device, place->now)]);
}

static int read_error_counts(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    bool is_memory = place->node->detail;
    uint64_t correctable =
        wg_sim_device_counters(place->device, place->now).errors +
        wg_sim_device_ailed_ms(place->device, WG_SIM_ERROR_STORM, place->now) / 5;

    if (wg_sim_device_resetting(place->device, place->now))
        return print_line(ret, "Query currently inaccessible");

    wg_buffer_printf(
        ret, "ue: %d\nce: %" PRIu64 "\n",
        is_memory && wg_sim_device_has_ailed(place->device, WG_SIM_UNCORRECTABLE_ERRORS, place->now)
            ? 5
            : 0,
        is_memory ? correctable : 0);
    if (is_memory && wg_sim_kernel_at(place) != WG_SIM_LINUX_6_1)
        wg_buffer_printf(
            ret, "de: %d\n",
            wg_sim_device_has_ailed(place->device, WG_SIM_DEFERRED_ERRORS, place->now) ? 2 : 0);
    return 0;
}

static int read_bad_pages(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    if (place->device->plan.error_every_ms)
        wg_buffer_add_text(ret, "0x0001a2b0 : 0x00001000 : R\n0x0001a2b1 : 0x00001000 : R\n");
    if (wg_sim_device_has_ailed(place->device, WG_SIM_FAILED_PAGE, place->now))
        wg_buffer_add_text(ret, "0x0002c400 : 0x00001000 : F\n");
    if (wg_sim_device_ails(place->device, WG_SIM_PENDING_PAGE, place->now))
        wg_buffer_add_text(ret, "0x0002c400 : 0x00001000 : P\n");
    return 0;
}

static int read_event_state(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    int fatal = wg_sim_device_has_ailed(place->device, WG_SIM_FATAL_ERROR, place->now);

    wg_buffer_printf(ret,
                     "current seqno: %d\nFatal Error: count:%d, last_seqno:%d\nPoison Creation: "
                     "count:0, last_seqno:0\nPoison Consumption: count:0, last_seqno:0\n",
                     fatal, fatal, fatal);
    return 0;
}

static int read_replays(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, wg_sim_device_replays(place->device, place->now));
}

static int read_hive_id(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, wg_mix(place->device->chip->device_id));
}

static int read_hive_position(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    return wg_sim_print_number(ret, place->device->index);
}

static bool is_block(struct wg_sim_place *place)
{
    place->block = place->node->detail;
    return true;
}

static bool is_block_of_partitions(struct wg_sim_place *place)
{
    return is_partitionable(place) && is_block(place);
}

static enum wg_sim_member each_instance(struct wg_sim_place *place, size_t index)
{
    unsigned count = place->block == GC_BLOCK ? WG_MAX(1, place->device->chip->xcc_instances) : 1;

    if (place->block == SDMA_BLOCK)
        count = 2 * place->device->chip->xcc_instances;
    place->number = index;
    return index < count ? WG_SIM_PRESENT : WG_SIM_NO_MORE;
}

static int read_version(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;

    return wg_sim_print_number(
        ret, (place->block == GC_BLOCK ? chip->gc : chip->mp1)[place->node->detail]);
}

/* 7.3 builds this directory before it knows what is harvested. */
static int read_harvest(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;
    unsigned mask = place->block == SDMA_BLOCK ? wg_sim_sdma_instance_mask(chip) : chip->xcc_mask;
    bool harvested = place->block != MP1_BLOCK && mask && !(mask >> place->number & 1);

    wg_buffer_printf(ret, "0x%01X\n", harvested && wg_sim_kernel_at(place) != WG_SIM_LINUX_7_3);
    return 0;
}

static int read_bases(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    uint32_t first = place->block == GC_BLOCK ? place->device->chip->layout->base : 0x16000;
    uint32_t step = 0x10000 * place->number;

    first = place->block == SDMA_BLOCK ? wg_sim_sdma_instance_base(place->number) : first + step;
    wg_buffer_printf(ret, "0x%08X\n0x%08X\n", first, 0xa000 + step);
    if (place->device->chip->layout->major >= 10)
        wg_buffer_printf(ret, "0x%08X\n", WG_SIM_GC_THIRD_BASE + step);
    return 0;
}

static const struct wg_sim_node instance[] = {
    { "major", .read = read_version, .detail = MAJOR },
    { "minor", .read = read_version, .detail = MINOR },
    { "revision", .read = read_version, .detail = REVISION },
    { "harvest", .read = read_harvest },
    { "base_addr", .read = read_bases },
    { 0 },
};

static const struct wg_sim_node block[] = {
    { "#", .member = each_instance, .children = instance },
    { 0 },
};

static const struct wg_sim_node die[] = {
    { "11", is_block, .children = block, .detail = GC_BLOCK },
    { "1", is_block, .children = block, .detail = MP1_BLOCK },
    { "42", is_block_of_partitions, .children = block, .detail = SDMA_BLOCK },
    { "GC", .is_link = true, .content = "11" },
    { "MP1", .is_link = true, .content = "1" },
    { 0 },
};

static const struct wg_sim_node dies[] = { { "0", .children = die }, { 0 } };
static const struct wg_sim_node discovery[] = { { "die", .children = dies }, { 0 } };

static const struct wg_sim_node drm[] = {
    { "card#", is_numbered_like_card, .children = wg_sim_empty_directory },
    { "renderD#", is_numbered_like_card, .children = wg_sim_empty_directory, .detail = 128 },
    { 0 },
};

static const struct wg_sim_node firmware[] = {
    { "mec_fw_version", .content = "0x000000c2\n" },
    { "rlc_fw_version", .content = "0x00000041\n" },
    { "sdma_fw_version", .content = "0x00000018\n" },
    { "smc_fw_version", .content = "0x00557f00\n" },
    { "sos_fw_version", .content = "0x0036081a\n" },
    { "uvd_fw_version", wg_sim_on_6_1, .content = "0x00000000\n" },
    { 0 },
};

static const struct wg_sim_node ptl[] = {
    { "ptl_enable", .read = read_ptl_state },
    { "ptl_format", .content = "VECTOR,F8\n" },
    { "ptl_supported_formats", .content = "I8,F16,BF16,F32,F64,F8,VECTOR\n" },
    { 0 },
};

static const struct wg_sim_node ras[] = {
    { "umc_err_count", .read = read_error_counts, .detail = true },
    { "gfx_err_count", .read = read_error_counts },
    { "sdma_err_count", .read = read_error_counts },
    { "gpu_vram_bad_pages", .read = read_bad_pages },
    { "event_state", wg_sim_from_6_12, .read = read_event_state },
    { "features", .content = "feature mask: 0x7\n" },
    { 0 },
};

static const struct wg_sim_node hive[] = { { "xgmi_hive_id", .read = read_hive_id }, { 0 } };

static const struct wg_sim_node xgmi[] = {
    { "xgmi_hive_info", .children = hive },
    { "xgmi_device_id", .read = read_hive_position },
    { "xgmi_physical_id", wg_sim_from_6_12, .read = read_hive_position },
    { "xgmi_error" },
    { 0 },
};

static const struct wg_sim_node xcp[] = {
    { "xcp_metrics", .read = wg_sim_read_xcp_metrics },
    { 0 },
};

static const struct wg_sim_node amdgpu[] = {
    { "unique_id", has_unique_id, .read = read_unique_id },
    { "current_compute_partition", is_partitionable, .read = read_compute_partition },
    { "current_memory_partition", is_partitionable, .read = read_memory_partition },
    { .exists = has_sensors, .children = wg_sim_sensor_files },
    { "mem_info_vram_total", .read = read_vram, .detail = TOTAL },
    { "mem_info_vram_used", .read = read_vram, .detail = USED },
    { "mem_info_vis_vram_total", .read = read_vram, .detail = TOTAL },
    { "mem_info_vis_vram_used", .read = read_vram, .detail = USED },
    { "mem_info_gtt_total", .content = "270582939648\n" },
    { "mem_info_gtt_used", .content = "22020096\n" },
    { "drm", .children = drm },
    { "enforce_isolation", has_isolation, .read = read_isolation },
    { "ip_discovery", has_discovery_table, .children = discovery },
    { "ptl", has_ptl, .children = ptl },
    { "ras", is_server_board, .children = ras },
    { "pcie_replay_count", is_physical, .read = read_replays },
    { "xcp", has_xcp_metrics, .children = xcp },
    { .exists = is_in_hive, .children = xgmi },
    { "fw_version", .children = firmware },
    { "vbios_version", .content = "113-SIMULATED-001\n" },
    { "product_name", has_eeprom, .read = read_product_name },
    { "product_number", has_eeprom, .content = "102-SIMULATED-00\n" },
    { "serial_number", has_eeprom, .read = read_serial_number },

    /* These must never be read, but the presence of the first two proves that this is no guest. */
    { "pcie_bw", has_pcie_bw },
    { "pp_table", has_pp_table },
    { "pm_metrics", has_pm_metrics },
    { "psp_vbflash", is_physical },
    { 0 },
};

static const struct wg_sim_node power[] = {
    { "control", .read = read_power_control },
    { "runtime_status", .read = read_runtime_status },
    { "autosuspend_delay_ms", .read = read_autosuspend_delay },
    { 0 },
};

static int read_iommu_type(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_add_text(ret, place->sim->plan.iommu_translates ? "DMA-FQ\n" : "identity\n");
    return 0;
}

static const struct wg_sim_node iommu_group[] = { { "type", .read = read_iommu_type }, { 0 } };

const struct wg_sim_node wg_sim_pci_device[] = {
    { "power", .children = power },
    { .exists = is_amdgpu, .children = amdgpu },
    { .exists = is_gaudi, .children = wg_sim_gaudi_device },
    { "vendor", .read = read_vendor },
    { "class", .read = read_class },
    { "device", .read = read_device_id },
    { "revision", .content = "0x00\n" },
    { "resource", .read = read_resources },
    { "driver", has_driver, .is_link = true, .read = link_to_driver },
    { "iommu_group", .children = iommu_group },
    { "current_link_speed", .read = read_link_speed, .access = WG_SIM_FROM_PCI },
    { "max_link_speed", .read = read_link_speed, .access = WG_SIM_FROM_PCI },
    { "current_link_width", .content = "16\n", .access = WG_SIM_FROM_PCI },
    { "max_link_width", .content = "16\n", .access = WG_SIM_FROM_PCI },
    { 0 },
};
