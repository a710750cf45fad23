/* Keeps a copy of the allocation directory, and parses a file again only when it has changed. The
 * struct owns its entries, and belongs to one thread. */
#pragma once

#include "hw/allocations/format.h"
#include "wavegauge/io.h"
#include "wavegauge/list.h"

/* The default, below the root. */
#define WG_ALLOCATION_DIRECTORY "run/wavegauge/allocations"

#define WG_LARGEST_ALLOCATION ((size_t)64 << 10)
#define WG_MOST_ALLOCATIONS 2048

struct wg_allocation_entry {
    struct wg_allocation_file file; /* its last good content, if it has had any */
    char *problem;                  /* NULL unless it is refused at present */
    bool has_ended;                 /* its cgroup does not exist */
    enum wg_lease lease;

    struct wg_io_stat status;
    bool settled; /* reading it again would give the same result */
    bool listed;
    char name[];
};

/* Starts zeroed, except for `path`. */
struct wg_allocation_directory {
    const char *path;       /* borrowed */
    struct wg_list entries; /* by name */
    bool overfull;          /* further files were left unread */
};

/* Returns the directory's path for the io table. `chosen` is --path.allocations, or NULL. */
static inline const char *wg_allocation_path(const char *chosen)
{
    return chosen ? chosen : WG_ALLOCATION_DIRECTORY;
}

/* Fails only for the directory as a whole: with -EPERM if others may write to it. */
int wg_allocation_directory_read(struct wg_io *io, struct wg_allocation_directory *directory);
void wg_allocation_directory_release(struct wg_allocation_directory *directory);

/* Writes each place where a file's cgroup may be, from index 0. Returns false after the last. */
bool wg_allocation_cgroup_path(const char *cgroup, size_t index, char ret[WG_PATH_SIZE]);

/* Returns whether a file of this name is read. A writer's temporary file is not. */
bool wg_is_allocation_name(const char *name);
