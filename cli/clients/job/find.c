/* Finds which job a name means in Prometheus, and when its latest run was. */
#include "cli/clients/job/job.h"

#include <ctype.h>
#include <errno.h>

#include "cli/clients/prometheus/jobs.h"
#include "cli/clients/prometheus/promql.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define HOUR 3600.0
#define DAY (24 * HOUR)
#define COARSE_STEP 120
#define FINE_STEP 10
#define MOST_STEPS 10000

/* A workload's series outlast it by five minutes, and a scrape may come two minutes later. */
#define AFTERLIFE_SECONDS 420

/* A requeued job gives up its allocation for longer than the first. Without an allocation, the
 * steps of one run may be as far apart as the second, which the daemon's reports allow too. */
#define REQUEUE_SECONDS 60
#define LONGEST_PAUSE_SECONDS 300

/* A run begins on all of its nodes at once, so a few of them tell when. */
#define MOST_WATCHED_NODES 8

/* These are the GPUs that the job has now, and how many it had in the window $w. */
#define HELD "wavegauge_workload_processes{$k} > 0 or wavegauge_workload_allocated{$k} > 0"
#define HELD_LATELY                                                                                \
    "count(max_over_time(wavegauge_workload_processes{$k}[$w]) > 0"                                \
    " or max_over_time(wavegauge_workload_allocated{$k}[$w]) > 0)"

/* On the nodes $j, this is 2 while the job has an allocation, and 1 while it has only processes.
 * It is 0 only if a node answered without the job, so that failed scrapes end no run. */
#define PRESENCE                                                                                   \
    "2 * group(wavegauge_workload_allocated{$k $j} > 0)"                                           \
    " or group(wavegauge_workload_processes{$k $j} > 0) or 0 * group(wavegauge_gpus{$m $j})"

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

/* Returns a new object as wg_select_job takes it, or NULL with the problem set. Of several
 * workloads with that name since the time `from`, it is the latest. For a job of pods it is one of
 * its latest pods. */
static json_t *resolve_name(struct wg_promql *promql, const char *name, double from)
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

/* Finds the first and the last step at which a query has a value, in the latest stretch that lacks
 * no two steps in a row. Both are NAN if there is none. */
static int find_stretch(struct wg_promql *promql, const char *query, double start, double end,
                        double step, double ret[2])
{
    /* Only Prometheus 2 counts a sample on a window's edge, so the edge is off the whole second. */
    wg_buffer_printf(wg_promql_set(promql, 'w'), "%.0fs1ms", step);

    json_auto_t *samples = wg_promql_samples(promql, query, start, end, step);
    ret[0] = ret[1] = NAN;
    WG_EACH_JSON(sample, samples) {
        double time = wg_sample_time(sample);

        if (!(time - ret[1] <= 2 * step))
            ret[0] = time;
        ret[1] = time;
    }
    return samples ? 0 : -EINVAL;
}

/* `hour` is the end of the last hour in which the job had series. */
static int find_end(struct wg_promql *promql, const char *name, double hour, struct wg_job_run *run)
{
    double coarse[2], fine[2];

    if (find_stretch(promql, HELD_LATELY, hour - HOUR - AFTERLIFE_SECONDS, hour, COARSE_STEP,
                     coarse) < 0)
        return -EINVAL;
    if (isnan(coarse[1]))
        return wg_problem_set(
            promql->problem,
            "no scrape saw job %s on a GPU; 'wavegauge job' on its node has a report", name);
    if (find_stretch(promql, HELD_LATELY, coarse[1] - COARSE_STEP, coarse[1], FINE_STEP, fine) < 0)
        return -EINVAL;

    json_auto_t *held = wg_promql_at(promql, "count(" HELD ")", promql->now);
    run->running = json_array_size(held) > 0;
    run->end = run->running ? promql->now : fmin(fine[1], coarse[1]);
    return held ? 0 : -EINVAL;
}

/* Sets $j to some of the nodes that the job had at its end. */
static int watch_last_nodes(struct wg_promql *promql, double end)
{
    json_auto_t *nodes = wg_promql_sorted_at(promql, "group by (instance) (" HELD ")", end);
    struct wg_buffer *matcher = wg_promql_set(promql, 'j');

    for (size_t i = 0; i < WG_MIN(json_array_size(nodes), MOST_WATCHED_NODES); i++) {
        wg_buffer_printf(matcher, "%s", i == 0 ? "instance=~\"" : "|");
        wg_promql_escape(
            matcher, wg_json_text(wg_row_labels(json_array_get(nodes, i)), "instance", ""), true);
    }
    wg_buffer_printf(matcher, "%s", matcher->size > 0 ? "\"," : "");
    return nodes ? 0 : -EINVAL;
}

