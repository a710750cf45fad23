/* Who is connected, for how long, and who must go. It enforces the limits of limits.h on time,
 * connections and unsent replies. It ends a connection by shutting its socket down, which the HTTP
 * library then finds closed like any other. */
#pragma once

#include <sys/queue.h>

#include "daemon/http/limits.h"

enum wg_peer_phase {
    WG_PEER_ASKING,   /* it has no request that is being answered */
    WG_PEER_CHECKING, /* it waits for our check of its password */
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

/* At the limit another peer makes way, so that those who hold connections cannot keep others out:
 * of the served and the unserved, the larger group loses the one that has waited longest. */
void wg_peers_add(struct wg_peers *peers, struct wg_peer *peer, int fd, uint64_t now_ns);
void wg_peers_remove(struct wg_peers *peers, struct wg_peer *peer);

/* `reply_bytes` is the memory that it holds in this phase. A dropped peer stays dropped. */
void wg_peers_advance(struct wg_peers *peers, struct wg_peer *peer, enum wg_peer_phase phase,
                      size_t reply_bytes, uint64_t now_ns);

bool wg_peers_have_room_for_reply(const struct wg_peers *peers);

void wg_peers_expire(struct wg_peers *peers, uint64_t now_ns);

/* Whether any that is owed a reply has room for more of it. */
bool wg_peers_can_take_more(const struct wg_peers *peers);

/* Whether any has a limit of seconds running, and not the long one between requests. */
bool wg_peers_are_in_a_hurry(const struct wg_peers *peers);
