#include "cli/usage/demo.h"

#include <string.h>

#include "cli/usage/command_line.h"
#include "wavegauge/sim.h"

static bool has_simulator(void)
{
    return wg_sim_scenario_name(0) != NULL;
}

static bool set_demo(void *field, const char *value)
{
    const char **scenario = field;

    (void)value;
    if (!*scenario)
        *scenario = WG_SIM_DEFAULT_SCENARIO;
    return true;
}

static bool set_scenario(void *field, const char *value)
{
    *(const char **)field = value;
    for (size_t i = 0; wg_sim_scenario_name(i); i++) {
        if (strcmp(value, wg_sim_scenario_name(i)) == 0)
            return true;
    }
    return !has_simulator(); /* wg_demo_check has the better message for that */
}

const struct wg_flag wg_demo_flags[] = {
    {
        .name = "--demo",
        .help = "use a simulated node instead of this one",
        .set = set_demo,
    },
    {
        .name = "--demo.scenario",
        .value = "NAME",
        .help = "which simulated node; implies --demo",
        .expected = "one of the scenarios that --help-long lists",
        .set = set_scenario,
    },
    { 0 },
};

int wg_demo_check(const char *scenario, struct wg_problem *ret_problem)
{
    if (scenario && !has_simulator())
        return wg_problem_set(ret_problem,
                              "--demo: this build has no simulator; it was made with WG_DEMO=OFF");
    return 0;
}

void wg_demo_print_scenarios(void)
{
    if (has_simulator())
        puts("\nScenarios, for --demo.scenario:");
    for (size_t i = 0; wg_sim_scenario_name(i); i++)
        wg_help_print_name(wg_sim_scenario_name(i), wg_sim_scenario_summary(i));
}
