/* The daemon, with its usual flags, on a simulated node where processes churn and reads fail.
 * Each of its processes logs "heap: PID BYTES" several times a second, and looks for leaks once
 * the working directory has a file called "leak-check". */
#include <malloc.h>
#include <unistd.h>

#include "cli/options.h"
#include "daemon/service/privileges.h"
#include "sim/simulator.h"
#include "tests/soak/ailing_io.h"

#define REPORT_EVERY_NS (200 * WG_MILLISECOND)

/* There only under AddressSanitizer, which replaces malloc. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));
int __lsan_do_recoverable_leak_check(void) __attribute__((weak));

/* clang-format off */
#define QUEUES(on) WG_SIM_COMPUTE, .gpu = (on), .queues = 2, .load = 0.03, .backlog_packets = 8,   \
                   .packets_per_second = 500, .vram_bytes = WG_SIM_GIB

/* For the first 3 s of every 10, only the first process is there. */
#define BUSY_PART { 3000, 6500, 10000 }

static const struct wg_sim_process processes[] = {
    { .pid = 100, .uid = 1000, .cgroup = "/system.slice/steady.service", .faults_per_second = 10,
      .work = { { QUEUES(0) }, { QUEUES(1) }, { WG_SIM_SDMA, .load = 0.2 } } },
    { .pid = 200, .uid = 1001, .cgroup = "/system.slice/gaudi.service", .life = BUSY_PART,
      .work = { { WG_SIM_MEMORY, .gpu = 3, .vram_bytes = WG_SIM_GIB } } },
    { .pid = 300, .uid = 1002, .cgroup = "/system.slice/desktop.service", .life = BUSY_PART,
      .work = { { WG_SIM_GRAPHICS, .gpu = 2, .load = 0.1 }, { QUEUES(2) } } },

    { .pid = 1000, .uid = 1003, .cgroup = "/system.slice/brief.service", .comm = "a\"b\\c\n\xff",
      .copies = 50, .stagger_ms = 100, .life = { 3000, 1500, 10000 },
      .work = { { QUEUES(0) }, { WG_SIM_SDMA, .gpu = 1, .load = 0.05 } } },

    /* Oversubscribes the second GPU. Its user has no name. */
    { .pid = 400, .uid = 4000, .cgroup = "/system.slice/greedy.service", .life = { 5000, 3000, 10000 },
      .work = { { WG_SIM_COMPUTE, .gpu = 1, .queues = 30, .load = 0.01 } } },
};

static const struct wg_sim_scenario node = {
    .name = "soak",
    .gpus = { { WG_SIM_GC_9_4_4, .ptl = WG_SIM_PTL_ENABLED, .busy = 0.8 },
              { WG_SIM_MI210, .busy = 0.6, .error_every_ms = 1000 },
              { WG_SIM_NAVI31, .busy = 0.3 },
              { WG_SIM_GAUDI2, .busy = 0.5 } },
    WG_SIM_PROCESSES(processes),
    .events = { { WG_SIM_LOG_VM_FAULT, .pid = 100, .at_ms = 100, .every_ms = 100 } },
};
/* clang-format on */

static size_t heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();

    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

/* LeakSanitizer stops the threads with ptrace, which the real one would forbid the sampler. */
int wg_become_read_only_tracer(void)
{
    return 0;
}

/* The sampler is ended by a signal, so it never comes to the usual check at exit. */
static void look_for_leaks_if_asked(void)
{
    static atomic_bool done;

    if (access("leak-check", F_OK) == 0 && !atomic_exchange(&done, true))
        wg_log(WG_LOG_INFO, "leaks: %d %d", getpid(),
               __lsan_do_recoverable_leak_check ? __lsan_do_recoverable_leak_check() : 0);
}

/* The clock is the one thing that both processes keep asking for. */
static uint64_t report_and_tell_time(struct wg_io *io, enum wg_io_clock clock)
{
    static _Atomic uint64_t last_period;
    struct wg_io *inner = ((struct wg_io_wrapper *)io)->inner;
    uint64_t now_ns = inner->ops->clock_ns(inner, clock);
    uint64_t period = now_ns / REPORT_EVERY_NS;

    if (clock == WG_CLOCK_MONOTONIC && atomic_exchange(&last_period, period) < period) {
        wg_log(WG_LOG_INFO, "heap: %d %zu", getpid(), heap_bytes());
        look_for_leaks_if_asked();
    }
    return now_ns;
}

int main(int argc, char **argv)
{
    static struct wg_options options;
    static struct wg_io *io;
    static struct wg_sim *sim;
    struct wg_problem problem;

    if (wg_options_parse(argc, argv, &options, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return WG_EXIT_USAGE;
    }
    if (wg_sim_new(&node, WG_SIM_REAL_TIME, &sim) < 0 ||
        wg_ailing_io_new(wg_sim_io(sim), &io) < 0) {
        wg_log(WG_LOG_ERROR, "cannot make the node");
        return EXIT_FAILURE;
    }

    ((struct wg_io_wrapper *)io)->ops.clock_ns = report_and_tell_time;
    options.service.scenario = node.name;
    return wg_service_run(io, &options.service);
}
