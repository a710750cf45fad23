#include "cli/options.h"

#include <errno.h>
#include <string.h>

#include "daemon/http/routes.h"
#include "wavegauge/sim.h"
#include "wavegauge/span.h"

#define SHORTEST_PERIOD_MS 10
#define LONGEST_PERIOD_MS UINT64_C(86400000)
#define LARGEST_LIMIT 1000000

struct parser {
    struct wg_options options;
    bool has_command;
    bool has_format;
    bool no_default_collectors;
    bool collector_named[WG_COLLECTOR_COUNT];
};

struct flag {
    const char *name;
    const char *value; /* what the help calls its value; NULL for a switch */
    const char *help;
    const char *expected; /* completes "expected ...", for a wrong value */
    bool (*set)(void *field, const char *value);
    size_t field;
};

/* Returns the position of `value` among the `count` words, or -1. */
static int find_word(const char *value, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(value, words[i]) == 0)
            return (int)i;
    }
    return -1;
}

static bool set_switch(void *field, const char *value)
{
    (void)value;
    *(bool *)field = true;
    return true;
}

static bool set_path(void *field, const char *value)
{
    *(const char **)field = value;
    return value[0] != '\0';
}

static bool add_address(void *field, const char *value)
{
    struct wg_listen_options *listen = field;

    if (listen->count == WG_MAX_LISTENERS || !wg_listen_address_is_valid(value))
        return false;
    listen->addresses[listen->count++] = value;
    return true;
}

static bool set_telemetry_path(void *field, const char *value)
{
    *(const char **)field = value;
    return wg_routes_can_serve_metrics_at(value);
}

static bool set_demo(void *field, const char *value)
{
    const char **scenario = field;

    (void)value;
    if (!*scenario)
        *scenario = WG_SIM_DEFAULT_SCENARIO;
    return true;
}

static bool set_scenario(void *field, const char *value)
{
    *(const char **)field = value;
    for (size_t i = 0; wg_sim_scenario_name(i); i++) {
        if (strcmp(value, wg_sim_scenario_name(i)) == 0)
            return true;
    }
    return false;
}

static bool set_limit(void *field, const char *value)
{
    uint64_t limit;

    if (wg_parse_u64(wg_span_of(value), &limit) < 0 || limit > LARGEST_LIMIT)
        return false;
    *(size_t *)field = (size_t)limit;
    return true;
}

static bool set_registers(void *field, const char *value)
{
    static const char *const words[] = {
        [WG_REGISTERS_OFF] = "off",
        [WG_REGISTERS_SAFE] = "safe",
        [WG_REGISTERS_ALL] = "all",
    };
    int found = find_word(value, words, WG_ARRAY_LEN(words));

    if (found >= 0)
        *(enum wg_registers *)field = (enum wg_registers)found;
    return found >= 0;
}

static bool set_log_level(void *field, const char *value)
{
    static const char *const words[] = {
        [WG_LOG_ERROR] = "error",
        [WG_LOG_WARN] = "warn",
        [WG_LOG_INFO] = "info",
        [WG_LOG_DEBUG] = "debug",
    };
    int found = find_word(value, words, WG_ARRAY_LEN(words));

    if (found >= 0)
        *(enum wg_log_level *)field = (enum wg_log_level)found;
    return found >= 0;
}

static bool set_format(void *field, const char *value)
{
    struct parser *parser = field;

    parser->has_format = true;
    parser->options.json = strcmp(value, "json") == 0;
    return parser->options.json || strcmp(value, "prometheus") == 0;
}

