/* The events that a driver reports, and their counters. */
#pragma once

#include "daemon/model/incoming.h"

/* Counters start at 0 as soon as a run shows that something would count them. */
void wg_event_counters_start(const struct wg_incoming_run *incoming);
void wg_event_counters_settle(struct wg_model *model);

void wg_take_event(struct wg_model *model, const struct wg_record_event *record);
