/* The model as a pure function: made-up runs in, series out. */
#include <math.h>
#include <string.h>

#include "daemon/export/exposition.h"
#include "daemon/model/model.h"
#include "tests/support/fixture.h"
#include "tests/support/scrape.h"
#include "wavegauge/run.h"
#include "wavegauge/text.h"

#define DOORBELL 0x1000

struct bench {
    struct wg_config config;
    struct wg_model *model;
    struct wg_activities activities;
    struct wg_findings findings;
    struct wg_output output;
    struct wg_run run;
    struct wg_scrape scrape;
    uint64_t now_ns;
    uint64_t scan_period_ns; /* if not a second */
};

struct process {
    uint32_t pid;
    const char *job;
    uint16_t queues;
    uint64_t since_ms; /* when its queues last changed, and when it started */
    uint64_t evicted_ms;
};

static void begin(struct bench *bench, uint64_t ms, enum wg_collector collector, uint8_t gpu)
{
    bench->now_ns = ms * WG_MILLISECOND;
    wg_model_set_time(bench->model, bench->now_ns, bench->now_ns + WG_SECOND);
    wg_run_begin(&bench->run, &(struct wg_run_header){ bench->now_ns, bench->now_ns, WG_SECOND,
                                                       .incarnation = 1, collector, gpu });
}

