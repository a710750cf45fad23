/* Prints reports as text. */
#pragma once

#include <jansson.h>

#include "wavegauge/buffer.h"

/* It takes one node's report, or one over all nodes. */
void wg_print_report(const json_t *report, struct wg_buffer *text);

/* Prints one line for each. */
void wg_print_report_list(const json_t *reports, struct wg_buffer *text);

/* Writes "45s", "12m05s", "3h20m" or "2d04h", and "-" for NAN. Returns `ret`. */
#define WG_DURATION_SIZE 32
const char *wg_format_duration(double seconds, char ret[WG_DURATION_SIZE]);
