/* Turns a firmware accumulator, which wraps and restarts, into a total that never falls. */
#pragma once

#include "wavegauge/base.h"

struct wg_counter_kind {
    double unit;           /* one count, in the base unit */
    double max_per_second; /* in counts; a faster change is not believed */
    bool wraps;            /* at 32 bits, however wide its field is */
};

/* All zeroes is a counter that has not been read. */
struct wg_counter {
    uint64_t raw;
    uint64_t read_ns;
    uint64_t total;
    bool known;
};

/* Takes in a value and returns the total in the base unit, or NAN for WG_UNKNOWN. The total starts
 * at 0: one that began at the raw value would seem to jump whenever it is started again.
 * `restarted` says that the firmware's clock has gone back since the last value. */
double wg_counter_advance(struct wg_counter *counter, const struct wg_counter_kind *kind,
                          uint64_t raw, uint64_t now_ns, bool restarted);
