/* The HTTP server, which runs libmicrohttpd on the caller's event loop and thread. */
#pragma once

#include "daemon/http/networks.h"

#define WG_HTTP_MAX_LISTENERS 32

struct sd_event;
struct wg_http;
struct wg_receiver;

struct wg_http_options {
    const char *telemetry_path;
    const char *config_file;  /* or NULL */
    struct wg_networks allow; /* empty for the default, which is the private networks */
    bool disable_api;
    bool open_probes;
    bool is_local; /* it serves a socket file, where the kernel says who each client is */

    const char *root, *allocations; /* --path.rootfs and --path.allocations, or NULL */
};

/* Borrows all three, and reads the web configuration. Logs the cause of a failure. */
int wg_http_new(struct sd_event *loop, struct wg_receiver *receiver,
                const struct wg_http_options *options, struct wg_http **ret);

/* Accepts NULL. */
void wg_http_free(struct wg_http *http);

/* Borrows one more listening socket, which must not block. */
int wg_http_listen(struct wg_http *http, int fd);

/* Reads the web configuration again. If that fails the old one stays. Logs the outcome. */
void wg_http_reload(struct wg_http *http);

/* Warns if a file that was read at the start cannot be read now that privileges are gone. */
void wg_http_warn_of_unreadable_files(const struct wg_http *http);

/* Reloads files that have changed, and closes connections whose time is up. Call it every few
 * seconds. */
void wg_http_tick(struct wg_http *http);
