/* Sums the findings up as the node's verdict and each GPU's health. */
#pragma once

#include "daemon/findings/findings.h"

/* Returns whether the GPU has error counts, and was asleep or in a reset whenever they were due. */
bool wg_are_error_counts_unread(const struct wg_model *model, const struct wg_gpu *gpu);

/* Sets the node's verdict and each GPU's health. */
void wg_verdict_update(struct wg_findings *findings);
