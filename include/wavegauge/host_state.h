/* What a rank's process does on the host, and the records that carry it. hw/proc/host_watch.c
 * decides the state, and docs/findings.md gives the evidence for each. */
#pragma once

#include "wavegauge/base.h"

#define WG_NO_RANK UINT32_MAX

/* Among several processes, a later state outweighs an earlier one. */
enum wg_host_state {
    WG_HOST_OOM_KILLED, /* Only the kernel log tells of this one. */
    WG_HOST_SLEEPING,
    WG_HOST_BLOCKED,
    WG_HOST_STOPPED,
    WG_HOST_UNKNOWN,
    WG_HOST_RUNNING,
    WG_HOST_IO,
    WG_HOST_THROTTLED,
    WG_HOST_STATE_COUNT,
};

/* The list ends with a NULL. */
extern const char *const wg_host_state_names[];

/* Returns WG_HOST_UNKNOWN for a name that is not in the list. */
enum wg_host_state wg_host_state_named(const char *name);

/* Says the state as the end of "it is ...". */
const char *wg_host_state_words(enum wg_host_state state);

/* Takes a state as the model serves it, where NAN is unknown. */
static inline bool wg_host_state_is_work(double state)
{
    return state >= WG_HOST_RUNNING;
}

/* A process with a compute queue on one partition. */
struct wg_record_rank {
    uint64_t start_ticks; /* 0 if unknown */
    uint32_t pid;
    uint32_t rank; /* from its environment, or WG_NO_RANK */
    uint8_t gpu;
    uint8_t partition;
    uint8_t state; /* enum wg_host_state */
};

/* The kernel has killed this process for want of memory. It comes once, as an event does. */
struct wg_record_oom_kill {
    uint32_t pid;
    uint8_t by_cgroup; /* The limit was its cgroup's, and not the node's. */
};
