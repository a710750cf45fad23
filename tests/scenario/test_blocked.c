/* Blocks each kind of source in turn, under the sampler's own threads in virtual time, and compares
 * what is served with a twin node on which nothing blocks. */

#include <fnmatch.h>

#include <string.h>

#include "daemon/model/model.h"
#include "daemon/receiver/receiver.h"
#include "daemon/sampler/sampler.h"
#include "tests/support/findings.h"
#include "tests/support/truth.h"
#include "wavegauge/text.h"
#include "wavegauge/threads.h"

#define BLOCK_MS 5500
#define FIRST_LOOK_MS 60500 /* after the slowest period, and the time to count as stuck */
#define SECOND_LOOK_MS 72500
#define BACK_MS 110500

#define POD_UID "aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee"
#define BUSY                                                                                       \
    WG_SIM_COMPUTE, .queues = 2, .load = 0.1, .backlog_packets = 12, .packets_per_second = 500,    \
                    .vram_bytes = WG_SIM_GIB
#define LATER                                                                                      \
    {                                                                                              \
        20000, 500000, 600000                                                                      \
    }

/* clang-format off */
static const struct wg_sim_process processes[] = {
    { .pid = 4100, .uid = 1000, .first_job = 41, .work = { { BUSY }, { WG_SIM_SDMA, .load = 0.2 } } },
    { .pid = 4200, .uid = 1000, .first_job = 42, .work = { { BUSY, .gpu = 1 } } },
    { .pid = 4300, .uid = 1000, .cgroup = "/kubepods/pod" POD_UID "/x", .pod = "ml_serve_" POD_UID,
      .work = { { BUSY, .gpu = 1 } } },
    { .pid = 4400, .uid = 1000, .first_job = 44, .work = { { WG_SIM_VIDEO, .load = 0.3 } } },
    { .pid = 4500, .uid = 1001, .first_job = 45, .life = LATER, .work = { { BUSY } } },
    { .pid = 4600, .uid = 1002, .first_job = 46, .life = LATER,
      .work = { { WG_SIM_VIDEO, .load = 0.3 } } },
};

/* Patterns are for fnmatch, over a series' name and labels. */
struct blockage {
    const char *source;   /* a pattern of paths, or "users" or "journal" */
    const char *status;   /* selects the collector that must be stuck */
    const char *detail;   /* what the log must name with it */
    const char *must_go;  /* or NULL */
    const char *may_go;
    bool from_the_start;
    bool uses_hqds;
};

#define ON_GPU0 "* gpu=" WG_GPU0 "*"
#define OF_JOB(pid, job) "@(* pid=" #pid "*|* workload_id=" #job "*)"
#define HOST_OF(job) "workload_host_state * workload_id=" #job " *"
#define OWNERS "@(*process|*workload)_@(backlog_packets|dispatched_packets_total|no_progress_seconds)*"
#define VERDICT "@(*_evicted *|*oversubscribed*|*sdma_backlog*|*sdma_no_progress*)"

