/* One row of the table, found to hold at one place. */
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
    uint64_t
        latest_wall_ns; /* Its condition may begin anew while it holds, as with a second reset. */

    bool raised; /* it has held for long enough to be shown */
    bool present_at_start;
    bool is_unobservable; /* It could no longer be told, and is kept in case it goes on. */
    uint64_t first_held_ns, last_held_ns;
    uint64_t round; /* the last in which it was kept */
    uint64_t event; /* its number, or 0 */
};

/* In a list of findings that is sorted by row and place. `ret_index` is where it is or belongs, and
 * may be NULL. */
struct wg_finding *wg_finding_at(const struct wg_list *findings, const struct wg_finding_row *row,
                                 const struct wg_place *place, size_t *ret_index);
