/* Starts a daemon on a simulated node for --demo. It exits with the client, even on a crash. */
#pragma once

#include <sys/types.h>

#include "wavegauge/base.h"

struct wg_demo_daemon {
    pid_t pid; /* 0 unless it was started */
    char url[32];
};

/* Returns 0 or a negative errno. The daemon's port is already open when this returns. */
int wg_demo_daemon_start(const char *scenario, struct wg_demo_daemon *ret);

void wg_demo_daemon_stop(const struct wg_demo_daemon *daemon);
