/* Turns any of a job's names into the kind and id of a workload that Prometheus has. */
#pragma once

#include "cli/clients/prometheus/promql.h"

/* Returns a new object as wg_select_job takes it, or NULL with the problem set. Of several
 * workloads with that name since the time `from`, it is the latest. For a job of pods it is one of
 * its latest pods. */
json_t *wg_resolve_name(struct wg_promql *promql, const char *name, double from);
