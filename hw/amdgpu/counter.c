#include "hw/amdgpu/counter.h"

#include <math.h>

/* The firmware samples on its own clock, and a table may be older than the read. */
#define CLOCK_TOLERANCE 1.1
#define SLACK_SECONDS 1.0

static uint64_t increase(const struct wg_counter *counter, const struct wg_counter_kind *kind,
                         uint64_t raw, uint64_t now_ns, bool restarted)
{
    double elapsed = wg_seconds(now_ns - counter->read_ns);
    double most = kind->max_per_second * (elapsed * CLOCK_TOLERANCE + SLACK_SECONDS);
    bool fits_a_restart = (double)raw <= most;

    if (restarted && fits_a_restart)
        return raw;

    if (raw >= counter->raw)
        return (double)(raw - counter->raw) <= most ? raw - counter->raw : 0;

    uint32_t wrapped = (uint32_t)(raw - counter->raw);
    if (kind->wraps && counter->raw <= UINT32_MAX && wrapped <= most)
        return wrapped;

    return fits_a_restart ? raw : 0;
}

double wg_counter_advance(struct wg_counter *counter, const struct wg_counter_kind *kind,
                          uint64_t raw, uint64_t now_ns, bool restarted)
{
    if (raw == WG_UNKNOWN)
        return NAN;

    if (counter->known)
        counter->total += increase(counter, kind, raw, now_ns, restarted);

    counter->raw = raw;
    counter->read_ns = now_ns;
    counter->known = true;
    return (double)counter->total * kind->unit;
}
