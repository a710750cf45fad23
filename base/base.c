#include "wavegauge/base.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

void wg_closep(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

int wg_steal_fd(int *fd)
{
    int stolen = *fd;

    *fd = -1;
    return stolen;
}

uint64_t wg_clock_ns(clockid_t clock)
{
    struct timespec now = { 0 };

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * WG_SECOND + (uint64_t)now.tv_nsec;
}

int wg_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_bytes > 0)
        pthread_attr_setstacksize(&attributes, stack_bytes);

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -error;
}

int wg_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return 0;

    size_t grown = WG_MAX(needed, *capacity + *capacity / 2);
    char *array;

    memcpy(&array, items, sizeof(array));
    array = reallocarray(array, grown, item_size);
    if (!array)
        return -ENOMEM;

    memset(array + *capacity * item_size, 0, (grown - *capacity) * item_size);
    memcpy(items, &array, sizeof(array));
    *capacity = grown;
    return 0;
}

uint64_t wg_mix(uint64_t value)
{
    /* These are the published constants of SplitMix64. */
    value += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}
