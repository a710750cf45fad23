/* Declares what the model holds. The model owns every entity, and later stages only read them.
 * Fields of type double are served as they stand, with NAN for absent. The other fields are the
 * facts from which wg_model_settle works them out. */
#pragma once

#include <math.h>
#include <string.h>

#include "daemon/model/entities/collector.h"
#include "daemon/model/entities/event.h"
#include "daemon/model/entities/gpu.h"
#include "daemon/model/entities/partition.h"
#include "daemon/model/entities/process.h"
#include "daemon/model/entities/workload.h"

struct wg_model {
    struct wg_entity entity;
    double build_info, gpu_count;
    double cpu_seconds, resident_bytes, open_fds, start_seconds;
    double node_events[WG_EVENT_KIND_COUNT];
    double gpus_present; /* It leaves out those that have left the bus. */
    struct wg_readings readings;

    /* These list what there is to show at this moment, in order and without limit. */
    struct wg_list served[WG_ENTITY_KIND_COUNT];

    const struct wg_config *config;
    const char *backend;
    uint64_t now_ns, wall_ns;
    bool ready;
    bool gpus_listed;     /* The topology has been read, so a further GPU is a new one. */
    bool one_shot;        /* It serves once, as for `dump`, so sums include the past. */
    bool processes_known; /* The processes that are served are all that there are. */

    uint32_t incarnation;
    struct wg_gpu *gpus[WG_MAX_GPUS]; /* They are by GPU index. */
    struct wg_list gpus_by_address;
    struct wg_collector_state collector_states[WG_COLLECTOR_COUNT];
    struct wg_collector_totals collectors[WG_COLLECTOR_COUNT];

    struct wg_list kfd_pids; /* These are KFD's processes, sorted by pid. */
    uint64_t kfd_pid_serial, complete_scans;

    /* This is the latest run of fdinfo that could tell which clients there are. */
    uint64_t clients_run, clients_ns;
    uint64_t newest_client_id;

    struct wg_window allocations; /* This is their latest listing, unless it failed. */
    bool allocations_watched;     /* An allocation that appears now has only just begun. */

    struct wg_list workloads;           /* They are sorted by kind and id. */
    struct wg_list partition_workloads; /* They are sorted by partition and workload. */
    struct wg_list users;               /* They are sorted by uid. */
    uint64_t partition_workloads_made;
    uint64_t retention_ns; /* A pair stays for this long after its workload has left. */

    struct wg_counter event_counters[WG_EVENT_KIND_COUNT]; /* These count events without a GPU. */
    struct wg_event_log events;

    struct wg_list logs;        /* Each address has a wg_gpu_log, which its GPU copies. */
    struct wg_gpu_log node_log; /* It has the lines that name no GPU. */
    bool log_has_backlog;
    bool log_pending; /* This boot's old lines have yet to be read, so a GPU may be dead. */
};

/* Counts the GPU's partitions that KFD has. */
static inline unsigned wg_gpu_count_nodes(const struct wg_gpu *gpu)
{
    unsigned count = 0;

    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++)
        count += gpu->partitions[i] && gpu->partitions[i]->exists &&
                 gpu->partitions[i]->record.gpu_id != 0;
    return count;
}

/* Returns NULL if no GPU has ever had this address. */
static inline const struct wg_gpu *wg_gpu_at(const struct wg_model *model, const char *pci)
{
    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        if (strcmp(gpu->record.pci, pci) == 0)
            return gpu;
    return NULL;
}

/* Orders partitions by their GPUs' addresses, and then by number. */
static inline int wg_partition_compare(const struct wg_partition *a, const struct wg_partition *b)
{
    return a->gpu != b->gpu ? strcmp(a->gpu->record.pci, b->gpu->record.pci)
                            : WG_ORDER(a->record.partition, b->record.partition);
}

static inline bool wg_is_fresh(const struct wg_model *model, const struct wg_window *window)
{
    return wg_window_holds(window, model->now_ns);
}

/* Returns whether the sampler's heartbeat is overdue. */
static inline bool wg_is_sampler_silent(const struct wg_model *model)
{
    return !wg_is_fresh(model, &model->collector_states[WG_COLLECTOR_TOPOLOGY].window);
}

/* Lists an entity among those that are served. */
static inline void wg_serve(struct wg_model *model, enum wg_entity_kind kind, void *entity)
{
    wg_entity_identify(entity);
    wg_list_append(&model->served[kind], entity);
}
