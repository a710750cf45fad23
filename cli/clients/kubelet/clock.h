#pragma once

#include <time.h>

#include "wavegauge/base.h"

static inline uint64_t wg_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * WG_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t wg_monotonic_ns(void)
{
    return wg_clock_ns(CLOCK_MONOTONIC);
}

/* For poll, so rounded up. */
static inline int wg_milliseconds_until(uint64_t deadline_ns)
{
    uint64_t now_ns = wg_monotonic_ns();

    return now_ns < deadline_ns ? (int)((deadline_ns - now_ns) / WG_MILLISECOND) + 1 : 0;
}
