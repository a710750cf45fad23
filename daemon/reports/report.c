#include "daemon/reports/report.h"

#include <math.h>

#define TENTHS 10
#define LARGEST_NUMBER 1e18

static const struct {
    const char *key;
    double steps_per_unit;
} figures[WG_FIGURE_COUNT] = {
    [WG_FIGURE_ALLOCATED] = { "allocated_seconds", TENTHS },
    [WG_FIGURE_IDLE] = { "idle_seconds", TENTHS },
    [WG_FIGURE_OCCUPANCY] = { "occupancy_mean_ratio", 10000 },
    [WG_FIGURE_VRAM_PEAK] = { "vram_peak_bytes", 1.0 / 1024 },
    [WG_FIGURE_QUEUES_PEAK] = { "queues_peak", 1 },
    [WG_FIGURE_ENERGY] = { "energy_joules", 1 },
    [WG_FIGURE_OVERSUBSCRIBED] = { "oversubscribed_seconds", TENTHS },
    [WG_FIGURE_EVICTED] = { "evicted_seconds", TENTHS },
    [WG_FIGURE_STALLED] = { "stalled_seconds", TENTHS },
    [WG_FIGURE_THROTTLED] = { "throttled_seconds", TENTHS },
};

const char *wg_figure_key(enum wg_figure figure)
{
    return figures[figure].key;
}

static double rounded(double value, double steps_per_unit)
{
    double steps = round(value * steps_per_unit);

    return steps >= 0 && steps < LARGEST_NUMBER ? fabs(steps) / steps_per_unit : NAN;
}

void wg_report_round(struct wg_report_content *content)
{
    for (size_t i = 0; i < WG_FINDING_COUNT; i++)
        content->findings[i].seconds = rounded(content->findings[i].seconds, TENTHS);

    for (size_t i = 0; i < content->partition_count; i++) {
        double *values = content->partitions[i].figures;

        for (size_t figure = 0; figure < WG_FIGURE_COUNT; figure++)
            values[figure] = rounded(values[figure], figures[figure].steps_per_unit);
    }
}
