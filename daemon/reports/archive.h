/* The reports of the latest workloads that have ended. All zeroes is an empty one. */
#pragma once

#include "daemon/reports/report.h"

#define WG_ARCHIVE_REPORTS 1000
#define WG_ARCHIVE_BYTES ((size_t)2 * 1024 * 1024)

struct wg_archive {
    struct wg_report *reports[WG_ARCHIVE_REPORTS];
    size_t oldest, count;
    size_t bytes; /* of the reports, with what the allocator adds to each */
};

/* Takes the report over, and drops the oldest ones for as long as a limit is exceeded. */
void wg_archive_add(struct wg_archive *archive, struct wg_report *report);

/* 0 is the newest. */
struct wg_report *wg_archive_at(const struct wg_archive *archive, size_t age);

void wg_archive_release(struct wg_archive *archive);
