#include "cli/clients/job/resolve.h"

#include <ctype.h>
#include <errno.h>

#include "cli/clients/job/matches.h"
#include "cli/clients/prometheus/jobs.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define HOUR 3600.0
#define DAY (24 * HOUR)
#define SHORT_CONTAINER_ID 12

/* In these, $n is a name, $p is the same as a pattern, and $q is what stood before its slash. */
static const char *const plain_ways[] = {
    "wavegauge_workload_info{$m $q workload_id=\"$n\"}",
    "wavegauge_workload_alias_info{$m $q alias=\"$n\"}",
    "wavegauge_workload_job_info{$m $q array_id=\"$n\"}",
    "wavegauge_workload_info{$m $q pod_name=\"$n\"}",
    "wavegauge_workload_job_info{$m $q job_name=\"$n\"}",
};
#define BY_SHORT_ID                                                                                \
    "wavegauge_workload_info{$m $q workload_kind=\"container\",workload_id=~\"$p.*\"}"
#define BY_POD_NAME "wavegauge_workload_info{$m $q pod_name=\"$n\"}"
#define BY_OWNER "wavegauge_workload_info{$k}"

static int refuse_unknown(struct wg_promql *promql, const char *name, double from)
{
    struct wg_matches matches = { .wanted = name };
    char stem[64], where[600];

    /* A site may have a million ids, so only those that begin alike are fetched. */
    wg_text_format(stem, sizeof(stem), "%.*s", (int)WG_MAX(strlen(name), 3) - 2, name);
    wg_text_clean_line(stem);
    wg_promql_escape(wg_promql_set(promql, 'n'), stem, true);

    json_auto_t *ids = wg_promql_ids(promql, "wavegauge_workload_info{$m workload_id=~\"$n.*\"}",
                                     from, promql->now);
    json_auto_t *nodes =
        ids ? wg_promql_series(promql, "wavegauge_build_info{$m}", from, promql->now) : NULL;
    if (!nodes)
        return -EINVAL;
    for (size_t i = json_array_size(ids); i-- > 0;)
        wg_matches_consider(&matches, json_string_value(json_array_get(ids, i)),
                            json_string_value(json_array_get(ids, i)));

    const char *warning = json_string_value(json_array_get(promql->warnings, 0));
    wg_text_format(where, sizeof(where), "in the last %.0f days of %s%s%s",
                   (promql->now - from) / DAY, wg_client_address(promql->client),
                   warning ? ", but "
                   : json_array_size(nodes) + json_array_size(ids) == 0
                       ? ", which has no series of wavegauge"
                       : "",
                   warning ? warning : "");
    return wg_matches_refuse(&matches, where, promql->problem);
}

static int check_unambiguous(const json_t *series, const char *name, struct wg_problem *problem)
{
    static const char *const paths[][2] = { { "workload_kind", "workload_id" },
                                            { "pod_namespace", "pod_name" } };
    const json_t *first = json_array_get(series, 0);
    const char *cluster = wg_json_text(first, "cluster", NULL);

    for (size_t i = 1; i < json_array_size(series); i++) {
        const json_t *other = json_array_get(series, i);

        for (size_t at = 0; at < WG_ARRAY_LEN(paths); at++) {
            const char *own = wg_json_text(first, paths[at][0], NULL);
            const char *others = wg_json_text(other, paths[at][0], own);

            if (own && strcmp(own, others) != 0)
                return wg_problem_set(problem, "%s is ambiguous: say %s/%s or %s/%s", name, own,
                                      wg_json_text(first, paths[at][1], ""), others,
                                      wg_json_text(other, paths[at][1], ""));
        }
        if (cluster && !wg_json_is(other, "cluster", cluster))
            return wg_problem_set(
                problem, "%s is in several clusters: add, say, --prometheus.match='cluster=\"%s\"'",
                name, cluster);
    }
    return 0;
}

/* Of the workloads that were there in the last hour that had any, it takes the last to begin. */
static json_t *ask_latest(struct wg_promql *promql, const char *selector, double from)
{
    char query[256];

    wg_text_format(query, sizeof(query), "count(count_over_time(%s[1h]))", selector);
    json_auto_t *hours = wg_promql_samples(promql, query, from, promql->now, HOUR);
    if (json_array_size(hours) == 0)
        return WG_STEAL(hours);

    wg_text_format(query, sizeof(query),
                   "topk(1, min by (cluster, workload_kind, workload_id) ("
                   "min_over_time(timestamp(%s)[1h:15s])))",
                   selector);
    return wg_promql_at(promql, query,
                        wg_sample_time(json_array_get(hours, json_array_size(hours) - 1)));
}

