/* Tells what a process does on the host, from how its files in proc and its cgroup's change between
 * looks. It needs no capability. With the right to trace the process, it also sees the bytes that
 * it reads and writes. The caller owns the watch, and any call may block. */
#pragma once

#include "wavegauge/host_state.h"
#include "wavegauge/io.h"
#include "wavegauge/span.h"

/* CPU time comes in hundredths of a second, so closer looks tell too little. */
#define WG_HOST_LOOK_GAP_NS (500 * WG_MILLISECOND)

/* The totals of a process, or of it and its descendants. */
struct wg_host_sample {
    uint64_t ns; /* 0 if there is no sample */
    uint64_t cpu_ticks, io_bytes;
    uint64_t waiters; /* a hash of the threads in uninterruptible sleep, or 0 without any */
    uint64_t waiter_wakeups, main_wakeups;
};

/* All zeroes is a valid start. It owns no memory. */
struct wg_host_watch {
    uint64_t start_ticks;
    struct wg_host_sample own, tree;
    enum wg_host_state state;
    uint64_t state_ns; /* when that was decided, or 0 */
    bool lacks_io_file;
    int error; /* of the last read of its `stat` */

    bool has_sought_cgroup;
    char cgroup[WG_PATH_SIZE]; /* its directory in the unified hierarchy, or empty */
    char quota[WG_PATH_SIZE];  /* that of the nearest cgroup with a CPU quota, or empty */
    uint64_t periods, throttled_periods;
};

/* A first look can only tell that a process is stopped, and one that sleeps takes three. A busy
 * process costs up to four files. For one that seems asleep, the threads and descendants are read
 * too, but only while `*spare_files` is above 0; those files are taken from it. */
enum wg_host_state wg_host_look(struct wg_io *io, uint32_t pid, struct wg_host_watch *watch,
                                size_t *spare_files);

/* Recognises the line of the kernel log with which the OOM killer names its victim. */
bool wg_oom_kill_parse(struct wg_span line, struct wg_record_oom_kill *ret);
