/* Which GPUs a node should have, and that none of them is called well without evidence. */
#include <errno.h>
#include <string.h>

#include "tests/support/findings.h"
#include "tests/support/restart.h"

#define SECONDS(count) ((count)*UINT64_C(1000))
#define FOR_GOOD SECONDS(100000)

static struct wg_rig *beside_a_well_gpu(struct wg_sim_gpu gpu, const struct wg_sim_process *job)
{
    struct wg_sim_scenario node = {
        .gpus = { { gpu.chip }, gpu },
        .processes = job,
        .process_count = job != NULL,
    };
    struct wg_config config = wg_config_default();

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    return wg_rig_new(&node, &config);
}

static bool has_verdict(struct wg_rig *rig, const char *verdict)
{
    return strcmp(wg_rig_poll(rig)->findings->verdict, verdict) == 0;
}

static void never_looks_well_until(struct wg_rig *rig, uint64_t end_ms)
{
    for (uint64_t ms = wg_rig_now_ms(rig); ms <= end_ms; ms += 500) {
        wg_rig_run_until(rig, ms);
        if (has_verdict(rig, "ok") || has_verdict(rig, "warning"))
            wg_assert_verdict(rig, "critical or unknown");
    }
}

static void stays_ok_until(struct wg_rig *rig, uint64_t end_ms)
{
    for (uint64_t ms = wg_rig_now_ms(rig) + 1500; ms <= end_ms; ms += 1500) {
        wg_rig_run_until(rig, ms);
        wg_assert_verdict(rig, "ok");
    }
}

static void assert_only_the_second_gpu_is_sick(struct wg_rig *rig, const char *finding)
{
    wg_assert_verdict(rig, "critical");
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "finding finding=%s gpu=" WG_GPU1, finding);
    wg_assert_value(rig, 0, "gpu_healthy gpu=" WG_GPU1);
    wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU0);
}

static void test_a_gpu_that_left_its_driver_stays_critical_through_a_restart(void **state)
{
    static const enum wg_sim_chip chips[] = { WG_SIM_MI300X, WG_SIM_NAVI31, WG_SIM_GAUDI2 };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(chips); i++) {
        struct wg_rig *rig =
            beside_a_well_gpu((struct wg_sim_gpu){ chips[i], .life = { 0, SECONDS(5) } }, NULL);

        wg_rig_run_until(rig, SECONDS(70));
        assert_only_the_second_gpu_is_sick(rig, "gpu_removed");
        wg_rig_restart(rig, SECONDS(2));
        never_looks_well_until(rig, SECONDS(135));
        assert_only_the_second_gpu_is_sick(rig, "gpu_unbound");
        wg_rig_free(rig);
    }
}

static void test_a_driver_that_takes_minutes_to_load_drains_nothing(void **state)
{
    struct wg_sim_scenario node = { 0 };

    (void)state;
    for (unsigned i = 0; i < 4; i++)
        node.gpus[i] = (struct wg_sim_gpu){ WG_SIM_MI300X, .life.from_ms = SECONDS(40 * (i + 1)) };

    struct wg_rig *rig = wg_rig_new(&node, NULL);
    for (uint64_t ms = 0; ms < SECONDS(160); ms += 1000) {
        wg_rig_run_until(rig, ms);
        wg_assert_verdict(rig, "unknown");
    }
    wg_rig_run_until(rig, SECONDS(162));
    stays_ok_until(rig, SECONDS(170));
    wg_rig_free(rig);
}

static void test_a_sick_gpu_does_not_get_well_by_leaving_its_driver(void **state)
{
    const struct wg_sim_span from_5_s = { SECONDS(5), FOR_GOOD }, life = { 0, SECONDS(130) };
    const struct wg_sim_gpu gpus[] = {
        { WG_SIM_MI300X, .life = life, .ailment = WG_SIM_OVERHEATED, .ailing = from_5_s },
        { WG_SIM_MI300X, .life = life, .reset = from_5_s, .hot_plugged = true },
        { WG_SIM_MI210, .life = life, .no_kfd_node = true },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(gpus); i++) {
        struct wg_rig *rig = beside_a_well_gpu(gpus[i], NULL);

        for (uint64_t ms = SECONDS(129); ms < SECONDS(195); ms += 1000) {
            wg_rig_run_until(rig, ms);
            wg_assert_verdict(rig, "critical");
        }
        assert_only_the_second_gpu_is_sick(rig, "gpu_removed");
        wg_rig_free(rig);
    }
}

