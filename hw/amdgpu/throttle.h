/* Tells why the firmware holds the clocks down, from a table's status bits or its residency
 * counters. The caller keeps the state between tables. */
#pragma once

#include "hw/amdgpu/gauges.h"
#include "wavegauge/counter.h"

#define WG_RESIDENCY_COUNT 12

enum wg_throttle_cause {
    WG_THROTTLE_POWER,
    WG_THROTTLE_CURRENT,
    WG_THROTTLE_THERMAL,
    WG_THROTTLE_MEMORY_THERMAL,
    WG_THROTTLE_VR_THERMAL,
    WG_THROTTLE_PROCHOT,
    WG_THROTTLE_OTHER,
    WG_THROTTLE_CAUSE_COUNT,
};

/* Starts zeroed. */
struct wg_throttle {
    struct wg_counter residencies[WG_RESIDENCY_COUNT];

    /* What the last table said; NAN where it does not tell. */
    double active[WG_THROTTLE_CAUSE_COUNT];
    double seconds[WG_THROTTLE_CAUSE_COUNT];
};

/* With residency counters, a cause is active if its counter has risen since the last table. */
void wg_throttle_update(struct wg_throttle *throttle, const struct wg_metrics *table,
                        unsigned quirks, const struct wg_gauges *gauges, uint64_t now_ns,
                        bool restarted);
