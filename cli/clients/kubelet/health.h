/* Tells AMD's device plugin which GPUs the daemon has found sick, and goes on saying so until it
 * finds them well. The sick ones are also kept in a file, SOCKET.unhealthy. */
#pragma once

#include "cli/clients/connection/client.h"

#define WG_HEALTH_SOCKET "/var/lib/amd-metrics-exporter/amdgpu_device_metrics_exporter_grpc.socket"

/* The plugin waits 5 s, and an answer takes two requests to the daemon. */
#define WG_HEALTH_REQUEST_TIMEOUT_NS (2 * WG_SECOND)

struct wg_health_options {
    const char *socket;
    const char *root;
    struct wg_client *daemon;
    int stop_fd;
};

/* Returns once `stop_fd` is readable. */
void wg_health_serve(const struct wg_health_options *options);
