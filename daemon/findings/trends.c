#include "daemon/findings/trends.h"

#include "daemon/model/readings.h"

/* A little under a minute, so that jitter cannot make it three periods of 30 s. */
#define RATE_WINDOW_NS (55 * WG_SECOND)

const char *const wg_throttle_causes_watched[WG_THROTTLE_CAUSES_WATCHED] = {
    "thermal", "memory_thermal", "vr_thermal", "prochot", "power", "current", "other",
};

/* An absent value makes the rate unknown. */
static void follow_reading(struct wg_rate *rate, const struct wg_gpu *gpu, enum wg_reading reading,
                           const char *label)
{
    uint64_t read_ns = 0;
    double value = wg_sum_since_load(gpu, reading, label, &read_ns);

    if (isnan(value) || value < rate->start_value) {
        *rate = (struct wg_rate){ 0 };
        return;
    }
    if (rate->start_ns != 0) {
        if (read_ns < rate->start_ns + RATE_WINDOW_NS)
            return;
        rate->per_second = (value - rate->start_value) / wg_seconds(read_ns - rate->start_ns);
        rate->known = true;
    }
    rate->start_value = value;
    rate->start_ns = read_ns;
}

void wg_trends_follow(struct wg_trends *trends, const struct wg_gpu *gpu)
{
    if (trends->incarnation != gpu->record.incarnation)
        *trends = (struct wg_trends){ .incarnation = gpu->record.incarnation };

    follow_reading(&trends->corrected_errors, gpu, WG_READING_ECC_ERRORS, "correctable");
    follow_reading(&trends->replays, gpu, WG_READING_PCIE_ERRORS, "replay");
    for (size_t i = 0; i < WG_THROTTLE_CAUSES_WATCHED; i++)
        follow_reading(&trends->throttled[i], gpu, WG_READING_THROTTLED_SECONDS,
                       wg_throttle_causes_watched[i]);
    trends->most_lanes = fmax(trends->most_lanes, wg_reading_value(gpu, WG_READING_PCIE_LANES, ""));
}
