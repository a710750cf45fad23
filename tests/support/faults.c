#include "tests/support/faults.h"

#include <assert.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "wavegauge/buffer.h"

#define PAGE_BYTES 4096
#define EXCESS_BYTES 65536

struct wg_faults {
    struct wg_io_wrapper wrapper;
    struct wg_sim *sim;
    struct wg_fault faults[4];
    size_t count;
    unsigned hits;
    char *paths[WG_SIM_MAX_HANDLES];
    struct wg_buffer content;
};

static const struct wg_fault *find(struct wg_faults *faults, const char *path)
{
    static const struct wg_fault none = { 0 };

    for (size_t i = 0; i < faults->count; i++) {
        if (fnmatch(faults->faults[i].pattern, path, FNM_EXTMATCH) == 0) {
            faults->hits++;
            return &faults->faults[i];
        }
    }
    return &none;
}

/* Applies the fault's delay and hook. Returns the error that it gives to an open file, or 0. */
static int apply_fault(struct wg_faults *faults, const struct wg_fault *fault, const char *path)
{
    wg_sim_advance(faults->sim, fault->delay_ns);
    wg_sim_spend_cpu(faults->sim, fault->cpu_ns);
    if (fault->hook)
        fault->hook(fault->context, path);

    switch (fault->kind) {
    case WG_FAULT_READ_ERROR:
        return -fault->error;
    case WG_FAULT_DENIED:
        return -EACCES;
    case WG_FAULT_VANISHED:
        return -ENODEV;
    default:
        return 0;
    }
}

static int faulty_open(struct wg_io *io, const char *path)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    enum wg_fault_kind kind = find(faults, path)->kind;

    if (kind == WG_FAULT_DENIED || kind == WG_FAULT_VANISHED)
        return kind == WG_FAULT_DENIED ? -EACCES : -ENOENT;

    int handle = faults->wrapper.inner->ops->open(faults->wrapper.inner, path);
    if (handle >= 0 && !(faults->paths[handle] = strdup(path)))
        abort();
    return handle;
}

static void faulty_close(struct wg_io *io, int handle)
{
    struct wg_faults *faults = (struct wg_faults *)io;

    free(WG_STEAL(faults->paths[handle]));
    faults->wrapper.inner->ops->close(faults->wrapper.inner, handle);
}

static void fill(struct wg_buffer *content, char byte, size_t count)
{
    char *room = wg_buffer_room(content, count + 1);

    if (!room)
        abort();
    memset(room, byte, count);
    content->size += count;
}

static int read_whole(struct wg_io *inner, int handle, struct wg_buffer *ret)
{
    ssize_t count;

    wg_buffer_clear(ret);
    do {
        char *room = wg_buffer_room(ret, EXCESS_BYTES);
        if (!room)
            abort();
        count = inner->ops->pread(inner, handle, room, EXCESS_BYTES, ret->size);
        ret->size += WG_MAX(count, 0);
    } while (count == EXCESS_BYTES);
    return (int)WG_MIN(count, 0);
}

static void corrupt_content(const struct wg_fault *fault, struct wg_buffer *content)
{
    switch (fault->kind) {
    case WG_FAULT_TRUNCATED:
        content->size = content->size * 7 / 15;
        break;
    case WG_FAULT_OVERSIZED:
        fill(content, '9', EXCESS_BYTES);
        break;
    case WG_FAULT_PADDED:
        fill(content, '\0', (PAGE_BYTES - content->size % PAGE_BYTES) % PAGE_BYTES);
        break;
    default:
        wg_buffer_clear(content);
        if (fault->kind == WG_FAULT_REPLACED)
            wg_buffer_add_text(content, fault->text);
    }
}

/* Registers cannot be truncated. A faulty read comes back short, or as all ones. */
static ssize_t corrupt_registers(const struct wg_fault *fault, void *ret, ssize_t count)
{
    if (count < 0 || fault->kind == WG_FAULT_PADDED)
        return count;
    if (fault->kind == WG_FAULT_EMPTY || fault->kind == WG_FAULT_TRUNCATED)
        return fault->kind == WG_FAULT_EMPTY ? 0 : count / 2;
    memset(ret, 0xff, count);
    return count;
}

