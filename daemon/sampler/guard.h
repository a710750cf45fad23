/* A guard is one worker's io table. It shows another thread which call the worker is in, so that
 * the worker can be abandoned there: a blocked read cannot be interrupted. */
#pragma once

#include "collectors/task.h"

/* Each blocked file holds a thread. When all are taken, the next blocked call is waited for. */
#define WG_MOST_BLOCKED_FILES 16

/* One job can block a file on every GPU, and the unit allows 128 threads in all. */
#define WG_MOST_BLOCKED_FILES_OF_A_GPU 4

/* Each entry is the hash of a path in which an abandoned worker still waits, or 0. */
struct wg_blocked_files {
    _Atomic uint64_t hashes[WG_MOST_BLOCKED_FILES];
};

/* All guards share the hash of each open handle's path. Handles are the lowest free numbers, and
 * far fewer than these are ever open. */
#define WG_MOST_HANDLES 8192
struct wg_handle_paths {
    _Atomic uint64_t hashes[WG_MOST_HANDLES];
};

struct wg_guard {
    struct wg_io_wrapper wrapper;
    struct wg_blocked_files *blocked;
    struct wg_handle_paths *paths;
    _Atomic uint64_t call; /* This numbers the call under way, or is 0. */
    _Atomic uint64_t call_hash;
    uint64_t calls;

    /* Its `abandoned` is set when the abandoned call has returned, after which every call but
     * `close` fails. Its `blocked` notes each call that gives WG_BLOCKED. */
    struct wg_context *context;
};

/* Becomes the context's io table. Borrows the rest, and starts zeroed. */
void wg_guard_init(struct wg_guard *guard, struct wg_io *inner, struct wg_blocked_files *blocked,
                   struct wg_handle_paths *paths, struct wg_context *context);

/* One other thread may call these two. The first returns the call under way, or 0. */
uint64_t wg_guard_call(const struct wg_guard *guard);

/* Succeeds only if that call is still under way. The caller has then taken over all that the worker
 * shares with its successors, and must not touch the guard again. */
bool wg_guard_abandon(struct wg_guard *guard, uint64_t call);
