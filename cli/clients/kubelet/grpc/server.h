#pragma once

#include "cli/clients/kubelet/grpc/connection.h"

/* Serves on a socket file until `stop_fd` is readable, and then removes the file. While the path is
 * taken or cannot be made, and after the file has been deleted, it tries anew each second. */
void wg_grpc_serve(const char *path, const struct wg_grpc_service *service, int stop_fd);
