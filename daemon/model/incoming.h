#pragma once

#include "daemon/model/entities.h"

/* A run being applied. */
struct wg_incoming_run {
    struct wg_model *model;
    struct wg_collector_state *state;
    struct wg_gpu *gpu; /* NULL for a host-wide run */
    struct wg_window window;
    struct wg_run_reader reader;
};

/* These give NULL for what does not exist, is not the run's, or has changed since the run began. */
struct wg_gpu *wg_incoming_gpu(const struct wg_incoming_run *incoming, uint8_t gpu_index);
struct wg_partition *wg_incoming_partition(const struct wg_incoming_run *incoming,
                                           uint8_t gpu_index, uint8_t number);

/* Each partition that exists, from `*cursor`, which starts at 0. */
struct wg_partition *wg_next_partition(const struct wg_incoming_run *incoming, size_t *cursor);
