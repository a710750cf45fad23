/* --demo and --demo.scenario: all that the commands know of the simulator, which a build may lack.
 */
#pragma once

#include "cli/usage/flags.h"
#include "wavegauge/problem.h"

/* Their settings are one `const char *`: the scenario's name, left alone without either flag. */
extern const struct wg_flag wg_demo_flags[];

/* Refuses a scenario if this build has no simulator. Accepts NULL. */
int wg_demo_check(const char *scenario, struct wg_problem *ret_problem);

void wg_demo_print_scenarios(void);
