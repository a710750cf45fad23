/* Adds the compute slots and the copy engines' slots to a run of the hqd collector, from either
 * source. A partition that a run leaves out is unknown. A failure at the copy engines does not cost
 * the compute slots. */
#pragma once

#include "collectors/task.h"
#include "hw/gfx/regs2.h"

/* Says that the run covers this partition, in a record of either type of scan. */
static inline void wg_add_scan(struct wg_run *run, enum wg_record_type type,
                               const struct wg_record_partition *partition)
{
    wg_run_add(run, type, &(struct wg_record_scan){ 0, partition->gpu, partition->partition });
}

/* Says that the run covers this partition, and that these are its occupied slots. */
void wg_add_slots(struct wg_run *run, const struct wg_record_partition *partition,
                  const struct wg_record_slot *slots, size_t count);

/* Returns whether the GPU's slots come from kfd/hqds, and not from its own register file. */
bool wg_slots_need_dump(const struct wg_context *context, const struct wg_view_gpu *gpu);

/* A queue never leaves its engine, so the engines that had one last time are read first. */
struct wg_sdma_history {
    uint16_t engines_in_use[WG_MAX_PARTITIONS];
};

/* Covers those of the GPU's partitions that have no SDMA queue, and so need no read. */
void wg_add_idle_sdma(struct wg_run *run, const struct wg_view *view,
                      const struct wg_view_gpu *gpu);

/* These cover the others: through an open session, or from the text of kfd/hqds. */
void wg_add_sdma_from_registers(struct wg_context *context, struct wg_regs2 *regs,
                                struct wg_sdma_history *history);
void wg_add_sdma_from_dump(struct wg_run *run, const struct wg_view *view,
                           const struct wg_view_gpu *gpu, struct wg_span dump);
