#pragma once

#include "daemon/model/entities.h"

void wg_events_start(struct wg_gpu *gpu);
void wg_take_event(struct wg_model *model, const struct wg_record_event *record);
void wg_episode_begin(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns);
void wg_episode_end(struct wg_model *model, const struct wg_partition *partition, uint64_t at_ns);
