#include "cli/clients/top/child.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/usage/programs.h"

#define MOST_ARGUMENTS 24
#define READ_BYTES ((size_t)256 << 10)

/* Returns only on failure. */
static void exec_program(const char *program, const char *const *arguments, int fd, pid_t parent)
{
    const char *argv[1 + MOST_ARGUMENTS + 1] = { program };

    for (size_t i = 0; arguments[i]; i++) {
        assert(i < MOST_ARGUMENTS);
        argv[1 + i] = arguments[i];
    }

    /* In a session of its own, Ctrl-Z cannot stop it between a gate's check and the read. */
    if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL, 0UL, 0UL, 0UL) < 0 ||
        getppid() != parent || dup2(fd, STDOUT_FILENO) < 0 || dup2(fd, STDERR_FILENO) < 0)
        return;
    execv(program, (char *const *)argv);
}

int wg_top_child_start(struct wg_top_child *child, const char *const *arguments)
{
    char program[PATH_MAX];
    pid_t parent = getpid();
    int ends[2];

    assert(child->pid == 0);
    int r = wg_program_path(WG_PROGRAM_MAIN, program);
    if (r < 0)
        return r;
    if (access(program, X_OK) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -errno;

    /* We never wait for a child, because one that is stuck in the driver cannot be killed. */
    signal(SIGCHLD, SIG_IGN);

    pid_t pid = fork();
    if (pid == 0) {
        exec_program(program, arguments, ends[1], parent);
        _exit(EXIT_FAILURE);
    }

    r = pid < 0 ? -errno : 0;
    close(ends[1]);
    if (r < 0) {
        close(ends[0]);
        return r;
    }
    child->pid = pid;
    child->fd = ends[0];
    wg_buffer_clear(&child->output);
    return 0;
}

int wg_top_child_fd(const struct wg_top_child *child)
{
    return child->pid > 0 ? child->fd : -1;
}

/* The process ends at its next write. A signal could reach a stranger who has been given its pid.
 */
static void close_pipe(struct wg_top_child *child)
{
    if (child->pid > 0)
        close(child->fd);
    child->pid = 0;
}

void wg_top_child_read(struct wg_top_child *child)
{
    char *room = wg_buffer_room(&child->output, READ_BYTES);
    ssize_t size = room ? read(child->fd, room, READ_BYTES) : 0;

    if (size > 0)
        child->output.size += (size_t)size;
    else if (size == 0 || errno != EINTR)
        close_pipe(child);
}

void wg_top_child_release(struct wg_top_child *child)
{
    close_pipe(child);
    wg_buffer_free(&child->output);
}
