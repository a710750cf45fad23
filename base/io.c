#include "wavegauge/io.h"

void wg_io_free(struct wg_io *io)
{
    if (io)
        io->ops->free(io);
}

static struct wg_io *inner(struct wg_io *io)
{
    return ((struct wg_io_wrapper *)io)->inner;
}

/* Defines pass_OPERATION, which calls the same operation on the wrapped back end. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define UNWRAP(...) __VA_ARGS__
#define PASS_ON(type, operation, parameters, ...)                                                  \
    static type pass_##operation(struct wg_io *io, UNWRAP parameters)                              \
    {                                                                                              \
        return inner(io)->ops->operation(inner(io), __VA_ARGS__);                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
PASS_ON(int, open, (const char *path), path)
PASS_ON(ssize_t, pread, (int handle, void *ret, size_t size, uint64_t at), handle, ret, size, at)
PASS_ON(int, ioctl, (int handle, unsigned long request, void *argument), handle, request, argument)
PASS_ON(int, drm_query, (int handle, const struct wg_io_drm_query *query, void *ret, size_t size),
        handle, query, ret, size)
PASS_ON(int, list, (const char *path, wg_io_visit visit, void *context), path, visit, context)
PASS_ON(int, stat, (const char *path, struct wg_io_stat *ret), path, ret)
PASS_ON(int, readlink, (const char *path, char *ret, size_t size), path, ret, size)
PASS_ON(int, next_log_line, (struct wg_io_log_line *ret), ret)
PASS_ON(int, user_name, (uint32_t uid, char *ret, size_t size), uid, ret, size)
PASS_ON(int, device_name,
        (uint16_t vendor, uint16_t device, uint8_t revision, char *ret, size_t size),
        vendor, device, revision, ret, size)
PASS_ON(uint64_t, clock_ns, (enum wg_io_clock clock), clock)

static void pass_close(struct wg_io *io, int handle)
{
    inner(io)->ops->close(inner(io), handle);
}
/* clang-format on */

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
