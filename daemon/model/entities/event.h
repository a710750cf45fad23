/* An entry of the list of recent events. */
#pragma once

#include "wavegauge/list.h"
#include "wavegauge/records.h"

#define WG_MOST_EVENTS 256
#define WG_MOST_EVENT_WORKLOADS 16

struct wg_event {
    struct wg_record_event record; /* its kind counts only in the kernel's */
    const char *kind;
    const char *finding, *subject, *level; /* NULL unless it is a finding's */
    struct wg_list workloads;              /* each is held */
    int partition;                         /* or -1 */
    bool ours;                             /* wavegauge saw it, and it is no line of the kernel's */
    bool ongoing;
    uint64_t start_ns, end_ns; /* the end is 0 for an instant, and while it lasts */
};
