#pragma once

#include "daemon/model/incoming.h"

void wg_apply_runlist(struct wg_incoming_run *incoming);
void wg_oversubscription_follow(struct wg_model *model, struct wg_partition *partition,
                                uint64_t at_ns);
void wg_oversubscription_settle(const struct wg_model *model, struct wg_partition *partition);