static ssize_t faulty_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    const char *path = faults->paths[handle];
    const struct wg_fault *fault = find(faults, path);

    int r = apply_fault(faults, fault, path);
    if (r < 0)
        return r;
    if (fault->kind == WG_FAULT_NONE)
        return inner->ops->pread(inner, handle, ret, size, offset);
    if (strstr(path, "amdgpu_regs2"))
        return corrupt_registers(fault, ret, inner->ops->pread(inner, handle, ret, size, offset));

    if (offset == 0) {
        r = read_whole(inner, handle, &faults->content);
        if (r < 0)
            return r;
        corrupt_content(fault, &faults->content);
    }
    if (offset >= faults->content.size)
        return 0;

    size = WG_MIN(size, faults->content.size - offset);
    memcpy(ret, faults->content.data + offset, size);
    return (ssize_t)size;
}

static int faulty_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    int r = apply_fault(faults, find(faults, faults->paths[handle]), faults->paths[handle]);

    return r < 0 ? r : inner->ops->ioctl(inner, handle, request, argument);
}

static int faulty_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                            void *ret, size_t size)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    int r = apply_fault(faults, find(faults, faults->paths[handle]), faults->paths[handle]);

    return r < 0 ? r : inner->ops->drm_query(inner, handle, query, ret, size);
}

static int faulty_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    const struct wg_fault *fault = find(faults, path);
    int r = apply_fault(faults, fault, path);

    if (fault->kind == WG_FAULT_VANISHED)
        return -ENOENT;
    return r < 0 ? r : inner->ops->list(inner, path, visit, context);
}

static int faulty_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    const struct wg_fault *fault = find(faults, path);

    if (fault->stat_fails)
        return -fault->error;
    return fault->kind == WG_FAULT_VANISHED ? -ENOENT : inner->ops->stat(inner, path, ret);
}

/* A service has no path, so only its exact name matches. */
static const struct wg_fault *find_service(struct wg_faults *faults, const char *name)
{
    static const struct wg_fault none = { 0 };
    const struct wg_fault *fault = faults->faults;

    while (fault < faults->faults + faults->count && strcmp(fault->pattern, name) != 0)
        fault++;
    return fault < faults->faults + faults->count ? fault : &none;
}

static int faulty_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    int r = apply_fault(faults, find_service(faults, "journal"), "journal");

    return r < 0 ? r : inner->ops->next_log_line(inner, ret);
}

static int faulty_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    int r = apply_fault(faults, find_service(faults, "users"), "users");

    return r < 0 ? r : inner->ops->user_name(inner, uid, ret, size);
}

static int faulty_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                              char *ret, size_t size)
{
    struct wg_faults *faults = (struct wg_faults *)io;
    struct wg_io *inner = faults->wrapper.inner;
    int r = apply_fault(faults, find_service(faults, "names"), "names");

    return r < 0 ? r : inner->ops->device_name(inner, vendor, device, revision, ret, size);
}

static void faulty_free(struct wg_io *io)
{
    struct wg_faults *faults = (struct wg_faults *)io;

    for (size_t i = 0; i < WG_SIM_MAX_HANDLES; i++)
        if (faults->paths[i])
            free(faults->paths[i]);
    wg_buffer_free(&faults->content);
    wg_io_free(faults->wrapper.inner);
    free(faults);
}

struct wg_faults *wg_faults_new(struct wg_io *inner, struct wg_sim *sim)
{
    struct wg_faults *faults = calloc(1, sizeof(*faults));
    if (!faults)
        return NULL;

    faults->sim = sim;
    wg_io_wrapper_init(&faults->wrapper, inner);
    faults->wrapper.ops.open = faulty_open;
    faults->wrapper.ops.close = faulty_close;
    faults->wrapper.ops.pread = faulty_pread;
    faults->wrapper.ops.ioctl = faulty_ioctl;
    faults->wrapper.ops.drm_query = faulty_drm_query;
    faults->wrapper.ops.list = faulty_list;
    faults->wrapper.ops.stat = faulty_stat;
    faults->wrapper.ops.next_log_line = faulty_next_log_line;
    faults->wrapper.ops.user_name = faulty_user_name;
    faults->wrapper.ops.device_name = faulty_device_name;
    faults->wrapper.ops.free = faulty_free;
    return faults;
}

struct wg_io *wg_faults_io(struct wg_faults *faults)
{
    return &faults->wrapper.io;
}

void wg_faults_add(struct wg_faults *faults, struct wg_fault fault)
{
    assert(faults->count < WG_ARRAY_LEN(faults->faults));
    faults->faults[faults->count++] = fault;
}

void wg_faults_clear(struct wg_faults *faults)
{
    faults->count = 0;
    faults->hits = 0;
}

unsigned wg_faults_hits(const struct wg_faults *faults)
{
    return faults->hits;
}
