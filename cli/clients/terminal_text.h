/* Text measured in a terminal's columns, under the user's locale. */
#pragma once

#include "wavegauge/buffer.h"

bool wg_terminal_has_unicode(void);

int wg_terminal_width(const char *text);

/* Appends at most `width` columns, with a mark if it had to cut, and leaves a terminator. What the
 * locale cannot print becomes '?'. Returns the columns used. */
int wg_terminal_add(struct wg_buffer *line, const char *text, int width);

/* The start of `text` that fits into `width` columns, broken at a space if it has one. */
struct wg_span wg_terminal_first_line(const char *text, int width);
