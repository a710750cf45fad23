/* The text that doctor prints. */
#pragma once

#include <jansson.h>

#include "wavegauge/buffer.h"
#include "wavegauge/config.h"

/* Appends a report on the API's snapshot document, so that doctor and the live page cannot
 * disagree. Returns how many collectors are down. */
size_t wg_diagnosis_write(const json_t *snapshot, const struct wg_config *config,
                          struct wg_buffer *ret);