/* As in Prometheus: whole numbers with units, the largest unit first, such as 1m30s. */
static bool set_period(void *field, const char *value)
{
    static const struct {
        const char *name;
        uint64_t ms;
    } units[] = {
        { "ms", 1 }, { "s", 1000 }, { "m", 60000 }, { "h", 3600000 }, { "d", 86400000 },
    };
    struct wg_span rest = wg_span_of(value);
    size_t units_left = WG_ARRAY_LEN(units);
    uint64_t total_ms = 0;

    while (rest.size > 0) {
        uint64_t count;
        size_t unit = 0;

        if (wg_span_take_u64(&rest, &count) < 0 || count > LONGEST_PERIOD_MS)
            return false;
        while (unit < units_left && !wg_span_skip(&rest, units[unit].name))
            unit++;
        if (unit == units_left)
            return false;

        total_ms += count * units[unit].ms;
        units_left = unit;
    }

    *(uint64_t *)field = WG_MIN(total_ms, LONGEST_PERIOD_MS) * WG_MILLISECOND;
    return total_ms >= SHORTEST_PERIOD_MS && total_ms <= LONGEST_PERIOD_MS;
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

#define OPTION(member) offsetof(struct parser, options.member)
#define A_PERIOD "a duration from 10ms to 1d, such as 500ms or 1m30s"
#define A_LIMIT "a whole number from 0 to 1000000"

static const struct flag flags[] = {
    {
        .name = "--web.listen-address",
        .value = "ADDRESS",
        .help = "where to listen; repeatable (" WG_DEFAULT_LISTEN_ADDRESS ")",
        .expected = ":PORT, HOST:PORT or [IPV6]:PORT, at most 16 times",
        .set = add_address,
        .field = OPTION(service.listen),
    },
    {
        .name = "--web.systemd-socket",
        .help = "listen only on sockets that systemd passes",
        .set = set_switch,
        .field = OPTION(service.listen.require_activation),
    },
    {
        .name = "--web.telemetry-path",
        .value = "PATH",
        .help = "where the metrics are served (/metrics)",
        .expected = "a plain URL path such as /metrics, outside /api/ and /-/",
        .set = set_telemetry_path,
        .field = OPTION(service.http.telemetry_path),
    },
    {
        .name = "--web.config.file",
        .value = "FILE",
        .help = "TLS and passwords, as for node_exporter",
        .expected = "a file",
        .set = set_path,
        .field = OPTION(service.http.config_file),
    },
    {
        .name = "--web.disable-api",
        .help = "serve only metrics and health",
        .set = set_switch,
        .field = OPTION(service.http.disable_api),
    },
    {
        .name = "--path.rootfs",
        .value = "DIR",
        .help = "where sys, proc, dev and var are (/)",
        .expected = "a directory",
        .set = set_path,
        .field = OPTION(service.root),
    },
    {
        .name = "--demo",
        .help = "read a simulated node instead of this one",
        .set = set_demo,
        .field = OPTION(service.scenario),
    },
    {
        .name = "--demo.scenario",
        .value = "NAME",
        .help = "which simulated node; implies --demo",
        .expected = "one of the scenarios that --help lists",
        .set = set_scenario,
        .field = OPTION(service.scenario),
    },
    {
        .name = "--collector.disable-defaults",
        .help = "run only the collectors that are named",
        .set = set_switch,
        .field = offsetof(struct parser, no_default_collectors),
    },
    {
        .name = "--collector.process.limit",
        .value = "N",
        .help = "most process-partition pairs with series (64)",
        .expected = A_LIMIT,
        .set = set_limit,
        .field = OPTION(service.config.process_limit),
    },
    {
        .name = "--collector.workload.limit",
        .value = "N",
        .help = "the same for workloads (128)",
        .expected = A_LIMIT,
        .set = set_limit,
        .field = OPTION(service.config.workload_limit),
    },
    {
        .name = "--registers",
        .value = "off|safe|all",
        .help = "on which GPUs registers are read (safe)",
        .expected = "off, safe or all",
        .set = set_registers,
        .field = OPTION(service.config.registers),
    },
    {
        .name = "--sample.waves",
        .value = "DURATION",
        .help = "period for waves in flight (100ms)",
        .expected = A_PERIOD,
        .set = set_period,
        .field = OPTION(service.config.period_ns[WG_PERIOD_WAVES]),
    },
    {
        .name = "--sample.queues",
        .value = "DURATION",
        .help = "period for processes and queues (1s)",
        .expected = A_PERIOD,
        .set = set_period,
        .field = OPTION(service.config.period_ns[WG_PERIOD_QUEUES]),
    },
    {
        .name = "--sample.sensors",
        .value = "DURATION",
        .help = "period for sensors and memory (2s)",
        .expected = A_PERIOD,
        .set = set_period,
        .field = OPTION(service.config.period_ns[WG_PERIOD_SENSORS]),
    },
    {
        .name = "--sample.slow",
        .value = "DURATION",
        .help = "period for what seldom changes (30s)",
        .expected = A_PERIOD,
        .set = set_period,
        .field = OPTION(service.config.period_ns[WG_PERIOD_SLOW]),
    },
    {
        .name = "--sample.budget",
        .value = "PERCENT",
        .help = "share of one core that sampling may use (2%)",
        .expected = "a percentage above 0 and up to 100, such as 2% or 0.5%",
        .set = set_budget,
        .field = OPTION(service.config.budget),
    },
    {
        .name = "--format",
        .value = "prometheus|json",
        .help = "what dump prints (prometheus)",
        .expected = "prometheus or json",
        .set = set_format,
        .field = 0, /* the parser itself */
    },
    {
        .name = "--log.level",
        .value = "error|warn|info|debug",
        .help = "the least severe messages to log (info)",
        .expected = "error, warn, info or debug",
        .set = set_log_level,
        .field = OPTION(log_level),
    },
    {
        .name = "--version",
        .help = "print the version",
        .set = set_switch,
        .field = OPTION(version),
    },
    {
        .name = "--help",
        .help = "print this help",
        .set = set_switch,
        .field = OPTION(help),
    },
};

static const struct flag *find_flag(struct wg_span name)
{
    if (wg_span_equals(name, "-h"))
        name = wg_span_of("--help");

    for (size_t i = 0; i < WG_ARRAY_LEN(flags); i++) {
        if (wg_span_equals(name, flags[i].name))
            return &flags[i];
    }
    return NULL;
}

/* For --collector.NAME and --no-collector.NAME. */
static bool take_collector(struct parser *parser, struct wg_span name)
{
    bool enable = wg_span_skip(&name, "--collector.");

    if (!enable && !wg_span_skip(&name, "--no-collector."))
        return false;

    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++) {
        if (wg_span_equals(name, wg_collector_name(collector))) {
            parser->options.service.config.enabled[collector] = enable;
            parser->collector_named[collector] = true;
            return true;
        }
    }
    return false;
}

