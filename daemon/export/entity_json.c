/* Labels and fields are written straight into the text. Building a tree for each of ten thousand
 * processes takes several times as long. */
#include "daemon/export/entity_json.h"

#include <math.h>
#include <string.h>

#include "daemon/export/number.h"
#include "daemon/export/series.h"

/* Returns the metric's name without the prefix that its object already implies. */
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

json_t *wg_json_reading(const struct wg_metric *metric, const void *entity)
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

json_t *wg_json_labels(enum wg_entity_kind kind, const void *entity)
{
    const struct wg_label_set *set = &wg_label_sets[kind];
    struct wg_label_values labels;
    json_t *object = json_object();

    assert(set->numbers == 0);
    wg_entity_describe(kind, entity, &labels);
    for (size_t i = 0; set->names[i]; i++)
        object = wg_json_with(object, set->names[i], wg_json_new_text(labels.values[i]));
    return object;
}

bool wg_json_key_is_listed(const char *keys, const char *key)
{
    struct wg_span rest = wg_span_of(keys ? keys : key), listed;

    while (wg_span_next_field(&rest, ',', &listed)) {
        if (wg_span_equals(wg_span_trim(listed), key))
            return true;
    }
    return false;
}

void wg_json_layout_init(struct wg_json_layout *layout, enum wg_entity_kind kind, const char *keys)
{
    *layout = (struct wg_json_layout){ .kind = kind, .omits_nulls = keys != NULL };
    for (size_t i = 0; wg_label_sets[kind].names[i]; i++)
        layout->has_label[i] = wg_json_key_is_listed(keys, wg_label_sets[kind].names[i]);

    for (const struct wg_metric_group *group = wg_metric_groups; group->title; group++) {
        for (size_t row = 0; row < group->count; row++) {
            const struct wg_metric *metric = &group->rows[row];

            /* A field that is always 1 says nothing that the entity's labels have not said. */
            if (metric->entity != kind || (!metric->is_reading && metric->shape == WG_SHAPE_INFO) ||
                !wg_json_key_is_listed(keys, key_of(metric)))
                continue;
            assert(layout->count < WG_MOST_JSON_METRICS);
            layout->metrics[layout->count].metric = metric;
            layout->metrics[layout->count++].key = key_of(metric);
        }
    }
}

void wg_json_add_separator(struct wg_buffer *out)
{
    if (!out->failed && out->data[out->size - 1] != '[' && out->data[out->size - 1] != '{')
        wg_buffer_add(out, ",", 1);
}

static void add_quoted(const char *text, size_t length, struct wg_buffer *out)
{
    char *room = wg_buffer_room(out, length + 2);

    if (!room)
        return;
    room[0] = room[length + 1] = '"';
    memcpy(room + 1, text, length);
    out->size += length + 2;
}

void wg_json_add_key(const char *key, struct wg_buffer *out)
{
    wg_json_add_separator(out);
    add_quoted(key, strlen(key), out);
    wg_buffer_add(out, ":", 1);
}

/* jansson writes any text that needs an escape or is not ASCII. */
static void add_text(const char *text, struct wg_buffer *out)
{
    size_t plain = 0;

    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (text[plain])
        wg_json_write(wg_json_new_text(text), out);
    else
        add_quoted(text, plain, out);
}

static void add_number(double value, struct wg_buffer *out)
{
    char *room = wg_buffer_room(out, WG_NUMBER_ROOM);

    if (value != trunc(value))
        wg_buffer_printf(out, "%.15g", value);
    else if (room)
        out->size += (size_t)(wg_number_write(value, room) - room);
}

static void add_null(const struct wg_json_layout *layout, const char *key, struct wg_buffer *out)
{
    if (layout->omits_nulls)
        return;
    wg_json_add_key(key, out);
    wg_buffer_add_text(out, "null");
}

static void add_labels(const struct wg_json_layout *layout, const void *entity,
                       struct wg_buffer *out)
{
    const struct wg_label_set *set = &wg_label_sets[layout->kind];
    struct wg_label_values labels;

    wg_entity_describe(layout->kind, entity, &labels);
    for (size_t i = 0; set->names[i]; i++) {
        if (!layout->has_label[i])
            continue;
        if (!labels.values[i] || !labels.values[i][0]) {
            add_null(layout, set->names[i], out);
            continue;
        }

        wg_json_add_key(set->names[i], out);
        if (set->numbers >> i & 1)
            wg_buffer_add_text(out, labels.values[i]);
        else
            add_text(labels.values[i], out);
    }
}

/* A field is a number, the name of a state, or an object with a number for each label value.
 * Returns false, having written nothing, if the field is absent. */
static bool add_field(const struct wg_metric *metric, const char *key, const void *entity,
                      struct wg_buffer *out)
{
    struct wg_series_cursor series = wg_series_of(metric, entity);
    bool found;

    do
        found = wg_series_next(&series);
    while (found && metric->shape == WG_SHAPE_STATE && series.value == 0);
    if (!found)
        return false;

    wg_json_add_key(key, out);
    if (!metric->values) {
        add_number(series.value, out);
    } else if (metric->shape != WG_SHAPE_VALUE) {
        add_text(metric->values[series.index], out);
    } else {
        wg_buffer_add(out, "{", 1);
        do {
            wg_json_add_key(metric->values[series.index], out);
            add_number(series.value, out);
        } while (wg_series_next(&series));
        wg_buffer_add(out, "}", 1);
    }
    return true;
}

void wg_json_open_entity(const struct wg_json_layout *layout, const void *entity,
                         struct wg_buffer *out)
{
    wg_buffer_add(out, "{", 1);
    add_labels(layout, entity, out);
    for (size_t i = 0; i < layout->count; i++) {
        const struct wg_metric *metric = layout->metrics[i].metric;
        const char *key = layout->metrics[i].key;

        if (metric->is_reading) {
            wg_json_add_key(key, out);
            wg_json_write(wg_json_reading(metric, entity), out);
        } else if (!add_field(metric, key, entity, out)) {
            add_null(layout, key, out);
        }
    }
}
