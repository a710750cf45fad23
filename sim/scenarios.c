/* The named scenarios. Each shows one thing, and repeats it for as long as it runs. */
#include "sim/scenarios.h"

#include <string.h>

#include "wavegauge/sim.h"

#define BUSY_QUEUES(count, share)                                                                  \
    WG_SIM_COMPUTE, .queues = (count), .load = (share), .backlog_packets = 12,                     \
                    .packets_per_second = 500, .vram_bytes = 512 * WG_SIM_MIB
#define COPYING .backlog_packets = 6, .packets_per_second = 200
#define JOB(first_pid, id) .pid = (first_pid), .uid = 1000, .cgroup = WG_SIM_SLURM_JOB(id)

/* clang-format off */
#define FIRST_25_OF_60_SECONDS { 0, 25000, 60000 }

static const struct wg_sim_process too_many_queues[] = {
    { JOB(4100, 4242), .work = {
        { BUSY_QUEUES(4, 0.03) },
        { BUSY_QUEUES(28, 0.02), .life = FIRST_25_OF_60_SECONDS },
        { WG_SIM_SDMA, .queues = 2, .load = 0.1, COPYING } } },
    { JOB(4200, 4243), .work = { { BUSY_QUEUES(4, 0.1), .gpu = 1 } } },
};

static const struct wg_sim_process too_many_processes[] = {
    { JOB(4100, 4242), .copies = 4, .work = { { BUSY_QUEUES(1, 0.05) } } },
    { JOB(4200, 4243), .copies = 12, .life = FIRST_25_OF_60_SECONDS,
      .work = { { BUSY_QUEUES(1, 0.05) } } },
};

static const struct wg_sim_process two_gws_queues[] = {
    { JOB(4100, 4242), .work = { { BUSY_QUEUES(1, 0.3), .gws = true } } },
    { JOB(4200, 4243), .life = FIRST_25_OF_60_SECONDS,
      .work = { { BUSY_QUEUES(1, 0.3), .gws = true } } },
};

static const struct wg_sim_process two_xnack_modes[] = {
    { JOB(4100, 4242), .work = { { BUSY_QUEUES(2, 0.2) } } },
    { JOB(4200, 4243), .life = FIRST_25_OF_60_SECONDS, .xnack = true, .faults_per_second = 200,
      .work = { { BUSY_QUEUES(2, 0.2) } } },
};

static const struct wg_sim_process two_jobs[] = {
    { JOB(4100, 4242), .work = { { BUSY_QUEUES(3, 0.15) }, { WG_SIM_SDMA, .load = 0.25, COPYING } } },
    { JOB(4200, 4243), .work = { { BUSY_QUEUES(2, 0.1) } } },
};

static const struct wg_sim_process one_job_a_partition[] = {
    { JOB(4100, 4242), .copies = 2, .spread = true,
      .work = { { BUSY_QUEUES(3, 0.2) }, { WG_SIM_SDMA, .load = 0.25, COPYING } } },
};

static const struct wg_sim_process stalling[] = {
    { JOB(4100, 4242), .work = { { BUSY_QUEUES(1, 0.6), .stall = { 5000, 400000, 420000 } } } },
    { JOB(4200, 4243), .work = { { BUSY_QUEUES(2, 0.1), .gpu = 1 } } },
};

#define A_YEAR_FROM(ms) { (ms), UINT64_C(365) * 24 * 3600 * 1000 }

static const struct wg_sim_process on_a_sick_node[] = {
    { JOB(4100, 4242), .work = { { BUSY_QUEUES(4, 0.2), .gpu = 1 } } },
    { JOB(4200, 4243), .work = { { BUSY_QUEUES(1, 0.6), .gpu = 3, .stall = A_YEAR_FROM(0) } } },
    { JOB(4300, 4244), .work = { { BUSY_QUEUES(4, 0.2) } } },
};

static const struct wg_sim_process waiting_for_a_rank[] = {
    { JOB(7100, 5001), .first_rank = 1,
      .work = { { BUSY_QUEUES(1, 0.05), .stall = A_YEAR_FROM(0) } } },
    { JOB(7101, 5001), .first_rank = 2, .host = { { WG_SIM_HOST_BLOCKED, A_YEAR_FROM(0) } },
      .work = { { WG_SIM_COMPUTE, .gpu = 1, .vram_bytes = 512 * WG_SIM_MIB } } },
};