/* Sets `*ret` if the selector finds a workload. It does nothing once an earlier one has. */
static int try_selector(struct wg_promql *promql, const char *selector, const char *name,
                        double from, json_t **ret)
{
    if (*ret)
        return 0;

    json_auto_t *series = wg_promql_series(promql, selector, from, promql->now);
    const json_t *found = json_array_get(series, 0);
    bool is_one = true;

    if (!series || check_unambiguous(series, name, promql->problem) < 0)
        return -EINVAL;
    for (size_t i = 1; i < json_array_size(series); i++)
        is_one &= wg_json_is(json_array_get(series, i), "workload_id",
                             wg_json_text(found, "workload_id", ""));

    json_auto_t *latest = is_one ? json_array() : ask_latest(promql, selector, from);
    if (json_array_size(latest) > 0)
        found = wg_row_labels(json_array_get(latest, 0));
    if (found)
        *ret = json_pack("{ss ss ss*}", "workload_kind", wg_json_text(found, "workload_kind", ""),
                         "workload_id", wg_json_text(found, "workload_id", ""), "cluster",
                         wg_json_text(found, "cluster", NULL));
    return latest ? 0 : -EINVAL;
}

/* Sets $n and $p to `rest`. Unless `label` is NULL, $q demands that it is what stands before. */
static void set_name(struct wg_promql *promql, const char *name, const char *label,
                     const char *rest)
{
    WG_CLEANUP(wg_freep) char *prefix = label ? strndup(name, (size_t)(rest - name) - 1) : NULL;
    struct wg_buffer *matcher = wg_promql_set(promql, 'q');

    if (prefix)
        wg_promql_add_matcher(matcher, label, prefix);
    wg_promql_escape(wg_promql_set(promql, 'n'), rest, false);
    wg_promql_escape(wg_promql_set(promql, 'p'), rest, true);
}

static int try_plain_name(struct wg_promql *promql, const char *name, const char *rest, double from,
                          json_t **ret)
{
    set_name(promql, name, rest == name ? NULL : "workload_kind", rest);
    for (size_t i = 0; i < WG_ARRAY_LEN(plain_ways); i++)
        if (try_selector(promql, plain_ways[i], name, from, ret) < 0)
            return -EINVAL;
    return strlen(rest) < SHORT_CONTAINER_ID ? 0
                                             : try_selector(promql, BY_SHORT_ID, name, from, ret);
}

/* `name` is NAMESPACE/NAME, and may begin with the owner's KIND/, which has a capital. */
static int try_owner(struct wg_promql *promql, const char *name, double from, json_t **ret)
{
    const char *id = isupper((unsigned char)name[0]) ? strchr(name, '/') + 1 : name;
    const char *rest = strchr(id, '/');
    char stem[256];

    if (*ret || !rest)
        return 0;

    /* The owner of a LeaderWorkerSet's leader has the job's name without its last part. */
    const char *dash = strrchr(++rest, '-');
    wg_text_format(stem, sizeof(stem), "%.*s", dash ? (int)(dash - rest) : (int)strlen(rest), rest);
    set_name(promql, id, "namespace", rest);

    struct wg_buffer *matchers = wg_promql_set(promql, 'n');
    wg_buffer_printf(matchers, "%sowner_name=~\"", wg_promql_get(promql, 'q'));
    wg_promql_escape(matchers, stem, true);
    wg_buffer_printf(matchers, "|%s(-.*)?\",", wg_promql_get(promql, 'p'));

    json_auto_t *jobs = wg_ask_pod_jobs(promql, promql->now, promql->now - from);
    for (void *at = json_object_iter(jobs); at; at = json_object_iter_next(jobs, at)) {
        if (strcmp(json_object_iter_key(at), name) == 0 ||
            wg_json_is(json_object_iter_value(at), "workload_id", name)) {
            wg_select_job(promql, json_object_iter_value(at));
            return try_selector(promql, BY_OWNER, name, from, ret);
        }
    }
    return jobs ? 0 : -EINVAL;
}

json_t *wg_resolve_name(struct wg_promql *promql, const char *name, double from)
{
    const char *slash = strchr(name, '/');
    json_auto_t *job = NULL;

    if (slash) {
        set_name(promql, name, "pod_namespace", slash + 1);
        if (try_selector(promql, BY_POD_NAME, name, from, &job) < 0 ||
            try_plain_name(promql, name, slash + 1, from, &job) < 0 ||
            try_owner(promql, name, from, &job) < 0)
            return NULL;
    }
    if (try_plain_name(promql, name, name, from, &job) < 0)
        return NULL;
    if (!job)
        refuse_unknown(promql, name, from);
    return WG_STEAL(job);
}
