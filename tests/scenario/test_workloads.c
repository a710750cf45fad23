/* From a simulated node's processes to the served workloads, clients and events. */
#include <fnmatch.h>

#include "tests/support/findings.h"

#include "sim/scenarios.h"

#define SECONDS(count) (UINT64_C(1000) * (count))
#define QUEUE WG_SIM_COMPUTE, .load = 0.1, .packets_per_second = 100, .vram_bytes = WG_SIM_GIB

static int teardown(void **state)
{
    if (*state)
        wg_rig_free(*state);
    return 0;
}

static struct wg_rig *start(void **state, const struct wg_sim_scenario *scenario,
                            const struct wg_config *config)
{
    teardown(state);
    return *state = wg_rig_new(scenario, config);
}

static void test_each_kind_of_workload_is_named(void **state)
{
    struct wg_rig *rig = start(state, wg_sim_scenario_find("demo"), NULL);

    wg_rig_scrape_at(rig, SECONDS(1));
    wg_assert_value(rig, 1, "workload_info workload_kind=slurm workload_id=4187 user=research");
    wg_assert_value(rig, 1,
                    "workload_info workload_kind=pod pod_namespace=inference pod_name=embedder-0 "
                    "workload_id=3f2b8c1e-9d4a-4e6f-8b7c-1a2d3e4f5a6b");
    wg_assert_value(rig, 1, "workload_info workload_kind=container user=speech");
    wg_assert_value(rig, 1, "workload_info workload_kind=unit workload_id=transcode.service");
    wg_assert_value(rig, 1, "workload_info workload_kind=user workload_id=1001 user=vision");
}

static void test_a_workloads_counters_outlast_its_processes_by_five_minutes(void **state)
{
    static const struct wg_sim_process ranks[] = {
        { 100, .cgroup = WG_SIM_SLURM_JOB(7), .life = { 0, SECONDS(4) }, .faults_per_second = 10,
          .work = { { QUEUE } } },
        { 101, .cgroup = WG_SIM_SLURM_JOB(7), .life = { 0, SECONDS(8) }, .work = { { QUEUE } } },
    };
    const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 } },
                                              WG_SIM_PROCESSES(ranks) };
    struct wg_rig *rig = start(state, &scenario, NULL);

    double faults = wg_scrape_value(wg_rig_scrape_at(rig, 3500), "workload_page_faults_total");
    assert_true(faults >= 20);
    wg_assert_value(rig, 2, "workload_processes workload_id=7");
    wg_assert_value(rig, 2.0 * WG_SIM_GIB, "workload_vram_bytes workload_id=7");

    wg_rig_scrape_at(rig, SECONDS(7));
    wg_assert_value(rig, 1, "workload_processes workload_id=7");
    wg_assert_value(rig, WG_SIM_GIB, "workload_vram_bytes workload_id=7");
    wg_assert_between(rig, faults, 40, "workload_page_faults_total");

    wg_rig_scrape_at(rig, SECONDS(300));
    wg_assert_absent(rig, "workload_vram_bytes");
    wg_assert_between(rig, faults, 40, "workload_page_faults_total");

    wg_rig_scrape_at(rig, SECONDS(320));
    wg_assert_absent(rig, "workload_page_faults_total");
    wg_assert_absent(rig, "workload_info");
}

static void test_pairs_beyond_the_limits_count_and_displace_nobody(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 900, .first_job = 90, .copies = 2, .work = { { QUEUE } } },
        { 100, .first_job = 10, .copies = 4, .life = { SECONDS(3) }, .work = { { QUEUE } } },
    };
    const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 } },
                                              WG_SIM_PROCESSES(jobs) };
    struct wg_config config = wg_config_default();

    config.process_limit = 2;
    config.workload_limit = 3;
    struct wg_rig *rig = start(state, &scenario, &config);
    const struct wg_scrape *scrape = wg_rig_scrape_at(rig, SECONDS(6));

    assert_int_equal(wg_scrape_count(scrape, "process_info"), 2);
    wg_assert_value(rig, 1, "process_info pid=900");
    wg_assert_value(rig, 1, "process_info pid=901");
    wg_assert_value(rig, 4, "omitted_processes");
    wg_assert_value(rig, 1, "workload_processes workload_id=91");
    wg_assert_value(rig, 3, "workload_processes workload_kind=other");
    assert_true(wg_scrape_sum(scrape, "workload_queues type=compute") == 6);
    wg_assert_value(rig, 6, "queues type=compute");

    for (const struct wg_series *each = scrape->series; each < scrape->series + scrape->count;
         each++)
        if (fnmatch("*_info", each->name, 0) == 0 && each->value != 1)
            fail_msg("%s is %g", wg_series_describe(each), each->value);
}

