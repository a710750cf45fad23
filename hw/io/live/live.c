#include "hw/io/live/live.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <amdgpu_drm.h>
#include <xf86drm.h>

static int root_fd(struct wg_io *io)
{
    return ((struct wg_live *)io)->root_fd;
}

static int open_below(struct wg_io *io, const char *path, int flags)
{
    int fd = openat(root_fd(io), *path ? path : ".", O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);

    return fd < 0 ? -errno : fd;
}

static int live_open(struct wg_io *io, const char *path)
{
    return open_below(io, path, 0);
}

static void live_close(struct wg_io *io, int handle)
{
    (void)io;
    close(handle);
}

/* Unlike an attribute, a plain file can still be read after it has been removed. */
static bool was_removed(int handle)
{
    struct stat status;

    return fstat(handle, &status) == 0 && status.st_nlink == 0;
}

static ssize_t live_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    if (!((struct wg_live *)io)->has_sysfs && offset == 0 && was_removed(handle))
        return -ENODEV;

    ssize_t count = pread(handle, ret, size, (off_t)offset);
    return count < 0 ? -errno : count;
}

static int live_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    (void)io;
    return ioctl(handle, request, argument) < 0 ? -errno : 0;
}

static int live_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                          void *ret, size_t size)
{
    struct drm_amdgpu_info request = {
        .return_pointer = (uintptr_t)ret,
        .return_size = (uint32_t)size,
        .query = query->query,
    };

    (void)io;
    _Static_assert(sizeof(request.read_mmr_reg) == sizeof(query->arguments), "the request's union");
    memcpy(&request.read_mmr_reg, query->arguments, sizeof(query->arguments));
    memset(ret, 0, size);

    /* This avoids amdgpu_device_initialize, whose global lock would let one hung GPU block the
     * rest. */
    return drmCommandWrite(handle, DRM_AMDGPU_INFO, &request, sizeof(request));
}

static int visit_entries(int fd, wg_io_visit visit, void *context)
{
    /* This avoids opendir, which costs an fstat and 32 KiB for each listing. glibc 2.28 has no
     * wrapper for getdents64. */
    _Alignas(struct dirent64) char entries[4096];
    ssize_t size;

    while ((size = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0) {
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *found = (const struct dirent64 *)at;
            struct wg_io_entry entry = { found->d_name, found->d_ino };

            at += found->d_reclen;
            if (strcmp(entry.name, ".") == 0 || strcmp(entry.name, "..") == 0)
                continue;

            int r = visit(context, &entry);
            if (r != 0)
                return r;
        }
    }
    return size < 0 ? -errno : 0;
}

static int live_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    WG_CLEANUP(wg_closep) int fd = open_below(io, path, O_DIRECTORY);

    return fd < 0 ? fd : visit_entries(fd, visit, context);
}

static int live_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    struct stat status;

    if (fstatat(root_fd(io), path, &status, AT_EMPTY_PATH) < 0)
        return -errno;
    *ret = (struct wg_io_stat){
        .size = (uint64_t)status.st_size,
        .inode = status.st_ino,
        .changed_ns =
            (uint64_t)status.st_ctim.tv_sec * WG_SECOND + (uint64_t)status.st_ctim.tv_nsec,
        .others_may_write = (status.st_mode & (S_IWGRP | S_IWOTH)) ||
                            (status.st_uid != 0 && status.st_uid != geteuid()),
        .special = !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode),
    };
    return 0;
}

static int live_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    ssize_t count = readlinkat(root_fd(io), path, ret, size);

    if (count < 0)
        return -errno;
    if ((size_t)count == size)
        return -ENAMETOOLONG;
    ret[count] = '\0';
    return 0;
}

static uint64_t live_clock_ns(struct wg_io *io, enum wg_io_clock clock)
{
    static const clockid_t ids[] = {
        [WG_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
        [WG_CLOCK_WALL] = CLOCK_REALTIME,
        [WG_CLOCK_THREAD_CPU] = CLOCK_THREAD_CPUTIME_ID,
    };

    (void)io;
    return wg_clock_ns(ids[clock]);
}

static void live_free(struct wg_io *io)
{
    struct wg_live *live = (struct wg_live *)io;

    wg_live_close_log(live);
    close(live->root_fd);
    free(live);
}

static const struct wg_io_ops live_ops = {
    .backend = "live",
    .open = live_open,
    .close = live_close,
    .pread = live_pread,
    .ioctl = live_ioctl,
    .drm_query = live_drm_query,
    .list = live_list,
    .stat = live_stat,
    .readlink = live_readlink,
    .next_log_line = wg_live_next_log_line,
    .user_name = wg_live_user_name,
    .device_name = wg_live_device_name,
    .clock_ns = live_clock_ns,
    .free = live_free,
};

static bool has_sysfs(struct wg_io *io)
{
    struct statfs status;
    WG_CLEANUP(wg_closep) int fd = open_below(io, "sys", O_PATH);

    return fd >= 0 && fstatfs(fd, &status) == 0 && status.f_type == SYSFS_MAGIC;
}

int wg_io_live_new(const char *root, struct wg_io **ret)
{
    WG_CLEANUP(wg_freep) struct wg_live *live = calloc(1, sizeof(*live));
    if (!live)
        return -ENOMEM;

    live->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (live->root_fd < 0)
        return -errno;

    live->io.ops = &live_ops;
    live->root_is_ours = root[strspn(root, "/")] == '\0';
    live->has_sysfs = has_sysfs(&live->io);
    *ret = &WG_STEAL(live)->io;
    return 0;
}
