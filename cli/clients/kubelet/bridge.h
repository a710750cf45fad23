/* The two threads of the bridge to Kubernetes. Each borrows the struct, which neither changes, and
 * returns once `stop_fd` is readable. */
#pragma once

#include "cli/clients/connection/client.h"

struct wg_bridge {
    const char *root, *directory, *kubelet_socket;
    const char *health_socket; /* It is NULL while the health service is off, and so is `daemon`. */
    struct wg_client *daemon;
    uint64_t interval_ns;
    int stop_fd;
};

/* Keeps the files pod-UID.json of the allocation directory in step with the kubelet, and leaves all
 * other files alone. They stay until they expire, because the end of the bridge ends no pod. */
void wg_watch_kubelet(const struct wg_bridge *options);

/* Tells AMD's device plugin which GPUs the daemon has found sick, and goes on saying so until it
 * finds them well. The sick ones are also kept in a file, SOCKET.unhealthy. */
void wg_health_serve(const struct wg_bridge *options);