#define ADD(type, name, ...)                                                                       \
    wg_run_add(&bench->run, WG_RECORD_##type, &(struct wg_record_##name){ __VA_ARGS__ })

static void finish(struct bench *bench)
{
    assert_non_null(wg_model_apply(bench->model, wg_run_finish(&bench->run)));
    wg_model_settle(bench->model);
    wg_activities_update(&bench->activities, bench->model);
    wg_findings_update(&bench->findings, bench->model, &bench->activities);
    wg_output_update(&bench->output);
    wg_buffer_clear(&bench->scrape.text);
    assert_int_equal(wg_exposition_write(&bench->output, WG_EXPOSITION_TEXT, &bench->scrape.text),
                     0);
    wg_scrape_parse(&bench->scrape);
}

static void topology(struct bench *bench, uint64_t ms)
{
    begin(bench, ms, WG_COLLECTOR_TOPOLOGY, WG_NO_GPU);
    ADD(GPU, gpu, .incarnation = 1, .pci = "0000:05:00.0");
    ADD(PARTITION, partition, .gpu_id = 7, .compute_units = 10, .waves_per_unit = 32,
        .queue_slots = { 4 }, .vmid_slots = 8);
    finish(bench);
}

/* The list ends with pid 0. */
static void scan_list(struct bench *bench, uint64_t ms, const struct process *process)
{
    topology(bench, ms);
    begin(bench, ms, WG_COLLECTOR_PROCESS, WG_NO_GPU);
    bench->run.header.period_ns = WG_MAX(WG_SECOND, bench->scan_period_ns);
    for (; process->pid != 0; process++) {
        struct wg_record_process record = { process->since_ms + 1, process->pid,
                                            .workload_kind = WG_WORKLOAD_SLURM };

        wg_text_copy(record.workload, sizeof(record.workload), process->job);
        wg_run_add(&bench->run, WG_RECORD_PROCESS, &record);
        ADD(PARTITION_PROCESS, partition_process, .vram_bytes = 100,
            .evicted_ms = process->evicted_ms,
            .queues_changed_ns = process->since_ms * WG_MILLISECOND, .queues = { process->queues },
            .contexts = 1);
    }
    ADD(SCAN, scan, 0);
    finish(bench);
}

#define SCAN(ms, ...) scan_list(bench, ms, (const struct process[]){ __VA_ARGS__, { 0 } })

static void runlist(struct bench *bench, uint64_t ms, uint32_t owner)
{
    begin(bench, ms, WG_COLLECTOR_RUNLIST, WG_NO_GPU);
    ADD(SCAN, scan, 0);
    ADD(RUNLIST, runlist, { 0 });
    ADD(DOORBELL, doorbell, DOORBELL, owner);
    finish(bench);
}

static void slot(struct bench *bench, uint64_t ms, uint32_t consumed, uint32_t waiting)
{
    begin(bench, ms, WG_COLLECTOR_HQD, 0);
    ADD(SCAN, scan, 0);
    ADD(SLOT, slot, consumed * 16, DOORBELL, consumed * 16 % 1024, 1024, waiting * 16, .aql = 1);
    finish(bench);
}

static void waves(struct bench *bench, uint64_t ms, uint64_t count)
{
    begin(bench, ms, WG_COLLECTOR_WAVES, 0);
    ADD(SCAN, scan, .wave_resolution = 32);
    ADD(WAVES, waves, count, 1);
    finish(bench);
}

/* NAN stands for absent. */
#define EXPECT(expected, selector)                                                                 \
    do {                                                                                           \
        double found = wg_scrape_value(&bench->scrape, selector);                                  \
        if (found != (expected) && !(isnan(found) && isnan((double)(expected))))                   \
            fail_msg("line %d: %s is %g", __LINE__, selector, found);                              \
    } while (0)

static int setup(void **state)
{
    struct bench *bench = *state = calloc(1, sizeof(*bench));

    bench->config = wg_config_default();
    int r = wg_model_new(&bench->config, "simulated", &bench->model);
    bench->output = (struct wg_output){ .model = bench->model,
                                        .activities = &bench->activities,
                                        .findings = &bench->findings };
    return r < 0 ? r : wg_store_new(&bench->findings.history.store);
}

static int teardown(void **state)
{
    struct bench *bench = *state;

    wg_output_release(&bench->output);
    wg_store_free(bench->findings.history.store);
    wg_findings_release(&bench->findings);
    wg_activities_release(&bench->activities);
    wg_model_free(bench->model);
    wg_run_free(&bench->run);
    wg_scrape_free(&bench->scrape);
    free(bench);
    return 0;
}

static void test_waves_are_integrated_but_not_across_a_gap(void **state)
{
    struct bench *bench = *state;

    SCAN(1000, { 1, "a", 1 });
    waves(bench, 1000, 64);
    EXPECT(0, "wave_seconds_total");
    waves(bench, 1500, 128);
    EXPECT(48, "process_wave_seconds_total");

    waves(bench, 2000, WG_UNKNOWN);
    EXPECT(NAN, "waves_in_flight");
    EXPECT(NAN, "workload_waves_in_flight");

    SCAN(20000, { 1, "a", 1 });
    EXPECT(NAN, "wave_resolution");
    EXPECT(0, "collector_up collector=waves");
    waves(bench, 20000, 320);
    EXPECT(320, "waves_in_flight");
    EXPECT(48, "wave_seconds_total");
    EXPECT(0.5, "wave_sampled_seconds_total");
}

static void test_a_slot_is_credited_only_once_its_owner_is_confirmed(void **state)
{
    struct bench *bench = *state;

    SCAN(500, { 0 });
    SCAN(1000, { 1, "a", 1, 1000 });
    runlist(bench, 1025, 1);
    slot(bench, 1050, 10, 3);
    EXPECT(192, "hqd_backlog_bytes");
    EXPECT(NAN, "process_backlog_packets");

    SCAN(2000, { 1, "a", 1, 1000 });
    EXPECT(3, "process_backlog_packets");
    EXPECT(10, "process_dispatched_packets_total");

    slot(bench, 2050, 10, 3);
    SCAN(3000, { 1, "a", 1, 1000 });
    EXPECT(1, "process_no_progress_seconds");
    slot(bench, 3050, 11, 3);
    SCAN(4000, { 1, "a", 1, 1000 });
    EXPECT(0, "process_no_progress_seconds");
    EXPECT(11, "workload_dispatched_packets_total");
}

static void test_a_doorbell_that_changed_hands_is_credited_to_nobody(void **state)
{
    struct bench *bench = *state;

    SCAN(1000, { 1, "a", 1, 1000 });
    runlist(bench, 1025, 1);

    /* Before the slot is read, the pid and the doorbell both go to another job. */
    slot(bench, 1050, 500, 9);
    SCAN(2000, { 1, "b", 1, 2000 });
    EXPECT(NAN, "process_backlog_packets");
    assert_int_equal(wg_scrape_count(&bench->scrape, "workload_dispatched_packets_total"), 0);

    slot(bench, 2050, 600, 9);
    SCAN(3000, { 1, "b", 1, 2000 });
    EXPECT(NAN, "process_backlog_packets");

    runlist(bench, 3025, 1);
    SCAN(4000, { 1, "b", 1, 2000 });
    EXPECT(600, "workload_dispatched_packets_total workload_id=b");
    EXPECT(NAN, "workload_dispatched_packets_total workload_id=a");
}

static void test_a_verdict_is_exact_only_until_the_queues_change(void **state)
{
    struct bench *bench = *state;

    SCAN(1000, { 1, "a", 4, 1000 });
    EXPECT(0, "oversubscribed cause=queues");
    EXPECT(NAN, "oversubscribed cause=gws");
    runlist(bench, 1025, 1);
    EXPECT(1, "oversubscribed_exact");

    SCAN(2000, { 1, "a", 4, 1000 }, { 2, "a", 1, 2000 });
    EXPECT(0, "oversubscribed_exact");
    EXPECT(1, "oversubscribed cause=queues");
    SCAN(3000, { 1, "a", 4, 1000 });
    SCAN(4000, { 1, "a", 4, 1000 });
    EXPECT(0, "oversubscribed_exact");
    EXPECT(1, "oversubscribed_seconds_total");
}

static void test_a_workload_s_counters_outlast_its_processes(void **state)
{
    struct bench *bench = *state;

    SCAN(500, { 0 });
    SCAN(1000, { 1, "a", 1, 0, 2000 }, { 2, "a", 1, 0, 500 });
    SCAN(2000, { 2, "a", 1, 0, 1000 });
    EXPECT(3, "workload_evicted_seconds_total");

    /* A process that was missed for a while does not count twice. */
    SCAN(3000, { 1, "a", 1, 0, 2000 });
    SCAN(4000, { 0 });
    SCAN(303000, { 0 });
    EXPECT(3, "workload_evicted_seconds_total");
    EXPECT(0, "workload_processes");
    EXPECT(NAN, "workload_vram_bytes");

    SCAN(305000, { 0 });
    EXPECT(NAN, "workload_evicted_seconds_total");
    EXPECT(NAN, "workload_info");
    EXPECT(3, "evicted_seconds_total");
}

static void test_beyond_the_limits_everything_still_counts(void **state)
{
    struct bench *bench = *state;

    bench->config.process_limit = bench->config.workload_limit = 1;
    SCAN(1000, { 5, "e", 1 });
    SCAN(2000, { 1, "a", 2 }, { 2, "b", 4 }, { 5, "e", 1 });
    EXPECT(1, "process_info pid=5");
    EXPECT(2, "omitted_processes");
    EXPECT(7, "queues type=compute");
    EXPECT(1, "workload_queues workload_id=e");
    EXPECT(6, "workload_queues workload_kind=other");

    SCAN(3000, { 1, "a", 2 }, { 2, "b", 4 });
    EXPECT(1, "process_info pid=1");
    EXPECT(1, "omitted_processes");
}

static void test_sdma_time_that_dips_is_not_counted_again(void **state)
{
    static const uint64_t busy_us[] = { 2000000, 0, 2500000 };
    static const double served[] = { 2, 2, 2.5 };
    struct bench *bench = *state;

    SCAN(500, { 0 });
    SCAN(1000, { 1, "a", 1 });
    for (size_t i = 0; i < WG_ARRAY_LEN(busy_us); i++) {
        begin(bench, 1100 + i, WG_COLLECTOR_SDMA, 0);
        ADD(SDMA, sdma, busy_us[i], 1);
        finish(bench);
        EXPECT(served[i], "process_sdma_seconds_total");
        EXPECT(served[i], "workload_sdma_seconds_total");
    }
}

static void test_a_device_counter_stays_asleep_goes_in_error_and_never_falls(void **state)
{
    static const struct {
        enum wg_cause cause;
        double read, served;
    } runs[] = {
        { WG_CAUSE_NONE, 10, 10 },          { WG_CAUSE_SUSPENDED, NAN, 10 },
        { WG_CAUSE_READ_FAILED, NAN, NAN }, { WG_CAUSE_RESETTING, NAN, 10 },
        { WG_CAUSE_NONE, 3, 13 },
    };
    struct bench *bench = *state;

    topology(bench, 1000);
    for (size_t i = 0; i < WG_ARRAY_LEN(runs); i++) {
        begin(bench, 1100 + i, WG_COLLECTOR_SENSORS, 0);
        bench->run.header.cause = runs[i].cause;
        wg_run_add_reading(&bench->run, WG_READING_ENERGY, runs[i].read, NULL, NULL);
        wg_run_add_reading(&bench->run, WG_READING_POWER, runs[i].read, NULL, NULL);
        finish(bench);
        EXPECT(runs[i].served, "gpu_energy_joules_total");
        EXPECT(runs[i].read, "gpu_power_watts");
    }
    EXPECT(1, "collector_errors_total collector=sensors");
}

static void test_an_error_count_that_dips_is_not_counted_again(void **state)
{
    static const double counts[] = { 3, 0, 3 };
    struct bench *bench = *state;

    for (size_t i = 0; i < WG_ARRAY_LEN(counts); i++) {
        topology(bench, 1000 + 30000 * i);
        begin(bench, 1100 + 30000 * i, WG_COLLECTOR_RAS, 0);
        wg_run_add_reading(&bench->run, WG_READING_ECC_ERRORS, counts[i], "umc", "uncorrectable");
        finish(bench);
        EXPECT(3, "gpu_ecc_errors_total");
    }
}

static void test_a_join_lives_as_long_as_the_scan_that_made_it(void **state)
{
    struct bench *bench = *state;

    bench->scan_period_ns = 10 * WG_SECOND;
    SCAN(1000, { 1, "a", 1, 1000 });
    runlist(bench, 1025, 1);
    for (uint64_t ms = 2000; ms < 40000; ms += 1000) {
        if (ms % 10000 == 1000)
            SCAN(ms, { 1, "a", 1, 1000 });
        slot(bench, ms + 50, 10, 3);
        EXPECT(ms < 11000 ? NAN : 3, "process_backlog_packets");
    }
}

/* Either would repeat a series, for which Prometheus refuses the whole scrape. */
static void test_a_gpu_needs_an_address_of_its_own(void **state)
{
    struct bench *bench = *state;

    begin(bench, 1000, WG_COLLECTOR_TOPOLOGY, WG_NO_GPU);
    ADD(GPU, gpu, .incarnation = 1, .gpu = 0, .pci = "0000:05:00.0");
    ADD(GPU, gpu, .incarnation = 1, .gpu = 1, .pci = "0000:05:00.0");
    ADD(GPU, gpu, .incarnation = 1, .gpu = 2, .pci = "");
    finish(bench);
    EXPECT(1, "gpus");
}

static void test_a_run_that_is_cut_or_outdated_changes_nothing(void **state)
{
    struct bench *bench = *state;

    topology(bench, 1000);
    begin(bench, 1100, WG_COLLECTOR_SENSORS, 0);
    wg_run_add_reading(&bench->run, WG_READING_POWER, 1, NULL, NULL);
    wg_run_add_reading(&bench->run, WG_READING_FAN, 1, NULL, NULL);

    struct wg_span run = wg_run_finish(&bench->run);
    assert_null(wg_model_apply(bench->model, (struct wg_span){ run.data, run.size - 1 }));
    bench->run.header.incarnation = 0;
    assert_null(wg_model_apply(bench->model, wg_run_finish(&bench->run)));

    topology(bench, 1200);
    EXPECT(NAN, "gpu_power_watts");
}

int main(void)
{
#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
    const struct CMUnitTest tests[] = {
        TEST(test_waves_are_integrated_but_not_across_a_gap),
        TEST(test_a_slot_is_credited_only_once_its_owner_is_confirmed),
        TEST(test_a_doorbell_that_changed_hands_is_credited_to_nobody),
        TEST(test_a_verdict_is_exact_only_until_the_queues_change),
        TEST(test_a_workload_s_counters_outlast_its_processes),
        TEST(test_beyond_the_limits_everything_still_counts),
        TEST(test_sdma_time_that_dips_is_not_counted_again),
        TEST(test_a_device_counter_stays_asleep_goes_in_error_and_never_falls),
        TEST(test_an_error_count_that_dips_is_not_counted_again),
        TEST(test_a_join_lives_as_long_as_the_scan_that_made_it),
        TEST(test_a_gpu_needs_an_address_of_its_own),
        TEST(test_a_run_that_is_cut_or_outdated_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
