/* What the model adds up over time, against what the scenario's own numbers give; and the CPU
 * budget, under which the same must hold. */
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
    wg_assert_value(rig, 0, "process_no_progress_seconds pid=4100");
    wg_assert_value(rig, 0, "evicted_seconds_total");

    wg_rig_scrape_at(rig, 75000);
    wg_assert_value(rig, 0, "process_evicted pid=4100");
    wg_assert_value(rig, 30, "workload_evicted_seconds_total workload_id=4242");
    wg_assert_value(rig, 30, "evicted_seconds_total");
    wg_rig_free(rig);
}

struct cost {
    double cores;
    double waves_period;
};

/* Lets the periods adapt, and then measures 40 s. */
static struct cost measure(struct wg_rig *rig)
{
    struct wg_io *io = wg_sim_io(rig->sim);
    uint64_t start_ms = wg_rig_now_ms(rig) + 40000;

    wg_rig_run_until(rig, start_ms);
    uint64_t before_ns = io->ops->clock_ns(io, WG_CLOCK_THREAD_CPU);
    wg_rig_scrape_at(rig, start_ms + 40000);

    assert_int_equal(wg_scrape_count(&rig->scrape, "collector_up"),
                     wg_scrape_sum(&rig->scrape, "collector_up"));
    return (struct cost){
        wg_seconds(io->ops->clock_ns(io, WG_CLOCK_THREAD_CPU) - before_ns) / 40,
        wg_scrape_value(&rig->scrape, "collector_period_seconds collector=waves"),
    };
}

static void charge(struct wg_rig *rig, const char *pattern, uint64_t us)
{
    wg_faults_clear(rig->faults);
    wg_faults_add(rig->faults, (struct wg_fault){ pattern, .cpu_ns = us * WG_MICROSECOND });
}

static void test_periods_stretch_to_fit_the_cpu_budget_and_return(void **state)
{
    struct wg_rig *rig = wg_rig_named("no-hws", NULL);

    (void)state;
    charge(rig, "*", 2);
    assert_float_equal(measure(rig).waves_period, 0.1, 1e-6);

    /* Two processes, ten times a second: 4% of a core. */
    charge(rig, "*/cu_occupancy", 2000);
    struct cost dear = measure(rig);
    assert_true(dear.cores > 0.005 && dear.cores <= 0.02);
    assert_true(dear.waves_period > 0.2 && dear.waves_period < 1);
    wg_assert_value(rig, 1, "collector_period_seconds collector=process");
    wg_assert_between(rig, 159, 160, "wave_sampled_seconds_total");

    charge(rig, "*/cu_occupancy", 100000);
    assert_float_equal(measure(rig).waves_period, 1, 1e-6);

    charge(rig, "*", 2);
    wg_rig_run_until(rig, wg_rig_now_ms(rig) + 20000);
    assert_float_equal(measure(rig).waves_period, 0.1, 1e-6);

    double spent =
        wg_seconds(wg_sim_io(rig->sim)->ops->clock_ns(wg_sim_io(rig->sim), WG_CLOCK_THREAD_CPU));
    assert_float_equal(wg_scrape_sum(&rig->scrape, "collector_cpu_seconds_total"), spent, 0.001);
    wg_rig_free(rig);
}

static void test_all_threads_together_stay_inside_the_budget(void **state)
{
    struct wg_config config = wg_config_default();

    (void)state;
    for (unsigned percent = 1; percent <= 4; percent *= 4) {
        config.budget = percent / 100.0;
        struct wg_rig *rig = wg_rig_named("oversubscription", &config);

        /* Unstretched, this would be about 5% of a core. */
        charge(rig, "*", 100);
        struct cost cost = measure(rig);
        if (cost.cores > config.budget || cost.cores < config.budget / 4)
            fail_msg("%g of a core for a budget of %g", cost.cores, config.budget);
        wg_assert_value(rig, 4, "hqd_slots_occupied gpu=" WG_GPU1);
        wg_assert_value(rig, 48, "process_backlog_packets pid=4200");
        wg_rig_free(rig);
    }
}

static void test_the_gpus_make_up_for_a_host_thread_beyond_its_share(void **state)
{
    struct wg_rig *rig = wg_rig_named("no-hws", NULL);

    /* 1.4% of a core at the longest stretch, and 0.8% that would fit the GPU's own share. */
    (void)state;
    charge(rig, "*/queues", 70000);
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/cu_occupancy", .cpu_ns = 400 * WG_MICROSECOND });

    struct cost cost = measure(rig);
    assert_true(cost.cores > 0.014 && cost.cores <= rig->config.budget);
    assert_true(cost.waves_period > 0.1);
    wg_assert_value(rig, 10, "collector_period_seconds collector=process");
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wave_seconds_are_the_integral_of_the_waves),
        cmocka_unit_test(test_time_oversubscribed_by_each_cause),
        cmocka_unit_test(test_a_stall_is_timed_from_when_it_was_first_seen),
        cmocka_unit_test(test_an_eviction_shows_at_once_and_is_counted_when_it_ends),
        cmocka_unit_test(test_periods_stretch_to_fit_the_cpu_budget_and_return),
        cmocka_unit_test(test_all_threads_together_stay_inside_the_budget),
        cmocka_unit_test(test_the_gpus_make_up_for_a_host_thread_beyond_its_share),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
