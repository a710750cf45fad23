/* Shows later stages the compute slots of a partition, whose they are, and where a queue stands
 * still. The model owns all that these return. */
#pragma once

#include "daemon/model/entities.h"

/* Gives the slots to show for a partition, which are the confirmed ones where it has any. */
size_t wg_partition_slots(const struct wg_model *model, const struct wg_partition *partition,
                          const struct wg_record_slot **ret);

/* Returns such a slot's owner or NULL, and gives for how long it has not moved, or NAN. */
const struct wg_partition_process *wg_slot_owner(const struct wg_model *model,
                                                 const struct wg_partition *partition,
                                                 const struct wg_record_slot *slot,
                                                 double *ret_no_progress_seconds);

#define WG_PACKET_DWORDS 16

/* The read pointer can stand inside a packet, such as a barrier that waits. That one counts too. */
static inline double wg_slot_backlog_packets(const struct wg_record_slot *slot)
{
    return ceil((double)slot->backlog_dwords / WG_PACKET_DWORDS);
}

/* Returns the record with the kernel in which the pair stands still, or NULL. */
const struct wg_record_aql *wg_standing_kernel(const struct wg_model *model,
                                               const struct wg_partition_workload *pair);