static const struct blockage blockages[] = {
    { "proc/4100/cgroup", "collector=owners", "/proc/4100/cgroup",
      "* workload_id=41*", "* workload_id=41*", .from_the_start = true },
    { "proc/4100/stat", "collector=owners", "/proc/4100/stat",
      "*process_info* pid=4100*", "@(*process_info* pid=4100*|" HOST_OF(41) ")", .from_the_start = true },
    { "proc/4100/@(stat|status|cgroup)", "collector=owners", "/proc/4100/", HOST_OF(41), HOST_OF(41) },
    { "proc/4[12]00/@(stat|status|cgroup)", "collector=owners", "/proc/4100/",
      /* Six blocked files hold fdinfo up for longer than a single pass waits. */
      "* workload_id=4[12]*", "@(* workload_id=4[12]*|*_gtt_bytes*)", .from_the_start = true },
    { "var/log/pods", "collector=owners", "/var/log/pods",
      "*pod_name=serve*", "* workload_id=" POD_UID "*", .from_the_start = true },
    { "proc/4400/fdinfo/*", "collector=fdinfo", "/proc/4400/fdinfo/",
      "*engine_seconds_total* pid=4400*", OF_JOB(4400, 44) },
    { "proc/4400/fd", "collector=fdinfo", "/proc/4400/fd",
      "* pid=4400*", OF_JOB(4400, 44), .from_the_start = true },
    { "users", "collector=users", "users: stuck: a file or a service",
      "* user=*", "* user=*", .from_the_start = true },
    { "journal", "collector=events", "events: stuck: a file or a service", NULL,
      "@(*events_total*|gpu_healthy *)" },
    { "*/generation_id", "collector=topology", "/generation_id", NULL, "gpu_healthy *" },
    { "*/" WG_GPU0 "/power/control", "collector=topology", WG_GPU0 "/power/control", NULL,
      "gpu_healthy *" },
    { "*/kfd/proc/4100/vram_*", "collector=process", "/4100/vram_",
      "*process_vram_bytes* pid=4100*", "@(*_vram_bytes* workload_id=41*|omitted_processes)" },
    { "*/" WG_GPU0 "/gpu_metrics", "collector=sensors gpu=" WG_GPU0, "sensors on " WG_GPU0,
      "*@(power_watts|energy_joules_total|waves_in_flight)" ON_GPU0, ON_GPU0 },
    { "*/4100/*/cu_occupancy", "collector=waves gpu=" WG_GPU0, "waves on " WG_GPU0,
      "*wave_seconds_total* workload_id=41*", ON_GPU0 },
    { "*/kfd/rls", "collector=runlist", "/kfd/rls", "*process_evicted *", "@(" VERDICT "|" OWNERS ")" },
    { "*/" WG_GPU0 "/power_dpm_state", "collector=runlist", WG_GPU0 "/power_dpm_state",
      "*power_watts" ON_GPU0, "@(" ON_GPU0 "|" VERDICT "|" OWNERS ")" },
    { "*/" WG_GPU0 "/power_dpm_state", "collector=hqd gpu=" WG_GPU1,
      "hqd on " WG_GPU1 ": stuck: the file spans all GPUs, and one GPU or process holds it up "
      "(/sys/bus/pci/devices/" WG_GPU0,
      "*hqd_slots_occupied*", "@(" ON_GPU0 "|*hqd_*|*_sdma_@(ring|slot)*|" VERDICT "|" OWNERS ")",
      .uses_hqds = true },
};
/* clang-format on */

static void block(struct wg_rig *rig, const char *source)
{
    wg_faults_add(rig->faults,
                  (struct wg_fault){ source, .hook = wg_lockstep_block, .context = rig->lockstep });
}

static void unblock(struct wg_rig *rig)
{
    wg_faults_clear(rig->faults);
    wg_lockstep_release(rig->lockstep);
    rig->due_ns = wg_sim_elapsed_ns(rig->sim);
}

static struct wg_rig *new_node(bool uses_hqds)
{
    struct wg_sim_gpu gpu = { WG_SIM_MI300X, .busy = 0.8, .no_register_file = uses_hqds };
    struct wg_sim_scenario scenario = { .gpus = { gpu, gpu }, WG_SIM_PROCESSES(processes) };
    struct wg_config config = wg_config_default();

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    return wg_rig_new(&scenario, &config);
}

static struct wg_scrape take_scrape(struct wg_rig *rig, uint64_t ms)
{
    struct wg_scrape scrape = *wg_rig_scrape_at(rig, ms);

    rig->scrape = (struct wg_scrape){ 0 };
    return scrape;
}

static bool matches(const char *pattern, const struct wg_series *series)
{
    return pattern && fnmatch(pattern, wg_series_describe(series), FNM_EXTMATCH) == 0;
}

