/* Names the labels of each kind of entity, and gives their values. A value points into the entity
 * or into `digits`. */
#pragma once

#include "daemon/model/entity.h"

#define WG_MOST_LABELS 12

struct wg_label_set {
    const char *names[WG_MOST_LABELS + 1]; /* They end with a NULL. */
    size_t identifying;                    /* So many come first, and are on every series. */
    unsigned numbers;                      /* A bit marks each that is a number in JSON. */
};

extern const struct wg_label_set wg_label_sets[WG_ENTITY_KIND_COUNT];

struct wg_label_values {
    const char *values[WG_MOST_LABELS]; /* A label that is left out is NULL. */
    char digits[WG_MOST_LABELS][24];
};

void wg_entity_describe(enum wg_entity_kind kind, const void *entity, struct wg_label_values *ret);
