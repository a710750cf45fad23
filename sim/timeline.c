#include "sim/timeline.h"

uint64_t wg_sim_span_begun(const struct wg_sim_span *span, uint64_t now)
{
    if (span->for_ms == 0 || now < span->from_ms)
        return 0;
    return span->every_ms ? (now - span->from_ms) / span->every_ms + 1 : 1;
}

uint64_t wg_sim_span_ended(const struct wg_sim_span *span, uint64_t now)
{
    return now < span->for_ms ? 0 : wg_sim_span_begun(span, now - span->for_ms);
}

bool wg_sim_span_active(const struct wg_sim_span *span, uint64_t now)
{
    if (now < span->from_ms)
        return false;

    uint64_t since = now - span->from_ms;
    return (span->every_ms ? since % span->every_ms : since) < span->for_ms;
}

uint64_t wg_sim_span_last_start(const struct wg_sim_span *span, uint64_t now)
{
    uint64_t begun = wg_sim_span_begun(span, now);

    return begun ? span->from_ms + (begun - 1) * span->every_ms : 0;
}

uint64_t wg_sim_span_last_end(const struct wg_sim_span *span, uint64_t now)
{
    uint64_t ended = wg_sim_span_ended(span, now);

    return ended ? span->from_ms + (ended - 1) * span->every_ms + span->for_ms : 0;
}

uint64_t wg_sim_span_total(const struct wg_sim_span *span, uint64_t now)
{
    uint64_t total = wg_sim_span_ended(span, now) * span->for_ms;

    if (wg_sim_span_active(span, now))
        total += now - wg_sim_span_last_start(span, now);
    return total;
}

bool wg_sim_spans_may_overlap(const struct wg_sim_span *a, const struct wg_sim_span *b)
{
    if (a->every_ms != b->every_ms)
        return true;

    const struct wg_sim_span *first = a->from_ms <= b->from_ms ? a : b;
    const struct wg_sim_span *second = first == a ? b : a;
    uint64_t lead = second->from_ms - first->from_ms;
    if (a->every_ms == 0)
        return lead < first->for_ms;

    lead %= a->every_ms;
    return lead < first->for_ms || lead + second->for_ms > a->every_ms;
}

static uint64_t period_of(uint64_t seed)
{
    return 17000 + wg_mix(seed) % 40000;
}

/* The position within the period, from -1 to 1. */
static double phase_of(uint64_t seed, uint64_t now)
{
    uint64_t period = period_of(seed);

    return 2.0 * (double)((now + wg_mix(~seed) % period) % period) / (double)period - 1;
}

/* Two parabolas are near enough to a sine, and their integral is a polynomial. */
double wg_sim_wander(uint64_t seed, uint64_t now)
{
    double x = phase_of(seed, now);

    return 4 * x * (1 - (x < 0 ? -x : x));
}

static double antiderivative(double x)
{
    return 2 * x * x - 4.0 / 3 * x * x * (x < 0 ? -x : x);
}

double wg_sim_wander_total(uint64_t seed, uint64_t now)
{
    return (antiderivative(phase_of(seed, now)) - antiderivative(phase_of(seed, 0))) *
           (double)period_of(seed) / 2;
}
