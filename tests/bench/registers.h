#pragma once

#include "sim/simulator.h"

/* Samples the node for a second, and writes each register that was read into the amdgpu_regs2 files
 * below the working directory, as banks.h lays them out. */
int record_registers(struct wg_sim *sim);
