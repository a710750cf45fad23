#include "cli/clients/fleet/survey.h"

#include <errno.h>

#include "cli/clients/prometheus/jobs.h"
#include "cli/clients/prometheus/queries.def"
#include "wavegauge/json_read.h"

#define LONGEST_STALLED "max(wavegauge_workload_state_seconds_total{$k state=\"stalled\"})"
#define SOME_GPUS "topk($n, wavegauge_gpu_up{$m})"

/* A unit or a user of one name on two nodes is not one job. */
#define SPANNING "workload_kind=~\"" WG_SPANNING_KINDS "\""
#define STALLED_WORKLOADS                                                                          \
    "group by (cluster, workload_kind, workload_id) ("                                             \
    "wavegauge_workload_state{$m state=\"stalled\"," SPANNING "})"                                 \
    " or on (cluster, workload_kind, workload_id)"                                                 \
    " group by (cluster, instance, workload_kind, workload_id) ("                                  \
    "wavegauge_workload_state{$m state=\"stalled\"})"

static json_t *describe_sick(const json_t *row)
{
    return json_sprintf("%s (%s, %s)", wg_json_text(row, "finding", ""),
                        wg_json_text(row, "subject", ""), wg_json_text(row, "level", ""));
}

static json_t *describe_silent(const json_t *row)
{
    (void)row;
    return json_string("Prometheus has no fresh sample of it");
}

static json_t *describe_unlike(const json_t *row)
{
    return json_sprintf("%s is %s, and %s on most of %s", wg_json_text(row, "property", ""),
                        wg_json_text(row, "value", ""), wg_json_text(row, "usual", ""),
                        wg_json_text(row, "model", "its model"));
}

/* Rows that differ only in their GPU become one, which lists them as `gpus`. */
static json_t *ask_list(struct wg_promql *promql, const char *query,
                        json_t *(*describe)(const json_t *row))
{
    json_auto_t *rows = wg_promql_sorted_at(promql, query, promql->now);
    json_auto_t *merged = json_object();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *labels = wg_row_labels(json_array_get(rows, i));
        json_auto_t *gpu = json_incref(json_object_get(labels, "gpu"));

        json_object_del(labels, "gpu");
        WG_CLEANUP(wg_freep) char *key = json_dumps(labels, JSON_SORT_KEYS);
        if (!json_object_get(merged, key)) {
            json_object_set_new(labels, "gpus", json_array());
            json_object_set_new(labels, "summary", describe(labels));
            json_object_set(merged, key, labels);
        }
        json_array_append(json_object_get(json_object_get(merged, key), "gpus"), gpu);
    }
    return rows ? wg_json_values(merged) : NULL;
}

/* Returns an object that maps each pod's UID to its job. */
static json_t *ask_jobs_of_pods(struct wg_promql *promql)
{
    wg_promql_set(promql, 'n');

    json_auto_t *jobs = wg_ask_pod_jobs(promql, promql->now, WG_CHECKPOINT_SECONDS);
    json_t *by_uid = jobs ? json_object() : NULL;

    for (void *at = json_object_iter(jobs); at; at = json_object_iter_next(jobs, at)) {
        json_t *job = json_object_iter_value(at), *pods = json_object_get(job, "pods");

        for (void *pod = json_object_iter(pods); pod; pod = json_object_iter_next(pods, pod))
            json_object_set(by_uid, json_object_iter_key(pod), job);
    }
    return by_uid;
}

static int add_if_hung(struct wg_promql *promql, json_t *job, json_t *hung_jobs)
{
    wg_select_job(promql, job);

    json_auto_t *odd_ones = json_object();
    json_auto_t *waiting = wg_promql_at(promql, WG_QUERY_MOSTLY_STALLED, promql->now);
    json_auto_t *hung = json_array_size(waiting) > 0
                            ? wg_promql_at(promql, WG_QUERY_HUNG, promql->now)
                            : json_incref(waiting);
    if (json_array_size(hung) == 0)
        return hung ? 0 : -EINVAL;

    /* A rank counts as gone if it was there shortly before the stall, as in the rules. */
    json_auto_t *longest = wg_promql_at(promql, LONGEST_STALLED, promql->now);
    wg_buffer_printf(wg_promql_set(promql, 'd'), "%.0f",
                     fmax(wg_row_value(json_array_get(longest, 0)), 0) + WG_CHECKPOINT_SECONDS);
    if (!longest ||
        wg_ask_odd_ranks(promql, promql->now, json_object_get(job, "pods"), odd_ones) < 0)
        return -EINVAL;

    double stalled = wg_row_value(json_array_get(waiting, 0));
    json_t *row = json_copy(job);
    json_object_del(row, "pods");
    json_object_set_new(row, "waiting", json_integer((json_int_t)stalled));
    json_object_set_new(row, "odd_ones", wg_json_values(odd_ones));
    json_object_set_new(row, "summary",
                        json_sprintf("%s %s is stalled on %.0f of its GPUs",
                                     wg_json_text(job, "workload_kind", ""),
                                     wg_json_text(job, "workload_id", ""), stalled));
    return json_array_append_new(hung_jobs, row) < 0
               ? wg_problem_set(promql->problem, "out of memory")
               : 0;
}

