#include "cli/clients/prometheus/promql.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <time.h>

#include "cli/usage/flags.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define NUMBER_SIZE 32
#define MATCH "match%5B%5D"
#define DEFAULT_TIMEOUT_NS (60 * WG_SECOND)

bool wg_promql_set_url(void *field, const char *value)
{
    return strstr(value, "://") && wg_flag_set_text(field, value);
}

bool wg_promql_set_time(void *field, const char *value)
{
    static const char *const formats[] = { "%F %T", "%F %R", "%FT%T", "%FT%R", "%s" };

    for (size_t i = 0; i < WG_ARRAY_LEN(formats); i++) {
        struct tm local = { .tm_isdst = -1 };
        const char *rest = strptime(value, formats[i], &local);

        if (rest && !rest[0])
            return (*(double *)field = (double)mktime(&local)) > 0;
    }
    return false;
}

int wg_promql_open(struct wg_promql *promql, const struct wg_promql_options *options,
                   const char *http_config_file, struct wg_problem *problem)
{
    const struct wg_client_options client = {
        .url = options->url,
        .config_file = http_config_file,
        .timeout_ns = options->timeout_ns ? options->timeout_ns : DEFAULT_TIMEOUT_NS,
    };

    promql->problem = problem;
    promql->warnings = json_array();
    if (options->matchers)
        wg_buffer_printf(wg_promql_set(promql, 'm'), "%s,", options->matchers);
    if (wg_client_new(&client, &promql->client, problem) < 0)
        return -EINVAL;

    json_auto_t *rows = wg_promql_at(promql, "vector(time())", NAN);
    promql->now = floor(wg_row_value(json_array_get(rows, 0)));
    if (rows && isnan(promql->now))
        wg_problem_set(problem, "%s gives an empty reply even when asked for the time",
                       wg_client_address(promql->client));
    if (options->time > 0 && options->time < promql->now)
        promql->now = options->time;
    return isnan(promql->now) ? -EINVAL : 0;
}

void wg_promql_release(struct wg_promql *promql)
{
    wg_client_freep(&promql->client);
    json_decref(promql->warnings);
    for (size_t i = 0; i < WG_ARRAY_LEN(promql->variables); i++)
        wg_buffer_free(&promql->variables[i]);
}

struct wg_buffer *wg_promql_set(struct wg_promql *promql, char name)
{
    struct wg_buffer *variable = &promql->variables[name - 'a'];

    wg_buffer_clear(variable);
    return variable;
}

const char *wg_promql_get(const struct wg_promql *promql, char name)
{
    const struct wg_buffer *variable = &promql->variables[name - 'a'];

    return variable->size > 0 && !variable->failed ? variable->data : "";
}

void wg_promql_escape(struct wg_buffer *out, const char *text, bool in_pattern)
{
    for (; *text; text++) {
        if (in_pattern && strchr("\\.+*?()|[]{}^$", *text))
            wg_buffer_printf(out, "\\\\");
        if (iscntrl((unsigned char)*text))
            wg_buffer_printf(out, "\\x%02x", (unsigned char)*text);
        else
            wg_buffer_printf(out, "%s%c", strchr("\\\"", *text) ? "\\" : "", *text);
    }
}

void wg_promql_add_matcher(struct wg_buffer *out, const char *label, const char *text)
{
    wg_buffer_printf(out, "%s=\"", label);
    wg_promql_escape(out, text, false);
    wg_buffer_printf(out, "\",");
}

void wg_promql_warn(struct wg_promql *promql, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    wg_text_clean_line(text);

    if (!wg_json_lists(promql->warnings, text))
        json_array_append_new(promql->warnings, json_string(text));
}

static void expand(const struct wg_promql *promql, const char *query, struct wg_buffer *ret)
{
    for (; *query; query++) {
        if (query[0] == '$' && query[1] >= 'a' && query[1] <= 'z') {
            wg_buffer_printf(ret, "%s", wg_promql_get(promql, *++query));
            ret->failed |= promql->variables[*query - 'a'].failed;
        } else {
            wg_buffer_printf(ret, "%c", *query);
        }
    }
}

/* Thanos and VictoriaMetrics answer with what they have when a store is away, and say so. */
static void take_warnings(struct wg_promql *promql, const json_t *reply)
{
    WG_EACH_JSON(warning, json_object_get(reply, "warnings"))
        if (json_is_string(warning))
            wg_promql_warn(promql, "Prometheus warns: %s", json_string_value(warning));
    if (wg_json_is_true(reply, "isPartial"))
        wg_promql_warn(promql, "Prometheus says that its reply is partial");
}

/* `times` has the values of time, start, end and step. NAN leaves one out. */
static json_t *ask(struct wg_promql *promql, const char *path, const char *key, const char *query,
                   const double times[4])
{
    static const char *const time_keys[4] = { "time", "start", "end", "step" };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    json_auto_t *reply = NULL;
    char numbers[4][NUMBER_SIZE];

    expand(promql, query, &text);
    if (text.failed) {
        wg_problem_set(promql->problem, "out of memory");
        return NULL;
    }

    const char *arguments[2 * 5 + 1] = { key, text.data };
    for (size_t i = 0, count = 2; i < 4; i++) {
        if (!isnan(times[i])) {
            wg_text_format(numbers[i], NUMBER_SIZE, "%.3f", times[i]);
            arguments[count++] = time_keys[i];
            arguments[count++] = numbers[i];
        }
    }
    if (wg_client_get(promql->client, path, arguments, &reply, promql->problem) < 0)
        return NULL;

    json_t *data = json_object_get(reply, "data");
    json_t *rows = json_is_object(data) ? json_object_get(data, "result") : data;
    const char *address = wg_client_address(promql->client);
    if (wg_json_is(reply, "status", "success") && json_is_array(rows)) {
        take_warnings(promql, reply);
        promql->most_rows = WG_MAX(promql->most_rows, json_array_size(rows));
        return json_incref(rows);
    }

    if (wg_json_text(reply, "error", NULL))
        wg_problem_set(promql->problem, "%s reports an error: %s", address,
                       wg_json_text(reply, "error", ""));
    else
        wg_problem_set(promql->problem, "the reply of %s is not that of Prometheus", address);
    return NULL;
}

