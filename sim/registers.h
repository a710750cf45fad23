/* Gives the registers of a queue slot, which amdgpu_regs2, hqds and mqds all show. Only sim/ uses
 * it. */
#pragma once

#include "sim/tree.h"

/* These count from CP_MQD_BASE_ADDR, and are the same on every generation. */
enum wg_sim_hqd_register {
    WG_SIM_MQD_BASE_ADDR = 0,
    WG_SIM_HQD_ACTIVE = 2,
    WG_SIM_HQD_VMID = 3,
    WG_SIM_HQD_PIPE_PRIORITY = 5,
    WG_SIM_HQD_QUEUE_PRIORITY = 6,
    WG_SIM_HQD_QUANTUM = 7,
    WG_SIM_HQD_PQ_BASE = 8,
    WG_SIM_HQD_PQ_BASE_HI = 9,
    WG_SIM_HQD_PQ_RPTR = 10,
    WG_SIM_HQD_PQ_DOORBELL_CONTROL = 15,
    WG_SIM_HQD_PQ_WPTR = 16, /* gfx7 and gfx8 */
    WG_SIM_HQD_PQ_CONTROL = 17,
    WG_SIM_HQD_IQ_TIMER = 22,
    WG_SIM_HQD_AQL_CONTROL = 53, /* these three from gfx9 */
    WG_SIM_HQD_PQ_WPTR_LO = 54,
    WG_SIM_HQD_PQ_WPTR_HI = 55,
    WG_SIM_HQD_DWORDS = 56,
};

/* Gives a queue's registers as they are when it is mapped on the partition's `xcc`-th XCC. */
void wg_sim_hqd_of_slot(const struct wg_sim_place *place, const struct wg_sim_slot *slot,
                        unsigned xcc, uint32_t ret[WG_SIM_HQD_DWORDS]);

/* Gives what the selected slot holds: a job's queue, one of the kernel's own, or an earlier queue's
 * values. */
void wg_sim_hqd_at(const struct wg_sim_place *place, const struct wg_sim_schedule *schedule,
                   const struct wg_sim_banks *banks, uint32_t ret[WG_SIM_HQD_DWORDS]);

/* Returns false while the graphics block is powered down or in reset, when reads give all ones. */
bool wg_sim_registers_answer(const struct wg_sim_place *place);
