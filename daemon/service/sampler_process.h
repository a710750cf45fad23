/* Starts, reaps and stops the sampler's process. The caller owns the child until one of these has
 * reaped or stopped it, and must keep SIGCHLD blocked throughout. */
#pragma once

#include "daemon/service/listeners.h"
#include "wavegauge/config.h"
#include "wavegauge/io.h"
#include "wavegauge/rings.h"

/* Forks, so no thread may exist yet. The child closes its copy of the listeners. */
int wg_sampler_process_start(struct wg_io *io, const struct wg_config *config,
                             struct wg_rings *rings, struct wg_listeners *listeners, pid_t *ret);

/* If it has ended, logs how, and returns true. Its pid must not be used after that. */
bool wg_sampler_process_reap(pid_t pid);

/* Kills it, and waits only briefly: a thread that is stuck in the driver cannot die. */
void wg_sampler_process_stop(pid_t pid);
