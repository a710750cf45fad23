/* The report of a workload while it may still change. */
#pragma once

#include "daemon/findings/finding.h"
#include "daemon/reports/stay.h"

struct wg_draft {
    struct wg_workload *workload; /* held */
    uint64_t start_ns, start_wall_ns, present_ns;
    bool present; /* at the latest poll */
    bool missed, has_allocation;

    struct wg_stay *stays; /* by address and partition */
    size_t stay_count;
    struct wg_draft_finding *findings; /* one for each row of the table, or NULL */
};

/* NULL if memory ran out. */
struct wg_draft *wg_draft_new(struct wg_workload *workload);
void wg_draft_free(void *item);

/* For a pair of its workload that was on its partition at any time since the last poll. */
void wg_draft_follow(struct wg_draft *draft, const struct wg_partition_workload *pair,
                     struct wg_step step);

/* For a finding that names its workload. */
void wg_draft_note_finding(struct wg_draft *draft, const struct wg_finding *finding,
                           uint64_t now_ns);

/* The report as it stands. `scratch` is overwritten. NULL if memory ran out. */
struct wg_report *wg_draft_report(const struct wg_draft *draft, struct wg_report_content *scratch);
