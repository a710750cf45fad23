/* A job, pod, container, unit or user. */
#pragma once

#include "daemon/model/entities/usage.h"
#include "daemon/model/entity.h"
#include "wavegauge/list.h"

/* What a workload's allocation file says, or last said. Times are those of the model's `now_ns`. */
struct wg_allocation {
    const char *names[WG_JOB_NAME_COUNT]; /* empty where the file has none */
    uint64_t began_ns, ended_ns;          /* when the file was first seen, and first missed */
    bool is_open;                         /* the file is there */
    bool has_ended;                       /* it is known to have been removed */
    bool is_partial;                      /* it may have been given more than we know of */
    bool started_after_daemon;            /* the file came while we watched */
    uint64_t run;                         /* the latest that named it */
    char packed[WG_JOB_NAMES_SIZE];
};

struct wg_workload {
    struct wg_entity entity;
    double info, job_info;

    enum wg_workload_kind kind;
    const char *id, *pod_namespace, *pod_name;
    uint32_t uid;
    const char *user;                 /* or NULL */
    struct wg_allocation *allocation; /* NULL if no file has ever named it */
    size_t references;
    bool has_partition_workload;
    char strings[];
};

/* Empty without an allocation. */
static inline const char *wg_workload_job_name(const struct wg_workload *workload,
                                               enum wg_job_name name)
{
    return workload->allocation ? workload->allocation->names[name] : "";
}

/* A pod's container that has been given a partition. */
struct wg_container {
    struct wg_entity entity;
    double allocated;

    const struct wg_partition_workload *pair;
    uint64_t granted_run;
    char name[WG_CONTAINER_NAME_SIZE];
};

/* A pair's time without work, whether it is allocated or only has a process. */
struct wg_rest {
    double total_seconds;
    double seconds, uncounted_seconds; /* of the present spell */
    double activity; /* a sum of its counters, at the latest listing of the allocations */
    bool is_quiet;   /* since the listing before that */
};

/* A workload on one partition. */
struct wg_partition_workload {
    struct wg_entity entity;
    struct wg_usage usage;
    double processes, allocated;

    struct wg_partition *partition;
    struct wg_workload *workload;
    uint64_t occupied_ns; /* when it was last live */
    uint64_t serial;      /* in order of arrival */
    size_t members;
    struct wg_counter counters[WG_USAGE_COUNTERS];
    bool unwatched[WG_USAGE_COUNTERS];                    /* of a member, at this moment */
    bool waves_failed, evicted_unknown, progress_unknown; /* of a member */

    bool is_allocated;
    uint64_t granted_run;
    struct wg_list containers; /* by name */
    struct wg_rest rest;
};

/* One that is not live has ended there, and stays for a while with its counters. */
static inline bool wg_partition_workload_is_live(const struct wg_partition_workload *pair)
{
    return pair->members > 0 || pair->is_allocated;
}
