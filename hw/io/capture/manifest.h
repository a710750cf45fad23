/* Checks a capture's manifest, so that the replay can use every value in it without a check. */
#pragma once

#include <jansson.h>

#include "hw/io/capture/capture.h"
#include "wavegauge/span.h"

/* Returns 0 and a reference that the caller owns, or -EINVAL for a manifest that is malformed or
 * has an unknown version. */
int wg_manifest_parse(struct wg_span text, json_t **ret, struct wg_problem *ret_problem);
