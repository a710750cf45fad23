/* The sampler's threads: one for each worker, and the courier.
 *
 * Waking a thread costs more than a sample of waves does. So a GPU's thread lends its worker to the
 * courier, which takes the jittered samples of all GPUs in one wake-up. It does so only while the
 * courier is punctual and that GPU answers quickly: a slow or hung GPU delays the others' waves for
 * a second at most, and only once. */
#pragma once

#include <pthread.h>

#include "daemon/sampler/worker.h"

struct wg_threads;

/* Starts the courier. Threads are never joined, so there is nothing to free. */
int wg_threads_new(struct wg_io *io, struct wg_threads **ret);

/* Only the thread that made them may call these two. */
int wg_threads_add(struct wg_threads *threads, struct wg_worker *worker);
void wg_threads_wake_all(struct wg_threads *threads);

/* Starts a joinable thread with a small stack. */
int wg_thread_start(void *(*run)(void *), void *argument, pthread_t *ret);

static inline struct timespec wg_timespec_of(uint64_t ns)
{
    return (struct timespec){ (time_t)(ns / WG_SECOND), (long)(ns % WG_SECOND) };
}
