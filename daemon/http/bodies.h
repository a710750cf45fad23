/* The memory of reply bodies. A body is written once, sent from where it lies, and then used for
 * the next reply, so that steady scraping neither allocates nor copies. */
#pragma once

#include "wavegauge/buffer.h"

struct libdeflate_compressor;

/* All zeroes is a valid start. Plain and compressed bodies keep to their own memory, so that only
 * one buffer grows to the size of the text. */
struct wg_bodies {
    struct wg_buffer spare_plain;
    struct wg_buffer spare_compressed;
    struct libdeflate_compressor *compressor;
};

void wg_bodies_free(struct wg_bodies *bodies);

/* An empty buffer, which is the caller's until given back. */
struct wg_buffer wg_bodies_take(struct wg_bodies *bodies);

/* Replaces a body with its gzip form. Returns false, and leaves it, if that is not worth while. */
bool wg_bodies_compress(struct wg_bodies *bodies, struct wg_buffer *body);

/* Leaves `body` all zeroes. */
void wg_bodies_give_back(struct wg_bodies *bodies, struct wg_buffer *body, bool compressed);
