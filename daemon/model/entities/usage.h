/* What a process or a workload uses of one partition. */
#pragma once

#include <math.h>

#include "wavegauge/counter.h"
#include "wavegauge/records.h"

struct wg_usage {
    double waves_in_flight, queues[WG_QUEUE_TYPE_COUNT], vram_bytes, gtt_bytes;
    double evicted, backlog_packets, no_progress_seconds, sdma_backlog_bytes;

    /* The counters. */
    double wave_seconds, sdma_seconds, page_faults, evicted_seconds, dispatched_packets;
    double sdma_command_bytes;
    double allocated_seconds, idle_seconds; /* of a workload only */
    double engine_seconds[WG_ENGINE_COUNT];
};

#define WG_USAGE_GAUGES (offsetof(struct wg_usage, wave_seconds) / sizeof(double))
#define WG_USAGE_VALUES (sizeof(struct wg_usage) / sizeof(double))
#define WG_USAGE_COUNTERS (WG_USAGE_VALUES - WG_USAGE_GAUGES)

/* Where the counter behind one of those fields is, in a process's or a workload's `counters`. */
#define WG_USED(field) (offsetof(struct wg_usage, field) / sizeof(double) - WG_USAGE_GAUGES)

/* Its fields as an array: the gauges, and then the counters. */
static inline double *wg_usage_values(struct wg_usage *usage)
{
    return (double *)(void *)usage;
}

/* Makes the first `count` values absent. */
static inline void wg_usage_clear(struct wg_usage *usage, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wg_usage_values(usage)[i] = NAN;
}
