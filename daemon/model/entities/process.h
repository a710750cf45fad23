/* Holds a process as one partition knows it. The partition owns it, and it holds a reference to its
 * workload. */
#pragma once

#include "daemon/model/entities/workload.h"
#include "daemon/model/usage.h"
#include "wavegauge/counter.h"
#include "wavegauge/list.h"

/* How far one queue has come. A copy queue uses only `consumed`, `seen_ns` and `doorbell`. */
struct wg_progress {
    struct wg_counter consumed; /* It counts packets, or a copy queue's bytes. */
    uint64_t consumed_dwords;
    uint64_t stalled_since_ns; /* It is 0 without a backlog. */
    uint64_t seen_ns;
    uint32_t doorbell;
    uint32_t read_pointer;
    bool compared; /* It has been seen twice, so we know whether it moves. */
};

/* What the collector `rings` has seen of a process on one partition. */
struct wg_aql_progress {
    struct wg_record_aql record; /* This is the latest record. */
    uint64_t run;                /* This run had the record. */
    uint64_t still_since_ns;     /* No queue has advanced since then. */
    double packets;              /* It includes those of destroyed queues. */
    bool in_use;                 /* The usage was last settled from these. */
};

/* A process on one partition. */
struct wg_partition_process {
    struct wg_entity entity;
    double usage[WG_USAGE_COUNT];
    double info, task_info;

    struct wg_partition *partition;
    struct wg_workload *workload;
    struct wg_partition_workload *partition_workload; /* It needs a queue or memory. */
    bool listed;
    uint64_t mentioned_ns;

    uint64_t start_ticks;
    uint32_t pid, uid, pasid;
    const char *user; /* It is NULL while the name is unknown. */
    char comm[16];
    char step[16], task[16], container[WG_CONTAINER_NAME_SIZE]; /* Each may be empty. */

    struct wg_record_partition_process kfd; /* It is all zeroes unless `in_kfd`. */
    bool in_kfd;
    uint64_t kfd_run;
    uint64_t kfd_serial; /* It is its serial in `kfd_pids`, or 0 if KFD has never named it. */

    struct wg_counter counters[WG_USAGE_COUNT];
    bool started_after_daemon; /* Then all that it has used counts for its workload. */
    uint64_t first_seen_ns;

    uint64_t client_run; /* This run of fdinfo named it. */
    double client_vram_bytes, client_gtt_bytes;
    bool owns_device;

    uint64_t wave_sample;
    double sampled_waves;
    double integrated_waves; /* Its integral has reached this sample, which was read then. */
    uint64_t integrated_ns;
    uint64_t runlist_ns; /* The read that set `evicted` began then. */
    bool evicted;

    uint32_t named_queues;         /* The confirmed doorbells name this many. */
    bool named;                    /* They name all of its queues. */
    double mapped_backlog_packets; /* It is NAN unless its slots are known to be its own. */
    struct wg_list progress, sdma_progress; /* It owns them, and they are sorted by doorbell. */
    size_t sdma_mapped; /* These two are sums over the latest confirmed slots. */
    double sdma_backlog_bytes;
    struct wg_aql_progress *aql; /* It is NULL until its queues are first read. */

    struct wg_host_side host;
};
