/* The terminal under ncurses: styles, and text that stays inside its line. */
#pragma once

#include <curses.h>

#include "cli/clients/table.h"

/* Returns NULL if the terminal cannot place its cursor. */
SCREEN *wg_paint_open(void);
void wg_paint_close(SCREEN *screen);

attr_t wg_paint_style(enum wg_style style);

/* Text goes on from where the last ended, and stops at the right edge. wg_paint_buffer also empties
 * its buffer. */
void wg_paint_move(int y, int x);
void wg_paint(attr_t attributes, const char *text);
void wg_paint_format(attr_t attributes, const char *format, ...) WG_PRINTF(2, 3);
void wg_paint_buffer(attr_t attributes, struct wg_buffer *text);
void wg_paint_rest_of_line(attr_t attributes);

/* Paints at the right edge, if the text fits beside what the line has. */
void wg_paint_right(attr_t attributes, const char *text);

/* Wraps the text from line `y` on, and returns the line after it. The first and the last line of
 * the screen are never drawn on. */
int wg_paint_paragraph(int y, int indent, attr_t attributes, const char *text);
