#include "daemon/http/audience.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/http/privacy.h"
#include "wavegauge/log.h"
#include "wavegauge/socket_peer.h"

bool wg_audience_admits(const struct wg_audience *audience, const struct sockaddr *address)
{
    struct wg_networks networks = audience->options->allow;

    if (networks.count == 0)
        wg_networks_add(&networks, WG_PRIVATE_NETWORKS);
    return wg_networks_contain(&networks, address);
}

/* A site can change its mind while we run: by a remount, or with its first job. */
static bool jobs_are_private(struct wg_audience *audience, uint64_t now_ns)
{
    if (now_ns >= audience->next_check_ns) {
        const char *reason =
            wg_privacy_reason(audience->options->root, audience->options->allocations);

        if (reason && !audience->privacy_reason)
            wg_log(WG_LOG_INFO,
                   "jobs are private, since %s: to see them all, Prometheus needs a password, a "
                   "client certificate, or another machine's address in --web.allow",
                   reason);
        audience->privacy_reason = reason;
        audience->next_check_ns = now_ns + WG_SECOND;
    }
    return audience->privacy_reason != NULL;
}

bool wg_audience_restricts(struct wg_audience *audience, int fd, const struct sockaddr *address,
                           uint64_t now_ns, struct wg_viewer *ret)
{
    const struct wg_http_options *options = audience->options;

    if (!options->is_local && !jobs_are_private(audience, now_ns))
        return false;

    ret->uid = WG_NO_UID;
    int r = wg_socket_peer_uid(fd, &ret->uid);
    if (r == 0)
        return ret->uid != 0 && ret->uid != geteuid();

    /* The default networks include the login nodes, so only the operator's own list earns trust. */
    bool is_remote = r == -ENOENT && !options->is_local && !wg_address_is_loopback(address);
    return !is_remote || options->allow.count == 0;
}
