#include <errno.h>
#include <string.h>

#include "cli/clients/commands.h"
#include "cli/clients/job/cluster.h"
#include "cli/clients/job/local.h"
#include "cli/clients/job/print.h"
#include "cli/usage/command_line.h"
#include "wavegauge/log.h"

#define DAEMON_TIMEOUT_NS (10 * WG_SECOND)

static struct settings {
    const char *prometheus;
    struct wg_cluster_search search;
    uint64_t timeout_ns;
    bool as_json;
} settings = { .search.days = 30, .timeout_ns = 60 * WG_SECOND };

static bool set_days(void *field, const char *value)
{
    const size_t *days = field;

    return wg_flag_set_count(field, value) && *days >= 1 && *days <= WG_MOST_DAYS;
}

static bool set_url(void *field, const char *value)
{
    return strstr(value, "://") && wg_flag_set_text(field, value);
}

static const struct wg_flag flags[] = {
    {
        .name = "--prometheus",
        .value = "URL",
        .help = "ask it about all of the job's nodes, in place of the daemon",
        .expected = "http://HOST:PORT or https://HOST:PORT",
        .set = set_url,
        .field = offsetof(struct settings, prometheus),
    },
    {
        .name = "--prometheus.days",
        .value = "N",
        .help = "how far back to look for the job (30)",
        .expected = "a whole number from 1 to 400",
        .set = set_days,
        .field = offsetof(struct settings, search.days),
    },
    {
        .name = "--prometheus.match",
        .value = "MATCHERS",
        .help = "only series with these labels, such as cluster=\"a\"",
        .expected = "label matchers",
        .set = wg_flag_set_text,
        .field = offsetof(struct settings, search.matchers),
    },
    {
        .name = "--prometheus.timeout",
        .value = "DURATION",
        .help = "for each query (1m)",
        .expected = WG_A_PERIOD,
        .set = wg_flag_set_period,
        .field = offsetof(struct settings, timeout_ns),
    },
    {
        .name = "--format",
        .value = "text|json",
        .help = "what to print (text)",
        .expected = "text or json",
        .set = wg_flag_set_json,
        .field = offsetof(struct settings, as_json),
    },
    { 0 },
};

static int check_usage(const struct wg_client_options *daemon, const char *id,
                       struct wg_problem *problem)
{
    if (id && !id[0])
        return wg_problem_set(problem, "the job's ID is empty");
    if (settings.prometheus && !id)
        return wg_problem_set(problem, "--prometheus needs a job's ID");
    if (settings.prometheus && (daemon->url || daemon->scenario))
        return wg_problem_set(problem, "--prometheus and %s exclude each other",
                              daemon->url ? "--url" : "--demo");
    if (settings.search.matchers && !settings.prometheus)
        return wg_problem_set(problem, "--prometheus.match needs --prometheus");
    return 0;
}

/* Returns an array. */
static int fetch_reports(struct wg_client_options options, const char *id, json_t **ret,
                         struct wg_problem *problem)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;

    options.url = settings.prometheus ? settings.prometheus : options.url;
    options.timeout_ns = settings.prometheus ? settings.timeout_ns : DAEMON_TIMEOUT_NS;
    if (wg_client_new(&options, &client, problem) < 0)
        return -EINVAL;
    if (!settings.prometheus)
        return wg_local_reports(client, id, ret, problem);

    json_t *report;
    if (wg_cluster_report(client, id, &settings.search, &report, problem) < 0)
        return -EINVAL;
    *ret = json_pack("[o]", report);
    return *ret ? 0 : wg_problem_set(problem, "out of memory");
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

    int r = fetch_reports(*daemon, id, &reports, &problem);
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
