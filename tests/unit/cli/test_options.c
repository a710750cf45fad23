#include <errno.h>
#include <string.h>

#include "cli/options.h"
#include "tests/support/fixture.h"
#include "wavegauge/sim.h"
#include "wavegauge/text.h"

static struct wg_problem problem;

/* The result points into memory that the next call uses again. */
static int parse(const char *line, struct wg_options *ret)
{
    static char words[1024];
    char *argv[64] = { "wavegauge" };
    int argc = 1;

    assert_true(wg_text_copy(words, sizeof(words), line));
    for (char *word = strtok(words, " "); word; word = strtok(NULL, " "))
        argv[argc++] = word;
    return wg_options_parse(argc, argv, ret, &problem);
}

static struct wg_options accepted(const char *line)
{
    struct wg_options options;

    if (parse(line, &options) < 0)
        fail_msg("'%s' was refused: %s", line, problem.text);
    return options;
}

static void test_defaults(void **state)
{
    struct wg_options options = accepted("");

    (void)state;
    assert_ptr_equal(options.command, &wg_serve_command);
    assert_null(options.service.scenario);
    assert_int_equal(options.service.listen.count, 0);
    assert_string_equal(options.service.http.telemetry_path, "/metrics");
    assert_int_equal(options.service.config.registers, WG_REGISTERS_SAFE);
    assert_int_equal(options.line.log_level, WG_LOG_INFO);
}

static void test_each_flag_sets_its_own_field(void **state)
{
    struct wg_options options = accepted(
        "serve --web.listen-address=:1 --web.listen-address [::1]:2 --web.telemetry-path /m "
        "--web.config.file=a=b.yml --web.disable-api --path.rootfs /host --registers all "
        "--collector.process.limit=0 --collector.workload.limit 7 --sample.waves=10ms "
        "--sample.queues=1s500ms --sample.sensors=1m30s --sample.slow=1d --sample.budget=0.5% "
        "--log.level=debug");

    (void)state;
    assert_int_equal(options.service.listen.count, 2);
    assert_string_equal(options.service.listen.addresses[1], "[::1]:2");
    assert_string_equal(options.service.http.telemetry_path, "/m");
    assert_string_equal(options.service.http.config_file, "a=b.yml");
    assert_true(options.service.http.disable_api);
    assert_string_equal(options.service.root, "/host");
    assert_int_equal(options.service.config.registers, WG_REGISTERS_ALL);
    assert_int_equal(options.service.config.process_limit, 0);
    assert_int_equal(options.service.config.workload_limit, 7);
    assert_int_equal(options.service.config.period_ns[WG_PERIOD_WAVES], 10 * WG_MILLISECOND);
    assert_int_equal(options.service.config.period_ns[WG_PERIOD_QUEUES], 1500 * WG_MILLISECOND);
    assert_int_equal(options.service.config.period_ns[WG_PERIOD_SENSORS], 90 * WG_SECOND);
    assert_int_equal(options.service.config.period_ns[WG_PERIOD_SLOW], 86400 * WG_SECOND);
    wg_assert_near(options.service.config.budget, 0.005, 1e-9);
    assert_int_equal(options.line.log_level, WG_LOG_DEBUG);
}

static void test_flags_may_surround_the_command(void **state)
{
    struct wg_options options = accepted("--demo dump --format json");

    (void)state;
    assert_string_equal(options.line.usage->name, "dump");
    assert_string_equal(options.service.scenario, WG_SIM_DEFAULT_SCENARIO);
    assert_true(*(bool *)options.command->settings);
    assert_string_equal(accepted("capture -- --odd").line.argument, "--odd");
    assert_true(accepted("capture -h").line.help);
    assert_string_equal(accepted("--path.rootfs dump capture doctor").line.usage->name, "capture");
    assert_string_equal(accepted("-- dump").line.usage->name, "dump");
}

static void test_the_daemons_flags_may_be_given_to_any_command_that_reads_the_node(void **state)
{
    (void)state;
    accepted("doctor --web.listen-address=:1 --web.config.file f --sample.budget=1%");
    accepted("gaudi-memory 0000:01:00.0 --web.disable-api --no-collector.hqd --registers=off");
    accepted("doctor --format=json --help");
}

static void test_a_scenario_survives_a_later_demo(void **state)
{
    (void)state;
    assert_string_equal(accepted("--demo.scenario=churn --demo").service.scenario, "churn");
}

