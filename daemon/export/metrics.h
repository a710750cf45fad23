/* One row for each metric. The Prometheus text, the JSON and docs/metrics.md walk the same rows. */
#pragma once

#include "daemon/export/labels.h"
#include "wavegauge/readings.h"
#include "wavegauge/records.h"

/* Of a field's own label: how many values it may have, and the length of its name and one value. */
#define WG_MOST_LABEL_VALUES 12
#define WG_LONGEST_LABEL 48

enum wg_shape {
    WG_SHAPE_VALUE,
    WG_SHAPE_INFO,          /* always 1: the labels say it */
    WG_SHAPE_STATE,         /* one series for each state, of which one is 1 */
    WG_SHAPE_PRESENT_STATE, /* Only the series that is 1 is served. */
};

struct wg_metric {
    const char *name;
    const char *help; /* without backslashes, quotes or line breaks */
    enum wg_entity_kind entity;
    enum wg_shape shape;
    bool counter;
    bool is_reading; /* a row of wg_reading_metrics, and not a field */

    /* Beyond the entity's. A field has at most one, and then holds a double for each of `values`,
     * or as a state the index of one. */
    const char *labels[WG_MAX_READING_LABELS];
    const char *const *values;

    size_t offset;         /* of the field in the entity; not for a reading */
    size_t extra_labels;   /* how many of the entity's descriptive labels it has, */
    size_t skipped_labels; /* after leaving out this many; not with labels of its own */
};

/* Where the metric's Nth label is among those of its entity. */
static inline size_t wg_metric_label_index(const struct wg_metric *metric, size_t n)
{
    return n < wg_label_sets[metric->entity].identifying ? n : n + metric->skipped_labels;
}

struct wg_metric_group {
    const char *title;
    const struct wg_metric *rows;
    size_t count;
};

extern const struct wg_metric wg_reading_metrics[WG_READING_COUNT];

/* Ends with a group without a title. */
extern const struct wg_metric_group wg_metric_groups[];
