/* The labels of each kind of entity. */
#pragma once

#include "daemon/model/entity.h"

#define WG_MOST_LABELS 12

struct wg_label_set {
    const char *names[WG_MOST_LABELS + 1]; /* up to a NULL */
    size_t identifying;                    /* this many come first, and are on every series */
    unsigned numbers;                      /* a bit for each that is a number in JSON */
};

extern const struct wg_label_set wg_label_sets[WG_ENTITY_KIND_COUNT];

struct wg_label_values {
    const char *values[WG_MOST_LABELS]; /* NULL for a label that is left out */
    char digits[WG_MOST_LABELS][24];
};

void wg_entity_describe(enum wg_entity_kind kind, const void *entity, struct wg_label_values *ret);
