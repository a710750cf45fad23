/* Totals through gaps, restarts and failures; and zeroes that would be false. */
#include <errno.h>
#include <string.h>

#include "cli/one_shot.h"
#include "daemon/export/exposition.h"
#include "sim/scenarios.h"
#include "tests/support/restart.h"

#define SECONDS(count) (UINT64_C(1000) * (count))
#define QUEUE WG_SIM_COMPUTE, .load = 0.1, .packets_per_second = 100
#define EVICTED_FOR(seconds) .evicted = { SECONDS(1), SECONDS(seconds) }

static struct wg_rig *start(const struct wg_sim_process *processes, size_t count,
                            const struct wg_config *config)
{
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210, .busy = 0.5 } },
                                          .processes = processes,
                                          .process_count = count };

    return wg_rig_new(&node, config);
}

#define START(processes, config) start(processes, WG_ARRAY_LEN(processes), config)

static void fail_reads(struct wg_rig *rig, const char *pattern)
{
    wg_faults_add(rig->faults, (struct wg_fault){ pattern, WG_FAULT_READ_ERROR, EIO });
}

static void assert_evicted(struct wg_rig *rig, double seconds)
{
    wg_assert_value(rig, seconds, "process_evicted_seconds_total");
    wg_assert_value(rig, seconds, "workload_evicted_seconds_total");
    wg_assert_value(rig, seconds, "evicted_seconds_total");
}

static void test_a_process_that_returns_is_not_counted_again(void **state)
{
    static const struct wg_sim_process job[] = {
        { 100, .first_job = 1, .life = { SECONDS(2) }, EVICTED_FOR(7),
          .work = { { QUEUE, .life = { 0, SECONDS(10), SECONDS(140) } } } },
    };
    struct wg_rig *rig = START(job, NULL);

    (void)state;
    wg_rig_scrape_at(rig, SECONDS(11));
    assert_evicted(rig, 7);
    wg_rig_scrape_at(rig, SECONDS(130));
    wg_assert_absent(rig, "process_info");
    wg_rig_scrape_at(rig, SECONDS(145));
    assert_evicted(rig, 7);
    wg_rig_free(rig);
}

static void test_totals_outlast_a_node_or_a_scan_that_cannot_be_read(void **state)
{
    static const struct wg_sim_process job[] = {
        { 100, .first_job = 1, .life = { SECONDS(2) }, EVICTED_FOR(7), .work = { { QUEUE } } },
    };
    static const char *const patterns[] = { "*/kfd/topology/*", "*/kfd/proc" };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(patterns); i++) {
        struct wg_rig *rig = START(job, NULL);

        wg_rig_run_until(rig, SECONDS(11));

        /* The nodes are read again only when the topology has changed. */
        wg_faults_add(rig->faults,
                      (struct wg_fault){ "*/generation_id", WG_FAULT_REPLACED, .text = "99\n" });
        fail_reads(rig, patterns[i]);
        wg_rig_scrape_at(rig, SECONDS(90));
        wg_assert_absent(rig, "workload_evicted_seconds_total");
        wg_assert_absent(rig, "workload_processes");
        wg_assert_absent(rig, "evicted_seconds_total");
        if (strstr(patterns[i], "proc"))
            wg_assert_absent(rig, "omitted_processes");

        wg_faults_clear(rig->faults);
        wg_rig_scrape_at(rig, SECONDS(125));
        assert_evicted(rig, 7);
        wg_assert_between(rig, 11400, 11600, "workload_dispatched_packets_total");
        wg_rig_free(rig);
    }
}

