#pragma once

#include "daemon/model/incoming.h"

void wg_apply_runlist(struct wg_incoming_run *incoming);
void wg_judge(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns);
void wg_verdict_settle(const struct wg_model *model, struct wg_partition *partition);
