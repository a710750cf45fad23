/* Makes one job's report over all of its nodes, from what Prometheus has stored. */
#pragma once

#include "cli/clients/prometheus/promql.h"

/* `name` is any of the job's names, and `days` is how far back to look for it. */
int wg_cluster_report(struct wg_promql *promql, const char *name, size_t days, json_t **ret);