static void test_sums_start_from_0_after_a_restart_and_processes_stay_whole(void **state)
{
    static const struct wg_sim_process ranks[] = {
        { 100, .first_job = 1, .life = { SECONDS(2), SECONDS(14) }, EVICTED_FOR(10),
          .work = { { QUEUE } } },
        { 101, .first_job = 1, .life = { SECONDS(2) }, EVICTED_FOR(3),
          .work = { { QUEUE }, { WG_SIM_SDMA, .load = 0.5 }, { WG_SIM_GRAPHICS, .load = 0.5 } } },
    };
    struct wg_rig *rig = START(ranks, NULL);

    (void)state;
    wg_rig_scrape_at(rig, SECONDS(20));
    wg_assert_value(rig, 13, "workload_evicted_seconds_total");

    wg_rig_restart(rig, 0);
    wg_rig_scrape_at(rig, 30500);
    wg_assert_value(rig, 3, "process_evicted_seconds_total");
    wg_assert_between(rig, 13.5, 14.5, "process_sdma_seconds_total");
    wg_assert_value(rig, 0, "workload_evicted_seconds_total");
    wg_assert_value(rig, 0, "evicted_seconds_total");
    wg_assert_between(rig, 4.5, 5.25, "workload_sdma_seconds_total");
    wg_assert_between(rig, 2.5, 5.25, "workload_engine_seconds_total engine=gfx");
    wg_assert_between(rig, 800, 1050, "workload_dispatched_packets_total");
    wg_rig_free(rig);
}

static void test_engine_time_outlasts_a_silent_fdinfo(void **state)
{
    static const struct wg_sim_process game[] = {
        { 100, .first_job = 1, .life = { SECONDS(2) },
          .work = { { WG_SIM_GRAPHICS, .load = 0.5 } } },
    };
    struct wg_rig *rig = START(game, NULL);

    (void)state;
    wg_rig_run_until(rig, SECONDS(20));
    fail_reads(rig, "proc/100/fdinfo/*");
    wg_rig_scrape_at(rig, SECONDS(120));
    wg_assert_absent(rig, "workload_engine_seconds_total");
    wg_assert_absent(rig, "workload_processes");

    wg_faults_clear(rig->faults);
    wg_rig_scrape_at(rig, SECONDS(132));
    wg_assert_between(rig, 60, 65, "process_engine_seconds_total engine=gfx");
    wg_assert_between(rig, 60, 65, "workload_engine_seconds_total engine=gfx");
    wg_rig_free(rig);
}

static void test_counters_go_when_the_sampler_is_silent(void **state)
{
    struct wg_rig *rig = wg_rig_named("stall", NULL);

    (void)state;
    wg_rig_scrape_at(rig, SECONDS(5));
    wg_assert_between(rig, 1, INFINITY, "gpu_energy_joules_total gpu=" WG_GPU0);

    wg_sim_seek(rig->sim, 90 * WG_SECOND);
    const struct wg_scrape *scrape = wg_rig_scrape(rig);
    for (const struct wg_series *series = scrape->series; series < scrape->series + scrape->count;
         series++)
        if (wg_series_is_counter(series) && !wg_series_is_state_time(series) &&
            strncmp(series->name, "collector_", strlen("collector_")) != 0)
            fail_msg("%s stands still", wg_series_describe(series));
    wg_rig_free(rig);
}

static void test_copies_between_two_scans_are_counted(void **state)
{
    static const struct wg_sim_process job[] = {
        { 100, .first_job = 1,
          .work = { { QUEUE }, { WG_SIM_SDMA, .load = 1, .life = { 2200, 500 } } } },
    };
    struct wg_rig *rig = START(job, NULL);

    (void)state;
    wg_rig_scrape_at(rig, SECONDS(8));
    wg_assert_value(rig, 0.5, "process_sdma_seconds_total");
    wg_assert_value(rig, 0.5, "workload_sdma_seconds_total");
    wg_rig_free(rig);
}