static void test_a_gpu_that_goes_to_a_guest_is_no_longer_ours(void **state)
{
    struct wg_sim_gpu gpu = { WG_SIM_MI210, .life = { 0, SECONDS(5), SECONDS(100) },
                              .passed_through = true };
    struct wg_rig *rig = beside_a_well_gpu(gpu, NULL);

    (void)state;
    stays_ok_until(rig, SECONDS(90));
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "gpus");
    assert_int_equal(wg_scrape_count(&rig->scrape, "gpu_up"), 1);

    json_auto_t *events = wg_rig_json(rig, WG_API_EVENTS);
    const json_t *event = wg_json_find(events, "events", "kind", "gpu_removed");
    assert_true(json_is_false(json_object_get(event, "ongoing")));
    assert_string_equal(wg_json_string_at(event, "message"), "it was given to another driver");

    wg_rig_scrape_at(rig, SECONDS(104));
    wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU1);
    wg_rig_free(rig);
}

static void test_a_bus_that_cannot_be_read_is_not_an_empty_one(void **state)
{
    static const char *const patterns[] = { "sys/bus/pci/devices", "*/" WG_GPU1 "/vendor",
                                            "*/" WG_GPU1 "/class" };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(patterns); i++) {
        struct wg_rig *rig =
            beside_a_well_gpu((struct wg_sim_gpu){ WG_SIM_MI210, .life.from_ms = FOR_GOOD }, NULL);

        wg_faults_add(rig->faults, (struct wg_fault){ patterns[i], WG_FAULT_READ_ERROR, EIO });
        never_looks_well_until(rig, SECONDS(10));
        wg_faults_clear(rig->faults);
        never_looks_well_until(rig, SECONDS(90));
        assert_only_the_second_gpu_is_sick(rig, "gpu_unbound");
        wg_rig_free(rig);
    }
}

static const struct wg_sim_gpu damaged = {
    WG_SIM_MI210,
    .ailment = WG_SIM_UNCORRECTABLE_ERRORS,
    .ailing = { 0, FOR_GOOD },
};

static void test_errors_are_not_forgotten_while_the_gpu_sleeps_through_a_restart(void **state)
{
    const struct wg_sim_process job = { 4100, .life.from_ms = SECONDS(120),
                                        .work = { { WG_SIM_COMPUTE, .gpu = 1, .load = 0.1 } } };
    struct wg_sim_gpu gpu = damaged;

    (void)state;
    gpu.can_suspend = true;
    struct wg_rig *rig = beside_a_well_gpu(gpu, &job);
    wg_rig_run_until(rig, SECONDS(20));
    wg_rig_restart(rig, SECONDS(2));
    never_looks_well_until(rig, SECONDS(119));
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "finding finding=hardware_unseen gpu=" WG_GPU1);
    wg_assert_absent(rig, "gpu_healthy gpu=" WG_GPU1);

    never_looks_well_until(rig, SECONDS(155));
    assert_only_the_second_gpu_is_sick(rig, "ecc_uncorrectable");
    wg_rig_free(rig);
}

static void test_errors_are_not_forgotten_while_the_driver_withholds_them(void **state)
{
    struct wg_rig *rig = beside_a_well_gpu(damaged, NULL);

    (void)state;
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/" WG_GPU1 "/ras/umc_err_count", WG_FAULT_REPLACED,
                                     .text = "Query currently inaccessible\n" });
    never_looks_well_until(rig, SECONDS(70));
    wg_faults_clear(rig->faults);
    never_looks_well_until(rig, SECONDS(105));
    assert_only_the_second_gpu_is_sick(rig, "ecc_uncorrectable");
    wg_rig_free(rig);
}

static void test_a_sleeping_gpu_without_error_counts_is_well(void **state)
{
    struct wg_rig *rig =
        beside_a_well_gpu((struct wg_sim_gpu){ WG_SIM_NAVI21, .can_suspend = true }, NULL);

    (void)state;
    wg_rig_run_until(rig, SECONDS(20));
    wg_rig_restart(rig, SECONDS(2));
    stays_ok_until(rig, SECONDS(40));
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "gpu_state state=suspended gpu=" WG_GPU1);
    wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU1);
    wg_rig_free(rig);
}

