/* The report of a workload while it may still change. */
#pragma once

#include "daemon/findings/finding.h"
#include "daemon/reports/stay.h"

struct wg_ledger {
    struct wg_workload *workload; /* held */
    uint64_t start_ns, start_wall_ns, present_ns;
    bool present; /* at the latest poll */
    bool missed, has_allocation;

    struct wg_stay *stays; /* by address and partition */
    size_t stay_count;
    struct wg_ledger_finding *findings; /* one for each row of the table, or NULL */
};

/* NULL if memory ran out. */
struct wg_ledger *wg_ledger_new(struct wg_workload *workload);
void wg_ledger_free(void *item);

/* For a pair of its workload that was on its partition at any time since the last poll. */
void wg_ledger_follow(struct wg_ledger *ledger, const struct wg_partition_workload *pair,
                      struct wg_step step);

/* For a finding that names its workload. */
void wg_ledger_note_finding(struct wg_ledger *ledger, const struct wg_finding *finding,
                            uint64_t now_ns);

/* The report as it stands. `scratch` is overwritten. NULL if memory ran out. */
struct wg_report *wg_ledger_report(const struct wg_ledger *ledger,
                                   struct wg_report_content *scratch);
