/* Each row of the table has a story: on a node that is otherwise well, it is raised in time, names
 * the right GPU and job, leaves an event, and clears. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "daemon/findings/table.h"
#include "sim/scenarios.h"
#include "tests/support/findings.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define BEGIN_S 20
#define BEGIN_MS (BEGIN_S * UINT64_C(1000))
#define FOR(seconds)                                                                               \
    {                                                                                              \
        BEGIN_MS, (seconds)*UINT64_C(1000)                                                         \
    }
#define AILS(what, seconds) .ailment = WG_SIM_##what, .ailing = FOR(seconds)

/* The driver lets go of the GPU for the last two of these seconds after the trouble began. */
#define RELOADED_AFTER(seconds)                                                                    \
    .life = { 0, BEGIN_MS + (seconds)*UINT64_C(1000) - 2000, BEGIN_MS + (seconds)*UINT64_C(1000) }

#define LOGS(what, seconds)                                                                        \
    {                                                                                              \
        WG_SIM_LOG_##what, .gpu = 1, .pid = 4100, .at_ms = BEGIN_MS + (seconds)*UINT64_C(1000)     \
    }
#define SAYS(line)                                                                                 \
    {                                                                                              \
        WG_SIM_LOG_TEXT, .gpu = 1, .at_ms = BEGIN_MS, .text = "$G" line                            \
    }
#define WORK(count)                                                                                \
    WG_SIM_COMPUTE, .gpu = 1, .queues = (count), .load = 0.02, .backlog_packets = 12,              \
                    .packets_per_second = 100, .vram_bytes = 2 * WG_SIM_GIB
#define GIVEN(device) WG_SIM_SLURM_FILE(4242, "devices" : [device])
#define PATIENT "sys/bus/pci/devices/" WG_GPU1

/* The second of three GPUs is the patient, and job 4242 runs on it. */
struct story {
    enum wg_finding_id finding;
    const char *evidence; /* a part of its summary */
    const char *verdict;

    /* Seconds after the trouble begins: the first and last at which it may be raised, and when it
     * must have cleared. Without that, it lasts. */
    unsigned earliest, latest, cleared;

    struct wg_sim_gpu gpu;
    struct wg_sim_process job;
    struct wg_sim_event events[2];
    struct wg_sim_allocation files[1];
    struct wg_sim_rdma_port port;
    struct wg_fault fault; /* until it has been raised */
    void (*prepare)(struct wg_sim_scenario *scenario, struct wg_config *config);
    bool from_the_start, stops_the_sampler, names_no_gpu, names_no_job, gpu_is_down;
};

static void expect_three(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)scenario;
    config->expected_gpus = 3;
}

static void give_all_a_limiter(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    for (size_t i = 0; i < 3; i++) {
        scenario->gpus[i].chip = WG_SIM_GC_9_4_4;
        scenario->gpus[i].ptl = WG_SIM_PTL_ENABLED;
    }
}

static void use_an_old_kernel(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    scenario->kernel = WG_SIM_LINUX_6_12;
}

static void hide_the_queues(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    scenario->no_debugfs = true;
    scenario->process_count = 1;
}

static void turn_the_scheduler_off(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    scenario->sched_policy = 2;
    scenario->gpus[0].chip = WG_SIM_HAWAII;
    scenario->gpus[2].chip = WG_SIM_NO_CHIP;
}

static void run_out_of_minors(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    scenario->first_card = 49;
    scenario->gpus[2].chip = WG_SIM_NO_CHIP;
}

/* The patient is the second die, which reports no power. */
static void use_an_mi250x(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    scenario->gpus[0].chip = scenario->gpus[1].chip = WG_SIM_MI250X;
}

static void run_in_a_pod_without_debugfs(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    scenario->no_debugfs = true;
    config->in_pod = true;
}

static void leave_the_host_untuned(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    scenario->numa_balancing = scenario->iommu_translates = true;
}

static void turn_fences_off(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)scenario;
    config->enabled[WG_COLLECTOR_FENCES] = false;
}

