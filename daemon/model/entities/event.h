/* Holds the recent events. A log owns its events. */
#pragma once

#include "wavegauge/list.h"
#include "wavegauge/records.h"

#define WG_MOST_EVENTS 256
#define WG_MOST_EVENT_WORKLOADS 16

struct wg_event {
    struct wg_record_event record; /* Its `kind` means something only in the kernel's events. */
    const char *kind;
    const char *finding, *subject, *level; /* They are NULL unless this is a finding's event. */
    struct wg_list workloads;              /* The event owns these copies. */
    int partition;                         /* It is -1 for the whole GPU. */
    bool ours; /* The daemon saw it itself, and not in the kernel log. */
    bool ongoing;
    uint64_t start_ns, end_ns; /* The end is 0 for an instant, and while the event lasts. */
    uint64_t describes;        /* A finding's event may stand for this event of the model. */
};

/* The latest events of one stage. All zeroes is an empty log. */
struct wg_event_log {
    struct wg_event *events[WG_MOST_EVENTS];
    uint64_t count;
};
