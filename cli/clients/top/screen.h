/* Draws the view, and changes it as keys are pressed. */
#pragma once

#include "cli/clients/top/view.h"

void wg_top_draw(struct wg_top_view *view);

/* How many lines the table of GPUs can have on this screen. */
size_t wg_top_room_for_gpus(void);

void wg_top_press(struct wg_top_view *view, int key);