/* Finds the first step of the last run. `*ret` stays as it is if no step has the job. */
static int find_start(struct wg_promql *promql, double from, double to, double step, double *ret)
{
    json_auto_t *samples = wg_promql_samples(promql, PRESENCE, from, to, step);
    double left = NAN, longest_pause = NAN;

    WG_EACH_JSON(sample, samples) {
        double time = wg_sample_time(sample);
        double presence = wg_sample_value(sample);

        if (presence > 0) {
            *ret = isnan(longest_pause) || time - step - left >= longest_pause ? time : *ret;
            longest_pause = presence > 1 ? REQUEUE_SECONDS : LONGEST_PAUSE_SECONDS;
            left = NAN;
        } else {
            left = fmin(left, time);
        }
    }
    return samples ? 0 : -EINVAL;
}

/* It searches by the hour on one series a node, and then more closely. */
static int find_times(struct wg_promql *promql, const char *name, double from,
                      struct wg_job_run *run)
{
    double hours[2];

    wg_select_job(promql, run->job);
    if (find_stretch(promql, "count(count_over_time(wavegauge_workload_info{$k}[$w]))", from,
                     promql->now, HOUR, hours) < 0)
        return -EINVAL;
    if (isnan(hours[0]))
        return wg_problem_set(promql->problem,
                              "%s knows job %s, but has no sample of it in the last %.0f days",
                              wg_client_address(promql->client), name, (promql->now - from) / DAY);
    if (find_end(promql, name, hours[1], run) < 0 || watch_last_nodes(promql, run->end) < 0)
        return -EINVAL;

    double earliest = hours[0] - HOUR, start = run->end;
    double step = FINE_STEP * ceil((run->end - earliest + 1) / MOST_STEPS / FINE_STEP);
    if (find_start(promql, earliest, run->end, step, &start) < 0 ||
        (step > FINE_STEP && find_start(promql, start - step, start, FINE_STEP, &start) < 0))
        return -EINVAL;

    run->start = start - FINE_STEP;
    if (run->start <= from + HOUR)
        wg_promql_warn(promql, "the job may have begun earlier: raise --prometheus.days");
    return 0;
}

/* A job's user may at first have been a number, or root. */
static void gather_labels(json_t *labels, const json_t *series)
{
    WG_EACH_JSON(one, series) {
        const char *user = wg_json_text(labels, "user", "0");

        if (json_object_get(one, "user") &&
            (strcmp(user, "root") == 0 || user[strspn(user, "0123456789")] == '\0'))
            json_object_del(labels, "user");
        json_object_update_missing(labels, one);
    }
}

static int ask_names(struct wg_promql *promql, const struct wg_job_run *run, json_t *ret)
{
    static const char *const selectors[] = { "wavegauge_workload_info{$k}",
                                             "wavegauge_workload_job_info{$k}",
                                             "wavegauge_workload_alias_info{$k}" };

    for (size_t i = 0; i < WG_ARRAY_LEN(selectors); i++) {
        json_auto_t *series = wg_promql_series(promql, selectors[i], run->start, run->end);

        if (!series)
            return -EINVAL;
        gather_labels(ret, series);
    }
    return 0;
}

/* Replaces a pod by its job, if it has one. The pods of an earlier attempt were gone by the end of
 * this pod's first minute. Returns whether it did so, or -EINVAL. */
static int widen_to_job(struct wg_promql *promql, const json_t *names, struct wg_job_run *run)
{
    const char *uid = wg_json_text(run->job, "workload_id", "");
    struct wg_buffer *matchers = wg_promql_set(promql, 'n');

    if (json_object_get(names, "pod_namespace"))
        wg_promql_add_matcher(matchers, "namespace", wg_json_text(names, "pod_namespace", ""));

    json_auto_t *jobs = wg_ask_pod_jobs(promql, run->end,
                                        fmax(run->end - run->start - REQUEUE_SECONDS, COARSE_STEP));
    for (void *at = json_object_iter(jobs); at; at = json_object_iter_next(jobs, at))
        if (json_object_get(json_object_get(json_object_iter_value(at), "pods"), uid))
            return json_object_update(run->job, json_object_iter_value(at)) == 0;

    wg_promql_add_matcher(wg_promql_set(promql, 'n'), "uid", uid);
    json_auto_t *owners =
        jobs ? wg_promql_series(promql, "kube_pod_owner{$n}", run->start, run->end) : NULL;
    if (owners && json_array_size(owners) == 0)
        wg_promql_warn(promql, "the other pods of its job, if it has any, were not seen: "
                               "Prometheus has no kube_pod_owner for it from kube-state-metrics");
    return owners ? 0 : -EINVAL;
}

int wg_find_job(struct wg_promql *promql, const char *name, size_t days, struct wg_job_run *ret)
{
    double from = promql->now - (double)days * DAY;
    json_auto_t *names = json_object();

    ret->job = resolve_name(promql, name, from);
    if (!ret->job || find_times(promql, name, from, ret) < 0 || ask_names(promql, ret, names) < 0)
        return -EINVAL;

    int widened =
        wg_json_is(ret->job, "workload_kind", "pod") ? widen_to_job(promql, names, ret) : 0;
    if (widened < 0 || (widened && find_times(promql, name, from, ret) < 0))
        return -EINVAL;
    if (widened)
        json_object_del(names, "pod_name");
    json_object_del(names, "instance");
    json_object_update_missing(ret->job, names);
    return 0;
}
