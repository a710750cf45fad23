/* An entry of the list of recent events. */
#pragma once

#include "wavegauge/records.h"

#define WG_MOST_EVENTS 256

struct wg_event {
    struct wg_record_event record;
    int partition;             /* or -1 */
    bool ours;                 /* an episode of oversubscription, and not a line of the kernel's */
    uint64_t start_ns, end_ns; /* of an episode; the end is 0 while it lasts */
};