static void test_memory_counts_once_and_engine_time_is_the_clients(void **state)
{
    static const struct wg_sim_process desktop[] = {
        { 100, .first_job = 1, .work = { { QUEUE } } },
        { 200, .first_job = 2,
          .work = { { WG_SIM_GRAPHICS, .load = 0.5, .vram_bytes = 3 * WG_SIM_MIB },
                    { WG_SIM_VIDEO, .load = 0.25, .vram_bytes = 4 * WG_SIM_MIB } } },
    };

    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        const struct wg_sim_scenario scenario = { .kernel = kernel,
                                                  .gpus = { { WG_SIM_NAVI21, .busy = 1 } },
                                                  WG_SIM_PROCESSES(desktop) };
        struct wg_rig *rig = start(state, &scenario, NULL);

        wg_rig_scrape_at(rig, SECONDS(21));
        wg_assert_value(rig, WG_SIM_GIB, "process_vram_bytes pid=100");
        wg_assert_value(rig, 7 * WG_SIM_MIB, "process_vram_bytes pid=200");
        wg_assert_between(rig, 8, 10.5, "process_engine_seconds_total pid=200 engine=gfx");
        wg_assert_between(rig, 4, 5.25,
                          "workload_engine_seconds_total workload_id=2 engine=decode");
        wg_assert_absent(rig, "process_engine_seconds_total pid=100");
        wg_assert_value(rig, 3, "ring_jobs_in_flight engine=gfx");
    }
}

static void test_each_kernels_events_are_counted_and_name_the_process(void **state)
{
    static const struct wg_sim_process job[] = {
        { 100, .comm = "train", .first_job = 1, .work = { { QUEUE } } },
    };
    static const char *const kinds[] = {
        "reset",          "ring_timeout", "preemption_failure", "oversubscription",
        "sdma_exhausted", "vm_fault",
    };
    struct wg_sim_scenario scenario = {
        .gpus = { { WG_SIM_MI210, .reset = { 2000, 500 } } },
        WG_SIM_PROCESSES(job),
        .events = { { WG_SIM_LOG_RING_TIMEOUT, .pid = 100, .at_ms = 1500 },
                    { WG_SIM_LOG_PREEMPTION_FAILURE, .at_ms = 1600 },
                    { WG_SIM_LOG_OVERSUBSCRIPTION, .at_ms = 3000 },
                    { WG_SIM_LOG_SDMA_EXHAUSTED, .at_ms = 3100 },
                    { WG_SIM_LOG_VM_FAULT, .pid = 100, .at_ms = 4000 } },
    };

    for (scenario.kernel = 0; scenario.kernel < WG_SIM_KERNEL_COUNT; scenario.kernel++) {
        struct wg_rig *rig = start(state, &scenario, NULL);

        wg_rig_scrape_at(rig, SECONDS(1));
        wg_assert_value(rig, 0, "gpu_events_total kind=vm_fault");
        wg_rig_scrape_at(rig, SECONDS(7));
        for (size_t i = 0; i < WG_ARRAY_LEN(kinds); i++)
            wg_assert_value(rig, 1, "gpu_events_total kind=%s", kinds[i]);

        json_auto_t *document = wg_rig_json(rig, WG_API_EVENTS);
        json_t *newest = wg_json_find(document, "events", "kind", "vm_fault");
        assert_string_equal(json_string_value(json_object_get(newest, "comm")), "train");
        assert_true(wg_number_or_nan(json_object_get(newest, "pid")) == 100);
        assert_true(wg_number_or_nan(json_object_get(newest, "pasid")) > 0);
    }
}

/* The rig's harm detector fails the test if the compute node or debugfs is touched. */
static void test_a_gaudi_job_is_named_and_never_disturbed(void **state)
{
    struct wg_sim_scenario scenario = *wg_sim_scenario_find("gaudi");

    for (scenario.kernel = 0; scenario.kernel < WG_SIM_KERNEL_COUNT; scenario.kernel++) {
        struct wg_rig *rig = start(state, &scenario, NULL);

        wg_rig_scrape_at(rig, SECONDS(39));
        wg_assert_value(rig, 24.0 * WG_SIM_GIB, "workload_vram_bytes workload_id=4243");
        double joules = wg_scrape_value(&rig->scrape, "gpu_energy_joules_total gpu=" WG_GPU1);

        wg_rig_scrape_at(rig, 50900);
        wg_assert_value(rig, 1, "gpu_state state=resetting gpu=" WG_GPU1);
        wg_assert_absent(rig, "process_info pid=4200");
        wg_assert_between(rig, joules, 2 * joules, "gpu_energy_joules_total gpu=" WG_GPU1);
        wg_assert_value(rig, 80.0 * WG_SIM_GIB, "process_vram_bytes pid=4100");

        wg_rig_scrape_at(rig, SECONDS(70));
        wg_assert_value(rig, 1, "gpu_up gpu=" WG_GPU1);
        wg_assert_value(rig, 1, "gpu_events_total kind=reset gpu=" WG_GPU1);
        wg_assert_between(rig, joules, 2 * joules, "gpu_energy_joules_total gpu=" WG_GPU1);
        assert_int_equal(wg_harm_report(rig->harm)->total, 0);
    }
}

#define RIG_TEST(test) cmocka_unit_test_teardown(test, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(test_each_kind_of_workload_is_named),
        RIG_TEST(test_a_workloads_counters_outlast_its_processes_by_five_minutes),
        RIG_TEST(test_pairs_beyond_the_limits_count_and_displace_nobody),
        RIG_TEST(test_memory_counts_once_and_engine_time_is_the_clients),
        RIG_TEST(test_each_kernels_events_are_counted_and_name_the_process),
        RIG_TEST(test_a_gaudi_job_is_named_and_never_disturbed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
