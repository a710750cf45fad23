/* What the findings add up to. */
#pragma once

#include "daemon/findings/findings.h"

/* Sets the node's verdict and each GPU's health. */
void wg_verdict_update(struct wg_findings *findings);
