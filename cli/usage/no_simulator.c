/* Takes the simulator's place in a build with WG_DEMO=OFF: it has no scenario. */
#include <errno.h>

#include "wavegauge/sim.h"

int wg_sim_open(const char *scenario, struct wg_io *machine, struct wg_io **ret)
{
    (void)scenario;
    (void)ret;
    wg_io_free(machine);
    return -ENOENT;
}

const char *wg_sim_scenario_name(size_t index)
{
    (void)index;
    return NULL;
}

const char *wg_sim_scenario_summary(size_t index)
{
    (void)index;
    return NULL;
}
