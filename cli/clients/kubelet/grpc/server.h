/* A gRPC server on a socket file, for one unary method that reads nothing of its request. It
 * belongs to one thread, and borrows the service. */
#pragma once

#include <poll.h>

#include "cli/clients/kubelet/complaints.h"
#include "cli/clients/kubelet/grpc/message.h"

struct wg_grpc_service {
    const char *const *paths; /* the method's names, ending with NULL */

    /* Adds the reply with wg_grpc_pack. Returns false if there is no answer at present. */
    bool (*answer)(void *context, struct wg_buffer *reply);
    void *context;
    struct wg_complaints *complaints;
};

struct wg_grpc_connection;

/* Takes over the non-blocking socket. Returns NULL if memory ran out. */
struct wg_grpc_connection *wg_grpc_connection_new(int fd, const struct wg_grpc_service *service);

/* Accepts NULL. */
void wg_grpc_connection_free(struct wg_grpc_connection *connection);

struct pollfd wg_grpc_connection_wait(const struct wg_grpc_connection *connection);

/* Does what can be done without waiting for the peer. Returns false once the connection is over. */
bool wg_grpc_connection_serve(struct wg_grpc_connection *connection);

/* Serves on a socket file until `stop_fd` is readable, and then removes the file. While the path is
 * taken or cannot be made, and after the file has been deleted, it tries anew each second. */
void wg_grpc_serve(const char *path, const struct wg_grpc_service *service, int stop_fd);
