/* Parses KFD's debugfs files hqds, rls and mqds. The parsers borrow the text, and return -EBADMSG
 * if it is malformed or cut short. */
#pragma once

#include "hw/gfx/generation.h"
#include "hw/gfx/sdma.h"
#include "wavegauge/records.h"
#include "wavegauge/span.h"

#define WG_KFD_DEBUGFS "sys/kernel/debug/kfd"
#define WG_DUMP_LINE_VALUES 8
#define WG_RUNLIST_ENGINES 16

/* Finds the part of hqds or rls below one node's heading. Returns false if the node is not there.
 */
bool wg_dump_find_node(struct wg_span dump, uint32_t gpu_id, struct wg_span *ret);

/* Parses a line of "address: value value ...". Returns how many values it has. */
int wg_dump_parse_line(struct wg_span line, uint32_t *ret_address,
                       uint32_t ret_values[WG_DUMP_LINE_VALUES]);

/* Takes the lines that hold the next `size` values. `ret` needs room for one line more. */
int wg_dump_take_block(struct wg_span *rest, size_t size, uint32_t *ret);

/* Finds the occupied slots of a node's first XCC, which must have `slot_count` slots. Returns how
 * many are occupied, or -EBUSY if the device is stopped. */
int wg_hqds_parse_node(struct wg_span node, const struct wg_register_layout *layout,
                       uint32_t slot_count, struct wg_record_slot ret[WG_MAX_SLOTS]);

/* Does the same for the node's copy engines, each of which gives KFD `slots_per_engine`. */
int wg_hqds_parse_sdma(struct wg_span node, const struct wg_sdma_layout *layout, unsigned engines,
                       unsigned slots_per_engine,
                       struct wg_record_sdma_slot ret[WG_MAX_SDMA_SLOTS]);

struct wg_runlist {
    uint32_t processes;
    uint32_t compute_queues;
    uint32_t gws_queues;
    uint32_t sdma_queues[WG_RUNLIST_ENGINES]; /* by the node's engine */
    uint32_t concurrent_processes;            /* only if chained */
    bool mixed_xnack;
    bool chained; /* the driver has found the node oversubscribed */
};

struct wg_runlist_visitor {
    void *context;
    void (*compute_queue)(void *context, uint32_t pasid, uint32_t doorbell);

    /* This is called after the process's queues, with their number of all types. */
    void (*process)(void *context, uint32_t pasid, uint32_t mapped_queues);

    void (*sdma_queue)(void *context, uint32_t pasid, uint32_t doorbell);
};

/* Returns -ENOENT if the node has no active runlist. A list that the driver is still filling in
 * counts as malformed. The visitor may be NULL. */
int wg_runlist_parse_node(struct wg_span node, const struct wg_register_layout *layout,
                          const struct wg_runlist_visitor *visitor, struct wg_runlist *ret);

typedef void (*wg_mqd_visit)(void *context, uint32_t pid, uint32_t gpu_id, uint32_t doorbell);

/* An SDMA queue's descriptor begins like its block in hqds, so its generation has to decode it. */
#define WG_SDMA_MQD_HEAD 24
typedef void (*wg_sdma_mqd_visit)(void *context, uint32_t pid, uint32_t gpu_id,
                                  const uint32_t head[WG_SDMA_MQD_HEAD]);

/* Visits every queue. The file may be read only on gfx9 and later. */
int wg_mqds_parse(struct wg_span dump, wg_mqd_visit visit, wg_sdma_mqd_visit visit_sdma,
                  void *context);
