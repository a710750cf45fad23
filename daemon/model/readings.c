/* Keeps the device readings. They are passed on as they come, except that counters never fall. */
#include "daemon/model/internal.h"

#include <string.h>

/* This limits the series of one metric on one GPU. No device comes near it. */
#define MOST_SERIES 256

struct reading_kind {
    bool of_gpu;
    bool counter;
    size_t label_count;
};

#define GAUGE .of_gpu = true
#define COUNTER GAUGE, .counter = true
#define INFO GAUGE
#define STATE GAUGE
#define HOST_INFO .of_gpu = false
#define HOST_GAUGE HOST_INFO
#define HOST_COUNTER HOST_GAUGE, .counter = true
#define BY(...) , .label_count = WG_ARRAY_LEN(((const char *[]){ __VA_ARGS__ }))

static const struct reading_kind kinds[WG_READING_COUNT] = {
#define READING(id, name, type_and_labels, help) { type_and_labels },
#include "wavegauge/readings.def"
};

/* Packs again only the labels that the reading has, so that equal series have equal bytes. */
static size_t pack_labels(const struct reading_kind *kind, const struct wg_record_reading *reading,
                          char *ret)
{
    const char *values[WG_MAX_READING_LABELS];
    size_t count = kind->label_count, size = 0;

    wg_strings_unpack(reading->labels, sizeof(reading->labels), values, count);
    for (size_t i = 0; i < count; i++)
        size = (size_t)(stpcpy(ret + size, values[i]) - ret) + 1;
    ret[size] = '\0';
    return size + 1;
}

/* Drops the gauges that no longer come, and puts the strings of the rest in order. */
static bool drop_stale_series(struct wg_readings *readings,
                              const struct wg_collector_state *running)
{
    struct wg_buffer old = readings->strings;
    size_t next = 0, kept = 0;

    readings->strings = (struct wg_buffer){ 0 };
    if (!wg_buffer_room(&readings->strings, old.size)) {
        readings->strings = old;
        return false;
    }

    for (size_t reading = 0; reading < WG_READING_COUNT; reading++) {
        for (; next < readings->starts[reading + 1]; next++) {
            struct wg_reading_series series = readings->series[next];
            uint32_t runs_missed = (uint32_t)series.state->runs - series.run;
            const char *strings = old.data + series.strings_at;

            if (!kinds[reading].counter && runs_missed > (series.state == running))
                continue;
            series.strings_at = (uint32_t)readings->strings.size;
            wg_buffer_add(&readings->strings, strings, series.values_size);
            readings->series[kept++] = series;
        }
        readings->starts[reading + 1] = (uint16_t)kept;
    }
    wg_buffer_free(&old);
    readings->version++;
    return true;
}

static struct wg_reading_series *add_series(struct wg_readings *readings, enum wg_reading reading,
                                            struct wg_span values)
{
    uint16_t *starts = readings->starts;
    size_t index = starts[reading + 1], total = starts[WG_READING_COUNT];

    if (index - starts[reading] >= MOST_SERIES ||
        wg_reserve(&readings->series, &readings->capacity, total + 1, sizeof(*readings->series)) <
            0 ||
        !wg_buffer_room(&readings->strings, values.size))
        return NULL;

    struct wg_reading_series *series = &readings->series[index];
    memmove(series + 1, series, (total - index) * sizeof(*series));
    for (size_t later = reading + 1; later <= WG_READING_COUNT; later++)
        starts[later]++;

    *series = (struct wg_reading_series){
        .strings_at = (uint32_t)readings->strings.size,
        .values_size = (uint16_t)values.size,
    };
    wg_buffer_add(&readings->strings, values.data, values.size);
    return series;
}

static struct wg_reading_series *find_series(const struct wg_readings *readings,
                                             enum wg_reading reading, struct wg_span values)
{
    for (size_t i = readings->starts[reading]; i < readings->starts[reading + 1]; i++) {
        struct wg_reading_series *series = &readings->series[i];

        if (series->values_size == values.size &&
            memcmp(readings->strings.data + series->strings_at, values.data, values.size) == 0)
            return series;
    }
    return NULL;
}

void wg_take_reading(struct wg_incoming_run *incoming, const struct wg_record_reading *record)
{
    const struct reading_kind *kind = &kinds[record->reading];
    struct wg_gpu *gpu = wg_incoming_gpu(incoming, record->gpu);
    char packed[sizeof(record->labels) + WG_MAX_READING_LABELS];

    if (kind->of_gpu != (gpu != NULL) || (kind->counter && record->value < 0))
        return;

    struct wg_readings *readings = gpu ? &gpu->readings : &incoming->model->readings;
    struct wg_span values = { packed, pack_labels(kind, record, packed) };
    struct wg_reading_series *series = find_series(readings, record->reading, values);

    if (!series) {
        if (drop_stale_series(readings, incoming->state))
            series = add_series(readings, record->reading, values);
        if (!series)
            return;
    }

    if (kind->counter)
        wg_counter_follow(&series->counter, record->value, WG_FALL_RESTART,
                          incoming->window.end_ns);
    else
        series->counter.raw = record->value;
    series->state = incoming->state;
    series->run = (uint32_t)incoming->state->runs;
}

void wg_readings_may_start_anew(struct wg_readings *readings)
{
    for (size_t i = 0; i < readings->starts[WG_READING_COUNT]; i++)
        readings->series[i].counter.may_start_anew = true;
}

void wg_readings_release(struct wg_readings *readings)
{
    free(readings->series);
    wg_buffer_free(&readings->strings);
}

double wg_reading_value(const struct wg_gpu *gpu, enum wg_reading reading, const char *label)
{
    const struct wg_readings *readings = &gpu->readings;

    for (size_t i = readings->starts[reading]; i < readings->starts[reading + 1]; i++)
        if (strcmp(readings->strings.data + readings->series[i].strings_at, label) == 0)
            return wg_series_value(&readings->series[i], kinds[reading].counter);
    return NAN;
}

bool wg_reading_next(struct wg_reading_cursor *cursor)
{
    const struct wg_readings *readings = &cursor->gpu->readings;
    const uint16_t *start = &readings->starts[cursor->reading];

    while (start[0] + cursor->passed < start[1]) {
        cursor->series = &readings->series[start[0] + cursor->passed++];
        cursor->value = wg_series_value(cursor->series, kinds[cursor->reading].counter);
        if (!isnan(cursor->value)) {
            wg_series_labels(readings, cursor->series, cursor->labels);
            return true;
        }
    }
    return false;
}

double wg_sum_since_load(const struct wg_gpu *gpu, enum wg_reading reading, const char *label,
                         uint64_t *ret_read_ns)
{
    double sum = NAN;

    for (struct wg_reading_cursor each = { gpu, reading }; wg_reading_next(&each);) {
        if (strcmp(each.labels[each.labels[1][0] ? 1 : 0], label) != 0)
            continue;
        wg_add_to_sum(&sum, each.series->counter.raw);
        if (ret_read_ns)
            *ret_read_ns = each.series->state->window.end_ns;
    }
    return sum;
}
