/* Offsets and masks are facts from the register headers of Linux 7.3. Only the 9.4.3 family's have
 * been compared with dumps from real hardware. */
#include "hw/gfx/generation.h"

#include "hw/gfx/sdma.h"
#include "wavegauge/text.h"

#define GFX7_OFFSETS                                                                               \
    .hqd = { [WG_HQD_ACTIVE] = 0x3247, [WG_HQD_DOORBELL_CONTROL] = 0x3254,                         \
             [WG_HQD_VMID] = 0x3248,   [WG_HQD_IQ_TIMER] = 0x325b,                                 \
             [WG_HQD_RPTR] = 0x324f,   [WG_HQD_CONTROL] = 0x3256,                                  \
             [WG_HQD_WPTR_LO] = 0x3255 },                                                          \
    .mqd_base_addr = 0x3245, .dump_first = 4, .iq_wait_time = 0x30af, .wave_status = 0x24db,       \
    .wave_count = 0x24dc, .doorbell_mask = 0x007ffffc, .aql_ring_doubled = true

/* gfx_7_2_d.h */
static const struct wg_register_layout gfx7 = {
    GFX7_OFFSETS,
    .dump_size = 39,
    .aql_mask = 0x08000000, /* NO_UPDATE_RPTR */
    .aql_bits = 0x08000000,
};

/* gfx_8_0_d.h */
static const struct wg_register_layout gfx8 = {
    GFX7_OFFSETS,           .dump_size = 58,
    .aql_mask = 0x06000000, /* SLOT_BASED_WPTR */
    .aql_bits = 0x04000000, .quantum_timer_mask = 0x00400000,
};

/* gc_9_0_offset.h to gc_9_4_3_offset.h */
static const struct wg_register_layout gfx9 = {
    .hqd = {
        [WG_HQD_ACTIVE] = 0x1247,
        [WG_HQD_DOORBELL_CONTROL] = 0x1254,
        [WG_HQD_VMID] = 0x1248,
        [WG_HQD_IQ_TIMER] = 0x125b,
        [WG_HQD_RPTR] = 0x124f,
        [WG_HQD_CONTROL] = 0x1256,
        [WG_HQD_WPTR_LO] = 0x127b,
        [WG_HQD_WPTR_HI] = 0x127c,
    },
    .mqd_base_addr = 0x1245,
    .dump_size = 56,
    .iq_wait_time = 0x10af,
    .wave_status = 0x04db,
    .wave_count = 0x04dc,
    .doorbell_mask = 0x0ffffffc,
    .aql_mask = 0x06000000,
    .aql_bits = 0x04000000,
    .empty_mask = 0x00008000,
    .quantum_timer_mask = 0x00400000,
};

/* gc_10_1_0_offset.h to gc_12_1_0_offset.h */
static const struct wg_register_layout gfx10 = {
    .hqd = {
        [WG_HQD_ACTIVE] = 0x1fab,
        [WG_HQD_DOORBELL_CONTROL] = 0x1fb8,
        [WG_HQD_VMID] = 0x1fac,
        [WG_HQD_IQ_TIMER] = 0x1fbf,
        [WG_HQD_RPTR] = 0x1fb3,
        [WG_HQD_CONTROL] = 0x1fba,
        [WG_HQD_WPTR_LO] = 0x1fdf,
        [WG_HQD_WPTR_HI] = 0x1fe0,
    },
    .mqd_base_addr = 0x1fa9,
    .dump_size = 56,
    .iq_wait_time = 0x1e4f,
    .wave_status = 0x127b,
    .wave_count = 0x127c,
    .doorbell_mask = 0x0ffffffc,
    .aql_mask = 0x000c0000,
    .aql_bits = 0x00080000,
    .empty_mask = 0x00008000,
    .quantum_timer_mask = 0x00400000,
};

#define TARGETS(first, last) .first_target = (first), .last_target = (last)
#define SLOTS(pipe_count, queue_count) .pipes = (pipe_count), .queues_per_pipe = (queue_count)
#define SDMA(family) .sdma = (&wg_sdma_##family)
#define BASE(dwords) .has_fixed_base = true, .fixed_base = (dwords)

