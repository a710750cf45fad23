/* What the model holds. Fields of type double are served as they stand, with NAN for absent; the
 * rest are the facts from which wg_model_settle works them out. */
#pragma once

#include <math.h>

#include "daemon/model/history.h"
#include "daemon/model/labels.h"
#include "daemon/model/model.h"
#include "wavegauge/list.h"
#include "wavegauge/run.h"

#define WG_MOST_EVENTS 256

/* When something was read, and for how long it may be served. All zeroes is never. */
struct wg_window {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t expires_ns;
};

/* The status of one collector on one GPU, or on the host. */
struct wg_collector_state {
    struct wg_entity entity;
    double info, up, age_seconds, errors;

    struct wg_gpu *gpu; /* or NULL */
    enum wg_collector collector;
    enum wg_cause cause; /* WG_CAUSE_STUCK while it is */
    char *detail;        /* or NULL */

    enum wg_cause run_cause;
    struct wg_window window;
    uint64_t period_ns;
    uint64_t good_ns;
    uint64_t runs;
    uint64_t error_count;
    bool reporting; /* it has run since its GPU last changed */
    bool failing;   /* its last run failed, and not because of a reset */
    bool current;   /* its gauges may be served */
};

/* One collector, over all GPUs. */
struct wg_collector_totals {
    struct wg_entity entity;
    double period_seconds, cpu_seconds, dropped_runs;
    enum wg_collector collector;
};

/* One series of a device reading. */
struct wg_reading_series {
    double raw;
    double before_restarts;
    const struct wg_collector_state *state;
    uint32_t run;        /* the low half of the collector state's that last had it */
    uint32_t strings_at; /* its label values as in the record, and then its label text */
    uint16_t values_size, text_size;
};

/* Those of one GPU, or of the host. Most of a scrape is these, so they lie in the order in which
 * they are served. */
struct wg_readings {
    struct wg_reading_series *series;
    size_t capacity;
    uint16_t starts[WG_READING_COUNT + 1]; /* of each reading's series */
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

struct wg_gpu {
    struct wg_entity entity;
    double info, up;
    double state; /* enum wg_gpu_state */
    double events[WG_EVENT_KIND_COUNT], last_event_seconds[WG_EVENT_KIND_COUNT];
    struct wg_readings readings;

    struct wg_record_gpu record;
    struct wg_record_identity identity;
    bool present;
    bool stuck;
    uint64_t resetting_until_ns;

    struct wg_partition *partitions[WG_MAX_PARTITIONS]; /* any that it has ever had */
    struct wg_collector_state collector_states[WG_COLLECTOR_COUNT];
};

/* An array of records that waits for a later scan of the processes. Only that scan can show that
 * no queue changed hands during the read. */
struct wg_sample {
    struct wg_window window;
    struct wg_buffer records;
};

struct wg_samples {
    struct wg_sample latest, previous, confirmed;
};

struct wg_partition {
    struct wg_entity entity;
    double info, compute_units, wave_capacity;
    double queues[WG_QUEUE_TYPE_COUNT], queue_slots[WG_QUEUE_TYPE_COUNT];
    double processes, vmid_slots;
    double oversubscribed[WG_OVER_COUNT], oversubscribed_exact, oversubscribed_seconds;
    double evicted_seconds;
    double waves_in_flight, wave_resolution, wave_seconds, wave_sampled_seconds;
    double slots_occupied, backlog_bytes, backlog_max_ratio, slots_waiting;

    struct wg_gpu *gpu;
    struct wg_record_partition record; /* without a KFD node, only its number */
    bool exists;

    struct wg_list process_list; /* by pid */
    struct wg_list clients;      /* by id */

    struct wg_window scan; /* of the processes */
    uint32_t queue_counts[WG_QUEUE_TYPE_COUNT];
    uint32_t context_count;
    bool queues_unknown;
    uint64_t queues_changed_ns;

    struct wg_window runlist;
    struct wg_record_runlist verdict;
    struct wg_window judged; /* when it was last found oversubscribed or not */
    bool was_oversubscribed;
    uint64_t episode; /* the number of its latest event, plus one */

    struct wg_window waves;
    uint64_t wave_samples;
    uint32_t resolution;
    double unowned_waves;
    struct wg_samples queue_waves, slots, doorbells;
    bool counts_packets; /* its slots' pointers do not wrap */

    struct wg_history history;
};

/* What a process or a workload uses of one partition. */
struct wg_usage {
    double waves_in_flight, queues[WG_QUEUE_TYPE_COUNT], vram_bytes;
    double evicted, backlog_packets, no_progress_seconds;

    /* The counters. */
    double wave_seconds, sdma_seconds, page_faults, evicted_seconds, dispatched_packets;
    double engine_seconds[WG_ENGINE_COUNT];
};

struct wg_workload {
    struct wg_entity entity;
    double info;

    enum wg_workload_kind kind;
    const char *id, *pod_namespace, *pod_name;
    uint32_t uid;
    const char *user; /* or NULL */
    size_t references;
    bool has_partition_workload;
    char strings[];
};

/* A workload on one partition. */
struct wg_partition_workload {
    struct wg_entity entity;
    struct wg_usage usage;
    double processes;