static void test_one_look_has_whole_sums_and_no_stall_time(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .first_job = 1, EVICTED_FOR(3),
          .work = { { QUEUE, .backlog_packets = 9, .stall = { SECONDS(5), SECONDS(900) } } } },
        { 200, .first_job = 2, .work = { { QUEUE } } },
        { 300, .first_job = 3, .work = { { WG_SIM_GRAPHICS, .load = 0.5 } } },
    };
    struct wg_rig *rig = START(jobs, NULL);
    struct wg_one_shot look = { 0 };

    (void)state;
    wg_sim_seek(rig->sim, 180 * WG_SECOND);
    assert_int_equal(wg_one_shot_take(&look, wg_sim_io(rig->sim), &rig->config), 0);
    assert_int_equal(wg_exposition_write(look.output, WG_EXPOSITION_TEXT, &rig->scrape.text), 0);
    wg_one_shot_release(&look);
    wg_scrape_parse(&rig->scrape);

    wg_assert_value(rig, 3, "workload_evicted_seconds_total workload_id=1");
    wg_assert_value(rig, 90, "workload_engine_seconds_total workload_id=3 engine=gfx");
    wg_assert_value(rig, 0, "process_wave_seconds_total pid=300");
    wg_assert_value(rig, 9, "process_backlog_packets pid=100");
    wg_assert_absent(rig, "process_no_progress_seconds pid=100");
    wg_assert_absent(rig, "workload_no_progress_seconds workload_id=1");
    wg_assert_value(rig, 0, "process_no_progress_seconds pid=200");
    wg_rig_free(rig);
}

static void test_jobs_that_have_ended_make_room_for_one_that_runs(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .first_job = 1, .life = { 0, SECONDS(2) }, .work = { { QUEUE } } },
        { 200, .first_job = 2, .life = { 0, SECONDS(4) }, .work = { { QUEUE } } },
        { 300, .first_job = 3, .life = { SECONDS(6) }, .work = { { QUEUE } } },
        { 400, .first_job = 4, .copies = 2, .life = { SECONDS(9) }, .work = { { QUEUE } } },
    };
    struct wg_config config = wg_config_default();

    (void)state;
    config.workload_limit = 2;
    struct wg_rig *rig = START(jobs, &config);

    wg_rig_scrape_at(rig, SECONDS(8));
    wg_assert_value(rig, 1, "workload_processes workload_id=3");
    wg_assert_value(rig, 0, "workload_processes workload_id=2");
    assert_int_equal(wg_scrape_count(&rig->scrape, "workload_info"), 2);

    wg_rig_scrape_at(rig, SECONDS(11));
    wg_assert_value(rig, 1, "workload_processes workload_id=4");
    wg_assert_value(rig, 1, "workload_processes workload_kind=other");

    json_auto_t *document = wg_rig_json(rig, WG_API_WORKLOADS);
    assert_int_equal(json_array_size(json_object_get(document, "workloads")), 5);
    wg_rig_free(rig);
}

static void test_an_idle_gpu_does_not_hide_a_busy_one_s_period(void **state)
{
    static const struct wg_sim_process job[] = { { 100, .work = { { QUEUE } } } };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210 }, { WG_SIM_MI210 } },
                                          WG_SIM_PROCESSES(job) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_rig_scrape_at(rig, SECONDS(5));
    wg_assert_value(rig, wg_seconds(rig->config.period_ns[WG_PERIOD_WAVES]),
                    "collector_period_seconds collector=waves");
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_process_that_returns_is_not_counted_again),
        cmocka_unit_test(test_totals_outlast_a_node_or_a_scan_that_cannot_be_read),
        cmocka_unit_test(test_sums_start_from_0_after_a_restart_and_processes_stay_whole),
        cmocka_unit_test(test_engine_time_outlasts_a_silent_fdinfo),
        cmocka_unit_test(test_counters_go_when_the_sampler_is_silent),
        cmocka_unit_test(test_copies_between_two_scans_are_counted),
        cmocka_unit_test(test_one_look_has_whole_sums_and_no_stall_time),
        cmocka_unit_test(test_jobs_that_have_ended_make_room_for_one_that_runs),
        cmocka_unit_test(test_an_idle_gpu_does_not_hide_a_busy_one_s_period),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
