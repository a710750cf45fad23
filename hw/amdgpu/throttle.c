#include "hw/amdgpu/throttle.h"

#include <math.h>

#include "hw/amdgpu/chip.h"

#define BITS(first, last) ((UINT64_MAX >> (63 - (last))) & (UINT64_MAX << (first)))
#define HOTSPOT_BIT BITS(36, 36)

/* An unreliable hotspot bit is believed only when the junction is this close to its limit. */
#define HOTSPOT_MARGIN_CELSIUS 10

/* The bits of indep_throttle_status are as amdgpu_smu.h defines them. */
static const uint64_t status_bits[WG_THROTTLE_CAUSE_COUNT] = {
    [WG_THROTTLE_POWER] = BITS(0, 7),
    [WG_THROTTLE_CURRENT] = BITS(16, 23),
    [WG_THROTTLE_THERMAL] = BITS(32, 33) | BITS(35, 37) | BITS(42, 43),
    [WG_THROTTLE_MEMORY_THERMAL] = BITS(34, 34),
    [WG_THROTTLE_VR_THERMAL] = BITS(38, 41) | BITS(44, 45),
    [WG_THROTTLE_PROCHOT] = BITS(46, 47),
    [WG_THROTTLE_OTHER] = BITS(56, 57),
};

static const struct wg_counter_kind milliseconds = { 1e-3, 1000, .wraps = true };

/* An APU's counters have no known unit: they tell that it was throttled, not for how long. */
static const struct wg_counter_kind unitless = { NAN, INFINITY };

static const struct {
    enum wg_field field;
    enum wg_throttle_cause cause;
    const struct wg_counter_kind *kind;
} residencies[WG_RESIDENCY_COUNT] = {
    { WG_FIELD_PPT_RESIDENCY, WG_THROTTLE_POWER, &milliseconds },
    { WG_FIELD_SOCKET_THM_RESIDENCY, WG_THROTTLE_THERMAL, &milliseconds },
    { WG_FIELD_HBM_THM_RESIDENCY, WG_THROTTLE_MEMORY_THERMAL, &milliseconds },
    { WG_FIELD_VR_THM_RESIDENCY, WG_THROTTLE_VR_THERMAL, &milliseconds },
    { WG_FIELD_PROCHOT_RESIDENCY, WG_THROTTLE_PROCHOT, &milliseconds },
    { WG_FIELD_APU_SPL_RESIDENCY, WG_THROTTLE_POWER, &unitless },
    { WG_FIELD_APU_FPPT_RESIDENCY, WG_THROTTLE_POWER, &unitless },
    { WG_FIELD_APU_SPPT_RESIDENCY, WG_THROTTLE_POWER, &unitless },
    { WG_FIELD_APU_THM_CORE_RESIDENCY, WG_THROTTLE_THERMAL, &unitless },
    { WG_FIELD_APU_THM_GFX_RESIDENCY, WG_THROTTLE_THERMAL, &unitless },
    { WG_FIELD_APU_THM_SOC_RESIDENCY, WG_THROTTLE_THERMAL, &unitless },
    { WG_FIELD_APU_PROCHOT_RESIDENCY, WG_THROTTLE_PROCHOT, &unitless },
};

static uint64_t reliable_status(const struct wg_metrics *table, unsigned quirks,
                                const struct wg_gauges *gauges)
{
    uint64_t status = wg_metrics_get(table, WG_FIELD_INDEP_THROTTLE_STATUS, 0);
    bool hot = gauges->values[WG_GAUGE_JUNCTION_TEMPERATURE] >=
               gauges->values[WG_GAUGE_JUNCTION_LIMIT] - HOTSPOT_MARGIN_CELSIUS;

    if (status != WG_UNKNOWN && table->format == 1 && (quirks & WG_QUIRK_HOTSPOT_BIT) && !hot)
        status &= ~HOTSPOT_BIT;
    return status;
}

void wg_throttle_update(struct wg_throttle *throttle, const struct wg_metrics *table,
                        unsigned quirks, const struct wg_gauges *gauges, uint64_t now_ns,
                        bool restarted)
{
    uint64_t status = reliable_status(table, quirks, gauges);

    for (size_t cause = 0; cause < WG_THROTTLE_CAUSE_COUNT; cause++) {
        throttle->seconds[cause] = NAN;
        throttle->active[cause] = NAN;
        if (status != WG_UNKNOWN)
            throttle->active[cause] = (status & status_bits[cause]) != 0;
    }

    for (size_t i = 0; i < WG_RESIDENCY_COUNT; i++) {
        enum wg_throttle_cause cause = residencies[i].cause;
        struct wg_counter *counter = &throttle->residencies[i];
        struct wg_counter before = *counter;
        uint64_t raw = wg_metrics_get(table, residencies[i].field, 0);

        if (raw == WG_UNKNOWN)
            continue;

        throttle->seconds[cause] =
            wg_counter_advance(counter, residencies[i].kind, raw, now_ns, restarted);
        if (before.known)
            throttle->active[cause] = throttle->active[cause] == 1 || counter->total > before.total;
    }
}
