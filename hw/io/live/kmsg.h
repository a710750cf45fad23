/* The kernel's messages from /dev/kmsg. Reading it takes nothing from other readers. */
#pragma once

#include "wavegauge/io.h"

struct wg_kmsg;

/* Begins at the oldest line that the kernel still has. */
int wg_kmsg_open(int root_fd, uint64_t boot_wall_ns, struct wg_kmsg **ret);

/* Accepts NULL. */
void wg_kmsg_free(struct wg_kmsg *kmsg);

/* Returns 1 with a line, 0 if none waits, or a negative errno. `wall_ns` is the present time. */
int wg_kmsg_next(struct wg_kmsg *kmsg, uint64_t wall_ns, struct wg_io_log_line *ret);