static void test_named_collectors_outlast_disable_defaults_in_any_order(void **state)
{
    struct wg_options options =
        accepted("--collector.waves --collector.disable-defaults --collector.process");

    (void)state;
    for (enum wg_collector each = 0; each < WG_COLLECTOR_COUNT; each++) {
        bool named = each == WG_COLLECTOR_WAVES || each == WG_COLLECTOR_PROCESS;

        assert_int_equal(options.service.config.enabled[each],
                         named || each == WG_COLLECTOR_TOPOLOGY || each == WG_COLLECTOR_OWNERS);
    }
    assert_false(accepted("--no-collector.owners --collector.disable-defaults --collector.process")
                     .service.config.enabled[WG_COLLECTOR_OWNERS]);
    assert_false(
        accepted("--collector.disable-defaults").service.config.enabled[WG_COLLECTOR_OWNERS]);
    assert_false(accepted("--no-collector.hqd").service.config.enabled[WG_COLLECTOR_HQD]);
}

static void test_wrong_usage_names_the_word_at_fault(void **state)
{
    static const struct {
        const char *line;
        const char *named;
    } cases[] = {
        { "--nope=1", "--nope" },
        { "-x", "-x" },
        { "-hx", "-hx" },
        { "capture -", "flag -" },
        { "--vers", "--vers" },
        { "--regis=off", "--regis" },
        { "--web.listen", "--web.listen" },
        { "--collector.nope", "--collector.nope" },
        { "--no-collector.topology", "--no-collector.topology" },
        { "--collector.waves=false", "--collector.waves" },
        { "--demo=true", "--demo" },
        { "--registers", "--registers" },
        { "--path.rootfs --demo", "--path.rootfs" },
        { "--path.rootfs=/x --demo", "--path.rootfs" },
        { "--web.systemd-socket --web.listen-address=:1", "--web.systemd-socket" },
        { "--format=json", "--format" },
        { "doctor --format=json", "--format" },
        { "dumb", "dumb" },
        { "dump extra", "extra" },
        { "serve dump", "dump" },
        { "capture", "DIR" },
        { "capture one two", "two" },
        { "--\033[2J", "--?[2J" },
    };
    struct wg_options options;

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        if (parse(cases[i].line, &options) != -EINVAL || !strstr(problem.text, cases[i].named))
            fail_msg("'%s' gave: %s", cases[i].line, problem.text);
    }
}

static void test_wrong_values_are_refused_naming_the_flag(void **state)
{
    static const struct {
        const char *flag;
        const char *values[14];
    } cases[] = {
        { "--web.listen-address",
          { "", "10075", "host", "host:", ":65536", ":-1", ":1x", "::1:80", "[::1]", "[]:1",
            "[::1:1", "http://host:1" } },
        { "--web.telemetry-path", { "", "metrics", "/a?b", "/api/v1/gpus", "/-/ready" } },
        { "--web.config.file", { "" } },
        { "--demo.scenario", { "", "nope" } },
        { "--registers", { "", "on" } },
        { "--collector.process.limit", { "", "-1", "1e3", "1000001", "18446744073709551616" } },
        { "--sample.waves",
          { "", "100", "0s", "9ms", "1.5s", "-1s", "1s1m", "1s1s", "1x", "1d1ms", "s", "1m1",
            "18446744073709551615s" } },
        { "--sample.budget", { "", "2", "0%", "101%", "-1%", "nan%", "0x1%", "1,5%", "%", "2%%" } },
        { "--format", { "", "xml" } },
        { "--log.level", { "", "loud" } },
    };
    struct wg_options options;
    char line[128];

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        for (const char *const *value = cases[i].values; *value; value++) {
            wg_text_format(line, sizeof(line), "dump %s=%s", cases[i].flag, *value);
            if (parse(line, &options) != -EINVAL || !strstr(problem.text, cases[i].flag))
                fail_msg("'%s' gave: %s", line, problem.text);
        }
    }
}

static void test_listen_addresses_are_limited(void **state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer line = { 0 };
    struct wg_options options;

    (void)state;
    for (int i = 0; i < WG_MAX_LISTENERS; i++)
        wg_buffer_printf(&line, "--web.listen-address=:%d ", i);
    assert_int_equal(accepted(line.data).service.listen.count, WG_MAX_LISTENERS);

    wg_buffer_printf(&line, "--web.listen-address=:99");
    assert_int_equal(parse(line.data, &options), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_each_flag_sets_its_own_field),
        cmocka_unit_test(test_flags_may_surround_the_command),
        cmocka_unit_test(test_the_daemons_flags_may_be_given_to_any_command_that_reads_the_node),
        cmocka_unit_test(test_a_scenario_survives_a_later_demo),
        cmocka_unit_test(test_named_collectors_outlast_disable_defaults_in_any_order),
        cmocka_unit_test(test_wrong_usage_names_the_word_at_fault),
        cmocka_unit_test(test_wrong_values_are_refused_naming_the_flag),
        cmocka_unit_test(test_listen_addresses_are_limited),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