static void plug_the_gpus_in_late(struct wg_sim_scenario *scenario, struct wg_config *config)
{
    (void)config;
    scenario->process_count = 0;
    for (size_t i = 0; i < 3; i++) {
        scenario->gpus[i].life.from_ms = BEGIN_MS;
        scenario->gpus[i].hot_plugged = true;
    }
}

/* clang-format off */
static const struct story stories[] = {
    { WG_FINDING_gpu_lost, "has left the bus", "critical", 0, 2, 43,
      { AILS(DEAD, 38), RELOADED_AFTER(40) }, .events = { LOGS(LOST, 0) }, .gpu_is_down = true },
    { WG_FINDING_wake_failed, "failed to wake", "critical", 0, 2, 33,
      { AILS(WAKE_FAILED, 30), .can_suspend = true }, .gpu_is_down = true },
    { WG_FINDING_wake_failed, "failed to wake", "critical", 0, 3, 43,
      { AILS(WAKE_FAILED, 40) }, .gpu_is_down = true },
    { WG_FINDING_reset_failed, "failed reset", "critical", 0, 2, 33, { AILS(DEAD, 30) },
      .events = { LOGS(RESET_FAILED, 0), LOGS(RESET_SUCCEEDED, 30) }, .gpu_is_down = true },
    { WG_FINDING_pcie_failed, "PCIe error", "critical", 0, 2, 43, { RELOADED_AFTER(40) },
      .events = { LOGS(PCIE_FAILED, 0) }, .gpu_is_down = true },
    { WG_FINDING_gpu_halted, "halted", "critical", 0, 2, 43, { RELOADED_AFTER(40) },
      .events = { SAYS("VF is in an unrecoverable state. Runtime Services are halted.") },
      .gpu_is_down = true },
    { WG_FINDING_gpu_hung, "recovery is turned off", "critical", 0, 2, 33,
      .events = { LOGS(RECOVERY_DISABLED, 0), LOGS(RESET_SUCCEEDED, 30) } },
    { WG_FINDING_gpu_hung, "MES", "critical", 60, 62, 83,
      .events = { { WG_SIM_LOG_MES_TIMEOUT, 1, .at_ms = BEGIN_MS, .every_ms = 3000,
                    .until_ms = BEGIN_MS + 70000 }, LOGS(RESET_SUCCEEDED, 80) } },
    { WG_FINDING_firmware_dead, "SMU", "critical", 20, 24, 44, { AILS(DEAD, 40) },
      .events = { LOGS(SMU_TIMEOUT, 0) }, .gpu_is_down = true },
    { WG_FINDING_bad_page_limit, "limit of bad pages", "critical", 0, 2, 43, { RELOADED_AFTER(40) },
      .events = { LOGS(BAD_PAGE_LIMIT, 0) } },
    { WG_FINDING_gpu_unresponsive, "from a reset", "critical", 120, 123, 153,
      { .reset = FOR(150) }, .gpu_is_down = true },
    { WG_FINDING_gpu_removed, "is gone", "critical", 60, 62, 73,
      { .life = { 0, BEGIN_MS, BEGIN_MS + 70000 }, .hot_plugged = true },
      .names_no_job = true, .gpu_is_down = true },
    { WG_FINDING_gpu_unbound, "has no driver", "critical", 60, 62, 73, { .life.from_ms = 70000 },
      .from_the_start = true, .names_no_job = true, .gpu_is_down = true },
    { WG_FINDING_ecc_uncorrectable, "has 5 uncorrectable ECC errors", "critical", 0, 3, 44,
      { AILS(UNCORRECTABLE_ERRORS, 1), RELOADED_AFTER(40) } },
    { WG_FINDING_fatal_error, "1 fatal hardware error", "critical", 0, 3, 44,
      { AILS(FATAL_ERROR, 1), RELOADED_AFTER(40) } },
    { WG_FINDING_fatal_error, "1 fatal hardware error", "critical", 0, 2, 44,
      { RELOADED_AFTER(40) }, .events = { LOGS(FATAL_ERROR, 0) }, .prepare = use_an_old_kernel },
    { WG_FINDING_pages_failed, "1 bad page", "critical", 0, 3, 44,
      { AILS(FAILED_PAGE, 1), RELOADED_AFTER(40) } },
    { WG_FINDING_overheated, "junction at 106 C, over the limit of 100 C", "critical", 60, 63, 73,
      { AILS(OVERHEATED, 70) } },
    { WG_FINDING_partitions_missing, "has 0 of 8 partitions", "critical", 30, 34, 43,
      { .other_partitions = 8, .repartition = FOR(40) }, .job.life = { 0, 10000 },
      .names_no_job = true },
    { WG_FINDING_partitions_missing, "has no KFD node", "critical", 30, 32,
      .gpu.no_kfd_node = true, .prepare = use_an_mi250x, .from_the_start = true,
      .names_no_job = true },
    { WG_FINDING_gpus_missing, "2 of 3 GPUs", "critical", 0, 2, 33,
      { .life = { 0, BEGIN_MS, BEGIN_MS + 30000 } }, .prepare = expect_three,
      .names_no_gpu = true, .names_no_job = true },

    { WG_FINDING_gpu_reset, "reset", "warning", 0, 2, 903, { .reset = FOR(8) } },
    { WG_FINDING_driver_fault, "stuck in amdgpu", "warning", 0, 2, 43, { RELOADED_AFTER(40) },
      .events = { LOGS(TASK_BLOCKED, 0) }, .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_poison_consumed, "read bad data", "warning", 0, 2, 43, { RELOADED_AFTER(40) },
      .events = { LOGS(POISON_CONSUMED, 0) } },
    { WG_FINDING_bad_pages_high, "90%", "warning", 0, 2, 43, { RELOADED_AFTER(40) },
      .events = { SAYS("RAS records:120 exceeds 90% of threshold:128") } },
    { WG_FINDING_ecc_deferred, "2 deferred ECC errors", "warning", 0, 3, 44,
      { AILS(DEFERRED_ERRORS, 1), RELOADED_AFTER(40) } },
    { WG_FINDING_pages_pending, "1 bad page", "warning", 60, 63, 73, { AILS(PENDING_PAGE, 70) } },
    { WG_FINDING_ecc_storm, "ECC errors a minute", "warning", 0, 60, 180,
      { AILS(ERROR_STORM, 60) } },
    { WG_FINDING_vram_leaked, "32 GiB of VRAM in use, and no process", "warning", 60, 63, 73,
      { AILS(LEAKED_VRAM, 70) }, .job.life = { 0, 10000 }, .names_no_job = true },
    { WG_FINDING_xgmi_link_down, "XGMI link 3 down", "warning", 30, 33, 43,
      { AILS(XGMI_LINK_DOWN, 40) } },
    { WG_FINDING_rdma_port_down, "link of mlx5_3/1", "warning", 15, 21, 46,
      .port = { "mlx5_3", FOR(40) }, .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_rdma_link_flaps, "bnxt_re0/1 (1 drop", "warning", 0, 6, 907,
      .port = { "bnxt_re0", { BEGIN_MS + 1000, 1000 }, .ethernet = true },
      .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_pcie_degraded, "2.5 GT/s", "warning", 60, 63, 73, { AILS(SLOW_PCIE, 70) } },
    { WG_FINDING_pcie_degraded, "8 of 16", "warning", 60, 63, 73, { AILS(NARROW_PCIE, 70) } },
    { WG_FINDING_pcie_replays, "PCIe packets a minute", "warning", 0, 60, 180,
      { AILS(REPLAY_STORM, 60) } },
    { WG_FINDING_throttled, "(thermal)", "warning", 60, 123, 250, { AILS(HEAT_THROTTLED, 130) } },
    { WG_FINDING_power_cap_differs, "450 W, beside 750 W", "warning", 300, 304, 314,
      { AILS(LOW_POWER_CAP, 310) } },
    { WG_FINDING_ptl_differs, "Limiter off", "warning", 300, 303, 313, { .ptl_paused = FOR(310) },
      .prepare = give_all_a_limiter },
    { WG_FINDING_partitions_limited, "has 7 of 8 partitions", "ok", 30, 32,
      .gpu = { .partitions = 8, .last_node_missing = true }, .prepare = run_out_of_minors,
      .from_the_start = true },
    { WG_FINDING_debug_scheduler, "without its hardware scheduler", "ok", 0, 1,
      .prepare = turn_the_scheduler_off, .from_the_start = true },
    { WG_FINDING_numa_balancing, "NUMA balancing", "ok", 0, 1, .prepare = leave_the_host_untuned,
      .from_the_start = true, .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_iommu_translates, "3 GPUs", "ok", 0, 1, .prepare = leave_the_host_untuned,
      .from_the_start = true, .names_no_gpu = true, .names_no_job = true },

    { WG_FINDING_sampler_silent, "silent for", "unknown", 2, 5, 15, .stops_the_sampler = true,
      .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_hardware_unseen, "permission was denied (ras)", "unknown", 0, 3, 15,
      .fault = { PATIENT "/ras/*", WG_FAULT_DENIED }, .names_no_job = true },
    { WG_FINDING_hardware_unseen, "(sensors)", "unknown", 5, 8, 23, { AILS(DEAD, 20) },
      .names_no_job = true },
    { WG_FINDING_hardware_unseen, "its sensors give nothing", "unknown", 5, 7,
      .gpu = { .ailment = WG_SIM_DEAD, .ailing = { 0, 3600000 } },
      .from_the_start = true, .names_no_job = true },
    { WG_FINDING_starting, "just started", "unknown", 0, 1, 63,
      { .ailment = WG_SIM_OVERHEATED, .ailing = { 0, 3600000 } }, .from_the_start = true,
      .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_collector_down, "no data from memory", "warning", 10, 13, 25,
      .fault = { PATIENT "/mem_info_*", WG_FAULT_READ_ERROR, EIO }, .names_no_job = true },
    { WG_FINDING_hangs_unseen, "cannot be tied to their processes", "warning", 10, 13, 25,
      .job.life = FOR(100), .fault = { "*/kfd/@(rls|mqds)", WG_FAULT_DENIED },
      .names_no_job = true },
    { WG_FINDING_owners_unknown, "1 process", "ok", 10, 13, 33,
      .job = { .hidden = true, .life = FOR(30) }, .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_not_offered, "sensors, ECC counts", "ok", 0, 1, .gpu.virtual_function = true,
      .from_the_start = true, .names_no_job = true },
    { WG_FINDING_pod_lacks_access, "lacks a mount", "ok", 0, 3, .prepare = run_in_a_pod_without_debugfs,
      .from_the_start = true, .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_collector_off, "fences", "ok", 0, 1, .prepare = turn_fences_off,
      .from_the_start = true, .names_no_gpu = true, .names_no_job = true },
    { WG_FINDING_no_gpu, "no device", "ok", 0, 1, BEGIN_S + 3, .prepare = plug_the_gpus_in_late,
      .from_the_start = true, .names_no_gpu = true, .names_no_job = true },

    { WG_FINDING_oom_killed, "rank 5 (pid 4100), which was killed because its cgroup", "ok", 0, 2, 243,
      .job = { .life = { 0, BEGIN_MS }, .oom_killed = true, .first_rank = 6 } },
    { WG_FINDING_host_stuck, "rank 0 (pid 4100), which has been stopped", "ok", 20, 31, 66,
      .job = { .host = { { WG_SIM_HOST_STOPPED, FOR(60) } }, .work = { { WORK(1), .stall = FOR(60) } } } },
    { WG_FINDING_host_stuck, "blocked on storage", "ok", 45, 56, 76,
      .job = { .host = { { WG_SIM_HOST_BLOCKED, FOR(70) } }, .work = { { WORK(1), .stall = FOR(70) } } } },
    { WG_FINDING_host_throttled, "CPU quota", "ok", 60, 71, 86,
      .job.host = { { WG_SIM_HOST_THROTTLED, FOR(80) } } },
    { WG_FINDING_odd_rank, "while 1 of its other GPUs is stalled", "ok", 20, 25, 75,
      .job.work = { { WG_SIM_COMPUTE, .backlog_packets = 2, .packets_per_second = 9, .stall = FOR(70) },
                    { WG_SIM_COMPUTE, .gpu = 1, .packets_per_second = 9, .stall = FOR(70) } } },
    { WG_FINDING_stalled, "moves no memory", "ok", 20, 24, 74, { .spinning = true },
      { .work = { { WORK(1), .stall = FOR(70) } } } },
    { WG_FINDING_stalled, "moves no memory", "ok", 20, 24, 74, { .spinning = true },
      { .work = { { WORK(1), .stall = FOR(70) } } }, .prepare = use_an_mi250x },
    { WG_FINDING_stalled, "the driver has complained", "ok", 20, 24, 74,
      .job.work = { { WORK(1), .stall = FOR(70) } }, .events = { LOGS(PREEMPTION_FAILURE, 5) } },
    { WG_FINDING_oversubscribed, "30 compute queues for 24 slots (Slurm job 4242 and 1 more)", "ok",
      3, 6, 23, .job.work = { { WORK(1) }, { WORK(28), .life = FOR(20) } } },
    { WG_FINDING_evicted, "is evicted", "ok", 5, 12, 80, .job.evicted = FOR(20) },
    { WG_FINDING_evicted, "% of the last minute", "ok", 15, 30, 200,
      .job = { .evicted = { BEGIN_MS + 1200, 700, 2500 }, .life = { 0, 150000 } } },
    { WG_FINDING_faulting, "(Slurm job 4242)", "ok", 0, 3, 303, .events = { LOGS(VM_FAULT, 0) } },
    { WG_FINDING_sdma_exhausted, "all 16 of its sdma slots", "ok", 10, 13, 23,
      .job.work = { { WORK(1) }, { WG_SIM_SDMA, .gpu = 1, .queues = 16, .life = FOR(20) } } },
    { WG_FINDING_no_progress, "has not moved", "ok", 10, 13, 94,
      .job.work = { { WORK(1), .stall = FOR(90) } } },
    { WG_FINDING_seems_stalled, "no longer moves memory", "ok", 60, 64, 94, .prepare = hide_the_queues,
      .gpu = { .busy = 0.9, .phases = { { FOR(90), .busy = 1, .spinning = true } } },
      .job.work = { { WORK(1), .stall = FOR(90) } } },
    { WG_FINDING_idle_holder, "holds 2 GiB", "ok", 60, 64, 74,
      .job = { .life = FOR(70), .work = { { WG_SIM_COMPUTE, .gpu = 1, .vram_bytes = 2 * WG_SIM_GIB } } } },
    { WG_FINDING_outlived_job, "has left 1 process behind", "ok", 30, 33, 53,
      .job.life = { 0, BEGIN_MS + 50000 }, .files = { { GIVEN("0000:15:00.0"), .life = { 0, BEGIN_MS } } } },
    { WG_FINDING_trespassing, "was not given", "ok", 15, 18, 33, .job.life = FOR(30),
      .files = { { GIVEN("0000:05:00.0") } } },
    { WG_FINDING_idle_allocation, "idle for 5 min", "ok", 298, 304, 323, .job.life.from_ms = BEGIN_MS + 320000,
      .files = { { GIVEN("0000:15:00.0"), .life = FOR(400) } } },
};
/* clang-format on */

