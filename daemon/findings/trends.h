/* Keeps what the checks need of a GPU's past: how fast some counters grow, and the best that was
 * seen. struct wg_findings owns it. */
#pragma once

#include "daemon/model/entities.h"

/* This follows a counter's growth over the last whole minute. It starts zeroed. */
struct wg_rate {
    double start_value;
    uint64_t start_ns; /* It is 0 until the first minute begins. */
    double per_second;
    bool known;
};

static inline double wg_rate_per_second(const struct wg_rate *rate)
{
    return rate->known ? rate->per_second : NAN;
}

#define WG_THROTTLE_CAUSES_WATCHED 7
#define WG_THROTTLE_CAUSES_OF_HEAT 4

/* These are values of the label `cause`. Those of heat come first. */
extern const char *const wg_throttle_causes_watched[WG_THROTTLE_CAUSES_WATCHED];

/* Each GPU has one of these. */
struct wg_trends {
    uint32_t incarnation;
    struct wg_rate corrected_errors, replays, throttled[WG_THROTTLE_CAUSES_WATCHED];
    double most_lanes;
};

void wg_trends_follow(struct wg_trends *trends, const struct wg_gpu *gpu);
