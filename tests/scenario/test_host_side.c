/* What a rank does on the host, its number, and the RDMA links around it. */
#include <errno.h>
#include <string.h>

#include "daemon/reports/reports.h"
#include "sim/scenarios.h"
#include "tests/support/findings.h"
#include "wavegauge/json_read.h"

#define BEGIN_MS 20000
#define TROUBLE                                                                                    \
    {                                                                                              \
        BEGIN_MS, 3600000                                                                          \
    }
#define ODD "gpu=" WG_GPU1 " workload_id=7"

struct job {
    struct wg_sim_process ranks[3];
    struct wg_sim_scenario scenario;
    struct wg_config config;
};

/* Ranks 11 to 13 of one job. From BEGIN_MS the middle one gives no work, and the others wait. */
static void plan_job(struct job *job, enum wg_sim_host what)
{
    *job = (struct job){ .scenario = { "job", WG_SIM_PROCESSES(job->ranks), .no_ptrace = true },
                         .config = wg_config_default() };
    job->config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    for (unsigned i = 0; i < WG_ARRAY_LEN(job->ranks); i++) {
        job->scenario.gpus[i] = (struct wg_sim_gpu){ WG_SIM_MI300X, .busy = 0.8 };
        job->ranks[i] = (struct wg_sim_process){
            4100 + i,
            1000,
            .cgroup = WG_SIM_SLURM_JOB(7),
            .first_rank = 12 + i,
            .work = { { WG_SIM_COMPUTE, i, .backlog_packets = i == 1 ? 0 : 2,
                        .packets_per_second = 9, .stall = TROUBLE } },
        };
    }
    job->ranks[1].host[0] = (struct wg_sim_host_phase){ what, TROUBLE };
}

static bool has_finding(struct wg_rig *rig, const char *name)
{
    json_auto_t *finding = wg_rig_finding(rig, name);

    return finding != NULL;
}

static void check_report_leads_with_rank_12(struct wg_rig *rig, const char *cause,
                                            const char *state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    assert_int_equal(wg_reports_write_latest(wg_rig_poll(rig)->reports,
                                             &(struct wg_report_filter){ .name = "7" }, &text),
                     0);
    json_auto_t *report = json_loadb(text.data, text.size, 0, NULL);
    const json_t *first = json_array_get(json_object_get(report, "causes"), 0);
    const json_t *row = json_array_get(json_object_get(report, "gpus"), 1);

    if (!wg_json_is(first, "cause", cause) || wg_json_number(first, "rank") != 12 ||
        !wg_json_is(first, "host_state", state) || !wg_json_is(row, "host_state", state) ||
        !strstr(wg_json_string_at(report, "summary"), "rank 12 (pid 4101)"))
        fail_msg("%s", json_dumps(report, 0));
}

static const struct conduct {
    const char *name, *state;
    enum wg_sim_host what;
    unsigned stuck_within_s; /* 0 if it must never be called stuck */
} conducts[] = {
    { "spins", "running", WG_SIM_HOST_COMPUTES },
    { "writes a checkpoint", "io", WG_SIM_HOST_WRITES },
    { "waits for a compiler", "running", WG_SIM_HOST_COMPILES },
    { "is throttled", "throttled", WG_SIM_HOST_THROTTLED },
    { "is stopped", "stopped", WG_SIM_HOST_STOPPED, 31 },
    { "is frozen", "stopped", WG_SIM_HOST_FROZEN, 31 },
    { "is blocked", "blocked", WG_SIM_HOST_BLOCKED, 56 },
    { "has a blocked data loader", "blocked", WG_SIM_HOST_CHILD_BLOCKED, 61 },
    { "sleeps", "sleeping", WG_SIM_HOST_SLEEPS, 76 },
};

static void test_the_odd_rank(void **state)
{
    const struct conduct *conduct = *state;

    for (int has_right = 0; has_right < 2; has_right++) {
        struct job job;

        plan_job(&job, conduct->what);
        job.scenario.no_ptrace = !has_right;

        struct wg_rig *rig = wg_rig_new(&job.scenario, &job.config);
        wg_rig_scrape_at(rig, BEGIN_MS + 1000 * (conduct->stuck_within_s ?: 80));
        wg_assert_value(rig, 1, "workload_host_state state=%s " ODD, conduct->state);
        wg_assert_value(rig, 1, "workload_host_state state=running gpu=" WG_GPU0);
        wg_assert_value(rig, 12, "workload_rank " ODD);
        wg_assert_value(rig, 1, "finding finding=odd_rank " ODD);
        wg_assert_value(rig, conduct->stuck_within_s ? 1 : NAN, "finding finding=host_stuck " ODD);
        assert_int_equal(wg_rig_logged(rig, "host_stuck ("), conduct->stuck_within_s != 0);
        check_report_leads_with_rank_12(
            rig, conduct->stuck_within_s ? "stuck_on_host" : "busy_on_host", conduct->state);
        wg_assert_verdict(rig, "ok");
        wg_rig_free(rig);
    }
}