static const struct wg_sim_process evicted[] = {
    { JOB(4100, 4242), .evicted = { 10000, 15000, 40000 }, .faults_per_second = 100,
      .work = { { BUSY_QUEUES(3, 0.2) } } },
    { JOB(4200, 4243), .work = { { BUSY_QUEUES(2, 0.1) } } },
};

/* The first GPU's own jobs end before each repartition. The other's are confined to it. */
static const struct wg_sim_process around_repartition[] = {
    { JOB(4100, 4242), .life = { 0, 15000, 60000 }, .work = { { BUSY_QUEUES(3, 0.2) } } },
    { JOB(4200, 4243), .life = { 25000, 20000, 60000 },
      .work = { { BUSY_QUEUES(2, 0.3), .partition = 5 } } },
    { JOB(4300, 4244), .confined = true, .work = { { BUSY_QUEUES(2, 0.3), .gpu = 1 } } },
};

static const struct wg_sim_process desktop[] = {
    { .pid = 2100, .uid = 1000, .comm = "gnome-shell",
      .cgroup = "/user.slice/user-1000.slice/session-2.scope",
      .work = { { WG_SIM_GRAPHICS, .load = 0.05, .vram_bytes = 256 * WG_SIM_MIB } } },
    { .pid = 3300, .uid = 1003, .comm = "ollama", .cgroup = "/system.slice/ollama.service",
      .life = { 30000, 20000, 90000 }, .work = { { BUSY_QUEUES(2, 0.3), .gpu = 1 } } },
};

static const struct wg_sim_process gaudi_jobs[] = {
    { JOB(4100, 4242), .work = { { WG_SIM_MEMORY, .vram_bytes = 80 * WG_SIM_GIB } } },
    { JOB(4200, 4243), .life = { 0, 40000, 60000 },
      .work = { { WG_SIM_MEMORY, .gpu = 1, .vram_bytes = 24 * WG_SIM_GIB } } },
};

static const struct wg_sim_process one_job_on_64[] = {
    { JOB(5000, 4242), .copies = 64, .spread = true,
      .work = { { BUSY_QUEUES(2, 0.3), .swing = 0.5 }, { WG_SIM_SDMA, .load = 0.1 } } },
};

static const struct wg_sim_process crowd[] = {
    { .pid = 5000, .uid = 1000, .first_job = 9000, .copies = 160, .spread = true,
      .work = { { BUSY_QUEUES(1, 0.04) }, { WG_SIM_SDMA, .load = 0.02 } } },
};

static const struct wg_sim_process two_jobs_a_gpu[] = {
    { JOB(5000, 4242), .copies = 8, .spread = true,
      .work = { { BUSY_QUEUES(4, 0.1), .swing = 0.5 }, { WG_SIM_SDMA, .load = 0.1 } } },
    { JOB(5100, 4243), .copies = 8, .spread = true,
      .work = { { BUSY_QUEUES(4, 0.1), .swing = 0.5 }, { WG_SIM_SDMA, .load = 0.1 } } },
};

static const struct wg_sim_process thousand[] = {
    { .pid = 5000, .uid = 1000, .first_job = 9000, .copies = 1000, .spread = true, .confined = true,
      .work = { { BUSY_QUEUES(4, 0.03) }, { WG_SIM_SDMA, .load = 0.02 } } },
};

static const struct wg_sim_process hostile[] = {
    { .pid = 6001, .uid = 1000, .comm = "<img src=x onerror=alert(1)>",
      .cgroup = "/system.slice/<img src=x onerror=alert(1)>.service",
      .work = { { BUSY_QUEUES(1, 0.1) } } },
    { .pid = 6002, .uid = 1000, .comm = "a\"} 1\nb{c=\"\\", .cgroup = "/system.slice/q\"u\\o'te.service",
      .work = { { BUSY_QUEUES(1, 0.1) } } },
    { .pid = 6003, .uid = 1000, .comm = "\033[2J\033]0;x\a\r", .cgroup = "/system.slice/\033[31m.service",
      .work = { { BUSY_QUEUES(1, 0.1) } } },
    { .pid = 6004, .uid = 1000, .comm = "\xff\xfe\xc0\xaf\xe2\x82", .cgroup = "/system.slice/\xf5\x80.service",
      .work = { { BUSY_QUEUES(1, 0.1) } } },
    { .pid = 6005, .uid = 1000, .comm = ") R 1 (2) 3",
      .cgroup = "/kubepods/podaaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee/x",
      .pod = "<b>\"ns_<script>alert(1)\n_aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee",
      .work = { { BUSY_QUEUES(1, 0.1) } } },
};

