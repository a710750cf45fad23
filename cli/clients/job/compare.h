/* Sums up a report's rows, and says what differs between the reports of two runs. */
#pragma once

#include <jansson.h>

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