static void test_only_a_gpu_that_kfd_should_take_needs_a_node(void **state)
{
    static const struct {
        enum wg_sim_chip first, second;
        bool first_lacks_one_too;
        const char *verdict;
    } nodes[] = {
        { WG_SIM_MI210, WG_SIM_MI210, true, "critical" },
        { WG_SIM_NAVI31, WG_SIM_NAVI31, false, "critical" },
        { WG_SIM_MI210, WG_SIM_POLARIS10, false, "ok" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(nodes); i++) {
        struct wg_sim_scenario node = {
            .gpus = { { nodes[i].first, .no_kfd_node = nodes[i].first_lacks_one_too },
                      { nodes[i].second, .no_kfd_node = true } },
        };
        struct wg_rig *rig = wg_rig_new(&node, NULL);

        wg_rig_run_until(rig, SECONDS(35));
        wg_assert_verdict(rig, nodes[i].verdict);
        wg_rig_free(rig);
    }
}

static void test_vram_is_leaked_only_if_no_process_can_hold_it(void **state)
{
    static const struct {
        enum wg_sim_chip chip;
        enum wg_sim_kind work;
        bool fdinfo_is_off;
        const char *verdict;
    } cases[] = {
        { WG_SIM_MI355X, WG_SIM_NO_WORK, true, "warning" },
        { WG_SIM_NAVI31, WG_SIM_NO_WORK, false, "warning" },
        { WG_SIM_MI355X, WG_SIM_COMPUTE, false, "ok" },
        { WG_SIM_NAVI31, WG_SIM_GRAPHICS, false, "ok" },
        { WG_SIM_NAVI31, WG_SIM_GRAPHICS, true, "ok" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_sim_process job = { 4100, .work = { { cases[i].work, .gpu = 1, .load = 0.1 } } };
        struct wg_sim_gpu gpu = { cases[i].chip, .ailment = WG_SIM_LEAKED_VRAM,
                                  .ailing = { 0, FOR_GOOD } };
        struct wg_rig *rig = beside_a_well_gpu(gpu, &job);

        rig->config.enabled[WG_COLLECTOR_FDINFO] = !cases[i].fdinfo_is_off;
        wg_rig_run_until(rig, SECONDS(70));
        wg_assert_verdict(rig, cases[i].verdict);
        wg_rig_free(rig);
    }
}

static void test_a_process_that_holds_only_gtt_is_listed(void **state)
{
    const struct wg_sim_process job = { 4100, .work = { { WG_SIM_GRAPHICS, .gpu = 1 } } };
    struct wg_rig *rig = beside_a_well_gpu((struct wg_sim_gpu){ WG_SIM_STRIX_HALO }, &job);

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "proc/4100/fdinfo/*", WG_FAULT_REPLACED,
                                                  .text = "drm-driver:\tamdgpu\ndrm-client-id:\t7\n"
                                                          "drm-pdev:\t" WG_GPU1 "\n"
                                                          "drm-resident-gtt:\t24160 MiB\n"
                                                          "drm-resident-vram:\t0\n" });
    wg_rig_scrape_at(rig, SECONDS(12));
    wg_assert_value(rig, 25333596160, "process_gtt_bytes pid=4100");
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_gpu_that_left_its_driver_stays_critical_through_a_restart),
        cmocka_unit_test(test_a_driver_that_takes_minutes_to_load_drains_nothing),
        cmocka_unit_test(test_a_sick_gpu_does_not_get_well_by_leaving_its_driver),
        cmocka_unit_test(test_a_gpu_that_goes_to_a_guest_is_no_longer_ours),
        cmocka_unit_test(test_a_bus_that_cannot_be_read_is_not_an_empty_one),
        cmocka_unit_test(test_errors_are_not_forgotten_while_the_gpu_sleeps_through_a_restart),
        cmocka_unit_test(test_errors_are_not_forgotten_while_the_driver_withholds_them),
        cmocka_unit_test(test_a_sleeping_gpu_without_error_counts_is_well),
        cmocka_unit_test(test_only_a_gpu_that_kfd_should_take_needs_a_node),
        cmocka_unit_test(test_vram_is_leaked_only_if_no_process_can_hold_it),
        cmocka_unit_test(test_a_process_that_holds_only_gtt_is_listed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
