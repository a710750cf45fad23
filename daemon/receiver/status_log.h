/* Logs what changes in the model: each problem once, and its end. The receiver owns the log, which
 * starts zeroed. */
#pragma once

#include "daemon/model/entities.h"

struct wg_logged_collector {
    uint64_t problem; /* This is a hash of the last problem that was logged. */
    uint64_t problem_ns;
    uint64_t causes_explained; /* Each lasting condition has a bit. */
    uint8_t ongoing;           /* This is the problem's cause, or WG_CAUSE_NONE. */
    bool ongoing_was_logged;
};

struct wg_status_log {
    bool in_pod;
    struct wg_logged_collector collector_states[1 + WG_MAX_GPUS]
                                               [WG_COLLECTOR_COUNT]; /* The host's come first. */
    uint8_t gpu_states[WG_MAX_GPUS];
};

void wg_status_log_collector(struct wg_status_log *status_log,
                             const struct wg_collector_state *state, uint64_t now_ns);
void wg_status_log_gpus(struct wg_status_log *status_log, const struct wg_model *model);
