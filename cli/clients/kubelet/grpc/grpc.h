/* As much of gRPC as the bridge needs: the framing of messages, a client and a server. */
#pragma once

#include <poll.h>
#include <protobuf-c/protobuf-c.h>

#include "cli/clients/kubelet/complaints.h"
#include "wavegauge/buffer.h"
#include "wavegauge/problem.h"

#define WG_GRPC_CONTENT_TYPE "application/grpc"

/* Adds the message with its prefix. NULL stands for a message without fields. */
void wg_grpc_pack(const ProtobufCMessage *message, struct wg_buffer *body);

/* Finds the one message in the body of a unary call. Returns 0 or -EINVAL. */
int wg_grpc_unwrap(struct wg_span body, struct wg_span *ret, struct wg_problem *ret_problem);

/* Decodes that message. Returns 0, or -EINVAL if it is malformed or would take too much memory.
 * The caller frees the result with wg_grpc_message_free, which accepts NULL. */
int wg_grpc_unpack(struct wg_span body, const ProtobufCMessageDescriptor *type,
                   ProtobufCMessage **ret, struct wg_problem *ret_problem);
void wg_grpc_message_free(ProtobufCMessage *message);

/* Makes a unary gRPC call whose request has no fields, through libcurl on a socket file. */
struct wg_grpc_call {
    const char *socket;
    const char *url;
    int stop_fd; /* cancels the call within a second of becoming readable */
    uint64_t timeout_ns;
    const ProtobufCMessageDescriptor *reply_type;
};

/* Returns 0 and a reply for wg_grpc_message_free, -ECANCELED, or -EINVAL and a problem. */
int wg_grpc_call(const struct wg_grpc_call *call, ProtobufCMessage **ret,
                 struct wg_problem *ret_problem);

/* A gRPC server on a socket file, for one unary method that reads nothing of its request. It
 * belongs to one thread, and borrows the service. */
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
