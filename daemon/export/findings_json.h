/* Writes findings and events as JSON objects, without what could tell the viewer of another user's
 * job. Each function returns a new reference, or NULL if memory ran out. */
#pragma once

#include <jansson.h>

#include "daemon/findings/finding.h"
#include "wavegauge/viewer.h"

json_t *wg_json_finding(const struct wg_finding *finding, const struct wg_viewer *viewer);

/* `gpu` is the event's, or NULL. */
json_t *wg_json_event(const struct wg_event *event, const struct wg_gpu *gpu,
                      const struct wg_viewer *viewer);
