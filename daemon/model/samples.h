/* Holds samples of queues until a later scan of the processes confirms them. Only that scan can
 * show that no queue changed hands during the read. The partition owns them. */
#pragma once

#include "daemon/model/entity.h"
#include "wavegauge/buffer.h"

/* A sample is an array of records of one type. */
struct wg_sample {
    struct wg_window window;
    struct wg_buffer records;
};

#define WG_RECORD_COUNT(type, sample) ((sample)->records.size / sizeof(type))

/* Works like WG_EACH, and declares `const type *each`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name */
#define WG_EACH_RECORD(type, each, sample)                                                         \
    for (const type *each##_0 = (const void *)(sample)->records.data, *each = each##_0;            \
         each && each < each##_0 + WG_RECORD_COUNT(type, sample); each++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct wg_samples {
    struct wg_sample latest, previous, confirmed;
};

struct wg_buffer *wg_samples_begin(struct wg_samples *samples, const struct wg_window *window);

/* Returns whether the scan has confirmed a new sample. */
bool wg_samples_confirm(struct wg_samples *samples, const struct wg_window *scan);
void wg_samples_release(struct wg_samples *samples);