static unsigned complain(const char *source, const char *what, const struct wg_series *series)
{
    print_error("with %s blocked, %s: %s\n", source, what, wg_series_describe(series));
    return 1;
}

/* Returns how many series are wrong. */
static unsigned check_presence(const char *source, const char *must_go, const char *may_go,
                               const struct wg_scrape *healthy, const struct wg_scrape *served)
{
    unsigned wrong = 0, gone = 0;

    for (const struct wg_series *each = healthy->series; each < healthy->series + healthy->count;
         each++) {
        bool is_served = wg_scrape_twin(served, each) != NULL;

        if (matches("*@(collector_|finding)*", each) || wg_series_is_state_time(each))
            continue;
        if (!is_served && !matches(may_go, each))
            wrong += complain(source, "this is missing", each);
        if (is_served && matches(must_go, each))
            wrong += complain(source, "this is still served", each);
        gone += matches(must_go, each);
    }
    if (must_go && gone == 0)
        fail_msg("no series matches %s", must_go);
    return wrong;
}

/* Whatever moves on the healthy node must move here too, or be absent. */
static unsigned check_movement(const char *source, const struct wg_scrape healthy[2],
                               const struct wg_scrape served[2])
{
    unsigned wrong = 0;

    for (size_t i = 0; i < served[1].count; i++) {
        const struct wg_series *now = &served[1].series[i];
        const struct wg_series *before = wg_scrape_twin(&served[0], now);
        const struct wg_series *true_before = wg_scrape_twin(&healthy[0], now);
        const struct wg_series *true_now = wg_scrape_twin(&healthy[1], now);

        if (before && true_before && true_now && !wg_series_is_state_time(now) &&
            !matches("*collector_*", now) && true_now->value != true_before->value &&
            now->value == before->value)
            wrong += complain(source, "this stands still", now);
    }
    return wrong;
}

static unsigned check_status(const struct blockage *blockage, struct wg_rig *rig)
{
    wg_rig_scrape(rig);
    if (wg_scrape_value(&rig->scrape, "collector_status %s status=stuck", blockage->status) == 1 &&
        wg_scrape_value(&rig->scrape, "collector_up %s", blockage->status) == 0 &&
        wg_scrape_value(&rig->scrape, "gpu_up gpu=" WG_GPU1) == 1 &&
        wg_model_summarize(wg_rig_poll(rig)->model).healthy &&
        wg_rig_logged(rig, blockage->detail) > 0)
        return 0;
    print_error("with %s blocked, the status is wrong:\n%s", blockage->source, rig->log);
    return 1;
}

static unsigned play(const struct blockage *blockage, const struct wg_scrape healthy[3])
{
    struct wg_rig *rig = new_node(blockage->uses_hqds);
    struct wg_scrape served[2];

    wg_rig_start_threads(rig);
    if (!blockage->from_the_start)
        wg_rig_run_until(rig, BLOCK_MS);
    block(rig, blockage->source);

    /* Not even for the moment in which a thread is replaced. */
    for (uint64_t ms = BLOCK_MS; ms < BLOCK_MS + 12000; ms += 700) {
        wg_rig_scrape_at(rig, ms);
        wg_assert_value(rig, 1, "gpu_up gpu=" WG_GPU1);
        wg_assert_between(rig, 1, INFINITY, "gpu_power_watts gpu=" WG_GPU1);
    }
    served[0] = take_scrape(rig, FIRST_LOOK_MS);
    served[1] = take_scrape(rig, SECOND_LOOK_MS);

    unsigned wrong = check_status(blockage, rig) +
                     check_movement(blockage->source, healthy, served) +
                     check_presence(blockage->source, blockage->must_go, blockage->may_go,
                                    &healthy[1], &served[1]);

    unblock(rig);
    wrong +=
        check_presence("nothing more", NULL, NULL, &healthy[2], wg_rig_scrape_at(rig, BACK_MS));
    assert_int_equal(wg_scrape_count(&rig->scrape, "collector_status status=stuck"), 0);
    wg_assert_truth(rig);

    /* The supervisor and one thread for each role: the abandoned ones have ended. */
    assert_int_equal(wg_lockstep_live_threads(rig->lockstep), 1 + WG_THREAD_GPU + 2);
    wg_scrape_free(&served[0]);
    wg_scrape_free(&served[1]);
    wg_rig_free(rig);
    return wrong;
}

