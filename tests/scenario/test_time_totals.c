/* What the model adds up over time, against what the scenario's own numbers give. */
#include "tests/support/truth.h"

#define ON_GPU0 " gpu=" WG_GPU0

static void test_wave_seconds_are_the_integral_of_the_waves(void **state)
{
    /* The others compute for the first and the last 30 ms of every 100: in step with the period. */
    static const struct wg_sim_process jobs[] = {
        { 100, .work = { { WG_SIM_COMPUTE, .queues = 2, .load = 0.2, .swing = 0.8 } } },
        { 200, .evicted = { 30, 70, 100 }, .work = { { WG_SIM_COMPUTE, .load = 0.25 } } },
        { 300, .evicted = { 0, 70, 100 }, .work = { { WG_SIM_COMPUTE, .load = 0.25 } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);
    double integrals[WG_ARRAY_LEN(jobs)] = { 0 };

    (void)state;
    for (uint64_t ms = 5; ms < 120000; ms += 10) {
        wg_sim_seek(rig->sim, ms * WG_MILLISECOND);
        for (size_t i = 0; i < WG_ARRAY_LEN(jobs); i++) {
            struct wg_sim_process_truth truth;

            assert_true(wg_sim_process_truth(rig->sim, i, 0, 0, &truth));
            integrals[i] += truth.waves * 0.01;
        }
    }
    wg_sim_seek(rig->sim, 0);
    wg_rig_scrape_at(rig, 120000);

    /* Rounding adds up to 31 waves. The rest is the error of 1,200 samples. */
    wg_assert_between(rig, 119.8, 120, "wave_sampled_seconds_total");
    wg_assert_between(rig, integrals[0] * 0.99, integrals[0] * 1.01 + 31 * 120,
                      "process_wave_seconds_total pid=100");
    for (size_t i = 1; i < WG_ARRAY_LEN(jobs); i++)
        wg_assert_between(rig, integrals[i] * 0.85, integrals[i] * 1.15,
                          "process_wave_seconds_total pid=%u", jobs[i].pid);

    double sum = wg_scrape_sum(&rig->scrape, "process_wave_seconds_total");
    wg_assert_between(rig, sum - 0.01, sum + 0.01, "wave_seconds_total");
    wg_rig_free(rig);
}

static void test_time_oversubscribed_by_each_cause(void **state)
{
    static const char *const causes[][2] = {
        { "oversubscription", "queues" },
        { "oversubscription-processes", "processes" },
        { "oversubscription-gws", "gws" },
        { "oversubscription-xnack", "xnack" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(causes); i++) {
        struct wg_rig *rig = wg_rig_named(causes[i][0], NULL);

        wg_rig_scrape_at(rig, 20000);
        wg_assert_value(rig, 1, "oversubscribed cause=%s" ON_GPU0, causes[i][1]);
        wg_assert_value(rig, 1, "oversubscribed_exact" ON_GPU0);
        assert_int_equal(wg_scrape_sum(&rig->scrape, "oversubscribed"), 1);

        wg_rig_scrape_at(rig, 90000);
        assert_int_equal(wg_scrape_sum(&rig->scrape, "oversubscribed"), 0);
        wg_assert_between(rig, 49.5, 50.5, "oversubscribed_seconds_total" ON_GPU0);
        wg_rig_free(rig);
    }
}

static void test_a_stall_is_timed_from_when_it_was_first_seen(void **state)
{
    struct wg_rig *rig = wg_rig_named("stall", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 65500);
    wg_assert_between(rig, 58, 60.5, "process_no_progress_seconds pid=4100");
    wg_assert_between(rig, 58, 60.5, "workload_no_progress_seconds workload_id=4242");
    wg_assert_value(rig, 5 * 500, "process_dispatched_packets_total pid=4100");
    wg_assert_value(rig, 1, "gpu_busy_ratio" ON_GPU0);
    wg_assert_value(rig, 0, "process_no_progress_seconds pid=4200");
    wg_rig_free(rig);
}

static void test_an_eviction_shows_at_once_and_is_counted_when_it_ends(void **state)
{
    struct wg_rig *rig = wg_rig_named("eviction", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 24000);
    wg_assert_value(rig, 1, "process_evicted pid=4100");
    wg_assert_value(rig, 0, "process_evicted pid=4200");
    wg_assert_absent(rig, "process_backlog_packets pid=4100");
    wg_assert_value(rig, 1, "workload_state workload_id=4242 state=evicted");
    wg_assert_value(rig, 0, "evicted_seconds_total");

    wg_rig_scrape_at(rig, 75000);
    wg_assert_value(rig, 0, "process_evicted pid=4100");
    wg_assert_value(rig, 30, "workload_evicted_seconds_total workload_id=4242");
    wg_assert_value(rig, 30, "evicted_seconds_total");
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wave_seconds_are_the_integral_of_the_waves),
        cmocka_unit_test(test_time_oversubscribed_by_each_cause),
        cmocka_unit_test(test_a_stall_is_timed_from_when_it_was_first_seen),
        cmocka_unit_test(test_an_eviction_shows_at_once_and_is_counted_when_it_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
