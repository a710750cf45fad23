#pragma once

#include "wavegauge/base.h"

/* When something was read, and for how long it may be served. All zeroes is never. */
struct wg_window {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t expires_ns;
};

static inline bool wg_window_holds(const struct wg_window *window, uint64_t at_ns)
{
    return window->expires_ns != 0 && at_ns <= window->expires_ns;
}

/* The time since `last` for which a new sample may stand: none across a gap. */
static inline uint64_t wg_covered_ns(const struct wg_window *last, uint64_t end_ns)
{
    return end_ns > last->end_ns && end_ns <= last->expires_ns ? end_ns - last->end_ns : 0;
}
