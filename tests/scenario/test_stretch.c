/* However far the budget stretches each thread's periods, a steady node has steady series. */
#include <inttypes.h>

#include "tests/support/rig.h"

#define JOB(id) "/system.slice/slurmstepd.scope/job_" #id "/step_0"
#define WARM_MS 100000
#define WATCHED_MS 45000
#define SCRAPE_MS 730

static const struct wg_sim_process jobs[] = {
    { 100, .cgroup = JOB(1), .faults_per_second = 5,
      .work = { { WG_SIM_COMPUTE, .queues = 2, .load = 0.2, .backlog_packets = 9,
                  .packets_per_second = 100, .vram_bytes = WG_SIM_GIB },
                { WG_SIM_SDMA, .load = 0.1 } } },
    { 200, .cgroup = JOB(2),
      .work = { { WG_SIM_COMPUTE, .backlog_packets = 5, .stall = { 0, 1000000 } } } },
    { 300, .cgroup = JOB(3), .work = { { WG_SIM_GRAPHICS, .load = 0.1, .vram_bytes = 1 << 20 } } },
};

/* Waves by process; waves by queue; and slots from the dump. */
static const struct wg_sim_scenario nodes[] = {
    { "files", .gpus = { { WG_SIM_MI210, .busy = 0.5 } }, WG_SIM_PROCESSES(jobs) },
    { "registers", .kernel = WG_SIM_LINUX_6_12, .gpus = { { WG_SIM_NAVI21, .busy = 0.5 } },
      WG_SIM_PROCESSES(jobs) },
    { "dump", .gpus = { { WG_SIM_MI210, .busy = 0.5, .no_register_file = true } },
      WG_SIM_PROCESSES(jobs) },
};

/* A file that is dear to read stretches the thread that reads it. */
static const struct {
    const char *pattern, *collector;
    uint64_t middling_ns; /* some way up; twenty times this is as far as it goes */
} costs[] = {
    { "*/evicted_ms", "process", 8 * WG_MILLISECOND },
    { "*/mem_info_vram_used", "memory", 60 * WG_MILLISECOND },
    { "*/@(rls|fdinfo/*)", "fdinfo", 10 * WG_MILLISECOND },
};
static const unsigned factors[] = { 0, 1, 20 };

static void assert_has_all(const struct wg_rig *rig, const struct wg_scrape *scrape,
                           const struct wg_scrape *of, const char *verb)
{
    for (const struct wg_series *series = of->series; series < of->series + of->count; series++)
        if (!wg_scrape_twin(scrape, series))
            fail_msg("%s at %" PRIu64 " ms: %s has %s\n%s", rig->name, wg_rig_now_ms(rig),
                     wg_series_describe(series), verb, rig->log);
}

static void watch(const struct wg_sim_scenario *node, unsigned combination)
{
    struct wg_config config = wg_config_default();

    config.registers = WG_REGISTERS_ALL;
    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND / 2;

    struct wg_rig *rig = wg_rig_new(node, &config);
    unsigned chosen[WG_ARRAY_LEN(costs)];

    for (size_t i = 0; i < WG_ARRAY_LEN(costs); i++, combination /= WG_ARRAY_LEN(factors)) {
        chosen[i] = factors[combination % WG_ARRAY_LEN(factors)];
        wg_faults_add(rig->faults, (struct wg_fault){ costs[i].pattern,
                                                      .cpu_ns = chosen[i] * costs[i].middling_ns });
    }
    (void)snprintf(rig->name, sizeof(rig->name), "%s, with costs of %u, %u and %u", node->name,
                   chosen[0], chosen[1], chosen[2]);

    wg_rig_scrape_at(rig, WARM_MS);
    wg_assert_between(rig, 1, WARM_MS / 1000.0, "process_no_progress_seconds pid=200");
    wg_assert_value(rig, 18, "workload_backlog_packets workload_id=1");
    for (size_t i = 0; i < WG_ARRAY_LEN(costs); i++)
        if (chosen[i] > 1)
            wg_assert_between(rig, 10, 100, "collector_period_seconds collector=%s",
                              costs[i].collector);

    struct wg_scrape first = rig->scrape;
    rig->scrape = (struct wg_scrape){ 0 };
    for (uint64_t ms = WARM_MS + SCRAPE_MS; ms < WARM_MS + WATCHED_MS; ms += SCRAPE_MS) {
        wg_rig_scrape_at(rig, ms);
        assert_has_all(rig, &rig->scrape, &first, "gone");
        if (rig->scrape.count != first.count)
            assert_has_all(rig, &first, &rig->scrape, "come");
    }
    wg_scrape_free(&first);
    wg_rig_free(rig);
}

static void test_no_series_flaps_under_any_stretch(void **state)
{
    const unsigned each = WG_ARRAY_LEN(factors);

    (void)state;
    for (size_t node = 0; node < WG_ARRAY_LEN(nodes); node++)
        for (unsigned combination = 0; combination < each * each * each; combination++)
            watch(&nodes[node], combination);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_series_flaps_under_any_stretch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
