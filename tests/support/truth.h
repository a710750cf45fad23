/* Compares what is served with the simulator's truth. */
#pragma once

#include "tests/support/rig.h"

/* Scrapes, and fails the test unless:
 * - each value is exactly what was true when the sampler stepped, no longer ago than its period;
 * - each value that the node offers is there, unless the node has just changed;
 * - a partition's totals are the sums over its workloads, and over its processes.
 * For the default periods, with no faults. Returns how many values it found true. */
size_t wg_assert_truth(struct wg_rig *rig);

/* Checks only the sums, on the latest scrape. They hold under any fault. */
void wg_assert_sums(const struct wg_rig *rig);
