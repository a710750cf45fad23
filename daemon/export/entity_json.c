#include "daemon/export/entity_json.h"

#include <string.h>

#include "daemon/export/series.h"

/* The name, without what the object that holds it already says. */
static const char *key_of(const struct wg_metric *metric)
{
    static const char *const prefixes[WG_ENTITY_KIND_COUNT] = {
        [WG_ENTITY_GPU] = "gpu_",
        [WG_ENTITY_PARTITION_PROCESS] = "process_",
        [WG_ENTITY_PARTITION_WORKLOAD] = "workload_",
        [WG_ENTITY_COLLECTOR_STATE] = "collector_",
    };
    struct wg_span key = wg_span_of(metric->name);

    wg_span_skip(&key, "wavegauge_");
    if (prefixes[metric->entity])
        wg_span_skip(&key, prefixes[metric->entity]);
    return key.data;
}

static json_t *null_if_empty(json_t *object)
{
    if (!object || json_object_size(object) > 0)
        return object;
    json_decref(object);
    return json_null();
}

static json_t *with_nested(json_t *object, const char *outer, const char *inner, double value)
{
    json_t *nested = json_incref(json_object_get(object, outer));

    nested = wg_json_with(nested ? nested : json_object(), inner, wg_json_new_number(value));
    return wg_json_with(object, outer, nested);
}

static json_t *labels_json(const struct wg_metric *metric, const char *const *values)
{
    json_t *object = json_object();

    for (size_t i = 0; i < WG_MAX_READING_LABELS && metric->labels[i]; i++)
        object = wg_json_with(object, metric->labels[i], wg_json_new_text(values[i]));
    return object;
}

json_t *wg_json_metric(const struct wg_metric *metric, const void *entity)
{
    json_t *result = metric->shape == WG_SHAPE_INFO ? json_array() : json_object();

    for (struct wg_series_cursor series = wg_series_of(metric, entity); wg_series_next(&series);) {
        const char *values[WG_MAX_READING_LABELS] = { 0 };
        double value = series.value;

        if (metric->shape == WG_SHAPE_STATE && value == 0)
            continue;

        wg_series_label_values(&series, values);
        if (metric->shape == WG_SHAPE_INFO) {
            result = wg_json_plus(result, labels_json(metric, values));
        } else if (metric->shape != WG_SHAPE_VALUE || !metric->labels[0]) {
            json_decref(result);
            return metric->labels[0] ? wg_json_new_text(values[0]) : wg_json_new_number(value);
        } else if (metric->labels[1]) {
            result = with_nested(result, values[0], values[1], value);
        } else {
            result = wg_json_with(result, values[0], wg_json_new_number(value));
        }
    }
    return metric->shape == WG_SHAPE_INFO ? result : null_if_empty(result);
}

static json_t *with_labels(json_t *object, enum wg_entity_kind kind, const void *entity)
{
    const struct wg_label_set *set = &wg_label_sets[kind];
    struct wg_label_values labels;

    wg_entity_describe(kind, entity, &labels);
    for (size_t i = 0; set->names[i]; i++) {
        const char *value = labels.values[i];
        bool is_number = value && (set->numbers >> i & 1);

        object = wg_json_with(object, set->names[i],
                              is_number ? json_integer(strtoll(value, NULL, 10))
                                        : wg_json_new_text(value));
    }
    return object;
}

json_t *wg_json_entity(enum wg_entity_kind kind, const void *entity)
{
    json_t *object = with_labels(json_object(), kind, entity);

    for (const struct wg_metric_group *group = wg_metric_groups; group->title; group++) {
        for (size_t row = 0; row < group->count; row++) {
            const struct wg_metric *metric = &group->rows[row];

            /* A field that is always 1 says nothing that the entity's labels have not said. */
            if (metric->entity == kind && (metric->is_reading || metric->shape != WG_SHAPE_INFO))
                object = wg_json_with(object, key_of(metric), wg_json_metric(metric, entity));
        }
    }
    return object;
}
