/* Keeps the allocation directory in step with the kubelet. */
#pragma once

#include "wavegauge/base.h"

struct wg_watch_options {
    const char *root;
    const char *kubelet_socket;
    const char *directory;
    uint64_t interval_ns;
    int stop_fd;
};

/* Returns once `stop_fd` is readable, having removed its files. */
void wg_watch_kubelet(const struct wg_watch_options *options);
