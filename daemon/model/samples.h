#pragma once

#include "daemon/model/entity.h"
#include "wavegauge/buffer.h"

/* An array of records that waits for a later scan of the processes. Only that scan can show that
 * no queue changed hands during the read. */
struct wg_sample {
    struct wg_window window;
    struct wg_buffer records;
};

struct wg_samples {
    struct wg_sample latest, previous, confirmed;
};

struct wg_buffer *wg_samples_begin(struct wg_samples *samples, const struct wg_window *window);

/* Returns whether the scan has confirmed a new sample. */
bool wg_samples_confirm(struct wg_samples *samples, const struct wg_window *scan);
void wg_samples_release(struct wg_samples *samples);
