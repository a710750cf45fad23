/* A gRPC server's side of one connection, for one unary method that reads nothing of its request.
 */
#pragma once

#include <poll.h>

#include "cli/clients/kubelet/complaints.h"
#include "cli/clients/kubelet/grpc/wire.h"

struct wg_grpc_service {
    const char *const *paths; /* the method's names, ending with NULL */

    /* Adds the reply with wg_grpc_pack, or returns false if it has none now. */
    bool (*answer)(void *context, struct wg_buffer *reply);
    void *context;
    struct wg_complaints *complaints;
};

struct wg_grpc_connection;

/* Takes over the non-blocking socket, and borrows the service. NULL if memory ran out. */
struct wg_grpc_connection *wg_grpc_connection_new(int fd, const struct wg_grpc_service *service);

/* Accepts NULL. */
void wg_grpc_connection_free(struct wg_grpc_connection *connection);

struct pollfd wg_grpc_connection_wait(const struct wg_grpc_connection *connection);

/* Does what can be done without waiting for the peer. False once the connection is over. */
bool wg_grpc_connection_serve(struct wg_grpc_connection *connection);
