/* `wavegauge fleet` prints what is wrong in a fleet, and exits as `check` does. */
#include "cli/clients/commands.h"
#include "cli/clients/fleet/survey.h"
#include "cli/clients/verdict.h"
#include "cli/usage/command_line.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"

#define MOST_LINES 40
#define MOST_ODD_RANKS 4

static struct settings {
    struct wg_promql_options prometheus;
    bool as_json;
} settings;

static const struct wg_flag flags[] = {
    WG_PROMQL_FLAGS("the server that scrapes the nodes"),
    WG_FORMAT_FLAG(offsetof(struct settings, as_json)),
    { 0 },
};

static const struct {
    const char *key, *title;
} lists[] = {
    { "sick", "Sick" },
    { "silent", "Silent" },
    { "jobs", "Hung jobs" },
    { "unlike", "Unlike the rest" },
};

static size_t count_of(const json_t *fleet, const char *key)
{
    return json_array_size(json_object_get(fleet, key));
}

/* What could not be seen outranks a warning, as it does on one node. */
static enum wg_node_verdict judge(const json_t *fleet)
{
    enum wg_node_verdict verdict = wg_node_verdict_of_list(json_object_get(fleet, "sick"));

    if (verdict != WG_NODE_CRITICAL && count_of(fleet, "silent") + count_of(fleet, "warnings") > 0)
        return WG_NODE_UNKNOWN;
    if (verdict == WG_NODE_OK && count_of(fleet, "jobs") + count_of(fleet, "unlike") > 0)
        return WG_NODE_WARNING;
    return verdict;
}

static void print_row(const json_t *row)
{
    const json_t *gpus = json_object_get(row, "gpus"), *odd_ones = json_object_get(row, "odd_ones");
    const char *cluster = wg_json_text(row, "cluster", NULL);
    const char *instance = wg_json_text(row, "instance", NULL);

    printf("  ");
    if (cluster)
        printf("[%s] ", cluster);
    if (instance && json_array_size(gpus) == 1)
        printf("%s GPU %s: ", instance, json_string_value(json_array_get(gpus, 0)));
    else if (instance && json_array_size(gpus) > 1)
        printf("%s, %zu GPUs: ", instance, json_array_size(gpus));
    else if (instance)
        printf("%s: ", instance);
    puts(wg_json_text(row, "summary", ""));

    for (size_t i = 0; i < WG_MIN(json_array_size(odd_ones), MOST_ODD_RANKS); i++)
        printf("    %s\n", wg_json_text(json_array_get(odd_ones, i), "summary", ""));
    if (json_array_size(odd_ones) > MOST_ODD_RANKS)
        printf("    and %zu more\n", json_array_size(odd_ones) - MOST_ODD_RANKS);
}

/* Critical rows come first, so that a list that is cut still has them. */
static void print_list(const json_t *rows, const char *title)
{
    size_t printed = 0;

    if (json_array_size(rows) > 0)
        printf("\n%s:\n", title);
    for (int critical = 1; critical >= 0; critical--)
        WG_EACH_JSON(row, rows)
            if (wg_json_is(row, "level", "critical") == critical && printed++ < MOST_LINES)
                print_row(row);
    if (printed > MOST_LINES)
        printf("  and %zu more, which --format=json lists\n", printed - MOST_LINES);
}

static size_t count_nodes(const json_t *rows)
{
    json_auto_t *names = json_object();

    WG_EACH_JSON(row, rows) {
        json_auto_t *name = json_sprintf("%s %s", wg_json_text(row, "cluster", ""),
                                         wg_json_text(row, "instance", ""));

        json_object_set_new(names, json_string_value(name), json_true());
    }
    return json_object_size(names);
}

static int print_text(const json_t *fleet, enum wg_node_verdict verdict)
{
    printf(
        "%s: %.0f nodes, of which %zu sick, %zu silent and %zu unlike the rest; hung jobs: %zu\n",
        wg_node_verdict_title(verdict), wg_json_number(fleet, "nodes"),
        count_nodes(json_object_get(fleet, "sick")), count_of(fleet, "silent"),
        count_nodes(json_object_get(fleet, "unlike")), count_of(fleet, "jobs"));
    WG_EACH_JSON(warning, json_object_get(fleet, "warnings"))
        printf("incomplete: %s\n", json_string_value(warning));
    for (size_t i = 0; i < WG_ARRAY_LEN(lists); i++)
        print_list(json_object_get(fleet, lists[i].key), lists[i].title);
    return wg_finish_output();
}

static int run(const struct wg_client_options *daemon, const char *argument)
{
    WG_CLEANUP(wg_promql_release) struct wg_promql promql = { 0 };
    json_auto_t *fleet = NULL;
    struct wg_problem problem;

    (void)argument;
    if (!settings.prometheus.url || daemon->url || daemon->scenario) {
        wg_problem_set(&problem, "fleet asks no daemon: give it --prometheus=URL alone");
        return wg_command_line_refuse(wg_usage_named("fleet"), &problem);
    }
    if (wg_promql_open(&promql, &settings.prometheus, daemon->config_file, &problem) < 0 ||
        !(fleet = wg_survey_fleet(&promql))) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return WG_NODE_UNKNOWN;
    }

    enum wg_node_verdict verdict = judge(fleet);
    json_object_set_new(fleet, "verdict", json_string(wg_node_verdict_name(verdict)));

    int status = settings.as_json ? wg_print_json(fleet) : print_text(fleet, verdict);
    return status == EXIT_SUCCESS ? (int)verdict : WG_NODE_UNKNOWN;
}

const struct wg_client_command wg_fleet_command = { flags, &settings, run };
