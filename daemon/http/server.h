/* The HTTP server: libmicrohttpd on the service's event loop. For that loop's thread only. */
#pragma once

#include "wavegauge/problem.h"

struct sd_event;
struct wg_http;
struct wg_receiver;

struct wg_http_options {
    const char *telemetry_path;
    const char *config_file; /* or NULL */
    bool disable_api;
    bool open_probes;
};

/* Borrows all three, and reads the web configuration. Logs the cause of a failure. */
int wg_http_new(struct sd_event *loop, struct wg_receiver *receiver,
                const struct wg_http_options *options, struct wg_http **ret);

/* A second server, for the local socket: the whole API in plain HTTP, with no password. While the
 * port is restricted, it answers only root and our own user. It borrows `port`. */
int wg_http_new_local(const struct wg_http *port, struct wg_http **ret);

/* Whether the API is off, or needs a password or a certificate. */
bool wg_http_is_restricted(const struct wg_http *http);

/* Accepts NULL. */
void wg_http_free(struct wg_http *http);

/* Call once. Borrows the listening sockets, which must not block. */
int wg_http_listen(struct wg_http *http, const int *fds, size_t count);

/* Reads the web configuration again. If that fails the old one stays. Logs the outcome. */
void wg_http_reload(struct wg_http *http);

/* Whether a reload is due. Call it every few seconds. */
bool wg_http_files_have_changed(struct wg_http *http);

/* Warns if a reload would fail for want of the privileges that the start had. */
void wg_http_point_out_forbidden_files(const struct wg_http *http);

/* Closes the connections whose time is up. Call it every few seconds. */
void wg_http_expire(struct wg_http *http);
