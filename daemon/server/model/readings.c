/* Device readings: passed on as they come, except that counters never fall. */
#include <string.h>

#include "daemon/server/metrics.h"
#include "daemon/server/model/parts.h"

/* Of one metric on one GPU. No device comes near it. */
#define MOST_SERIES 256

static size_t count_labels(const struct wg_metric *metric)
{
    size_t count = 0;

    while (count < WG_MAX_READING_LABELS && metric->labels[count])
        count++;
    return count;
}

/* Packs again only the labels that the metric has, so that equal series have equal bytes. */
static size_t pack_labels(const struct wg_metric *metric, const struct wg_record_reading *reading,
                          char *ret)
{
    const char *values[WG_MAX_READING_LABELS];
    size_t count = count_labels(metric), size = 0;

    wg_strings_unpack(reading->labels, sizeof(reading->labels), values, count);
    for (size_t i = 0; i < count; i++)
        size = (size_t)(stpcpy(ret + size, values[i]) - ret) + 1;
    ret[size] = '\0';
    return size + 1;
}

static struct wg_reading_series *add_series(struct wg_list *list, const struct wg_metric *metric,
                                            const struct wg_gpu *gpu, struct wg_span labels)
{
    const char *names[WG_MAX_READING_LABELS + 2] = { "gpu" };
    const char *values[WG_MAX_READING_LABELS + 1] = { gpu ? gpu->record.pci : NULL };
    size_t count = count_labels(metric);

    wg_strings_unpack(labels.data, labels.size, &values[1], count);
    for (size_t i = 0; i < count; i++) {
        names[i + 1] = metric->labels[i];
        values[i + 1] = values[i + 1][0] ? values[i + 1] : NULL;
    }

    struct wg_reading_series *series =
        list->count < MOST_SERIES ? calloc(1, sizeof(*series) + labels.size) : NULL;
    if (!series)
        return NULL;

    series->labels_size = labels.size;
    memcpy(series->labels, labels.data, labels.size);
    if (wg_entity_set_labels(&series->entity, names, values) && wg_list_append(list, series))
        return series;
    wg_entity_free(series);
    return NULL;
}

static struct wg_reading_series *find_series(const struct wg_list *list, struct wg_span labels)
{
    for (size_t i = 0; i < list->count; i++) {
        struct wg_reading_series *series = list->items[i];

        if (series->labels_size == labels.size &&
            memcmp(series->labels, labels.data, labels.size) == 0)
            return series;
    }
    return NULL;
}

void wg_take_reading(struct wg_arrival *arrival, const struct wg_record_reading *reading)
{
    const struct wg_metric *metric = &wg_reading_metrics[reading->reading];
    struct wg_gpu *gpu = wg_arrival_gpu(arrival, reading->gpu);
    char packed[sizeof(reading->labels) + WG_MAX_READING_LABELS];

    if ((metric->entity == WG_ENTITY_GPU) != (gpu != NULL) ||
        (metric->counter && reading->value < 0))
        return;

    struct wg_list *list = &(gpu ? gpu->readings : arrival->model->readings)[reading->reading];
    struct wg_span labels = { packed, pack_labels(metric, reading, packed) };
    struct wg_reading_series *series = find_series(list, labels);
    if (!series)
        series = add_series(list, metric, gpu, labels);
    if (!series)
        return;

    if (metric->counter && reading->value < series->raw)
        series->before_restarts += series->raw;
    series->raw = reading->value;
    series->feed = arrival->feed;
    series->run = arrival->feed->runs;
}

void wg_readings_settle(const struct wg_model *model, struct wg_list *readings)
{
    for (size_t i = 0; i < WG_READING_COUNT; i++) {
        bool removed = false;

        for (size_t j = 0; j < readings[i].count; j++) {
            struct wg_reading_series *series = readings[i].items[j];
            const struct wg_feed *feed = series->feed;
            bool in_last_run = series->run == feed->runs;

            /* A counter that stood still through a failure would be taken for a rate of 0. */
            if (wg_reading_metrics[i].counter) {
                series->value =
                    in_last_run || !feed->failing ? series->before_restarts + series->raw : NAN;
            } else if (in_last_run && wg_is_fresh(model, &feed->window) &&
                       (!feed->gpu || wg_gpu_answers(feed->gpu))) {
                series->value = series->raw;
            } else {
                wg_entity_free(WG_STEAL(readings[i].items[j]));
                removed = true;
            }
        }
        if (removed)
            wg_list_compact(&readings[i]);
    }
}

void wg_readings_release(struct wg_list *readings)
{
    for (size_t i = 0; i < WG_READING_COUNT; i++)
        wg_list_free(&readings[i], wg_entity_free);
}

double wg_reading_value(const struct wg_gpu *gpu, enum wg_reading reading, const char *label)
{
    for (size_t i = 0; i < gpu->readings[reading].count; i++) {
        const struct wg_reading_series *series = gpu->readings[reading].items[i];

        if (strcmp(series->labels, label) == 0)
            return series->value;
    }
    return NAN;
}