static struct wg_rig *stage(const struct story *story, struct wg_sim_process jobs[2])
{
    const struct wg_finding_row *row = &wg_finding_rows[story->finding];
    struct wg_sim_scenario scenario = { row->name, .processes = jobs, .process_count = 2 };
    struct wg_config config = wg_config_default();

    /* A neighbour with a lower id must not be blamed. It shares the GPU where a job is at fault. */
    jobs[0] = story->job;
    jobs[1] = (struct wg_sim_process){ 4000, 1000, .cgroup = WG_SIM_SLURM_JOB(17),
                                       .work = { { WORK(1) } } };
    jobs[1].work[0].gpu = row->subject == WG_SUBJECT_WORKLOAD;
    jobs[1].confined = true;
    jobs[0].pid = 4100;
    jobs[0].cgroup = WG_SIM_SLURM_JOB(4242);
    if (!jobs[0].work[0].kind)
        jobs[0].work[0] = (struct wg_sim_work){ WORK(2) };
    if (story->gpu.life.for_ms)
        jobs[0].life = story->gpu.life;

    scenario.gpus[1] = story->gpu;
    for (size_t i = 0; i < 3; i++) {
        scenario.gpus[i].chip = WG_SIM_MI300X;
        scenario.gpus[i].busy = 0.8;
    }
    memcpy(scenario.events, story->events, sizeof(story->events));
    scenario.allocations = story->files;
    scenario.rdma_ports[0] = story->port;
    scenario.allocation_count = story->files[0].name != NULL;

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    config.period_ns[WG_PERIOD_SLOW] = 2 * WG_SECOND;
    if (story->prepare)
        story->prepare(&scenario, &config);
    return wg_rig_new(&scenario, &config);
}

