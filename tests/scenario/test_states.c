/* A workload's state, its seconds, its findings and its report, for each kind of evidence. */
#include <string.h>

#include "daemon/reports/reports.h"
#include "sim/scenarios.h"
#include "tests/support/findings.h"
#include "wavegauge/json_read.h"

#define JOB .pid = 100, .uid = 1000, .cgroup = WG_SIM_SLURM_JOB(7)
#define BUSY WG_SIM_COMPUTE, .load = 0.2, .backlog_packets = 6, .packets_per_second = 500
#define LONE_KERNEL WG_SIM_COMPUTE, .load = 0.2, .backlog_packets = 1, .packets_per_second = 500
#define FROM_10_S                                                                                  \
    {                                                                                              \
        10000, 1000000                                                                             \
    }

static struct wg_rig *new_rig(const struct wg_sim_scenario *node, enum wg_registers registers)
{
    struct wg_config config = wg_config_default();

    config.registers = registers;
    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND / 2;
    return wg_rig_new(node, &config);
}

static double seconds_in(const struct wg_rig *rig, const char *state)
{
    return wg_scrape_sum(&rig->scrape, "workload_state_seconds_total state=%s", state);
}

static void expect_state(struct wg_rig *rig, uint64_t second, const char *state)
{
    wg_rig_scrape_at(rig, second * 1000);
    wg_assert_value(rig, 1, "workload_state state=%s", state);
    assert_int_equal(wg_scrape_count(&rig->scrape, "workload_state"), 1);
}

static json_t *report_of(struct wg_rig *rig)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const struct wg_report_filter filter = { .name = "7" };

    assert_int_equal(wg_reports_write_latest(wg_rig_poll(rig)->reports, &filter, &text), 0);
    return json_loadb(text.data, text.size, 0, NULL);
}

/* NAN demands that the figure is absent. */
static void expect_figure(struct wg_rig *rig, const char *key, double truth, double error)
{
    json_auto_t *report = report_of(rig);
    double value = wg_json_number(json_array_get(json_object_get(report, "gpus"), 0), key);

    if (isnan(truth) ? !isnan(value) : !(fabs(value - truth) <= error))
        fail_msg("%s: %s is not %g: %s", rig->name, key, truth, json_dumps(report, 0));
}

static void expect_summary(struct wg_rig *rig, const char *part)
{
    json_auto_t *report = report_of(rig);

    if (!strstr(wg_json_text(report, "summary", ""), part))
        fail_msg("%s: the summary lacks '%s': %s", rig->name, part, json_dumps(report, 0));
}

static void test_a_lone_spinning_kernel_stalls_wherever_the_read_pointer_stands(void **state)
{
    static const struct wg_sim_process job[] = {
        { JOB, .work = { { LONE_KERNEL, .stall = FROM_10_S } } }
    };
    static const enum wg_sim_chip chips[] = { WG_SIM_MI300X, WG_SIM_MI210, WG_SIM_MI50 };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(chips) * 3; i++) {
        const struct wg_sim_scenario node = {
            .read_pointer = (enum wg_sim_read_pointer)(i % 3),
            .gpus = { { chips[i / 3], .busy = 1, .spinning = true } },
            WG_SIM_PROCESSES(job),
        };
        struct wg_rig *rig = new_rig(&node, WG_REGISTERS_ALL);

        expect_state(rig, 9, "working");
        expect_state(rig, 22, "waiting");
        expect_state(rig, 36, "stalled");
        expect_state(rig, 70, "stalled");
        wg_assert_value(rig, node.read_pointer != WG_SIM_PASSES_KERNEL, "workload_backlog_packets");
        wg_assert_value(rig, 1, "finding finding=stalled");
        wg_assert_between(rig, 56, 61, "workload_state_seconds_total state=stalled");
        expect_figure(rig, "stalled_seconds", 60, 4);
        expect_figure(rig, "idle_seconds", 0, 0);
        expect_summary(rig, "stalled for 8");
        wg_rig_free(rig);
    }
}

