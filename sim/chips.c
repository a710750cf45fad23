#include "sim/chips.h"

static const struct wg_sim_layout gfx7 = { 7, 0, 0x3245, 0x24db, 0x30af };
static const struct wg_sim_layout gfx8 = { 8, 0, 0x3245, 0x24db, 0x30af };
static const struct wg_sim_layout gfx9 = { 9, 0x2000, 0x1245, 0x04db, 0x10af };
static const struct wg_sim_layout gfx10 = { 10, 0x1260, 0x1fa9, 0x127b, 0x1e4f };

/* Scheduler geometry follows the driver. Sizes, clocks and names are only plausible, and for 9.4.4
 * and 12.1 they are made up. */
/* clang-format off */
static const struct wg_sim_chip_facts chips[WG_SIM_CHIP_COUNT] = {
    [WG_SIM_KAVERI] = {
        .name = "kaveri", .product = "AMD Radeon R7 Graphics", .device_id = 0x1313,
        .layout = &gfx7, .gfx_target = 70000, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 8, .shader_engines = 1, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 2,
        .vram_gib = 1, .cap_watts = 65, .graphics_mhz = 720, .memory_mhz = 1066,
        .apu = true,
    },
    [WG_SIM_HAWAII] = {
        .name = "hawaii", .product = "AMD Radeon R9 390 Series", .device_id = 0x67b1,
        .layout = &gfx7, .gfx_target = 70001, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 40, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 2,
        .vram_gib = 8, .cap_watts = 275, .graphics_mhz = 1000, .memory_mhz = 1500,
        .kernel_fills_pipe = true, .never_hws = true,
    },
    [WG_SIM_TONGA] = {
        .name = "tonga", .product = "AMD Radeon R9 380 Series", .device_id = 0x6939,
        .layout = &gfx8, .gfx_target = 80002, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 28, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 2,
        .vram_gib = 4, .cap_watts = 190, .graphics_mhz = 970, .memory_mhz = 1375,
        .never_hws = true,
    },
    [WG_SIM_POLARIS10] = {
        .name = "polaris10", .product = "Radeon RX 580 Series", .device_id = 0x67df,
        .layout = &gfx8, .gfx_target = 80003, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 36, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 2,
        .vram_gib = 8, .cap_watts = 185, .graphics_mhz = 1340, .memory_mhz = 2000,
    },
    [WG_SIM_POLARIS11] = {
        .name = "polaris11", .product = "AMD Radeon RX 560 Series", .device_id = 0x67ef,
        .layout = &gfx8, .gfx_target = 80003, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 16, .shader_engines = 2, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 2,
        .vram_gib = 4, .cap_watts = 75, .graphics_mhz = 1275, .memory_mhz = 1750,
        .kernel_fills_pipe = true,
    },
    [WG_SIM_VEGA10] = {
        .name = "vega10", .product = "Radeon RX Vega", .device_id = 0x687f,
        .layout = &gfx9, .gfx_target = 90000, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 56, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 2,
        .vram_gib = 8, .cap_watts = 210, .graphics_mhz = 1590, .memory_mhz = 800,
        .unique_id = true,
    },
    [WG_SIM_MI50] = {
        .name = "vega20", .product = "AMD Instinct MI50", .device_id = 0x66a1,
        .layout = &gfx9, .gfx_target = 90006, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 60, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 8,
        .vram_gib = 32, .cap_watts = 225, .graphics_mhz = 1725, .memory_mhz = 1000,
        .instinct = true, .unique_id = true,
    },
    [WG_SIM_MI100] = {
        .name = "arcturus", .product = "AMD Instinct MI100", .device_id = 0x738c,
        .layout = &gfx9, .gfx_target = 90008, .oldest_kernel = WG_SIM_LINUX_6_1,
        .compute_units = 120, .shader_engines = 8, .simds_per_unit = 4, .waves_per_simd = 10,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 6, .sdma_queues = 8,
        .vram_gib = 32, .cap_watts = 290, .graphics_mhz = 1502, .memory_mhz = 1200,
        .instinct = true, .unique_id = true,
    },
    [WG_SIM_MI210] = {
        .name = "aldebaran", .product = "AMD Instinct MI210", .device_id = 0x740f,
        .layout = &gfx9, .gfx_target = 90010, .oldest_kernel = WG_SIM_LINUX_6_1,
        .gc = { 9, 4, 2 }, .mp1 = { 13, 0, 2 },
        .compute_units = 104, .shader_engines = 8, .simds_per_unit = 4, .waves_per_simd = 8,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 3, .sdma_queues = 8,
        .vram_gib = 64, .cap_watts = 300, .graphics_mhz = 1700, .memory_mhz = 1600,
        .instinct = true, .unique_id = true,
    },
    [WG_SIM_MI250X] = {
        .name = "mi250x", .product = "AMD Instinct MI250X", .device_id = 0x7408,
        .layout = &gfx9, .gfx_target = 90010, .oldest_kernel = WG_SIM_LINUX_6_1,
        .gc = { 9, 4, 2 }, .mp1 = { 13, 0, 2 },
        .compute_units = 110, .shader_engines = 8, .simds_per_unit = 4, .waves_per_simd = 8,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 3, .sdma_queues = 8,
        .vram_gib = 64, .cap_watts = 560, .graphics_mhz = 1700, .memory_mhz = 1600,
        .instinct = true, .unique_id = true, .two_dies = true,
    },
    [WG_SIM_MI300X] = {
        .name = "mi300x", .product = "AMD Instinct MI300X", .device_id = 0x74a1,
        .layout = &gfx9, .gfx_target = 90402, .oldest_kernel = WG_SIM_LINUX_6_12,
        .gc = { 9, 4, 3 }, .mp1 = { 13, 0, 6 }, .xcc_mask = 0xff, .xcc_instances = 8,
        .compute_units = 38, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 8,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 14, .sdma_queues = 8,
        .vram_gib = 192, .cap_watts = 750, .graphics_mhz = 2100, .memory_mhz = 1300,
        .instinct = true, .unique_id = true,
    },
    [WG_SIM_MI300A] = {
        .name = "mi300a", .product = "AMD Instinct MI300A", .device_id = 0x74a0,
        .layout = &gfx9, .gfx_target = 90402, .oldest_kernel = WG_SIM_LINUX_6_12,
        .gc = { 9, 4, 3 }, .mp1 = { 13, 0, 6 }, .xcc_mask = 0x3f, .xcc_instances = 6,
        .compute_units = 38, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 8,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 10, .sdma_queues = 8,
        .vram_gib = 128, .cap_watts = 550, .graphics_mhz = 2100, .memory_mhz = 1300,
        .instinct = true, .apu = true, .unique_id = true, .unified_memory = true,
    },
    [WG_SIM_MI308X] = {
        .name = "mi308x", .product = "AMD Instinct MI308X", .device_id = 0x74a2,
        .layout = &gfx9, .gfx_target = 90402, .oldest_kernel = WG_SIM_LINUX_6_12,
        .gc = { 9, 4, 3 }, .mp1 = { 13, 0, 6 }, .xcc_mask = 0x99, .xcc_instances = 8,
        .compute_units = 20, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 8,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 6, .sdma_queues = 8,
        .vram_gib = 192, .cap_watts = 650, .graphics_mhz = 1420, .memory_mhz = 1300,
        .instinct = true, .unique_id = true,
    },
    [WG_SIM_GC_9_4_4] = {
        .name = "gc-9.4.4", .product = "AMD Instinct MI300 Series", .device_id = 0x74a8,
        .layout = &gfx9, .gfx_target = 90402, .oldest_kernel = WG_SIM_LINUX_6_12,
        .gc = { 9, 4, 4 }, .mp1 = { 13, 0, 14 }, .xcc_mask = 0xff, .xcc_instances = 8,
        .compute_units = 38, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 8,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 14, .sdma_queues = 8,
        .vram_gib = 192, .cap_watts = 750, .graphics_mhz = 2100, .memory_mhz = 1300,
        .instinct = true, .unique_id = true,
    },
    [WG_SIM_MI355X] = {
        .name = "mi355x", .product = "AMD Instinct MI355X", .device_id = 0x75a3,
        .layout = &gfx9, .gfx_target = 90500, .oldest_kernel = WG_SIM_LINUX_7_3,
        .gc = { 9, 5, 0 }, .mp1 = { 13, 0, 12 }, .xcc_mask = 0xff, .xcc_instances = 8,
        .compute_units = 32, .shader_engines = 4, .simds_per_unit = 4, .waves_per_simd = 8,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 13,
        .sdma_engines = 2, .xgmi_engines = 14, .sdma_queues = 8,
        .vram_gib = 288, .cap_watts = 1400, .graphics_mhz = 2400, .memory_mhz = 2000,
        .instinct = true, .unique_id = true,
    },
    [WG_SIM_NAVI10] = {
        .name = "navi10", .product = "AMD Radeon RX 5700 XT", .device_id = 0x731f,
        .layout = &gfx10, .gfx_target = 100100, .oldest_kernel = WG_SIM_LINUX_6_1,
        .gc = { 10, 1, 10 }, .mp1 = { 11, 0, 0 },
        .compute_units = 40, .shader_engines = 2, .simds_per_unit = 2, .waves_per_simd = 20,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 8,
        .vram_gib = 8, .cap_watts = 220, .graphics_mhz = 1905, .memory_mhz = 875,
        .gfxoff = true,
    },
    [WG_SIM_NAVI21] = {
        .name = "navi21", .product = "AMD Radeon RX 6900 XT", .device_id = 0x73bf,
        .layout = &gfx10, .gfx_target = 100300, .oldest_kernel = WG_SIM_LINUX_6_1,
        .gc = { 10, 3, 0 }, .mp1 = { 11, 0, 7 },
        .compute_units = 80, .shader_engines = 4, .simds_per_unit = 2, .waves_per_simd = 16,
        .pipes = 4, .queues_per_pipe = 4, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 4, .sdma_queues = 8,
        .vram_gib = 16, .cap_watts = 255, .graphics_mhz = 2250, .memory_mhz = 1000,
        .gfxoff = true, .unique_id = true,
    },
    [WG_SIM_NAVI31] = {
        .name = "navi31", .product = "AMD Radeon RX 7900 XTX", .device_id = 0x744c,
        .layout = &gfx10, .gfx_target = 110000, .oldest_kernel = WG_SIM_LINUX_6_1,
        .gc = { 11, 0, 0 }, .mp1 = { 13, 0, 0 },
        .compute_units = 96, .shader_engines = 6, .simds_per_unit = 2, .waves_per_simd = 16,
        .pipes = 4, .queues_per_pipe = 4, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 6,
        .vram_gib = 24, .cap_watts = 339, .graphics_mhz = 2500, .memory_mhz = 1249,
        .mes = true, .gfxoff = true, .unique_id = true,
    },
    [WG_SIM_STRIX_HALO] = {
        .name = "strix-halo", .product = "AMD Radeon 8060S Graphics", .device_id = 0x1586,
        .layout = &gfx10, .gfx_target = 110501, .oldest_kernel = WG_SIM_LINUX_6_12,
        .gc = { 11, 5, 1 }, .mp1 = { 14, 0, 1 },
        .compute_units = 40, .shader_engines = 2, .simds_per_unit = 2, .waves_per_simd = 16,
        .pipes = 4, .queues_per_pipe = 4, .kernel_slots = 8, .vmids = 8,
        .sdma_engines = 1, .sdma_queues = 6,
        .vram_gib = 96, .cap_watts = 120, .graphics_mhz = 2900, .memory_mhz = 1000,
        .mes = true, .gfxoff = true, .apu = true,
    },
    [WG_SIM_NAVI48] = {
        .name = "navi48", .product = "AMD Radeon RX 9070 XT", .device_id = 0x7550,
        .layout = &gfx10, .gfx_target = 120001, .oldest_kernel = WG_SIM_LINUX_6_12,
        .gc = { 12, 0, 1 }, .mp1 = { 14, 0, 3 },
        .compute_units = 64, .shader_engines = 4, .simds_per_unit = 2, .waves_per_simd = 16,
        .pipes = 2, .queues_per_pipe = 4, .kernel_slots = 4, .vmids = 8,
        .sdma_engines = 2, .sdma_queues = 6,
        .vram_gib = 16, .cap_watts = 304, .graphics_mhz = 2970, .memory_mhz = 1258,
        .mes = true, .gfxoff = true, .unique_id = true,
    },
    [WG_SIM_GC_12_1] = {
        .name = "gc-12.1", .product = "AMD Instinct Series", .device_id = 0x75c1,
        .layout = &gfx10, .gfx_target = 120500, .oldest_kernel = WG_SIM_LINUX_7_3,
        .gc = { 12, 1, 0 }, .mp1 = { 15, 0, 8 }, .xcc_mask = 0xff, .xcc_instances = 8,
        .compute_units = 32, .shader_engines = 2, .simds_per_unit = 4, .waves_per_simd = 16,
        .pipes = 4, .queues_per_pipe = 8, .kernel_slots = 0, .vmids = 15,
        .sdma_engines = 2, .xgmi_engines = 14, .sdma_queues = 6,
        .vram_gib = 432, .cap_watts = 1400, .graphics_mhz = 2400, .memory_mhz = 2000,
        .mes = true, .gfxoff = true, .instinct = true, .unique_id = true,
    },
    [WG_SIM_GAUDI] = {
        .name = "gaudi", .product = "HL205", .device_id = 0x1000,
        .oldest_kernel = WG_SIM_LINUX_6_1,
        .vram_gib = 32, .cap_watts = 350, .graphics_mhz = 1850,
    },
    [WG_SIM_GAUDI2] = {
        .name = "gaudi2", .product = "HL225", .device_id = 0x1020,
        .oldest_kernel = WG_SIM_LINUX_6_1,
        .vram_gib = 96, .cap_watts = 600, .graphics_mhz = 1650,
    },
};
/* clang-format on */

const struct wg_sim_chip_facts *wg_sim_chip_facts(enum wg_sim_chip chip)
{
    return &chips[chip];
}

const char *wg_sim_chip_name(enum wg_sim_chip chip)
{
    return chips[chip].name;
}

bool wg_sim_kernel_drives(enum wg_sim_kernel kernel, enum wg_sim_chip chip)
{
    /* Kernels are numbered from the newest. */
    return chip > WG_SIM_NO_CHIP && chip < WG_SIM_CHIP_COUNT && kernel <= chips[chip].oldest_kernel;
}

const char *wg_sim_kernel_release(enum wg_sim_kernel kernel)
{
    static const char *const releases[WG_SIM_KERNEL_COUNT] = {
        [WG_SIM_LINUX_7_3] = "7.3.0-simulated",
        [WG_SIM_LINUX_6_12] = "6.12.0-simulated",
        [WG_SIM_LINUX_6_1] = "6.1.0-simulated",
    };

    return releases[kernel];
}