static void test_a_suspended_job_is_not_stuck(void **state)
{
    struct job job;

    (void)state;
    plan_job(&job, WG_SIM_HOST_STOPPED);
    job.ranks[0].host[0] = job.ranks[2].host[0] = job.ranks[1].host[0];

    struct wg_rig *rig = wg_rig_new(&job.scenario, &job.config);
    wg_rig_scrape_at(rig, BEGIN_MS + 40000);
    assert_int_equal(wg_scrape_count(&rig->scrape, "workload_host_state state=stopped"), 3);
    assert_false(has_finding(rig, "host_stuck"));
    wg_rig_free(rig);
}

/* As when one rank builds an extension, and another waits for its lock file. */
static void test_a_rank_that_sleeps_beside_one_at_work_is_not_stuck(void **state)
{
    struct job job;

    (void)state;
    plan_job(&job, WG_SIM_HOST_SLEEPS);
    job.ranks[2].work[0].backlog_packets = 0;
    job.ranks[2].host[0] = (struct wg_sim_host_phase){ WG_SIM_HOST_COMPILES, { BEGIN_MS, 90000 } };
    job.ranks[2].host[1] =
        (struct wg_sim_host_phase){ WG_SIM_HOST_SLEEPS, { BEGIN_MS + 90000, 90000 } };

    struct wg_rig *rig = wg_rig_new(&job.scenario, &job.config);
    wg_rig_run_until(rig, BEGIN_MS + 90000);
    assert_false(has_finding(rig, "host_stuck"));
    wg_rig_run_until(rig, BEGIN_MS + 105000);
    assert_true(has_finding(rig, "host_stuck"));
    wg_rig_free(rig);
}

static void test_a_rank_that_was_killed_keeps_its_number(void **state)
{
    struct job job;

    (void)state;
    plan_job(&job, WG_SIM_HOST_COMPUTES);
    job.ranks[1].life.for_ms = job.ranks[2].life.for_ms = BEGIN_MS;
    job.ranks[1].oom_killed = true;

    struct wg_rig *rig = wg_rig_new(&job.scenario, &job.config);
    wg_rig_scrape_at(rig, BEGIN_MS + 100000);
    wg_assert_value(rig, 12, "workload_rank " ODD);
    wg_assert_value(rig, 1, "workload_host_state state=oom_killed " ODD);
    assert_int_equal(wg_scrape_count(&rig->scrape, "workload_host_state"), 2);
    assert_int_equal(wg_scrape_count(&rig->scrape, "finding finding=oom_killed"), 1);
    check_report_leads_with_rank_12(rig, "oom_killed", "oom_killed");
    wg_rig_free(rig);
}

static void count_read(void *count, const char *path)
{
    (void)path;
    ++*(size_t *)count;
}

/* Under torchrun, the ranks of a node are all in one Slurm task. */
static void test_the_environment_is_read_once_and_only_with_rings(void **state)
{
    (void)state;
    for (int rings = 0; rings < 2; rings++) {
        struct job job;
        size_t calls = 0;

        plan_job(&job, WG_SIM_HOST_COMPUTES);
        job.scenario.no_ptrace = false;
        job.config.enabled[WG_COLLECTOR_RINGS] = rings;
        for (size_t i = 0; i < WG_ARRAY_LEN(job.ranks); i++) {
            job.ranks[i].first_rank = 0;
            job.ranks[i].environment = i == 1 ? "SLURM_PROCID=0 RANK=9" : "SLURM_PROCID=0";
        }

        struct wg_rig *rig = wg_rig_new(&job.scenario, &job.config);
        wg_faults_add(rig->faults,
                      (struct wg_fault){ "proc/*/environ", .hook = count_read, .context = &calls });
        wg_rig_run_until(rig, 6000);
        size_t first_calls = calls;

        wg_rig_scrape_at(rig, 18000);
        assert_int_equal(calls > 0, rings);
        assert_int_equal(calls, first_calls);
        assert_int_equal(wg_scrape_count(&rig->scrape, "workload_rank"), rings);
        wg_assert_value(rig, rings ? 9 : NAN, "workload_rank " ODD);
        wg_rig_free(rig);
    }
}

