/* Asks Prometheus, or a store that has its API. Queries are templates, in which $a to $z stand for
 * text that the caller sets. $m holds the user's matchers, each followed by a comma. */
#pragma once

#include "cli/clients/connection/client.h"
#include "wavegauge/buffer.h"

struct wg_promql_options {
    const char *url;
    const char *matchers; /* It may be NULL. */
    uint64_t timeout_ns;
    double time; /* It is 0 for now. */
};

/* It starts as zeroes, and owns its client. */
struct wg_promql {
    struct wg_client *client;
    struct wg_problem *problem;
    double now;       /* This is Prometheus's own time, or the earlier one that was asked for. */
    json_t *warnings; /* These say why the answers so far are partial. */
    size_t most_rows; /* The longest answer so far had this many. */
    struct wg_buffer variables['z' - 'a' + 1];
};

/* The flags that set a struct wg_promql_options, which must be the first member of the settings. */
/* clang-format off */
#define WG_PROMQL_FLAGS(url_help)                                                                  \
    { "--prometheus", "URL", url_help, "http://HOST:PORT or https://HOST:PORT", wg_promql_set_url, \
      offsetof(struct wg_promql_options, url) },                                                   \
    { "--prometheus.match", "MATCHERS", "only these labels, such as cluster=\"a\"",    \
      "label matchers", wg_flag_set_text, offsetof(struct wg_promql_options, matchers) },          \
    { "--prometheus.timeout", "DURATION", "for each query (1m)", WG_A_PERIOD, wg_flag_set_period,  \
      offsetof(struct wg_promql_options, timeout_ns) },                                            \
    { "--prometheus.time", "TIME", "answer as it would have been then (now)",                      \
      "a local time such as \"2026-03-02 21:14\", or Unix seconds", wg_promql_set_time,            \
      offsetof(struct wg_promql_options, time) }
/* clang-format on */
bool wg_promql_set_url(void *field, const char *value);
bool wg_promql_set_time(void *field, const char *value);

/* Asks for the time. All later failures are described in `problem`. Release it in any case. */
int wg_promql_open(struct wg_promql *promql, const struct wg_promql_options *options,
                   const char *http_config_file, struct wg_problem *problem);
void wg_promql_release(struct wg_promql *promql);

/* Empties a variable and returns it, to be printed into. */
struct wg_buffer *wg_promql_set(struct wg_promql *promql, char name);
const char *wg_promql_get(const struct wg_promql *promql, char name);

/* Appends text for use between double quotes: as it is, or as a regular expression for itself. */
void wg_promql_escape(struct wg_buffer *out, const char *text, bool in_pattern);

/* Appends `label="text",`. An empty text matches the series that lack the label. */
void wg_promql_add_matcher(struct wg_buffer *out, const char *label, const char *text);

void wg_promql_warn(struct wg_promql *promql, const char *format, ...) WG_PRINTF(2, 3);

/* Each returns a new array, or NULL with the problem set. */

/* The rows are as in Prometheus's API. Stores differ in their order, unless they are sorted. */
json_t *wg_promql_at(struct wg_promql *promql, const char *query, double time);
json_t *wg_promql_sorted_at(struct wg_promql *promql, const char *query, double time);

/* The samples of a query that gives one series, at the multiples of `step` and at `end`. */
json_t *wg_promql_samples(struct wg_promql *promql, const char *query, double start, double end,
                          double step);

/* The labels of each series, and the values of the label workload_id. */
json_t *wg_promql_series(struct wg_promql *promql, const char *selector, double start, double end);
json_t *wg_promql_ids(struct wg_promql *promql, const char *selector, double start, double end);

/* Warns if the nodes $i are stored twice, or give no states for the workloads $k, in the $d seconds
 * up to `time`. */
int wg_promql_check_store(struct wg_promql *promql, double time);

/* These read a [time, "value"]. They return NAN if it is none. */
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

/* Returns a new array of an object's values, in their order. */
json_t *wg_json_values(json_t *object);
