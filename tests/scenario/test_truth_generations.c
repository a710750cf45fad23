/* Every chip on every kernel that drives it, in every way of scheduling and reading it: what is
 * served is the simulator's truth, and no harm is done. */
#include "tests/support/offers.h"
#include "tests/support/truth.h"

#define COMPUTE(count)                                                                             \
    WG_SIM_COMPUTE, .queues = (count), .swing = 0.5, .vram_bytes = 64 * WG_SIM_MIB

/* Four queues, which fit even the smallest GPU: one moves, one is stalled in a small ring, one is
 * PM4, and one is in a second context and waits. */
static const struct wg_sim_process mixed_work[] = {
    { .pid = 100,
      .faults_per_second = 7,
      .work = { { COMPUTE(1), .load = 0.3, .backlog_packets = 20, .packets_per_second = 9000 },
                { COMPUTE(1), .load = 0.1, .backlog_packets = 300, .pm4 = true,
                  .packets_per_second = 50 },
                { WG_SIM_SDMA, .queues = 2, .load = 0.25, .swing = 0.5, .backlog_packets = 70,
                  .packets_per_second = 100 } } },
    { .pid = 200,
      .work = { { COMPUTE(1), .load = 0.2, .backlog_packets = 31, .ring_bytes = 4096,
                  .packets_per_second = 1000, .stall = { 1000, 60000 } },
                { COMPUTE(1), .load = 0.05, .context = 1, .waiting = true } } },
};

static struct wg_config config_with(enum wg_registers registers)
{
    struct wg_config config = wg_config_default();

    config.registers = registers;
    return config;
}

static void check_node(const struct wg_sim_scenario *scenario, enum wg_registers registers)
{
    struct wg_config config = config_with(registers);
    struct wg_rig *rig = wg_rig_new(scenario, &config);

    for (uint64_t ms = 2300; ms < 7000; ms += 2100) {
        wg_rig_run_until(rig, ms);
        assert_true(wg_assert_truth(rig) > 20);
    }

    /* The last slots that a scan has confirmed were read between 4 and 6 s. */
    struct wg_offers offers = wg_offers_of(rig->sim, &config, 0);
    if (offers.owners && !offers.slots_from_dump && !scenario->gpus[0].isolated) {
        wg_assert_value(rig, 0, "process_no_progress_seconds pid=100");
        wg_assert_between(rig, 2.9, 5, "process_no_progress_seconds pid=200");
        if (wg_sim_gpu_truth(rig->sim, 0).gfx_target < 90000)
            wg_assert_absent(rig, "process_dispatched_packets_total pid=100");
        else
            wg_assert_between(rig, 4 * 9000, 6 * 9000, "process_dispatched_packets_total pid=100");

        uint32_t target = wg_sim_gpu_truth(rig->sim, 0).gfx_target;
        if (target < 90000 || target >= 120500)
            wg_assert_absent(rig, "process_sdma_command_bytes_total pid=100");
        else
            wg_assert_between(rig, 4 * 200 * WG_SIM_COPY_BYTES, 6 * 200 * WG_SIM_COPY_BYTES,
                              "process_sdma_command_bytes_total pid=100");
    }
    if (registers == WG_REGISTERS_OFF)
        assert_int_equal(wg_harm_report(rig->harm)->register_reads, 0);
    if (wg_scrape_count(&rig->scrape, "collector_status status=error") > 0)
        fail_msg("%s: a collector failed:\n%s", rig->name, rig->log);
    wg_rig_free(rig);
}

/* Returns how many nodes there were. */
static unsigned check_every_chip(struct wg_sim_scenario scenario, enum wg_registers registers)
{
    unsigned nodes = 0;

    scenario.processes = mixed_work;
    scenario.process_count = WG_ARRAY_LEN(mixed_work);
    scenario.gpus[0].busy = 0.6;
    for (enum wg_sim_chip chip = WG_SIM_KAVERI; chip <= WG_SIM_GC_12_1; chip++) {
        for (scenario.kernel = 0; wg_sim_kernel_drives(scenario.kernel, chip); scenario.kernel++) {
            scenario.gpus[0].chip = chip;
            scenario.gpus[0].ptl = chip == WG_SIM_GC_9_4_4 ? WG_SIM_PTL_ENABLED : WG_SIM_PTL_ABSENT;
            check_node(&scenario, registers);
            nodes++;
        }
    }
    return nodes;
}

static void test_each_choice_of_registers(void **state)
{
    (void)state;
    for (enum wg_registers choice = WG_REGISTERS_OFF; choice <= WG_REGISTERS_ALL; choice++)
        assert_int_equal(check_every_chip((struct wg_sim_scenario){ .name = "plain" }, choice), 53);
}

