/* What a process's threads do on the host, from proc/PID/task. */
#pragma once

#include "hw/proc/stat.h"

struct wg_proc_thread {
    uint32_t tid;
    struct wg_proc_stat stat;
    char wait_channel[64]; /* the kernel function that it sleeps in, or empty */
};

/* Returns 0 to go on. Anything else ends the listing and is its result. */
typedef int (*wg_proc_thread_visit)(void *context, const struct wg_proc_thread *thread);

/* Passes over a thread that ends meanwhile. */
int wg_proc_threads_list(struct wg_io *io, uint32_t pid, wg_proc_thread_visit visit, void *context);

/* Does the same for half the cost, and leaves the wait channels empty. */
int wg_proc_thread_states_list(struct wg_io *io, uint32_t pid, wg_proc_thread_visit visit,
                               void *context);
