/* Asks the kernel which user is at the other end of a connection. */
#pragma once

#include "wavegauge/base.h"

/* Works on a socket file, and on TCP within this network namespace. Returns 0, -ENOENT if no
 * process here holds the other end, or another negative errno if the kernel does not say. */
int wg_socket_peer_uid(int fd, uint32_t *ret);
