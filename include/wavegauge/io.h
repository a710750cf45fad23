/* The io table is all that the readers know of the outside. It has no way to write. Whoever makes a
 * table frees it with wg_io_free.
 *
 * Paths are relative to the root: "sys/class/kfd/kfd/proc". A path with a leading slash names a
 * file of this machine, whatever the root is. Calls return 0 or a count, or a negative errno. Any
 * thread may call, but a handle belongs to one thread. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "wavegauge/base.h"

#define WG_PATH_SIZE 256

/* A replay gives this for a request that the capture does not hold. */
#define WG_NOT_RECORDED (-ENOMSG)

struct wg_io;

struct wg_io_entry {
    const char *name;
    uint64_t inode; /* differs when an entry is removed and made again under the same name */
};

/* Returns 0 to go on. Anything else ends the listing and is its result. May call the io table. */
typedef int (*wg_io_visit)(void *context, const struct wg_io_entry *entry);

struct wg_io_stat {
    uint64_t size;
    uint64_t inode;
    uint64_t changed_ns;   /* differs after a change to its content, owner or mode */
    bool others_may_write; /* anyone but root and this process's user */
    bool special;          /* neither a plain file nor a directory */
};

/* One AMDGPU_INFO query. */
struct wg_io_drm_query {
    uint32_t query;
    uint32_t arguments[4]; /* the request's union; for a register: offset, count, instance, flags */
};

struct wg_io_log_line {
    uint64_t wall_ns;
    bool is_old; /* it was logged before the first call */
    char text[1024];
};

enum wg_io_clock {
    WG_CLOCK_MONOTONIC, /* CLOCK_MONOTONIC itself in a running daemon, whose threads sleep on it */
    WG_CLOCK_WALL,
    WG_CLOCK_THREAD_CPU,
};

struct wg_io_ops {
    const char *backend; /* "live" or "simulated" */

    /* Opens for reading only. Returns a handle of 0 or more. */
    int (*open)(struct wg_io *io, const char *path);
    void (*close)(struct wg_io *io, int handle);

    /* A read at offset 0 gives fresh content. Once the file is gone it gives -ENODEV. */
    ssize_t (*pread)(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset);
    int (*ioctl)(struct wg_io *io, int handle, unsigned long request, void *argument);
    int (*drm_query)(struct wg_io *io, int handle, const struct wg_io_drm_query *query, void *ret,
                     size_t size);

    /* Visits every entry but "." and "..", in no particular order. */
    int (*list)(struct wg_io *io, const char *path, wg_io_visit visit, void *context);

    /* Follows links, and opens nothing. */
    int (*stat)(struct wg_io *io, const char *path, struct wg_io_stat *ret);

    /* Writes a terminated string and returns 0. */
    int (*readlink)(struct wg_io *io, const char *path, char *ret, size_t size);

    /* Returns 1 with the next kernel message, or 0 if none waits. It begins with the oldest message
     * of this boot. Returns -EOPNOTSUPP without a log. Only one thread may call it. */
    int (*next_log_line)(struct wg_io *io, struct wg_io_log_line *ret);

    /* Both return -ENOENT if there is no such name. The first can block on a directory service. */
    int (*user_name)(struct wg_io *io, uint32_t uid, char *ret, size_t size);
    int (*device_name)(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                       char *ret, size_t size);

    uint64_t (*clock_ns)(struct wg_io *io, enum wg_io_clock clock);
    void (*free)(struct wg_io *io);
};

/* The first member of every back end and wrapper. */
struct wg_io {
    const struct wg_io_ops *ops;
};

/* Makes the back end that makes real system calls below the directory `root`. */
int wg_io_live_new(const char *root, struct wg_io **ret);

/* Accepts NULL. */
void wg_io_free(struct wg_io *io);

static inline uint64_t wg_io_now(struct wg_io *io)
{
    return io->ops->clock_ns(io, WG_CLOCK_MONOTONIC);
}

/* A back end that passes every call on to `inner`, and frees it in the end. A wrapper starts with
 * this struct, and replaces in its own `ops` the calls that it cares about. */
struct wg_io_wrapper {
    struct wg_io io;
    struct wg_io_ops ops;
    struct wg_io *inner;
};

/* The default `free` calls free() on the wrapper. */
void wg_io_wrapper_init(struct wg_io_wrapper *wrapper, struct wg_io *inner);
