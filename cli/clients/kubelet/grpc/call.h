/* Makes a unary gRPC call whose request has no fields, through libcurl on a socket file. */
#pragma once

#include "cli/clients/kubelet/grpc/message.h"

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
