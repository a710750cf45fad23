/* Logs what changes in the model: each problem once, and its end. All zeroes is a new log.
 */
#pragma once

#include "daemon/model/entities.h"

struct wg_logged_collector {
    uint64_t problem; /* a hash of the last one that was logged */
    uint64_t problem_ns;
    uint64_t causes_explained; /* a bit for each lasting condition */
    uint8_t ongoing;           /* its cause, or WG_CAUSE_NONE */
    bool ongoing_was_logged;
};

struct wg_status_log {
    bool in_pod;
    struct wg_logged_collector collector_states[1 + WG_MAX_GPUS]
                                               [WG_COLLECTOR_COUNT]; /* the host's come first */
    uint8_t gpu_states[WG_MAX_GPUS];
};

void wg_status_log_collector(struct wg_status_log *status_log,
                             const struct wg_collector_state *state, uint64_t now_ns);
void wg_status_log_gpus(struct wg_status_log *status_log, const struct wg_model *model);
