/* What is known of a process, or of a pair's processes, on the host. */
#pragma once

#include "wavegauge/host_state.h"

struct wg_host_side {
    enum wg_host_state state;
    uint32_t rank;     /* or WG_NO_RANK */
    uint32_t pid;      /* of the process that is in this state; 0 if none has been seen */
    uint64_t since_ns; /* when the state was first seen */
    uint64_t seen_ns;  /* and last */
};

/* The latest time that the kernel killed one of a pair's processes for memory. */
struct wg_oom_kill {
    struct wg_host_side victim;
    bool by_cgroup;
};
