/* Turns one GPU's findings and resets into incidents of its board. */
#pragma once

#include "daemon/findings/findings.h"

/* Does nothing for a GPU that has not been identified. */
void wg_record_incidents(struct wg_findings *findings, const struct wg_gpu *gpu);