/* The first two take turns at one pid and one page of doorbells. */
static const struct wg_sim_process churning[] = {
    { JOB(7000, 4242), .comm = "first", .life = { 0, 3300, 7000 },
      .work = { { BUSY_QUEUES(2, 0.1) }, { WG_SIM_SDMA, .load = 0.5 } } },
    { JOB(7000, 4243), .comm = "second", .life = { 3400, 3500, 7000 },
      .work = { { BUSY_QUEUES(3, 0.05) }, { WG_SIM_SDMA, .load = 0.1 } } },
    { JOB(7100, 4244), .comm = "brief", .copies = 8, .stagger_ms = 310, .life = { 0, 1200, 2500 },
      .work = { { BUSY_QUEUES(1, 0.04) } } },
    { JOB(7200, 4245), .comm = "streams", .work = {
        { BUSY_QUEUES(2, 0.05), .life = { 0, 700, 1500 } },
        { WG_SIM_SDMA, .queues = 2, .load = 0.3, .life = { 750, 700, 1500 } },
        { WG_SIM_MEMORY, .vram_bytes = WG_SIM_GIB } } },
};

static const struct wg_sim_process around_plugging[] = {
    { JOB(4100, 4242), .confined = true, .work = { { BUSY_QUEUES(2, 0.3) } } },
    { JOB(4200, 4243), .life = { 12000, 15000, 40000 },
      .work = { { BUSY_QUEUES(3, 0.2), .gpu = 1 } } },
};

static const struct wg_sim_process around_reload[] = {
    { JOB(4100, 4242), .copies = 2, .spread = true, .life = { 1000, 15000, 30000 },
      .work = { { BUSY_QUEUES(3, 0.2) } } },
};

#define MI300X .chip = WG_SIM_MI300X, .busy = 0.8, .busy_swing = 0.1
#define MI210 .chip = WG_SIM_MI210, .busy = 0.8, .busy_swing = 0.1
#define EIGHT(...) { { __VA_ARGS__ }, { __VA_ARGS__ }, { __VA_ARGS__ }, { __VA_ARGS__ },           \
                     { __VA_ARGS__ }, { __VA_ARGS__ }, { __VA_ARGS__ }, { __VA_ARGS__ } }

#define NODE(...) &(const struct wg_sim_scenario){ __VA_ARGS__ }

/* The dynamic loader copies each page that holds an address, in every process, even without
 * --demo. So the large part of a scenario, which holds none, is kept apart. */
