/* The socket file through which this node's own commands reach the daemon. */
#pragma once

#include "wavegauge/base.h"

/* Returns a listening socket that does not block, and that only root and our own user may open.
 * Replaces one that a dead daemon left. Logs the cause of a failure. */
int wg_local_socket_open(const char *path);

/* Sets who may open it, and logs that. */
void wg_local_socket_permit(const char *path, bool everyone);

void wg_local_socket_close(const char *path, int fd);

bool wg_local_socket_path_fits(const char *path);
