/* Holds each collector's own status. The GPU or, for a host-wide collector, the model owns it. */
#pragma once

#include "daemon/model/entity.h"
#include "wavegauge/config.h"
#include "wavegauge/run.h"

/* The status of one collector on one GPU, or on the host. */
struct wg_collector_state {
    struct wg_entity entity;
    double info, up, age_seconds, errors;

    struct wg_gpu *gpu; /* It may be NULL. */
    enum wg_collector collector;
    enum wg_cause cause; /* It is WG_CAUSE_STUCK while the collector is stuck. */
    char *detail;        /* It may be NULL. */

    enum wg_cause run_cause;
    struct wg_window window;
    uint64_t period_ns;
    uint64_t good_ns;
    uint64_t runs;
    uint64_t error_count;
    bool reporting; /* It has run since its GPU last changed. */
    bool has_read;  /* Since then, a run has read all of its files. */
    bool failing;   /* Its last run failed, and not because of a reset. */
    bool skipped;   /* Its last run found the GPU idle, asleep or in a reset. */
    bool current;   /* Its gauges may be served. */
};

static inline enum wg_status wg_status_of(const struct wg_collector_state *state)
{
    return wg_cause_describe(state->cause)->status;
}

/* One collector, over all GPUs. */
struct wg_collector_totals {
    struct wg_entity entity;
    double period_seconds, cpu_seconds, dropped_runs;
    enum wg_collector collector;
    bool at_work; /* It reads at least one GPU. */
};
