#pragma once

#include "daemon/model/incoming.h"

void wg_collector_states_init(struct wg_collector_state *collector_states, struct wg_gpu *gpu,
                              uint64_t now_ns);
void wg_collector_states_release(struct wg_collector_state *collector_states);
void wg_collector_state_begin_run(struct wg_incoming_run *incoming);
void wg_collector_state_set_detail(struct wg_collector_state *state, const char *text);
struct wg_collector_state *wg_collector_states_set_stuck(struct wg_model *model, uint8_t gpu_index,
                                                         enum wg_collector before,
                                                         enum wg_collector collector);
void wg_collector_states_check_time(const struct wg_model *model,
                                    struct wg_collector_state *collector_states);
void wg_collector_states_settle(struct wg_model *model);

/* Whether a collector of the partition's GPU reads nothing and yet misses nothing, so that its
 * counters stay. It also finds a GPU idle when its queues could not be listed. */
static inline bool wg_collector_skips(const struct wg_model *model,
                                      const struct wg_partition *partition,
                                      enum wg_collector collector)
{
    const struct wg_collector_state *state = &partition->gpu->collector_states[collector];

    return state->current && state->skipped && wg_is_fresh(model, &partition->scan) &&
           !partition->queues_unknown;
}
