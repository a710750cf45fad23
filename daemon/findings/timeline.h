/* What a finding leaves behind: an event, and lines in the log. */
#pragma once

#include "daemon/findings/findings.h"

void wg_timeline_begin(struct wg_findings *findings, struct wg_finding *finding);

/* Brings the finding's event up to date with its summary and its workloads. */
void wg_timeline_update(struct wg_findings *findings, struct wg_finding *finding);

/* `out_of_sight` says that the finding was not seen to end. */
void wg_timeline_end(struct wg_findings *findings, struct wg_finding *finding, bool out_of_sight);

#define WG_TIMELINE_ROOM (2 * WG_MOST_EVENTS)

/* Lists the latest events of the model and of the findings, the newest first, and returns their
 * number. They borrow their workloads until the next poll. */
size_t wg_timeline_list(const struct wg_findings *findings, struct wg_event ret[WG_TIMELINE_ROOM]);
