#pragma once

#include "daemon/model/entities.h"

/* Credits the confirmed slots to their owners. Joining the same sample again changes no counter. */
void wg_join_sdma_slots(struct wg_partition *partition);
void wg_sdma_slots_settle(const struct wg_model *model, struct wg_partition *partition);

bool wg_partition_process_copies(const struct wg_partition_process *process);

/* NAN unless every SDMA queue of the process was found in a slot. */
double wg_partition_process_sdma_backlog(const struct wg_model *model,
                                         const struct wg_partition_process *process);
