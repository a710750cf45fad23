/* A finding is one row of the table that holds at one place. struct wg_findings owns them all. */
#pragma once

#include "daemon/findings/table.h"
#include "daemon/model/entities.h"
#include "daemon/model/workload_copies.h"

#define WG_SUMMARY_SIZE 200

/* A member is NULL where the place is wider than that. */
struct wg_place {
    const struct wg_gpu *gpu;
    const struct wg_partition *partition;
    const struct wg_workload *workload;
};

struct wg_finding {
    struct wg_entity entity;
    double info;

    const struct wg_finding_row *row;
    struct wg_place place;
    struct wg_list workloads; /* The likeliest cause comes first. The finding owns these copies. */
    wg_workload_copy *place_workload; /* The finding owns this copy, to which `place` points. */
    char summary[WG_SUMMARY_SIZE];
    double badness;
    double rank, host_state; /* These are its activity's, or NAN. */
    uint64_t since_ns, since_wall_ns;
    uint64_t latest_wall_ns; /* A second reset, for example, moves this on. */

    bool raised; /* It has held for long enough to be shown. */
    bool present_at_start;
    bool is_unobservable; /* Its check cannot tell at present, but it may go on. */
    uint64_t first_held_ns, last_held_ns;
    uint64_t round; /* This is the last round in which it was kept. */
    uint64_t event; /* This is its event's number, or 0. */
};

/* Looks a finding up in a list that is sorted by row and place. `ret_index`, which may be NULL,
 * gets where it is or belongs. */
struct wg_finding *wg_finding_at(const struct wg_list *findings, const struct wg_finding_row *row,
                                 const struct wg_place *place, size_t *ret_index);
