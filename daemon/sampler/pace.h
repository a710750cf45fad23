/* When runs fall due, and how far their periods are stretched. Pure arithmetic. */
#pragma once

#include "wavegauge/base.h"

#define WG_LONGEST_STRETCH 10

/* The next multiple of the period after `origin_ns`, passing over one that is about to come.
 * On such a grid, the tasks of a thread share their wake-ups. */
uint64_t wg_pace_next(uint64_t origin_ns, uint64_t now_ns, uint64_t period_ns);

/* A random instant of the next period, so that samples cannot fall into step with a job's own
 * rhythm. It is the same for all threads, whose timers then expire together. */
uint64_t wg_pace_next_jittered(uint64_t origin_ns, uint64_t now_ns, uint64_t period_ns);

/* By how much periods must grow for a load to fit in `share`. All three are in cores. */
unsigned wg_pace_stretch(double stretchable_load, double fixed_load, double share);
