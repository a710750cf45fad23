/* The host side of real processes, which the test starts, and of made-up files. */
#include "tests/support/fixture.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hw/proc/host_watch.h"
#include "hw/proc/identity.h"
#include "wavegauge/text.h"

/* A loaded machine may take a while to give a process its turn. */
#define MOST_LOOKS 40

static pid_t start(void (*conduct)(void))
{
    pid_t pid = fork();

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        conduct();
        _exit(0);
    }
    return pid;
}

static void spin(void)
{
    alarm(60);
    for (volatile unsigned turns = 0;; turns++)
        continue;
}

static void sleep_long(void)
{
    sleep(60);
}

static void stop(void)
{
    (void)raise(SIGSTOP);
}

static void write_slowly(void)
{
    static const char bytes[1 << 20];
    FILE *sink = fopen("/dev/null", "we");

    for (int i = 0; sink && i < 600; i++) {
        (void)fwrite(bytes, sizeof(bytes), 1, sink);
        usleep(100000);
    }
}

static int sleep_as_child(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sleep_long();
    return 0;
}

/* The parent of a vfork is in uninterruptible sleep, as a reader of a dead file server is. */
static void block(void)
{
    static char stack[1 << 18];

    clone(sleep_as_child, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL);
}

static void wait_for_a_compiler(void)
{
    waitpid(start(spin), NULL, 0);
}

static void wait_for_a_blocked_loader(void)
{
    waitpid(start(block), NULL, 0);
}

static void test_real_processes(void **state)
{
    struct {
        void (*conduct)(void);
        enum wg_host_state expected, seen;
        pid_t pid;
        struct wg_host_watch watch;
    } cases[] = {
        { spin, WG_HOST_RUNNING },
        { sleep_long, WG_HOST_SLEEPING },
        { stop, WG_HOST_STOPPED },
        { write_slowly, WG_HOST_IO },
        { block, WG_HOST_BLOCKED },
        { wait_for_a_compiler, WG_HOST_RUNNING },
        { wait_for_a_blocked_loader, WG_HOST_BLOCKED },
    };
    struct wg_io *io;

    (void)state;
    assert_int_equal(wg_io_live_new("/", &io), 0);
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++)
        cases[i].pid = start(cases[i].conduct);

    /* The last state to be found takes three looks, so the others must also have lasted. */
    for (size_t looks = 0, right = 0; looks < MOST_LOOKS && right < WG_ARRAY_LEN(cases); looks++) {
        usleep(looks > 0 ? WG_HOST_LOOK_GAP_NS / 1000 : 0);
        right = 0;
        for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
            cases[i].seen =
                wg_host_look(io, (uint32_t)cases[i].pid, &cases[i].watch, &(size_t){ 1 });
            right += cases[i].seen == cases[i].expected;
        }
    }

    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++)
        if (cases[i].pid > 0 && kill(cases[i].pid, SIGKILL) == 0)
            waitpid(cases[i].pid, NULL, 0);
    wg_io_free(io);
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++)
        assert_string_equal(wg_host_state_names[cases[i].seen],
                            wg_host_state_names[cases[i].expected]);
}

static uint64_t now_ns;

static uint64_t read_clock(struct wg_io *io, enum wg_io_clock clock)
{
    (void)io, (void)clock;
    return now_ns;
}

/* Looks at process 7, five seconds after the last look. */
static enum wg_host_state look(struct wg_fixture *fixture, struct wg_host_watch *watch, char letter,
                               unsigned ticks, unsigned start_ticks)
{
    struct wg_io_wrapper clocked;
    char stat[128];

    wg_text_format(stat, sizeof(stat), "7 (a) %c 1 7 7 0 -1 0 1 0 0 0 %u 0 0 0 20 0 1 0 %u 1 1\n",
                   letter, ticks, start_ticks);
    wg_fixture_write(fixture, "proc/7/stat", stat);
    wg_fixture_write(fixture, "proc/7/task/7/stat", stat);
    wg_io_wrapper_init(&clocked, fixture->io);
    clocked.ops.clock_ns = read_clock;
    now_ns += 5 * WG_SECOND;
    return wg_host_look(&clocked.io, 7, watch, &(size_t){ 1 });
}

static void test_a_quota_is_found_above_the_process_in_either_hierarchy(void **state)
{
    static const char *const layouts[][2] = {
        { "0::/pod/box/container\n", "sys/fs/cgroup/pod/box/cpu.stat" },
        { "5:cpuset:/x\n4:cpu,cpuacct:/pod/box\n0::/\n", "sys/fs/cgroup/cpu/pod/cpu.stat" },
    };

    wg_fixture_write(*state, "sys/fs/cgroup/pod/box/container/cpu.stat",
                     "nr_periods 0\nnr_throttled 0\n");
    for (size_t i = 0; i < WG_ARRAY_LEN(layouts); i++) {
        struct wg_host_watch watch = { 0 };

        wg_fixture_write(*state, "proc/7/cgroup", layouts[i][0]);
        wg_fixture_write(*state, layouts[i][1], "nr_periods 900\nnr_throttled 800\n");
        assert_int_equal(look(*state, &watch, 'R', 0, 1), WG_HOST_UNKNOWN);
        assert_int_equal(look(*state, &watch, 'R', 100, 1), WG_HOST_RUNNING);
        wg_fixture_write(*state, layouts[i][1], "nr_periods 950\nnr_throttled 810\n");
        assert_int_equal(look(*state, &watch, 'R', 200, 1), WG_HOST_RUNNING);
        wg_fixture_write(*state, layouts[i][1], "nr_periods 1000\nnr_throttled 850\n");
        assert_int_equal(look(*state, &watch, 'R', 300, 1), WG_HOST_THROTTLED);
    }
}

