#include "tests/fuse/file_system.h"

#include <amdgpu_drm.h>
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

enum bank_field {
    USE_SRBM = 0,
    ME = 6,
    PIPE,
    QUEUE,
    XCC = 10
};

static struct wg_served *enter(void)
{
    struct wg_served *served = fuse_get_context()->private_data;

    pthread_mutex_lock(&served->lock);
    return served;
}

static void leave(struct wg_served **served)
{
    pthread_mutex_unlock(&(*served)->lock);
}

#define LOCKED WG_CLEANUP(leave) struct wg_served

static void *initialize(struct fuse_conn_info *connection, struct fuse_config *config)
{
    /* Like sysfs: nothing is cached, and every read reaches the driver. */
    (void)connection;
    config->direct_io = config->use_ino = 1;
    config->attr_timeout = config->entry_timeout = config->negative_timeout = 0;
    return fuse_get_context()->private_data;
}

static int get_attributes(const char *path, struct stat *ret, struct fuse_file_info *file)
{
    LOCKED *served = enter();
    struct wg_io *io = wg_sim_io(served->sim);
    struct wg_io_stat status;
    char target[WG_PATH_SIZE];

    (void)file;
    int r = io->ops->stat(io, path + 1, &status);
    if (r < 0)
        return r;

    *ret = (struct stat){ .st_nlink = 1, .st_ino = status.inode, .st_size = (off_t)status.size };
    if (io->ops->readlink(io, path + 1, target, sizeof(target)) == 0)
        ret->st_mode = S_IFLNK | 0777;
    else
        ret->st_mode = status.size == 0 ? S_IFDIR | 0555 : S_IFREG | 0444;
    return 0;
}

static int read_link(const char *path, char *ret, size_t size)
{
    LOCKED *served = enter();

    return served->io->ops->readlink(served->io, path + 1, ret, size);
}

struct listing {
    void *buffer;
    fuse_fill_dir_t fill;
};

static int add_entry(void *context, const struct wg_io_entry *entry)
{
    struct listing *listing = context;
    struct stat status = { .st_ino = entry->inode };

    return listing->fill(listing->buffer, entry->name, &status, 0, 0) ? -ENOMEM : 0;
}

static int read_directory(const char *path, void *buffer, fuse_fill_dir_t fill, off_t offset,
                          struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    LOCKED *served = enter();

    (void)offset, (void)file, (void)flags;
    return served->io->ops->list(served->io, path + 1, add_entry,
                                 &(struct listing){ buffer, fill });
}

static int open_file(const char *path, struct fuse_file_info *file)
{
    LOCKED *served = enter();

    served->writers += (file->flags & O_ACCMODE) != O_RDONLY;
    int handle = served->io->ops->open(served->io, path + 1);
    if (handle < 0)
        return handle;

    memset(served->banks[handle], 0, sizeof(served->banks[handle]));
    file->fh = handle;
    return 0;
}

static int release_file(const char *path, struct fuse_file_info *file)
{
    LOCKED *served = enter();

    (void)path;
    served->io->ops->close(served->io, (int)file->fh);
    return 0;
}

static int read_file(const char *path, char *ret, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    LOCKED *served = enter();
    const uint32_t *banks = served->banks[file->fh];
    int count = (int)served->io->ops->pread(served->io, (int)file->fh, ret, size, offset);

    (void)path;
    if (count < 0 || !banks[USE_SRBM])
        return count;

    struct wg_captured_bank bank = { wg_sim_gpu_of_handle(served->sim, (int)file->fh), banks[XCC],
                                     banks[ME], banks[PIPE], banks[QUEUE] };
    served->captured_reads++;
    return wg_captured_read(&served->captured, bank, offset, ret, size) ? count : -EFAULT;
}

/* FUSE copies only the flat request, so the answer goes straight into the caller's memory. */
static int answer_query(struct wg_served *served, int handle, const struct drm_amdgpu_info *request)
{
    struct wg_io_drm_query query = { request->query };
    char answer[512] = { 0 };
    size_t size = WG_MIN(request->return_size, sizeof(answer));

    memcpy(query.arguments, &request->read_mmr_reg, sizeof(query.arguments));
    served->drm_queries++;
    int r = served->io->ops->drm_query(served->io, handle, &query, answer, size);
    if (r < 0)
        return r;

    struct iovec from = { answer, size };
    struct iovec to = { (void *)(uintptr_t)request->return_pointer, size };
    return process_vm_writev(fuse_get_context()->pid, &from, 1, &to, 1, 0) < 0 ? -errno : 0;
}

static int control(const char *path, unsigned request, void *address, struct fuse_file_info *file,
                   unsigned flags, void *argument)
{
    LOCKED *served = enter();
    int handle = (int)file->fh;

    (void)address;
    if (flags & FUSE_IOCTL_DIR)
        return -ENOTTY;
    if (request == DRM_IOCTL_AMDGPU_INFO)
        return answer_query(served, handle, argument);

    int r = served->io->ops->ioctl(served->io, handle, request, argument);
    if (r == 0 && strstr(path, "amdgpu_regs2"))
        memcpy(served->banks[handle], argument, _IOC_SIZE(request));
    return r;
}

const struct fuse_operations wg_served_operations = {
    .init = initialize,
    .getattr = get_attributes,
    .readlink = read_link,
    .readdir = read_directory,
    .open = open_file,
    .release = release_file,
    .read = read_file,
    .ioctl = control,
};
