/* The copy engines' slots through amdgpu_regs2. Errors are those of regs2.h. */
#pragma once

#include "hw/gfx/regs2.h"

/* The occupied slots of one of a partition's engines, and how many there are. An empty slot costs
 * one access. No bank may be selected: see wg_regs2_select_none. */
int wg_regs2_read_sdma_engine(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                              unsigned engine,
                              struct wg_record_sdma_slot ret[WG_SDMA_SLOTS_PER_ENGINE]);
