#include "cli/options.h"

#include <errno.h>
#include <string.h>

#include "cli/usage/demo.h"

#define SHARED_TABLES 4

/* In the order of wg_usages. */
static const struct wg_command *const commands[] = {
#define COMMAND(id, ...) &wg_##id##_command,
#define CLIENT(...) NULL,
#include "cli/commands.def"
};

enum choice {
    NOT_GIVEN,
    TURNED_ON,
    TURNED_OFF,
};

struct parser {
    struct wg_service_options service;
    bool no_default_collectors;
    enum choice collectors[WG_COLLECTOR_COUNT];
    struct wg_flag_table tables[SHARED_TABLES + WG_ARRAY_LEN(commands) + 1];
};

static bool turn_on(void *field, const char *value)
{
    (void)value;
    *(enum choice *)field = TURNED_ON;
    return true;
}

static bool turn_off(void *field, const char *value)
{
    (void)value;
    *(enum choice *)field = TURNED_OFF;
    return true;
}

static bool set_registers(void *field, const char *value)
{
    static const char *const words[] = {
        [WG_REGISTERS_OFF] = "off",
        [WG_REGISTERS_SAFE] = "safe",
        [WG_REGISTERS_ALL] = "all",
    };
    int found = wg_flag_find_word(value, words, WG_ARRAY_LEN(words));

    if (found >= 0)
        *(enum wg_registers *)field = (enum wg_registers)found;
    return found >= 0;
}

/* The sign is required: a bare 0.5 could mean half a percent or half a core. */
static bool set_budget(void *field, const char *value)
{
    char *end;
    double percent = strtod(value, &end);

    *(double *)field = percent / 100;
    return end == value + strspn(value, "0123456789.") && strcmp(end, "%") == 0 && percent > 0 &&
           percent <= 100;
}

#define SETTING(member) offsetof(struct parser, member)

static const struct wg_flag root_flags[] = {
    {
        .name = "--path.rootfs",
        .help = "where sys, proc, dev and var are (/)",
        WG_TAKES_DIRECTORY,
        .field = SETTING(service.root),
    },
    { 0 },
};

