/* The daemon: the sampler in a child process, and the server in this one. */
#pragma once

#include "daemon/http/server.h"
#include "daemon/service/listeners.h"
#include "wavegauge/config.h"
#include "wavegauge/io.h"

struct wg_service_options {
    struct wg_listen_options listen;
    struct wg_http_options http;
    struct wg_config config;
    const char *local_socket; /* or NULL */
    const char *state_path;   /* or NULL, to keep nothing across a restart */
    const char *user;         /* or NULL, to stay who we are */

    const char *root;     /* or NULL, for the machine's own */
    const char *scenario; /* NULL unless the node is simulated */
};

/* Serves until told to stop, logs any failure, and returns the exit status. It forks,
 * so no thread may exist yet, and it drops this process's privileges. */
int wg_service_run(struct wg_io *io, const struct wg_service_options *options);
