/* Describes each simulated chip in constant tables. They are kept apart from the readers' tables on
 * purpose, so that a test which compares the two can find a mistake. */
#pragma once

#include "sim/scenario.h"

/* Where a family of chips keeps its registers, in dwords. */
struct wg_sim_layout {
    unsigned major; /* 7, 8, 9, or 10 for gfx10 and later */
    uint32_t base;
    uint32_t hqd; /* CP_MQD_BASE_ADDR */
    uint32_t wave_status;
    uint32_t iq_wait_time;
};

struct wg_sim_chip_facts {
    const char *name;
    const char *product;
    const struct wg_sim_layout *layout; /* NULL for a Gaudi */
    uint16_t device_id;
    uint32_t gfx_target;
    uint8_t gc[3];  /* zeroes without a discovery table */
    uint8_t mp1[3]; /* likewise */
    enum wg_sim_kernel oldest_kernel;

    uint8_t xcc_mask;       /* the GC instances that work; 0 on a chip that has no partitions */
    uint8_t xcc_instances;  /* harvested ones included */
    unsigned compute_units; /* of one XCC, as are the next four */
    unsigned shader_engines;
    unsigned pipes;
    unsigned queues_per_pipe;
    unsigned kernel_slots;
    unsigned simds_per_unit;
    unsigned waves_per_simd;
    unsigned vmids;

    unsigned sdma_engines;
    unsigned xgmi_engines;
    unsigned sdma_queues; /* of one engine, less those that the kernel keeps */

    unsigned vram_gib;
    unsigned cap_watts;
    unsigned graphics_mhz;
    unsigned memory_mhz;

    bool kernel_fills_pipe; /* its own queues take pipe 0, not a part of each pipe */
    bool never_hws;
    bool mes;
    bool gfxoff;
    bool instinct;
    bool apu;
    bool unique_id;
    bool two_dies;       /* `cap_watts` is of both */
    bool unified_memory; /* it has no VRAM apart from the host's memory */
};

const struct wg_sim_chip_facts *wg_sim_chip_facts(enum wg_sim_chip chip);
