#include "cli/clients/job/find.h"

#include <errno.h>

#include "cli/clients/job/matches.h"
#include "cli/clients/prometheus/queries.def"
#include "cli/usage/flags.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define HOUR 3600.0
#define DAY (24 * HOUR)
#define FINE_STEP 10

/* A workload's series outlast it by five minutes, and a scrape may come two minutes later. */
#define AFTERLIFE 420

/* How many of its GPUs the job had in the last $w seconds. */
#define HELD                                                                                       \
    "count(max_over_time(wavegauge_workload_processes{$k}[$ws]) > 0"                               \
    " or max_over_time(wavegauge_workload_allocated{$k}[$ws]) > 0)"
#define HELD_NOW                                                                                   \
    "count(wavegauge_workload_processes{$k} > 0 or wavegauge_workload_allocated{$k} > 0)"

struct search {
    struct wg_promql *promql;
    double from, now;
};

static int refuse_unknown(const struct search *search, const char *name)
{
    struct wg_promql *promql = search->promql;
    struct wg_matches matches = { .wanted = name };
    char stem[64], where[600];

    /* A site may have a million ids, so only those that begin alike are fetched. */
    wg_text_format(stem, sizeof(stem), "%.*s", (int)WG_MAX(strlen(name), 3) - 2, name);
    wg_text_clean_line(stem);
    wg_promql_escape(wg_promql_set(promql, 'n'), stem, true);

    json_auto_t *ids = wg_promql_ids(promql, "wavegauge_workload_info{$m workload_id=~\"$n.*\"}",
                                     search->from, search->now);
    json_auto_t *nodes =
        ids ? wg_promql_series(promql, "wavegauge_build_info{$m}", search->from, search->now)
            : NULL;
    if (!nodes)
        return -EINVAL;
    for (size_t i = json_array_size(ids); i-- > 0;)
        wg_matches_consider(&matches, json_string_value(json_array_get(ids, i)),
                            json_string_value(json_array_get(ids, i)));

    const char *warning = json_string_value(json_array_get(promql->warnings, 0));
    wg_text_format(where, sizeof(where), "in the last %.0f days of %s%s%s",
                   (search->now - search->from) / DAY, wg_client_address(promql->client),
                   warning ? ", but "
                   : json_array_size(nodes) + json_array_size(ids) == 0
                       ? ", which has no series of wavegauge"
                       : "",
                   warning ? warning : "");
    return wg_matches_refuse(&matches, where, promql->problem);
}

static void select_job(struct wg_promql *promql, const json_t *labels)
{
    const struct wg_buffer *matchers = &promql->variables['m' - 'a'];
    struct wg_buffer *job = wg_promql_set(promql, 'k'), *others = wg_promql_set(promql, 'o');

    wg_buffer_printf(job, "%sworkload_kind=\"", matchers->data);
    wg_promql_escape(job, wg_json_text(labels, "workload_kind", ""), false);
    wg_buffer_printf(job, "\",workload_id=\"");
    wg_promql_escape(job, wg_json_text(labels, "workload_id", ""), false);
    wg_buffer_printf(job, "\",");

    static const char *const batch_kinds[] = { WG_BATCH_KINDS };
    bool is_whole = wg_flag_find_word(wg_json_text(labels, "workload_kind", ""), batch_kinds,
                                      WG_ARRAY_LEN(batch_kinds)) >= 0;
    wg_buffer_printf(wg_promql_set(promql, 'h'), "%d", is_whole);

    wg_buffer_printf(others, "%sworkload_id!=\"", matchers->data);
    wg_promql_escape(others, wg_json_text(labels, "workload_id", ""), false);
    wg_buffer_printf(others, "\",");
}

static int check_one_job(const json_t *series, const char *name, struct wg_problem *problem)
{
    const json_t *first = json_array_get(series, 0);
    const char *kind = wg_json_text(first, "workload_kind", "");
    const char *id = wg_json_text(first, "workload_id", "");
    const char *cluster = wg_json_text(first, "cluster", NULL);

    for (size_t i = 1; i < json_array_size(series); i++) {
        const json_t *other = json_array_get(series, i);

        if (!wg_json_is(other, "workload_kind", kind) || !wg_json_is(other, "workload_id", id))
            return wg_problem_set(problem, "%s is ambiguous: say %s/%s or %s/%s", name, kind, id,
                                  wg_json_text(other, "workload_kind", ""),
                                  wg_json_text(other, "workload_id", ""));
        if (cluster && !wg_json_is(other, "cluster", cluster))
            return wg_problem_set(
                problem, "%s is in several clusters: add, say, --prometheus.match='cluster=\"%s\"'",
                name, cluster);
    }
    return 0;
}

