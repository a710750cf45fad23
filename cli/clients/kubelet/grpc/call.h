/* A unary gRPC call whose request has no fields. */
#pragma once

#include "cli/clients/kubelet/grpc/wire.h"

struct wg_grpc_call {
    int fd;      /* connected, non-blocking, and used for nothing else */
    int stop_fd; /* cancels the call once it is readable; or -1 */
    uint64_t timeout_ns;
    const char *method;
    const ProtobufCMessageDescriptor *reply_type;
};

/* Returns 0 and a reply for wg_grpc_message_free, -ECANCELED, or -EINVAL and a problem. */
int wg_grpc_call(const struct wg_grpc_call *call, ProtobufCMessage **ret,
                 struct wg_problem *ret_problem);