/* Returns 1 if it also used `next`, which is NULL after the last word. */
static int take_flag(struct parser *parser, const char *word, const char *next,
                     struct wg_problem *problem)
{
    struct wg_span name = { word, strcspn(word, "=") };
    const char *attached = word[name.size] ? word + name.size + 1 : NULL;
    const struct flag *flag = find_flag(name);

    if (!flag && !take_collector(parser, name))
        return wg_problem_set(problem, "unknown flag %.*s", (int)name.size, name.data);

    if (!flag || !flag->value) {
        if (attached)
            return wg_problem_set(problem, "%.*s takes no value", (int)name.size, name.data);
        if (flag)
            flag->set((char *)parser + flag->field, NULL);
        return 0;
    }

    if (!attached && (!next || strncmp(next, "--", 2) == 0))
        return wg_problem_set(problem, "%s needs a value: %s", flag->name, flag->expected);

    const char *value = attached ? attached : next;
    if (!flag->set((char *)parser + flag->field, value))
        return wg_problem_set(problem, "%s: expected %s, not '%s'", flag->name, flag->expected,
                              value);
    return attached ? 0 : 1;
}

static int take_operand(struct parser *parser, const char *word, struct wg_problem *problem)
{
    struct wg_options *options = &parser->options;

    if (parser->has_command) {
        if (!options->command || !options->command->argument || options->argument)
            return wg_problem_set(problem, "unexpected argument '%s'", word);
        options->argument = word;
        return 0;
    }

    parser->has_command = true;
    for (const struct wg_command *command = wg_commands; command->name; command++) {
        if (strcmp(word, command->name) == 0)
            options->command = command;
    }
    if (!options->command && strcmp(word, "serve") != 0)
        return wg_problem_set(problem, "unknown command '%s'", word);
    return 0;
}

