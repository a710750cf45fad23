/* Finds the processes that have a GPU's device node open. The watch owns its processes, and belongs
 * to one thread.
 *
 * Only a search through every descriptor of every process can tell, so the results are remembered.
 * A new process is searched at once, and a young one often. The rest take turns: a small machine
 * searches all in each update, and the largest a twelfth of them. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/list.h"
#include "wavegauge/records.h"

/* Like pid 1, the seat manager keeps copies of a display server's descriptors. */
#define WG_SEAT_MANAGER_COMM "systemd-logind"

enum wg_node_kind {
    WG_NODE_NONE,
    WG_NODE_RENDER,
    WG_NODE_CARD,
    WG_NODE_GAUDI, /* the compute node, or that of another vendor's accelerator */
    WG_NODE_KFD,
};

struct wg_node {
    enum wg_node_kind kind;
    uint32_t number; /* as in its name */
};

struct wg_descriptor {
    uint32_t fd;
    struct wg_node node;
    bool is_skipped; /* for the caller's use; each search clears it */
};

struct wg_watched_process {
    /* These are set only while it has a GPU's descriptor other than KFD's. */
    struct wg_descriptor *descriptors; /* by number */
    size_t count, capacity;
    struct wg_record_process *identity;
    bool has_kfd;

    uint32_t pid;
    uint32_t descriptor_count; /* of any kind, at the last search */
    uint64_t inode;
    uint8_t age; /* in updates, until it counts as old */
    uint8_t searches_skipped;
    bool listed;
    bool searched;
    bool ignored;     /* a kernel thread, or this very process */
    bool refused;     /* we may not see its descriptors */
    int search_error; /* of the last listing of its descriptors, unless it was refused or gone */
};

/* Starts zeroed. */
struct wg_process_watch {
    struct wg_list processes; /* of struct wg_watched_process, by pid */
    uint64_t updates;
    uint32_t own_pid;
};

/* Returns 0, -ENOMEM, or the error of listing proc. */
int wg_process_watch_update(struct wg_process_watch *watch, struct wg_io *io);

/* Returns NULL if the last update did not list the process. */
struct wg_watched_process *wg_process_watch_find(const struct wg_process_watch *watch,
                                                 uint32_t pid);

void wg_process_watch_release(struct wg_process_watch *watch);

/* Returns the device node that the target of a link in proc/PID/fd names. */
struct wg_node wg_node_parse(const char *target);

/* Reads which device node a descriptor names now. */
int wg_node_read(struct wg_io *io, uint32_t pid, uint32_t fd, struct wg_node *ret);

/* Security modules hide a few processes from everyone. A missing capability hides far more. */
static inline bool wg_refusals_matter(size_t refused, size_t processes)
{
    return refused > 0 && refused * 10 >= processes;
}

/* Returns false also if the descriptors may not be listed. */
bool wg_process_has_kfd_open(struct wg_io *io, uint32_t pid);
