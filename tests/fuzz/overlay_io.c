#include <errno.h>
#include <string.h>

#include "hw/gaudi/info.h"
#include "tests/fuzz/fuzz.h"
#include "wavegauge/text.h"

#define MOST_PIECES 64
#define MOST_HANDLES 1024
#define FIRST_HANDLE (1 << 24)

/* Listings nest, and every name in each may exist. */
#define MOST_NAMES 500

struct piece {
    struct wg_span ending;
    struct wg_span content;
    int error;
    unsigned uses;
};

struct overlay {
    struct wg_io_wrapper wrapper;
    struct piece pieces[MOST_PIECES];
    size_t piece_count;
    size_t names;
    size_t log_lines;

    /* What each handle last read; NULL if it is closed. */
    const struct piece *open[MOST_HANDLES];
};

static struct wg_io *inner_of(struct wg_io *io)
{
    return ((struct wg_io_wrapper *)io)->inner;
}

static bool ends_with(struct wg_span text, struct wg_span ending)
{
    return text.size >= ending.size &&
           memcmp(text.data + text.size - ending.size, ending.data, ending.size) == 0;
}

static struct piece *find(struct wg_io *io, struct wg_span path)
{
    struct overlay *overlay = (struct overlay *)io;
    struct piece *best = NULL;

    for (struct piece *piece = overlay->pieces; piece < overlay->pieces + overlay->piece_count;
         piece++) {
        if (ends_with(path, piece->ending) &&
            (!best || piece->ending.size > best->ending.size ||
             (piece->ending.size == best->ending.size && piece->uses < best->uses)))
            best = piece;
    }
    return best;
}

static const struct piece *take(struct wg_io *io, struct wg_span path)
{
    struct piece *piece = find(io, path);

    if (piece)
        piece->uses++;
    return piece;
}

static const struct piece **slot_of(struct wg_io *io, int handle)
{
    const struct piece **slot = &((struct overlay *)io)->open[handle - FIRST_HANDLE];

    WG_FUZZ_REQUIRE(*slot);
    return slot;
}

static int open_piece(struct wg_io *io, const char *path)
{
    struct overlay *overlay = (struct overlay *)io;
    const struct piece *piece = find(io, wg_span_of(path));

    if (!piece)
        return inner_of(io)->ops->open(inner_of(io), path);

    for (int i = 0; i < MOST_HANDLES; i++) {
        if (!overlay->open[i]) {
            overlay->open[i] = piece;
            return FIRST_HANDLE + i;
        }
    }
    return -EMFILE;
}

static void close_piece(struct wg_io *io, int handle)
{
    if (handle < FIRST_HANDLE)
        inner_of(io)->ops->close(inner_of(io), handle);
    else
        *slot_of(io, handle) = NULL;
}

static ssize_t read_piece(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    if (handle < FIRST_HANDLE)
        return inner_of(io)->ops->pread(inner_of(io), handle, ret, size, offset);

    const struct piece **slot = slot_of(io, handle);
    bool is_register = ends_with((*slot)->ending, wg_span_of("regs2"));
    if (offset == 0 || is_register) {
        *slot = take(io, (*slot)->ending);
        offset = 0;
    }

    struct wg_span content = (*slot)->content;
    if ((*slot)->error || offset >= content.size)
        return (*slot)->error;
    size = WG_MIN(size, content.size - offset);
    memcpy(ret, content.data + offset, size);
    return (ssize_t)size;
}

static int answer_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    if (handle < FIRST_HANDLE)
        return inner_of(io)->ops->ioctl(inner_of(io), handle, request, argument);
    if (request != WG_GAUDI_INFO_MISC && request != WG_GAUDI_INFO_ACCEL)
        return 0;

    const struct wg_gaudi_request *info = argument;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel's ABI passes it so
    ssize_t size =
        read_piece(io, handle, (void *)(uintptr_t)info->return_pointer, info->return_size, 0);
    return (int)WG_MIN(size, 0);
}

