/* What /api/v1/events says of resets, of GPUs that come and go, and of oversubscription. */
#include <string.h>

#include "tests/support/findings.h"

static struct wg_rig *run(const struct wg_sim_scenario *scenario, enum wg_collector off,
                          uint64_t ms)
{
    struct wg_config config = wg_config_default();

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    if (off < WG_COLLECTOR_COUNT)
        config.enabled[off] = false;

    struct wg_rig *rig = wg_rig_new(scenario, &config);
    wg_rig_run_until(rig, ms);
    return rig;
}

static struct wg_rig *run_named(const char *name, uint64_t ms)
{
    return run(wg_sim_scenario_find(name), WG_COLLECTOR_COUNT, ms);
}

/* Fails unless there are so many of the kind. The caller releases the newest. */
static json_t *newest_of(struct wg_rig *rig, const char *kind, size_t count)
{
    json_auto_t *document = wg_rig_json(rig, WG_API_EVENTS);
    const json_t *events = json_object_get(document, "events");
    size_t found = 0;

    for (size_t i = 0; i < json_array_size(events); i++)
        found += strcmp(wg_json_string_at(json_array_get(events, i), "kind"), kind) == 0;
    if (found != count)
        fail_msg("%s has %zu of %s: %s", rig->name, found, kind, json_dumps(document, 0));
    return json_incref(wg_json_find(document, "events", "kind", kind));
}

static void assert_lasted(const json_t *event, double least, double most)
{
    double seconds = wg_number_or_nan(json_object_get(event, "duration_seconds"));

    if (!json_is_false(json_object_get(event, "ongoing")) || !(seconds >= least && seconds <= most))
        fail_msg("%s", json_dumps(event, 0));
}

static void test_a_reset_has_an_end_with_or_without_the_kernel_log(void **state)
{
    (void)state;
    for (int logged = 0; logged <= 1; logged++) {
        struct wg_rig *rig = run(wg_sim_scenario_find("reset"),
                                 logged ? WG_COLLECTOR_COUNT : WG_COLLECTOR_EVENTS, 15000);
        json_auto_t *during = newest_of(rig, "reset", 1);

        assert_true(json_is_true(json_object_get(during, "ongoing")));
        wg_rig_run_until(rig, 85000);

        json_auto_t *after = newest_of(rig, "reset", 2);
        assert_string_equal(wg_json_string_at(after, "source"), logged ? "kernel" : "wavegauge");
        assert_string_equal(wg_first_workload(after), "4242");
        assert_lasted(after, logged ? 7.99 : 6, logged ? 8.01 : 10);
        wg_rig_free(rig);
    }
}

static void test_a_gaudis_reset_is_one_event(void **state)
{
    struct wg_rig *rig = run_named("gaudi", 70000);
    json_auto_t *event = newest_of(rig, "reset", 1);

    (void)state;
    assert_lasted(event, 4, 11);
    wg_rig_free(rig);
}

static void test_a_fault_names_its_job(void **state)
{
    struct wg_rig *rig = run_named("reset", 12000);
    json_auto_t *event = newest_of(rig, "vm_fault", 1);

    (void)state;
    assert_string_equal(wg_first_workload(event), "4242");
    wg_rig_free(rig);
}

static void test_lines_that_name_no_gpu_are_counted_for_the_node(void **state)
{
    struct wg_sim_scenario scenario = *wg_sim_scenario_find("reset");

    (void)state;
    scenario.kernel = WG_SIM_LINUX_6_1;
    scenario.gpus[0].chip = scenario.gpus[1].chip = WG_SIM_MI210;

    struct wg_rig *rig = run(&scenario, WG_COLLECTOR_COUNT, 12000);
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "node_events_total kind=ring_timeout");
    wg_assert_value(rig, 1, "node_events_total kind=preemption_failure");
    wg_assert_value(rig, 0, "node_events_total kind=vm_fault");
    assert_true(wg_scrape_sum(&rig->scrape, "gpu_events_total kind=ring_timeout") == 0);
    wg_rig_free(rig);
}

static void test_a_gpu_that_comes_and_goes(void **state)
{
    struct wg_rig *rig = run_named("hot-plug", 55000);
    json_auto_t *added = newest_of(rig, "gpu_added", 2);
    json_auto_t *removed = newest_of(rig, "gpu_removed", 1);

    (void)state;
    assert_string_equal(wg_json_string_at(added, "gpu"), WG_GPU1);
    assert_lasted(removed, 18, 22);
    wg_rig_free(rig);
}

static void test_a_reload_is_an_absence_of_each_gpu(void **state)
{
    struct wg_rig *rig = run_named("driver-reload", 35000);
    json_auto_t *removed = newest_of(rig, "gpu_removed", 2);

    (void)state;
    assert_lasted(removed, 4, 7);
    assert_null(newest_of(rig, "repartition", 0));
    wg_rig_free(rig);
}

static void test_a_repartition_is_one_event_and_begins_a_new_history(void **state)
{
    struct wg_rig *rig = run_named("repartition", 24000);
    json_auto_t *event = newest_of(rig, "repartition", 1);
    json_auto_t *history = wg_rig_json(rig, WG_API_HISTORY);
    const json_t *waves =
        json_object_get(wg_json_find(history, "history", "gpu", WG_GPU0), "waves_max");

    (void)state;
    assert_string_equal(wg_json_string_at(event, "message"), "from 1 to 8 partitions");
    assert_lasted(event, 0, 3);
    assert_int_equal(json_array_size(waves), 300);
    for (size_t i = 0; i < 298; i++)
        assert_true(json_is_null(json_array_get(waves, i)));
    for (size_t i = 298; i < 300; i++)
        assert_true(wg_number_or_nan(json_array_get(waves, i)) == 0);
    wg_rig_free(rig);
}

static void test_oversubscription_names_its_cause_and_its_job(void **state)
{
    static const char *const cases[][3] = {
        { "oversubscription", "32 compute queues for 24 slots", "4242" },
        { "oversubscription-processes", "16 processes for", "4243" },
        { "oversubscription-gws", "several queues want GWS", "4242" },
        { "oversubscription-xnack", "differ in XNACK mode", "4242" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_rig *rig = run_named(cases[i][0], 40000);
        json_auto_t *event = newest_of(rig, "oversubscription", 1);

        if (!strstr(wg_json_string_at(event, "message"), cases[i][1]))
            fail_msg("%s", json_dumps(event, 0));
        assert_string_equal(wg_first_workload(event), cases[i][2]);
        assert_string_equal(wg_json_string_at(event, "finding"), "oversubscribed");
        assert_lasted(event, 23, 27);
        assert_null(newest_of(rig, "finding", 0));
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_reset_has_an_end_with_or_without_the_kernel_log),
        cmocka_unit_test(test_a_gaudis_reset_is_one_event),
        cmocka_unit_test(test_a_fault_names_its_job),
        cmocka_unit_test(test_lines_that_name_no_gpu_are_counted_for_the_node),
        cmocka_unit_test(test_a_gpu_that_comes_and_goes),
        cmocka_unit_test(test_a_reload_is_an_absence_of_each_gpu),
        cmocka_unit_test(test_a_repartition_is_one_event_and_begins_a_new_history),
        cmocka_unit_test(test_oversubscription_names_its_cause_and_its_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
