/* The simulator's phases reach the daemon: a rank works, rests, waits in a collective and works. */
#include "tests/support/rig.h"

#define RESTING                                                                                    \
    {                                                                                              \
        20000, 40000                                                                               \
    }
#define WAITING                                                                                    \
    {                                                                                              \
        60000, 40000                                                                               \
    }

static void test_states_and_sensors_follow_the_phases(void **state)
{
    static const struct wg_sim_process rank[] = { {
        .pid = 100,
        .work = { { WG_SIM_COMPUTE, .load = 0.5, .backlog_packets = 12, .packets_per_second = 100,
                    .phases = { { RESTING }, { WAITING, .load = 0.03, .backlog_packets = 4 } } } },
    } };
    const struct wg_sim_scenario node = {
        .gpus = { { WG_SIM_MI300X, .busy = 1,
                    .phases = { { RESTING }, { WAITING, .busy = 1, .spinning = true } } } },
        WG_SIM_PROCESSES(rank),
    };
    static const struct {
        uint64_t ms;
        const char *state;
        double watts;
    } moments[] = { { 15000, "working", 750 },
                    { 55000, "idle", 135 },
                    { 95000, "stalled", 289 },
                    { 120000, "working", 750 } };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(moments); i++) {
        wg_rig_scrape_at(rig, moments[i].ms);
        wg_assert_value(rig, 1, "workload_state state=%s", moments[i].state);
        wg_assert_between(rig, moments[i].watts - 1, moments[i].watts + 1, "gpu_power_watts");
    }
    wg_assert_between(rig, 3700, 4000, "workload_dispatched_packets_total");
    wg_assert_between(rig, 43500, 47000, "gpu_energy_joules_total");
    wg_rig_free(rig);
}

static void test_a_lowered_power_cap_tells_a_spin_from_a_long_kernel_as_well(void **state)
{
    static const struct wg_sim_process rank[] = { {
        .pid = 100,
        .work = { { WG_SIM_COMPUTE, .load = 0.03, .backlog_packets = 4 } },
    } };

    (void)state;
    for (int spinning = 0; spinning <= 1; spinning++) {
        const struct wg_sim_scenario node = {
            .gpus = { { WG_SIM_MI300X, .busy = 1, .spinning = spinning,
                        .ailment = WG_SIM_LOW_POWER_CAP, .ailing = { 0, 60000 } } },
            WG_SIM_PROCESSES(rank),
        };
        struct wg_rig *rig = wg_rig_new(&node, NULL);

        wg_rig_scrape_at(rig, 40000);
        wg_assert_value(rig, 1, "workload_state state=%s", spinning ? "stalled" : "waiting");
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_states_and_sensors_follow_the_phases),
        cmocka_unit_test(test_a_lowered_power_cap_tells_a_spin_from_a_long_kernel_as_well),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
