/* Text for a terminal: measured in its columns under the user's locale, and times. */
#pragma once

#include "wavegauge/buffer.h"

bool wg_terminal_has_unicode(void);

int wg_terminal_width(const char *text);

/* Appends at most `width` columns, with a mark if it had to cut, and leaves a terminator. What the
 * locale cannot print becomes '?'. Returns the columns used. */
int wg_terminal_add(struct wg_buffer *line, const char *text, int width);

/* The start of `text` that fits into `width` columns, broken at a space if it has one. */
struct wg_span wg_terminal_first_line(const char *text, int width);

#define WG_TIME_SIZE 32

enum wg_time_style {
    WG_TIME_OF_DAY, /* local, without the date */
    WG_TIME_LOCAL,
    WG_TIME_UTC,
};

/* Writes a Unix time and returns `ret`. For NAN or an absurd time it returns `otherwise`. */
const char *wg_format_time(double timestamp, enum wg_time_style style, const char *otherwise,
                           char ret[WG_TIME_SIZE]);
