/* The truth and harm checks over the sampler's own threads, and under a stretched budget. */
#include <string.h>

#include "tests/support/truth.h"

static void test_scenarios_hold_over_real_threads(void **state)
{
    static const char *const names[] = { "oversubscription", "reset",    "repartition", "laptop",
                                         "hot-plug",         "eviction", "churn" };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(names); i++) {
        struct wg_rig *rig = wg_rig_named(names[i], NULL);
        size_t found = 0;

        wg_rig_start_threads(rig);
        for (uint64_t ms = 2020; ms <= 46000; ms += 3370) {
            wg_rig_run_until(rig, ms);
            found += wg_assert_truth(rig);
        }
        assert_true(found > 0);
        assert_int_equal(wg_scrape_sum(&rig->scrape, "collector_errors_total"), 0);
        wg_rig_free(rig);
    }
}

/* Left alone, a dozing GPU's thread would next look at 14 s, and the owners' at 20 s. */
static void test_a_job_on_an_idle_node_wakes_the_threads(void **state)
{
    static const struct wg_sim_process job[] = {
        { .pid = 4100,
          .uid = 1000,
          .first_job = 77,
          .life = { 12500, 60000, 100000 },
          .work = { { WG_SIM_COMPUTE, .queues = 1, .load = 0.5 } } },
    };
    struct wg_sim_scenario scenario = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(job) };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);

    (void)state;
    wg_rig_start_threads(rig);
    wg_rig_scrape_at(rig, 13010);
    wg_assert_value(rig, 1, "process_info pid=4100 workload_id=77 user=research");
    wg_assert_between(rig, 1, INFINITY, "process_waves_in_flight pid=4100");
    wg_assert_value(rig, 1, "hqd_slots_occupied");
    wg_rig_free(rig);
}

struct ages {
    struct wg_rig *rig;
    uint64_t scanned_ms;
    uint64_t oldest_ms;
    unsigned reads;
};

static void note_scan(void *context, const char *path)
{
    struct ages *ages = context;

    (void)path;
    ages->scanned_ms = wg_rig_now_ms(ages->rig);
}

static void note_hazardous_read(void *context, const char *path)
{
    struct ages *ages = context;

    (void)path;
    ages->oldest_ms = WG_MAX(ages->oldest_ms, wg_rig_now_ms(ages->rig) - ages->scanned_ms);
    ages->reads++;
}

static void test_no_stretch_makes_a_hazardous_read_late_or_a_value_flap(void **state)
{
    static const char *const steady[] = { "hqd_slots_occupied", "process_backlog_packets",
                                          "process_evicted", "iq_wait_setting wait=gws" };

    (void)state;
    for (unsigned stretch = 2; stretch <= 10; stretch++) {
        struct ages ages = { .rig = wg_rig_named("stall", NULL) };
        struct wg_rig *rig = ages.rig;

        /* The others need nothing, and leave the host 18 ms in each second. */
        wg_faults_add(rig->faults, (struct wg_fault){ "sys/class/kfd/kfd/proc",
                                                      .cpu_ns = stretch * UINT64_C(17900000),
                                                      .hook = note_scan, .context = &ages });
        wg_faults_add(rig->faults,
                      (struct wg_fault){ "*/@(rls|hqds|mqds|amdgpu_regs2)",
                                         .hook = note_hazardous_read, .context = &ages });
        for (uint64_t ms = 25000; ms < 95000; ms += 1700) {
            wg_rig_scrape_at(rig, ms);
            for (size_t i = 0; i < WG_ARRAY_LEN(steady); i++)
                wg_assert_between(rig, 0, INFINITY, "%s gpu=" WG_GPU1, steady[i]);
            assert_int_equal(wg_scrape_count(&rig->scrape, "collector_status status=unsafe"), 0);
        }
        wg_assert_between(rig, stretch, 10, "collector_period_seconds collector=process");
        assert_true(ages.reads > 0);
        assert_in_range(ages.oldest_ms, 0, 3000);
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scenarios_hold_over_real_threads),
        cmocka_unit_test(test_a_job_on_an_idle_node_wakes_the_threads),
        cmocka_unit_test(test_no_stretch_makes_a_hazardous_read_late_or_a_value_flap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