#define GFX9 .layout = &gfx9, SLOTS(4, 8), .occupancy_file = WG_OCCUPANCY_ALWAYS
#define VEGA .name = "gfx9", GFX9, BASE(0x2000), .vmids = 8
#define INSTINCT GFX9, .vmids = 13, .safe_registers = true, .compute_only = true
#define MI300                                                                                      \
    .name = "gfx9.4.3", INSTINCT, .partitionable = true, .xnack_conflicts = true,                  \
    .sdma_time_in_registers = true
#define NAVI .layout = &gfx10, .vmids = 8, .gfxoff = true, .mes_by_parameter = true, BASE(0x1260)
#define MES .layout = &gfx10, .gfxoff = true, .mes = true, .occupancy_file = WG_OCCUPANCY_BY_KERNEL
#define GFX10_3 .name = "gfx10.3", SDMA(gfx10_3), NAVI, SLOTS(4, 4)
#define GFX11 SDMA(gfx11), MES, SLOTS(4, 4), .vmids = 8

const struct wg_generation wg_generations[] = {
    { .name = "gfx7",
      TARGETS(70000, 70001),
      SDMA(gfx7),
      .layout = &gfx7,
      BASE(0),
      SLOTS(4, 8),
      .vmids = 8,
      .mqds_crashes = true },
    { .name = "gfx8",
      TARGETS(80001, 80003),
      SDMA(gfx8),
      .layout = &gfx8,
      BASE(0),
      SLOTS(4, 8),
      .vmids = 8,
      .mqds_crashes = true },
    { VEGA, TARGETS(90000, 90000), SDMA(vega10) },
    { VEGA, TARGETS(90002, 90002), SDMA(vega10), .gfxoff = true, .apu = true },
    { VEGA, TARGETS(90004, 90004), SDMA(vega10), .gfxoff = true },
    { VEGA, TARGETS(90006, 90006), SDMA(vega20), .safe_registers = true },
    { VEGA, TARGETS(90012, 90012), SDMA(vega10), .gfxoff = true, .apu = true },
    { .name = "gfx9.4.1", TARGETS(90008, 90008), SDMA(arcturus), INSTINCT, BASE(0x2000) },
    { .name = "gfx9.4.2",
      TARGETS(90010, 90010),
      SDMA(arcturus),
      INSTINCT,
      BASE(0x2000),
      .xnack_conflicts = true },
    { MI300, TARGETS(90402, 90402), SDMA(mi300) },
    { MI300, TARGETS(90500, 90500), SDMA(mi300) },
    { .name = "gfx10", TARGETS(100100, 100103), SDMA(gfx10), NAVI, SLOTS(4, 8) },
    { GFX10_3, TARGETS(100300, 100302) },
    { GFX10_3, TARGETS(100303, 100303), .apu = true },
    { GFX10_3, TARGETS(100304, 100304) },
    { GFX10_3, TARGETS(100305, 100306), .apu = true },
    { .name = "gfx11", TARGETS(110000, 110002), GFX11 },
    { .name = "gfx11", TARGETS(110003, 110003), GFX11, .apu = true },
    { .name = "gfx11.5", TARGETS(110500, 110504), GFX11, .apu = true },
    { .name = "gfx11.5", TARGETS(110700, 110701), GFX11, .apu = true },
    { .name = "gfx12",
      TARGETS(120000, 120001),
      SDMA(gfx12),
      MES,
      SLOTS(2, 4),
      .vmids = 8,
      .no_sem_rearm = true },
    { .name = "gfx12.1",
      TARGETS(120500, 120500),
      MES,
      SLOTS(4, 8),
      .vmids = 15,
      .no_sem_rearm = true,
      .partitionable = true,
      .compute_only = true },
    { 0 },
};

const struct wg_generation *wg_generation_find(uint32_t gfx_target)
{
    for (const struct wg_generation *row = wg_generations; row->name; row++)
        if (gfx_target >= row->first_target && gfx_target <= row->last_target)
            return row;
    return NULL;
}

void wg_architecture_name(uint32_t gfx_target, char *ret, size_t size)
{
    ret[0] = '\0';
    if (gfx_target != 0)
        wg_text_format(ret, size, "gfx%u%x%x", gfx_target / 10000, gfx_target / 100 % 100,
                       gfx_target % 100);
}
