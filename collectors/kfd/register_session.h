/* Wraps a run of register reads. Before them come the gate, the GFXOFF window and the address
 * check, and after them the reset probe. The session owns the open register file. */
#pragma once

#include "collectors/task.h"
#include "hw/gfx/regs2.h"

/* Returns whether this GPU's register file is missing, or unused for its doubtful addresses. */
bool wg_register_session_is_impossible(const struct wg_context *context,
                                       const struct wg_view_gpu *gpu);

/* Returns the gate's answer for a GPU that is awake and steady. It reads nothing. */
enum wg_cause wg_register_session_best_case(const struct wg_context *context,
                                            enum wg_source source);

/* If it returns false, the run says why or is withheld. WG_SOURCE_WAVE_REGISTERS is only for a
 * caller that has just seen that there is no cu_occupancy. */
bool wg_register_session_begin(struct wg_context *context, enum wg_source source,
                               struct wg_regs2 *ret);

/* `result` is that of the reads. Unless all went well, the run's records are discarded. */
void wg_register_session_end(struct wg_context *context, struct wg_regs2 *regs, int result);
