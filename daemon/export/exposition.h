/* Writes the output as Prometheus text, into the caller's buffer. */
#pragma once

#include "daemon/export/output.h"
#include "wavegauge/buffer.h"

enum wg_exposition {
    WG_EXPOSITION_TEXT,        /* 0.0.4 */
    WG_EXPOSITION_OPENMETRICS, /* 1.0 */
};

/* Appends to `ret` what the last wg_output_update chose. Returns 0 or -ENOMEM. */
int wg_exposition_write(const struct wg_output *output, enum wg_exposition format,
                        struct wg_buffer *ret);
