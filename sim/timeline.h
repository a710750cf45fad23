/* Pure arithmetic on spans of time. Everything has a closed form, so no read depends on an earlier
 * one. */
#pragma once

#include "sim/scenario.h"

#define WG_SIM_FOR_EVER (UINT64_MAX / 4)

bool wg_sim_span_active(const struct wg_sim_span *span, uint64_t now);

/* These return how many times the span has begun, and ended. */
uint64_t wg_sim_span_begun(const struct wg_sim_span *span, uint64_t now);
uint64_t wg_sim_span_ended(const struct wg_sim_span *span, uint64_t now);

/* These return when the span last began and last ended, or 0 if it has not. */
uint64_t wg_sim_span_last_start(const struct wg_sim_span *span, uint64_t now);
uint64_t wg_sim_span_last_end(const struct wg_sim_span *span, uint64_t now);

/* Returns the time spent inside the span so far. */
uint64_t wg_sim_span_total(const struct wg_sim_span *span, uint64_t now);

/* Returns false only if the two are certain never to be active together. */
bool wg_sim_spans_may_overlap(const struct wg_sim_span *a, const struct wg_sim_span *b);

/* A smooth wave between -1 and 1 whose period and phase come from `seed`, and its integral in ms
 * from time 0. */
double wg_sim_wander(uint64_t seed, uint64_t now);
double wg_sim_wander_total(uint64_t seed, uint64_t now);
