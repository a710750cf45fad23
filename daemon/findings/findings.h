/* Judges the model, by the table in findings.def. Every view shows this judgement and adds none. */
#pragma once

#include "daemon/model/model.h"

struct wg_findings;

int wg_findings_new(struct wg_findings **ret);

/* Accepts NULL. Call it before the model is freed. */
void wg_findings_free(struct wg_findings *findings);

/* Call it after each wg_model_settle. It gives the model its findings, its verdict and each GPU's
 * health, and adds to its events. It logs what begins or ends. */
void wg_findings_update(struct wg_findings *findings, struct wg_model *model);
