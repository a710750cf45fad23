/* An entity as a JSON object, made from its labels and its rows of the metric table. */
#pragma once

#include <jansson.h>

#include "daemon/export/metrics.h"
#include "daemon/model/entities.h"

/* Each returns a new reference, or NULL if memory ran out. */
json_t *wg_json_number(double value);
json_t *wg_json_text(const char *text); /* null if it is NULL or empty */
json_t *wg_json_entity(enum wg_entity_kind kind, const void *entity);
json_t *wg_json_metric(const struct wg_metric *metric, const void *entity);

/* Takes over both references. If either is NULL, it drops the other and returns NULL, so that a
 * chain of calls needs one check. */
json_t *wg_json_with(json_t *object, const char *key, json_t *value);
json_t *wg_json_plus(json_t *array, json_t *value);