static void test_a_blocked_source_costs_only_what_depends_on_it(void **state)
{
    static const uint64_t looks_ms[] = { FIRST_LOOK_MS, SECOND_LOOK_MS, BACK_MS };
    unsigned wrong = 0;

    (void)state;
    for (int uses_hqds = 0; uses_hqds < 2; uses_hqds++) {
        struct wg_rig *twin = new_node(uses_hqds);
        struct wg_scrape healthy[WG_ARRAY_LEN(looks_ms)];

        for (size_t i = 0; i < WG_ARRAY_LEN(looks_ms); i++)
            healthy[i] = take_scrape(twin, looks_ms[i]);
        for (size_t i = 0; i < WG_ARRAY_LEN(blockages); i++)
            if (blockages[i].uses_hqds == uses_hqds)
                wrong += play(&blockages[i], healthy);
        for (size_t i = 0; i < WG_ARRAY_LEN(looks_ms); i++)
            wg_scrape_free(&healthy[i]);
        wg_rig_free(twin);
    }
    assert_int_equal(wrong, 0);
}

static void test_a_read_that_returns_late_is_dropped(void **state)
{
    struct wg_rig *rig = new_node(false);

    (void)state;
    wg_rig_start_threads(rig);
    wg_rig_run_until(rig, BLOCK_MS);
    block(rig, "*/" WG_GPU0 "/gpu_metrics");
    wg_rig_run_until(rig, BLOCK_MS + 37000);
    unblock(rig);

    wg_rig_scrape_at(rig, BLOCK_MS + 37010);
    wg_assert_absent(rig, "gpu_power_watts gpu=" WG_GPU0);
    wg_assert_value(rig, 1, "collector_status collector=sensors status=error gpu=" WG_GPU0);
    wg_rig_scrape_at(rig, BLOCK_MS + 40000);
    wg_assert_between(rig, 1, INFINITY, "gpu_power_watts gpu=" WG_GPU0);
    wg_rig_free(rig);
}

static void stay_well_until(struct wg_rig *rig, uint64_t end_ms)
{
    for (uint64_t ms = wg_rig_now_ms(rig) + 900; ms < end_ms; ms += 900) {
        wg_rig_run_until(rig, ms);
        wg_assert_verdict(rig, "ok");
    }
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU0);
    wg_assert_between(rig, 1, INFINITY, "gpu_power_watts gpu=" WG_GPU0);
}

static void test_jobs_that_block_their_sdma_files_cost_only_those_values(void **state)
{
    (void)state;
    for (unsigned copies = 1; copies <= 20; copies += 19) {
        const struct wg_sim_process jobs[] = {
            { .pid = 4100, .copies = copies, .work = { { WG_SIM_SDMA, .load = 0.01 } } },
            { .pid = 4200, .work = { { WG_SIM_SDMA, .load = 0.2 } } },
        };
        struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210 } }, WG_SIM_PROCESSES(jobs) };

        if (copies > 1)
            node.gpus[0].chip = WG_SIM_MI355X;
        struct wg_rig *rig = wg_rig_new(&node, NULL);
        wg_rig_start_threads(rig);
        wg_rig_run_until(rig, BLOCK_MS);
        block(rig, "*/41[0-9][0-9]/sdma_*");
        stay_well_until(rig, 150000);
        wg_assert_absent(rig, "process_sdma_seconds_total pid=4100");
        if (copies == 1)
            wg_assert_between(rig, 20, INFINITY, "process_sdma_seconds_total pid=4200");

        unblock(rig);
        stay_well_until(rig, 160000);
        wg_assert_between(rig, 0, INFINITY, "process_sdma_seconds_total pid=4100");
        assert_int_equal(wg_lockstep_live_threads(rig->lockstep), 1 + WG_THREAD_GPU + 1);
        wg_rig_free(rig);
    }
}