static void test_one_long_kernel_only_waits(void **state)
{
    static const struct wg_sim_process job[] = {
        { JOB, .work = { { LONE_KERNEL, .stall = { 10000, 100000 } } } }
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X, .busy = 1 } },
                                          WG_SIM_PROCESSES(job) };
    struct wg_rig *rig = new_rig(&node, WG_REGISTERS_SAFE);

    (void)state;
    expect_state(rig, 100, "waiting");
    wg_assert_value(rig, 1, "finding finding=no_progress");
    expect_state(rig, 120, "working");
    wg_assert_between(rig, 97, 102, "workload_state_seconds_total state=waiting");
    wg_assert_absent(rig, "workload_state_seconds_total state=stalled");
    wg_rig_free(rig);
}

/* The pointer last moved long ago, but the kernel has only just been launched. */
static void test_a_stall_counts_from_the_arrival_of_its_work(void **state)
{
    static const struct wg_sim_process job[] = {
        { JOB,
          .work = { { WG_SIM_COMPUTE },
                    { WG_SIM_COMPUTE, .load = 0.2, .backlog_packets = 1, .life = { 60000 } } } },
    };
    const struct wg_sim_scenario node = {
        .gpus = { { WG_SIM_MI300X, .busy = 1, .spinning = true } }, WG_SIM_PROCESSES(job)
    };
    struct wg_rig *rig = new_rig(&node, WG_REGISTERS_SAFE);

    (void)state;
    expect_state(rig, 59, "idle");
    expect_state(rig, 75, "waiting");
    expect_state(rig, 100, "stalled");
    wg_assert_between(rig, 35, 41, "workload_state_seconds_total state=stalled");
    wg_assert_between(rig, 56, 62, "workload_state_seconds_total state=idle");
    wg_rig_free(rig);
}

static void test_a_neighbour_that_comes_and_goes_does_not_end_idleness(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB, .work = { { WG_SIM_COMPUTE, .vram_bytes = 10 * WG_SIM_GIB } } },
        { 200, .cgroup = WG_SIM_SLURM_JOB(8), .life = { 5000, 10000, 25000 },
          .work = { { BUSY } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X, .busy = 0.5 } },
                                          WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = new_rig(&node, WG_REGISTERS_SAFE);

    (void)state;
    for (uint64_t second = 70; second < 130; second++) {
        wg_rig_scrape_at(rig, second * 1000);
        wg_assert_value(rig, 1, "finding finding=idle_holder workload_id=7");
    }
    wg_rig_free(rig);
}

static void test_whatever_advances_is_work(void **state)
{
    static const struct {
        struct wg_sim_gpu gpu;
        struct wg_sim_work work;
    } cases[] = {
        { { WG_SIM_MI300X, .old_firmware = true },
          { WG_SIM_SDMA, .load = 0.3, .packets_per_second = 200 } },
        { { WG_SIM_MI300X }, { WG_SIM_SDMA, .load = 0.3 } },
        { { WG_SIM_MI300X }, { WG_SIM_COMPUTE, .packets_per_second = 2 } },
        { { WG_SIM_MI50 },
          { WG_SIM_COMPUTE, .pm4 = true, .backlog_packets = 3, .packets_per_second = 7 } },
        { { WG_SIM_NAVI31, .busy = 0.5 }, { WG_SIM_GRAPHICS, .load = 0.3 } },
        { { WG_SIM_MI300X, .busy = 0.5, .virtual_function = true, .whole_gpu = true }, { BUSY } },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        const struct wg_sim_process job[] = {
            { JOB, .work = { cases[i].work, { WG_SIM_MEMORY, .vram_bytes = 10 * WG_SIM_GIB } } },
        };
        const struct wg_sim_scenario node = { .gpus = { cases[i].gpu }, WG_SIM_PROCESSES(job) };
        struct wg_rig *rig = new_rig(&node, WG_REGISTERS_SAFE);

        for (uint64_t second = 15; second <= 80; second++)
            expect_state(rig, second, "working");
        wg_assert_absent(rig, "finding subject=workload");
        expect_figure(rig, "idle_seconds", 0, 0);
        wg_rig_free(rig);
    }
}

