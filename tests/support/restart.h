#pragma once

#include "tests/support/rig.h"

/* Ends the daemon, lets the node go on without it for a while, and starts a new one. */
void wg_rig_restart(struct wg_rig *rig, uint64_t down_ms);

/* Gives the daemon a store in this directory, and waits until it has been read. Call it before the
 * first run, and after each restart. */
void wg_rig_open_store(struct wg_rig *rig, const char *directory);
