/* Ordinary things raise nothing at `warning` or above, for an hour. */
#include <inttypes.h>
#include <string.h>

#include "daemon/findings/finding.h"
#include "sim/scenarios.h"
#include "tests/support/findings.h"

#define HOUR_S 3600
#define ALWAYS                                                                                     \
    {                                                                                              \
        0, HOUR_S *UINT64_C(2000)                                                                  \
    }

#define EVERY_MINUTE(lines)                                                                        \
    {                                                                                              \
        WG_SIM_LOG_TEXT, .at_ms = 20000, .every_ms = 60000, .text = (lines)                        \
    }

/* Any other named scenario must be quiet, so a new one is tested unless it is listed here. */
static const char *const troubled[] = {
    "demo",
    "oversubscription",
    "oversubscription-processes",
    "oversubscription-gws",
    "oversubscription-xnack",
    "stall",
    "hang",
    "eviction",
    "reset",
    "sick",
    "gaudi",
    "hostile-names",
    "spx-crowded",
    "crowded",
};

/* clang-format off */
static const struct wg_sim_process ordinary_jobs[] = {
    /* Bound by the GPU, so its ring is always full. */
    { 4100, 1000, .cgroup = WG_SIM_SLURM_JOB(1), .evicted = { 30000, 1500, 47000 },
      .work = { { WG_SIM_COMPUTE, .load = 0.5, .ring_bytes = 4096, .backlog_packets = 62,
                  .packets_per_second = 100 } } },
    /* Kernels of five minutes. */
    { 4200, 1000, .cgroup = WG_SIM_SLURM_JOB(2),
      .work = { { WG_SIM_COMPUTE, .gpu = 1, .load = 0.5, .backlog_packets = 3,
                  .packets_per_second = 1, .stall = { 1000, 300000, 310000 } } } },
};

/* A server that waits for requests, one with a checkpoint, and one that a profiler stops briefly. */
static const struct wg_sim_process resting_jobs[] = {
    { 4100, 1000, .cgroup = WG_SIM_SLURM_JOB(1), .host = { { WG_SIM_HOST_SLEEPS, ALWAYS } },
      .work = { { WG_SIM_COMPUTE } } },
    { 4200, 1000, .cgroup = WG_SIM_SLURM_JOB(2), .host = { { WG_SIM_HOST_WRITES, ALWAYS } },
      .work = { { WG_SIM_COMPUTE } } },
    { 4300, 1000, .cgroup = WG_SIM_SLURM_JOB(3), .work = { { WG_SIM_COMPUTE } },
      .host = { { WG_SIM_HOST_STOPPED, { 0, 15000, 41000 } } } },
};

static const struct wg_sim_process gaudi_jobs[] = {
    { 4100, 1000, .life = { 0, 40000, 60000 },
      .work = { { WG_SIM_MEMORY, .vram_bytes = 24 * WG_SIM_GIB } } },
};

#define EVERY_TWO_MINUTES(lines) { WG_SIM_LOG_TEXT, .at_ms = 1000, .every_ms = 120000, .text = (lines) }

static const struct wg_sim_process large_job[] = {
    { 4100, 1000, .work = { { WG_SIM_COMPUTE, .load = 0.5, .packets_per_second = 100,
                              .vram_bytes = 48 * WG_SIM_GIB } } },
};

