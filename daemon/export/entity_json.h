/* Writes an entity as a JSON object: its labels, and a key for each of its metrics. The caller owns
 * the layout, the buffer and any tree that is returned. */
#pragma once

#include "daemon/export/metrics.h"
#include "wavegauge/json_build.h"

#define WG_MOST_JSON_METRICS (WG_READING_COUNT + 48)

/* The members that are written for one kind of entity. It is worked out once for a whole list. */
struct wg_json_layout {
    enum wg_entity_kind kind;
    bool omits_nulls;
    bool has_label[WG_MOST_LABELS];
    size_t count;
    struct {
        const struct wg_metric *metric;
        const char *key;
    } metrics[WG_MOST_JSON_METRICS];
};

/* `keys` is NULL for every member. Otherwise it lists the wanted ones with commas between them, and
 * those that are null are left out too. */
void wg_json_layout_init(struct wg_json_layout *layout, enum wg_entity_kind kind, const char *keys);

bool wg_json_key_is_listed(const char *keys, const char *key);

/* Appends the opening brace and the members. The caller adds any others, and the closing brace. */
void wg_json_open_entity(const struct wg_json_layout *layout, const void *entity,
                         struct wg_buffer *out);

/* Appends a comma unless a list or an object has just begun. */
void wg_json_add_separator(struct wg_buffer *out);

/* Appends a separator, the key and a colon. The key is one of ours, and is not escaped. */
void wg_json_add_key(const char *key, struct wg_buffer *out);

/* These return trees, for the few values that are not worth writing directly. */
json_t *wg_json_labels(enum wg_entity_kind kind, const void *entity);
json_t *wg_json_reading(const struct wg_metric *metric, const void *entity);
