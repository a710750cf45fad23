/* Another process's memory, read without disturbing it.
 *
 * A blind read of proc/PID/mem brings the page in. For managed memory that moves it out of VRAM and
 * evicts the job's queues, and for a driver's buffer it may read VRAM. pagemap calls both absent,
 * so every read asks it first. process_vm_readv is not used: it pins the page, which copies a page
 * that is shared since a fork, and it waits for a userfaultfd. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/span.h"

#define WG_PAGE_BYTES UINT64_C(4096)

/* The caller owns it, and one thread uses it. */
struct wg_memory {
    struct wg_io *io;
    uint32_t pid;
    int mem, pagemap;     /* handles, or -1 while it is closed */
    uint64_t deadline_ns; /* after this, reads fail with -ETIME */
};

/* One line of proc/PID/maps. */
struct wg_mapping {
    uint64_t start, end, offset;
    struct wg_span access; /* such as "rw-p" */
    struct wg_span path;   /* empty for anonymous memory */
};

bool wg_mapping_parse(struct wg_span line, struct wg_mapping *ret);

/* Returns 0 to go on. Anything else ends the listing and is its result. */
typedef int (*wg_mapping_visit)(void *context, const struct wg_mapping *mapping);

/* Opens it, unless it is open. -EACCES if the process is another user's, and -EPERM if it is ours
 * but a security module such as Yama refuses. */
int wg_memory_open(struct wg_memory *memory);
void wg_memory_close(struct wg_memory *memory);

/* Returns 0, -EFAULT unless every page is in RAM, -ESRCH once the process has exited, or -ETIME. */
int wg_memory_read(struct wg_memory *memory, uint64_t address, void *ret, size_t size);

/* Reads without asking pagemap. The caller must know that the driver pins the page in RAM. */
int wg_memory_read_pinned(struct wg_memory *memory, uint64_t address, void *ret, size_t size);

/* Visits the mappings by rising address, in constant memory. */
int wg_memory_list(struct wg_memory *memory, wg_mapping_visit visit, void *context);

/* Whether further reads would fail as this one did, whatever their address. */
static inline bool wg_memory_error_is_final(int error)
{
    return error < 0 && error != -EFAULT && error != -EBADMSG;
}
