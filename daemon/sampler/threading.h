/* Starts the threads of the sampler and puts them to sleep. The sampler borrows the table, and
 * tests replace it to run the same threads in virtual time. */
#pragma once

#include <stdatomic.h>

#include "wavegauge/io.h"

/* One thread sleeps on an alarm, and any thread may ring it. It starts zeroed. */
struct wg_alarm {
    atomic_uint rung;
};

/* Never waits. */
void wg_alarm_ring(struct wg_alarm *alarm);

struct wg_threading {
    /* The thread is never joined. */
    int (*start)(struct wg_threading *threading, void *(*run)(void *), void *argument);

    /* Returns once the alarm has rung, which silences it, or at that time of `io`, or earlier. */
    void (*sleep_until)(struct wg_threading *threading, struct wg_alarm *alarm, struct wg_io *io,
                        uint64_t ns);
};

extern struct wg_threading wg_system_threading;