/* Its user may at first have been a number, or root. */
static void gather_labels(json_t *labels, const json_t *series)
{
    for (size_t i = 0; i < json_array_size(series); i++) {
        const char *user = wg_json_text(labels, "user", "0");
        json_t *more = json_array_get(series, i);

        if (json_object_get(more, "user") &&
            (strcmp(user, "root") == 0 || user[strspn(user, "0123456789")] == '\0'))
            json_object_del(labels, "user");
        json_object_update_missing(labels, more);
    }
}

static int resolve(const struct search *search, const char *name, json_t *labels)
{
    static const char *const ways[] = {
        "wavegauge_workload_info{$m $q workload_id=\"$n\"}",
        "wavegauge_workload_job_info{$m $q array_id=\"$n\"}",
        "wavegauge_workload_info{$m $q pod_name=\"$n\"}",
    };
    struct wg_promql *promql = search->promql;
    size_t letters = strspn(name, "abcdefghijklmnopqrstuvwxyz");
    bool has_kind = letters > 0 && name[letters] == '/';

    if (has_kind)
        wg_buffer_printf(wg_promql_set(promql, 'q'), "workload_kind=\"%.*s\",", (int)letters, name);
    wg_promql_escape(wg_promql_set(promql, 'n'), has_kind ? name + letters + 1 : name, false);

    for (size_t i = 0; i < WG_ARRAY_LEN(ways); i++) {
        json_auto_t *series = wg_promql_series(promql, ways[i], search->from, search->now);

        if (!series || check_one_job(series, name, promql->problem) < 0)
            return -EINVAL;
        if (json_array_size(series) == 0)
            continue;
        select_job(promql, json_array_get(series, 0));

        json_auto_t *names = wg_promql_series(
            promql, "{__name__=~\"wavegauge_workload_(job_)?info\",$k}", search->from, search->now);
        gather_labels(labels, names);
        return names ? 0 : -EINVAL;
    }
    return refuse_unknown(search, name);
}

/* The first and the last of the steps at which a query has a value, in the latest stretch that has
 * no gap of more than `longest_gap`. Both are NAN if there is none. */
static int find_stretch(struct wg_promql *promql, const char *query, const double range[2],
                        double step, double longest_gap, double ret[2])
{
    wg_buffer_printf(wg_promql_set(promql, 'w'), "%.0f", step);

    double start = range[1] - ceil((range[1] - range[0]) / step) * step;
    json_auto_t *rows = wg_promql_over(promql, query, start, range[1], step);
    const json_t *samples = json_object_get(json_array_get(rows, 0), "values");

    ret[0] = ret[1] = NAN;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        double time = wg_sample_time(json_array_get(samples, i));

        if (!(time - ret[1] <= longest_gap))
            ret[0] = time;
        ret[1] = time;
    }
    return rows ? 0 : -EINVAL;
}

/* First by the hour, on one series a node, and then closely at both ends. */
static int find_times(const struct search *search, const char *name, struct wg_job_run *ret)
{
    struct wg_promql *promql = search->promql;
    double hours[2], first[2], last[2];

    if (find_stretch(promql, "count(count_over_time(wavegauge_workload_info{$k}[$ws]))",
                     (double[]){ search->from, search->now }, HOUR, 2 * HOUR, hours) < 0)
        return -EINVAL;
    if (isnan(hours[0]))
        return wg_problem_set(
            promql->problem, "%s knows job %s, but has no sample of it in the last %.0f days",
            wg_client_address(promql->client), name, (search->now - search->from) / DAY);

    if (find_stretch(promql, HELD, (double[]){ hours[0] - HOUR, hours[0] }, FINE_STEP, DAY, first) <
            0 ||
        find_stretch(promql, HELD, (double[]){ hours[1] - HOUR - AFTERLIFE, hours[1] }, FINE_STEP,
                     DAY, last) < 0)
        return -EINVAL;
    if (isnan(last[1]))
        return wg_problem_set(
            promql->problem,
            "no scrape saw job %s on a GPU; 'wavegauge job' on its node has a report", name);

    json_auto_t *held = wg_promql_at(promql, HELD_NOW, search->now);
    ret->running = json_array_size(held) > 0;
    ret->end = ret->running ? search->now : last[1];
    ret->start = fmin(isnan(first[0]) ? hours[0] : first[0], ret->end) - FINE_STEP;
    if (hours[0] <= search->from + HOUR)
        wg_promql_warn(promql, "the job may have begun earlier: raise --prometheus.days");
    return held ? 0 : -EINVAL;
}

int wg_find_job(struct wg_promql *promql, const char *name, const struct wg_cluster_search *search,
                struct wg_job_run *ret)
{
    double now = wg_promql_now(promql);
    const struct search range = { promql, now - (double)search->days * DAY, now };

    wg_buffer_printf(wg_promql_set(promql, 'm'), "%s%s", search->matchers ? search->matchers : "",
                     search->matchers ? "," : "");
    ret->labels = json_object();
    if (isnan(now) || resolve(&range, name, ret->labels) < 0)
        return -EINVAL;
    return find_times(&range, name, ret);
}
