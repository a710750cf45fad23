/* A GPU's present values in base units, whichever file they come from. NAN is unknown. */
#pragma once

#include "hw/amdgpu/metrics.h"

#define WG_MAX_HBM_STACKS 12

enum wg_gauge {
    WG_GAUGE_BUSY,
    WG_GAUGE_MEMORY_BUSY,
    WG_GAUGE_VIDEO_BUSY,
    WG_GAUGE_JPEG_BUSY,

    WG_GAUGE_EDGE_TEMPERATURE,
    WG_GAUGE_JUNCTION_TEMPERATURE,
    WG_GAUGE_MEMORY_TEMPERATURE,
    WG_GAUGE_VR_GRAPHICS_TEMPERATURE,
    WG_GAUGE_VR_SOC_TEMPERATURE,
    WG_GAUGE_VR_MEMORY_TEMPERATURE,
    WG_GAUGE_SOC_TEMPERATURE,
    WG_GAUGE_SKIN_TEMPERATURE,
    WG_GAUGE_EDGE_LIMIT,
    WG_GAUGE_JUNCTION_LIMIT,
    WG_GAUGE_MEMORY_LIMIT,
    WG_GAUGE_EDGE_SHUTDOWN,
    WG_GAUGE_JUNCTION_SHUTDOWN,
    WG_GAUGE_MEMORY_SHUTDOWN,

    WG_GAUGE_POWER,
    WG_GAUGE_POWER_CAP,
    WG_GAUGE_POWER_CAP_MAX,

    WG_GAUGE_GRAPHICS_CLOCK,
    WG_GAUGE_MEMORY_CLOCK,
    WG_GAUGE_SOC_CLOCK,
    WG_GAUGE_FABRIC_CLOCK,
    WG_GAUGE_VIDEO_CLOCK,
    WG_GAUGE_DECODER_CLOCK,
    WG_GAUGE_GRAPHICS_CLOCK_MAX,
    WG_GAUGE_MEMORY_CLOCK_MAX,

    WG_GAUGE_GRAPHICS_VOLTAGE,
    WG_GAUGE_SOC_VOLTAGE,
    WG_GAUGE_MEMORY_VOLTAGE,
    WG_GAUGE_BOARD_VOLTAGE,
    WG_GAUGE_FAN,

    WG_GAUGE_PCIE_LANES,
    WG_GAUGE_PCIE_MAX_LANES,
    WG_GAUGE_PCIE_RATE,
    WG_GAUGE_PCIE_MAX_RATE,
    WG_GAUGE_XGMI_LANES,
    WG_GAUGE_XGMI_RATE,
    WG_GAUGE_MEMORY_MAX_BANDWIDTH,
    WG_GAUGE_COUNT,
};

struct wg_gauges {
    double values[WG_GAUGE_COUNT];

    /* Table values that are right on most firmware: for a GPU that has no better file. */
    double doubtful[WG_GAUGE_COUNT];

    double hbm_temperatures[WG_MAX_HBM_STACKS];
};

/* The value, or NAN if no working sensor would report it. */
double wg_gauge_checked(enum wg_gauge gauge, double value);

/* Sets every gauge: to NAN where the table has nothing. `quirks` are bits of enum wg_quirk. */
void wg_gauges_from_table(const struct wg_metrics *table, unsigned quirks, struct wg_gauges *ret);
