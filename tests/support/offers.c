#include "tests/support/offers.h"

static bool allows_registers(const struct wg_sim_scenario *scenario, const struct wg_config *config,
                             const struct wg_sim_gpu_truth *gpu)
{
    uint32_t target = gpu->gfx_target;
    bool safe =
        target == 90006 || target == 90008 || target == 90010 || target == 90402 || target == 90500;

    /* Linux 6.1 has no file that tells a Radeon from its virtual function. */
    safe |= scenario->no_gfxoff && target >= 100000 && target < 120500 &&
            scenario->kernel != WG_SIM_LINUX_6_1;

    return target != 0 && !gpu->virtual_function &&
           (config->registers == WG_REGISTERS_ALL ||
            (config->registers == WG_REGISTERS_SAFE && safe));
}

bool wg_shares_its_gpu(const struct wg_sim *sim, unsigned gpu)
{
    const struct wg_sim_gpu *plan = &wg_sim_scenario_of(sim)->gpus[gpu];

    return plan->virtual_function && !plan->whole_gpu;
}

struct node {
    bool all_held;
    bool all_dumpable;
    bool rls_readable;
    bool mqds_readable;
};

static bool has_runlist(const struct wg_sim_scenario *scenario, const struct wg_sim_gpu *plan,
                        const struct wg_sim_gpu_truth *gpu)
{
    return scenario->sched_policy != 2 && gpu->gfx_target < 110000 && plan->chip != WG_SIM_HAWAII &&
           plan->chip != WG_SIM_TONGA;
}

static struct node one_shot(const struct wg_sim *sim, const struct wg_config *config)
{
    const struct wg_sim_scenario *scenario = wg_sim_scenario_of(sim);
    struct node node = { true, true, true, !wg_sim_mqds_may_overrun(sim, true) };

    for (unsigned i = 0; i < wg_sim_gpu_count(sim); i++) {
        struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(sim, i);

        if (!gpu.bound || gpu.gfx_target == 0)
            continue;
        node.all_held &= !gpu.partitionable || gpu.holders > 0 || gpu.held_by_global_lock;
        node.all_dumpable &=
            allows_registers(scenario, config, &gpu) && !gpu.has_gfxoff && !gpu.resetting;
        node.rls_readable &= scenario->gpus[i].can_suspend && !gpu.in_use
                                 ? !has_runlist(scenario, &scenario->gpus[i], &gpu)
                                 : !wg_shares_its_gpu(sim, i) && !gpu.resetting;
        node.mqds_readable &=
            gpu.gfx_target >= 90000 && !wg_shares_its_gpu(sim, i) && !gpu.resetting;
    }
    return node;
}

struct wg_offers wg_offers_of(const struct wg_sim *sim, const struct wg_config *config,
                              unsigned index)
{
    const struct wg_sim_scenario *scenario = wg_sim_scenario_of(sim);
    const struct wg_sim_gpu *plan = &scenario->gpus[index];
    struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(sim, index);
    struct node node = one_shot(sim, config);

    bool newest = scenario->kernel == WG_SIM_LINUX_7_3;
    bool registers = allows_registers(scenario, config, &gpu) && !scenario->no_debugfs;
    bool own_file =
        registers && !plan->no_register_file && !(newest && plan->chip == WG_SIM_MI308X);

    struct wg_offers offers = {
        .exact_waves = own_file && config->registers == WG_REGISTERS_ALL && !gpu.has_occupancy_file,
        .slots_from_dump = registers && !own_file && node.all_dumpable && node.all_held,
        .verdict = has_runlist(scenario, plan, &gpu) && node.rls_readable && node.all_held &&
                   !scenario->no_debugfs,
        .iq_settings = own_file,
        .sdma = !wg_shares_its_gpu(sim, index),
        .pasid = !newest || !scenario->no_debugfs,
    };
    offers.waves =
        offers.exact_waves || (gpu.has_occupancy_file && !wg_shares_its_gpu(sim, index) &&
                               config->registers != WG_REGISTERS_OFF);
    offers.waves &= !(scenario->dkms == WG_SIM_DKMS_6_3_6 && gpu.partitionable);
    offers.sdma &= !((scenario->dkms || plan->old_firmware) && gpu.partitionable);
    offers.slots = own_file || offers.slots_from_dump;
    offers.owners = offers.slots && (offers.verdict || node.mqds_readable);
    offers.pasid &= scenario->dkms != WG_SIM_DKMS_6_12_12 || offers.verdict;
    return offers;
}