static void test_a_crowd_that_sleeps_takes_turns(void **state)
{
    static const struct wg_sim_process crowd[] = {
        { 4100, 1000, .first_job = 1, .copies = 300, .spread = true, .work = { { WG_SIM_COMPUTE } },
          .host = { { WG_SIM_HOST_SLEEPS, { 0, 3600000 } } } },
    };
    const struct wg_sim_scenario scenario = { "crowd", .gpus = { { WG_SIM_MI300X } },
                                              WG_SIM_PROCESSES(crowd) };
    struct wg_config config = wg_config_default();
    size_t calls = 0, sleeping = 0;

    (void)state;
    memset(config.enabled, 0, sizeof(config.enabled));
    config.enabled[WG_COLLECTOR_PROCESS] = config.enabled[WG_COLLECTOR_OWNERS] = true;
    config.enabled[WG_COLLECTOR_RANKS] = true;
    config.period_ns[WG_PERIOD_QUEUES] = 5 * WG_SECOND;

    struct wg_rig *rig = wg_rig_new(&scenario, &config);
    wg_rig_run_until(rig, 32000);
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "proc/*/children", .hook = count_read, .context = &calls });
    wg_rig_run_until(rig, 37000);
    assert_in_range(calls, 100, 2 * 300 - 1);

    const struct wg_list *activities = &wg_rig_poll(rig)->activities->all;
    for (size_t i = 0; i < activities->count; i++)
        sleeping +=
            ((const struct wg_activity *)activities->items[i])->host_state == WG_HOST_SLEEPING;
    assert_int_equal(sleeping, 300);
    wg_rig_free(rig);
}

static void test_only_ports_that_have_had_a_link_are_followed(void **state)
{
    const struct wg_sim_scenario scenario = {
        "ports",
        .gpus = { { WG_SIM_MI300X } },
        .rdma_ports = { { "well" },
                        { "spare", .uncabled = true },
                        { "spare_roce", .uncabled = true, .ethernet = true },
                        { "lost_before", { 0, 3600000 } },
                        { "roce_lost_before", { 0, 3600000 }, .ethernet = true },
                        { "flaps", { 6000, 300, 2000 } },
                        { "roce_flaps", { 6000, 300, 2000 }, .ethernet = true } },
    };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 26000);
    assert_int_equal(wg_scrape_count(&rig->scrape, "rdma_port_up"), 5);
    wg_assert_value(rig, 1, "rdma_port_up device=well port=1");
    wg_assert_value(rig, 0, "rdma_link_downs_total device=well");
    wg_assert_absent(rig, "rdma_link_last_down_timestamp_seconds device=well");
    wg_assert_value(rig, 0, "rdma_port_up device=lost_before");
    wg_assert_value(rig, 0, "rdma_port_up device=roce_lost_before");
    wg_assert_value(rig, 10, "rdma_link_downs_total device=flaps");
    wg_assert_value(rig, 10, "rdma_link_downs_total device=roce_flaps");

    json_auto_t *down = wg_rig_finding(rig, "rdma_port_down");
    assert_non_null(
        strstr(wg_json_string_at(down, "summary"), "lost_before/1, roce_lost_before/1"));
    wg_assert_verdict(rig, "warning");
    wg_assert_value(rig, 1, "gpu_healthy");
    wg_rig_free(rig);
}

/* An adapter's count stops at 255. */
static void test_a_drop_is_counted_after_the_adapters_count_is_full(void **state)
{
    const struct wg_sim_scenario scenario = { "full", .gpus = { { WG_SIM_MI300X } },
                                              .rdma_ports = { { "mlx5_0", { 7000, 5000 } } } };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);

    (void)state;
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/link_downed", WG_FAULT_REPLACED, .text = "255\n" });
    wg_rig_scrape_at(rig, 16000);
    wg_assert_value(rig, 1, "rdma_link_downs_total");
    assert_true(has_finding(rig, "rdma_link_flaps"));
    wg_rig_free(rig);
}

