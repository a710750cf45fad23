/* A growing array of bytes, which owns its memory and starts zeroed. When memory runs out it sets
 * `failed` and ignores what follows, so that a writer checks only once, at the end. */
#pragma once

#include "wavegauge/span.h"

struct wg_buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void wg_buffer_free(struct wg_buffer *buffer);

/* Empties the buffer and clears `failed`, but keeps the memory. */
void wg_buffer_clear(struct wg_buffer *buffer);

/* Returns room for `size` more bytes, or NULL. The caller adds what it wrote to buffer->size. */
char *wg_buffer_room(struct wg_buffer *buffer, size_t size);

void wg_buffer_add(struct wg_buffer *buffer, const void *data, size_t size);
void wg_buffer_add_text(struct wg_buffer *buffer, const char *text);

/* Leaves a terminator after the text, which `size` does not count. */
void wg_buffer_printf(struct wg_buffer *buffer, const char *format, ...) WG_PRINTF(2, 3);

struct wg_span wg_buffer_span(const struct wg_buffer *buffer);