static void test_eviction_is_wall_time_however_many_processes_there_are(void **state)
{
    static const struct wg_sim_process all_briefly[] = {
        { JOB, .copies = 8, .evicted = { 1300, 300, 10000 }, .work = { { BUSY } } }
    };
    static const struct wg_sim_process one_throughout[] = {
        { JOB, .evicted = { 0, 1000000 }, .work = { { BUSY } } },
        { 200, 1000, .cgroup = WG_SIM_SLURM_JOB(7), .copies = 7, .work = { { BUSY } } },
    };
    const struct wg_sim_scenario nodes[] = {
        { .gpus = { { WG_SIM_MI300X, .busy = 1 } }, WG_SIM_PROCESSES(all_briefly) },
        { .gpus = { { WG_SIM_MI300X, .busy = 1 } }, WG_SIM_PROCESSES(one_throughout) },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(nodes); i++) {
        struct wg_rig *rig = new_rig(&nodes[i], WG_REGISTERS_SAFE);
        double truth = i == 0 ? 3 : 100;

        wg_rig_scrape_at(rig, 100000);
        wg_assert_between(rig, truth - 2, truth + 1, "workload_state_seconds_total state=evicted");
        assert_int_equal(wg_scrape_count(&rig->scrape, "finding finding=evicted"), i);
        expect_figure(rig, "evicted_seconds", seconds_in(rig, "evicted"), 0.1);
        assert_true(fabs(wg_scrape_sum(&rig->scrape, "workload_state_seconds_total") - 100) <= 3);
        wg_rig_free(rig);
    }
}

/* Under MES there is no runlist, and the driver tells of an eviction only when it is over. */
static void test_an_eviction_that_cannot_be_watched_is_never_said_to_be_none(void **state)
{
    static const struct wg_sim_process job[] = { { JOB, .evicted = { 10000, 70000 },
                                                   .work = { { BUSY } } } };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_NAVI31 } }, WG_SIM_PROCESSES(job) };

    (void)state;
    for (enum wg_registers registers = WG_REGISTERS_SAFE; registers <= WG_REGISTERS_ALL;
         registers++) {
        struct wg_rig *rig = new_rig(&node, registers);

        wg_rig_scrape_at(rig, 75000);
        wg_assert_absent(rig, "workload_backlog_packets");
        expect_figure(rig, "evicted_seconds", NAN, 0);
        expect_summary(rig, "eviction");
        if (registers == WG_REGISTERS_ALL)
            expect_state(rig, 76, "unknown");

        wg_rig_scrape_at(rig, 85000);
        wg_assert_value(rig, 1, "finding finding=evicted");
        expect_figure(rig, "evicted_seconds", 70, 1);
        expect_figure(rig, "idle_seconds", 0, 15);
        expect_summary(rig, "evicted for 8");
        wg_rig_free(rig);
    }
}

static void test_a_stall_is_one_stall_across_a_pause_of_the_sampler(void **state)
{
    static const struct wg_sim_process job[] = { { JOB,
                                                   .work = { { BUSY, .stall = FROM_10_S } } } };
    const struct wg_sim_scenario node = {
        .gpus = { { WG_SIM_MI300X, .busy = 1, .spinning = true } }, WG_SIM_PROCESSES(job)
    };
    static const uint64_t pauses_s[] = { 8, 40 };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(pauses_s); i++) {
        struct wg_rig *rig = new_rig(&node, WG_REGISTERS_SAFE);
        uint64_t second = 50;

        expect_state(rig, second, "stalled");
        json_auto_t *before = wg_rig_finding(rig, "stalled");
        for (; second <= 50 + pauses_s[i]; second++) {
            wg_sim_seek(rig->sim, second * WG_SECOND);
            wg_rig_scrape(rig);
        }
        wg_assert_value(rig, 1, "workload_state state=unknown");
        expect_state(rig, second + 3, "stalled");

        json_auto_t *after = wg_rig_finding(rig, "stalled");
        json_auto_t *events = wg_rig_json(rig, WG_API_EVENTS);
        size_t stalls = 0, index;
        const json_t *event;
        json_array_foreach(json_object_get(events, "events"), index, event) stalls +=
            wg_json_is(event, "finding", "stalled");
        assert_int_equal(stalls, 1);
        assert_true(wg_json_number(after, "since_timestamp_seconds") ==
                    wg_json_number(before, "since_timestamp_seconds"));
        wg_assert_between(rig, 1, 12, "workload_state_seconds_total state=working");
        wg_rig_free(rig);
    }
}

