#pragma once

#include "daemon/model/incoming.h"

void wg_apply_topology(struct wg_incoming_run *incoming);
void wg_gpu_settle(struct wg_model *model, struct wg_gpu *gpu);
void wg_gpu_free(void *item);
