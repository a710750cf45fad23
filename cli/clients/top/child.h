/* Runs a command of the main program for `top`, and gathers what it prints. That is how `top` reads
 * the node with its caller's rights, while this program links none of the readers. */
#pragma once

#include <sys/types.h>

#include "wavegauge/buffer.h"

/* It starts zeroed, and owns the process, the pipe and the buffer. */
struct wg_top_child {
    pid_t pid;               /* 0 unless the process runs */
    int fd;                  /* its standard output and standard error, while it runs */
    struct wg_buffer output; /* The caller may take bytes out. */
};

/* `arguments` begins with the command's name and ends with NULL. The process ends with ours, even
 * after a crash. Returns 0 or a negative errno. */
int wg_top_child_start(struct wg_top_child *child, const char *const *arguments);

/* Returns the descriptor to poll, or -1. */
int wg_top_child_fd(const struct wg_top_child *child);

/* Appends to `output`, and waits if there is nothing to read. At the end of the output, `pid`
 * becomes 0. */
void wg_top_child_read(struct wg_top_child *child);

/* Closes the pipe, which ends the process at its next write, and frees the output. */
void wg_top_child_release(struct wg_top_child *child);
