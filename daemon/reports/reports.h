/* A report for each workload that is running or has lately ended. It only reads the earlier stages.
 */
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
    uint64_t pairs_seen; /* the serial of the first pair that will be new */
    bool could_see;      /* at the last poll */
};

void wg_reports_release(struct wg_reports *reports);

/* Call it after each wg_findings_update. It logs and stores each report that has become final. */
void wg_reports_update(struct wg_reports *reports, const struct wg_activities *activities,
                       const struct wg_findings *findings);

/* For when the daemon stops: closes the rest, with the part so far of a running workload. */
void wg_reports_close_all(struct wg_reports *reports);

/* Appends {"jobs": [...]} and a newline: those that run, and then the latest to close first.
 * Returns 0, -ENOENT if there is no such GPU, -EAGAIN while the disk is being read, or -ENOMEM. */
int wg_reports_write_list(const struct wg_reports *reports, const struct wg_report_filter *filter,
                          struct wg_buffer *ret);

/* The same for the first of that list alone. -ENOENT also if the list is empty. */
int wg_reports_write_latest(const struct wg_reports *reports, const struct wg_report_filter *filter,
                            struct wg_buffer *ret);
