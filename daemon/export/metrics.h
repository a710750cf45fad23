/* Each metric is one constant row. The Prometheus text, the JSON and docs/metrics.md walk them. */
#pragma once

#include "daemon/export/labels.h"
#include "wavegauge/readings.h"
#include "wavegauge/records.h"

/* A field's own label may have this many values, and with one value it may be this long. */
#define WG_MOST_LABEL_VALUES 12
#define WG_LONGEST_LABEL 48

enum wg_shape {
    WG_SHAPE_VALUE,
    WG_SHAPE_INFO,          /* It is always 1, and its labels carry the facts. */
    WG_SHAPE_STATE,         /* Each state has a series, and one of them is 1. */
    WG_SHAPE_PRESENT_STATE, /* Only the series that is 1 is served. */
};

struct wg_metric {
    const char *name;
    const char *help; /* It has no backslash, quote or line break. */
    enum wg_entity_kind entity;
    enum wg_shape shape;
    bool counter;
    bool is_reading; /* It is a row of wg_reading_metrics, and not a field. */

    /* These labels follow the entity's. A field has at most one, and then holds a double for each
     * of `values`, or as a state the index of one. */
    const char *labels[WG_MAX_READING_LABELS];
    const char *const *values;

    size_t offset;         /* This locates a field in its entity. */
    size_t extra_labels;   /* It has this many of the entity's descriptive labels. */
    size_t skipped_labels; /* It skips this many first, if it has none of its own. */
};

/* Returns where the metric's Nth label is among those of its entity. */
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

/* The last group has no title. */
extern const struct wg_metric_group wg_metric_groups[];
