/* What the daemon remembers of a board through restarts and reboots, on the simulator. */
#include <string.h>

#include "daemon/export/api.h"
#include "daemon/receiver/receiver.h"
#include "sim/scenarios.h"
#include "tests/support/findings.h"
#include "tests/support/restart.h"

static const char *directory;

/* Each call is another boot. */
static struct wg_rig *boot(void **state, struct wg_sim_scenario node)
{
    static unsigned boots;

    directory = ((struct wg_fixture *)*state)->root;
    node.boot = ++boots;
    struct wg_rig *rig = wg_rig_new(&node, NULL);
    wg_rig_open_store(rig, directory);
    return rig;
}

static void restart_at(struct wg_rig *rig, uint64_t ms)
{
    wg_rig_run_until(rig, ms);
    wg_rig_restart(rig, 2000);
    wg_rig_open_store(rig, directory);
}

static bool has_at(struct wg_rig *rig, uint64_t ms, const char *name)
{
    wg_rig_run_until(rig, ms);
    json_auto_t *finding = wg_rig_finding(rig, name);
    return finding != NULL;
}

/* A node that is well in the end must never have been so while its board was out. */
static bool is_out_after_a_reboot(void **state, unsigned board)
{
    struct wg_rig *rig =
        boot(state, (struct wg_sim_scenario){ .gpus = { { WG_SIM_MI300X, .board = board } } });
    bool was_ok = false;

    for (uint64_t ms = 0; ms < 5000; ms += 100) {
        wg_rig_run_until(rig, ms);
        was_ok |= strcmp(wg_rig_poll(rig)->findings->verdict, "ok") == 0;
    }
    bool is_out = has_at(rig, 5000, "repeat_failure");
    assert_int_equal(was_ok, !is_out);
    wg_rig_free(rig);
    return is_out;
}

static void test_each_kind_of_fault_counts_once_in_a_boot_and_twice_in_two(void **state)
{
    static const struct {
        const char *finding;
        struct wg_sim_scenario node;
    } faults[] = {
        { "ecc_uncorrectable",
          { .gpus = { { WG_SIM_MI300X, .ailment = WG_SIM_UNCORRECTABLE_ERRORS,
                        .ailing = { 0, 3600000 } } } } },
        { "overheated",
          { .gpus = { { WG_SIM_MI300X, .ailment = WG_SIM_OVERHEATED,
                        .ailing = { 0, 3600000 } } } } },
        { "reset_failed",
          { .gpus = { { WG_SIM_MI300X } },
            .events = { { WG_SIM_LOG_RESET, .at_ms = 9000 },
                        { WG_SIM_LOG_RESET_FAILED, .at_ms = 10000 } } } },
        { "gpu_lost",
          { .gpus = { { WG_SIM_MI300X, .ailment = WG_SIM_DEAD, .ailing = { 30000, 3600000 } } },
            .events = { { WG_SIM_LOG_FATAL_ERROR, .at_ms = 10000 },
                        { WG_SIM_LOG_LOST, .at_ms = 30000 } } } },
    };

    for (unsigned i = 0; i < WG_ARRAY_LEN(faults); i++) {
        struct wg_sim_scenario node = faults[i].node;

        node.gpus[0].board = 10 + i;
        node.gpus[0].busy = 0.9;
        for (unsigned boots = 1; boots <= 2; boots++) {
            struct wg_rig *rig = boot(state, node);

            restart_at(rig, 70000);
            restart_at(rig, 140000);
            assert_true(has_at(rig, 215000, faults[i].finding));
            assert_int_equal(has_at(rig, 215000, "repeat_failure"), boots == 2);
            wg_rig_scrape(rig);
            wg_assert_value(rig, boots, "gpu_incidents finding=%s", faults[i].finding);
            wg_rig_free(rig);
            assert_int_equal(is_out_after_a_reboot(state, 10 + i), boots == 2);
        }
    }
    assert_false(is_out_after_a_reboot(state, 1));
    assert_true(is_out_after_a_reboot(state, 10));
}

