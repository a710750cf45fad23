/* The daemon: the sampler in a child process, and the server in this one. */
#pragma once

#include "daemon/options.h"

/* Serves until told to stop, and returns the exit status, having said what went wrong. It forks,
 * so no thread may exist yet, and it drops this process's privileges. */
int wg_service_run(struct wg_io *io, const struct wg_options *options);