static int answer_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                        void *ret, size_t size)
{
    if (handle < FIRST_HANDLE)
        return inner_of(io)->ops->drm_query(inner_of(io), handle, query, ret, size);

    ssize_t count = read_piece(io, handle, ret, size, 0);
    return (int)WG_MIN(count, 0);
}

static int list_lines(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct overlay *overlay = (struct overlay *)io;
    const struct piece *piece = take(io, wg_span_of(path));

    if (!piece)
        return inner_of(io)->ops->list(inner_of(io), path, visit, context);

    struct wg_span names = piece->content;
    struct wg_span line;
    int result = piece->error;

    while (result == 0 && overlay->names < MOST_NAMES && wg_span_next_line(&names, &line)) {
        char name[256];

        overlay->names++;
        wg_span_copy(line, name, sizeof(name));
        result = visit(context, &(struct wg_io_entry){ name, names.size + 1 });
    }
    return result;
}

static int stat_piece(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    const struct piece *piece = find(io, wg_span_of(path));

    if (!piece)
        return inner_of(io)->ops->stat(inner_of(io), path, ret);
    *ret = (struct wg_io_stat){ .size = piece->content.size, .inode = 1 };
    return piece->error;
}

static int read_link(struct wg_io *io, const char *path, char *ret, size_t size)
{
    const struct piece *piece = take(io, wg_span_of(path));

    if (!piece)
        return inner_of(io)->ops->readlink(inner_of(io), path, ret, size);
    return wg_span_copy(piece->content, ret, size) ? piece->error : -ENAMETOOLONG;
}

static int next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    struct overlay *overlay = (struct overlay *)io;
    const struct piece *piece = take(io, wg_span_of(WG_FUZZ_JOURNAL));

    if (!piece || overlay->log_lines++ >= overlay->piece_count)
        return inner_of(io)->ops->next_log_line(inner_of(io), ret);

    ret->wall_ns = io->ops->clock_ns(io, WG_CLOCK_WALL);
    ret->is_old = piece->content.size % 2;
    wg_span_copy(piece->content, ret->text, sizeof(ret->text));
    return piece->error ? piece->error : 1;
}

static void free_overlay(struct wg_io *io)
{
    struct overlay *overlay = (struct overlay *)io;

    for (size_t i = 0; i < MOST_HANDLES; i++)
        WG_FUZZ_REQUIRE(!overlay->open[i]);
    free(overlay);
}

static struct piece parse_piece(struct wg_span text)
{
    struct piece piece = { .ending = { text.data, 0 } };
    struct wg_span heading;
    uint64_t error;

    if (wg_span_next_line(&text, &heading) && wg_span_next_field(&heading, '!', &piece.ending) &&
        wg_parse_u64(heading, &error) == 0 && error <= EHWPOISON)
        piece.error = -(int)error;
    piece.content = text;
    return piece;
}

struct wg_io *wg_fuzz_overlay(struct wg_span input, struct wg_io *inner)
{
    struct overlay *overlay = calloc(1, sizeof(*overlay));

    WG_FUZZ_REQUIRE(overlay);
    while (input.size > 0 && overlay->piece_count < MOST_PIECES)
        overlay->pieces[overlay->piece_count++] = parse_piece(wg_fuzz_take(&input));

    struct wg_io_ops *ops = &overlay->wrapper.ops;
    wg_io_wrapper_init(&overlay->wrapper, inner);
    ops->open = open_piece;
    ops->close = close_piece;
    ops->pread = read_piece;
    ops->ioctl = answer_ioctl;
    ops->drm_query = answer_query;
    ops->list = list_lines;
    ops->stat = stat_piece;
    ops->readlink = read_link;
    ops->next_log_line = next_log_line;
    ops->free = free_overlay;
    return &overlay->wrapper.io;
}

struct wg_io *wg_fuzz_io(struct wg_span input)
{
    static struct wg_sim *empty;

    if (!empty)
        empty = wg_fuzz_simulate(&(struct wg_sim_scenario){ 0 });
    return wg_fuzz_overlay(input, wg_sim_io(empty));
}
