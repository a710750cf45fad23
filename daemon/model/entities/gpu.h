/* Holds a GPU and its readings. The model owns each GPU, and the GPU owns its partitions. */
#pragma once

#include "daemon/model/entities/collector.h"
#include "wavegauge/counter.h"
#include "wavegauge/log_records.h"

/* What this boot's kernel log holds against one address. */
struct wg_gpu_log {
    struct wg_record_log_state state;

    /* These are the recent lines about its faults, oldest first. They name no process or user. */
    struct wg_record_log_line lines[WG_MAX_LOG_LINES];
    size_t line_count;
};

static inline bool wg_has_logged(const struct wg_gpu_log *log, enum wg_logged_fault fault)
{
    return log->state.since_wall_ns[fault] != 0;
}

/* One series of a device reading. */
struct wg_reading_series {
    struct wg_counter counter; /* A gauge uses only `raw`. */
    const struct wg_collector_state *state;
    uint32_t run;        /* This is the low half of the last run that had it. */
    uint32_t strings_at; /* Its label values start here, packed as in the record. */
    uint16_t values_size;
};

/* These are the readings of one GPU, or of the host. They make up most of a scrape, so they lie in
 * the order in which they are served. */
struct wg_readings {
    uint64_t version; /* It changes when a series comes or goes. */
    struct wg_reading_series *series;
    size_t capacity;
    uint16_t starts[WG_READING_COUNT + 1]; /* Each reading's series begin here. */
    struct wg_buffer strings;
};

enum wg_gpu_state {
    WG_GPU_ACTIVE,
    WG_GPU_SUSPENDED,
    WG_GPU_RESETTING,
    WG_GPU_UNRESPONSIVE,
    WG_GPU_LOST,
    WG_GPU_STATE_COUNT,
};

/* The finding firmware_dead waits as long. */
#define WG_DEAD_FIRMWARE_SECONDS 20

/* This says what has happened to a GPU since the driver took it. An event is its number, or 0. */
struct wg_gpu_lifecycle {
    uint64_t firmware_silent_ns; /* The sensors have been empty since a timeout then, or 0. */
    bool firmware_dead;          /* That has lasted for WG_DEAD_FIRMWARE_SECONDS. */
    uint64_t reset_ns;           /* The latest reset began then, or it is 0. */
    uint64_t reset_event, absence_event, repartition_event;
    uint64_t overruled_until_ns; /* The probe said so, but the log ended the reset earlier. */

    /* These are as they were last seen. */
    bool was_present, was_resetting;
    uint32_t incarnation;
    unsigned nodes, nodes_before;
};

struct wg_gpu {
    struct wg_entity entity;
    double info, up;
    double state; /* enum wg_gpu_state */
    double events[WG_EVENT_KIND_COUNT], last_event_seconds[WG_EVENT_KIND_COUNT];
    struct wg_readings readings;

    struct wg_counter event_counters[WG_EVENT_KIND_COUNT];
    struct wg_record_gpu record;
    struct wg_record_identity identity;
    bool present;            /* Our driver has it. */
    enum wg_binding binding; /* This says who has it otherwise. */
    bool was_bound;          /* It has been present at some time since the start. */
    uint64_t bound_ns;       /* The driver last took it then, or 0 for before the start. */
    bool stuck;
    uint64_t resetting_until_ns;
    struct wg_gpu_lifecycle lifecycle;
    struct wg_gpu_log log;

    struct wg_partition *partitions[WG_MAX_PARTITIONS]; /* It keeps all that it has ever had. */
    struct wg_collector_state collector_states[WG_COLLECTOR_COUNT];
};

/* Returns whether the kernel says that the GPU is out of service. */
static inline bool wg_gpu_has_failed(const struct wg_gpu *gpu)
{
    return gpu->record.wake_failed || wg_has_logged(&gpu->log, WG_LOGGED_LOST) ||
           wg_has_logged(&gpu->log, WG_LOGGED_RESET_FAILED) ||
           wg_has_logged(&gpu->log, WG_LOGGED_RESUME_FAILED) ||
           wg_has_logged(&gpu->log, WG_LOGGED_PCIE_FAILED) ||
           wg_has_logged(&gpu->log, WG_LOGGED_HALTED);
}

static inline bool wg_gpu_is_dead(const struct wg_gpu *gpu)
{
    return wg_gpu_has_failed(gpu) || gpu->lifecycle.firmware_dead;
}

static inline bool wg_gpu_answers(const struct wg_gpu *gpu)
{
    return gpu->present && !gpu->stuck;
}
