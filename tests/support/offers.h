/* Says which values a simulated GPU should offer, which is docs/support.md as code. It works from
 * the simulator's truth, without asking the gates. */
#pragma once

#include "sim/simulator.h"
#include "wavegauge/config.h"

struct wg_offers {
    bool waves;
    bool exact_waves;
    bool slots;
    bool slots_from_dump;
    bool owners;
    bool verdict;
    bool iq_settings;
    bool sdma;
    bool pasid;
};

/* This holds at the simulator's present time, for a GPU that is in use and not resetting. */
struct wg_offers wg_offers_of(const struct wg_sim *sim, const struct wg_config *config,
                              unsigned index);

/* Returns true for a virtual function that has no sensors, and so no reset probe. */
bool wg_shares_its_gpu(const struct wg_sim *sim, unsigned gpu);
