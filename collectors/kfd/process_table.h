/* The KFD processes that the host thread is following. */
#pragma once

#include "collectors/task.h"
#include "hw/kfd/process.h"

struct wg_tracked_process {
    struct wg_record_process identity;
    uint64_t relist_ns;
    uint64_t thorough_ns;
    uint64_t thorough_gap_ns;
    bool identified; /* nothing was blocked when its identity was last read */
    bool thorough;   /* in this scan */
    bool listed;
    bool listed_whole; /* its own directory, when that was last tried */

    struct wg_kfd_context *contexts; /* the first is the process's own */
    size_t context_count, context_capacity;
};

struct wg_process_table {
    struct wg_tracked_process **processes; /* by pid */
    size_t count, capacity;
    size_t next_turn; /* for a thorough look */
    bool asked;       /* about a process that it did not know, last time */
};

/* Brings every process up to date. `topology_changed` makes it look at everything anew.
 * -ENOENT means that there is no KFD; after any error the table is empty. */
int wg_process_table_update(struct wg_process_table *table, struct wg_kfd_scan *scan,
                            struct wg_context *context, bool topology_changed);

void wg_process_table_release(struct wg_process_table *table, struct wg_io *io);
