/* What a finding leaves behind: an event, and lines in the log. */
#pragma once

#include "daemon/findings/finding.h"

void wg_timeline_begin(struct wg_model *model, struct wg_finding *finding);

/* Brings its event up to date with its summary and its workloads. */
void wg_timeline_update(struct wg_model *model, struct wg_finding *finding);

/* `out_of_sight` says that it was not seen to end. */
void wg_timeline_end(struct wg_model *model, struct wg_finding *finding, bool out_of_sight);
