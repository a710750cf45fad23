/* A KFD node, or a whole device that has none. */
#pragma once

#include "daemon/model/entity.h"
#include "daemon/model/history.h"
#include "daemon/model/samples.h"
#include "wavegauge/counter.h"
#include "wavegauge/list.h"
#include "wavegauge/run.h"

struct wg_partition {
    struct wg_entity entity;
    double info, compute_units, wave_capacity;
    double memory_used_bytes, memory_size_bytes;
    double queues[WG_QUEUE_TYPE_COUNT], queue_slots[WG_QUEUE_TYPE_COUNT];
    double processes, vmid_slots;
    double oversubscribed[WG_OVER_COUNT], oversubscribed_exact, oversubscribed_seconds;
    double evicted_seconds;
    double waves_in_flight, wave_resolution, wave_seconds, wave_sampled_seconds;
    double slots_occupied, backlog_bytes, backlog_max_ratio, slots_waiting;
    double sdma_slots_occupied, sdma_backlog_bytes;

    struct wg_gpu *gpu;
    struct wg_record_partition record; /* without a KFD node, only its number */
    bool exists;

    struct {
        struct wg_counter oversubscribed, evicted, waves, sampled;
    } counters;

    struct wg_list process_list; /* by pid */
    struct wg_list clients;      /* by id */

    struct wg_window scan; /* of the processes */
    uint32_t queue_counts[WG_QUEUE_TYPE_COUNT];
    uint32_t context_count;
    bool queues_unknown, eviction_unknown;
    uint64_t queues_changed_ns;

    struct wg_window runlist;
    struct wg_record_runlist runlist_record;
    struct wg_window oversubscription_read; /* when it was last found oversubscribed or not */
    bool was_oversubscribed;
    uint64_t episode; /* the number of its latest event, plus one */

    struct wg_window waves;
    uint64_t wave_samples;
    uint32_t resolution;
    double unowned_waves;
    struct wg_samples queue_waves, slots, sdma_slots, doorbells;
    bool counts_packets; /* its slots' pointers do not wrap */

    struct wg_history history;
};
