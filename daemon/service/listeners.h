/* Opens and owns the listening TCP sockets, including those that systemd passes. */
#pragma once

#include <sys/socket.h>

#include "daemon/http/server.h"

#define WG_MAX_LISTENERS (WG_HTTP_MAX_LISTENERS / 2) /* of ours, and as many of systemd's */
#define WG_DEFAULT_LISTEN_ADDRESS ":10075"

struct wg_listen_options {
    const char *addresses[WG_MAX_LISTENERS];
    size_t count;
    bool require_activation;
};

/* It starts zeroed, except for `may_wait`. */
struct wg_listeners {
    int fds[WG_HTTP_MAX_LISTENERS]; /* none of them blocks */
    size_t count;

    bool may_wait; /* an address that is in use is no failure, and goes into `taken` */
    struct sockaddr_storage taken[WG_MAX_LISTENERS];
    size_t taken_count;
};

/* Checks the form alone: ":PORT", "HOST:PORT" or "[IPV6]:PORT". */
bool wg_listen_address_is_valid(const char *address);

/* Adopts the sockets that systemd passed and binds the given addresses. With neither, it binds the
 * default address. Logs the cause of a failure. Call wg_listeners_close whatever the outcome. */
int wg_listeners_open(const struct wg_listen_options *options, struct wg_listeners *listeners);

/* Returns a new socket if one of the addresses that were in use has become free, and otherwise -1.
 */
int wg_listeners_retry(struct wg_listeners *listeners);

void wg_listeners_close(struct wg_listeners *listeners);

/* Logs "listening on ADDRESS:PORT" for each. */
void wg_listeners_announce(const struct wg_listeners *listeners);
