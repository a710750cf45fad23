#include "daemon/sampler/guard.h"

#include <assert.h>
#include <errno.h>

/* This bit and the blocked file's index replace the number of a call that has been abandoned. */
#define ABANDONED (UINT64_C(1) << 63)

/* Relaxed access is enough, because a hash publishes nothing else. */
static size_t find_blocked(const struct wg_blocked_files *blocked, uint64_t hash)
{
    size_t index = 0;

    while (index < WG_MOST_BLOCKED_FILES &&
           atomic_load_explicit(&blocked->hashes[index], memory_order_relaxed) != hash)
        index++;
    return index;
}

static _Atomic uint64_t *path_of(const struct wg_guard *guard, int handle)
{
    return &guard->paths->hashes[(size_t)handle % WG_MOST_HANDLES];
}

static bool enter(struct wg_guard *guard, uint64_t hash)
{
    if (guard->context->abandoned)
        return false;

    /* A GPU that holds up its own thread is waited for, because that is how its hang is found. */
    if (guard->context->gpu && !guard->context->reads_outside_gpu)
        return true;

    /* Publishes all that the worker has written, to whoever abandons it in this call. */
    atomic_store_explicit(&guard->call_hash, hash, memory_order_relaxed);
    atomic_store_explicit(&guard->call, ++guard->calls, memory_order_release);
    return true;
}

/* Passes the call's result on. `path` may be NULL. */
static ssize_t note(struct wg_guard *guard, const char *path, ssize_t result)
{
    if (result == WG_BLOCKED && guard->context->blocked.error == 0 &&
        !guard->context->reads_outside_gpu)
        wg_failure_note(&guard->context->blocked, WG_BLOCKED, path ? path : "", NULL);
    return result;
}

static ssize_t leave(struct wg_guard *guard, const char *path, ssize_t result)
{
    uint64_t call = atomic_exchange_explicit(&guard->call, 0, memory_order_acq_rel);

    if (call & ABANDONED) {
        guard->context->abandoned = true;
        atomic_store_explicit(&guard->blocked->hashes[call & ~ABANDONED], 0, memory_order_relaxed);
    }
    return note(guard, path, result);
}

static int enter_path(struct wg_guard *guard, const char *path, uint64_t hash)
{
    /* If no further thread may be left behind, a read that blocked would make the GPU look hung. */
    bool is_too_risky = guard->context->reads_outside_gpu &&
                        find_blocked(guard->blocked, 0) >= WG_MOST_BLOCKED_FILES_OF_A_GPU;

    if (is_too_risky || find_blocked(guard->blocked, hash) < WG_MOST_BLOCKED_FILES)
        return (int)note(guard, path, WG_BLOCKED);
    return enter(guard, hash) ? 0 : -ECANCELED;
}

/* ON_HANDLE makes the inner call unless the worker has been abandoned. */
#define INNER(guard, operation, ...)                                                               \
    (guard)->wrapper.inner->ops->operation((guard)->wrapper.inner, __VA_ARGS__)
#define ON_HANDLE(guard, operation, handle, ...)                                                   \
    (enter(guard, atomic_load(path_of(guard, handle)))                                             \
         ? leave(guard, NULL, INNER(guard, operation, handle, __VA_ARGS__))                        \
         : -ECANCELED)

static int guard_open(struct wg_io *io, const char *path)
{
    struct wg_guard *guard = (struct wg_guard *)io;
    uint64_t hash = wg_text_hash(path);
    int r = enter_path(guard, path, hash);
    int handle = r < 0 ? r : (int)leave(guard, path, INNER(guard, open, path));

    if (handle >= 0)
        atomic_store_explicit(path_of(guard, handle), hash, memory_order_relaxed);
    return handle;
}

static ssize_t guard_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    return ON_HANDLE((struct wg_guard *)io, pread, handle, ret, size, offset);
}

static int guard_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    return (int)ON_HANDLE((struct wg_guard *)io, ioctl, handle, request, argument);
}

static int guard_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                           void *ret, size_t size)
{
    return (int)ON_HANDLE((struct wg_guard *)io, drm_query, handle, query, ret, size);
}

struct listing {
    struct wg_guard *guard;
    uint64_t hash;
    wg_io_visit visit;
    void *context;
};

/* The visitor is the worker's own code, in which it must not be abandoned. */
static int visit_entry(void *context, const struct wg_io_entry *entry)
{
    struct listing *listing = context;

    leave(listing->guard, NULL, 0);
    int r =
        listing->guard->context->abandoned ? -ECANCELED : listing->visit(listing->context, entry);
    return enter(listing->guard, listing->hash) ? r : -ECANCELED;
}

static int guard_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct wg_guard *guard = (struct wg_guard *)io;
    struct listing listing = { guard, wg_text_hash(path), visit, context };
    int r = enter_path(guard, path, listing.hash);

    return r < 0 ? r : (int)leave(guard, path, INNER(guard, list, path, visit_entry, &listing));
}

static int guard_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    struct wg_guard *guard = (struct wg_guard *)io;
    int r = enter_path(guard, path, wg_text_hash(path));

    return r < 0 ? r : (int)leave(guard, path, INNER(guard, stat, path, ret));
}

static int guard_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    struct wg_guard *guard = (struct wg_guard *)io;
    int r = enter_path(guard, path, wg_text_hash(path));

    return r < 0 ? r : (int)leave(guard, path, INNER(guard, readlink, path, ret, size));
}

/* The names are in files on a disk. */
static int guard_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                             char *ret, size_t size)
{
    static const char path[] = "the names of devices";
    struct wg_guard *guard = (struct wg_guard *)io;

    guard->context->reads_outside_gpu = true;
    int r = enter_path(guard, path, wg_text_hash(path));
    if (r == 0)
        r = (int)leave(guard, path, INNER(guard, device_name, vendor, device, revision, ret, size));
    guard->context->reads_outside_gpu = false;
    return r;
}

void wg_guard_init(struct wg_guard *guard, struct wg_io *inner, struct wg_blocked_files *blocked,
                   struct wg_handle_paths *paths, struct wg_context *context)
{
    struct wg_io_ops *ops = &guard->wrapper.ops;

    wg_io_wrapper_init(&guard->wrapper, inner);
    ops->open = guard_open;
    ops->pread = guard_pread;
    ops->ioctl = guard_ioctl;
    ops->drm_query = guard_drm_query;
    ops->list = guard_list;
    ops->stat = guard_stat;
    ops->readlink = guard_readlink;
    ops->device_name = guard_device_name;
    guard->blocked = blocked;
    guard->paths = paths;
    guard->context = context;
    context->io = &guard->wrapper.io;
}

uint64_t wg_guard_call(const struct wg_guard *guard)
{
    return atomic_load_explicit(&guard->call, memory_order_acquire);
}

bool wg_guard_abandon(struct wg_guard *guard, uint64_t call)
{
    assert(call != 0 && !(call & ABANDONED));

    size_t index = find_blocked(guard->blocked, 0);
    if (index == WG_MOST_BLOCKED_FILES)
        return false;

    _Atomic uint64_t *entry = &guard->blocked->hashes[index];
    atomic_store(entry, atomic_load(&guard->call_hash));
    if (atomic_compare_exchange_strong(&guard->call, &call, ABANDONED | index))
        return true;
    atomic_store(entry, 0);
    return false;
}
