/* The command `job`: fetches reports from the daemon or makes one from Prometheus, and prints. */
#include <errno.h>
#include <string.h>

#include "cli/clients/commands.h"
#include "cli/clients/connection/client.h"
#include "cli/clients/job/job.h"
#include "cli/clients/job/print.h"
#include "cli/usage/command_line.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"

#define DAEMON_TIMEOUT_NS (10 * WG_SECOND)

static struct settings {
    struct wg_promql_options prometheus;
    size_t days;
    const char *compare;
    bool as_json;
} settings = { .days = 30 };

static bool set_days(void *field, const char *value)
{
    const size_t *days = field;

    return wg_flag_set_count(field, value) && *days >= 1 && *days <= WG_MOST_DAYS;
}

static const struct wg_flag flags[] = {
    WG_PROMQL_FLAGS("ask this server about all of the job's nodes"),
    {
        .name = "--prometheus.days",
        .value = "N",
        .help = "how far back to look for the job (30)",
        .expected = "a whole number from 1 to 400",
        .set = set_days,
        .field = offsetof(struct settings, days),
    },
    {
        .name = "--compare",
        .value = "ID",
        .help = "also say what differs from this other job",
        .expected = "a job's ID",
        .set = wg_flag_set_text,
        .field = offsetof(struct settings, compare),
    },
    WG_FORMAT_FLAG(offsetof(struct settings, as_json)),
    { 0 },
};

static int check_usage(const struct wg_client_options *daemon, const char *id,
                       struct wg_problem *problem)
{
    if (id && !id[0])
        return wg_problem_set(problem, "the job's ID is empty");
    if ((settings.prometheus.url || settings.compare) && !id)
        return wg_problem_set(problem, "%s needs a job's ID",
                              settings.compare ? "--compare" : "--prometheus");
    if (settings.prometheus.url && (daemon->url || daemon->scenario))
        return wg_problem_set(problem, "--prometheus and %s exclude each other",
                              daemon->url ? "--url" : "--demo");
    if ((settings.prometheus.matchers || settings.prometheus.time > 0) && !settings.prometheus.url)
        return wg_problem_set(problem, "--prometheus.%s needs --prometheus",
                              settings.prometheus.matchers ? "match" : "time");
    return 0;
}

/* Asks the daemon for the reports of one job, or for all if `id` is NULL. */
static int ask(struct wg_client *client, const char *id, json_t **ret, struct wg_problem *problem)
{
    const char *const query[] = { "workload_id", id, NULL };
    json_auto_t *reply = NULL;

    if (wg_client_get(client, "/api/v1/jobs", id ? query : NULL, &reply, problem) < 0)
        return -EINVAL;

    const json_t *jobs = json_object_get(reply, "jobs");
    bool is_sound = json_is_array(jobs);
    WG_EACH_JSON(job, jobs)
        is_sound &=
            json_is_array(json_object_get(job, "gpus")) && wg_json_text(job, "workload_kind", NULL);
    if (!is_sound)
        return wg_client_refuse_reply(client, problem);

    json_decref(*ret);
    *ret = WG_STEAL(reply);
    return 0;
}

/* Slurm's job 1000 is not user 1000. */
static int check_one_kind(const json_t *jobs, const char *name, struct wg_problem *problem)
{
    const char *kind = wg_json_text(json_array_get(jobs, 0), "workload_kind", "");

    for (size_t i = 1; i < json_array_size(jobs); i++) {
        const json_t *other = json_array_get(jobs, i);

        if (!wg_json_is(other, "workload_kind", kind))
            return wg_problem_set(problem, "%s is ambiguous: say %s/%s or %s/%s", name, kind,
                                  wg_json_text(json_array_get(jobs, 0), "workload_id", ""),
                                  wg_json_text(other, "workload_kind", ""),
                                  wg_json_text(other, "workload_id", ""));
    }
    return 0;
}

