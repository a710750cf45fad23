/* Walks the series of one metric on one entity, for the text and the JSON alike. A cursor borrows
 * both. The functions are inline, because a scrape spends its time here. */
#pragma once

#include <assert.h>

#include "daemon/export/metrics.h"
#include "daemon/model/readings.h"

struct wg_series_cursor {
    double value; /* It is finite, because absent series are skipped. */
    size_t index; /* It counts the metric's `values`, or the series of `readings`. */

    const struct wg_metric *metric;
    const struct wg_readings *readings; /* It is NULL for a field. */
    const double *field;                /* It is NULL for a reading. */
    size_t next, end;
};

/* Returns NULL for a kind of entity that has no readings. */
static inline const struct wg_readings *wg_readings_of(enum wg_entity_kind kind, const void *entity)
{
    if (kind == WG_ENTITY_GPU)
        return &((const struct wg_gpu *)entity)->readings;
    return kind == WG_ENTITY_NODE ? &((const struct wg_model *)entity)->readings : NULL;
}

/* Returns a cursor that stands before the first series. */
static inline struct wg_series_cursor wg_series_of(const struct wg_metric *metric,
                                                   const void *entity)
{
    struct wg_series_cursor series = { .metric = metric };

    if (metric->is_reading) {
        series.readings = wg_readings_of(metric->entity, entity);
        assert(series.readings);
        series.next = series.readings->starts[metric - wg_reading_metrics];
        series.end = series.readings->starts[metric - wg_reading_metrics + 1];
        return series;
    }

    series.field = (const void *)((const char *)entity + metric->offset);
    series.end = 1;
    while (metric->values && metric->values[series.end])
        series.end++;
    return series;
}

static inline bool wg_series_next(struct wg_series_cursor *series)
{
    const struct wg_metric *metric = series->metric;

    while (series->next < series->end) {
        size_t index = series->index = series->next++;

        if (metric->is_reading)
            series->value = wg_series_value(&series->readings->series[index], metric->counter);
        else if (metric->shape == WG_SHAPE_PRESENT_STATE)
            series->value = *series->field == (double)index ? 1 : NAN;
        else if (metric->shape != WG_SHAPE_STATE)
            series->value = series->field[index];
        else
            series->value = isnan(*series->field) ? NAN : (double)(*series->field == (double)index);
        if (isfinite(series->value))
            return true;
    }
    return false;
}

/* Gives the values of the metric's own labels. */
static inline void wg_series_label_values(const struct wg_series_cursor *series,
                                          const char *ret[WG_MAX_READING_LABELS])
{
    if (series->metric->is_reading)
        wg_series_labels(series->readings, &series->readings->series[series->index], ret);
    else if (series->metric->values)
        ret[0] = series->metric->values[series->index];
}
