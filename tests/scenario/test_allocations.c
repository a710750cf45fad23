/* From a scheduler's files to allocated and idle time. */
#include "tests/support/findings.h"

#include <string.h>

#include "sim/scenarios.h"

#define SECONDS(count) (UINT64_C(1000) * (count))
#define BUSY WG_SIM_COMPUTE, .load = 0.1, .packets_per_second = 100, .vram_bytes = WG_SIM_GIB
#define RESTING WG_SIM_COMPUTE, .vram_bytes = WG_SIM_GIB
#define ON_GPU0(id) WG_SIM_SLURM_FILE(id, "devices" : ["0000:05:00.0"])
#define HEAD "{\"version\": 1, \"workload_kind\": \"slurm\", \"workload_id\": \"8\", "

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

static void test_the_demo_names_its_jobs_tasks_and_containers(void **state)
{
    struct wg_rig *rig = start(state, wg_sim_scenario_find("demo"), NULL);
    const struct wg_scrape *scrape = wg_rig_scrape_at(rig, SECONDS(2));

    assert_int_equal(wg_scrape_count(scrape, "workload_allocated workload_id=4187"), 4);
    wg_assert_value(rig, 1, "workload_info workload_id=4166 user=ops");
    wg_assert_value(rig, 0, "workload_processes workload_id=4166");
    wg_assert_value(rig, 1,
                    "workload_job_info workload_kind=slurm workload_id=4242 job_name=sweep "
                    "account=imaging queue=gpu array_id=4240_2");
    wg_assert_value(rig, 1,
                    "container_allocated gpu=0000:85:00.0 gpu_partition=0 workload_kind=pod "
                    "pod_namespace=inference pod_name=embedder-0 container_name=triton");
    wg_assert_value(rig, 1, "process_task_info pid=41200 workload_id=4187 step=0 task=0");
    wg_assert_value(rig, 1, "process_task_info pid=52310 container_name=server");
    wg_assert_absent(rig, "process_task_info pid=80311");
    assert_int_equal(wg_scrape_find(scrape, "workload_job_info workload_id=4242")->label_count, 6);
    assert_int_equal(wg_scrape_find(scrape, "process_task_info pid=41200")->label_count, 7);

    json_auto_t *snapshot = wg_rig_json(rig, WG_API_SNAPSHOT);
    const json_t *pod = wg_json_find(snapshot, "workloads", "pod_name", "embedder-0");
    assert_string_equal(json_string_value(json_array_get(json_object_get(pod, "containers"), 0)),
                        "triton");
    assert_non_null(wg_json_find(snapshot, "workloads", "job_name", "interactive"));
    assert_non_null(wg_json_find(snapshot, "processes", "container_name", "server"));
}

static void test_a_render_node_is_a_partition_and_an_address_all_of_them(void **state)
{
    static const struct wg_sim_allocation files[] = {
        { WG_SIM_SLURM_FILE(1, "devices"
                            : [ "renderD130", "/dev/dri/renderD131" ]) },
        { WG_SIM_SLURM_FILE(2, "devices"
                            : ["0000:15:00.0"], "colour"
                            : "red", "name"
                            : null) },
        { WG_SIM_SLURM_FILE(3, "devices"
                            : ["accel0"]) },
        { WG_SIM_SLURM_FILE(4, "devices"
                            : []) },
        { WG_SIM_SLURM_FILE(5, "devices"
                            : ["renderD128"], "cgroup"
                            : "/slurm/job_5") },
        { WG_SIM_SLURM_FILE(6, "devices"
                            : ["renderD128"], "expires_timestamp_seconds" : 1) },
        { ".7.json", "half" },
        { "7.json.tmp", "half" },
    };
    const struct wg_sim_scenario scenario = {
        .gpus = { { WG_SIM_MI300X, .partitions = 8 },
                  { WG_SIM_MI300X, .partitions = 4 },
                  { WG_SIM_GAUDI2 } },
        WG_SIM_ALLOCATIONS(files),
    };
    struct wg_rig *rig = start(state, &scenario, NULL);
    const struct wg_scrape *scrape = wg_rig_scrape_at(rig, SECONDS(3));

    wg_assert_value(rig, 1, "workload_allocated workload_id=1 gpu=" WG_GPU0 " gpu_partition=2");
    wg_assert_value(rig, 1, "workload_allocated workload_id=1 gpu=" WG_GPU0 " gpu_partition=3");
    assert_int_equal(wg_scrape_count(scrape, "workload_allocated workload_id=2 gpu=" WG_GPU1), 4);
    wg_assert_value(rig, 1, "workload_allocated workload_id=3");
    assert_int_equal(wg_scrape_count(scrape, "workload_allocated"), 7);
    assert_int_equal(wg_scrape_count(scrape, "workload_info"), 3);
    wg_assert_value(rig, 1, "collector_status collector=allocations status=ok");
}

