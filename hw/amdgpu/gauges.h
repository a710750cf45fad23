/* Converts a GPU's present values to base units, whichever file they come from. NAN is unknown.
 * These are pure functions. */
#pragma once

#include "hw/amdgpu/metrics.h"

#define WG_MAX_HBM_STACKS 12

enum wg_gauge {
#define GAUGE(id, ...) WG_GAUGE_##id,
#include "hw/amdgpu/gauges.def"
#undef GAUGE
    WG_GAUGE_COUNT,
};

struct wg_gauges {
    double values[WG_GAUGE_COUNT];

    /* These table values are right on most firmware. They are used only if the GPU has no better
     * file. */
    double fallback[WG_GAUGE_COUNT];

    double hbm_temperatures[WG_MAX_HBM_STACKS];
};

/* Returns the value, or NAN if no working sensor would report it. */
double wg_gauge_checked(enum wg_gauge gauge, double value);

/* Sets every gauge: to NAN where the table has nothing. `quirks` are bits of enum wg_quirk. */
void wg_gauges_from_table(const struct wg_metrics *table, unsigned quirks, struct wg_gauges *ret);
