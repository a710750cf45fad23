/* Opens the simulated node behind --demo. The caller owns the io table that it gets. */
#pragma once

#include "wavegauge/io.h"

#define WG_SIM_DEFAULT_SCENARIO "demo"

/* Plays a named scenario in real time, from now. Takes over `machine`, a second io table that
 * serves the absolute paths. Returns -ENOENT for an unknown name. */
int wg_sim_open(const char *scenario, struct wg_io *machine, struct wg_io **ret);

/* Both return NULL past the last scenario. */
const char *wg_sim_scenario_name(size_t index);
const char *wg_sim_scenario_summary(size_t index);
