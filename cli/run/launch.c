#include "cli/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "wavegauge/log.h"
#include "wavegauge/text.h"

/* Slurm signals the processes of a step one after another, within this time. */
#define GROUP_SIGNAL_WAIT_NS (50 * WG_MILLISECOND)

/* A signal that the watcher got this long before the front passed it on is still the same one. */
#define GROUP_SIGNAL_MEMORY_NS (3 * WG_SECOND)

#define WATCHER_EXIT_SECONDS 1

/* With another name, `pkill wavegauge` reaches only the front, which passes the signal on. */
#define WATCHER_NAME "wg-watch"

struct message {
    enum {
        SIGNALLED, /* from the front; the rest are from the watcher */
        STARTED,
        STOPPED,
        CONTINUED,
        ENDED,
        REPORTED,
    } kind;
    int value;
};

struct launch {
    char *const *words;
    sigset_t inherited_mask;
    sighandler_t inherited_child_action;
    int signals; /* a signalfd, which gives each process its own */
    int socket;
    pid_t front, watcher, command;
};

static sigset_t set_of(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void tell(const struct launch *launch, struct message message)
{
    send(launch->socket, &message, sizeof(message), MSG_NOSIGNAL);
}

/* Returns 1 for a message, 0 for a signal, and -EPIPE once the other process has gone. */
static int await(const struct launch *launch, struct message *ret_message,
                 struct signalfd_siginfo *ret_signal)
{
    for (;;) {
        struct pollfd fds[] = { { launch->signals, POLLIN }, { launch->socket, POLLIN } };

        poll(fds, WG_ARRAY_LEN(fds), -1);
        if (read(launch->signals, ret_signal, sizeof(*ret_signal)) > 0)
            return 0;
        if (fds[1].revents)
            return recv(launch->socket, ret_message, sizeof(*ret_message), 0) > 0 ? 1 : -EPIPE;
    }
}

/* A pipe must end when the command closes it. Only an inherited stream lacks FD_CLOEXEC. */
static void release_streams(int last)
{
    WG_CLEANUP(wg_closep) int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; fd <= last; fd++) {
        if (fcntl(fd, F_GETFD) == 0)
            dup2(nowhere, fd);
    }
}

static _Noreturn void execute(const struct launch *launch)
{
    (void)signal(SIGCHLD, launch->inherited_child_action);
    sigprocmask(SIG_SETMASK, &launch->inherited_mask, NULL);
    execvp(launch->words[0], launch->words);

    int error = errno;
    wg_log(WG_LOG_ERROR, "cannot run %s: %s", launch->words[0], wg_error_text(-error));
    _exit(error == ENOENT ? WG_EXIT_NOT_FOUND : WG_EXIT_CANNOT_EXECUTE);
}

/* A signal that reached the watcher too was sent to the whole group or step, as Ctrl-C is. The
 * command has it already, and a second one would break off its clean-up. */
static void pass_on(const struct launch *launch, int number, uint64_t *received_ns)
{
    const struct timespec patience = { .tv_nsec = GROUP_SIGNAL_WAIT_NS };
    const sigset_t set = set_of(number);
    bool went_to_all =
        (*received_ns && wg_clock_ns(CLOCK_MONOTONIC) - *received_ns < GROUP_SIGNAL_MEMORY_NS) ||
        sigtimedwait(&set, NULL, &patience) == number;
    pid_t group = getpgid(launch->command);

    /* Had the command been started by itself, the group that it has made would be the caller's. */
    *received_ns = 0;
    if (!went_to_all)
        kill(launch->command, number);
    else if (group != getpgrp())
        kill(group == launch->command ? -group : launch->command, number);
}

/* Reaps the orphans too, but no child of another thread. Returns whether the command has ended. */
static bool reap(const struct launch *launch, const struct wg_launch_observer *observer,
                 int *ret_status)
{
    pid_t pid;

    while ((pid = waitpid(-1, ret_status, WNOHANG | WUNTRACED | WCONTINUED | __WNOTHREAD)) > 0) {
        int status = *ret_status;

        if (pid != launch->command)
            continue;
        if (!WIFSTOPPED(status) && !WIFCONTINUED(status))
            return true;

        observer->set_stopped(observer->context, WIFSTOPPED(status));
        if (WIFCONTINUED(status)) {
            tell(launch, (struct message){ CONTINUED });
            kill(launch->front, SIGCONT);
        } else if (WSTOPSIG(status) == SIGSTOP) {
            kill(launch->front, SIGSTOP);
        } else {
            tell(launch, (struct message){ STOPPED, WSTOPSIG(status) });
        }
    }
    return false;
}

static int follow_command(const struct launch *launch, const struct wg_launch_observer *observer)
{
    uint64_t received_ns[NSIG] = { 0 }; /* when the watcher itself got each signal */
    struct signalfd_siginfo received;
    struct message message;
    int status;

    while (!reap(launch, observer, &status)) {
        int r = await(launch, &message, &received);

        /* Only SIGKILL ends the front early, and that was meant for the command. */
        if (r < 0) {
            kill(launch->command, SIGKILL);
            _exit(EXIT_FAILURE);
        }
        if (r == 0)
            received_ns[received.ssi_signo] = wg_clock_ns(CLOCK_MONOTONIC);
        else
            pass_on(launch, message.value, &received_ns[message.value]);
    }
    return status;
}