/* A RoCE port whose interface is turned off does not name it, and so shows another count. */
static void test_two_kinds_of_count_are_not_compared(void **state)
{
    const struct wg_sim_scenario scenario = { "off", .gpus = { { WG_SIM_MI300X } },
                                              .rdma_ports = { { "mlx5_0", .ethernet = true } } };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "*/ndevs/0", WG_FAULT_READ_ERROR, EINVAL });
    wg_rig_run_until(rig, 7000);
    wg_faults_clear(rig->faults);
    wg_rig_scrape_at(rig, 16000);
    wg_assert_value(rig, 0, "rdma_link_downs_total");
    wg_rig_free(rig);
}

static void test_a_file_that_blocks_costs_only_its_own_rank_or_port(void **state)
{
    static const char *const files[] = { "proc/4100/stat", "proc/4102/environ", "*/hung/*/state" };
    struct job job;

    (void)state;
    plan_job(&job, WG_SIM_HOST_BLOCKED);
    job.scenario.no_ptrace = false;
    job.scenario.rdma_ports[0].device = "hung";
    job.scenario.rdma_ports[1].device = "well";
    job.config.enabled[WG_COLLECTOR_RINGS] = true;

    struct wg_rig *rig = wg_rig_new(&job.scenario, &job.config);
    wg_rig_start_threads(rig);
    wg_rig_run_until(rig, BEGIN_MS + 20000);
    for (size_t i = 0; i < WG_ARRAY_LEN(files); i++)
        wg_faults_add(rig->faults, (struct wg_fault){ files[i], .hook = wg_lockstep_block,
                                                      .context = rig->lockstep });

    /* The time for which the odd rank has been blocked goes on through the changes of thread. */
    wg_rig_scrape_at(rig, BEGIN_MS + 56000);
    wg_assert_value(rig, 1, "finding finding=host_stuck " ODD);
    wg_assert_absent(rig, "workload_host_state gpu=" WG_GPU0);
    assert_int_equal(wg_scrape_count(&rig->scrape, "workload_host_state"), 2);
    wg_assert_absent(rig, "rdma_port_up device=hung");
    wg_assert_value(rig, 1, "rdma_port_up device=well");
    wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU0);

    wg_faults_clear(rig->faults);
    wg_lockstep_release(rig->lockstep);
    wg_rig_run_until(rig, BEGIN_MS + 58000);
    wg_rig_free(rig);
}

static void test_the_settings_matter_only_beside_an_instinct(void **state)
{
    const struct wg_sim_scenario scenario = { "radeon", .gpus = { { WG_SIM_NAVI31 } },
                                              .numa_balancing = true, .iommu_translates = true };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 3000);
    wg_assert_value(rig, 1, "numa_balancing");
    wg_assert_value(rig, 1, "gpu_iommu_info mode=DMA-FQ");
    assert_false(has_finding(rig, "numa_balancing") || has_finding(rig, "iommu_translates"));
    wg_rig_free(rig);
}

int main(void)
{
    static const struct CMUnitTest others[] = {
        cmocka_unit_test(test_a_suspended_job_is_not_stuck),
        cmocka_unit_test(test_a_rank_that_sleeps_beside_one_at_work_is_not_stuck),
        cmocka_unit_test(test_a_rank_that_was_killed_keeps_its_number),
        cmocka_unit_test(test_the_environment_is_read_once_and_only_with_rings),
        cmocka_unit_test(test_a_crowd_that_sleeps_takes_turns),
        cmocka_unit_test(test_only_ports_that_have_had_a_link_are_followed),
        cmocka_unit_test(test_a_drop_is_counted_after_the_adapters_count_is_full),
        cmocka_unit_test(test_two_kinds_of_count_are_not_compared),
        cmocka_unit_test(test_a_file_that_blocks_costs_only_its_own_rank_or_port),
        cmocka_unit_test(test_the_settings_matter_only_beside_an_instinct),
    };
    struct CMUnitTest tests[WG_ARRAY_LEN(conducts) + WG_ARRAY_LEN(others)];

    for (size_t i = 0; i < WG_ARRAY_LEN(conducts); i++)
        tests[i] = (struct CMUnitTest){ conducts[i].name, test_the_odd_rank,
                                        .initial_state = (void *)&conducts[i] };
    memcpy(tests + WG_ARRAY_LEN(conducts), others, sizeof(others));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
