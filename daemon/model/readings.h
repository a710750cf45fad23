/* Reads the device readings of a GPU or the host. The model owns them and their labels. */
#pragma once

#include "daemon/model/entities.h"

/* Returns the value of the first series whose first label is this, or NAN. "" means no label. */
double wg_reading_value(const struct wg_gpu *gpu, enum wg_reading reading, const char *label);

/* Returns the sum of the series whose last label is this, as the driver counts them since it was
 * loaded, or NAN if none is current. `ret_read_ns` may be NULL. */
double wg_sum_since_load(const struct wg_gpu *gpu, enum wg_reading reading, const char *label,
                         uint64_t *ret_read_ns);

/* Walks those series of a reading that are served. Set the first two members, and zero the rest. */
struct wg_reading_cursor {
    const struct wg_gpu *gpu;
    enum wg_reading reading;
    size_t passed;

    const struct wg_reading_series *series;
    double value;
    const char *labels[WG_MAX_READING_LABELS];
};

bool wg_reading_next(struct wg_reading_cursor *cursor);

/* Returns whether the GPU has ever given this reading, even if it is not current. */
static inline bool wg_has_had(const struct wg_gpu *gpu, enum wg_reading reading)
{
    return gpu->readings.starts[reading + 1] > gpu->readings.starts[reading];
}

/* Returns the value that is served for a series, or NAN. */
static inline double wg_series_value(const struct wg_reading_series *series, bool is_counter)
{
    const struct wg_collector_state *state = series->state;
    bool in_last_run = series->run == (uint32_t)state->runs;

    if (is_counter)
        return wg_counter_value(&series->counter,
                                state->current && (in_last_run || state->skipped));
    return in_last_run && state->current ? series->counter.raw : NAN;
}

/* Gives a series's label values in order. Those that it lacks are empty. */
static inline void wg_series_labels(const struct wg_readings *readings,
                                    const struct wg_reading_series *series,
                                    const char *ret[WG_MAX_READING_LABELS])
{
    wg_strings_unpack(readings->strings.data + series->strings_at, series->values_size, ret,
                      WG_MAX_READING_LABELS);
}
