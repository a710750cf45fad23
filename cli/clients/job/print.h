/* Prints reports as text, sums up their rows, and compares two. The caller owns the reports. */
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

enum wg_total {
    WG_MEAN,
    WG_PEAK,
    WG_LEAST,
    WG_SUM,
};

/* Returns NAN if no row has the key. So does a sum that lacks a row, as it would pass for the
 * whole. */
double wg_total_of(const json_t *rows, const char *key, enum wg_total total);

/* Adds `compared_with` to the report. Returns 0 or -ENOMEM. */
int wg_compare_reports(json_t *report, const json_t *other);