static json_t *ask_hung_jobs(struct wg_promql *promql)
{
    json_auto_t *rows = wg_promql_sorted_at(promql, STALLED_WORKLOADS, promql->now);
    json_auto_t *jobs_of_pods = NULL;
    json_auto_t *seen = json_object();
    json_auto_t *hung_jobs = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *job = wg_row_labels(json_array_get(rows, i));

        if (wg_json_is(job, "workload_kind", "pod")) {
            if (!jobs_of_pods && !(jobs_of_pods = ask_jobs_of_pods(promql)))
                return NULL;
            json_object_update(job,
                               json_object_get(jobs_of_pods, wg_json_text(job, "workload_id", "")));
        }

        json_auto_t *key = json_sprintf(
            "%s %s %s %s", wg_json_text(job, "cluster", ""), wg_json_text(job, "instance", ""),
            wg_json_text(job, "workload_kind", ""), wg_json_text(job, "workload_id", ""));
        if (!json_object_get(seen, json_string_value(key)) &&
            add_if_hung(promql, job, hung_jobs) < 0)
            return NULL;
        json_object_set_new(seen, json_string_value(key), json_true());
    }
    return rows ? WG_STEAL(hung_jobs) : NULL;
}

/* A store may cut a long reply without a word. Counting each list would double its cost, so this
 * asks for a cheap one that is a row longer than any so far. */
static int check_for_cuts(struct wg_promql *promql)
{
    wg_buffer_printf(wg_promql_set(promql, 'n'), "%zu", promql->most_rows + 1);

    json_auto_t *rows = wg_promql_at(promql, SOME_GPUS, promql->now);
    json_auto_t *count = rows ? wg_promql_at(promql, "count(" SOME_GPUS ")", promql->now) : NULL;
    if (wg_row_value(json_array_get(count, 0)) > (double)json_array_size(rows))
        wg_promql_warn(promql, "Prometheus cuts its replies short, at %zu rows",
                       json_array_size(rows));
    return count ? 0 : -EINVAL;
}

json_t *wg_survey_fleet(struct wg_promql *promql)
{
    wg_buffer_printf(wg_promql_set(promql, 'i'), "%s", wg_promql_get(promql, 'm'));
    wg_buffer_printf(wg_promql_set(promql, 'k'), "%s", wg_promql_get(promql, 'm'));
    wg_buffer_printf(wg_promql_set(promql, 'd'), "%d", WG_CHECKPOINT_SECONDS);

    json_auto_t *nodes = wg_promql_at(
        promql, "count(group by (cluster, instance) (wavegauge_gpus{$m}))", promql->now);
    if (!nodes || wg_promql_check_store(promql, promql->now) < 0)
        return NULL;

    json_auto_t *sick = ask_list(promql, WG_QUERY_SICK, describe_sick);
    json_auto_t *silent = sick ? ask_list(promql, WG_QUERY_SILENT, describe_silent) : NULL;
    json_auto_t *unlike = silent ? ask_list(promql, WG_QUERY_UNLIKE, describe_unlike) : NULL;
    json_auto_t *jobs = unlike ? ask_hung_jobs(promql) : NULL;
    if (!jobs || check_for_cuts(promql) < 0)
        return NULL;

    json_int_t count = (json_int_t)fmax(wg_row_value(json_array_get(nodes, 0)), 0) +
                       (json_int_t)json_array_size(silent);
    if (count == 0)
        wg_promql_warn(promql, "%s has no series of wavegauge", wg_client_address(promql->client));

    json_t *fleet = json_pack("{sI sO sO sO sO sb sO}", "nodes", count, "sick", sick, "silent",
                              silent, "jobs", jobs, "unlike", unlike, "complete",
                              json_array_size(promql->warnings) == 0, "warnings", promql->warnings);
    if (!fleet)
        wg_problem_set(promql->problem, "out of memory");
    return fleet;
}