static void test_time_is_idle_before_between_and_after_the_work(void **state)
{
    static const struct wg_sim_allocation files[] = {
        { ON_GPU0(7), .life = { SECONDS(10), SECONDS(100) } },
    };
    static const struct wg_sim_process steps[] = {
        { 100, .cgroup = WG_SIM_SLURM_JOB(7), .life = { SECONDS(20), SECONDS(70) },
          .work = { { RESTING }, { BUSY, .life = { 0, SECONDS(20), SECONDS(50) } } } },
    };
    const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210, .busy = 0.5 } },
                                              WG_SIM_PROCESSES(steps),
                                              WG_SIM_ALLOCATIONS(files) };
    struct wg_rig *rig = start(state, &scenario, NULL);

    wg_rig_scrape_at(rig, SECONDS(9));
    wg_assert_absent(rig, "workload_info");
    wg_rig_scrape_at(rig, SECONDS(39));
    wg_assert_value(rig, 1, "workload_allocated");
    wg_assert_between(rig, 8, 11, "workload_idle_seconds_total");

    wg_rig_scrape_at(rig, SECONDS(120));
    wg_assert_absent(rig, "workload_allocated");
    wg_assert_between(rig, 98.5, 101.5, "workload_allocated_seconds_total");
    wg_assert_between(rig, 53, 61, "workload_idle_seconds_total");

    wg_rig_scrape_at(rig, SECONDS(420));
    wg_assert_absent(rig, "workload_allocated_seconds_total");
    wg_assert_absent(rig, "workload_info");
}

static void test_unknown_is_not_idle(void **state)
{
    static const struct wg_sim_allocation files[] = { { ON_GPU0(7) } };
    static const struct {
        struct wg_sim_process process;
        const char *unreadable;
        enum wg_registers registers;
    } cases[] = {
        { { 100, .cgroup = WG_SIM_SLURM_JOB(7), .work = { { RESTING } } }, NULL, WG_REGISTERS_OFF },
        { { 100, .cgroup = WG_SIM_SLURM_JOB(7),
            .work = { { RESTING, .backlog_packets = 5, .packets_per_second = 10,
                        .stall = { 0, SECONDS(99) } } } },
          NULL,
          WG_REGISTERS_SAFE },
        { { 100, .hidden = true, .work = { { BUSY } } }, NULL, WG_REGISTERS_SAFE },
        { { 100, .cgroup = "/system.slice/pbs.service", .work = { { BUSY } } },
          NULL,
          WG_REGISTERS_SAFE },
        { { 100, .cgroup = WG_SIM_SLURM_JOB(7), .work = { { BUSY } } },
          "sys/class/kfd/kfd/proc",
          WG_REGISTERS_SAFE },
        { { 100, .cgroup = WG_SIM_SLURM_JOB(7), .work = { { WG_SIM_VIDEO, .load = 0.5 } } },
          "proc",
          WG_REGISTERS_SAFE },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210, .busy = 0.5 } },
                                                  .processes = &cases[i].process,
                                                  .process_count = 1,
                                                  WG_SIM_ALLOCATIONS(files) };
        struct wg_config config = wg_config_default();

        config.registers = cases[i].registers;
        struct wg_rig *rig = start(state, &scenario, &config);
        if (cases[i].unreadable)
            wg_faults_add(rig->faults, (struct wg_fault){ cases[i].unreadable, WG_FAULT_READ_ERROR,
                                                          .error = EIO });

        double idle =
            wg_scrape_value(wg_rig_scrape_at(rig, SECONDS(30)), "workload_idle_seconds_total");
        wg_assert_between(rig, 28, 30, "workload_allocated_seconds_total");
        if (idle > 0)
            fail_msg("case %zu counts %g s as idle", i, idle);
    }
}

