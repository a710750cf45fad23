/* What this boot's kernel log holds against one address. */
#pragma once

#include "wavegauge/log_records.h"

struct wg_gpu_log {
    struct wg_record_log_state state;

    /* These are the recent lines about its faults, oldest first. They name no process or user. */
    struct wg_record_log_line lines[WG_MAX_LOG_LINES];
    size_t line_count;
};

static inline bool wg_has_logged(const struct wg_gpu_log *log, enum wg_logged_fault fault)
{
    return log->state.since_wall_ns[fault] != 0;
}
