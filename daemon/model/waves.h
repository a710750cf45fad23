#pragma once

#include "daemon/model/incoming.h"

void wg_apply_waves(struct wg_incoming_run *incoming);
void wg_waves_note_no_queue(struct wg_partition *partition, uint64_t at_ns);
void wg_join_waves(struct wg_partition *partition, bool is_new);