static void pass_time(const struct story *story, struct wg_rig *rig, uint64_t ms)
{
    if (story->stops_the_sampler)
        wg_sim_seek(rig->sim, ms * WG_MILLISECOND);
    else
        wg_rig_run_until(rig, ms);
}

static json_t *await_it(const struct story *story, struct wg_rig *rig, uint64_t begin_ms)
{
    const char *name = wg_finding_rows[story->finding].name;

    for (unsigned second = 0; second <= story->latest; second++) {
        pass_time(story, rig, begin_ms + second * UINT64_C(1000) + 500);

        json_t *finding = wg_rig_finding(rig, name);
        if (finding && second < story->earliest)
            fail_msg("%s came after only %u s", name, second);
        if (finding)
            return finding;
    }
    fail_msg("%s did not come: %s", name, json_dumps(wg_rig_json(rig, WG_API_FINDINGS), 0));
    return NULL;
}

static void check_it(const struct story *story, struct wg_rig *rig, const json_t *finding)
{
    const struct wg_finding_row *row = &wg_finding_rows[story->finding];
    const char *summary = wg_json_string_at(finding, "summary");

    if (!strstr(summary, story->evidence) || (!story->names_no_gpu && !strstr(summary, WG_GPU1)))
        fail_msg("%s says: %s", row->name, summary);
    assert_string_equal(wg_json_string_at(finding, "gpu"), story->names_no_gpu ? "" : WG_GPU1);
    assert_string_equal(wg_first_workload(finding), story->names_no_job ? "" : "4242");
    assert_string_equal(wg_json_string_at(finding, "action"), wg_action_names[row->action]);
    wg_assert_verdict(rig, story->verdict);

    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "finding finding=%s level=%s", row->name, wg_level_names[row->level]);
    if (story->gpu_is_down)
        wg_assert_value(rig, 0, "gpu_up gpu=" WG_GPU1);
    if (row->level == WG_LEVEL_CRITICAL && !story->names_no_gpu) {
        wg_assert_value(rig, row->subject == WG_SUBJECT_HARDWARE ? 0 : NAN,
                        "gpu_healthy gpu=" WG_GPU1);
        wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU0);
    }
}

