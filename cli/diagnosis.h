/* Writes the text that `wavegauge doctor` prints. */
#pragma once

#include <jansson.h>

#include "wavegauge/buffer.h"
#include "wavegauge/config.h"

/* Appends a report on the API's snapshot document, so that doctor and the live page cannot
 * disagree. Returns false if a collector is down, or the hardware has a critical finding. */
bool wg_diagnosis_write(const json_t *snapshot, const struct wg_config *config,
                        struct wg_buffer *ret);
