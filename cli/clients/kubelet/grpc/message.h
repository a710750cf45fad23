/* The framing of gRPC's messages, which the client and the server share. */
#pragma once

#include <protobuf-c/protobuf-c.h>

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