static void test_a_disk_that_hangs_costs_only_the_models_name(void **state)
{
    struct wg_rig *rig =
        wg_rig_new(&(struct wg_sim_scenario){ .gpus = { { WG_SIM_NAVI21 } } }, NULL);

    (void)state;
    wg_rig_start_threads(rig);
    block(rig, "names");
    wg_rig_run_until(rig, BLOCK_MS);
    assert_int_equal(wg_lockstep_live_threads(rig->lockstep), 1 + WG_THREAD_GPU + 2);
    stay_well_until(rig, 150000);
    unblock(rig);
    wg_rig_run_until(rig, 151000);
    wg_rig_free(rig);
}

static uint64_t pass_ended_ms;

static void drain(void *rig)
{
    wg_rig_poll(rig);
}

static void *take_one_shot(void *argument)
{
    struct wg_rig *rig = argument;

    wg_receiver_set_one_shot(rig->receiver);
    wg_sampler_one_shot(rig->sampler, drain, rig);
    pass_ended_ms = wg_rig_now_ms(rig) + 1;
    return NULL;
}

static struct wg_rig *run_one_shot(const char *source, bool uses_hqds)
{
    struct wg_rig *rig = new_node(uses_hqds);

    pass_ended_ms = 0;
    wg_rig_start_threads_with(rig, take_one_shot);
    block(rig, source);
    for (uint64_t ms = 0; pass_ended_ms == 0; ms += 100) {
        if (ms > 19000)
            fail_msg("with %s blocked, a single pass does not end", source);
        wg_rig_run_until(rig, ms);
    }
    wg_rig_scrape(rig);
    return rig;
}

static void end_one_shot(struct wg_rig *rig)
{
    unblock(rig);
    wg_lockstep_run(rig->lockstep);
    assert_int_equal(wg_lockstep_live_threads(rig->lockstep), 0);
    wg_rig_free(rig);
}

static void test_a_single_pass_ends_in_time_and_keeps_the_rest(void **state)
{
    unsigned wrong = 0;

    (void)state;
    for (const struct blockage *each = blockages; each < blockages + WG_ARRAY_LEN(blockages);
         each++) {
        struct wg_rig *twin = run_one_shot("", each->uses_hqds);
        struct wg_rig *rig = run_one_shot(each->source, each->uses_hqds);
        char may_go[512];

        /* With no earlier pass, what was known before the blockage is missing too. */
        wg_text_format(may_go, sizeof(may_go), "@(%s|%s)", each->may_go,
                       strncmp(each->source, "proc/4100", 9) == 0 ? "* workload_id=41*" : "");
        wrong += check_presence(each->source, NULL, may_go, &twin->scrape, &rig->scrape);
        assert_true(wg_scrape_count(&rig->scrape, "collector_status status=stuck") > 0);
        end_one_shot(rig);
        end_one_shot(twin);
    }
    assert_int_equal(wrong, 0);
    end_one_shot(run_one_shot("*", false));
    end_one_shot(run_one_shot("@(proc/*|*/power_dpm_state|*/vram_*)", true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_blocked_source_costs_only_what_depends_on_it),
        cmocka_unit_test(test_a_read_that_returns_late_is_dropped),
        cmocka_unit_test(test_jobs_that_block_their_sdma_files_cost_only_those_values),
        cmocka_unit_test(test_a_disk_that_hangs_costs_only_the_models_name),
        cmocka_unit_test(test_a_single_pass_ends_in_time_and_keeps_the_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