static void test_each_scheduling_policy(void **state)
{
    (void)state;
    check_every_chip((struct wg_sim_scenario){ "policy 1", .sched_policy = 1 }, WG_REGISTERS_ALL);
    check_every_chip((struct wg_sim_scenario){ "policy 2", .sched_policy = 2 }, WG_REGISTERS_ALL);
}

static void test_under_lockdown(void **state)
{
    struct wg_sim_scenario node = { "lockdown", .gpus = { { .no_register_file = true } } };

    (void)state;
    check_every_chip(node, WG_REGISTERS_ALL);
}

static void test_without_debugfs(void **state)
{
    (void)state;
    check_every_chip((struct wg_sim_scenario){ "no debugfs", .no_debugfs = true },
                     WG_REGISTERS_ALL);
}

static void test_on_a_virtual_function(void **state)
{
    struct wg_sim_scenario node = { "guest", .gpus = { { .virtual_function = true } } };

    (void)state;
    check_every_chip(node, WG_REGISTERS_ALL);
}

static void test_each_partition_mode(void **state)
{
    static const struct {
        enum wg_sim_chip chip;
        unsigned partitions;
    } modes[] = {
        { WG_SIM_MI300X, 2 }, { WG_SIM_MI300X, 4 },  { WG_SIM_MI300X, 8 },  { WG_SIM_MI300A, 2 },
        { WG_SIM_MI300A, 3 }, { WG_SIM_MI300A, 6 },  { WG_SIM_MI308X, 2 },  { WG_SIM_MI308X, 4 },
        { WG_SIM_MI355X, 8 }, { WG_SIM_GC_12_1, 2 }, { WG_SIM_GC_12_1, 8 },
    };
    struct wg_config config = config_with(WG_REGISTERS_ALL);

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(modes); i++) {
        /* Each queue's backlog wanders in its own way, so no partition can pass for another. */
        const struct wg_sim_process jobs[] = {
            { .pid = 100,
              .copies = modes[i].partitions + 1,
              .spread = true,
              .work = { { COMPUTE(2), .load = 0.2, .backlog_packets = 900 },
                        { WG_SIM_SDMA, .swing = 0.5, .backlog_packets = 900 } } },
        };
        struct wg_sim_scenario node = { "partitions", WG_SIM_PROCESSES(jobs) };

        node.gpus[0] = (struct wg_sim_gpu){ modes[i].chip, .partitions = modes[i].partitions };
        for (node.kernel = 0; wg_sim_kernel_drives(node.kernel, modes[i].chip); node.kernel++) {
            struct wg_rig *rig = wg_rig_new(&node, &config);

            wg_rig_run_until(rig, 3500);
            wg_assert_truth(rig);
            assert_int_equal(wg_scrape_sum(&rig->scrape, "hqd_slots_occupied"),
                             2 * (modes[i].partitions + 1));
            wg_rig_free(rig);
        }
    }
}

static void test_five_queues_cost_under_200_register_reads(void **state)
{
    static const struct wg_sim_process five[] = { { 100,
                                                    .work = { { COMPUTE(5), .load = 0.1 } } } };
    struct wg_sim_scenario node = { "five queues", WG_SIM_PROCESSES(five) };
    struct wg_config config = config_with(WG_REGISTERS_ALL);

    (void)state;
    config.enabled[WG_COLLECTOR_WAVES] = false;
    for (enum wg_sim_chip chip = WG_SIM_KAVERI; chip <= WG_SIM_GC_12_1; chip++) {
        node.kernel = chip == WG_SIM_MI308X ? WG_SIM_LINUX_6_12 : WG_SIM_LINUX_7_3;
        node.gpus[0].chip = chip;
        struct wg_rig *rig = wg_rig_new(&node, &config);

        /* The first pass is the dearest: it also checks the addresses and reads the IQ settings. */
        wg_rig_scrape_at(rig, 0);
        wg_assert_value(rig, chip == WG_SIM_NAVI48 ? 4 : 5, "hqd_slots_occupied");
        assert_in_range(wg_harm_report(rig->harm)->register_reads, 5, 199);
        wg_rig_run_until(rig, 9900);
        assert_in_range(wg_harm_report(rig->harm)->register_reads, 50, 1999);
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_choice_of_registers),
        cmocka_unit_test(test_each_scheduling_policy),
        cmocka_unit_test(test_under_lockdown),
        cmocka_unit_test(test_without_debugfs),
        cmocka_unit_test(test_on_a_virtual_function),
        cmocka_unit_test(test_each_partition_mode),
        cmocka_unit_test(test_five_queues_cost_under_200_register_reads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
