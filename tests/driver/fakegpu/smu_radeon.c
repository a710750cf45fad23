// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The power firmware of the Radeons, and of the APU. Its sensors are made up, but for the load. */
#include "fakegpu.h"

#define BYTE(offset) (table[offset])
#define WORD(offset) (*(u16 *)(table + (offset)))
#define DWORD(offset) (*(u32 *)(table + (offset)))

/* Byte offsets in a card's two tables. Those of a group give its first member. */
struct tables {
    u16 metrics_bytes, graphics_averages, memory_averages, voltages, memory_voltage, loads, watts;
    u16 temperatures, soc_regulator, memory_regulator, link, serial;
    u16 limits_bytes, capabilities, shutdown, features, fan_feature, watts_ac, watts_dc, most_watts;
    u16 temperature_limits, fan_limit;
};

static const struct tables navi31 = {
    .metrics_bytes = 392,
    .graphics_averages = 54,
    .memory_averages = 62,
    .voltages = 84,
    .memory_voltage = 88,
    .loads = 104,
    .watts = 116,
    .temperatures = 120,
    .soc_regulator = 136,
    .memory_regulator = 132,
    .link = 148,
    .serial = 236,
    .limits_bytes = 4804,
    .capabilities = 18,
    .shutdown = 29,
    .features = 836,
    .fan_feature = 30,
    .watts_ac = 848,
    .watts_dc = 856,
    .most_watts = 3640,
    .temperature_limits = 882,
    .fan_limit = 2162,
};

static const struct tables navi48 = {
    .metrics_bytes = 412,
    .graphics_averages = 46,
    .memory_averages = 54,
    .voltages = 108,
    .memory_voltage = 114,
    .loads = 124,
    .watts = 136,
    .temperatures = 140,
    .soc_regulator = 152,
    .memory_regulator = 154,
    .link = 166,
    .serial = 252,
    .limits_bytes = 5812,
    .capabilities = 32,
    .shutdown = 43,
    .features = 1348,
    .fan_feature = 29,
    .watts_ac = 4924,
    .watts_dc = 5200,
    .most_watts = 3976,
    .temperature_limits = 4944,
    .fan_limit = 5046,
};

/* Firmware averages the load, so it outlasts the work, and GFXOFF can begin while it is shown. */
static bool shows_load(const struct gpu *g)
{
    return g->idle_ms < MSEC_PER_SEC;
}

static void write_metrics(struct gpu *g, const struct tables *at, u8 *table)
{
    memset(table, 0, at->metrics_bytes);
    DWORD(0) = WORD(at->graphics_averages) = WORD(at->graphics_averages + 2) = 2345; /* MHz */
    DWORD(4) = 1100;                                                                 /* SoC */
    DWORD(8) = WORD(at->memory_averages) = WORD(at->memory_averages + 2) = 1200;
    DWORD(12) = 1200;         /* fabric */
    WORD(at->voltages) = 901; /* millivolts: graphics, then SoC */
    WORD(at->voltages + 2) = 802;
    WORD(at->memory_voltage) = 703;
    WORD(at->loads) = shows_load(g) ? 77 : 0; /* graphics, then memory */
    WORD(at->loads + 2) = shows_load(g) ? memory_load : 0;
    WORD(at->watts) = memory_load ? 321 : 121;
    WORD(at->temperatures) = 55; /* edge, hotspot, memory, and the graphics regulator */
    WORD(at->temperatures + 2) = 61;
    WORD(at->temperatures + 8) = 43;
    WORD(at->temperatures + 10) = 52;
    WORD(at->memory_regulator) = 47;
    WORD(at->soc_regulator) = 49;
    BYTE(at->link) = 4; /* generation and lanes, then the fan in percent and in revolutions */
    BYTE(at->link + 1) = 16;
    BYTE(at->link + 2) = 40;
    WORD(at->link + 4) = 1500;
    set_pair(&DWORD(at->serial), 0x12345678fa4e0000 + g->index);
}

