/* Holds a list of IP networks, as --web.allow gives it. The list is plain data that its caller
 * owns, and all zeroes is an empty one. */
#pragma once

#include <netinet/in.h>

#include "wavegauge/base.h"

#define WG_MAX_NETWORKS 64

/* Loopback, link-local, the private ranges, and the range that carriers and overlays share. */
#define WG_PRIVATE_NETWORKS                                                                        \
    "127.0.0.0/8,::1,169.254.0.0/16,fe80::/10,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7,"   \
    "100.64.0.0/10"

struct wg_networks {
    struct wg_network {
        struct in6_addr address; /* an IPv4 address is kept in its mapped form, ::ffff:A.B.C.D */
        unsigned prefix_bits;
    } items[WG_MAX_NETWORKS];
    size_t count;
};

/* Appends a list such as "10.1.0.0/16,2001:db8::5". Returns false if it is malformed or too long.
 */
bool wg_networks_add(struct wg_networks *networks, const char *text);

/* An IPv4 client matches only IPv4 networks, whichever family of socket it arrived on. */
bool wg_networks_contain(const struct wg_networks *networks, const struct sockaddr *address);

bool wg_address_is_loopback(const struct sockaddr *address);
