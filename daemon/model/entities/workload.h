/* A workload is a job, pod, container, unit or user. The model owns workloads and pairs, and a pair
 * owns its containers. */
#pragma once

#include "daemon/model/usage.h"
#include "wavegauge/counter.h"
#include "wavegauge/host_state.h"
#include "wavegauge/list.h"

/* What is known of a process, or of a pair's processes, on the host. */
struct wg_host_side {
    enum wg_host_state state;
    uint32_t rank;     /* It may be WG_NO_RANK. */
    uint32_t pid;      /* This process is in the state; 0 if none has been seen. */
    uint64_t since_ns; /* The state was first seen then. */
    uint64_t seen_ns;  /* It was last seen then. */
};

/* The latest time that the kernel killed one of a pair's processes for memory. */
struct wg_oom_kill {
    struct wg_host_side victim;
    bool by_cgroup;
};

/* What a workload's allocation file says, or last said. Times are those of the model's `now_ns`. */
struct wg_allocation {
    uint64_t began_ns, ended_ns; /* These are when the file was first seen, and first missed. */
    bool is_open;                /* The file is there. */
    bool has_ended;              /* The file is known to have been removed. */
    bool is_partial;             /* The workload may have been given more than we know of. */
    bool started_after_daemon;
    bool names_user;
    uint64_t run;         /* The latest run that named the file. */
    uint64_t expired_run; /* The latest run that found the file expired, or 0. */
    char packed[WG_JOB_NAMES_SIZE];
};

struct wg_workload {
    struct wg_entity entity;
    double info, job_info, alias_info;

    enum wg_workload_kind kind;
    uint32_t uid;
    const char *user; /* It is NULL while the name is unknown. The other names are then empty. */
    const char *id, *pod_namespace, *pod_name, *job_name, *account, *queue, *array_id, *alias;
    struct wg_allocation *allocation; /* It is NULL if no file has ever named the workload. */

    /* Each process, pair and open allocation holds one. Without any, the workload is freed. */
    size_t references;
};

/* A user or a unit may run several things that have nothing to do with each other. */
static inline bool wg_workload_is_one_job(const struct wg_workload *workload)
{
    return workload->kind != WG_WORKLOAD_UNKNOWN && workload->kind != WG_WORKLOAD_USER &&
           workload->kind != WG_WORKLOAD_UNIT;
}

/* A pod's container that has been given a partition. */
struct wg_container {
    struct wg_entity entity;
    double allocated;

    const struct wg_partition_workload *pair;
    uint64_t granted_run;
    char name[WG_CONTAINER_NAME_SIZE];
};

/* An ended pair stays this long, so that a scrape sees its last counts and a next step goes on. */
#define WG_RETENTION_NS (300 * WG_SECOND)

/* A workload on one partition, which the code calls a pair. */
struct wg_partition_workload {
    struct wg_entity entity;
    double usage[WG_USAGE_COUNT];
    double processes, allocated;

    struct wg_partition *partition;
    struct wg_workload *workload;
    uint64_t occupied_ns; /* When the pair was last live. */
    uint64_t serial;      /* Pairs are numbered in order of arrival. */
    size_t members;
    struct wg_counter counters[WG_USAGE_COUNT];
    bool incomplete[WG_USAGE_COUNT]; /* A member's value is unknown at this moment. */
    double longest_eviction_seconds; /* It covers those that the present scan found ended. */

    size_t ranks; /* This counts the processes that `host` sums up. */
    struct wg_host_side host;
    struct wg_oom_kill oom_kill;

    bool is_allocated;
    uint64_t granted_run;
    struct wg_list containers; /* They are sorted by name. */
};

/* A pair that is not live has ended, and stays for a while with its counters. */
static inline bool wg_partition_workload_is_live(const struct wg_partition_workload *pair)
{
    return pair->members > 0 || pair->is_allocated;
}
