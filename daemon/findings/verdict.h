/* What the findings add up to. */
#pragma once

#include "daemon/findings/finding.h"

/* Sets the model's verdict, and each GPU's health. The list holds those that are not raised too. */
void wg_verdict_update(struct wg_model *model, const struct wg_list *findings);
