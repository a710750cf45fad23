/* A total that never falls. It follows one source, and its owner must keep it for as long as that
 * source exists. */
#pragma once

#include <math.h>

#include "wavegauge/base.h"

/* All zeroes is a counter that has not been read. */
struct wg_counter {
    double total;
    double raw;        /* the source's last accepted count */
    uint64_t read_ns;  /* when the total was last brought up to date */
    float low_seconds; /* how long the source has been below `raw` */
    uint8_t low_reads; /* how many reads have been below `raw` */
    bool known;
    bool failed;         /* the latest read failed */
    bool may_start_anew; /* set this after a reset, so that a lower count is accepted at once */
};

/* What it means when a source's count falls and stays low. A short dip is always ignored. */
enum wg_fall {
    WG_FALL_NEVER,   /* the fall is ignored, and the highest count stands */
    WG_FALL_LOSS,    /* a part of the count has gone, and the rest goes on */
    WG_FALL_RESTART, /* the source has started again from 0 */
};

/* Takes the source's count, or NAN if it could not be read. Returns the growth of the total, which
 * at the first read is the whole count. */
double wg_counter_follow(struct wg_counter *counter, double raw, enum wg_fall fall,
                         uint64_t now_ns);

/* Adds to a sum, which has no source of its own. Any amount, even 0, makes the sum known. */
void wg_counter_add(struct wg_counter *counter, double amount, uint64_t now_ns);

/* Returns NAN unless the source is being read, because a flat total would look like no activity. */
static inline double wg_counter_value(const struct wg_counter *counter, bool watched)
{
    return watched && counter->known && !counter->failed ? counter->total : NAN;
}

/* Describes an accumulator in firmware, which wraps and restarts without notice, but has a highest
 * rate. */
struct wg_counter_kind {
    double unit;           /* one count, in the base unit */
    double max_per_second; /* in counts; a faster change is not believed */
    bool wraps;            /* at 32 bits, however wide its field is */
};

/* Takes such an accumulator's value, and returns the total in the base unit, or NAN for WG_UNKNOWN.
 * The total starts at 0: starting at the raw value would look like a jump after each restart of the
 * daemon. `restarted` says that the firmware's clock has gone back since the last value. */
double wg_counter_advance(struct wg_counter *counter, const struct wg_counter_kind *kind,
                          uint64_t raw, uint64_t now_ns, bool restarted);
