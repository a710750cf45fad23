#include "cli/clients/prometheus/promql.h"

#include <ctype.h>
#include <stdarg.h>

#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define NUMBER_SIZE 32
#define MATCH "match%5B%5D"

void wg_promql_release(struct wg_promql *promql)
{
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

void wg_promql_warn(struct wg_promql *promql, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    wg_text_clean_line(text);

    if (!promql->warnings)
        promql->warnings = json_array();
    for (size_t i = 0; i < json_array_size(promql->warnings); i++)
        if (strcmp(json_string_value(json_array_get(promql->warnings, i)), text) == 0)
            return;
    json_array_append_new(promql->warnings, json_string(text));
}

static void expand(const struct wg_promql *promql, const char *query, struct wg_buffer *ret)
{
    for (; *query; query++) {
        if (query[0] == '$' && query[1] >= 'a' && query[1] <= 'z') {
            const struct wg_buffer *variable = &promql->variables[*++query - 'a'];

            wg_buffer_printf(ret, "%.*s", (int)variable->size,
                             variable->size ? variable->data : "");
            ret->failed |= variable->failed;
        } else {
            wg_buffer_printf(ret, "%c", *query);
        }
    }
}

/* Thanos and VictoriaMetrics answer with what they have when a store is away, and say so. */
static void take_warnings(struct wg_promql *promql, const json_t *reply)
{
    const json_t *warnings = json_object_get(reply, "warnings");

    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            wg_promql_warn(promql, "Prometheus warns: %s",
                           json_string_value(json_array_get(warnings, i)));
    if (json_is_true(json_object_get(reply, "isPartial")))
        wg_promql_warn(promql, "Prometheus says that its reply is partial");
}

/* `times` has the values of start, end and step, or of time alone; NAN leaves one out. */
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

json_t *wg_promql_over(struct wg_promql *promql, const char *query, double start, double end,
                       double step)
{
    return ask(promql, "/api/v1/query_range", "query", query, (double[]){ NAN, start, end, step });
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

const char *wg_format_place(const json_t *labels, char ret[WG_PLACE_SIZE])
{
    wg_text_format(ret, WG_PLACE_SIZE, "%.280s GPU %s/%s", wg_json_text(labels, "instance", ""),
                   wg_json_text(labels, "gpu", ""), wg_json_text(labels, "gpu_partition", ""));
    return ret;
}

json_t *wg_json_values(json_t *object)
{
    json_t *values = json_array();

    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_array_append(values, json_object_iter_value(at));
    return values;
}

double wg_promql_now(struct wg_promql *promql)
{
    json_auto_t *rows = wg_promql_at(promql, "vector(time())", NAN);
    double now = wg_row_value(json_array_get(rows, 0));

    if (rows && isnan(now))
        wg_problem_set(promql->problem, "%s gives an empty reply even when asked for the time",
                       wg_client_address(promql->client));
    return floor(now);
}
