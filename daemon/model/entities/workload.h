/* A job, pod, container, unit or user. */
#pragma once

#include "daemon/model/entities/usage.h"
#include "daemon/model/entity.h"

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
    uint64_t occupied_ns; /* when it was last live */
    uint64_t serial;      /* in order of arrival */
    size_t members;
    struct wg_counter counters[WG_USAGE_COUNTERS];
    bool unwatched[WG_USAGE_COUNTERS];                    /* of a member, at this moment */
    bool waves_failed, evicted_unknown, progress_unknown; /* of a member */
};

/* One that is not live has ended there, and stays for a while with its counters. */
static inline bool wg_partition_workload_is_live(const struct wg_partition_workload *pair)
{
    return pair->members > 0;
}
