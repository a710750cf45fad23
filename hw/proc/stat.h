/* Reads the stat and status files of a process and of its threads into plain data. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/records.h"
#include "wavegauge/span.h"

struct wg_proc_stat {
    char comm[16];
    char state; /* the letter that ps shows */
    uint64_t start_ticks;
    uint64_t cpu_ticks; /* of all its threads, and of the children that it has waited for */
    bool kernel_thread;
};

/* Returns whether a signal or a debugger has stopped it. */
static inline bool wg_proc_is_stopped(char state)
{
    return state == 'T' || state == 't';
}

/* Returns 0 or -EBADMSG. */
int wg_proc_stat_parse(struct wg_span text, struct wg_proc_stat *ret);

int wg_proc_stat_read(struct wg_io *io, uint32_t pid, struct wg_proc_stat *ret);

/* Returns the real uid, which names who started the process even if it is set-uid, or WG_NO_UID. */
uint32_t wg_proc_status_uid(struct wg_span text);

/* Reads proc/PID/NAME into `room`. If the file is longer, it gives the whole lines that fit. */
int wg_proc_read(struct wg_io *io, uint32_t pid, const char *name, char *room, size_t size,
                 struct wg_span *ret);

/* What a process's threads do on the host, from proc/PID/task. */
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
