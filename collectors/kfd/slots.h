/* What the two sources of slots share. */
#pragma once

#include "collectors/task.h"

/* Says that the run covers this partition, and that these are its occupied slots. */
void wg_add_slots(struct wg_run *run, const struct wg_record_partition *partition,
                  const struct wg_record_slot *slots, size_t count);

/* Whether the GPU's slots come from kfd/hqds, and not from its own register file. */
bool wg_slots_need_dump(const struct wg_context *context, const struct wg_view_gpu *gpu);
