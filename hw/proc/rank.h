/* Finds a process's rank in its job. The launcher puts that number into the environment, of which
 * nothing else is kept. */
#pragma once

#include "wavegauge/host_state.h"
#include "wavegauge/io.h"
#include "wavegauge/span.h"

/* Takes variables that each end with a zero byte. Returns WG_NO_RANK if none gives a rank. */
uint32_t wg_rank_parse(struct wg_span environment);

/* This reads the process's memory, so it takes the right to trace it, and can block. */
uint32_t wg_rank_read(struct wg_io *io, uint32_t pid);

/* Takes a process's place in a Slurm job. Slurm numbers the tasks of a step across all its nodes.
 */
uint32_t wg_rank_of_task(const char *step, const char *task);