static void write_limits(const struct tables *at, u8 *table)
{
    memset(table, 0, at->limits_bytes);
    BYTE(at->capabilities) = 0x8; /* BACO, and so runtime suspend */
    BYTE(at->shutdown) = 118;
    DWORD(at->features) = BIT(at->fan_feature);
    WORD(at->watts_ac) = WORD(at->watts_dc) = 339;
    WORD(at->most_watts) = WORD(at->most_watts + 2) = 350;
    WORD(at->temperature_limits) = 100; /* edge, hotspot and memory */
    WORD(at->temperature_limits + 2) = 110;
    WORD(at->temperature_limits + 8) = 108;
    WORD(at->fan_limit) = 3300;
}

/* The table is in VRAM, so it does not end with a page. */
static void transfer_radeon_table(struct gpu *g, u16 number)
{
    const u16 limits = 1, metrics = 5;
    const struct tables *at = chip->gfx12 ? &navi48 : &navi31;
    u8 *table = (u8 *)gpu_memory(g, 0, g->smu_table);

    if (number == limits)
        write_limits(at, table);
    else if (number == metrics)
        write_metrics(g, at, table);
    else
        memset(table, 0, at->metrics_bytes);
}

u32 smu_answer_as_radeon(struct gpu *g, u32 message, u32 argument)
{
    const u32 leave_baco = 3;

    switch (message) {
    case 0x02: /* version 78.131.0 */
        return 0x004e8300;
    case 0x03: /* interface version */
        return chip->gfx12 ? 0x2e : 0x3d;
    case 0x0c: /* features that are on */
    case 0x0d:
        return U32_MAX;
    case 0x0e:
        g->smu_table = (u64)argument << 32;
        break;
    case 0x0f:
        g->smu_table |= argument;
        break;
    case 0x12:
        transfer_radeon_table(g, argument);
        break;
    case 0x17:
        (argument == leave_baco ? power_resume : power_suspend)(g);
        break;
    case 0x1d: /* lowest clock */
        return 500;
    case 0x1e: /* highest clock */
        return 2500;
    case 0x1f:
        if (argument >> 16 == 0) /* the graphics clock has a range, and no levels */
            return ASKS_FOR_LEVELS(argument) ? BIT(31) | 2 : 500 + (u8)argument * 2000;
        return ASKS_FOR_LEVELS(argument) ? CLOCK_LEVELS : 1000 + (u8)argument * 100;
    case 0x28:
    case 0x29:
        g->gfxoff_allowed = message == 0x28;
        break;
    case 0x2f: /* newer drivers use the second mailbox */
        smu_reset_chip(g);
        break;
    case 0x33: /* power limit */
        return 339;
    }
    return 0;
}

static void transfer_apu_table(struct gpu *g, u16 number)
{
    const u16 clocks = 4, metrics = 7, clocks_bytes = 464;
    u8 *table = memset(gpu_memory(g, 0, g->smu_table), 0, clocks_bytes);

    if (number == clocks) {
        DWORD(96) = 1100;                            /* the one level of the SoC's clock */
        DWORD(288) = DWORD(384) = DWORD(388) = 1200; /* and of the fabric's and the memory's */
        BYTE(450) = BYTE(454) = BYTE(455) = 1;
        DWORD(456) = 600; /* the range of the graphics clock */
        DWORD(460) = 2900;
    } else if (number == metrics) {
        WORD(96) = 5500; /* hundredths of a degree: graphics, then SoC */
        WORD(98) = 4900;
        WORD(110) = 2345; /* MHz: graphics, fabric, SoC and memory */
        WORD(112) = WORD(208) = 1200;
        WORD(116) = 1100;
        WORD(114) = shows_load(g) ? 77 : 0;
        DWORD(192) = 85000; /* milliwatts */
    }
}

u32 smu_answer_as_apu(struct gpu *g, u32 message, u32 argument)
{
    switch (message) {
    case 0x02: /* version 100.112.0 */
        return 0x00647000;
    case 0x03: /* interface version */
        return 7;
    case 0x0d: /* this is the first thing after a reset, which leaves the PSP running */
        g->smu_table = (u64)argument << 32;
        g->in_reset = false;
        break;
    case 0x0e:
        g->smu_table |= argument;
        break;
    case 0x0f:
        transfer_apu_table(g, argument);
        break;
    case 0x11:
        smu_reset_chip(g);
        break;
    case 0x12: /* features that are on */
        return U32_MAX;
    case 0x19:
    case 0x1a:
        g->gfxoff_allowed = message == 0x19;
        break;
    }
    return 0;
}
