/* Reads a scenario from JSON whose keys are the fields of sim/scenario.h. An enum is its number,
 * and a span is an array of its fields. */
#pragma once

#include <jansson.h>

#include "sim/scenario.h"

#define WG_MOST_PLANNED_PROCESSES 64
#define WG_MOST_PLANNED_ALLOCATIONS 16

struct wg_planned_node {
    struct wg_sim_scenario scenario; /* It points into the two arrays, and into the JSON. */
    struct wg_sim_process processes[WG_MOST_PLANNED_PROCESSES];
    struct wg_sim_allocation allocations[WG_MOST_PLANNED_ALLOCATIONS];
};

/* `ret` must be zeroed. It ends the program at an unknown key, or at an array that is too long. */
void wg_read_planned_node(json_t *json, struct wg_planned_node *ret);
