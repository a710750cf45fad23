/* Which processes have a GPU's device node open.
 *
 * Only a search through every descriptor of every process can tell, so the results are remembered.
 * A new process is searched at once and a young one often. The rest take turns: all of them in
 * each update on a small machine, and each in every twelfth update on the largest. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/records.h"

/* Like pid 1, it keeps copies of a display server's descriptors. */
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
    bool dormant; /* for the caller's use; each search clears it */
};

/* A process with at least one descriptor other than KFD's. */
struct wg_holder {
    struct wg_record_process identity;
    bool has_kfd;
    struct wg_descriptor *descriptors; /* by number */
    size_t count;
    size_t capacity;
};

struct wg_watched_process {
    uint32_t pid;
    uint32_t descriptor_count; /* of any kind, at the last search */
    uint64_t inode;
    struct wg_holder *holder; /* or NULL */
    uint8_t age;              /* in updates, until it counts as old */
    uint8_t searches_spared;
    bool listed;
    bool searched;
    bool ignored;     /* a kernel thread, or this very process */
    bool refused;     /* its descriptors are not ours to see */
    int search_error; /* of the last listing of its descriptors, unless it was refused or gone */
};

/* Starts zeroed. */
struct wg_process_watch {
    struct wg_watched_process *processes; /* by pid */
    size_t count;
    size_t capacity;
    uint64_t updates;
    uint32_t own_pid;
};

/* Returns 0, -ENOMEM, or the error of listing proc. */
int wg_process_watch_update(struct wg_process_watch *watch, struct wg_io *io);

/* NULL if the last update did not list it. */
struct wg_watched_process *wg_process_watch_find(const struct wg_process_watch *watch,
                                                 uint32_t pid);

void wg_process_watch_release(struct wg_process_watch *watch);

/* What the target of a link in proc/PID/fd names. */
struct wg_node wg_node_parse(const char *target);

/* What a descriptor names now. */
int wg_node_read(struct wg_io *io, uint32_t pid, uint32_t fd, struct wg_node *ret);

/* Security modules hide the odd process from anyone. A missing capability hides far more. */
static inline bool wg_refusals_matter(size_t refused, size_t processes)
{
    return refused > 0 && refused * 10 >= processes;
}
