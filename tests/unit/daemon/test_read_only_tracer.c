#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/service/privileges.h"
#include "tests/support/fixture.h"
#include "wavegauge/text.h"

enum {
    READS = 1,
    WRITES = 2,
    TAKES_DESCRIPTORS = 4,
    ATTACHES = 8,
    NOT_FILTERED = 16
};

/* Tries each way into a child of its own, which Yama allows too. */
static int ways_into_a_child(void)
{
    static char byte;
    struct iovec place = { &byte, 1 };
    char path[WG_PATH_SIZE];

    pid_t child = fork();
    if (child == 0) {
        pause();
        _exit(0);
    }

    wg_text_format(path, sizeof(path), "/proc/%d/mem", child);
    int ways = pread(open(path, O_RDONLY), &byte, 1, (off_t)(uintptr_t)&byte) == 1 ? READS : 0;
    if (process_vm_writev(child, &place, 1, &place, 1, 0) == 1)
        ways |= WRITES;
    if (syscall(__NR_pidfd_getfd, syscall(__NR_pidfd_open, child, 0), STDOUT_FILENO, 0) >= 0)
        ways |= TAKES_DESCRIPTORS;
    if (ptrace(PTRACE_SEIZE, child, NULL, NULL) == 0)
        ways |= ATTACHES;

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return ways;
}

static int ways_of_a_process(bool filtered)
{
    int status;

    pid_t process = fork();
    if (process == 0) {
        if (filtered && (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) < 0 ||
                         wg_become_read_only_tracer() < 0))
            _exit(NOT_FILTERED);
        _exit(ways_into_a_child());
    }
    assert_int_equal(waitpid(process, &status, 0), process);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void only_reading_is_left(void **state)
{
    (void)state;

    /* A container's own filter may refuse the descriptors already. */
    assert_int_equal(ways_of_a_process(false) & ~TAKES_DESCRIPTORS, READS | WRITES | ATTACHES);
    assert_int_equal(ways_of_a_process(true), READS);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(only_reading_is_left) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
