/* Finds out who a process is, which workload it belongs to, and its rank there. */
#pragma once

#include "wavegauge/host_state.h"
#include "wavegauge/io.h"
#include "wavegauge/records.h"
#include "wavegauge/span.h"

/* Fills in what proc/PID tells: name, start time, user, workload and pod name. What cannot be read
 * stays unknown, so this always gives a usable record. Reads nothing that a GPU can block. */
void wg_identity_read(struct wg_io *io, uint32_t pid, struct wg_record_process *ret);

/* The same without the name and the start time, whose file blocks while the process is in exec. */
void wg_identity_read_workload(struct wg_io *io, uint32_t pid, struct wg_record_process *ret);

/* Finds the rank that a launcher has put into the environment, whose variables each end with a zero
 * byte. This function and the next two return WG_NO_RANK if there is none. */
uint32_t wg_rank_parse(struct wg_span environment);

/* This reads the process's memory, so it takes the right to trace it, and can block. */
uint32_t wg_rank_read(struct wg_io *io, uint32_t pid);

/* Takes a process's place in a Slurm job. Slurm numbers the tasks of a step across all its nodes.
 */
uint32_t wg_rank_of_task(const char *step, const char *task);
