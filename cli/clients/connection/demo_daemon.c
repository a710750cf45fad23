#include "cli/clients/connection/demo_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "cli/usage/programs.h"
#include "wavegauge/text.h"

/* Hands the socket over as systemd would. Returns only on failure. */
static void exec_daemon(const char *program, const char *scenario, int fd, pid_t client)
{
    char pid[16];

    /* In a session of its own, the terminal's Ctrl-Z does not stop its sampler. */
    if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM, 0UL, 0UL, 0UL) < 0 ||
        getppid() != client || dup2(fd, SD_LISTEN_FDS_START) < 0)
        return;

    /* Its log would be written across what the client shows. */
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0 || dup2(nowhere, STDOUT_FILENO) < 0 || dup2(nowhere, STDERR_FILENO) < 0)
        return;

    wg_text_format(pid, sizeof(pid), "%d", getpid());
    if (setenv("LISTEN_PID", pid, true) < 0 || setenv("LISTEN_FDS", "1", true) < 0 ||
        unsetenv("LISTEN_FDNAMES") < 0 || unsetenv("NOTIFY_SOCKET") < 0)
        return;
    execl(program, program, "--web.systemd-socket", "--demo.scenario", scenario, (char *)NULL);
}

int wg_demo_daemon_start(const char *scenario, struct wg_demo_daemon *ret)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof(address);
    char program[PATH_MAX];
    pid_t client = getpid();

    int r = wg_program_path(WG_PROGRAM_MAIN, program);
    if (r < 0)
        return r;

    /* The socket is left open across exec. */
    WG_CLEANUP(wg_closep) int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || access(program, X_OK) < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
        listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        return -errno;

    pid_t child = fork();
    if (child < 0)
        return -errno;
    if (child == 0) {
        exec_daemon(program, scenario, fd, client);
        _exit(EXIT_FAILURE);
    }

    ret->pid = child;
    wg_text_format(ret->url, sizeof(ret->url), "http://127.0.0.1:%u", ntohs(address.sin_port));
    return 0;
}

void wg_demo_daemon_stop(const struct wg_demo_daemon *daemon)
{
    if (daemon->pid > 0 && kill(daemon->pid, SIGTERM) == 0)
        waitpid(daemon->pid, NULL, 0);
}
