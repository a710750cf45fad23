/* A partition is a KFD node, or a whole device that has none. Its GPU owns it, and it owns its
 * processes and clients. */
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
    struct wg_record_partition record; /* Without a KFD node, it has only the number. */
    bool exists;

    struct {
        struct wg_counter oversubscribed, evicted, waves, sampled;
    } counters;

    struct wg_list process_list; /* They are sorted by pid. */
    struct wg_list clients;      /* They are sorted by id. */

    struct wg_window scan; /* This is the latest scan of the processes. */
    uint32_t queue_counts[WG_QUEUE_TYPE_COUNT];
    uint32_t context_count;
    bool queues_unknown, eviction_unknown;
    uint64_t queues_changed_ns;

    struct wg_window runlist;
    struct wg_record_runlist runlist_record;
    struct wg_window oversubscription_read; /* This is when either answer was last found. */
    bool was_oversubscribed;
    uint64_t episode; /* This is the number of its latest event of oversubscription, or 0. */

    struct wg_window waves;
    uint64_t wave_samples;
    uint32_t resolution;
    double unowned_waves;
    struct wg_samples queue_waves, slots, sdma_slots, doorbells;
    bool counts_packets; /* Its slots' pointers do not wrap. */

    struct wg_history history;
};

/* Returns whether queues of this type have a count here, even one of 0. */
static inline bool wg_partition_offers(const struct wg_partition *partition,
                                       enum wg_queue_type type)
{
    return type == WG_QUEUE_COMPUTE || partition->record.queue_slots[type] > 0 ||
           partition->queue_counts[type] > 0;
}