static void test_a_second_fault_in_one_boot_counts_after_the_gpu_was_seen_well(void **state)
{
    struct wg_rig *rig =
        boot(state,
             (struct wg_sim_scenario){
                 .gpus = { { WG_SIM_MI300X } },
                 .events = { { WG_SIM_LOG_RESET_FAILED, .at_ms = 10000, .every_ms = 60000 },
                             { WG_SIM_LOG_RESET_SUCCEEDED, .at_ms = 20000, .every_ms = 60000 } } });

    restart_at(rig, 30000);
    assert_false(has_at(rig, 65000, "repeat_failure"));
    assert_true(has_at(rig, 100000, "repeat_failure"));
    assert_int_equal(wg_store_clear(wg_receiver_store(rig->receiver), WG_GPU0, 1), 0);
    assert_false(has_at(rig, 100000, "repeat_failure"));
    assert_false(has_at(rig, 160000, "repeat_failure"));
    assert_true(has_at(rig, 220000, "repeat_failure"));
    wg_rig_free(rig);
}

static void test_a_reload_of_the_driver_or_a_hot_room_is_no_boards_fault(void **state)
{
    static const struct wg_sim_gpu hot = { WG_SIM_MI300X, .ailment = WG_SIM_OVERHEATED,
                                           .ailing = { 0, 3600000 } };
    const struct wg_sim_scenario nodes[] = {
        { .gpus = { { WG_SIM_MI300X, .life = { 0, 10000 } } } },
        { .gpus = { hot, hot } },
    };

    for (size_t i = 0; i < 2 * WG_ARRAY_LEN(nodes); i++) {
        struct wg_rig *rig = boot(state, nodes[i / 2]);

        wg_rig_run_until(rig, 80000);
        wg_assert_verdict(rig, "critical");
        wg_rig_free(rig);
    }
    assert_false(is_out_after_a_reboot(state, 0));
}

static void test_resets_under_three_jobs_warn_and_one_jobs_do_not(void **state)
{
    for (unsigned differ = 0; differ <= 1; differ++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
        const struct wg_sim_process jobs[] = {
            { .pid = 100,
              .comm = "SECRET",
              .cgroup = differ ? NULL : WG_SIM_SLURM_JOB(7),
              .first_job = 20 * differ,
              .copies = 3,
              .stagger_ms = 100000,
              .life = { 0, 40000 },
              .work = { { WG_SIM_COMPUTE, .load = 0.1 } } },
        };
        struct wg_rig *rig = boot(
            state,
            (struct wg_sim_scenario){
                .gpus = { { WG_SIM_MI210, .board = differ, .reset = { 20000, 8000, 100000 } } },
                .kernel = differ ? WG_SIM_LINUX_7_3 : WG_SIM_LINUX_6_1,
                .events = { { WG_SIM_LOG_VM_FAULT, .pid = 100, .at_ms = 18000 },
                            { WG_SIM_LOG_RING_TIMEOUT, .pid = 100, .at_ms = 19000 } },
                WG_SIM_PROCESSES(jobs) });

        restart_at(rig, 60000);
        assert_false(has_at(rig, 190000, "repeated_resets"));
        restart_at(rig, 250000);
        assert_int_equal(has_at(rig, 260000, "repeated_resets"), differ);
        wg_rig_scrape(rig);
        wg_assert_value(rig, 3, "gpu_incidents finding=gpu_reset");

        assert_int_equal(wg_boards_write(wg_receiver_store(rig->receiver), WG_GPU0, &text), 0);
        wg_buffer_add(&text, "", 1);
        assert_true(strstr(text.data, "GPU reset begin") && strstr(text.data, " timeout"));
        assert_true(!strstr(text.data, "SECRET") && !strstr(text.data, "slurm"));
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WG_FIXTURE_TEST(test_each_kind_of_fault_counts_once_in_a_boot_and_twice_in_two),
        WG_FIXTURE_TEST(test_a_second_fault_in_one_boot_counts_after_the_gpu_was_seen_well),
        WG_FIXTURE_TEST(test_a_reload_of_the_driver_or_a_hot_room_is_no_boards_fault),
        WG_FIXTURE_TEST(test_resets_under_three_jobs_warn_and_one_jobs_do_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
