/* Holds the report of a workload while it may still change. struct wg_reports owns it, and it owns
 * its copy of the workload and both lists. */
#pragma once

#include "daemon/findings/finding.h"
#include "daemon/reports/partition_totals.h"

/* One row of the findings' table, over all of the workload's GPUs. */
struct wg_noted_finding {
    const struct wg_finding_row *row;
    double seconds;
    uint64_t gpus;          /* There is a bit for each GPU index. */
    uint64_t since_wall_ns; /* If it came several times, this is when it last began. */
    uint64_t until_ns;
    double rank, host_state;       /* These are of the place where it was worst, or NAN. */
    char summary[WG_SUMMARY_SIZE]; /* It is empty where it might name another workload. */
};

struct wg_open_report {
    wg_workload_copy *workload;
    uint64_t start_ns, start_wall_ns;
    uint64_t present_ns; /* The workload was last on the node then. */
    bool present;        /* It was there at the latest poll. */
    bool missed;         /* A part of its run was not seen. */
    bool has_allocation;

    struct wg_list partitions; /* It owns their totals, sorted by address and partition. */
    struct wg_list findings;   /* They are in the order of the table. */
};

void wg_open_report_free(void *item);

/* Call this for each pair of its workload that was on its partition since the last poll. */
void wg_open_report_follow(struct wg_open_report *report, const struct wg_activity *activity,
                           struct wg_step step);

/* Returns whether a hardware finding concerns the workload. A fault may end a job before we learn
 * of it, so that holds for a moment after the workload has left. */
bool wg_open_report_is_hit_by(const struct wg_open_report *report,
                              const struct wg_finding *finding);

void wg_open_report_note_finding(struct wg_open_report *report, const struct wg_finding *finding);

/* Returns the report as it stands, with its causes, or NULL if memory ran out. */
json_t *wg_report_json(const struct wg_model *model, const struct wg_open_report *report);

/* `text` is the same report, written out. */
void wg_report_log(const json_t *report, const char *text);
