#include "hw/io/graft.h"

#include <limits.h>

#include "wavegauge/span.h"
#include "wavegauge/text.h"

/* Marks the handles of grafted files. No back end's own have this bit. */
#define GRAFTED (1 << 29)

struct graft {
    struct wg_io_wrapper wrapper;
    struct wg_io *machine; /* rooted so that `directory` is relative to it */
    const char *place, *directory;
};

/* Where a call goes. */
struct route {
    struct wg_io *io;
    const char *path;
    char room[PATH_MAX + WG_PATH_SIZE];
};

static bool find_route(struct wg_io *io, const char *path, struct route *ret)
{
    struct graft *graft = (struct graft *)io;
    struct wg_span rest = wg_span_of(path);
    bool grafted = wg_span_skip(&rest, graft->place) && (rest.size == 0 || rest.data[0] == '/');

    ret->io = grafted ? graft->machine : graft->wrapper.inner;
    ret->path = grafted ? ret->room : path;
    if (grafted)
        wg_text_format(ret->room, sizeof(ret->room), "%s%s", graft->directory, rest.data);
    return grafted;
}

static struct wg_io *owner_of(struct wg_io *io, int handle)
{
    struct graft *graft = (struct graft *)io;

    return handle & GRAFTED ? graft->machine : graft->wrapper.inner;
}

static int graft_open(struct wg_io *io, const char *path)
{
    struct route route;
    bool grafted = find_route(io, path, &route);
    int handle = route.io->ops->open(route.io, route.path);

    return grafted && handle >= 0 ? handle | GRAFTED : handle;
}

static void graft_close(struct wg_io *io, int handle)
{
    struct wg_io *owner = owner_of(io, handle);

    owner->ops->close(owner, handle & ~GRAFTED);
}

static ssize_t graft_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct wg_io *owner = owner_of(io, handle);

    return owner->ops->pread(owner, handle & ~GRAFTED, ret, size, offset);
}

static int graft_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct route route;

    find_route(io, path, &route);
    return route.io->ops->list(route.io, route.path, visit, context);
}

static int graft_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    struct route route;

    find_route(io, path, &route);
    return route.io->ops->stat(route.io, route.path, ret);
}

static void graft_free(struct wg_io *io)
{
    struct graft *graft = (struct graft *)io;

    wg_io_free(graft->machine);
    wg_io_free(graft->wrapper.inner);
    free(graft);
}

int wg_io_graft(struct wg_io **io, const char *place, const char *directory)
{
    WG_CLEANUP(wg_freep) struct graft *graft = calloc(1, sizeof(*graft));
    if (!graft)
        return -ENOMEM;

    int r = wg_io_live_new(directory[0] == '/' ? "/" : ".", &graft->machine);
    if (r < 0)
        return r;

    struct wg_io_ops *ops = &graft->wrapper.ops;
    wg_io_wrapper_init(&graft->wrapper, *io);
    ops->open = graft_open;
    ops->close = graft_close;
    ops->pread = graft_pread;
    ops->list = graft_list;
    ops->stat = graft_stat;
    ops->free = graft_free;
    graft->place = place;
    graft->directory = directory + (directory[0] == '/');

    *io = &WG_STEAL(graft)->wrapper.io;
    return 0;
}
