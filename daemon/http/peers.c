#include "daemon/http/peers.h"

#include <assert.h>
#include <poll.h>
#include <sys/socket.h>

#include "wavegauge/log.h"

static void drop(struct wg_peers *peers, struct wg_peer *peer, const char *reason)
{
    /* With a reset, the kernel does not go on holding what the peer has not read. */
    static const struct linger reset = { .l_onoff = 1 };

    wg_log(WG_LOG_DEBUG, "closing a connection: %s", reason);
    if (peer->phase == WG_PEER_READING)
        setsockopt(peer->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
    shutdown(peer->fd, SHUT_RDWR);

    peer->phase = WG_PEER_DROPPED;
    peers->count--;
}

/* Neither kind can push the other out altogether: a scraper keeps its connection through a flood
 * of silent ones, and a newcomer has time to ask among idle ones that were served. */
static void evict_one(struct wg_peers *peers)
{
    struct wg_peer *oldest[2] = { NULL, NULL }; /* by whether it was served */
    size_t unserved = 0;
    struct wg_peer *peer;

    LIST_FOREACH(peer, &peers->list, link)
    {
        if (peer->phase == WG_PEER_DROPPED)
            continue;
        if (!oldest[peer->served] || peer->since_ns <= oldest[peer->served]->since_ns)
            oldest[peer->served] = peer;
        unserved += !peer->served;
    }

    peer = oldest[unserved < peers->count / 2];
    if (peer)
        drop(peers, peer, "too many are open");
}

void wg_peers_add(struct wg_peers *peers, struct wg_peer *peer, int fd, uint64_t now_ns)
{
    if (peers->count >= (peers->local ? WG_HTTP_MAX_LOCAL_CONNECTIONS : WG_HTTP_MAX_CONNECTIONS))
        evict_one(peers);

    *peer = (struct wg_peer){ .fd = fd, .phase = WG_PEER_REQUESTING, .since_ns = now_ns };
    LIST_INSERT_HEAD(&peers->list, peer, link);
    peers->count++;
}

void wg_peers_remove(struct wg_peers *peers, struct wg_peer *peer)
{
    assert(peers->reply_bytes >= peer->reply_bytes);
    LIST_REMOVE(peer, link);
    peers->reply_bytes -= peer->reply_bytes;
    if (peer->phase != WG_PEER_DROPPED)
        peers->count--;
}

void wg_peers_advance(struct wg_peers *peers, struct wg_peer *peer, enum wg_peer_phase phase,
                      size_t reply_bytes, uint64_t now_ns)
{
    peers->reply_bytes = peers->reply_bytes - peer->reply_bytes + reply_bytes;
    peer->reply_bytes = reply_bytes;
    peer->since_ns = now_ns;
    if (peer->phase != WG_PEER_DROPPED)
        peer->phase = phase;
}

bool wg_peers_have_room_for_reply(const struct wg_peers *peers)
{
    return peers->reply_bytes < WG_HTTP_MAX_REPLY_BYTES;
}

void wg_peers_expire(struct wg_peers *peers, uint64_t now_ns)
{
    bool crowded = peers->reply_bytes >= WG_HTTP_MAX_REPLY_BYTES / 2;
    uint64_t reply_ns = crowded ? WG_HTTP_CROWDED_REPLY_NS : WG_HTTP_REPLY_NS;
    struct wg_peer *peer;

    LIST_FOREACH(peer, &peers->list, link)
    {
        uint64_t request_ns = peer->served ? WG_HTTP_NEXT_REQUEST_NS : WG_HTTP_FIRST_REQUEST_NS;

        if (peer->phase == WG_PEER_REQUESTING && now_ns >= peer->since_ns + request_ns)
            drop(peers, peer, "no request came in time");
        else if (peer->phase == WG_PEER_READING && now_ns >= peer->since_ns + reply_ns)
            drop(peers, peer, "the reply was not read in time");
    }
}

bool wg_peers_any_writable(const struct wg_peers *peers)
{
    for (const struct wg_peer *peer = LIST_FIRST(&peers->list); peer;
         peer = LIST_NEXT(peer, link)) {
        if (peer->phase == WG_PEER_READING && poll(&(struct pollfd){ peer->fd, POLLOUT }, 1, 0) > 0)
            return true;
    }
    return false;
}

bool wg_peers_have_short_deadline(const struct wg_peers *peers)
{
    for (const struct wg_peer *peer = LIST_FIRST(&peers->list); peer;
         peer = LIST_NEXT(peer, link)) {
        if (peer->phase != WG_PEER_DROPPED && (peer->phase != WG_PEER_REQUESTING || !peer->served))
            return true;
    }
    return false;
}
