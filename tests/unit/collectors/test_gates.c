/* The gates, as a pure function: one line for each rule of docs/safety.md. */
#include <errno.h>

#include "collectors/gates.h"
#include "hw/gfx/generation.h"
#include "tests/support/fixture.h"

#define MI300 90402
#define MI200 90010
#define POLARIS 80003
#define NAVI31 110000

/* Two GPUs in use, on which everything that the chips allow may be read. */
struct node {
    struct wg_config config;
    struct wg_view_gpu gpus[2];
    struct wg_view view;
    struct wg_checks checks;
};

static void start(struct node *node, uint32_t first_target, uint32_t second_target)
{
    *node = (struct node){
        .config = wg_config_default(),
        .view = { .valid_until_ns = 100,
                  .topology_complete = true,
                  .gpus = node->gpus,
                  .gpu_count = 2 },
        .checks.now_ns = 100,
    };
    for (size_t i = 0; i < 2; i++) {
        struct wg_view_gpu *gpu = &node->gpus[i];
        const struct wg_generation *generation =
            wg_generation_find(i ? second_target : first_target);

        gpu->present = gpu->in_use = gpu->held = true;
        gpu->device.generation = generation;
        gpu->device.function = WG_FUNCTION_PHYSICAL;
        gpu->device.gc_base_count = gpu->device.partition_count = 1;
        gpu->device.partitions[0].scheduler =
            generation && generation->mes ? WG_SCHEDULER_MES : WG_SCHEDULER_HWS;
    }
}

static enum wg_cause ask(const struct node *node, enum wg_source source)
{
    return wg_gate(source, &node->config, &node->view, source < WG_SOURCE_HQDS ? node->gpus : NULL,
                   &node->checks);
}

