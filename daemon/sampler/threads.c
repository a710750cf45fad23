/* The times in atomics here are hints, and relaxed: a stale one costs a late sample at worst. */
#include "daemon/sampler/threads.h"

#include <errno.h>
#include <semaphore.h>

#define STACK_BYTES ((size_t)256 << 10)
#define NEVER UINT64_MAX

#define PUNCTUAL_NS (100 * WG_MILLISECOND)
#define SLOW_SAMPLE_NS (10 * WG_MILLISECOND)
#define SLOW_MEMORY_NS (30 * WG_SECOND)

#define LOAD(word) atomic_load_explicit(word, memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(word, value, memory_order_relaxed)

struct thread {
    struct wg_threads *all;
    sem_t alarm;
    _Atomic uint64_t lent_due_ns; /* when the courier is to step the worker, or NEVER */

    /* Whoever sets this has the rest. Nobody waits for it. */
    atomic_bool claimed;
    struct wg_worker *worker;
    uint64_t slow_until_ns;
};

struct wg_threads {
    struct wg_io *io;
    sem_t courier_alarm;
    _Atomic uint64_t courier_due_ns; /* falls behind while the courier is held up */
    atomic_size_t count;
    struct thread threads[WG_CHANNEL_COUNT];
};

static uint64_t thread_cpu_ns(struct wg_io *io)
{
    return io->ops->clock_ns(io, WG_CLOCK_THREAD_CPU);
}

int wg_thread_start(void *(*run)(void *), void *argument, pthread_t *ret)
{
    pthread_attr_t attributes;

    int error = pthread_attr_init(&attributes);
    if (error != 0)
        return -error;

    /* If the platform refuses the size, its default does as well. */
    (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
    error = pthread_create(ret, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return -error;
}

static int start_detached(void *(*run)(void *), void *argument)
{
    pthread_t thread = 0;
    int r = wg_thread_start(run, argument, &thread);

    return r < 0 ? r : -pthread_detach(thread);
}

/* Waking early does no harm. */
static void sleep_until(sem_t *alarm, uint64_t ns)
{
    struct timespec until = wg_timespec_of(ns);

    if (ns == NEVER)
        sem_wait(alarm);
    else
        sem_clockwait(alarm, CLOCK_MONOTONIC, &until);
}

static bool claim(struct thread *thread)
{
    return !atomic_exchange_explicit(&thread->claimed, true, memory_order_acquire);
}

static void release(struct thread *thread)
{
    /* Publishes all that the worker holds, its end of the ring included, to the next claim. */
    atomic_store_explicit(&thread->claimed, false, memory_order_release);
}

static void carry(struct thread *thread, uint64_t *cpu_mark_ns)
{
    struct wg_io *io = thread->all->io;
    uint64_t start_ns = wg_io_now(io);

    if (LOAD(&thread->lent_due_ns) > start_ns)
        return;

    /* Its own thread is at work. Have that lend it again, rather than wait. */
    if (!claim(thread)) {
        STORE(&thread->lent_due_ns, NEVER);
        sem_post(&thread->alarm);
        return;
    }

    uint64_t due_ns = wg_worker_step_jittered(thread->worker, cpu_mark_ns);
    uint64_t end_ns = wg_io_now(io);
    bool slow = end_ns - start_ns > SLOW_SAMPLE_NS;

    if (slow)
        thread->slow_until_ns = end_ns + SLOW_MEMORY_NS;
    STORE(&thread->lent_due_ns, slow ? NEVER : due_ns);
    release(thread);
    if (slow || due_ns == NEVER)
        sem_post(&thread->alarm);
}

static void *run_courier(void *argument)
{
    struct wg_threads *all = argument;
    uint64_t cpu_mark_ns = thread_cpu_ns(all->io);

    for (size_t round = 0;; round++) {
        /* Pairs with the release in wg_threads_add. */
        size_t count = atomic_load_explicit(&all->count, memory_order_acquire);
        uint64_t due_ns = NEVER;

        STORE(&all->courier_due_ns, wg_io_now(all->io));

        /* The first pays for the wake-up out of its budget, so they take turns. */
        for (size_t i = 0; i < count; i++)
            carry(&all->threads[(round + i) % count], &cpu_mark_ns);
        for (size_t i = 0; i < count; i++)
            due_ns = WG_MIN(due_ns, LOAD(&all->threads[i].lent_due_ns));
        STORE(&all->courier_due_ns, due_ns);
        sleep_until(&all->courier_alarm, due_ns);
    }
    return NULL;
}

/* Returns when to come back. */
static uint64_t step_and_lend(struct thread *thread, uint64_t *cpu_mark_ns)
{
    struct wg_threads *all = thread->all;

    STORE(&thread->lent_due_ns, NEVER);
    struct wg_due due = wg_worker_step(thread->worker, cpu_mark_ns);
    uint64_t now_ns = wg_io_now(all->io), courier_due_ns = LOAD(&all->courier_due_ns);
    bool courier_is_late = courier_due_ns != NEVER && now_ns > courier_due_ns + PUNCTUAL_NS;

    if (due.jittered_ns == NEVER || courier_is_late || now_ns < thread->slow_until_ns)
        return WG_MIN(due.regular_ns, due.jittered_ns);

    /* A courier that is on its round may have passed us already. */
    STORE(&thread->lent_due_ns, due.jittered_ns);
    if (due.jittered_ns < courier_due_ns || courier_due_ns <= now_ns)
        sem_post(&all->courier_alarm);
    return due.regular_ns;
}

static void *run_worker(void *argument)
{
    struct thread *thread = argument;
    struct wg_io *io = thread->all->io;
    uint64_t cpu_mark_ns = thread_cpu_ns(io), retry_ns = WG_MILLISECOND;

    for (;;) {
        uint64_t next_ns;

        if (claim(thread)) {
            next_ns = step_and_lend(thread, &cpu_mark_ns);
            release(thread);
            retry_ns = WG_MILLISECOND;
        } else {
            next_ns = wg_io_now(io) + retry_ns;
            retry_ns = WG_MIN(retry_ns * 2, WG_SECOND);
        }
        sleep_until(&thread->alarm, next_ns);
    }
    return NULL;
}

int wg_threads_new(struct wg_io *io, struct wg_threads **ret)
{
    WG_CLEANUP(wg_freep) struct wg_threads *all = calloc(1, sizeof(*all));
    if (!all)
        return -ENOMEM;

    all->io = io;
    sem_init(&all->courier_alarm, 0, 0);
    atomic_init(&all->courier_due_ns, NEVER);

    int r = start_detached(run_courier, all);
    if (r == 0)
        *ret = WG_STEAL(all);
    return r;
}

int wg_threads_add(struct wg_threads *threads, struct wg_worker *worker)
{
    size_t count = LOAD(&threads->count);
    struct thread *thread = &threads->threads[count];

    thread->all = threads;
    thread->worker = worker;
    sem_init(&thread->alarm, 0, 0);
    atomic_init(&thread->lent_due_ns, NEVER);

    /* Publishes the new entry to the courier. */
    atomic_store_explicit(&threads->count, count + 1, memory_order_release);
    return start_detached(run_worker, thread);
}

void wg_threads_wake_all(struct wg_threads *threads)
{
    for (size_t i = 0; i < LOAD(&threads->count); i++)
        sem_post(&threads->threads[i].alarm);
}
