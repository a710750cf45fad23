/* Machines whose files would mislead a plain reader: guests, two dies in a package, no VRAM. */
#include "tests/support/truth.h"

static const struct wg_sim_process job[] = {
    { 100, .work = { { WG_SIM_COMPUTE, .vram_bytes = 50 * WG_SIM_GIB }, { WG_SIM_SDMA } } },
};

static void test_a_guest_reads_no_register_and_serves_no_link_state(void **state)
{
    static const enum wg_sim_chip chips[] = { WG_SIM_MI300X, WG_SIM_MI308X, WG_SIM_MI355X };
    struct wg_config config = wg_config_default();

    (void)state;
    config.registers = WG_REGISTERS_ALL;
    for (size_t i = 0; i < 2 * WG_ARRAY_LEN(chips); i++) {
        bool guest = i % 2;
        struct wg_sim_scenario node = {
            "guest",
            .gpus = { { chips[i / 2], .virtual_function = guest, .whole_gpu = guest } },
            WG_SIM_PROCESSES(job),
        };
        struct wg_rig *rig = wg_rig_new(&node, &config);

        wg_rig_scrape_at(rig, 3500);
        wg_assert_between(rig, 1, 1400, "gpu_power_watts");
        assert_int_equal(wg_scrape_count(&rig->scrape, "gpu_xgmi_link_up") == 0, guest);
        assert_int_equal(wg_scrape_count(&rig->scrape, "hqd_slots_occupied") == 0, guest);
        assert_int_equal(wg_rig_logged(rig, "--registers=all"), 0);
        wg_rig_free(rig);
    }
}

static void test_a_pool_without_a_size_is_absent(void **state)
{
    struct wg_sim_scenario node = { "mi300a", .gpus = { { WG_SIM_MI300A } },
                                    WG_SIM_PROCESSES(job) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 3500);
    wg_assert_absent(rig, "gpu_memory_used_bytes pool=vram");
    wg_assert_absent(rig, "gpu_memory_used_bytes pool=visible_vram");
    wg_assert_between(rig, 1, WG_SIM_GIB, "gpu_memory_used_bytes pool=gtt");
    wg_assert_value(rig, 50 * WG_SIM_GIB, "process_vram_bytes");
    wg_assert_value(rig, 1, "collector_up collector=memory");
    wg_rig_free(rig);
}

static void test_the_first_die_has_the_power_of_both(void **state)
{
    struct wg_rig *rig = wg_rig_named("mi250x", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 4500);
    wg_assert_between(rig, 281, 560, "gpu_power_watts gpu=" WG_GPU0);
    wg_assert_between(rig, 2 * 281, 4 * 560, "gpu_energy_joules_total gpu=" WG_GPU0);
    wg_assert_absent(rig, "gpu_power_watts gpu=" WG_GPU1);
    wg_assert_absent(rig, "gpu_energy_joules_total gpu=" WG_GPU1);
    wg_assert_value(rig, 0.4, "gpu_busy_ratio gpu=" WG_GPU1);
    wg_rig_free(rig);
}

static void test_an_apus_client_has_its_system_memory(void **state)
{
    struct wg_rig *rig = wg_rig_named("laptop", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 6500);
    wg_assert_value(rig, 2 * WG_SIM_MIB, "process_gtt_bytes pid=2100");
    wg_assert_value(rig, 2 * WG_SIM_MIB, "workload_gtt_bytes");
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_guest_reads_no_register_and_serves_no_link_state),
        cmocka_unit_test(test_a_pool_without_a_size_is_absent),
        cmocka_unit_test(test_the_first_die_has_the_power_of_both),
        cmocka_unit_test(test_an_apus_client_has_its_system_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
