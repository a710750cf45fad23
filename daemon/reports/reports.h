/* Keeps a report for each workload that is running, and hands it to the store when it is final. It
 * only reads the earlier stages. */
#pragma once

#include "daemon/findings/findings.h"
#include "daemon/reports/open_report.h"
#include "daemon/store/store.h"

/* Set the model and the store, which it borrows, and leave the rest all zeroes. */
struct wg_reports {
    const struct wg_model *model;
    struct wg_store *store;

    struct wg_list open; /* It owns the reports, which are sorted by workload. */
    struct wg_gpu_meters meters[WG_MAX_GPUS]; /* They are by GPU index. */

    uint64_t last_poll_ns;
    uint64_t pairs_seen; /* Pairs from this serial on will be new. */
    bool could_see;      /* Workloads could be seen at the last poll. */
};

void wg_reports_release(struct wg_reports *reports);

/* Call it after each wg_findings_update. It logs and stores each report that has become final. */
void wg_reports_update(struct wg_reports *reports, const struct wg_activities *activities,
                       const struct wg_findings *findings);

/* Call this when the daemon stops. A running workload's report is closed as it stands. */
void wg_reports_close_all(struct wg_reports *reports);

/* Appends {"jobs": [...]} and a newline: those that run, and then the latest to close first.
 * Returns 0, -ENOENT if there is no such GPU, -EAGAIN while the disk is being read, or -ENOMEM. */
int wg_reports_write_list(const struct wg_reports *reports, const struct wg_report_filter *filter,
                          struct wg_buffer *ret);

/* Does the same for the first of that list alone. An empty list gives -ENOENT too. */
int wg_reports_write_latest(const struct wg_reports *reports, const struct wg_report_filter *filter,
                            struct wg_buffer *ret);
