/* The harm detector: wraps a simulator's io table, and notes each call that would hurt a real node.
 * It judges by the simulator's truth and knows nothing of the gates. Only one thread may use it at
 * once. */
#pragma once

#include "sim/simulator.h"

enum wg_harm_kind {
    WG_HARM_WAKE_UP,
    WG_HARM_KEPT_AWAKE,     /* an idle GPU does not get to suspend, or to enter GFXOFF */
    WG_HARM_IDLE_WORK,      /* a render node is opened again on a GPU that nothing has used */
    WG_HARM_POWERED_OFF,    /* an unguarded read of a suspended GPU */
    WG_HARM_GFXOFF,         /* a register read while the graphics block may be off */
    WG_HARM_RESET,          /* an unguarded read during a reset */
    WG_HARM_LOCK_INVERSION, /* both banks selected on a GPU that has cu_occupancy */
    WG_HARM_WILD_ADDRESS,
    WG_HARM_GUEST_REGISTERS,
    WG_HARM_MQDS_CRASH,
    WG_HARM_REPARTITION, /* rls or hqds, while a GPU may be freed under it */
    WG_HARM_FORBIDDEN_FILE,
    WG_HARM_FORBIDDEN_REQUEST,
    WG_HARM_PINNED, /* a descriptor that blocks an unload is held without need */
    WG_HARM_KIND_COUNT,
};

struct wg_harm_report {
    unsigned counts[WG_HARM_KIND_COUNT];
    unsigned total;
    char first[WG_PATH_SIZE + 64]; /* what, where and when */
    uint64_t register_reads;       /* in dwords, through amdgpu_regs2 */
    uint64_t sdma_reads;           /* those of them in the copy engines' slots */
    uint64_t bank_writes;          /* that the driver makes around those reads */
};

struct wg_harm;

/* Freeing its io table frees it and the simulator. NULL if memory ran out. */
struct wg_harm *wg_harm_new(struct wg_sim *sim);
struct wg_io *wg_harm_io(struct wg_harm *harm);

/* Looks for harm that builds up over time, such as a GPU that is kept awake. Call it at least once
 * a second, while no read is under way. */
void wg_harm_inspect(struct wg_harm *harm);

const struct wg_harm_report *wg_harm_report(const struct wg_harm *harm);
