/* The flags --demo and --demo.scenario. They also work in a build without the simulator. */
#pragma once

#include "cli/usage/flags.h"
#include "wavegauge/problem.h"

/* These flags set one `const char *` to the scenario's name. */
extern const struct wg_flag wg_demo_flags[];

/* Refuses a scenario if this build has no simulator. Accepts NULL. */
int wg_demo_check(const char *scenario, struct wg_problem *ret_problem);

void wg_demo_print_scenarios(void);
