/* How the CPU budget is shared out, with a made-up cost for each file. */
#include "tests/support/truth.h"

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

static void also_charge(struct wg_rig *rig, const char *pattern, uint64_t us)
{
    wg_faults_add(rig->faults, (struct wg_fault){ pattern, .cpu_ns = us * WG_MICROSECOND });
}

static void charge(struct wg_rig *rig, const char *pattern, uint64_t us)
{
    wg_faults_clear(rig->faults);
    also_charge(rig, pattern, us);
}

static void test_periods_stretch_to_fit_the_cpu_budget_and_return(void **state)
{
    struct wg_rig *rig = wg_rig_named("no-hws", NULL);

    (void)state;
    charge(rig, "*", 2);
    wg_assert_near(measure(rig).waves_period, 0.1, 1e-6);

    /* Two processes, ten times a second: 4% of a core. */
    charge(rig, "*/cu_occupancy", 2000);
    struct cost dear = measure(rig);
    assert_true(dear.cores > 0.005 && dear.cores <= 0.02);
    assert_true(dear.waves_period > 0.2 && dear.waves_period < 1);
    wg_assert_value(rig, 1, "collector_period_seconds collector=process");
    wg_assert_between(rig, 159, 160, "wave_sampled_seconds_total");

    charge(rig, "*/cu_occupancy", 100000);
    wg_assert_near(measure(rig).waves_period, 1, 1e-6);

    charge(rig, "*", 2);
    wg_rig_run_until(rig, wg_rig_now_ms(rig) + 20000);
    wg_assert_near(measure(rig).waves_period, 0.1, 1e-6);

    double spent =
        wg_seconds(wg_sim_io(rig->sim)->ops->clock_ns(wg_sim_io(rig->sim), WG_CLOCK_THREAD_CPU));
    wg_assert_near(wg_scrape_sum(&rig->scrape, "collector_cpu_seconds_total"), spent, 0.001);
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
        if (!(cost.cores <= config.budget && cost.cores >= config.budget / 4))
            fail_msg("%g of a core for a budget of %g", cost.cores, config.budget);
        wg_assert_value(rig, 4, "hqd_slots_occupied gpu=" WG_GPU1);
        wg_assert_value(rig, 48, "process_backlog_packets pid=4200");
        wg_rig_free(rig);
    }
}

static void test_the_gpus_make_up_for_a_host_thread_beyond_its_share(void **state)
{
    struct wg_rig *rig = wg_rig_named("no-hws", NULL);

    /* 1.7% of a core at the longest stretch, and 0.8% that would fit the GPU's own share. */
    (void)state;
    charge(rig, "*/queues", 85000);
    also_charge(rig, "*/cu_occupancy", 400);

    struct cost cost = measure(rig);
    assert_true(cost.cores > 0.017 && cost.cores <= rig->config.budget);
    assert_true(cost.waves_period > 0.1);
    wg_assert_value(rig, 10, "collector_period_seconds collector=process");
    wg_rig_free(rig);
}

static void test_the_scan_borrows_what_the_others_do_not_need(void **state)
{
    struct wg_rig *rig = wg_rig_named("no-hws", NULL);

    /* 1.5% of a core, against a share of 0.6%. The waves' 0.8% no longer fit beside it. */
    (void)state;
    charge(rig, "*/queues", 7500);
    also_charge(rig, "*/cu_occupancy", 400);

    struct cost cost = measure(rig);
    assert_true(cost.cores > 0.015 && cost.cores <= rig->config.budget);
    assert_true(cost.waves_period > 0.1);
    wg_assert_value(rig, 1, "collector_period_seconds collector=process");
    wg_assert_value(rig, 1, "collector_period_seconds collector=hqd");
    wg_rig_free(rig);
}

static void test_a_thread_inside_its_share_loses_nothing_to_a_greedy_one(void **state)
{
    static const struct {
        const char *greedy_file, *greedy, *modest_file, *modest;
        uint64_t greedy_us, modest_us;
        double modest_period;
    } cases[] = {
        { "*/queues", "process", "*/mem_info_vram_used", "memory", 30000, 16000, 2 },
        { "*/mem_info_vram_used", "memory", "*/queues", "process", 100000, 2500, 1 },
        { "*/fdinfo/*", "fdinfo", "*/queues", "process", 100000, 2500, 1 },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_rig *rig = wg_rig_named("no-hws", NULL);

        charge(rig, cases[i].greedy_file, cases[i].greedy_us);
        also_charge(rig, cases[i].modest_file, cases[i].modest_us);
        assert_true(measure(rig).cores <= rig->config.budget);
        wg_assert_between(rig, 6, 50, "collector_period_seconds collector=%s", cases[i].greedy);
        wg_assert_value(rig, cases[i].modest_period, "collector_period_seconds collector=%s",
                        cases[i].modest);
        wg_rig_free(rig);
    }
}

static void test_waves_give_way_before_the_rest_of_their_thread(void **state)
{
    struct wg_rig *rig = wg_rig_named("no-hws", NULL);

    (void)state;
    charge(rig, "*/cu_occupancy", 5000);
    assert_true(measure(rig).waves_period > 0.5);
    wg_assert_value(rig, 1, "collector_period_seconds collector=hqd");
    wg_assert_value(rig, 2, "collector_period_seconds collector=sensors");
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_periods_stretch_to_fit_the_cpu_budget_and_return),
        cmocka_unit_test(test_all_threads_together_stay_inside_the_budget),
        cmocka_unit_test(test_the_gpus_make_up_for_a_host_thread_beyond_its_share),
        cmocka_unit_test(test_the_scan_borrows_what_the_others_do_not_need),
        cmocka_unit_test(test_a_thread_inside_its_share_loses_nothing_to_a_greedy_one),
        cmocka_unit_test(test_waves_give_way_before_the_rest_of_their_thread),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