    struct wg_partition *partition;
    struct wg_workload *workload;
    uint64_t occupied_ns; /* when it last had a process */
    size_t members;
    bool waves_failed, evicted_unknown, progress_unknown; /* of a member */
};

/* A source's own count, and what has been made of it. */
struct wg_tally {
    uint64_t raw;
    double total;
    bool known;
};

/* How far one queue has come. */
struct wg_progress {
    uint64_t consumed_dwords;
    uint64_t stalled_since_ns; /* 0 without a backlog */
    uint64_t seen_ns;
    uint32_t doorbell;
    uint32_t read_pointer;
};

/* A process on one partition. */
struct wg_partition_process {
    struct wg_entity entity;
    struct wg_usage usage;
    double info;

    struct wg_partition *partition;
    struct wg_workload *workload;
    struct wg_partition_workload *partition_workload; /* NULL unless it has a queue or memory */
    bool has_series;
    bool listed;
    uint64_t mentioned_ns;

    uint64_t start_ticks;
    uint32_t pid, uid, pasid;
    const char *user; /* or NULL */
    char comm[16];

    struct wg_record_partition_process kfd; /* zeroes unless in_kfd */
    bool in_kfd;
    uint64_t kfd_run;
    struct wg_tally evicted_ms, page_faults, sdma_us;

    uint64_t client_run; /* the run of fdinfo that named it */
    double client_vram_bytes;
    bool owns_device;

    uint64_t wave_sample;
    double sampled_waves;
    double integrated_waves; /* the sample at which its integral stands, and when that was read */
    uint64_t integrated_ns;
    uint64_t runlist_ns; /* the start of the read that said whether it is evicted */
    bool evicted;

    uint32_t named_queues; /* by the confirmed doorbells */
    bool named;            /* all of them are */
    double joined_backlog_packets;
    struct wg_progress *progress;
    size_t progress_count, progress_capacity;
};

struct wg_event {
    struct wg_record_event record;
    int partition;             /* or -1 */
    bool ours;                 /* an episode of oversubscription, and not a line of the kernel's */
    uint64_t start_ns, end_ns; /* of an episode; the end is 0 while it lasts */
};

struct wg_model {
    struct wg_entity entity;
    double build_info, gpu_count, omitted_processes;
    double cpu_seconds, resident_bytes, open_fds, start_seconds;
    struct wg_readings readings;

    /* What has series, in the order in which it is served. */
    struct wg_list served[WG_ENTITY_KIND_COUNT];

    const struct wg_config *config;
    const char *backend;
    uint64_t now_ns, wall_ns;
    bool ready;

    uint32_t incarnation;
    struct wg_gpu *gpus[WG_MAX_GPUS]; /* by GPU index */
    struct wg_list gpus_by_address;
    struct wg_collector_state collector_states[WG_COLLECTOR_COUNT];
    struct wg_collector_totals collectors[WG_COLLECTOR_COUNT];

    struct wg_list workloads;           /* by kind and id */
    struct wg_list partition_workloads; /* by partition and workload */
    struct wg_list users;               /* by uid */
    size_t processes_with_series, partition_workloads_with_series;

    struct wg_event *events[WG_MOST_EVENTS];
    uint64_t event_count;
};

static inline bool wg_is_fresh(const struct wg_model *model, const struct wg_window *window)
{
    return window->expires_ns != 0 && model->now_ns <= window->expires_ns;
}

static inline bool wg_gpu_answers(const struct wg_gpu *gpu)
{
    return gpu->present && !gpu->stuck;
}

/* What is served of a series, or NAN. */
static inline double wg_series_value(const struct wg_reading_series *series, bool is_counter)
{
    const struct wg_collector_state *state = series->state;
    bool in_last_run = series->run == (uint32_t)state->runs;

    /* A counter that stood still through a failure would be taken for a rate of 0. */
    if (is_counter)
        return in_last_run || !state->failing ? series->before_restarts + series->raw : NAN;
    return in_last_run && state->current ? series->raw : NAN;
}

/* A record's index into one of these gives its label. Each ends with a NULL. */
extern const char *const wg_gpu_state_names[];
extern const char *const wg_queue_type_names[];
extern const char *const wg_oversubscription_names[];
extern const char *const wg_engine_names[];
extern const char *const wg_event_kind_names[];
extern const char *const wg_workload_kind_names[];

/* The slots to show for a partition: the confirmed ones where it has them. */
size_t wg_partition_slots(const struct wg_model *model, const struct wg_partition *partition,
                          const struct wg_record_slot **ret);

/* For one of those slots: its owner or NULL, and for how long it has not moved or NAN. */
const struct wg_partition_process *wg_slot_owner(const struct wg_model *model,
                                                 const struct wg_partition *partition,
                                                 const struct wg_record_slot *slot,
                                                 double *ret_no_progress_seconds);

#define WG_PACKET_DWORDS 16
