/* An alarm is a futex: a semaphore can wait on the monotonic clock only from glibc 2.30. */
#include "daemon/sampler/threading.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STACK_BYTES ((size_t)256 << 10)

void wg_alarm_ring(struct wg_alarm *alarm)
{
    if (!atomic_exchange(&alarm->rung, 1))
        syscall(SYS_futex, &alarm->rung, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* This waits for the time that is left, since the clock of a simulated node is not the system's. */
static void sleep_until(struct wg_threading *threading, struct wg_alarm *alarm, struct wg_io *io,
                        uint64_t ns)
{
    uint64_t now_ns = wg_io_now(io), left_ns = ns > now_ns ? ns - now_ns : 0;
    struct timespec left = wg_timespec(left_ns);

    (void)threading;
    syscall(SYS_futex, &alarm->rung, FUTEX_WAIT_PRIVATE, 0, ns == UINT64_MAX ? NULL : &left, NULL,
            0);
    atomic_store(&alarm->rung, 0);
}

static int start(struct wg_threading *threading, void *(*run)(void *), void *argument)
{
    (void)threading;
    return wg_thread_start(run, argument, STACK_BYTES);
}

struct wg_threading wg_system_threading = { start, sleep_until };