static const struct named_scenario {
    const char *name, *summary;
    const struct wg_sim_scenario *node;
    const struct wg_sim_process *processes;
    size_t process_count;
} scenarios[] = {
    { "oversubscription", "Slurm job 4242 has too many queues for 25 s of each minute",
      NODE(.gpus = { { MI300X }, { MI300X } },
           .events = { { WG_SIM_LOG_OVERSUBSCRIPTION, .at_ms = 60000, .every_ms = 60000 } }),
      WG_SIM_PROCESSES(too_many_queues) },
    { "oversubscription-processes", "More processes than VMIDs for 25 s of each minute",
      NODE(.gpus = { { MI300X } }), WG_SIM_PROCESSES(too_many_processes) },
    { "oversubscription-gws", "Two queues want global wave sync for 25 s of each minute",
      NODE(.gpus = { { MI210 } }), WG_SIM_PROCESSES(two_gws_queues) },
    { "oversubscription-xnack", "Processes differ in XNACK mode for 25 s of each minute",
      NODE(.gpus = { { MI300X } }), WG_SIM_PROCESSES(two_xnack_modes) },
    { "hws-no-oversubscription", "Two jobs under sched_policy=1",
      NODE(.sched_policy = 1, .gpus = { { MI210 } }), WG_SIM_PROCESSES(two_jobs) },
    { "no-hws", "Two jobs under sched_policy=2, where there is no runlist",
      NODE(.sched_policy = 2, .gpus = { { MI210 } }), WG_SIM_PROCESSES(two_jobs) },
    { "mes", "Two jobs on a Radeon, scheduled by MES",
      NODE(.gpus = { { WG_SIM_NAVI31, .busy = 0.7 } }), WG_SIM_PROCESSES(two_jobs) },
    { "isolation", "Two jobs that take turns, with enforce_isolation on",
      NODE(.gpus = { { MI300X, .isolated = true } }), WG_SIM_PROCESSES(two_jobs) },
    { "stall", "After 5 s, job 4242's queue stops moving for 400 s on a fully busy GPU",
      NODE(.gpus = { { WG_SIM_MI300X, .busy = 1, .spinning = true }, { MI300X } }),
      WG_SIM_PROCESSES(stalling) },
    { "hang", "Rank 1 of job 5001 is blocked on storage, and rank 0 waits in a collective",
      NODE(.gpus = { { WG_SIM_MI300X, .busy = 1, .spinning = true }, { WG_SIM_MI300X } }),
      WG_SIM_PROCESSES(waiting_for_a_rank) },
    { "eviction", "From 10 s on, job 4242 is evicted for 15 s of every 40",
      NODE(.gpus = { { MI300X } }), WG_SIM_PROCESSES(evicted) },
    { "reset", "At 10 s of each minute a ring times out and the first GPU resets for 8 s",
      NODE(.gpus = { { MI300X, .reset = { 10000, 8000, 60000 }, .uptime_ms = 3600000 },
                     { MI300X } },
           .events = { { WG_SIM_LOG_VM_FAULT, .pid = 4100, .at_ms = 9000, .every_ms = 60000 },
                       { WG_SIM_LOG_RING_TIMEOUT, .pid = 4100, .at_ms = 9900, .every_ms = 60000 },
                       { WG_SIM_LOG_PREEMPTION_FAILURE, .at_ms = 9950, .every_ms = 60000 } }),
      WG_SIM_PROCESSES(one_job_a_partition) },
    { "sick", "Seven GPUs: one has uncorrectable errors, one a failed page, and job 4243 hangs",
      NODE(.gpus = { { MI300X },
                     { MI300X, .bus = 0x12, .ailment = WG_SIM_UNCORRECTABLE_ERRORS,
                       .ailing = A_YEAR_FROM(0) },
                     { WG_SIM_MI300X, .ailment = WG_SIM_FAILED_PAGE, .ailing = A_YEAR_FROM(0) },
                     { WG_SIM_MI300X, .busy = 1, .spinning = true },
                     { WG_SIM_MI300X }, { WG_SIM_MI300X }, { WG_SIM_MI300X } }),
      WG_SIM_PROCESSES(on_a_sick_node) },
    { "repartition", "From 20 s on, the first GPU switches between SPX and CPX every 30 s",
      NODE(.gpus = { { MI300X, .other_partitions = 8, .repartition = { 20000, 1500, 30000 } },
                     { MI300X } }), WG_SIM_PROCESSES(around_repartition) },
    { "laptop", "An integrated GPU, and a discrete one that sleeps between jobs",
      NODE(.kernel = WG_SIM_LINUX_6_12,
           .gpus = { { WG_SIM_STRIX_HALO, .bus = 0xc4, .busy = 0.05 },
                     { WG_SIM_NAVI31, .bus = 0x03, .can_suspend = true } }),
      WG_SIM_PROCESSES(desktop) },
    { "virtual-function", "A guest with a share of an Instinct: no sensors and no registers",
      NODE(.gpus = { { WG_SIM_GC_9_4_4, .virtual_function = true, .ptl = WG_SIM_PTL_ENABLED } }),
      WG_SIM_PROCESSES(two_jobs) },
    { "cloud-guest", "A guest with a whole MI300X: sensors, but no registers",
      NODE(.gpus = { { MI300X, .virtual_function = true, .whole_gpu = true } }),
      WG_SIM_PROCESSES(two_jobs) },
    { "mi250x", "An MI250X: two GPUs, of which the first reports the power of both",
      NODE(.gpus = { { WG_SIM_MI250X, .busy = 0.9 }, { WG_SIM_MI250X, .busy = 0.4 } }),
      WG_SIM_PROCESSES(one_job_a_partition) },
    { "mi300a", "An MI300A, whose jobs use the host's memory as their VRAM",
      NODE(.gpus = { { WG_SIM_MI300A, .busy = 0.7 } }), WG_SIM_PROCESSES(two_jobs) },
    { "mixed", "A gfx8 card beside an Instinct, on a kernel where that makes mqds fatal",
      NODE(.kernel = WG_SIM_LINUX_6_12,
           .gpus = { { MI210, .bus = 0x83 }, { WG_SIM_POLARIS10, .bus = 0x03, .busy = 0.5 } }),
      WG_SIM_PROCESSES(one_job_a_partition) },
    { "gaudi", "A Gaudi2 and a Gaudi, each with a job",
      NODE(.gpus = { { WG_SIM_GAUDI2, .busy = 0.8, .busy_swing = 0.15, .error_every_ms = 15000,
                       .throttled = { 4000, 7000, 30000 } },
                     { WG_SIM_GAUDI, .busy = 0.5, .reset = { 45000, 6000, 60000 } } }),
      WG_SIM_PROCESSES(gaudi_jobs) },
    { "cpx", "Eight GPUs in CPX mode: 64 partitions, each with a process",
      NODE(.gpus = EIGHT(MI300X, .partitions = 8)), WG_SIM_PROCESSES(one_job_on_64) },
    { "spx", "Eight GPUs with two processes each",
      NODE(.gpus = EIGHT(MI300X)), WG_SIM_PROCESSES(two_jobs_a_gpu) },
    { "spx-idle", "Eight GPUs and no process", NODE(.gpus = EIGHT(WG_SIM_MI300X)) },
    { "cpx-idle", "64 partitions and no process",
      NODE(.gpus = EIGHT(WG_SIM_MI300X, .partitions = 8)) },
    { "spx-crowded", "160 jobs on eight GPUs: more than have series of their own",
      NODE(.gpus = EIGHT(MI300X)), WG_SIM_PROCESSES(crowd) },
    { "cpx-crowded", "160 jobs on 64 partitions",
      NODE(.gpus = EIGHT(MI300X, .partitions = 8)), WG_SIM_PROCESSES(crowd) },
    { "crowded", "1,000 jobs with 5,000 queues on 64 partitions",
      NODE(.gpus = EIGHT(MI300X, .partitions = 8)), WG_SIM_PROCESSES(thousand) },
    { "hostile-names", "Names with markup, quotes, newlines, escapes and invalid UTF-8",
      NODE(.gpus = { { MI300X } },
           .events = { { WG_SIM_LOG_VM_FAULT, .pid = 6001, .at_ms = 1000, .every_ms = 10000 },
                       { WG_SIM_LOG_VM_FAULT, .pid = 6003, .at_ms = 1500, .every_ms = 10000 } }),
      WG_SIM_PROCESSES(hostile) },
    { "churn", "Processes come and go fast; pids, queue ids and doorbells are used again",
      NODE(.gpus = { { MI300X } }), WG_SIM_PROCESSES(churning) },
    { "hot-plug", "From 10 s on, a second GPU is there for 20 s of every 40",
      NODE(.gpus = { { MI210 }, { MI210, .life = { 10000, 20000, 40000 }, .hot_plugged = true } }),
      WG_SIM_PROCESSES(around_plugging) },
    { "driver-reload", "The driver is unloaded for the last 5 s of every 30",
      NODE(.gpus = { { MI300X, .life = { 0, 25000, 30000 } },
                     { MI300X, .life = { 0, 25000, 30000 } } }),
      WG_SIM_PROCESSES(around_reload) },
    { "empty", "A machine without a GPU", NODE(0) },
};
/* clang-format on */

