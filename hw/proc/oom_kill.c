#include "hw/proc/oom_kill.h"

/* Other lines quote names that a user chooses, so the match is from the line's start. */
bool wg_oom_kill_parse(struct wg_span line, struct wg_record_oom_kill *ret)
{
    bool by_cgroup = wg_span_skip(&line, "Memory cgroup out of memory");
    uint64_t pid;

    if (!by_cgroup && !wg_span_skip(&line, "Out of memory"))
        return false;
    wg_span_skip(&line, " (oom_kill_allocating_task)");
    if (!wg_span_skip(&line, ": Killed process ") || wg_span_take_u64(&line, &pid) < 0 ||
        pid > UINT32_MAX || !wg_span_skip(&line, " ("))
        return false;

    *ret = (struct wg_record_oom_kill){ (uint32_t)pid, by_cgroup };
    return true;
}
