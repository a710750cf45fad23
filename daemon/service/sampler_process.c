#include "daemon/service/sampler_process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/sampler/sampler.h"
#include "daemon/service/privileges.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

/* The sampler needs these for debugfs, other users' fdinfo and /dev/kmsg, and drops all others. */
#define SAMPLER_CAPABILITIES                                                                       \
    (WG_CAPABILITY(CAP_DAC_READ_SEARCH) | WG_CAPABILITY(CAP_SYS_PTRACE) | WG_CAPABILITY(CAP_SYSLOG))

/* A terminal signals both processes, but only the server should react. */
static void reset_signals(void)
{
    sigset_t none;

    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static int sample(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                  pid_t server)
{
    struct wg_sampler *sampler;

    int r = wg_privileges_keep_only(SAMPLER_CAPABILITIES);
    if (r < 0)
        return r;

    r = wg_become_read_only_tracer();
    if (r < 0) {
        wg_log(WG_LOG_ERROR, "the kernel refuses a seccomp filter, which the sampler needs");
        return r;
    }

    if (prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL, 0UL, 0UL, 0UL) < 0)
        return -errno;
    if (getppid() != server)
        return -ESRCH;

    reset_signals();
    wg_sampler_raise_descriptor_limit();

    r = wg_sampler_new(io, config, rings, &sampler);
    return r < 0 ? r : wg_sampler_run(sampler);
}

int wg_sampler_process_start(struct wg_io *io, const struct wg_config *config,
                             struct wg_rings *rings, struct wg_listeners *listeners, pid_t *ret)
{
    pid_t server = getpid();

    pid_t child = fork();
    if (child < 0)
        return -errno;

    if (child == 0) {
        wg_listeners_close(listeners);
        wg_log(WG_LOG_ERROR, "cannot sample: %s", wg_error_text(sample(io, config, rings, server)));
        _exit(EXIT_FAILURE);
    }

    *ret = child;
    return 0;
}

bool wg_sampler_process_reap(pid_t pid)
{
    int status;

    if (waitpid(pid, &status, WNOHANG) != pid)
        return false;

    if (WIFSIGNALED(status))
        wg_log(WG_LOG_ERROR, "the sampler was ended by signal %d (%s)", WTERMSIG(status),
               strsignal(WTERMSIG(status)));
    else
        wg_log(WG_LOG_ERROR, "the sampler exited with status %d", WEXITSTATUS(status));
    return true;
}

void wg_sampler_process_stop(pid_t pid)
{
    const struct timespec timeout = { .tv_sec = 1 };
    sigset_t child_ended;

    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);

    kill(pid, SIGKILL);
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (sigtimedwait(&child_ended, NULL, &timeout) < 0) {
            wg_log(WG_LOG_WARN, "the sampler (pid %d) is held in the kernel; leaving it", pid);
            return;
        }
    }
}
