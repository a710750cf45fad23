/* Finds which job a name means in Prometheus, and when its latest run was. */
#pragma once

#include "cli/clients/prometheus/promql.h"

#define WG_MOST_DAYS 400 /* Prometheus gives 11,000 points at most, and there is one an hour. */

struct wg_job_run {
    json_t
        *job; /* It is as wg_select_job takes it, with the job's names. The caller releases it. */
    double start, end;
    bool running; /* Then the end is now. */
};

/* Leaves the job selected. A pod stands for the job that it belongs to. */
int wg_find_job(struct wg_promql *promql, const char *name, size_t days, struct wg_job_run *ret);
