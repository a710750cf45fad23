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

/* The window: the time after a hold on GFXOFF in which graphics registers may be touched. The tasks
 * of one step share one window, whose state is in their GPU's wg_gpu_access. */

/* Gives the time by which the last read must have begun, or 0 if the GPU needs no window. If it
 * returns false, the run says why or is withheld. The caller has passed its gate. */
bool wg_gfxoff_window_open(struct wg_context *context, uint64_t *ret_deadline_ns);

/* Discards the records of a run that has missed its deadline, and says why. */
void wg_gfxoff_window_missed(struct wg_context *context);

/* Asks firmware for the load, from 0 to 1, without waking the graphics block. NAN if unknown. */
double wg_gfxoff_read_load(struct wg_context *context);

/* Keeps the register reads and writes that we cause on one GPU under 5,000 a second. Nothing
 * reports them, so they are worked out from the view, as if every queue were busy.
 *
 * These are pure functions. Each takes the period that its collector wants, and returns the least
 * multiple of it that fits. */
uint64_t wg_register_load_slots_period(const struct wg_context *context, uint64_t period_ns);
uint64_t wg_register_load_sdma_period(const struct wg_context *context, uint64_t period_ns);

/* Waves get what the other two leave. */
uint64_t wg_register_load_waves_period(const struct wg_context *context, uint64_t period_ns,
                                       bool by_queue);