static int check_combination(const struct parser *parser, struct wg_problem *problem)
{
    const struct wg_options *options = &parser->options;
    const struct wg_command *command = options->command;

    if (options->help || options->version)
        return 0;

    if (command && command->argument && !options->argument)
        return wg_problem_set(problem, "%s needs %s", command->name, command->argument);
    if (parser->has_format && !(command && command->has_format))
        return wg_problem_set(problem, "--format does not apply to %s",
                              command ? command->name : "serve");
    if (options->service.scenario && options->service.root)
        return wg_problem_set(problem, "--demo and --path.rootfs exclude each other");
    if (options->service.listen.require_activation && options->service.listen.count > 0)
        return wg_problem_set(problem,
                              "--web.systemd-socket and --web.listen-address exclude each other");
    if (!options->service.config.enabled[WG_COLLECTOR_TOPOLOGY])
        return wg_problem_set(problem, "--no-collector.topology: all other collectors need it");
    return 0;
}

int wg_options_parse(int argc, char *const *argv, struct wg_options *ret,
                     struct wg_problem *ret_problem)
{
    struct parser parser = {
        .options.service.http.telemetry_path = "/metrics",
        .options.service.config = wg_config_default(),
        .options.log_level = WG_LOG_INFO,
    };
    bool flags_ended = false;

    for (int i = 1; i < argc; i++) {
        int used = 0;

        if (flags_ended || argv[i][0] != '-')
            used = take_operand(&parser, argv[i], ret_problem);
        else if (strcmp(argv[i], "--") == 0)
            flags_ended = true;
        else
            used = take_flag(&parser, argv[i], i + 1 < argc ? argv[i + 1] : NULL, ret_problem);

        if (used < 0)
            return used;
        i += used;
    }

    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++) {
        if (parser.no_default_collectors && !parser.collector_named[collector])
            parser.options.service.config.enabled[collector] = collector == WG_COLLECTOR_TOPOLOGY;
    }

    if (check_combination(&parser, ret_problem) < 0)
        return -EINVAL;
    *ret = parser.options;
    return 0;
}

static void print_row(FILE *stream, int column, const char *name, const char *joint,
                      const char *value, const char *help)
{
    int width = fprintf(stream, "  %s%s%s", name, value ? joint : "", value ? value : "");

    if (width + 1 > column) {
        fputc('\n', stream);
        width = 0;
    }
    fprintf(stream, "%*s%s\n", column - width, "", help);
}

/* The shell completion reads this text: names are indented by two spaces, below a heading. */
void wg_options_print_help(FILE *stream)
{
    enum {
        NARROW = 16,
        WIDE = 33
    };

    fputs("Usage: wavegauge [COMMAND] [OPTIONS]\n\n"
          "GPU scheduler telemetry for Prometheus.\n\n"
          "Commands:\n",
          stream);
    print_row(stream, NARROW, "serve", NULL, NULL, "run the daemon (the default)");
    for (const struct wg_command *command = wg_commands; command->name; command++)
        print_row(stream, NARROW, command->name, " ", command->argument, command->summary);

    fputs("\nOptions:\n", stream);
    for (size_t i = 0; i < WG_ARRAY_LEN(flags); i++)
        print_row(stream, WIDE, flags[i].name, "=", flags[i].value, flags[i].help);

    fputs("\nCollectors, for --collector.NAME and --no-collector.NAME:\n", stream);
    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++)
        print_row(stream, NARROW, wg_collector_name(collector), NULL, NULL,
                  wg_collector_summary(collector));

    fputs("\nScenarios, for --demo.scenario:\n", stream);
    for (size_t i = 0; wg_sim_scenario_name(i); i++)
        print_row(stream, NARROW, wg_sim_scenario_name(i), NULL, NULL, wg_sim_scenario_summary(i));
}
