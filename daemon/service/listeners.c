#include "daemon/service/listeners.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "wavegauge/log.h"
#include "wavegauge/span.h"
#include "wavegauge/text.h"

struct endpoint {
    char host[NI_MAXHOST]; /* empty for every address */
    const char *port;
};

static bool split_address(const char *address, struct endpoint *ret)
{
    const char *colon = strrchr(address, ':');
    if (!colon)
        return false;

    uint64_t port;
    struct wg_span digits = wg_span_of(colon + 1);
    if (wg_span_take_u64(&digits, &port) < 0 || digits.size > 0 || port > UINT16_MAX)
        return false;

    struct wg_span host = { address, (size_t)(colon - address) };
    if (wg_span_skip(&host, "[")) {
        if (host.size < 2 || host.data[host.size - 1] != ']')
            return false;
        host.size--;
    } else if (memchr(host.data, ':', host.size)) {
        return false;
    }

    ret->port = colon + 1;
    return wg_span_copy(host, ret->host, sizeof(ret->host)) && !strpbrk(ret->host, "[]/ ");
}

bool wg_listen_address_is_valid(const char *address)
{
    struct endpoint endpoint;

    return split_address(address, &endpoint);
}

static int listen_on(const struct sockaddr_storage *address)
{
    const int on = 1;
    const int off = 0;

    WG_CLEANUP(wg_closep)
    int fd = socket(address->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;

    /* The IPv6 wildcard takes IPv4 too, whatever the system's default. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
        (address->ss_family == AF_INET6 &&
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) < 0) ||
        bind(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return -errno;
    return wg_steal_fd(&fd);
}

/* Uses the other family only if the preferred one has no address, or the kernel lacks it. */
static int listen_on_best(const struct addrinfo *candidates, int preferred_family,
                          struct sockaddr_storage *ret_address)
{
    int fd = -EAFNOSUPPORT;

    for (int pass = 0; pass < 2; pass++) {
        for (const struct addrinfo *each = candidates; each; each = each->ai_next) {
            if (fd == -EAFNOSUPPORT && (each->ai_family == preferred_family) == (pass == 0))
                fd = listen_on(memcpy(ret_address, each->ai_addr, each->ai_addrlen));
        }
    }
    return fd;
}

static int add_address(struct wg_listeners *listeners, const char *address)
{
    const struct addrinfo hints = {
        .ai_flags = AI_PASSIVE | AI_NUMERICSERV,
        .ai_socktype = SOCK_STREAM,
    };
    struct endpoint endpoint;
    struct addrinfo *candidates;

    if (!split_address(address, &endpoint))
        return -EINVAL;

    const char *host = endpoint.host[0] ? endpoint.host : NULL;
    int r = getaddrinfo(host, endpoint.port, &hints, &candidates);
    if (r != 0) {
        wg_log(WG_LOG_ERROR, "cannot listen on %s: %s", address, gai_strerror(r));
        return -EADDRNOTAVAIL;
    }

    struct sockaddr_storage chosen = { 0 };
    int fd = listen_on_best(candidates, host ? AF_INET : AF_INET6, &chosen);
    freeaddrinfo(candidates);
    if (fd == -EADDRINUSE && listeners->may_wait) {
        wg_log(WG_LOG_ERROR, "cannot listen on %s: %s; trying again until it is free", address,
               wg_error_text(fd));
        listeners->taken[listeners->taken_count++] = chosen;
        return 0;
    }
    if (fd < 0) {
        wg_log(WG_LOG_ERROR, "cannot listen on %s: %s", address, wg_error_text(fd));
        return fd;
    }

    listeners->fds[listeners->count++] = fd;
    return 0;
}

static int adopt_passed_sockets(struct wg_listeners *listeners)
{
    int count = sd_listen_fds(true);

    if (count < 0 || count > WG_MAX_LISTENERS) {
        wg_log(WG_LOG_ERROR, "cannot take the sockets from systemd: %s",
               count < 0 ? wg_error_text(count) : "there are too many");
        return -EINVAL;
    }

    for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; fd++) {
        if (sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, true, 0) <= 0 ||
            fcntl(fd, F_SETFL, O_NONBLOCK) < 0) {
            wg_log(WG_LOG_ERROR, "descriptor %d from systemd is not a listening TCP socket", fd);
            return -ENOTSOCK;
        }
        listeners->fds[listeners->count++] = fd;
    }
    return 0;
}

int wg_listeners_open(const struct wg_listen_options *options, struct wg_listeners *listeners)
{
    int r = adopt_passed_sockets(listeners);

    for (size_t i = 0; r == 0 && i < options->count; i++)
        r = add_address(listeners, options->addresses[i]);
    if (r < 0 || listeners->count > 0 || options->count > 0)
        return r;

    if (options->require_activation) {
        wg_log(WG_LOG_ERROR, "--web.systemd-socket: systemd passed no socket");
        return -ENOTSOCK;
    }
    return add_address(listeners, WG_DEFAULT_LISTEN_ADDRESS);
}

static void announce(int fd)
{
    struct sockaddr_storage address = { 0 };
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (getsockname(fd, (struct sockaddr *)&address, &size) < 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return;

    if (address.ss_family == AF_INET6)
        wg_log(WG_LOG_INFO, "listening on [%s]:%s", host, port);
    else
        wg_log(WG_LOG_INFO, "listening on %s:%s", host, port);
}

int wg_listeners_retry(struct wg_listeners *listeners)
{
    for (size_t i = 0; i < listeners->taken_count; i++) {
        int fd = listen_on(&listeners->taken[i]);

        if (fd >= 0) {
            listeners->taken[i] = listeners->taken[--listeners->taken_count];
            listeners->fds[listeners->count++] = fd;
            announce(fd);
            return fd;
        }
    }
    return -1;
}

void wg_listeners_close(struct wg_listeners *listeners)
{
    while (listeners->count > 0)
        close(listeners->fds[--listeners->count]);
}

void wg_listeners_announce(const struct wg_listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        announce(listeners->fds[i]);
}
