/* Findings and events as JSON objects. Each returns a new reference, or NULL if memory ran out. */
#pragma once

#include <jansson.h>

#include "daemon/findings/finding.h"

json_t *wg_json_finding(const struct wg_finding *finding);

/* `gpu` is the event's, or NULL. */
json_t *wg_json_event(const struct wg_event *event, const struct wg_gpu *gpu);
