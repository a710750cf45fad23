/* Draws the view, and changes it as keys are pressed. */
#pragma once

#include "cli/clients/top/view.h"

void wg_top_draw(struct wg_top_view *view);

/* Returns how many lines the table of GPUs can have on this screen. */
size_t wg_top_room_for_gpus(void);

void wg_top_press(struct wg_top_view *view, int key);

/* The rest are parts of wg_top_draw. */
void wg_top_draw_page(struct wg_top_view *view);

/* Draws the selected GPU's readings and graphs on at most `lines` lines. Returns the next line. */
int wg_top_draw_panel(struct wg_top_view *view, int y, int lines);

/* Writes a Unix time as the local time of day. */
void wg_top_format_time(double seconds, char *ret, size_t size);
