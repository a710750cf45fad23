/* Keeps the last five minutes of a partition, second by second. The partition owns it, and it
 * starts zeroed. */
#pragma once

#include "wavegauge/base.h"

#define WG_HISTORY_SECONDS 300

enum wg_track {
    WG_TRACK_WAVES,
    WG_TRACK_QUEUES,
    WG_TRACK_COUNT,
};

struct wg_history_second {
    float integral;
    float covered_seconds;
    float maximum;
};

struct wg_history {
    uint64_t newest; /* It counts seconds of the monotonic clock. */
    struct wg_history_second seconds[WG_HISTORY_SECONDS + 2][WG_TRACK_COUNT];
};

/* Notes a value that stands for the time between the two instants, which may be the same. */
void wg_history_add(struct wg_history *history, enum wg_track track, uint64_t from_ns,
                    uint64_t to_ns, double value);

/* Both are NAN for a second with no sample. */
void wg_history_get(const struct wg_history *history, enum wg_track track, uint64_t second,
                    double *ret_mean, double *ret_maximum);
