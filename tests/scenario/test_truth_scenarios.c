/* Every named scenario, through one whole cycle: what is served is the simulator's truth, and no
 * harm is done. */
#include "tests/support/truth.h"

/* No multiple of any period, so that checks fall at every phase. */
#define FIRST_CHECK_MS 2020
#define CHECK_EVERY_MS 3370
#define CYCLE_MS 64000

/* One of each generation. */
static const enum wg_sim_chip generations[] = {
    WG_SIM_KAVERI, WG_SIM_POLARIS10, WG_SIM_MI210,  WG_SIM_MI300X,  WG_SIM_NAVI10,
    WG_SIM_NAVI21, WG_SIM_NAVI31,    WG_SIM_NAVI48, WG_SIM_GC_12_1,
};

static void play(const struct wg_sim_scenario *scenario, enum wg_registers registers,
                 uint64_t until_ms, uint64_t every_ms)
{
    struct wg_config config = wg_config_default();
    size_t found = 0;

    config.registers = registers;
    struct wg_rig *rig = wg_rig_new(scenario, &config);
    for (uint64_t ms = FIRST_CHECK_MS; ms <= until_ms; ms += every_ms) {
        wg_rig_run_until(rig, ms);
        found += wg_assert_truth(rig);
    }

    assert_true(found > 0 || wg_sim_gpu_count(rig->sim) == 0);
    assert_int_equal(wg_scrape_sum(&rig->scrape, "collector_dropped_runs_total"), 0);
    if (wg_scrape_sum(&rig->scrape, "collector_errors_total") != 0)
        fail_msg("%s: a collector failed:\n%s", rig->name, rig->log);
    wg_rig_free(rig);
}

static bool can_run(const struct wg_sim_scenario *scenario)
{
    struct wg_sim *sim;

    if (wg_sim_new(scenario, WG_SIM_VIRTUAL_TIME, &sim) < 0)
        return false;
    wg_io_free(wg_sim_io(sim));
    return true;
}

/* A node on which nothing begins or ends needs only one look. */
static bool changes(const struct wg_sim_scenario *scenario)
{
    uint64_t spans = 0;

    for (const struct wg_sim_gpu *gpu = scenario->gpus; gpu < scenario->gpus + WG_SIM_MAX_GPUS;
         gpu++)
        spans |= gpu->life.for_ms | gpu->reset.for_ms | gpu->repartition.for_ms;
    for (size_t i = 0; i < scenario->process_count; i++) {
        const struct wg_sim_process *process = &scenario->processes[i];

        spans |= process->life.for_ms | process->evicted.for_ms;
        for (size_t j = 0; j < WG_SIM_MAX_WORK; j++)
            spans |= process->work[j].life.for_ms | process->work[j].stall.for_ms;
    }
    return spans != 0;
}

static bool is_large(const struct wg_sim_scenario *scenario)
{
    return scenario->gpus[2].chip != WG_SIM_NO_CHIP;
}

static void test_each_scenario_as_it_is(void **state)
{
    const struct wg_sim_scenario *scenario;

    (void)state;
    for (size_t i = 0; (scenario = wg_sim_scenario_at(i)); i++)
        play(scenario, WG_REGISTERS_SAFE, changes(scenario) ? CYCLE_MS : FIRST_CHECK_MS,
             CHECK_EVERY_MS);
}

static void test_each_scenario_on_each_generation_and_kernel(void **state)
{
    const struct wg_sim_scenario *original;
    unsigned played = 0;

    (void)state;
    for (size_t i = 0; (original = wg_sim_scenario_at(i)); i++) {
        if (is_large(original) || original->gpus[0].chip == WG_SIM_NO_CHIP ||
            original->gpus[0].chip >= WG_SIM_GAUDI)
            continue;

        for (size_t j = 0; j < WG_ARRAY_LEN(generations) * WG_SIM_KERNEL_COUNT; j++) {
            struct wg_sim_scenario scenario = *original;

            /* A GPU of another kind than the first is the scenario's point, and stays. */
            scenario.kernel = j % WG_SIM_KERNEL_COUNT;
            for (size_t gpu = 0; gpu < 2; gpu++)
                if (original->gpus[gpu].chip == original->gpus[0].chip ||
                    original->gpus[gpu].can_suspend)
                    scenario.gpus[gpu].chip = generations[j / WG_SIM_KERNEL_COUNT];

            /* Only the default protects a guest that its PCI id does not give away. */
            bool is_guest = original->gpus[0].whole_gpu;
            if (can_run(&scenario)) {
                play(&scenario, is_guest ? WG_REGISTERS_SAFE : WG_REGISTERS_ALL,
                     changes(original) ? 36000 : FIRST_CHECK_MS, 2 * CHECK_EVERY_MS);
                played++;
            }
        }
    }
    assert_true(played > 300);
}

static void test_gaudi_on_each_kernel(void **state)
{
    struct wg_sim_scenario scenario = *wg_sim_scenario_find("gaudi");

    (void)state;
    for (scenario.kernel = 0; scenario.kernel < WG_SIM_KERNEL_COUNT; scenario.kernel++)
        play(&scenario, WG_REGISTERS_ALL, CYCLE_MS, CHECK_EVERY_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_scenario_as_it_is),
        cmocka_unit_test(test_each_scenario_on_each_generation_and_kernel),
        cmocka_unit_test(test_gaudi_on_each_kernel),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
