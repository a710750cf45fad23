/* One table row for each GPU generation. Shared code reads rows, and never asks which chip it has.
 * Offsets are in dwords from the base of a GC instance. */
#pragma once

#include "wavegauge/base.h"

#define WG_MAX_SLOTS 32

/* The registers must be read in this order. The control register's empty flag tells a full ring
 * from an empty one only if it is read between the two pointers. */
enum wg_hqd_register {
    WG_HQD_ACTIVE,
    WG_HQD_DOORBELL_CONTROL,
    WG_HQD_VMID,
    WG_HQD_IQ_TIMER,
    WG_HQD_RPTR,
    WG_HQD_CONTROL,
    WG_HQD_WPTR_LO,
    WG_HQD_WPTR_HI,
    WG_HQD_REGISTER_COUNT,
};

enum wg_iq_wait {
    WG_IQ_IB_OFFLOAD,
    WG_IQ_ATOMIC_OFFLOAD,
    WG_IQ_WRM_OFFLOAD,
    WG_IQ_GWS,
    WG_IQ_QUE_SLEEP,
    WG_IQ_SCH_WAVE,
    WG_IQ_SEM_REARM,
    WG_IQ_DEQ_RETRY,
    WG_IQ_WAIT_COUNT,
};

struct wg_register_layout {
    uint32_t hqd[WG_HQD_REGISTER_COUNT]; /* 0: the chip lacks it */
    uint32_t mqd_base_addr;              /* where the range that kfd/hqds prints begins */
    uint32_t dump_first;                 /* that register's position in a printed block */
    uint32_t dump_size;
    uint32_t iq_wait_time; /* CP_IQ_WAIT_TIME1, with 2 after it */
    uint32_t wave_status;  /* SPI_CSQ_WF_ACTIVE_STATUS */
    uint32_t wave_count;   /* SPI_CSQ_WF_ACTIVE_COUNT_0 */

    uint32_t doorbell_mask;
    uint32_t aql_mask; /* a queue is AQL if these bits of CP_HQD_PQ_CONTROL ... */
    uint32_t aql_bits; /* ... have this value */
    uint32_t empty_mask;
    uint32_t quantum_timer_mask;
    bool aql_ring_doubled; /* an AQL ring is mapped twice, and so shows twice its size */
};

enum wg_occupancy_file {
    WG_OCCUPANCY_NEVER,
    WG_OCCUPANCY_BY_KERNEL,
    WG_OCCUPANCY_ALWAYS,
};

struct wg_sdma_layout;

struct wg_generation {
    const char *name;
    uint32_t first_target, last_target; /* gfx_target_version */
    const struct wg_register_layout *layout;
    const struct wg_sdma_layout *sdma; /* NULL if its engines' addresses are not known */

    bool has_fixed_base; /* so that it needs no ip_discovery */
    uint32_t fixed_base;
    uint8_t pipes;
    uint8_t queues_per_pipe;
    uint8_t vmids;

    enum wg_occupancy_file occupancy_file;
    bool safe_registers; /* read under --registers=safe */
    bool compute_only;   /* no graphics engine */
    bool gfxoff;
    bool apu; /* every chip of the row is one; matters only with GFXOFF */
    bool mes;
    bool mes_by_parameter;
    bool partitionable;
    bool xnack_conflicts; /* processes of different XNACK modes cannot be mapped together */
    bool sdma_time_in_registers;
    bool mqds_crashes;
    bool no_sem_rearm;
};

/* The last row has no name. */
extern const struct wg_generation wg_generations[];

/* Returns NULL for a chip that is not listed, because a similar chip's registers may be wrong for
 * it. */
const struct wg_generation *wg_generation_find(uint32_t gfx_target);

/* Writes the ISA name, such as gfx90a, or an empty name for 0. */
void wg_architecture_name(uint32_t gfx_target, char *ret, size_t size);
