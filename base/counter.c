#include "wavegauge/counter.h"

/* A lower count is believed after this many reads and seconds. A failing source often says 0, so a
 * 0 must last longer. */
#define LOW_READS 3
#define LOW_SECONDS 10
#define LOW_SECONDS_AT_ZERO 300

/* The firmware samples on its own clock, and a table may be older than the read. */
#define CLOCK_TOLERANCE 1.1
#define SLACK_SECONDS 1.0

void wg_counter_add(struct wg_counter *counter, double amount, uint64_t now_ns)
{
    counter->total += amount;
    counter->read_ns = now_ns;
    counter->known = true;
    counter->failed = false;
}

static bool has_stayed_low(struct wg_counter *counter, double raw, uint64_t now_ns)
{
    if (counter->low_reads > 0 && now_ns > counter->read_ns)
        counter->low_seconds += (float)wg_seconds(now_ns - counter->read_ns);
    counter->low_reads += counter->low_reads < LOW_READS;

    return counter->low_reads == LOW_READS &&
           counter->low_seconds >= (raw == 0 ? LOW_SECONDS_AT_ZERO : LOW_SECONDS);
}

double wg_counter_follow(struct wg_counter *counter, double raw, enum wg_fall fall, uint64_t now_ns)
{
    counter->failed = isnan(raw);
    if (counter->failed)
        return 0;

    double growth = raw - counter->raw;
    if (growth < 0) {
        if (fall == WG_FALL_NEVER ||
            !(counter->may_start_anew || has_stayed_low(counter, raw, now_ns))) {
            counter->read_ns = now_ns;
            return 0;
        }
        growth = fall == WG_FALL_RESTART ? raw : 0;
    }

    /* Until the source falls, the total copies its count, which avoids rounding errors. */
    bool equals_source = counter->total == counter->raw && raw >= counter->raw;
    *counter = (struct wg_counter){ .total = equals_source ? raw : counter->total + growth,
                                    .raw = raw,
                                    .read_ns = now_ns,
                                    .known = true };
    return growth;
}

static double plausible_growth(const struct wg_counter *counter, const struct wg_counter_kind *kind,
                               double raw, uint64_t now_ns, bool restarted)
{
    double elapsed = wg_seconds(now_ns - counter->read_ns);
    double most = kind->max_per_second * (elapsed * CLOCK_TOLERANCE + SLACK_SECONDS);
    double growth = raw - counter->raw, wrapped = growth + UINT32_MAX + 1;
    bool fits_a_restart = raw <= most;

    if (restarted && fits_a_restart)
        return raw;
    if (growth >= 0)
        return growth <= most ? growth : 0;
    if (kind->wraps && counter->raw <= UINT32_MAX && wrapped <= most)
        return wrapped;
    return fits_a_restart ? raw : 0;
}

double wg_counter_advance(struct wg_counter *counter, const struct wg_counter_kind *kind,
                          uint64_t raw, uint64_t now_ns, bool restarted)
{
    if (raw == WG_UNKNOWN)
        return NAN;

    wg_counter_add(counter,
                   counter->known ? plausible_growth(counter, kind, (double)raw, now_ns, restarted)
                                  : 0,
                   now_ns);
    counter->raw = (double)raw;
    return counter->total * kind->unit;
}
