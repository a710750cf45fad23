/* The daemon's sampler and stages inside a command's own process, with its caller's rights and no
 * socket. The same gates apply. */
#pragma once

#include "daemon/receiver/receiver.h"

/* Starts to sample, on threads that block all signals, and returns the receiver to poll. A read
 * cannot be interrupted, so nothing is stopped or freed: `io` and `config` must last until the
 * process exits. It raises the process's limit on descriptors. */
int wg_pipeline_start(struct wg_io *io, const struct wg_config *config, struct wg_receiver **ret);

/* Polls until every collector has run once, or for `patience_ns`. The model's `ready` tells which.
 * That takes a second scan of the processes, and so one period of the queues. */
const struct wg_output *wg_pipeline_await(struct wg_receiver *receiver, uint64_t patience_ns);
