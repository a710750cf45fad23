/* Tells which chip a device is, and what its firmware and driver do differently. These are pure
 * functions. */
#pragma once

#include "hw/gfx/generation.h"
#include "hw/kfd/node.h"

enum wg_quirk {
    /* Its table has an energy counter of a known unit although it is older than version 1.4. */
    WG_QUIRK_EARLY_ENERGY = 1 << 0,
    /* Its table counts PCIe replays, so pcie_replay_count is not needed. */
    WG_QUIRK_REPLAYS_IN_TABLE = 1 << 1,
    /* On most kernels pcie_replay_count is a constant 0. */
    WG_QUIRK_IDLE_REPLAY_COUNT = 1 << 2,
    /* The hotspot throttle bit is set nearly always. */
    WG_QUIRK_HOTSPOT_BIT = 1 << 3,
    /* A 2.x table's activity is in percent or in hundredths, by firmware. */
    WG_QUIRK_ACTIVITY_UNIT = 1 << 4,
    /* A 2.x table's power is in watts or in milliwatts, by firmware. */
    WG_QUIRK_POWER_UNIT = 1 << 5,
    /* While the graphics clock is stopped, a 1.x table gives its target as the present one. */
    WG_QUIRK_TARGET_CLOCK = 1 << 6,
};

/* Returns KFD's gfx_target_version. Without KFD it follows from the graphics core's version or the
 * PCI id. Returns 0 if it is unknown. */
uint32_t wg_chip_target(const struct wg_device *device);

/* Returns bits of enum wg_quirk. An unknown chip gets every quirk that withholds a value, and none
 * that adds one. */
unsigned wg_chip_quirks(uint32_t target);
