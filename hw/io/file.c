#include "wavegauge/file.h"

#include <errno.h>
#include <string.h>

#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define ATTRIBUTE_SIZE 4096

/* Each takes a page, which makes 8 MiB of kernel memory. Slowly polled files may use 3/4 of them.
 */
#define MOST_KEPT_HANDLES 2048

/* These are global because descriptors belong to the process. Relaxed access is enough, since they
 * are only a budget and publish nothing. */
static atomic_int kept_handles, most_kept_handles = MOST_KEPT_HANDLES;

static int join(const char *directory, const char *name, char ret[WG_PATH_SIZE])
{
    size_t head = strlen(directory);
    size_t tail = name ? strlen(name) : 0;

    if (head + tail + 2 > WG_PATH_SIZE)
        return -ENAMETOOLONG;

    memcpy(ret, directory, head + 1);
    if (tail > 0) {
        if (head > 0)
            ret[head++] = '/';
        memcpy(ret + head, name, tail + 1);
    }
    return 0;
}

void wg_failure_note(struct wg_failure *failure, int error, const char *directory, const char *name)
{
    struct wg_failure fresh = { error };

    wg_text_format(fresh.path, sizeof(fresh.path), "%s%s%s", directory, name && *name ? "/" : "",
                   name ? name : "");
    if (failure->error == 0)
        *failure = fresh;
    else
        wg_log(WG_LOG_DEBUG, "a further failure: /%s: %s", fresh.path, wg_error_text(error));
}

int wg_open(struct wg_io *io, const char *directory, const char *name)
{
    char path[WG_PATH_SIZE];
    int r = join(directory, name, path);

    return r < 0 ? r : io->ops->open(io, path);
}

int wg_list(struct wg_io *io, const char *directory, const char *name, wg_io_visit visit,
            void *context)
{
    char path[WG_PATH_SIZE];
    int r = join(directory, name, path);

    return r < 0 ? r : io->ops->list(io, path, visit, context);
}

int wg_exists(struct wg_io *io, const char *directory, const char *name)
{
    char path[WG_PATH_SIZE];
    struct wg_io_stat status;
    int r = join(directory, name, path);

    return r < 0 ? r : io->ops->stat(io, path, &status);
}

bool wg_error_is_gone(int error)
{
    return error == -ENOENT || error == -ENODEV || error == -ESRCH;
}

void wg_file_set_descriptor_limit(uint64_t limit)
{
    atomic_store(&most_kept_handles, (int)WG_MIN(limit / 2, (uint64_t)MOST_KEPT_HANDLES));
}

void wg_file_close(struct wg_io *io, struct wg_file *file)
{
    if (file->handle_plus_one == 0)
        return;
    io->ops->close(io, file->handle_plus_one - 1);
    file->handle_plus_one = 0;
    atomic_fetch_sub_explicit(&kept_handles, 1, memory_order_relaxed);
}

static bool try_keep(struct wg_file *file, int handle)
{
    int most = atomic_load_explicit(&most_kept_handles, memory_order_relaxed);
    int limit = file->polled_fast ? most : most * 3 / 4;

    if (atomic_load_explicit(&kept_handles, memory_order_relaxed) >= limit)
        return false;
    atomic_fetch_add_explicit(&kept_handles, 1, memory_order_relaxed);
    file->handle_plus_one = handle + 1;
    return true;
}

static ssize_t read_once(struct wg_io *io, struct wg_file *kept, const char *directory,
                         const char *name, void *ret, size_t size)
{
    if (kept && kept->handle_plus_one > 0) {
        ssize_t count = io->ops->pread(io, kept->handle_plus_one - 1, ret, size, 0);

        if (count < 0)
            wg_file_close(io, kept);
        /* A file of the same name may have taken its place. */
        if (!wg_error_is_gone((int)count))
            return count;
    }

    int handle = wg_open(io, directory, name);
    if (handle < 0)
        return handle;

    ssize_t count = io->ops->pread(io, handle, ret, size, 0);
    if (count < 0 || !kept || !try_keep(kept, handle))
        io->ops->close(io, handle);
    return count;
}