static const struct wg_flag collector_flags[] = {
    {
        .name = "--path.allocations",
        .help = "allocation files (/run/wavegauge/allocations)",
        WG_TAKES_DIRECTORY,
        .field = SETTING(service.config.allocations_path),
        .is_advanced = true,
    },
    {
        .name = "--collector.disable-defaults",
        .help = "run only the collectors that are named",
        .set = wg_flag_set_switch,
        .field = SETTING(no_default_collectors),
        .is_advanced = true,
    },
    {
        .name = "--collector.process.limit",
        .help = "most process-partition pairs to export (64)",
        WG_TAKES_COUNT,
        .field = SETTING(service.config.process_limit),
        .is_advanced = true,
    },
    {
        .name = "--collector.workload.limit",
        .help = "most workload-partition pairs to export (128)",
        WG_TAKES_COUNT,
        .field = SETTING(service.config.workload_limit),
        .is_advanced = true,
    },
    {
        .name = "--expect-gpus",
        .help = "fewer GPUs than this is a critical finding",
        WG_TAKES_COUNT,
        .field = SETTING(service.config.expected_gpus),
    },
    {
        .name = "--registers",
        .value = "off|safe|all",
        .help = "on which GPUs registers are read (safe)",
        .expected = "off, safe or all",
        .set = set_registers,
        .field = SETTING(service.config.registers),
    },
    {
        .name = "--sample.waves",
        .help = "period for waves in flight (100ms)",
        WG_TAKES_PERIOD,
        .field = SETTING(service.config.period_ns[WG_PERIOD_WAVES]),
        .is_advanced = true,
    },
    {
        .name = "--sample.queues",
        .help = "period for processes and queues (1s)",
        WG_TAKES_PERIOD,
        .field = SETTING(service.config.period_ns[WG_PERIOD_QUEUES]),
        .is_advanced = true,
    },
    {
        .name = "--sample.sensors",
        .help = "period for sensors and memory (2s)",
        WG_TAKES_PERIOD,
        .field = SETTING(service.config.period_ns[WG_PERIOD_SENSORS]),
        .is_advanced = true,
    },
    {
        .name = "--sample.slow",
        .help = "period for what seldom changes (30s)",
        WG_TAKES_PERIOD,
        .field = SETTING(service.config.period_ns[WG_PERIOD_SLOW]),
        .is_advanced = true,
    },
    {
        .name = "--sample.budget",
        .value = "PERCENT",
        .help = "share of one core that sampling may use (2%)",
        .expected = "a percentage above 0 and up to 100, such as 2% or 0.5%",
        .set = set_budget,
        .field = SETTING(service.config.budget),
        .is_advanced = true,
    },
#define CHOICE(flag, setter, id)                                                                   \
    { .name = (flag), .set = (setter), .field = SETTING(collectors[id]) },
#define COLLECTOR(id, word, ...)                                                                   \
    CHOICE("--collector." #word, turn_on, WG_COLLECTOR_##id)                                       \
    CHOICE("--no-collector." #word, turn_off, WG_COLLECTOR_##id)
#include "wavegauge/collectors.def"
    { 0 },
};

static enum wg_flag_treatment listed_from(enum wg_command_reach reach,
                                          const struct wg_command *command)
{
    return command->reach >= reach ? WG_FLAGS_LISTED : WG_FLAGS_TOLERATED;
}

static void choose_tables(struct parser *parser, const struct wg_command *command)
{
    struct wg_flag_table *next = parser->tables;

    if (command->flags)
        *next++ = (struct wg_flag_table){ command->flags, command->settings };
    *next++ =
        (struct wg_flag_table){ wg_serve_flags, &parser->service, listed_from(WG_SERVES, command) };
    *next++ = (struct wg_flag_table){ root_flags, parser };
    *next++ = (struct wg_flag_table){ wg_demo_flags, &parser->service.scenario };
    *next++ =
        (struct wg_flag_table){ collector_flags, parser, listed_from(WG_RUNS_COLLECTORS, command) };

    for (size_t i = 0; i < WG_ARRAY_LEN(commands); i++) {
        const struct wg_command *other = commands[i];

        if (other && other != command && other->flags)
            *next++ = (struct wg_flag_table){ other->flags, other->settings, WG_FLAGS_FOREIGN };
    }
}

static void apply_choices(struct parser *parser)
{
    bool *enabled = parser->service.config.enabled;

    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++) {
        if (parser->collectors[collector] != NOT_GIVEN)
            enabled[collector] = parser->collectors[collector] == TURNED_ON;
        else if (parser->no_default_collectors)
            enabled[collector] = collector == WG_COLLECTOR_TOPOLOGY;
    }

    /* Without their owners, all processes would be one unknown workload. */
    if (parser->collectors[WG_COLLECTOR_OWNERS] == NOT_GIVEN)
        enabled[WG_COLLECTOR_OWNERS] |= enabled[WG_COLLECTOR_PROCESS];
}

static int check_combination(const struct wg_service_options *service, struct wg_problem *problem)
{
    if (service->scenario && service->root)
        return wg_problem_set(problem, "--demo and --path.rootfs exclude each other");
    if (service->listen.require_activation && service->listen.count > 0)
        return wg_problem_set(problem,
                              "--web.systemd-socket and --web.listen-address exclude each other");
    if (!service->config.enabled[WG_COLLECTOR_TOPOLOGY])
        return wg_problem_set(problem, "--no-collector.topology: all other collectors need it");
    return wg_demo_check(service->scenario, problem);
}

int wg_options_parse(int argc, char *const *argv, struct wg_options *ret,
                     struct wg_problem *ret_problem)
{
    struct parser parser = {
        .service.http.telemetry_path = "/metrics",
        .service.config = wg_config_default(),
    };

    choose_tables(&parser, commands[0]);
    const struct wg_usage *usage = wg_command_line_find(argc, argv, parser.tables);
    *ret = (struct wg_options){ .line.usage = usage, .command = commands[usage - wg_usages] };
    if (!ret->command)
        return 0;

    choose_tables(&parser, ret->command);
    if (wg_command_line_read(argc, argv, usage, parser.tables, &ret->line, ret_problem) < 0)
        return -EINVAL;

    apply_choices(&parser);
    parser.service.config.in_pod = getenv("KUBERNETES_SERVICE_HOST") != NULL; /* the kubelet's */
    parser.service.http.root = parser.service.root;
    parser.service.http.allocations = parser.service.config.allocations_path;
    ret->service = parser.service;
    return ret->line.help || ret->line.version ? 0 : check_combination(&ret->service, ret_problem);
}

void wg_options_print_help(const struct wg_options *options)
{
    struct parser parser = { 0 };

    choose_tables(&parser, options->command);
    wg_command_line_print_help(&options->line, parser.tables);
    if (!options->line.long_help)
        return;

    if (options->command->reach >= WG_RUNS_COLLECTORS) {
        puts("\nCollectors, for --collector.NAME and --no-collector.NAME:");
        for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++)
            wg_help_print_name(wg_collector_name(collector), wg_collector_summary(collector));
    }
    wg_demo_print_scenarios();
}