static void check_its_traces(const struct story *story, struct wg_rig *rig)
{
    const struct wg_finding_row *row = &wg_finding_rows[story->finding];
    json_auto_t *events = wg_rig_json(rig, WG_API_EVENTS);
    const json_t *event = wg_json_find(events, "events", "finding", row->name);
    char line[64];

    assert_int_equal(!event, (row->flags & WG_NO_EVENT) != 0);
    if (!event)
        return;
    assert_true(json_is_false(json_object_get(event, "ongoing")));
    assert_in_range(wg_number_or_nan(json_object_get(event, "duration_seconds")), 1,
                    story->cleared);
    assert_string_equal(wg_first_workload(event), story->names_no_job ? "" : "4242");

    wg_text_format(line, sizeof(line), "%s (%s, ", row->name, wg_subject_names[row->subject]);
    if (row->level != WG_LEVEL_INFO && !(row->flags & WG_LOGGED_ELSEWHERE))
        assert_int_equal(wg_rig_logged(rig, line), 1);
}

static void test_story(void **state)
{
    const struct story *story = *state;
    const char *name = wg_finding_rows[story->finding].name;
    struct wg_sim_process jobs[2];
    struct wg_rig *rig = stage(story, jobs);
    uint64_t begin_ms = story->from_the_start ? 0 : BEGIN_MS;

    if (!story->from_the_start) {
        wg_rig_run_until(rig, BEGIN_MS - 500);
        wg_assert_verdict(rig, "ok");
        assert_null(wg_rig_finding(rig, name));
    }
    if (story->fault.pattern)
        wg_faults_add(rig->faults, story->fault);

    json_auto_t *finding = await_it(story, rig, begin_ms);
    check_it(story, rig, finding);

    if (story->cleared > 0) {
        wg_rig_run_until(rig, wg_rig_now_ms(rig) + 1500);
        wg_faults_clear(rig->faults);
        wg_rig_run_until(rig, begin_ms + story->cleared * UINT64_C(1000));
        assert_null(wg_rig_finding(rig, name));
        check_its_traces(story, rig);
    }
    wg_rig_free(rig);
}