static int refuse_unknown(const json_t *jobs, const char *name, struct wg_problem *problem)
{
    struct wg_matches matches = { .wanted = name };

    WG_EACH_JSON(report, jobs) {
        const char *id = wg_json_text(report, "workload_id", NULL);
        const char *array_id = wg_json_text(report, "array_id", NULL);
        const char *alias = wg_json_text(report, "alias", NULL);
        const char *pod = wg_json_text(report, "pod_name", NULL);

        wg_matches_consider(&matches, array_id, array_id);
        wg_matches_consider(&matches, alias, alias);
        wg_matches_consider(&matches, pod, pod);
        wg_matches_consider(&matches, id, id);
        wg_matches_consider(&matches, wg_json_text(report, "job_name", NULL), id);
    }
    return wg_matches_refuse(&matches,
                             "is known on this node (other users' jobs may be hidden, and "
                             "older reports are in the journal)",
                             problem);
}

/* Returns an array, latest first. It has all reports if `name` is NULL, and else those of that job.
 */
static int local_reports(struct wg_client *client, const char *name, json_t **ret,
                         struct wg_problem *ret_problem)
{
    json_auto_t *reply = NULL;

    if (ask(client, name, &reply, ret_problem) < 0)
        return -EINVAL;
    if (name && json_array_size(json_object_get(reply, "jobs")) == 0)
        return ask(client, NULL, &reply, ret_problem) < 0
                   ? -EINVAL
                   : refuse_unknown(json_object_get(reply, "jobs"), name, ret_problem);
    if (name && check_one_kind(json_object_get(reply, "jobs"), name, ret_problem) < 0)
        return -EINVAL;
    *ret = json_incref(json_object_get(reply, "jobs"));
    return 0;
}

/* Returns an array, latest first. Without a client it asks Prometheus. */
static int fetch_reports(struct wg_client *client, const char *config_file, const char *id,
                         json_t **ret, struct wg_problem *problem)
{
    WG_CLEANUP(wg_promql_release) struct wg_promql promql = { 0 };
    json_t *report;

    if (client)
        return local_reports(client, id, ret, problem);
    if (wg_promql_open(&promql, &settings.prometheus, config_file, problem) < 0 ||
        wg_cluster_report(&promql, id, settings.days, &report) < 0)
        return -EINVAL;
    *ret = json_pack("[o]", report);
    return *ret ? 0 : wg_problem_set(problem, "out of memory");
}

static int fetch_and_compare(struct wg_client_options options, const char *id, json_t **ret,
                             struct wg_problem *problem)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;
    json_auto_t *others = NULL;

    options.timeout_ns = DAEMON_TIMEOUT_NS;
    if ((!settings.prometheus.url && wg_client_new(&options, &client, problem) < 0) ||
        fetch_reports(client, options.config_file, id, ret, problem) < 0)
        return -EINVAL;
    if (!settings.compare)
        return 0;
    if (fetch_reports(client, options.config_file, settings.compare, &others, problem) < 0)
        return -EINVAL;
    return wg_compare_reports(json_array_get(*ret, 0), json_array_get(others, 0)) < 0
               ? wg_problem_set(problem, "out of memory")
               : 0;
}

static int print_json(json_t *reports, const char *id)
{
    json_auto_t *document =
        id ? json_incref(json_array_get(reports, 0)) : json_pack("{sO}", "jobs", reports);

    return wg_print_json(document);
}

/* A job that was requeued, or left its GPUs for long, has several. The latest ends the output. */
static int print_text(const json_t *reports, const char *id)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    if (!id)
        wg_print_report_list(reports, &text);
    for (size_t i = json_array_size(reports); id && i-- > 0;) {
        wg_print_report(json_array_get(reports, i), &text);
        wg_buffer_add_text(&text, i > 0 ? "\n" : "");
    }
    return wg_print_text(&text);
}

static int run(const struct wg_client_options *daemon, const char *id)
{
    json_auto_t *reports = NULL;
    struct wg_problem problem;

    if (check_usage(daemon, id, &problem) < 0)
        return wg_command_line_refuse(wg_usage_named("job"), &problem);
    if (fetch_and_compare(*daemon, id, &reports, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return EXIT_FAILURE;
    }
    return settings.as_json ? print_json(reports, id) : print_text(reports, id);
}

const struct wg_client_command wg_job_command = { flags, &settings, run };
