#pragma once

#include "tests/support/rig.h"

/* Ends the daemon, lets the node go on without it for a while, and starts a new one. */
void wg_rig_restart(struct wg_rig *rig, uint64_t down_ms);
