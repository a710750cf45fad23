/* Chips whose graphics block powers down. The rig fails any of these tests on a register access
 * outside a hold. */
#include <errno.h>
#include <string.h>

#include "tests/support/truth.h"

#define RENDER_NODE "dev/dri/renderD*"
#define OCCUPANCY "*/cu_occupancy"
#define BUSY_WORK                                                                                  \
    WG_SIM_COMPUTE, .queues = 2, .load = 0.25, .backlog_packets = 7, .packets_per_second = 100

static const enum wg_sim_chip radeons[] = { WG_SIM_NAVI31, WG_SIM_STRIX_HALO, WG_SIM_NAVI48 };

static const struct wg_sim_process busy_jobs[] = {
    { 100, .work = { { BUSY_WORK } } },
    { 200, .work = { { WG_SIM_COMPUTE, .load = 0.125 } } },
};

static const struct wg_sim_process idle_job[] = { { 100, .work = { { WG_SIM_COMPUTE } } } };

#define RIG(config, ...) wg_rig_new(&(struct wg_sim_scenario){ __VA_ARGS__ }, config)

static unsigned count_calls(struct wg_rig *rig, const char *pattern, uint64_t for_ms)
{
    wg_faults_clear(rig->faults);
    wg_faults_add(rig->faults, (struct wg_fault){ pattern });
    wg_rig_scrape_at(rig, wg_rig_now_ms(rig) + for_ms);
    return wg_faults_hits(rig->faults);
}

static void assert_reason(struct wg_rig *rig, const char *collector, const char *words)
{
    json_t *snapshot = wg_rig_json(rig, WG_API_SNAPSHOT), *row;
    json_t *gpu = json_array_get(json_object_get(snapshot, "gpus"), 0);
    const char *reason = NULL;
    size_t i;

    json_array_foreach(
        json_object_get(gpu, "collectors"), i,
        row) if (strcmp(json_string_value(json_object_get(row, "collector")), collector) == 0)
        reason = json_string_value(json_object_get(row, "reason"));
    if (!reason || !strstr(reason, words))
        fail_msg("%s gives \"%s\", and not \"%s\"", collector, reason ?: "", words);
    json_decref(snapshot);
}

static void test_waves_are_read_in_a_window_while_there_is_load(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(radeons); i++) {
        struct wg_rig *rig =
            RIG(NULL, .gpus = { { radeons[i], .busy = 0.01 } }, WG_SIM_PROCESSES(busy_jobs));

        wg_rig_run_until(rig, 10500);
        wg_assert_truth(rig);
        wg_assert_between(rig, 500, 2000, "process_waves_in_flight pid=100");
        wg_assert_between(rig, 9, 10.5, "wave_sampled_seconds_total");
        wg_assert_absent(rig, "hqd_slots_occupied");
        wg_rig_free(rig);
    }
}

static void test_idle_queues_leave_the_graphics_block_asleep(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(radeons); i++) {
        struct wg_rig *rig = RIG(NULL, .gpus = { { radeons[i] } }, WG_SIM_PROCESSES(idle_job));

        wg_rig_run_until(rig, 35000);
        assert_int_equal(count_calls(rig, RENDER_NODE, 65000), 0);
        wg_assert_value(rig, 0, "process_waves_in_flight pid=100");
        wg_assert_value(rig, 0, "gpu_buffer_evictions_total");
        wg_assert_value(rig, 1, "collector_status collector=drm status=idle");
        wg_rig_free(rig);
    }
}

static void test_the_counters_of_an_idle_gpu_follow_a_reset_and_new_memory(void **state)
{
    static const struct wg_sim_process loader[] = {
        { 100, .life = { 100000 }, .work = { { WG_SIM_MEMORY, .vram_bytes = WG_SIM_GIB } } },
    };
    struct wg_rig *rig = RIG(NULL, .gpus = { { WG_SIM_NAVI31, .reset = { 40000, 5000 } } },
                             WG_SIM_PROCESSES(loader));

    (void)state;
    wg_rig_scrape_at(rig, 65000);
    wg_assert_value(rig, 1, "gpu_vram_lost_total");
    assert_int_equal(count_calls(rig, RENDER_NODE, 30000), 0);
    assert_true(count_calls(rig, RENDER_NODE, 30000) > 0);
    assert_int_equal(count_calls(rig, RENDER_NODE, 60000), 0);
    wg_rig_free(rig);
}

