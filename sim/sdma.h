/* The copy engines: which queue sits in which slot, and the slots' registers. For sim/ only. */
#pragma once

#include "sim/world.h"

#define WG_SIM_SDMA_SLOTS 8
#define WG_SIM_SDMA_SLOT_DWORDS 0x58
#define WG_SIM_SDMA_RUNS 4
#define WG_SIM_GC_THIRD_BASE 0x1c000 /* gfx10.3 has two engines there */

/* Of each partition. */
unsigned wg_sim_sdma_engines(const struct wg_sim_device *device, uint64_t now);

/* Of each engine, the kernel's own included. */
unsigned wg_sim_sdma_slots(const struct wg_sim_chip_facts *chip);

/* Of a chip with partitions: the instances in ip_discovery that work, and each one's base. */
unsigned wg_sim_sdma_instance_mask(const struct wg_sim_chip_facts *chip);
uint32_t wg_sim_sdma_instance_base(unsigned instance);

/* In dwords. Here and below, `engine` counts through the whole GPU. */
uint32_t wg_sim_sdma_slot_address(const struct wg_sim_chip_facts *chip, unsigned engine,
                                  unsigned slot);

/* The stretches of a slot that kfd/hqds prints. Those not needed are empty. */
struct wg_sim_sdma_run {
    unsigned first, count;
};

const struct wg_sim_sdma_run *wg_sim_sdma_runs(const struct wg_sim_chip_facts *chip);

/* The queue's engine within its partition, which it keeps for life. */
unsigned wg_sim_sdma_engine_of(const struct wg_sim *sim, const struct wg_sim_queue *queue,
                               uint64_t now);

/* NULL for a free slot. */
const struct wg_sim_queue *wg_sim_sdma_queue_at(const struct wg_sim *sim,
                                                const struct wg_sim_device *device, unsigned engine,
                                                unsigned slot, uint64_t now);

void wg_sim_sdma_slot_registers(const struct wg_sim *sim, const struct wg_sim_device *device,
                                unsigned engine, unsigned slot, uint64_t now,
                                uint32_t ret[WG_SIM_SDMA_SLOT_DWORDS]);

/* False if no slot has this address. */
bool wg_sim_sdma_read(const struct wg_sim *sim, const struct wg_sim_device *device,
                      uint64_t address, uint64_t now, uint32_t *ret);