#define RULE(first, second, change, source, cause)                                                 \
    do {                                                                                           \
        struct node n;                                                                             \
        start(&n, first, second);                                                                  \
        (void)(change);                                                                            \
        assert_int_equal(ask(&n, WG_SOURCE_##source), WG_CAUSE_##cause);                           \
    } while (0)

static void test_a_stale_view_permits_only_the_readings_of_a_gpu_that_never_sleeps(void **state)
{
    struct node node;

    (void)state;
    start(&node, MI300, MI300);
    for (enum wg_source source = 0; source < WG_SOURCE_COUNT; source++) {
        node.checks.now_ns = 100;
        node.gpus[0].device.can_suspend = false;
        assert_true(ask(&node, source) == WG_CAUSE_NONE || source == WG_SOURCE_WAVE_REGISTERS);
        node.checks.now_ns = 101;
        assert_int_equal(ask(&node, source),
                         source <= WG_SOURCE_UNGUARDED ? WG_CAUSE_NONE : WG_CAUSE_STALE_VIEW);
        node.gpus[0].device.can_suspend = true;
        assert_int_equal(ask(&node, source),
                         source == WG_SOURCE_DRIVER_MEMORY ? WG_CAUSE_NONE : WG_CAUSE_STALE_VIEW);
    }
}

static void test_only_driver_memory_is_read_asleep_or_in_a_reset(void **state)
{
    struct node node;

    (void)state;
    for (enum wg_source source = WG_SOURCE_DRIVER_MEMORY + 1; source < WG_SOURCE_HQDS; source++) {
        start(&node, NAVI31, NAVI31);
        node.config.registers = WG_REGISTERS_ALL;
        assert_int_equal(ask(&node, source), WG_CAUSE_NONE);

        node.checks.steady = WG_CHECK_FAILED;
        assert_int_equal(ask(&node, source), WG_CAUSE_RESETTING);
        node.checks.steady = WG_CHECK_IMPOSSIBLE;
        assert_int_equal(ask(&node, source),
                         source == WG_SOURCE_SENSORS ? WG_CAUSE_NONE : WG_CAUSE_NO_RESET_PROBE);
        node.checks.resting = true;
        assert_int_equal(ask(&node, source), WG_CAUSE_RESTING);
        node.checks.awake = WG_CHECK_IMPOSSIBLE;
        assert_int_equal(ask(&node, source), WG_CAUSE_POWER_UNKNOWN);
        node.checks.awake = WG_CHECK_FAILED;
        assert_int_equal(ask(&node, source), WG_CAUSE_SUSPENDED);
        assert_int_equal(ask(&node, WG_SOURCE_DRIVER_MEMORY), WG_CAUSE_NONE);
    }
}

static void test_safe_registers_are_those_of_five_targets(void **state)
{
    struct node node;

    (void)state;
    for (const struct wg_generation *row = wg_generations; row->name; row++) {
        for (uint32_t target = row->first_target; target <= row->last_target; target++) {
            bool safe = target == 90006 || target == 90008 || target == 90010 || target == 90402 ||
                        target == 90500;

            start(&node, target, target);
            assert_int_equal(ask(&node, WG_SOURCE_QUEUE_REGISTERS),
                             safe ? WG_CAUSE_NONE : WG_CAUSE_REGISTERS_UNSAFE_CHIP);
        }
    }
}

static void test_registers(void **state)
{
    (void)state;
    RULE(MI300, MI300, n.config.registers = WG_REGISTERS_OFF, QUEUE_REGISTERS, REGISTERS_OFF);
    RULE(MI300, MI300, n.config.registers = WG_REGISTERS_OFF, OCCUPANCY, REGISTERS_OFF);
    RULE(MI300, MI300, n.gpus[0].in_use = false, QUEUE_REGISTERS, NOT_IN_USE);
    RULE(MI300, MI300, n.gpus[0].in_use = false, OCCUPANCY, NOT_IN_USE);
    RULE(MI300, MI300, n.gpus[0].device.function = WG_FUNCTION_VIRTUAL, QUEUE_REGISTERS, VIRTUAL);
    RULE(MI300, MI300, n.gpus[0].device.function = WG_FUNCTION_UNKNOWN, QUEUE_REGISTERS,
         MAYBE_VIRTUAL);
    RULE(MI300, MI300, n.gpus[0].device.gc_base_count = 0, QUEUE_REGISTERS, ADDRESSES);
    RULE(MI300, MI300, n.checks.addresses = WG_CHECK_IMPOSSIBLE, QUEUE_REGISTERS, ADDRESSES);
    RULE(MI300, MI300, n.gpus[0].device.register_file_error = -EACCES, QUEUE_REGISTERS,
         DENIED_DEBUGFS);
    RULE(990000, MI300, n.config.registers = WG_REGISTERS_ALL, QUEUE_REGISTERS, UNKNOWN_CHIP);
    RULE(MI300, MI300, 0, WAVE_REGISTERS, NO_OCCUPANCY_FILE);
    RULE(MI300, MI300, n.config.registers = WG_REGISTERS_ALL, WAVE_REGISTERS, LOCK_INVERSION);
    RULE(NAVI31, MI300,
         (n.config.registers = WG_REGISTERS_ALL, n.checks.no_occupancy_file = WG_CHECK_IMPOSSIBLE),
         WAVE_REGISTERS, LOCK_INVERSION);
}

static void test_files_that_span_all_gpus(void **state)
{
    (void)state;
    RULE(MI300, MI300, n.gpus[1].in_use = n.gpus[1].held = false, RLS, NOT_ALL_HELD);
    RULE(MI300, MI300, n.gpus[1].in_use = n.gpus[1].held = false, HQDS, NOT_ALL_HELD);
    RULE(MI300, MI200, n.gpus[1].in_use = n.gpus[1].held = false, RLS, NONE);
    RULE(MI300, MI300, n.checks.outdated = true, RLS, NOT_ALL_HELD);
    RULE(MI300, MI300, n.checks.outdated = true, HQDS, NOT_ALL_HELD);
    RULE(MI300, MI300, n.checks.outdated = true, MQDS, MQDS_OVERRUN);
    RULE(MI300, MI300,
         (n.gpus[1].in_use = n.gpus[1].held = false, n.gpus[1].device.global_lock = true), RLS,
         NONE);
    RULE(MI300, MI300, (n.view.topology_complete = false, n.gpus[1].device.global_lock = true), RLS,
         NOT_ALL_HELD);
    RULE(MI300, MI300, n.view.topology_complete = false, RLS, NOT_ALL_HELD);
    RULE(MI300, MI300,
         (n.gpus[1].device.partition_count = 0, n.gpus[1].device.has_partition_modes = true), RLS,
         NOT_ALL_HELD);
    RULE(MI300, MI300, n.gpus[0].in_use = n.gpus[1].in_use = false, RLS, NOT_IN_USE);
    RULE(NAVI31, NAVI31, 0, RLS, NOT_IN_USE);
    RULE(MI300, POLARIS, 0, HQDS, OTHER_GPU_UNSAFE);
    RULE(MI300, NAVI31, n.config.registers = WG_REGISTERS_ALL, HQDS, OTHER_GPU_UNSAFE);
    RULE(MI300, MI300, n.checks.steady = WG_CHECK_FAILED, RLS, RESETTING);
    RULE(MI300, MI300, n.checks.steady = WG_CHECK_IMPOSSIBLE, RLS, NO_RESET_PROBE);
    RULE(MI200, MI200, n.gpus[1].device.can_suspend = true, RLS, NONE);
    RULE(MI200, MI200, (n.gpus[1].device.can_suspend = true, n.gpus[1].in_use = false), RLS,
         OTHER_GPU_MAY_SLEEP);
    RULE(MI200, NAVI31, (n.gpus[1].device.can_suspend = true, n.gpus[1].in_use = false), RLS, NONE);
    RULE(MI300, MI300, n.checks.steady = WG_CHECK_FAILED, HQDS, RESETTING);
    RULE(MI300, MI300, n.checks.steady = WG_CHECK_FAILED, MQDS, RESETTING);
    RULE(MI300, POLARIS, 0, MQDS, MQDS_CRASH);
    RULE(MI300, 990000, 0, MQDS, MQDS_CRASH);
    RULE(MI300, MI300, n.view.topology_complete = false, MQDS, MQDS_CRASH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_stale_view_permits_only_the_readings_of_a_gpu_that_never_sleeps),
        cmocka_unit_test(test_only_driver_memory_is_read_asleep_or_in_a_reset),
        cmocka_unit_test(test_safe_registers_are_those_of_five_targets),
        cmocka_unit_test(test_registers),
        cmocka_unit_test(test_files_that_span_all_gpus),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
