/* Tracks the open connections, and enforces the limits on time, connections and unsent replies. It
 * ends a connection by shutting its socket down, and the HTTP library then closes it. The caller
 * owns each peer. */
#pragma once

#include <sys/queue.h>

#include "wavegauge/base.h"

/* docs/configuration.md states the same figures. */

#define WG_HTTP_MAX_CONNECTIONS 512
#define WG_HTTP_MAX_LOCAL_CONNECTIONS 128 /* both together fit into 1,024 descriptors */
#define WG_HTTP_MAX_REQUEST_BYTES ((size_t)16 * 1024)

/* Each of these limits a whole phase, so that trickling bytes buys no time. */
#define WG_HTTP_FIRST_REQUEST_NS (10 * WG_SECOND)
#define WG_HTTP_REPLY_NS (30 * WG_SECOND)
#define WG_HTTP_NEXT_REQUEST_NS (120 * WG_SECOND)

/* This bounds all unsent replies together. Past half of it, slow readers get the shorter time. */
#define WG_HTTP_MAX_REPLY_BYTES ((size_t)32 * 1024 * 1024)
#define WG_HTTP_CROWDED_REPLY_NS (2 * WG_SECOND)

/* This bounds what the kernel buffers for one connection. */
#define WG_HTTP_MAX_UNSENT_BYTES (128 * 1024)

enum wg_peer_phase {
    WG_PEER_REQUESTING, /* it has no request that is being answered */
    WG_PEER_CHECKING,   /* it waits for our check of its password, or for the store */
    WG_PEER_READING,
    WG_PEER_DROPPED,
};

struct wg_peer {
    LIST_ENTRY(wg_peer) link;
    int fd;
    enum wg_peer_phase phase;
    uint64_t since_ns;
    size_t reply_bytes;
    bool served; /* it has had an answer other than a refusal */
};

/* All zeroes is an empty set. */
struct wg_peers {
    LIST_HEAD(, wg_peer) list;
    size_t count; /* without those that were dropped */
    size_t reply_bytes;
    bool local; /* on the local socket, where fewer are allowed */
};

/* At the limit another peer is dropped, so that held connections cannot keep a newcomer out. Of the
 * served and the unserved peers, the larger group loses the one that has waited longest. */
void wg_peers_add(struct wg_peers *peers, struct wg_peer *peer, int fd, uint64_t now_ns);
void wg_peers_remove(struct wg_peers *peers, struct wg_peer *peer);

/* `reply_bytes` is the memory that it holds in this phase. A dropped peer stays dropped. */
void wg_peers_advance(struct wg_peers *peers, struct wg_peer *peer, enum wg_peer_phase phase,
                      size_t reply_bytes, uint64_t now_ns);

bool wg_peers_have_room_for_reply(const struct wg_peers *peers);

void wg_peers_expire(struct wg_peers *peers, uint64_t now_ns);

/* Whether any peer that is reading a reply has room for more of it. */
bool wg_peers_any_writable(const struct wg_peers *peers);

/* Whether any peer has a deadline other than the long one between two requests. */
bool wg_peers_have_short_deadline(const struct wg_peers *peers);
