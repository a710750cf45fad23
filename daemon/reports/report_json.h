/* A report as JSON, and as an entry of the log. */
#pragma once

#include <jansson.h>

#include "daemon/reports/open_report.h"

/* Returns the report as it stands, with its causes, or NULL if memory ran out. */
json_t *wg_report_json(const struct wg_model *model, const struct wg_open_report *report);

/* `text` is the same report, written out. */
void wg_report_log(const json_t *report, const char *text);
