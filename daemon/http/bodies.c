#include "daemon/http/bodies.h"

#include <libdeflate.h>

/* Metrics are so repetitive that higher levels cost much more time than they save bytes. */
#define COMPRESSION_LEVEL 1
#define SMALLEST_COMPRESSED_BYTES 256

void wg_bodies_free(struct wg_bodies *bodies)
{
    wg_buffer_free(&bodies->spare_plain);
    wg_buffer_free(&bodies->spare_compressed);
    libdeflate_free_compressor(bodies->compressor);
}

static struct wg_buffer move(struct wg_buffer *from)
{
    struct wg_buffer moved = *from;

    *from = (struct wg_buffer){ 0 };
    return moved;
}

struct wg_buffer wg_bodies_take(struct wg_bodies *bodies)
{
    return move(&bodies->spare_plain);
}

bool wg_bodies_compress(struct wg_bodies *bodies, struct wg_buffer *body)
{
    struct wg_buffer *packed = &bodies->spare_compressed;

    if (body->size < SMALLEST_COMPRESSED_BYTES)
        return false;
    if (!bodies->compressor)
        bodies->compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);

    /* What does not shrink by a quarter goes out as it is. */
    size_t room = body->size - body->size / 4;
    wg_buffer_clear(packed);
    if (!bodies->compressor || !wg_buffer_room(packed, room))
        return false;

    packed->size =
        libdeflate_gzip_compress(bodies->compressor, body->data, body->size, packed->data, room);
    if (packed->size == 0)
        return false;

    wg_bodies_give_back(bodies, body, false);
    *body = move(packed);
    return true;
}

void wg_bodies_give_back(struct wg_bodies *bodies, struct wg_buffer *body, bool compressed)
{
    struct wg_buffer *spare = compressed ? &bodies->spare_compressed : &bodies->spare_plain;
    struct wg_buffer returned = move(body);

    if (returned.capacity <= spare->capacity) {
        wg_buffer_free(&returned);
        return;
    }

    wg_buffer_free(spare);
    wg_buffer_clear(&returned);
    *spare = returned;
}
