/* The labels of each kind of entity. Their Prometheus text is prepared when they change, so that a
 * scrape only copies it. */
#pragma once

#include "wavegauge/buffer.h"

#define WG_MOST_LABELS 11

enum wg_entity_kind {
    WG_ENTITY_NODE,
    WG_ENTITY_GPU,
    WG_ENTITY_PARTITION,
    WG_ENTITY_PARTITION_PROCESS,
    WG_ENTITY_WORKLOAD,
    WG_ENTITY_PARTITION_WORKLOAD,
    WG_ENTITY_COLLECTOR_STATE,
    WG_ENTITY_COLLECTOR,
    WG_ENTITY_KIND_COUNT,
};

/* The first member of every entity. */
struct wg_entity {
    char *text;                        /* name="value",name="value" */
    uint16_t ends[WG_MOST_LABELS + 1]; /* where the text of the first N labels ends */
    bool prepared;                     /* clear it when a label changes */
};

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

/* Returns false if memory ran out, and then the entity cannot be served. */
bool wg_entity_prepare(enum wg_entity_kind kind, void *entity);

/* Appends one label to label text, unless its value is NULL. */
void wg_label_add(struct wg_buffer *text, const char *name, const char *value);

/* For an entity that owns nothing else. */
void wg_entity_free(void *entity);