json_t *wg_promql_at(struct wg_promql *promql, const char *query, double time)
{
    return ask(promql, "/api/v1/query", "query", query, (double[]){ time, NAN, NAN, NAN });
}

struct keyed_row {
    json_t *row;
    const char *instance;
    char *labels;
};

static int compare_rows(const void *first, const void *second)
{
    const struct keyed_row *a = first, *b = second;
    int order = strcmp(a->instance, b->instance);

    return order != 0 ? order : strcmp(a->labels ? a->labels : "", b->labels ? b->labels : "");
}

json_t *wg_promql_sorted_at(struct wg_promql *promql, const char *query, double time)
{
    json_auto_t *rows = wg_promql_at(promql, query, time);
    WG_CLEANUP(wg_freep)
    struct keyed_row *keyed = calloc(json_array_size(rows) + 1, sizeof(*keyed));
    json_t *sorted = rows && keyed ? json_array() : NULL;
    size_t count = sorted ? json_array_size(rows) : 0;

    if (rows && !sorted)
        wg_problem_set(promql->problem, "out of memory");
    for (size_t i = 0; i < count; i++) {
        keyed[i].row = json_array_get(rows, i);
        keyed[i].instance = wg_json_text(wg_row_labels(keyed[i].row), "instance", "");
        keyed[i].labels = json_dumps(wg_row_labels(keyed[i].row), JSON_SORT_KEYS);
    }
    if (count > 0)
        qsort(keyed, count, sizeof(*keyed), compare_rows);
    for (size_t i = 0; i < count; i++) {
        json_array_append(sorted, keyed[i].row);
        free(keyed[i].labels);
    }
    return sorted;
}

/* VictoriaMetrics and caching proxies move a range to multiples of its step, and so cut its end. */
json_t *wg_promql_samples(struct wg_promql *promql, const char *query, double start, double end,
                          double step)
{
    double first = ceil(start / step) * step, last = ceil(end / step - 1) * step;
    json_auto_t *rows = first > last ? json_array()
                                     : ask(promql, "/api/v1/query_range", "query", query,
                                           (double[]){ NAN, first, last, step });
    json_auto_t *at_end = rows ? wg_promql_at(promql, query, end) : NULL;
    json_t *samples = at_end ? json_array() : NULL;

    json_array_extend(samples, json_object_get(json_array_get(rows, 0), "values"));
    json_array_append(samples, json_object_get(json_array_get(at_end, 0), "value"));
    return samples;
}

json_t *wg_promql_series(struct wg_promql *promql, const char *selector, double start, double end)
{
    return ask(promql, "/api/v1/series", MATCH, selector, (double[]){ NAN, start, end, NAN });
}

json_t *wg_promql_ids(struct wg_promql *promql, const char *selector, double start, double end)
{
    return ask(promql, "/api/v1/label/workload_id/values", MATCH, selector,
               (double[]){ NAN, start, end, NAN });
}

int wg_promql_check_store(struct wg_promql *promql, double time)
{
    static const struct {
        const char *query, *words;
    } checks[] = {
        { "count by (cluster, instance) (count_over_time(wavegauge_gpus{$i}[5m])) > 1",
          "stored more than once, as by two replicas, so choose one with --prometheus.match" },
        { "group by (cluster, instance) (max_over_time(wavegauge_workload_processes{$k}[$ds]) > 0)"
          " unless group by (cluster, instance) "
          "(count_over_time(wavegauge_workload_state{$k}[$ds]))",
          "without wavegauge_workload_state, as before version 0.3.0, so hangs cannot be seen" },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(checks); i++) {
        json_auto_t *rows = wg_promql_sorted_at(promql, checks[i].query, time);
        size_t count = json_array_size(rows);

        if (!rows)
            return -EINVAL;
        if (count > 0)
            wg_promql_warn(promql, "%zu node%s, such as %s, %s %s", count, count == 1 ? "" : "s",
                           wg_json_text(wg_row_labels(json_array_get(rows, 0)), "instance", ""),
                           count == 1 ? "is" : "are", checks[i].words);
    }
    return 0;
}

double wg_sample_time(const json_t *sample)
{
    const json_t *time = json_array_get(sample, 0);

    return json_is_number(time) ? json_number_value(time) : NAN;
}

double wg_sample_value(const json_t *sample)
{
    const char *text = json_string_value(json_array_get(sample, 1));
    char *end;

    if (!text)
        return NAN;

    double value = strtod(text, &end);
    return isfinite(value) && end != text && *end == '\0' ? value : NAN;
}

json_t *wg_json_values(json_t *object)
{
    json_t *values = json_array();

    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_array_append(values, json_object_iter_value(at));
    return values;
}
