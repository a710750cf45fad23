#include "wavegauge/host_state.h"

#include <string.h>

const char *const wg_host_state_names[] = {
    "oom_killed", "sleeping", "blocked", "stopped", "unknown", "running", "io", "throttled", NULL,
};
_Static_assert(WG_ARRAY_LEN(wg_host_state_names) == WG_HOST_STATE_COUNT + 1, "each has a name");

enum wg_host_state wg_host_state_named(const char *name)
{
    for (enum wg_host_state state = 0; state < WG_HOST_STATE_COUNT; state++)
        if (strcmp(name, wg_host_state_names[state]) == 0)
            return state;
    return WG_HOST_UNKNOWN;
}

const char *wg_host_state_words(enum wg_host_state state)
{
    static const char *const words[WG_HOST_STATE_COUNT] = {
        [WG_HOST_OOM_KILLED] = "killed for memory",
        [WG_HOST_SLEEPING] = "asleep",
        [WG_HOST_BLOCKED] = "blocked on storage or in a driver",
        [WG_HOST_STOPPED] = "stopped",
        [WG_HOST_UNKNOWN] = "unseen",
        [WG_HOST_RUNNING] = "busy on the CPU",
        [WG_HOST_IO] = "reading or writing",
        [WG_HOST_THROTTLED] = "throttled by its cgroup",
    };

    return words[state];
}
