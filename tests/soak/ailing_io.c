#include "tests/soak/ailing_io.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define MAX_KINDS 512
#define MAX_DESCRIPTORS 4096
#define RESPITE_NS (2 * WG_SECOND)

struct kind {
    char name[64];
    uint64_t due_ns; /* 0 until a call has gone through since the last fault */
};

struct ailing {
    struct wg_io_wrapper wrapper;
    pthread_mutex_t lock;
    struct kind kinds[MAX_KINDS];
    size_t kind_count;
    unsigned faults;

    struct {
        int inner;
        struct kind *kind;
    } handles[MAX_DESCRIPTORS];
};

static struct ailing *ailing_of(struct wg_io *io)
{
    return (struct ailing *)io;
}

static struct wg_io *inner_of(struct wg_io *io)
{
    return ailing_of(io)->wrapper.inner;
}

static struct kind *kind_of(struct wg_io *io, const char *path)
{
    struct ailing *ailing = ailing_of(io);
    const char *slash = strrchr(path, '/');
    struct kind wanted = { 0 };
    size_t length = 0;
    size_t index = 0;

    for (const char *each = slash ? slash + 1 : path; *each; each++) {
        if (!isdigit((unsigned char)*each) && length + 1 < sizeof(wanted.name))
            wanted.name[length++] = *each;
    }

    pthread_mutex_lock(&ailing->lock);
    while (index < ailing->kind_count && strcmp(ailing->kinds[index].name, wanted.name) != 0)
        index++;
    if (index == MAX_KINDS)
        abort();
    if (index == ailing->kind_count)
        ailing->kinds[ailing->kind_count++] = wanted;
    pthread_mutex_unlock(&ailing->lock);
    return &ailing->kinds[index];
}

/* Returns 0, or a number that differs for each fault and chooses its manner. */
static unsigned next_fault(struct wg_io *io, struct kind *kind)
{
    struct ailing *ailing = ailing_of(io);
    uint64_t now_ns = wg_io_now(inner_of(io));
    unsigned fault = 0;

    pthread_mutex_lock(&ailing->lock);
    if (kind->due_ns == 0) {
        /* Unequal, or all kinds would fail together and the first fault would hide the rest. */
        kind->due_ns = now_ns + RESPITE_NS + RESPITE_NS * (uint64_t)(kind - ailing->kinds) / 97;
    } else if (now_ns >= kind->due_ns) {
        kind->due_ns = 0;
        fault = access("faults", F_OK) == 0 ? ++ailing->faults : 0;
    }
    pthread_mutex_unlock(&ailing->lock);

    if (fault)
        wg_log(WG_LOG_INFO, "fault: %s", kind->name);
    return fault;
}

static int error_of(unsigned fault)
{
    static const int errors[] = { EIO, EACCES, ENODEV, EBUSY, ENOMEM, EPERM, ETIMEDOUT };

    return fault ? -errors[fault % WG_ARRAY_LEN(errors)] : 0;
}

static int next_error(struct wg_io *io, const char *path)
{
    return error_of(next_fault(io, kind_of(io, path)));
}

static int ailing_open(struct wg_io *io, const char *path)
{
    struct kind *kind = kind_of(io, path);

    /* A kind of its own, or a file that is opened for each read would never fail in mid-read. */
    int r = next_error(io, "open");
    if (r == 0)
        r = inner_of(io)->ops->open(inner_of(io), path);
    if (r < 0)
        return r;

    int fd = memfd_create(path, MFD_CLOEXEC);
    if (fd < 0 || fd >= MAX_DESCRIPTORS)
        abort();
    ailing_of(io)->handles[fd].inner = r;
    ailing_of(io)->handles[fd].kind = kind;
    return fd;
}

static int inner_handle(struct wg_io *io, int handle)
{
    return ailing_of(io)->handles[handle].inner;
}

static void ailing_close(struct wg_io *io, int handle)
{
    inner_of(io)->ops->close(inner_of(io), inner_handle(io, handle));
    close(handle);
}

static ssize_t ailing_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct wg_io *inner = inner_of(io);

    ssize_t count = inner->ops->pread(inner, inner_handle(io, handle), ret, size, offset);
    unsigned fault = count > 0 ? next_fault(io, ailing_of(io)->handles[handle].kind) : 0;
    if (!fault)
        return count;

    switch (fault % 5) {
    case 0:
        return 0;
    case 1:
        memset((char *)ret + count / 2, 0xff, (size_t)(count - count / 2));
        return count;
    default:
        return error_of(fault);
    }
}

static int ailing_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    struct wg_io *inner = inner_of(io);
    int r = next_error(io, "ioctl");

    return r < 0 ? r : inner->ops->ioctl(inner, inner_handle(io, handle), request, argument);
}

static int ailing_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                            void *ret, size_t size)
{
    struct wg_io *inner = inner_of(io);
    int r = next_error(io, "drm_query");

    return r < 0 ? r : inner->ops->drm_query(inner, inner_handle(io, handle), query, ret, size);
}

static int ailing_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    int r = next_error(io, path);

    return r < 0 ? r : inner_of(io)->ops->list(inner_of(io), path, visit, context);
}

static int ailing_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    int r = next_error(io, "stat_call");

    return r < 0 ? r : inner_of(io)->ops->stat(inner_of(io), path, ret);
}

static int ailing_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    int r = next_error(io, "readlink");

    return r < 0 ? r : inner_of(io)->ops->readlink(inner_of(io), path, ret, size);
}

static int ailing_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    int r = next_error(io, "journal");

    return r < 0 ? r : inner_of(io)->ops->next_log_line(inner_of(io), ret);
}

static int ailing_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    int r = next_error(io, "user_name");

    return r < 0 ? r : inner_of(io)->ops->user_name(inner_of(io), uid, ret, size);
}

int wg_ailing_io_new(struct wg_io *inner, struct wg_io **ret)
{
    struct ailing *ailing = calloc(1, sizeof(*ailing));
    if (!ailing)
        return -ENOMEM;

    pthread_mutex_init(&ailing->lock, NULL);
    wg_io_wrapper_init(&ailing->wrapper, inner);

    struct wg_io_ops *ops = &ailing->wrapper.ops;
    ops->open = ailing_open;
    ops->close = ailing_close;
    ops->pread = ailing_pread;
    ops->ioctl = ailing_ioctl;
    ops->drm_query = ailing_drm_query;
    ops->list = ailing_list;
    ops->stat = ailing_stat;
    ops->readlink = ailing_readlink;
    ops->next_log_line = ailing_next_log_line;
    ops->user_name = ailing_user_name;

    *ret = &ailing->wrapper.io;
    return 0;
}