static void rename_watcher(void)
{
    char *shown = program_invocation_name;
    size_t room = strlen(shown);

    prctl(PR_SET_NAME, WATCHER_NAME, 0UL, 0UL, 0UL);
    memset(shown, ' ', room);
    memcpy(shown, WATCHER_NAME, WG_MIN(room, sizeof(WATCHER_NAME) - 1));
}

static _Noreturn void be_watcher(struct launch *launch, const struct wg_launch_observer *observer)
{
    sigset_t all;

    /* A signal that came before the command was there cannot have reached it. */
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
        continue;

    prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL);
    launch->command = fork();
    if (launch->command == 0)
        execute(launch);
    if (launch->command < 0)
        _exit(EXIT_FAILURE);

    tell(launch, (struct message){ STARTED, launch->command });
    rename_watcher();
    release_streams(STDOUT_FILENO);
    observer->start(observer->context, launch->command);

    int status = follow_command(launch, observer);
    tell(launch, (struct message){ ENDED, status });
    status = observer->finish(observer->context, status);

    /* A thread that is held in the driver would keep the descriptors open. */
    release_streams(STDERR_FILENO);
    tell(launch, (struct message){ REPORTED, status });
    _exit(EXIT_SUCCESS);
}

/* Lets a blocked signal that is pending take its default action. */
static void yield_to(int number)
{
    const sigset_t set = set_of(number);

    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* If the command goes on at this moment, either the watcher's message is there by the time of the
 * look, or its SIGCONT comes later and cancels the stop. */
static void stop_like_command(const struct launch *launch, int number)
{
    const sigset_t set = set_of(number);

    (void)raise(number);
    if (poll(&(struct pollfd){ launch->socket, POLLIN }, 1, 0) > 0)
        sigtimedwait(&set, NULL, &(struct timespec){ 0 });
    else
        yield_to(number);
}

static _Noreturn void end_like_command(int status)
{
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));

    /* A core of ours would overwrite the command's. */
    prctl(PR_SET_DUMPABLE, 0UL, 0UL, 0UL, 0UL);
    (void)raise(WTERMSIG(status));
    yield_to(WTERMSIG(status));

    /* The first process of a container cannot die of its own signal. */
    _exit(128 + WTERMSIG(status));
}

/* The command's CPU time reaches the caller only through these waits. */
static void reap_watcher(const struct launch *launch)
{
    const struct timespec patience = { .tv_sec = WATCHER_EXIT_SECONDS };
    const sigset_t set = set_of(SIGCHLD);

    while (waitpid(launch->watcher, NULL, WNOHANG) == 0 && sigtimedwait(&set, NULL, &patience) > 0)
        continue;
}

/* The front has adopted the command of a watcher that died. */
static int follow_alone(const struct launch *launch)
{
    siginfo_t received;
    sigset_t all;
    int status;

    sigfillset(&all);
    for (;;) {
        pid_t pid = waitpid(-1, &status, WNOHANG | WUNTRACED);

        if (pid < 0)
            return W_EXITCODE(WG_EXIT_CANNOT_START, 0);
        if (pid == launch->command && !WIFSTOPPED(status))
            return status;
        if (pid == launch->command)
            (void)raise(SIGSTOP);
        if (pid == 0 && sigwaitinfo(&all, &received) > 0 && received.si_signo != SIGCHLD &&
            received.si_code != SI_KERNEL)
            kill(launch->command, received.si_signo);
    }
}

static _Noreturn void be_front(struct launch *launch)
{
    struct message message, last = { STARTED };
    struct signalfd_siginfo received;
    int r;

    while (last.kind != REPORTED && (r = await(launch, &message, &received)) >= 0) {
        if (r == 0) {
            if (received.ssi_signo != SIGCHLD && (pid_t)received.ssi_pid != launch->watcher)
                tell(launch, (struct message){ SIGNALLED, (int)received.ssi_signo });
            continue;
        }
        last = message;
        if (message.kind == STARTED) {
            launch->command = message.value;
            release_streams(STDOUT_FILENO);
        } else if (message.kind == STOPPED) {
            stop_like_command(launch, message.value);
        }
    }

    reap_watcher(launch);
    if (launch->command == 0) {
        wg_log(WG_LOG_ERROR, "cannot start a process for %s", launch->words[0]);
        _exit(WG_EXIT_CANNOT_START);
    }
    if (last.kind != REPORTED)
        wg_log(WG_LOG_ERROR, "the process that watched %s has died, so there is no report",
               launch->words[0]);
    end_like_command(last.kind == REPORTED || last.kind == ENDED ? last.value
                                                                 : follow_alone(launch));
}

void wg_launch(char *const *command, const struct wg_launch_observer *observer)
{
    struct launch launch = { .words = command, .front = getpid(), .watcher = -1 };
    sigset_t all;
    int ends[2] = { -1, -1 };

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &launch.inherited_mask);
    launch.inherited_child_action = signal(SIGCHLD, SIG_DFL);
    launch.signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (launch.signals >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
        launch.watcher = fork();
    if (launch.watcher < 0) {
        wg_log(WG_LOG_ERROR, "cannot watch %s: %s", command[0], wg_error_text(-errno));
        execute(&launch);
    }

    launch.socket = ends[launch.watcher == 0];
    close(ends[launch.watcher != 0]);
    if (launch.watcher == 0)
        be_watcher(&launch, observer);
    prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL);
    be_front(&launch);
}