static void test_a_bad_file_costs_only_itself_and_is_named(void **state)
{
    static const struct {
        struct wg_sim_allocation file;
        const char *reason;
    } cases[] = {
        { { "8.json", "" }, "cut short" },
        { { "8.json", HEAD "\"devices\": [\"renderD1" }, "cut short" },
        { { "8.json", "{\"name\": \"left-pad\", \"version\": \"1.3\"}" }, "not an allocation" },
        { { "8.json", "[1]" }, "not an allocation" },
        { { "8.json", "{\"version\": 2}" }, "it has version 2" },
        { { "8.json", "{\"version\": 1, \"workload_kind\": \"other\"}" }, "workload_kind" },
        { { "8.json", "{\"version\": 1, \"workload_kind\": \"pbs\"}" }, "workload_id" },
        { { "8.json", HEAD "\"devices\": [0]}" }, "\"devices\" must be" },
        { { "8.json", HEAD "\"devices\": [], \"user\": 1000}" }, "\"user\" must be text" },
        { { "8.json", HEAD "\"devices\": [], \"containers\": [{}]}" }, "containers" },
        { { "8.json", HEAD "\"devices\": [\"renderD200\"]}" }, "no device \"renderD200\"" },
        { { ON_GPU0(8), .others_may_write = true }, "others than root" },
        { { ON_GPU0(8) }, "larger than 64 KiB" },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        const struct wg_sim_allocation files[] = { { ON_GPU0(7) }, cases[i].file, { ON_GPU0(9) } };
        const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 } },
                                                  WG_SIM_ALLOCATIONS(files) };
        struct wg_rig *rig = start(state, &scenario, NULL);

        if (i == WG_ARRAY_LEN(cases) - 1)
            wg_faults_add(rig->faults, (struct wg_fault){ "*/8.json", WG_FAULT_OVERSIZED });
        assert_int_equal(wg_scrape_count(wg_rig_scrape_at(rig, SECONDS(3)), "workload_allocated"),
                         2);
        wg_assert_absent(rig, "workload_info workload_id=8");

        json_auto_t *snapshot = wg_rig_json(rig, WG_API_SNAPSHOT);
        const char *detail = wg_json_string_at(
            wg_json_find(snapshot, "collectors", "collector", "allocations"), "detail");
        if (!strstr(detail, "/run/wavegauge/allocations/8.json: ") ||
            !strstr(detail, cases[i].reason))
            fail_msg("case %zu says: %s", i, detail);
    }
}

static void test_a_file_that_blocks_costs_only_itself(void **state)
{
    static const struct wg_sim_allocation files[] = { { ON_GPU0(7) }, { ON_GPU0(8) } };
    const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 } },
                                              WG_SIM_ALLOCATIONS(files) };
    struct wg_rig *rig = start(state, &scenario, NULL);

    wg_rig_start_threads(rig);
    wg_faults_add(rig->faults, (struct wg_fault){ "*/7.json", .hook = wg_lockstep_block,
                                                  .context = rig->lockstep });
    wg_rig_scrape_at(rig, SECONDS(8));
    wg_assert_value(rig, 1, "workload_allocated workload_id=8");
    wg_assert_absent(rig, "workload_allocated workload_id=7");
    wg_assert_value(rig, 1, "gpu_up");
    wg_assert_value(rig, 0, "collector_up collector=allocations");

    wg_faults_clear(rig->faults);
    wg_lockstep_release(rig->lockstep);
    wg_rig_scrape_at(rig, SECONDS(16));
    wg_assert_value(rig, 1, "workload_allocated workload_id=7");
}

static void test_nothing_is_served_or_counted_while_the_directory_fails(void **state)
{
    static const struct wg_sim_allocation files[] = { { ON_GPU0(7) } };
    const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 } },
                                              WG_SIM_ALLOCATIONS(files) };
    struct wg_rig *rig = start(state, &scenario, NULL);

    wg_rig_run_until(rig, SECONDS(10));
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/allocations", WG_FAULT_READ_ERROR, .error = EIO });
    wg_rig_scrape_at(rig, SECONDS(30));
    wg_assert_absent(rig, "workload_allocated");
    wg_assert_absent(rig, "workload_allocated_seconds_total");

    wg_faults_clear(rig->faults);
    wg_rig_scrape_at(rig, SECONDS(40));
    wg_assert_between(rig, 17, 20, "workload_allocated_seconds_total");
}

