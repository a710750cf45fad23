/* Simulates the copy engines: which queue sits in which slot, and the slots' registers. Only sim/
 * uses it. */
#pragma once

#include "sim/world.h"

#define WG_SIM_SDMA_SLOTS 8
#define WG_SIM_SDMA_SLOT_DWORDS 0x58
#define WG_SIM_SDMA_RUNS 4
#define WG_SIM_GC_THIRD_BASE 0x1c000 /* gfx10.3 has two engines there */

/* Returns how many engines each partition has. */
unsigned wg_sim_sdma_engines(const struct wg_sim_device *device, uint64_t now);

/* Returns how many slots each engine has, the kernel's own included. */
unsigned wg_sim_sdma_slots(const struct wg_sim_chip_facts *chip);

/* For a chip with partitions, these give the working instances in ip_discovery, and each one's
 * base. */
unsigned wg_sim_sdma_instance_mask(const struct wg_sim_chip_facts *chip);
uint32_t wg_sim_sdma_instance_base(unsigned instance);

/* The address is in dwords. Here and below, `engine` counts through the whole GPU. */
uint32_t wg_sim_sdma_slot_address(const struct wg_sim_chip_facts *chip, unsigned engine,
                                  unsigned slot);

/* The stretches of a slot that kfd/hqds prints. Those not needed are empty. */
struct wg_sim_sdma_run {
    unsigned first, count;
};

const struct wg_sim_sdma_run *wg_sim_sdma_runs(const struct wg_sim_chip_facts *chip);

/* Returns the queue's engine within its partition, which it keeps for life. */
unsigned wg_sim_sdma_engine_of(const struct wg_sim *sim, const struct wg_sim_queue *queue,
                               uint64_t now);

void wg_sim_sdma_slot_registers(const struct wg_sim *sim, const struct wg_sim_device *device,
                                unsigned engine, unsigned slot, uint64_t now,
                                uint32_t ret[WG_SIM_SDMA_SLOT_DWORDS]);

/* Returns false if no slot has this address. */
bool wg_sim_sdma_read(const struct wg_sim *sim, const struct wg_sim_device *device,
                      uint64_t address, uint64_t now, uint32_t *ret);
