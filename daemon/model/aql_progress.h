/* Backlog and progress from the processes' own queues, which the collector `rings` reads. Where a
 * slot shows the same queue, these win: a register may have passed the kernel that runs. */
#pragma once

#include "daemon/model/incoming.h"

void wg_apply_aql(struct wg_incoming_run *incoming);

/* Whether the latest run has all of the process's compute queues on its partition. */
static inline bool wg_aql_progress_is_known(const struct wg_model *model,
                                            const struct wg_partition_process *process)
{
    const struct wg_collector_state *state = &model->collector_states[WG_COLLECTOR_RINGS];

    return process->aql && process->aql->run == state->runs && wg_is_fresh(model, &state->window) &&
           process->aql->record.queues == process->kfd.queues[WG_QUEUE_COMPUTE];
}

/* Sets the backlog and the progress of a process, if its queues are known or it has none. Returns
 * whether it did. */
bool wg_aql_progress_settle(const struct wg_model *model, struct wg_partition_process *process);

/* The record with the kernel in which the pair stands still, or NULL. */
const struct wg_record_aql *wg_standing_kernel(const struct wg_model *model,
                                               const struct wg_partition_workload *pair);
