#include "wavegauge/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SPARE_BYTES ((size_t)80)

void wg_buffer_free(struct wg_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct wg_buffer){ 0 };
}

void wg_buffer_clear(struct wg_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

char *wg_buffer_room(struct wg_buffer *buffer, size_t size)
{
    if (buffer->failed)
        return NULL;
    if (buffer->data && size <= buffer->capacity - buffer->size)
        return buffer->data + buffer->size;

    /* This avoids wg_reserve, whose zeroing would make the spare pages resident. */
    size_t capacity = WG_MAX(2 * buffer->capacity, buffer->size + size + SPARE_BYTES);
    char *data = size < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return NULL;
    }

    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void wg_buffer_add(struct wg_buffer *buffer, const void *data, size_t size)
{
    char *room = size > 0 ? wg_buffer_room(buffer, size) : NULL;

    if (room) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

void wg_buffer_add_text(struct wg_buffer *buffer, const char *text)
{
    wg_buffer_add(buffer, text, strlen(text));
}

void wg_buffer_printf(struct wg_buffer *buffer, const char *format, ...)
{
    for (size_t needed = 1; wg_buffer_room(buffer, needed);) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;

        va_start(arguments, format);
        int length = vsnprintf(buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);

        if (length < 0) {
            buffer->failed = true;
        } else if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return;
        }
        needed = (size_t)length + 1;
    }
}

struct wg_span wg_buffer_span(const struct wg_buffer *buffer)
{
    return (struct wg_span){ buffer->data, buffer->size };
}
