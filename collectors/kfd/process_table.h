/* Follows KFD's processes for the host thread. The table starts zeroed, and owns its processes
 * until it is released. */
#pragma once

#include "collectors/task.h"
#include "hw/kfd/process.h"
#include "wavegauge/list.h"

struct wg_tracked_process {
    struct wg_record_process identity;
    uint64_t relist_ns;
    uint64_t thorough_ns;
    uint64_t thorough_gap_ns;
    bool identified; /* nothing was blocked when its identity was last read */
    bool thorough;   /* this scan reads all of its files again */
    bool listed;
    bool listed_whole; /* the last listing of its directory succeeded */

    struct wg_kfd_context *contexts; /* the first is the process's own */
    size_t context_count, context_capacity;
};

struct wg_process_table {
    struct wg_list processes; /* of struct wg_tracked_process, by pid */
    size_t next_turn;         /* for a thorough look */
    bool asked;               /* the last question was about a process without an identity */
};

/* Brings every process up to date. With `topology_changed` it reads everything again. -ENOENT means
 * that there is no KFD. After any error the table is empty. */
int wg_process_table_update(struct wg_process_table *table, struct wg_kfd_scan *scan,
                            struct wg_context *context, bool topology_changed);

void wg_process_table_release(struct wg_process_table *table, struct wg_io *io);
