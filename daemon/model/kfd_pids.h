/* Who has KFD open, with a queue or not. It tells how long a process lives, and whether it was
 * born while we watched. */
#pragma once

#include "daemon/model/entities.h"

/* A process or a client is given up after sound scans have missed it for this long. */
#define WG_REMEMBER_NS (60 * WG_SECOND)

struct wg_kfd_pid {
    uint64_t serial; /* from 1; a pid that is used again gets another */
    uint64_t start_ticks;
    uint64_t scan; /* how many sound scans had ended when it was last named */
    uint64_t named_ns;
    uint32_t pid;
    bool started_after_daemon;
};

/* Call the first for each process of a scan, and then the second if the scan was sound. */
void wg_kfd_pids_note(struct wg_model *model, const struct wg_record_process *identity);
void wg_kfd_pids_end_scan(struct wg_model *model);

const struct wg_kfd_pid *wg_kfd_pids_find(const struct wg_model *model, uint32_t pid);
