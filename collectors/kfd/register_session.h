/* A session of register reads: the gate, the GFXOFF window and the address check before it, and the
 * reset probe after it. */
#pragma once

#include "collectors/task.h"
#include "hw/gfx/regs2.h"

/* Whether this GPU's own register file is missing, or off because its addresses are in doubt. */
bool wg_register_session_is_impossible(const struct wg_context *context,
                                       const struct wg_view_gpu *gpu);

/* The gate's verdict if the GPU turns out to be awake and steady. Reads nothing. */
enum wg_cause wg_register_session_best_case(const struct wg_context *context,
                                            enum wg_source source);

/* If it returns false, the run says why or is withheld. WG_SOURCE_WAVE_REGISTERS is only for a
 * caller that has just seen that there is no cu_occupancy. */
bool wg_register_session_begin(struct wg_context *context, enum wg_source source,
                               struct wg_regs2 *ret);

/* `result` is that of the reads. Unless all went well, the run's records are discarded. */
void wg_register_session_end(struct wg_context *context, struct wg_regs2 *regs, int result);
