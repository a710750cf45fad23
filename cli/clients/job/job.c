#include <errno.h>
#include <string.h>

#include "cli/clients/commands.h"
#include "cli/clients/job/cluster.h"
#include "cli/clients/job/compare.h"
#include "cli/clients/job/find.h"
#include "cli/clients/job/local.h"
#include "cli/clients/job/print.h"
#include "cli/usage/command_line.h"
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
    WG_PROMQL_FLAGS("ask it about all of the job's nodes, in place of the daemon"),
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

/* Returns an array, latest first. Without a client it asks Prometheus. */
static int fetch_reports(struct wg_client *client, const char *config_file, const char *id,
                         json_t **ret, struct wg_problem *problem)
{
    WG_CLEANUP(wg_promql_release) struct wg_promql promql = { 0 };
    json_t *report;

    if (client)
        return wg_local_reports(client, id, ret, problem);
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

static void print_json(json_t *reports, const char *id)
{
    json_auto_t *document =
        id ? json_incref(json_array_get(reports, 0)) : json_pack("{sO}", "jobs", reports);

    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

/* A job that was requeued, or left its GPUs for long, has several. The latest ends the output. */
static int print_text(const json_t *reports, const char *id, struct wg_problem *problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    if (!id)
        wg_print_report_list(reports, &text);
    for (size_t i = json_array_size(reports); id && i-- > 0;) {
        wg_print_report(json_array_get(reports, i), &text);
        wg_buffer_printf(&text, "%s", i > 0 ? "\n" : "");
    }
    if (text.failed)
        return wg_problem_set(problem, "out of memory");
    fputs(text.data, stdout);
    return 0;
}

static int run(const struct wg_client_options *daemon, const char *id)
{
    json_auto_t *reports = NULL;
    struct wg_problem problem;

    if (check_usage(daemon, id, &problem) < 0)
        return wg_command_line_refuse(wg_usage_named("job"), &problem);

    int r = fetch_and_compare(*daemon, id, &reports, &problem);
    if (r == 0 && settings.as_json)
        print_json(reports, id);
    else if (r == 0)
        r = print_text(reports, id, &problem);
    if (r < 0) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return EXIT_FAILURE;
    }
    return wg_finish_output();
}

const struct wg_client_command wg_job_command = { flags, &settings, run };