static void test_sleep_is_not_claimed_where_children_cannot_be_listed(void **state)
{
    struct wg_host_watch watch = { 0 };

    wg_fixture_write(*state, "proc/7/task/7/status", "voluntary_ctxt_switches:\t5\n");
    for (int i = 0; i < 4; i++)
        assert_int_equal(look(*state, &watch, 'S', 9, 1), WG_HOST_UNKNOWN);

    wg_fixture_write(*state, "proc/7/task/7/children", "");
    assert_int_equal(look(*state, &watch, 'S', 9, 1), WG_HOST_UNKNOWN);
    assert_int_equal(look(*state, &watch, 'S', 9, 1), WG_HOST_SLEEPING);

    /* Another process has taken the pid. */
    assert_int_equal(look(*state, &watch, 'S', 9, 2), WG_HOST_UNKNOWN);
}

static void test_a_thread_that_spins_does_not_hide_a_blocked_main_thread(void **state)
{
    struct wg_host_watch watch = { 0 };

    wg_fixture_write(*state, "proc/7/task/7/status", "voluntary_ctxt_switches:\t5\n");
    look(*state, &watch, 'D', 0, 1);
    wg_fixture_write(*state, "proc/7/task/7/status", "voluntary_ctxt_switches:\t7\n");
    assert_int_equal(look(*state, &watch, 'D', 500, 1), WG_HOST_BLOCKED);
    wg_fixture_write(*state, "proc/7/task/7/status", "voluntary_ctxt_switches:\t70\n");
    assert_int_equal(look(*state, &watch, 'D', 1000, 1), WG_HOST_IO);
}

#define RANK_IN(text) wg_rank_parse((struct wg_span){ text, sizeof(text) })

static void test_the_innermost_launcher_gives_the_rank(void **state)
{
    (void)state;
    assert_int_equal(RANK_IN("SLURM_PROCID=1\0LOCAL_RANK=4\0RANK=12\0PMI_RANK=1"), 12);
    assert_int_equal(RANK_IN("SLURM_PROCID=1\0OMPI_COMM_WORLD_RANK=9"), 9);
    assert_int_equal(RANK_IN("SLURM_PROCID=0"), 0);
    assert_int_equal(RANK_IN("NODE_RANK=3\0X=a\nRANK=4"), WG_NO_RANK);
    assert_int_equal(RANK_IN("RANK=-1\0SLURM_PROCID=1"), WG_NO_RANK);
    assert_int_equal(RANK_IN("RANK=4294967301"), WG_NO_RANK);
    assert_int_equal(RANK_IN(""), WG_NO_RANK);
    assert_int_equal(wg_rank_of_task("0", "12"), 12);
    assert_int_equal(wg_rank_of_task("batch", "0"), WG_NO_RANK);
    assert_int_equal(wg_rank_of_task("0", "special"), WG_NO_RANK);
}

static void test_only_the_oom_killers_own_line_names_a_victim(void **state)
{
    static const struct {
        const char *line;
        struct wg_record_oom_kill expected;
    } cases[] = {
        { "Out of memory: Killed process 71 (a) total-vm:1kB", { 71 } },
        { "Out of memory (oom_kill_allocating_task): Killed process 72 (a)", { 72 } },
        { "Memory cgroup out of memory: Killed process 73 (process 9 ()", { 73, true } },
        { "Out of memory and no killable processes..." },
        { "Out of memory: Killed process 7" },
        { "Out of memory: Killed process 4294967303 (a)" },
        { "audit: name=Out of memory: Killed process 74 (a)" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_record_oom_kill kill = { 0 };

        assert_int_equal(wg_oom_kill_parse(wg_span_of(cases[i].line), &kill),
                         cases[i].expected.pid != 0);
        assert_int_equal(kill.pid, cases[i].expected.pid);
        assert_int_equal(kill.by_cgroup, cases[i].expected.by_cgroup);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_real_processes),
        WG_FIXTURE_TEST(test_a_quota_is_found_above_the_process_in_either_hierarchy),
        WG_FIXTURE_TEST(test_sleep_is_not_claimed_where_children_cannot_be_listed),
        WG_FIXTURE_TEST(test_a_thread_that_spins_does_not_hide_a_blocked_main_thread),
        cmocka_unit_test(test_the_innermost_launcher_gives_the_rank),
        cmocka_unit_test(test_only_the_oom_killers_own_line_names_a_victim),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
