/* What reports.c keeps, and listing.c serves. */
#pragma once

#include "daemon/reports/open_report.h"
#include "daemon/store/store.h"

struct wg_reports {
    const struct wg_model *model;
    struct wg_list open; /* by workload */
    struct wg_store *store;
    struct wg_meters meters;

    uint64_t last_poll_ns;
    uint64_t pairs_seen; /* the serial of the first pair that will be new */
    bool could_see;      /* at the last poll */
};