const struct wg_sim_scenario *wg_sim_scenario_at(size_t index)
{
    static struct wg_sim_scenario joined[WG_ARRAY_LEN(scenarios)];

    if (index == 0)
        return &wg_sim_demo;
    if (index > WG_ARRAY_LEN(scenarios))
        return NULL;

    const struct named_scenario *named = &scenarios[index - 1];
    struct wg_sim_scenario *scenario = &joined[index - 1];
    if (!scenario->name) {
        *scenario = *named->node;
        scenario->name = named->name;
        scenario->summary = named->summary;
        scenario->processes = named->processes;
        scenario->process_count = named->process_count;
    }
    return scenario;
}

const struct wg_sim_scenario *wg_sim_scenario_find(const char *name)
{
    const struct wg_sim_scenario *scenario;

    for (size_t i = 0; (scenario = wg_sim_scenario_at(i)); i++)
        if (strcmp(scenario->name, name) == 0)
            break;
    return scenario;
}

const char *wg_sim_scenario_name(size_t index)
{
    const struct wg_sim_scenario *scenario = wg_sim_scenario_at(index);

    return scenario ? scenario->name : NULL;
}

const char *wg_sim_scenario_summary(size_t index)
{
    const struct wg_sim_scenario *scenario = wg_sim_scenario_at(index);

    return scenario ? scenario->summary : NULL;
}