static void test_time_beyond_the_series_limit_goes_to_other(void **state)
{
    static const struct wg_sim_allocation files[] = { { ON_GPU0(7) },
                                                      { ON_GPU0(8) },
                                                      { ON_GPU0(9) } };
    const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 } },
                                              WG_SIM_ALLOCATIONS(files) };
    struct wg_config config = wg_config_default();

    config.workload_limit = 1;
    struct wg_rig *rig = start(state, &scenario, &config);
    wg_rig_scrape_at(rig, SECONDS(20));
    wg_assert_value(rig, 1, "workload_allocated workload_kind=other");
    wg_assert_between(rig, 36, 40, "workload_allocated_seconds_total workload_kind=other");
    wg_assert_between(rig, 34, 40, "workload_idle_seconds_total workload_kind=other");
    wg_assert_absent(rig, "workload_job_info");
}

/* In each case job 7 works on the second GPU throughout. */
static void test_a_job_is_not_accused_on_doubtful_evidence(void **state)
{
    static const struct wg_sim_process job[] = {
        { 100, .cgroup = WG_SIM_SLURM_JOB(7), .work = { { BUSY, .gpu = 1 } } },
    };
    static const struct {
        struct wg_sim_allocation files[2];
        const char *vanishes;
    } cases[] = {
        { { { ON_GPU0(8) }, { ON_GPU0(9) } } },
        { { { WG_SIM_SLURM_FILE(7, "devices"
                                : [ "renderD128", "gpu1" ]) },
            { ON_GPU0(9) } } },
        { { { WG_SIM_SLURM_FILE(7, "devices"
                                : ["0000:15:00.0"]),
              .life = { 0, SECONDS(5) } },
            { "7.json", "{", .life = { SECONDS(5) } } } },
        { { { WG_SIM_SLURM_FILE(7, "devices"
                                : ["0000:15:00.0"]) },
            { ON_GPU0(9) } },
          "run/wavegauge*" },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 }, { WG_SIM_MI210 } },
                                                  WG_SIM_PROCESSES(job),
                                                  WG_SIM_ALLOCATIONS(cases[i].files) };
        struct wg_rig *rig = start(state, &scenario, NULL);

        wg_rig_run_until(rig, SECONDS(5));
        if (cases[i].vanishes)
            wg_faults_add(rig->faults, (struct wg_fault){ cases[i].vanishes, WG_FAULT_VANISHED });
        wg_rig_scrape_at(rig, SECONDS(45));
        wg_assert_value(rig, 1, "workload_processes workload_id=7 gpu=" WG_GPU1);
        wg_assert_absent(rig, "finding subject=workload");
    }
}

/* The simulator's wall clock starts at 1800000000, so this file expires after 20 s. */
#define LEASED_FILE                                                                                \
    "7.json", "{\"version\": 1, \"workload_kind\": \"slurm\", \"workload_id\": \"7\", "            \
              "\"devices\": [\"0000:05:00.0\"], \"expires_timestamp_seconds\": 1800000020}"

static void test_an_expired_file_ends_its_job_only_when_it_is_removed(void **state)
{
    static const struct wg_sim_allocation files[] = { { LEASED_FILE,
                                                        .life = { 0, SECONDS(116) } } };
    static const struct wg_sim_process job[] = { { 100, .cgroup = WG_SIM_SLURM_JOB(7),
                                                   .work = { { BUSY } } } };
    const struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI210 } },
                                              WG_SIM_PROCESSES(job),
                                              WG_SIM_ALLOCATIONS(files) };
    struct wg_rig *rig = start(state, &scenario, NULL);

    wg_rig_scrape_at(rig, SECONDS(15));
    wg_assert_value(rig, 1, "workload_allocated workload_id=7");
    wg_rig_scrape_at(rig, SECONDS(115));
    wg_assert_absent(rig, "finding subject=workload");
    wg_rig_scrape_at(rig, SECONDS(150));
    wg_assert_value(rig, 1, "finding finding=outlived_job");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#define TEST(name) cmocka_unit_test_teardown(name, teardown)
        TEST(test_the_demo_names_its_jobs_tasks_and_containers),
        TEST(test_a_render_node_is_a_partition_and_an_address_all_of_them),
        TEST(test_time_is_idle_before_between_and_after_the_work),
        TEST(test_unknown_is_not_idle),
        TEST(test_a_bad_file_costs_only_itself_and_is_named),
        TEST(test_a_file_that_blocks_costs_only_itself),
        TEST(test_nothing_is_served_or_counted_while_the_directory_fails),
        TEST(test_a_job_is_not_accused_on_doubtful_evidence),
        TEST(test_an_expired_file_ends_its_job_only_when_it_is_removed),
        TEST(test_time_beyond_the_series_limit_goes_to_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
