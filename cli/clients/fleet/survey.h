/* Asks Prometheus which of a fleet's nodes are sick, silent or unlike the rest, and which jobs
 * hang. */
#pragma once

#include "cli/clients/prometheus/promql.h"

/* Returns a new object with `nodes` and the lists `sick`, `silent`, `jobs` and `unlike`, or NULL
 * with the problem set. Each row of a list has a `summary`. */
json_t *wg_survey_fleet(struct wg_promql *promql);
