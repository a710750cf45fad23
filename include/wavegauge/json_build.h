/* Builds JSON with jansson. Every function takes over the references that it is given, and passes
 * a NULL on, so that a caller checks for lack of memory only once. */
#pragma once

#include <jansson.h>

#include "wavegauge/buffer.h"

/* These return null for a value that is absent: one that is not finite, or NULL, or empty. */
json_t *wg_json_new_number(double value);
json_t *wg_json_new_text(const char *text);

/* Rounds to the precision that a figure has: 10 steps per unit gives tenths. */
json_t *wg_json_new_rounded(double value, double steps_per_unit);

/* These return the object or the array, with the value added. */
json_t *wg_json_with(json_t *object, const char *key, json_t *value);
json_t *wg_json_plus(json_t *array, json_t *value);

struct wg_json_member {
    const char *key;
    json_t *value;
};

json_t *wg_json_with_all(json_t *object, const struct wg_json_member *members, size_t count);

/* Appends the value as compact text. If memory ran out, the buffer says so. */
void wg_json_write(json_t *value, struct wg_buffer *out);