static const struct wg_sim_scenario ordinary[] = {
    { "lines in the log that only look like a GPU's death",
      .gpus = { { WG_SIM_NAVI48 }, { WG_SIM_NAVI48 } },
      .events = {
          { WG_SIM_LOG_MES_TIMEOUT, .at_ms = 200000, .every_ms = 2000, .until_ms = 205000 },
          { WG_SIM_LOG_MES_TIMEOUT, .gpu = 1, .at_ms = 1000, .every_ms = 180000 },
          { WG_SIM_LOG_SMU_TIMEOUT, .at_ms = 100000 },
          EVERY_TWO_MINUTES("amdgpu " WG_GPU0 ": amdgpu: GPU recovery disabled."),
          EVERY_TWO_MINUTES("nvme 0000:41:00.0: AER: can't recover (no error_detected callback)\n"
                            "pcieport 0000:40:01.1: AER: device recovery failed"),
          EVERY_TWO_MINUTES("INFO: task jbd2/sda1-8:410 blocked for more than 122 seconds.\n"
                            "Modules linked in: amdgpu amdxcp ext4 jbd2\n"
                            " jbd2_journal_commit_transaction+0x33f/0x1910 [jbd2]") } },
    { "a guest's GPU, one that a guest takes later, and memory that a job holds",
      .gpus = { { WG_SIM_MI300X, .busy = 0.9 },
                { WG_SIM_MI300X, .life.from_ms = HOUR_S * UINT64_C(2000), .passed_through = true },
                { WG_SIM_MI300X, .life = { 0, 100000 }, .passed_through = true } },
      WG_SIM_PROCESSES(large_job) },
    { "power capping, an idle link, a profiler, a few corrected errors and retired pages",
      .gpus = { { WG_SIM_GC_9_4_4, .busy = 1, .throttled = ALWAYS, .ptl = WG_SIM_PTL_ENABLED,
                  .error_every_ms = 20000 },
                { WG_SIM_GC_9_4_4, .busy = 1, .ptl = WG_SIM_PTL_ENABLED,
                  .ptl_paused = { 60000, 240000, 600000 } },
                { WG_SIM_GC_9_4_4, .ptl = WG_SIM_PTL_ENABLED, .ailment = WG_SIM_SLOW_PCIE,
                  .ailing = ALWAYS } },
      WG_SIM_PROCESSES(ordinary_jobs) },
    { "kernel lines that sound worse than they are",
      .gpus = { { WG_SIM_NAVI48, .busy = 0.9 }, { WG_SIM_MI300X, .error_every_ms = 600000 } },
      .events = {
          /* Three timeouts within seconds, far more often than at the site that reported them. */
          { WG_SIM_LOG_MES_TIMEOUT, .at_ms = 1000, .every_ms = 45000 },
          { WG_SIM_LOG_MES_TIMEOUT, .at_ms = 3000, .every_ms = 45000 },
          { WG_SIM_LOG_MES_TIMEOUT, .at_ms = 6000, .every_ms = 45000 },
          { WG_SIM_LOG_SMU_TIMEOUT, .at_ms = 9000, .every_ms = 300000 },
          { WG_SIM_LOG_IOMMU_FAULT, .at_ms = 9000, .every_ms = 300000 },
          EVERY_MINUTE("$GGPU recovery disabled.\n$GGPU recovery disabled."),
          EVERY_MINUTE("nvme 0000:41:00.0: PCIe Bus Error: severity=Uncorrectable (Fatal)\n"
                       "pcieport 0000:40:01.1: AER: device recovery failed"),
          EVERY_MINUTE("INFO: task jbd2/sda1-8:412 blocked for more than 122 seconds.\n"
                       "Modules linked in: amdgpu(OE) amdxcp(OE) drm_ttm_helper\n"
                       " io_schedule+0x46/0x70\n ? amdgpu_ttm_io_mem_pfn+0x20/0x60 [amdgpu]\n"
                       " </TASK>"),
          { WG_SIM_LOG_TEXT, 1, .at_ms = 5000,
            .text = "$GPCI error: detected callback!!\n$Gpci_channel_io_frozen: state(2)!!\n"
                    "$GPCIe error recovery succeeded\n"
                    "pcieport 0000:00:03.0: AER: device recovery successful" } } },
    { "ports without a cable, an untuned host, and jobs that rest",
      .gpus = { { WG_SIM_MI300X } }, .numa_balancing = true, .iommu_translates = true,
      .rdma_ports = { { "mlx5_0" }, { "mlx5_1", .uncabled = true },
                      { "bnxt_re0", .uncabled = true, .ethernet = true } },
      .events = { EVERY_MINUTE("Out of memory: Killed process 77 (stress) total-vm:4096kB") },
      WG_SIM_PROCESSES(resting_jobs) },
    { "a Gaudi at its power limit",
      .gpus = { { WG_SIM_GAUDI2, .busy = 0.9, .throttled = { 4000, 20000, 30000 } } },
      WG_SIM_PROCESSES(gaudi_jobs) },
};
/* clang-format on */

static bool is_troubled(const struct wg_sim_scenario *scenario)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(troubled); i++)
        if (strcmp(scenario->name, troubled[i]) == 0)
            return true;
    return false;
}

static bool changes(const struct wg_sim_scenario *scenario)
{
    for (size_t i = 0; i < scenario->process_count; i++)
        if (scenario->processes[i].life.every_ms || scenario->processes[i].evicted.every_ms)
            return true;
    return false;
}

static void test_quiet(void **state)
{
    const struct wg_sim_scenario *scenario = *state;
    struct wg_config config = wg_config_default();

    /* To keep the test cheap, a node on which nothing changes is seldom read. Outside CI it runs
     * only until the slowest finding would have come. */
    unsigned step_s = changes(scenario) ? 2 : 120;
    unsigned length_s = changes(scenario) || getenv("CI") ? HOUR_S : 4 * step_s;

    config.period_ns[WG_PERIOD_WAVES] = WG_MAX(step_s, 20) * WG_SECOND;
    config.period_ns[WG_PERIOD_QUEUES] = step_s * WG_SECOND;
    config.period_ns[WG_PERIOD_SENSORS] = WG_MAX(step_s, 5) * WG_SECOND;
    config.period_ns[WG_PERIOD_SLOW] = WG_MAX(step_s, 30) * WG_SECOND;

    struct wg_rig *rig = wg_rig_new(scenario, &config);
    for (unsigned second = 2 * step_s; second <= length_s; second += step_s) {
        wg_rig_run_until(rig, second * UINT64_C(1000));

        const struct wg_list *findings = &wg_rig_poll(rig)->findings->raised;
        const struct wg_finding *worst = findings->count > 0 ? findings->items[0] : NULL;
        if (worst && worst->row->level != WG_LEVEL_INFO)
            fail_msg("%s at %u s: %s: %s", rig->name, second, worst->row->name, worst->summary);
    }
    wg_rig_free(rig);
}

int main(void)
{
    struct CMUnitTest tests[64];
    const struct wg_sim_scenario *scenario;
    size_t count = 0;

    for (size_t i = 0; i < WG_ARRAY_LEN(ordinary); i++)
        tests[count++] = (struct CMUnitTest){ ordinary[i].name, test_quiet,
                                              .initial_state = (void *)&ordinary[i] };
    for (size_t i = 0; (scenario = wg_sim_scenario_at(i)); i++) {
        if (count == WG_ARRAY_LEN(tests))
            abort();
        if (!is_troubled(scenario))
            tests[count++] = (struct CMUnitTest){ scenario->name, test_quiet,
                                                  .initial_state = (void *)scenario };
    }
    return _cmocka_run_group_tests("quiet", tests, count, NULL, NULL);
}
