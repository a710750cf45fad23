/* Says whether a job hung, and which of its ranks differ. The queries are those of the shipped
 * rules. */
#pragma once

#include "cli/clients/job/find.h"
#include "cli/clients/job/ranks.h"

/* Adds `comparison`, `hang` and `odd_ones` to the report. */
int wg_find_odd_ones(struct wg_promql *promql, const struct wg_job_run *run,
                     const struct wg_list *ranks, json_t *report);
