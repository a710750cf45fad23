/* The listening sockets: our own, or those that systemd passes. */
#pragma once

#include "wavegauge/base.h"

#define WG_MAX_LISTENERS 16
#define WG_DEFAULT_LISTEN_ADDRESS ":10075"

struct wg_listen_options {
    const char *addresses[WG_MAX_LISTENERS];
    size_t count;
    bool require_activation;
};

struct wg_listeners {
    int fds[2 * WG_MAX_LISTENERS]; /* none of them blocks */
    size_t count;
};

/* Checks the form alone: ":PORT", "HOST:PORT" or "[IPV6]:PORT". */
bool wg_listen_address_is_valid(const char *address);

/* Adopts the sockets that systemd passed and binds the given addresses. With neither, it binds the
 * default address. Logs the cause of a failure. */
int wg_listeners_open(const struct wg_listen_options *options, struct wg_listeners *ret);

void wg_listeners_close(struct wg_listeners *listeners);

/* Logs "listening on ADDRESS:PORT" for each. */
void wg_listeners_announce(const struct wg_listeners *listeners);
