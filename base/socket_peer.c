#include "wavegauge/socket_peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage room;
};

static void copy_end(const union address *end, __be32 ret_host[4], __be16 *ret_port)
{
    if (end->any.sa_family == AF_INET) {
        ret_host[0] = end->v4.sin_addr.s_addr;
        *ret_port = end->v4.sin_port;
    } else {
        memcpy(ret_host, &end->v6.sin6_addr, sizeof(end->v6.sin6_addr));
        *ret_port = end->v6.sin6_port;
    }
}

/* Looks up the socket whose own address is `theirs` and whose peer is `ours`: see sock_diag(7). */
static int find_tcp_owner(const union address *ours, const union address *theirs, uint32_t *ret)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
        { (uint8_t)ours->any.sa_family, IPPROTO_TCP,
          .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
    };
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg found;
            struct nlmsgerr failure;
        };
    } reply = { 0 };

    copy_end(theirs, request.body.id.idiag_src, &request.body.id.idiag_sport);
    copy_end(ours, request.body.id.idiag_dst, &request.body.id.idiag_dport);

    WG_CLEANUP(wg_closep)
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &request, sizeof(request), 0) <= 0 ||
        recv(fd, &reply, sizeof(reply), 0) <= 0)
        return -errno;
    if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return reply.failure.error < 0 ? reply.failure.error : -EBADMSG;

    /* Without an exact match the kernel offers a listener on that port, and it gives root as the
     * owner of a socket that has been closed. */
    if (reply.found.idiag_state == TCP_LISTEN || reply.found.idiag_inode == 0)
        return -ENOENT;
    *ret = reply.found.idiag_uid;
    return 0;
}

int wg_socket_peer_uid(int fd, uint32_t *ret)
{
    union address ours = { 0 }, theirs = { 0 };
    struct ucred peer;

    if (getsockname(fd, &ours.any, &(socklen_t){ sizeof(ours) }) < 0 ||
        getpeername(fd, &theirs.any, &(socklen_t){ sizeof(theirs) }) < 0)
        return -errno;
    if (ours.any.sa_family != AF_UNIX)
        return find_tcp_owner(&ours, &theirs, ret);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
        return -errno;
    *ret = peer.uid;
    return 0;
}
