/* Finds the ranks of a job that differ from their peers. */
#pragma once

#include "cli/clients/job/find.h"
#include "cli/clients/job/ranks.h"

/* Adds `comparison`, `hang` and `odd_ones` to the report. The ranks come with their facts over the
 * whole run, and their shares are overwritten. */
int wg_find_odd_ones(struct wg_promql *promql, const struct wg_job_run *run,
                     const struct wg_list *ranks, json_t *report);
