/* A total that never falls. It belongs to one source, and must live as long as that does. */
#pragma once

#include <math.h>

#include "wavegauge/base.h"

/* All zeroes is a counter that has not been read. */
struct wg_counter {
    double total;
    double raw;        /* the source's own count, as last believed */
    uint64_t read_ns;  /* when the total was last brought up to date */
    float low_seconds; /* for how long the source has been below `raw`, */
    uint8_t low_reads; /* and for how many reads */
    bool known;
    bool failed;         /* the latest read */
    bool may_start_anew; /* set it on a reset or a reload: the next value is believed, if lower */
};

/* What it means when a source's count is lower than before, and stays so. A dip means nothing. */
enum wg_fall {
    WG_FALL_NEVER,   /* nothing either: the highest count stands */
    WG_FALL_LOSS,    /* a part of the count has gone, and the rest goes on */
    WG_FALL_RESTART, /* it has started again from 0 */
};

/* Takes in the source's count, or NAN if it could not be read. Returns what the total has grown
 * by, which at the first read is all of it. */
double wg_counter_follow(struct wg_counter *counter, double raw, enum wg_fall fall,
                         uint64_t now_ns);

/* For a sum, which has no source of its own. It is known from its first amount, even of 0. */
void wg_counter_add(struct wg_counter *counter, double amount, uint64_t now_ns);

/* NAN unless its source is being watched: a flat total would read as no activity. */
static inline double wg_counter_value(const struct wg_counter *counter, bool watched)
{
    return watched && counter->known && !counter->failed ? counter->total : NAN;
}

/* An accumulator in firmware, which wraps and restarts unannounced, but has a top speed. */
struct wg_counter_kind {
    double unit;           /* one count, in the base unit */
    double max_per_second; /* in counts; a faster change is not believed */
    bool wraps;            /* at 32 bits, however wide its field is */
};

/* Takes in such a value and returns the total in the base unit, or NAN for WG_UNKNOWN. The total
 * starts at 0: one that began at the raw value would seem to jump whenever it is started again.
 * `restarted` says that the firmware's clock has gone back since the last value. */
double wg_counter_advance(struct wg_counter *counter, const struct wg_counter_kind *kind,
                          uint64_t raw, uint64_t now_ns, bool restarted);