ssize_t wg_read_bytes(struct wg_io *io, struct wg_file *kept, const char *directory,
                      const char *name, void *ret, size_t size)
{
    ssize_t count = read_once(io, kept, directory, name, ret, size);

    if (count == 0)
        return -ENODATA;
    return count > 0 && (size_t)count >= size ? -EFBIG : count;
}

bool wg_attribute_is_cut(struct wg_span bytes)
{
    while (bytes.size > 0 && bytes.data[bytes.size - 1] == '\0')
        bytes.size--;
    return bytes.size > 0 && bytes.data[bytes.size - 1] != '\n';
}

static int read_attribute(struct wg_io *io, struct wg_file *kept, const char *directory,
                          const char *name, bool has_newline, struct wg_file_content *ret)
{
    ssize_t count = wg_read_bytes(io, kept, directory, name, ret->bytes, sizeof(ret->bytes));
    if (count < 0)
        return (int)count;

    struct wg_span bytes = { ret->bytes, (size_t)count };
    ret->text = wg_span_trim(bytes);
    if (ret->text.size == 0)
        return -ENODATA;
    return has_newline && wg_attribute_is_cut(bytes) ? -EBADMSG : 0;
}

static int copy_text(struct wg_span text, char *ret, size_t size)
{
    if (text.size >= size)
        return -EFBIG;
    if (memchr(text.data, '\0', text.size))
        return -EBADMSG;
    wg_span_copy(text, ret, size);
    return 0;
}

int wg_read_text(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                 char *ret, size_t size)
{
    struct wg_file_content attribute;
    int r = read_attribute(io, kept, directory, name, true, &attribute);

    return r < 0 ? r : copy_text(attribute.text, ret, size);
}

int wg_read_bare_text(struct wg_io *io, const char *directory, const char *name, char *ret,
                      size_t size)
{
    struct wg_file_content attribute;
    int r = read_attribute(io, NULL, directory, name, false, &attribute);

    return r < 0 ? r : copy_text(attribute.text, ret, size);
}

int wg_read_u64(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                uint64_t *ret)
{
    struct wg_file_content attribute;
    int r = read_attribute(io, kept, directory, name, true, &attribute);

    return r < 0 ? r : wg_parse_u64(attribute.text, ret);
}

int wg_read_i64(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                int64_t *ret)
{
    struct wg_file_content attribute;
    int r = read_attribute(io, kept, directory, name, true, &attribute);

    return r < 0 ? r : wg_parse_i64(attribute.text, ret);
}

int wg_read_hex(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                uint64_t *ret)
{
    struct wg_file_content attribute;
    int r = read_attribute(io, kept, directory, name, true, &attribute);

    return r < 0 ? r : wg_parse_hex(attribute.text, ret);
}

int wg_read_all_from(struct wg_io *io, int handle, size_t limit, struct wg_buffer *ret)
{
    ssize_t count;

    wg_buffer_clear(ret);
    do {
        char *room = wg_buffer_room(ret, ATTRIBUTE_SIZE);
        if (!room)
            return -ENOMEM;

        /* Any offset but the next makes a debugfs file run its dump again. */
        size_t wanted = WG_MIN(ret->capacity, limit + 2 * (size_t)ATTRIBUTE_SIZE) - ret->size;
        count = io->ops->pread(io, handle, room, wanted, ret->size);
        if (count < 0)
            return (int)count;
        ret->size += (size_t)count;
        if (ret->size > limit && ret->size > ATTRIBUTE_SIZE)
            return -EFBIG;
    } while (count > 0);

    ret->data[ret->size] = '\0';
    while (ret->size > 0 && ret->data[ret->size - 1] == '\0')
        ret->size--;
    return ret->size > limit ? -EFBIG : 0;
}

int wg_read_all(struct wg_io *io, const char *directory, const char *name, size_t limit,
                struct wg_buffer *ret)
{
    int handle = wg_open(io, directory, name);
    if (handle < 0)
        return handle;

    int r = wg_read_all_from(io, handle, limit, ret);
    io->ops->close(io, handle);
    return r;
}
