/* Keeps the files pod-UID.json of the allocation directory in step with the kubelet. It leaves all
 * other files alone. */
#pragma once

#include "wavegauge/base.h"

struct wg_watch_options {
    const char *root;
    const char *kubelet_socket;
    const char *directory;
    uint64_t interval_ns;
    int stop_fd;
};

/* Returns once `stop_fd` is readable. The files stay until they expire, because the end of the
 * bridge does not end the pods. */
void wg_watch_kubelet(const struct wg_watch_options *options);
