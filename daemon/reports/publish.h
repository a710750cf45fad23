/* A report as JSON, and as an entry of the log. The model gives the GPUs' addresses. */
#pragma once

#include "daemon/model/entities.h"
#include "daemon/reports/report.h"
#include "wavegauge/buffer.h"

/* Appends one object. If memory ran out, the buffer says so. */
void wg_report_write(const struct wg_model *model, const struct wg_report_content *report,
                     struct wg_buffer *ret);

void wg_report_log(const struct wg_model *model, const struct wg_report_content *report);
