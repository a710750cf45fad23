#pragma once

#include "daemon/model/incoming.h"

void wg_apply_slots(struct wg_incoming_run *incoming);
void wg_join_slots(struct wg_partition *partition);
void wg_slots_settle(const struct wg_model *model, struct wg_partition *partition);

/* Counts what the queue with this doorbell has consumed, unless that is NAN. Returns the queue, or
 * NULL if the reading is to be ignored. */
struct wg_progress *wg_progress_follow(struct wg_partition_process *process,
                                       enum wg_usage_index used, uint32_t doorbell,
                                       double consumed);

/* Sets the backlog and the progress of a process whose slots are known. */
void wg_progress_settle(const struct wg_model *model, struct wg_partition_process *process);

struct wg_partition_process *wg_doorbell_owner(const struct wg_partition *partition,
                                               uint32_t doorbell, const struct wg_window *read);

/* A process maps whole pages of doorbells, so this also places a queue that no scan has seen. */
struct wg_partition_process *wg_doorbell_page_owner(const struct wg_partition *partition,
                                                    uint32_t doorbell,
                                                    const struct wg_window *read);

/* The slots to show for a partition: the confirmed ones where it has them. */
size_t wg_partition_slots(const struct wg_model *model, const struct wg_partition *partition,
                          const struct wg_record_slot **ret);

/* For one of those slots: its owner or NULL, and for how long it has not moved or NAN. */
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
