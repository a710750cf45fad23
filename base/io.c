#include "wavegauge/io.h"

void wg_io_free(struct wg_io *io)
{
    if (io)
        io->ops->free(io);
}

/* Calls the same operation on the wrapped back end. */
#define PASS_ON(io, operation, ...) inner(io)->ops->operation(inner(io), __VA_ARGS__)

static struct wg_io *inner(struct wg_io *io)
{
    return ((struct wg_io_wrapper *)io)->inner;
}

static int pass_open(struct wg_io *io, const char *path)
{
    return PASS_ON(io, open, path);
}

static void pass_close(struct wg_io *io, int handle)
{
    PASS_ON(io, close, handle);
}

static ssize_t pass_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    return PASS_ON(io, pread, handle, ret, size, offset);
}

static int pass_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    return PASS_ON(io, ioctl, handle, request, argument);
}

static int pass_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                          void *ret, size_t size)
{
    return PASS_ON(io, drm_query, handle, query, ret, size);
}

static int pass_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    return PASS_ON(io, list, path, visit, context);
}

static int pass_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    return PASS_ON(io, stat, path, ret);
}

static int pass_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    return PASS_ON(io, readlink, path, ret, size);
}

static int pass_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    return PASS_ON(io, next_log_line, ret);
}

static int pass_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    return PASS_ON(io, user_name, uid, ret, size);
}

static int pass_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                            char *ret, size_t size)
{
    return PASS_ON(io, device_name, vendor, device, revision, ret, size);
}

static uint64_t pass_clock_ns(struct wg_io *io, enum wg_io_clock clock)
{
    return PASS_ON(io, clock_ns, clock);
}

static void pass_free(struct wg_io *io)
{
    wg_io_free(inner(io));
    free(io);
}

void wg_io_wrapper_init(struct wg_io_wrapper *wrapper, struct wg_io *inner)
{
    wrapper->ops = (struct wg_io_ops){
        .backend = inner->ops->backend,
        .open = pass_open,
        .close = pass_close,
        .pread = pass_pread,
        .ioctl = pass_ioctl,
        .drm_query = pass_drm_query,
        .list = pass_list,
        .stat = pass_stat,
        .readlink = pass_readlink,
        .next_log_line = pass_next_log_line,
        .user_name = pass_user_name,
        .device_name = pass_device_name,
        .clock_ns = pass_clock_ns,
        .free = pass_free,
    };
    wrapper->io.ops = &wrapper->ops;
    wrapper->inner = inner;
}