static void test_every_row_has_a_story_and_a_line_in_the_manual(void **state)
{
    struct wg_io *io;
    WG_CLEANUP(wg_buffer_free) struct wg_buffer manual = { 0 };

    (void)state;
    assert_int_equal(wg_io_live_new(WG_SOURCE_DIR, &io), 0);
    assert_int_equal(wg_read_all(io, "docs", "findings.md", 1 << 20, &manual), 0);
    wg_io_free(io);

    for (enum wg_finding_id id = 0; id < WG_FINDING_COUNT; id++) {
        const struct wg_finding_row *row = &wg_finding_rows[id];
        struct wg_span rest = wg_buffer_span(&manual);

        /* These need a past or a disk, and test_history tells their stories. */
        bool is_told = id == WG_FINDING_repeat_failure || id == WG_FINDING_repeated_resets ||
                       id == WG_FINDING_store_failed;
        char line[96];

        for (size_t i = 0; i < WG_ARRAY_LEN(stories); i++)
            is_told |= stories[i].finding == id;
        wg_text_format(line, sizeof(line), "\n| `%s` | %s | %s |", row->name,
                       wg_level_names[row->level], wg_action_names[row->action]);
        if (!is_told || !wg_span_skip_past(&rest, line))
            fail_msg("%s has no %s", row->name, is_told ? "line in docs/findings.md" : "story");
    }
}

static void test_only_hardware_is_acted_on_and_whatever_drains_has_a_remedy(void **state)
{
    (void)state;
    for (const struct wg_finding_row *row = wg_finding_rows;
         row < wg_finding_rows + WG_FINDING_COUNT; row++) {
        bool stops_jobs = row->action == WG_ACTION_RESET || row->action == WG_ACTION_REBOOT ||
                          row->action == WG_ACTION_REPLACE;
        bool is_hardware = row->subject == WG_SUBJECT_HARDWARE;

        if (stops_jobs ? !is_hardware || row->level == WG_LEVEL_INFO
                       : is_hardware && row->level == WG_LEVEL_CRITICAL)
            fail_msg("%s has the action %s", row->name, wg_action_names[row->action]);
    }
}

int main(void)
{
    struct CMUnitTest tests[WG_ARRAY_LEN(stories) + 2] = {
        cmocka_unit_test(test_every_row_has_a_story_and_a_line_in_the_manual),
        cmocka_unit_test(test_only_hardware_is_acted_on_and_whatever_drains_has_a_remedy),
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(stories); i++)
        tests[i + 2] = (struct CMUnitTest){ wg_finding_rows[stories[i].finding].name, test_story,
                                            .initial_state = (void *)&stories[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
