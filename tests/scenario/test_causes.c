/* Whole jobs on one simulated node, and the cause with which each one's report leads. */
#include <string.h>

#include "daemon/reports/reports.h"
#include "sim/scenarios.h"
#include "tests/support/rig.h"
#include "wavegauge/json_read.h"

#define RANK(number, ms)                                                                           \
    .pid = 100 + (number), .uid = 1000, .cgroup = WG_SIM_SLURM_JOB(7), .life = { 30000, ms }
#define BUSY(number)                                                                               \
    WG_SIM_COMPUTE, .gpu = (number), .load = 0.4, .backlog_packets = 6, .packets_per_second = 500
#define ON_HOST(number) WG_SIM_COMPUTE, .gpu = (number), .packets_per_second = 500
#define GPU WG_SIM_MI300X, .busy = 0.9
#define LATER                                                                                      \
    {                                                                                              \
        60000, 1000000                                                                             \
    }

static const struct story {
    const char *name, *cause, *gpu;
    struct wg_sim_gpu gpus[2];
    struct wg_sim_process ranks[2];
} stories[] = {
    { "healthy",
      NULL,
      NULL,
      { { GPU }, { GPU } },
      { { RANK(0, 120000), .work = { { BUSY(0) } } },
        { RANK(1, 120000), .work = { { BUSY(1) } } } } },
    { "a reset ends the job",
      "gpu_reset",
      WG_GPU1,
      { { GPU }, { GPU, .reset = { 100000, 5000 } } },
      { { RANK(0, 80000), .work = { { BUSY(0) } } },
        { RANK(1, 70100), .work = { { BUSY(1) } } } } },
    { "a reset came before the job",
      NULL,
      NULL,
      { { GPU }, { GPU, .reset = { 2000, 5000 } } },
      { { RANK(0, 120000), .work = { { BUSY(0) } } },
        { RANK(1, 120000), .work = { { BUSY(1) } } } } },
    { "a second reset hits the job",
      "gpu_reset",
      WG_GPU1,
      { { GPU }, { GPU, .reset = { 2000, 5000, 90000 } } },
      { { RANK(0, 120000), .work = { { BUSY(0) } } },
        { RANK(1, 120000), .work = { { BUSY(1) } } } } },
    { "all wait beside bad memory",
      "ecc_uncorrectable",
      WG_GPU1,
      { { GPU, .spinning = true },
        { GPU, .spinning = true, .ailment = WG_SIM_UNCORRECTABLE_ERRORS,
          .ailing = { 90000, 1000000 } } },
      { { RANK(0, 120000), .work = { { BUSY(0), .stall = LATER } } },
        { RANK(1, 120000), .work = { { BUSY(1), .stall = LATER } } } } },
    { "one rank is stuck on the host",
      "stuck_on_host",
      WG_GPU1,
      { { GPU, .spinning = true }, { GPU } },
      { { RANK(0, 120000), .work = { { BUSY(0), .stall = LATER } } },
        { RANK(1, 120000), .host = { { WG_SIM_HOST_SLEEPS, LATER } },
          .work = { { ON_HOST(1), .stall = LATER } } } } },
    { "one rank writes a checkpoint to the end",
      "busy_on_host",
      WG_GPU1,
      { { GPU, .spinning = true }, { GPU } },
      { { RANK(0, 120000), .work = { { BUSY(0), .stall = LATER } } },
        { RANK(1, 120000), .host = { { WG_SIM_HOST_WRITES, LATER } },
          .work = { { ON_HOST(1), .stall = LATER } } } } },
    { "a narrow link",
      "pcie_degraded",
      WG_GPU0,
      { { GPU, .ailment = WG_SIM_NARROW_PCIE, .ailing = { 0, 1000000 } }, { GPU } },
      { { RANK(0, 120000), .work = { { BUSY(0) } } },
        { RANK(1, 120000), .work = { { BUSY(1) } } } } },
    { "a low power cap",
      "power_cap",
      WG_GPU1,
      { { GPU }, { GPU, .ailment = WG_SIM_LOW_POWER_CAP, .ailing = { 0, 1000000 } } },
      { { RANK(0, 120000), .work = { { BUSY(0) } } },
        { RANK(1, 120000), .work = { { BUSY(1) } } } } },
    { "small kernels",
      "nearly_empty",
      WG_GPU0,
      { { GPU }, { GPU } },
      { { RANK(0, 120000),
          .work = { { WG_SIM_COMPUTE, .load = 0.02, .packets_per_second = 500 } } },
        { RANK(1, 1000) } } },
};

static void test_story(void **state)
{
    const struct story *story = *state;
    const struct wg_sim_scenario node = { story->name, .gpus = { story->gpus[0], story->gpus[1] },
                                          WG_SIM_PROCESSES(story->ranks) };
    struct wg_config config = wg_config_default();
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    struct wg_rig *rig = wg_rig_new(&node, &config);
    wg_rig_run_until(rig, 170000);
    assert_int_equal(wg_reports_write_latest(wg_rig_poll(rig)->reports,
                                             &(struct wg_report_filter){ .name = "7" }, &text),
                     0);
    wg_rig_free(rig);

    json_auto_t *report = json_loadb(text.data, text.size, 0, NULL);
    const json_t *first = json_array_get(json_object_get(report, "causes"), 0);
    const json_t *row = json_array_get(json_object_get(report, "gpus"), 0);
    if (story->cause
            ? !wg_json_is(first, "cause", story->cause) || !wg_json_is(first, "gpu", story->gpu)
            : first != NULL)
        fail_msg("%s", json_dumps(report, 0));
    if (!story->cause && !(fabs(wg_json_number(row, "packets_per_second") - 500) < 15 &&
                           wg_json_number(row, "power_mean_watts") > 100 &&
                           wg_json_number(row, "clock_mean_hertz") > 1e9))
        fail_msg("the pace is wrong: %s", json_dumps(row, 0));
}

int main(void)
{
    struct CMUnitTest tests[WG_ARRAY_LEN(stories)];

    for (size_t i = 0; i < WG_ARRAY_LEN(stories); i++)
        tests[i] = (struct CMUnitTest){ stories[i].name, test_story,
                                        .initial_state = (void *)&stories[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
