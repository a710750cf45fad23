#include "tests/support/lockstep.h"

#include <pthread.h>
#include <semaphore.h>

#include "wavegauge/list.h"

struct thread {
    struct wg_lockstep *lockstep;
    void *(*run)(void *);
    void *argument;
    pthread_t id;
    sem_t turn;

    struct wg_alarm *alarm; /* NULL while it is blocked, or has yet to begin */
    uint64_t due_ns;
    bool ended;
};

struct wg_lockstep {
    struct wg_threading threading;
    struct wg_io *io;
    struct wg_list threads;
    struct thread *current;
    sem_t turn;
    bool ending;
};

static void await_turn(sem_t *turn)
{
    while (sem_wait(turn) < 0)
        continue;
}

static void pause_thread(struct wg_lockstep *lockstep, struct wg_alarm *alarm, uint64_t due_ns)
{
    struct thread *thread = lockstep->current;

    thread->alarm = alarm;
    thread->due_ns = due_ns;
    sem_post(&lockstep->turn);
    await_turn(&thread->turn);
    if (lockstep->ending)
        pthread_exit(NULL);
}

static void sleep_until(struct wg_threading *threading, struct wg_alarm *alarm, struct wg_io *io,
                        uint64_t ns)
{
    (void)io;
    pause_thread((struct wg_lockstep *)threading, alarm, ns);
    atomic_store(&alarm->rung, 0);
}

void wg_lockstep_block(void *lockstep, const char *path)
{
    (void)path;
    pause_thread(lockstep, NULL, UINT64_MAX);
}

void wg_lockstep_release(struct wg_lockstep *lockstep)
{
    for (size_t i = 0; i < lockstep->threads.count; i++) {
        struct thread *thread = lockstep->threads.items[i];

        if (!thread->alarm)
            thread->due_ns = 0;
    }
}

static void *run_thread(void *argument)
{
    struct thread *thread = argument;

    await_turn(&thread->turn);
    if (!thread->lockstep->ending)
        thread->run(thread->argument);
    thread->ended = true;
    sem_post(&thread->lockstep->turn);
    return NULL;
}

static int start(struct wg_threading *threading, void *(*run)(void *), void *argument)
{
    struct wg_lockstep *lockstep = (struct wg_lockstep *)threading;
    struct thread *thread =
        wg_list_insert_new(&lockstep->threads, lockstep->threads.count, sizeof(*thread));

    if (!thread)
        abort();
    *thread = (struct thread){ lockstep, run, argument };
    if (sem_init(&thread->turn, 0, 0) < 0 || pthread_create(&thread->id, NULL, run_thread, thread))
        abort();
    return 0;
}

uint64_t wg_lockstep_run(struct wg_lockstep *lockstep)
{
    uint64_t next_ns = UINT64_MAX;

    for (bool any_ran = true; any_ran;) {
        any_ran = false;
        next_ns = UINT64_MAX;
        for (size_t i = 0; i < lockstep->threads.count; i++) {
            struct thread *thread = lockstep->threads.items[i];

            if (thread->ended)
                continue;
            next_ns = WG_MIN(next_ns, thread->due_ns);
            if (thread->due_ns > wg_io_now(lockstep->io) &&
                !(thread->alarm && atomic_load(&thread->alarm->rung)))
                continue;

            lockstep->current = thread;
            sem_post(&thread->turn);
            await_turn(&lockstep->turn);
            any_ran = true;
        }
    }
    return next_ns;
}

size_t wg_lockstep_live_threads(const struct wg_lockstep *lockstep)
{
    size_t count = 0;

    for (size_t i = 0; i < lockstep->threads.count; i++)
        count += !((const struct thread *)lockstep->threads.items[i])->ended;
    return count;
}

struct wg_lockstep *wg_lockstep_new(struct wg_io *io)
{
    struct wg_lockstep *lockstep = calloc(1, sizeof(*lockstep));

    if (!lockstep || sem_init(&lockstep->turn, 0, 0) < 0)
        abort();
    lockstep->threading = (struct wg_threading){ start, sleep_until };
    lockstep->io = io;
    return lockstep;
}

struct wg_threading *wg_lockstep_threading(struct wg_lockstep *lockstep)
{
    return &lockstep->threading;
}

void wg_lockstep_free(struct wg_lockstep *lockstep)
{
    if (!lockstep)
        return;

    lockstep->ending = true;
    for (size_t i = 0; i < lockstep->threads.count; i++) {
        struct thread *thread = lockstep->threads.items[i];

        sem_post(&thread->turn);
        pthread_join(thread->id, NULL);
    }
    wg_list_free(&lockstep->threads, free);
    free(lockstep);
}
