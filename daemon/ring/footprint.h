/* Measures what the calling process uses, from the real /proc, whatever --path.rootfs says. */
#pragma once

#include "wavegauge/base.h"

/* Counting descriptors is not free, and these change slowly. */
#define WG_FOOTPRINT_PERIOD_NS (10 * WG_SECOND)

/* Each is 0 if it could not be read. */
struct wg_footprint {
    uint64_t cpu_ns;
    uint64_t resident_bytes;
    uint64_t open_fds;
};

struct wg_footprint wg_footprint_measure(void);
