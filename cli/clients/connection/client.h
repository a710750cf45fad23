/* Asks wavegauge or Prometheus for JSON. Each problem is one line that names its cause. */
#pragma once

#include <jansson.h>

#include "wavegauge/problem.h"

#define WG_CLIENT_DEFAULT_SOCKET "/run/wavegauge/api.sock"
#define WG_CLIENT_DEFAULT_PORT "10075"

struct wg_client;

struct wg_client_options {
    const char *url;         /* NULL tries the local socket, and then the port on this machine */
    const char *config_file; /* or NULL */
    const char *scenario;    /* or NULL; the client starts its own daemon on this simulated node */
    uint64_t timeout_ns;     /* for each request; 0 means 4 s */
};

/* Returns the part of the URL that names a socket file, or NULL if it is a network address. */
const char *wg_url_socket_path(const char *url);

/* Borrows the options' strings. Connects to nothing, but waits until a demo is ready. */
int wg_client_new(const struct wg_client_options *options, struct wg_client **ret,
                  struct wg_problem *ret_problem);

/* For WG_CLEANUP. Accepts a pointer to NULL. */
void wg_client_freep(struct wg_client **client);

/* `query` is NULL, or names and values in turn and then NULL; they are escaped here. The reply is
 * an object whose string values are safe for a terminal. Returns 0, -ENOENT for a 404,
 * -ECONNREFUSED if no daemon is at the default addresses, -ECANCELED or -EINVAL, each with a
 * problem. A query that is too long for a URL goes as the form of a POST.
 */
int wg_client_get(struct wg_client *client, const char *path, const char *const *query,
                  json_t **ret, struct wg_problem *ret_problem);

/* Like wg_client_get, but a POST without a body, and it never falls back to the port. The caller
 * escapes the path. */
int wg_client_post(struct wg_client *client, const char *path, json_t **ret,
                   struct wg_problem *ret_problem);

/* Returns the address of the last request, without any password. */
const char *wg_client_address(const struct wg_client *client);

/* Describes a reply that lacks what the caller needs, and returns -EINVAL. */
int wg_client_refuse_reply(const struct wg_client *client, struct wg_problem *ret_problem);

/* `go_on` is called many times a second while a request waits. False cancels the request. */
void wg_client_while_waiting(struct wg_client *client, bool (*go_on)(void *), void *context);
