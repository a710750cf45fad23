/* An entity as a JSON object, made from its labels and its rows of the metric table. */
#pragma once

#include "daemon/export/metrics.h"
#include "daemon/model/entities.h"
#include "wavegauge/json_build.h"

/* Each returns a new reference, or NULL if memory ran out. */
json_t *wg_json_entity(enum wg_entity_kind kind, const void *entity);
json_t *wg_json_metric(const struct wg_metric *metric, const void *entity);
