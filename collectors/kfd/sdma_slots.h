/* The copy engines' slots, as a part of a run of the hqd collector. A partition that these leave
 * out of the run is unknown; a failure here costs the compute slots nothing. */
#pragma once

#include "collectors/task.h"
#include "hw/gfx/regs2.h"

/* A queue never leaves its engine, so those that had one last time are looked at first. */
struct wg_sdma_memory {
    uint16_t engines_in_use[WG_MAX_PARTITIONS];
};

/* Covers those of the GPU's partitions that have no SDMA queue, and so need no read. */
void wg_add_idle_sdma(struct wg_run *run, const struct wg_view *view,
                      const struct wg_view_gpu *gpu);

/* These cover the others: through an open session, or from the text of kfd/hqds. */
void wg_add_sdma_from_registers(struct wg_context *context, struct wg_regs2 *regs,
                                struct wg_sdma_memory *memory);
void wg_add_sdma_from_dump(struct wg_run *run, const struct wg_view *view,
                           const struct wg_view_gpu *gpu, struct wg_span dump);
