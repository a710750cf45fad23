/* What gRPC's client and server share: messages, and HTTP/2 on a non-blocking socket. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <protobuf-c/protobuf-c.h>

#include "wavegauge/buffer.h"
#include "wavegauge/problem.h"

#define WG_GRPC_CONTENT_TYPE "application/grpc"

/* gRPC's customary limit. A full node's list of pods is some tens of kilobytes. */
#define WG_GRPC_LARGEST_MESSAGE ((size_t)4 << 20)

enum wg_grpc_status {
    WG_GRPC_OK = 0,
    WG_GRPC_RESOURCE_EXHAUSTED = 8,
    WG_GRPC_UNIMPLEMENTED = 12,
    WG_GRPC_INTERNAL = 13,
    WG_GRPC_UNAVAILABLE = 14,
};

/* Adds the message with its prefix. NULL stands for one without fields. */
void wg_grpc_pack(const ProtobufCMessage *message, struct wg_buffer *body);

/* The one message of a unary call's body. Returns 0 or -EINVAL. */
int wg_grpc_unwrap(struct wg_span body, struct wg_span *ret, struct wg_problem *ret_problem);

/* NULL if it is malformed, or would take too much memory. For wg_grpc_message_free. */
ProtobufCMessage *wg_grpc_unpack(struct wg_span message, const ProtobufCMessageDescriptor *type);

/* Accepts NULL. */
void wg_grpc_message_free(ProtobufCMessage *message);

/* Borrows both strings. */
nghttp2_nv wg_http2_header(const char *name, const char *value);

/* For a data provider: moves what fits from `rest` to `to`, and flags the end. */
ssize_t wg_http2_provide(struct wg_span *rest, uint8_t *to, size_t size, uint32_t *flags);

/* For a session's send callback. */
ssize_t wg_http2_send(int fd, const uint8_t *data, size_t size);

/* Takes one piece of what has arrived, and sends what it can. Returns 0; -ECONNRESET when the peer
 * has gone; -EPROTO when it does not speak HTTP/2, or the session is over. */
int wg_http2_exchange(nghttp2_session *session, int fd);

/* What to poll for before the next exchange. */
short wg_http2_events(nghttp2_session *session);
