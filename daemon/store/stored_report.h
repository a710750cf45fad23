/* The report of a job that has ended: its JSON, compressed, and what it is found by. */
#pragma once

#include "wavegauge/buffer.h"
#include "wavegauge/job_names.h"
#include "wavegauge/list.h"
#include "wavegauge/viewer.h"

/* Every span of one that these functions return points into its own block, which free() frees. */
struct wg_stored_report {
    uint32_t uid;         /* It is WG_NO_UID if the owner is unknown. */
    struct wg_span names; /* The members of wg_job_names follow each other, each terminated. */
    struct wg_span gpus;  /* The PCI addresses follow each other, each terminated. */
    struct wg_span gzip;
};

/* Narrows a list of reports. Each string may be NULL. */
struct wg_report_filter {
    const char *gpu; /* This is a PCI address. */
    const char *kind;
    const char *name; /* This is any name of a job. */
    const struct wg_viewer *viewer;
};

/* Both return NULL if memory ran out. */
struct wg_stored_report *wg_stored_report_new(const struct wg_job_names *names, uint32_t uid,
                                              struct wg_span gpus, struct wg_span json);
struct wg_stored_report *wg_stored_report_copy(const struct wg_stored_report *report);

size_t wg_stored_report_size(const struct wg_stored_report *report);

/* Appends the JSON. Returns 0, -ENOMEM, or -EBADMSG if its checksum is wrong. */
int wg_stored_report_write(const struct wg_stored_report *report, struct wg_buffer *ret);

/* Looks at all but the filter's GPU. */
bool wg_report_filter_admits(const struct wg_report_filter *filter,
                             const struct wg_job_names *names, uint32_t uid);
bool wg_stored_report_matches(const struct wg_stored_report *report,
                              const struct wg_report_filter *filter);

/* The limits of the reports that are held in memory, and of the result of a search. */
#define WG_RECENT_REPORTS 1000
#define WG_RECENT_REPORT_BYTES ((size_t)2 << 20)

/* Drops reports from the start of a list that owns them, until it is within both limits. Returns
 * whether it dropped any. */
bool wg_stored_reports_trim(struct wg_list *reports, size_t most, size_t most_bytes);