static void test_waves_are_absent_without_a_safe_window(void **state)
{
    static const struct {
        struct wg_fault fault;
        const char *reason;
    } cases[] = {
        { { RENDER_NODE, WG_FAULT_DENIED, EACCES }, "may not be opened" },
        { { RENDER_NODE, WG_FAULT_VANISHED }, "not in /dev/dri" },
        { { RENDER_NODE, WG_FAULT_READ_ERROR, EIO }, "could not be kept powered" },
        { { OCCUPANCY, .delay_ns = 60 * WG_MILLISECOND }, "could not be kept powered" },
        { { "*/@(gpu_busy_percent|gpu_metrics)", WG_FAULT_EMPTY }, "does not report its load" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_rig *rig =
            RIG(NULL, .gpus = { { WG_SIM_NAVI31, .busy = 0.5 } }, WG_SIM_PROCESSES(busy_jobs));

        wg_faults_add(rig->faults, cases[i].fault);
        wg_rig_scrape_at(rig, 4500);
        wg_assert_absent(rig, "waves_in_flight");
        wg_assert_absent(rig, "process_waves_in_flight pid=200");
        assert_reason(rig, "waves", cases[i].reason);
        wg_rig_free(rig);
    }
}

static void test_slots_are_read_by_default_where_gfxoff_is_provably_off(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(radeons); i++) {
        struct wg_rig *rig = RIG(NULL, .no_gfxoff = true, .gpus = { { radeons[i], .busy = 0.5 } },
                                 WG_SIM_PROCESSES(busy_jobs));

        wg_rig_run_until(rig, 4500);
        wg_assert_truth(rig);
        wg_assert_value(rig, 14, "process_backlog_packets pid=100");
        assert_int_equal(count_calls(rig, RENDER_NODE, 10000), 0);
        wg_rig_free(rig);
    }
}

static void test_a_doubtful_feature_mask_proves_nothing(void **state)
{
    static const char *const masks[] = { "", "0x", "32768\n", "0xfff7bfff\n", "0x0 0x8000\n" };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(masks); i++) {
        struct wg_rig *rig =
            RIG(NULL, .gpus = { { WG_SIM_NAVI31, .busy = 0.5 } }, WG_SIM_PROCESSES(busy_jobs));

        wg_faults_add(rig->faults,
                      (struct wg_fault){ "*/ppfeaturemask", WG_FAULT_REPLACED, .text = masks[i] });
        wg_rig_scrape_at(rig, 3500);
        assert_reason(rig, "hqd", "not known to be safe");
        wg_rig_free(rig);
    }
}

static void test_the_feature_mask_of_a_guest_proves_nothing(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        struct wg_rig *rig =
            RIG(NULL, .kernel = kernel, .no_gfxoff = true, WG_SIM_PROCESSES(busy_jobs),
                .gpus = { { WG_SIM_NAVI21, .virtual_function = true, .whole_gpu = true } });

        wg_rig_scrape_at(rig, 3500);
        assert_int_equal(wg_harm_report(rig->harm)->register_reads, 0);
        wg_assert_absent(rig, "hqd_slots_occupied");
        wg_rig_free(rig);
    }
}

static void test_lockdown_is_named_where_the_dump_cannot_stand_in(void **state)
{
    struct wg_config config = wg_config_default();

    (void)state;
    config.registers = WG_REGISTERS_ALL;

    struct wg_rig *rig = RIG(&config, WG_SIM_PROCESSES(busy_jobs),
                             .gpus = { { WG_SIM_NAVI31, .no_register_file = true, .busy = 0.5 },
                                       { WG_SIM_NAVI31, .no_register_file = true } });
    wg_rig_scrape_at(rig, 3500);
    assert_reason(rig, "hqd", "amdgpu_regs2");
    wg_rig_free(rig);
}

static void test_a_link_speed_given_as_a_generation(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        struct wg_rig *rig = RIG(
            NULL, .kernel = kernel,
            .gpus = { { WG_SIM_NAVI31, .ailment = WG_SIM_SLOW_PCIE, .ailing = { 5000, 9000 } } });

        wg_rig_scrape_at(rig, 4500);
        wg_assert_value(rig, 16e9, "gpu_pcie_transfers_per_second");
        wg_rig_scrape_at(rig, 8500);
        wg_assert_value(rig, 2.5e9, "gpu_pcie_transfers_per_second");
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_waves_are_read_in_a_window_while_there_is_load),
        cmocka_unit_test(test_idle_queues_leave_the_graphics_block_asleep),
        cmocka_unit_test(test_the_counters_of_an_idle_gpu_follow_a_reset_and_new_memory),
        cmocka_unit_test(test_waves_are_absent_without_a_safe_window),
        cmocka_unit_test(test_slots_are_read_by_default_where_gfxoff_is_provably_off),
        cmocka_unit_test(test_a_doubtful_feature_mask_proves_nothing),
        cmocka_unit_test(test_the_feature_mask_of_a_guest_proves_nothing),
        cmocka_unit_test(test_lockdown_is_named_where_the_dump_cannot_stand_in),
        cmocka_unit_test(test_a_link_speed_given_as_a_generation),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
