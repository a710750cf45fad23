/* A process, as one partition knows it. */
#pragma once

#include "daemon/model/entities/workload.h"
#include "daemon/model/usage.h"
#include "wavegauge/counter.h"
#include "wavegauge/list.h"

/* How far one queue has come. A copy queue uses only `consumed`, `seen_ns` and `doorbell`. */
struct wg_progress {
    struct wg_counter consumed; /* packets, or a copy queue's bytes */
    uint64_t consumed_dwords;
    uint64_t stalled_since_ns; /* 0 without a backlog */
    uint64_t seen_ns;
    uint32_t doorbell;
    uint32_t read_pointer;
    bool compared; /* it has been seen twice, and so whether it moves is known */
};

/* What the collector `rings` has seen of a process on one partition. */
struct wg_aql_progress {
    struct wg_record_aql record; /* the latest */
    uint64_t run;                /* the run that had it */
    uint64_t still_since_ns;     /* since when no queue has advanced */
    double packets;              /* all that were seen consumed, by destroyed queues too */
    bool in_use;                 /* the usage was last settled from these */
};

/* A process on one partition. */
struct wg_partition_process {
    struct wg_entity entity;
    double usage[WG_USAGE_COUNT];
    double info, task_info;

    struct wg_partition *partition;
    struct wg_workload *workload;
    struct wg_partition_workload *partition_workload; /* NULL unless it has a queue or memory */
    bool listed;
    uint64_t mentioned_ns;

    uint64_t start_ticks;
    uint32_t pid, uid, pasid;
    const char *user; /* or NULL */
    char comm[16];
    char step[16], task[16], container[WG_CONTAINER_NAME_SIZE]; /* each may be empty */

    struct wg_record_partition_process kfd; /* zeroes unless in_kfd */
    bool in_kfd;
    uint64_t kfd_run;
    uint64_t kfd_serial; /* its serial in the roster, or 0 if KFD has never named it */

    struct wg_counter counters[WG_USAGE_COUNT];
    bool started_after_daemon; /* so all that it has done is news to the sums */
    uint64_t first_seen_ns;

    uint64_t client_run; /* the run of fdinfo that named it */
    double client_vram_bytes, client_gtt_bytes;
    bool owns_device;

    uint64_t wave_sample;
    double sampled_waves;
    double integrated_waves; /* the sample at which its integral stands, and when that was read */
    uint64_t integrated_ns;
    uint64_t runlist_ns; /* the start of the read that said whether it is evicted */
    bool evicted;

    uint32_t named_queues;         /* by the confirmed doorbells */
    bool named;                    /* all of them are */
    double mapped_backlog_packets; /* It is NAN unless its slots are known to be its own. */
    struct wg_list progress, sdma_progress; /* It owns them, and they are sorted by doorbell. */
    size_t sdma_mapped; /* These two are sums over the latest confirmed slots. */
    double sdma_backlog_bytes;
    struct wg_aql_progress *aql; /* NULL until they are first read */

    struct wg_host_side host;
};