static void test_every_document_takes_every_name_of_a_job(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB, .work = { { BUSY, .stall = FROM_10_S } } },
        { 200,
          .cgroup = "/kubepods/besteffort/podaaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee/"
                    "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
          .pod = "team_trainer-0_aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee",
          .work = { { BUSY, .stall = FROM_10_S } } },
        { 300,
          .cgroup = "/system.slice/"
                    "docker-fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210.scope",
          .work = { { BUSY, .stall = FROM_10_S } } },
    };
    static const struct wg_sim_allocation files[] = {
        { WG_SIM_SLURM_FILE(7, "name"
                            : "sweep", "array_id"
                            : "5_2", "devices"
                            : ["0000:05:00.0"]) },
    };
    static const char *const names[][2] = {
        { "7", "slurm" },
        { "slurm/7", "slurm" },
        { "5_2", "slurm" },
        { "sweep", "slurm" },
        { "trainer-0", "pod" },
        { "team/trainer-0", "pod" },
        { "fedcba987654", "container" },
    };
    static const struct {
        enum wg_api_document document;
        const char *key;
    } lists[] = { { WG_API_FINDINGS, "findings" },   { WG_API_PROCESSES, "processes" },
                  { WG_API_WORKLOADS, "workloads" }, { WG_API_QUEUES, "queues" },
                  { WG_API_EVENTS, "events" },       { .key = "jobs" } };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X, .busy = 1,
                                                      .spinning = true } },
                                          WG_SIM_PROCESSES(jobs),
                                          WG_SIM_ALLOCATIONS(files) };
    struct wg_rig *rig = new_rig(&node, WG_REGISTERS_SAFE);

    (void)state;
    wg_rig_run_until(rig, 40000);
    for (size_t i = 0; i < WG_ARRAY_LEN(names) * WG_ARRAY_LEN(lists); i++) {
        const char *name = names[i / WG_ARRAY_LEN(lists)][0],
                   *key = lists[i % WG_ARRAY_LEN(lists)].key;
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
        const struct wg_output *output = wg_rig_poll(rig);

        assert_int_equal(strcmp(key, "jobs") == 0
                             ? wg_reports_write_list(output->reports,
                                                     &(struct wg_report_filter){ .name = name },
                                                     &text)
                             : wg_api_write(output, lists[i % WG_ARRAY_LEN(lists)].document,
                                            &(struct wg_api_filter){ .workload_id = name }, &text),
                         0);
        json_auto_t *document = json_loadb(text.data, text.size, 0, NULL);
        const json_t *first = json_array_get(json_object_get(document, key), 0);
        const json_t *owner = json_array_get(json_object_get(first, "workloads"), 0);

        for (size_t j = 1; wg_json_is(first, "subject", "monitoring"); j++) {
            first = json_array_get(json_object_get(document, key), j);
            owner = json_array_get(json_object_get(first, "workloads"), 0);
        }
        if (!wg_json_is(owner ? owner : first, "workload_kind", names[i / WG_ARRAY_LEN(lists)][1]))
            fail_msg("%s of %s: %s", key, name, text.data);
    }
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_lone_spinning_kernel_stalls_wherever_the_read_pointer_stands),
        cmocka_unit_test(test_one_long_kernel_only_waits),
        cmocka_unit_test(test_a_stall_counts_from_the_arrival_of_its_work),
        cmocka_unit_test(test_a_neighbour_that_comes_and_goes_does_not_end_idleness),
        cmocka_unit_test(test_whatever_advances_is_work),
        cmocka_unit_test(test_eviction_is_wall_time_however_many_processes_there_are),
        cmocka_unit_test(test_an_eviction_that_cannot_be_watched_is_never_said_to_be_none),
        cmocka_unit_test(test_a_stall_is_one_stall_across_a_pause_of_the_sampler),
        cmocka_unit_test(test_every_document_takes_every_name_of_a_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
