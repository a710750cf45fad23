/* Which job a name means, and when it ran. */
#pragma once

#include "cli/clients/job/cluster.h"
#include "cli/clients/prometheus/promql.h"

struct wg_job_run {
    json_t *labels; /* its kind, id, user and names; the caller releases them */
    double start, end;
    bool running; /* then the end is now */
};

/* Sets $m to the search's matchers, $k to those and the job's, and $o to those and any other
 * job's. Each ends with a comma, or is empty. */
int wg_find_job(struct wg_promql *promql, const char *name, const struct wg_cluster_search *search,
                struct wg_job_run *ret);
