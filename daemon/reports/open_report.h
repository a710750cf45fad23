/* The report of a workload while it may still change. */
#pragma once

#include "daemon/findings/finding.h"
#include "daemon/reports/partition_totals.h"

struct wg_open_report {
    wg_workload_copy *workload;
    uint64_t start_ns, start_wall_ns, present_ns;
    bool present; /* at the latest poll */
    bool missed, has_allocation;

    struct wg_partition_totals *partitions; /* by address and partition */
    size_t partition_count;
    struct wg_open_report_finding *findings; /* one for each row of the table, or NULL */
};

/* NULL if memory ran out. */
struct wg_open_report *wg_open_report_new(const struct wg_workload *workload);
void wg_open_report_free(void *item);

/* For a pair of its workload that was on its partition at any time since the last poll. */
void wg_open_report_follow(struct wg_open_report *report, const struct wg_activity *activity,
                           struct wg_step step);

/* For a finding that names its workload. */
void wg_open_report_note_finding(struct wg_open_report *report, const struct wg_finding *finding,
                                 uint64_t now_ns);

/* Writes the report as it stands. Its names point into the open report. */
void wg_open_report_sum_up(const struct wg_open_report *report, struct wg_report_content *ret);
