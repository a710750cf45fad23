/* Asks Prometheus. Queries are templates, in which $a to $z stand for text that the caller sets. */
#pragma once

#include "cli/clients/connection/client.h"
#include "wavegauge/buffer.h"

/* Starts as its client and its problem, and zeroes. */
struct wg_promql {
    struct wg_client *client;
    struct wg_problem *problem;
    json_t *warnings; /* why the answers so far are partial, or NULL */
    struct wg_buffer variables['z' - 'a' + 1];
};

void wg_promql_release(struct wg_promql *promql);

/* Empties a variable and returns it, to be printed into. */
struct wg_buffer *wg_promql_set(struct wg_promql *promql, char name);

/* Appends text for use between double quotes: as it is, or as a regular expression for itself. */
void wg_promql_escape(struct wg_buffer *out, const char *text, bool in_pattern);

void wg_promql_warn(struct wg_promql *promql, const char *format, ...) WG_PRINTF(2, 3);

/* Each returns an array, or NULL with the problem set. The first two have rows as in Prometheus's
 * API. The series are objects of labels, and the values are strings. */
json_t *wg_promql_at(struct wg_promql *promql, const char *query, double time);
json_t *wg_promql_over(struct wg_promql *promql, const char *query, double start, double end,
                       double step);
json_t *wg_promql_series(struct wg_promql *promql, const char *selector, double start, double end);
json_t *wg_promql_ids(struct wg_promql *promql, const char *selector, double start, double end);

/* Of a [time, "value"]; NAN if it is none. */
double wg_sample_time(const json_t *sample);
double wg_sample_value(const json_t *sample);

static inline json_t *wg_row_labels(const json_t *row)
{
    return json_object_get(row, "metric");
}

/* The value of a row from wg_promql_at. It is NAN if the row is NULL. */
static inline double wg_row_value(const json_t *row)
{
    return wg_sample_value(json_object_get(row, "value"));
}

/* Writes a row's labels as "node:10075 GPU 0000:05:00.0/0". Returns `ret`. */
#define WG_PLACE_SIZE 320
const char *wg_format_place(const json_t *labels, char ret[WG_PLACE_SIZE]);

/* Returns a new array of an object's values, in their order. */
json_t *wg_json_values(json_t *object);

/* Prometheus's own time, or NAN with the problem set. */
double wg_promql_now(struct wg_promql *promql);
