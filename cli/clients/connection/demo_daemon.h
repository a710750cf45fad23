/* A daemon of the client's own, on a simulated node. It ends with the client, however that ends. */
#pragma once

#include <sys/types.h>

#include "wavegauge/base.h"

struct wg_demo_daemon {
    pid_t pid; /* 0 unless it was started */
    char url[32];
};

/* Returns 0 or a negative errno. It may be asked at once, since its port is open already. */
int wg_demo_daemon_start(const char *scenario, struct wg_demo_daemon *ret);

void wg_demo_daemon_stop(const struct wg_demo_daemon *daemon);
