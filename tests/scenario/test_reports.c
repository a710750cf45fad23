/* Reports against the simulator's truth. docs/jobs.md states the errors that are allowed here. */
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "daemon/model/entities.h"
#include "daemon/receiver/receiver.h"
#include "daemon/reports/reports.h"
#include "sim/scenarios.h"
#include "tests/support/restart.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define JOB(first_pid, id) .pid = (first_pid), .uid = 1000, .cgroup = WG_SIM_SLURM_JOB(id)
#define BUSY(count, share)                                                                         \
    WG_SIM_COMPUTE, .queues = (count), .load = (share), .backlog_packets = 12,                     \
                    .packets_per_second = 500

/* The journal of this program. */
static struct wg_buffer journal;
int sd_journal_sendv(const struct iovec *fields, int count);
int sd_journal_sendv(const struct iovec *fields, int count)
{
    for (int i = 0; i < count; i++)
        wg_buffer_printf(&journal, "%.*s\n", (int)fields[i].iov_len, (char *)fields[i].iov_base);
    return 0;
}

static struct wg_rig *new_rig(const struct wg_sim_scenario *node)
{
    struct wg_config config = wg_config_default();

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    return wg_rig_new(node, &config);
}

static json_t *list_of(struct wg_rig *rig, const char *id)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const struct wg_report_filter filter = { .name = id };

    assert_int_equal(wg_reports_write_list(wg_rig_poll(rig)->reports, &filter, &text), 0);
    json_auto_t *document = json_loadb(text.data, text.size, 0, NULL);
    assert_true(json_is_array(json_object_get(document, "jobs")));
    return json_incref(json_object_get(document, "jobs"));
}

static json_t *report_of(struct wg_rig *rig, const char *id)
{
    json_auto_t *list = list_of(rig, id);

    assert_int_equal(json_array_size(list), 1);
    return json_incref(json_array_get(list, 0));
}

static double number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    assert_non_null(value);
    return json_is_null(value) ? NAN : wg_number_or_nan(value);
}

static double figure(const json_t *report, size_t row, const char *key)
{
    return number(json_array_get(json_object_get(report, "gpus"), row), key);
}

static void expect(const json_t *report, size_t row, const char *key, double truth, double error)
{
    double value = figure(report, row, key);

    if (isnan(truth) ? !isnan(value) : !(fabs(value - truth) <= error))
        fail_msg("%s of row %zu is %g, not %g: %s", key, row, value, truth, json_dumps(report, 0));
}

static void expect_summary(const json_t *report, const char *part)
{
    const char *summary = json_string_value(json_object_get(report, "summary"));

    if (!strstr(summary, part))
        fail_msg("'%s' lacks '%s'", summary, part);
}

static bool is_complete(const json_t *report)
{
    return json_is_true(json_object_get(report, "complete"));
}

static double joules_between(struct wg_rig *rig, unsigned gpu, uint64_t from_s, uint64_t to_s)
{
    wg_sim_seek(rig->sim, from_s * WG_SECOND);
    double before = wg_sim_gpu_truth(rig->sim, gpu).totals.joules;
    wg_sim_seek(rig->sim, to_s * WG_SECOND);
    return wg_sim_gpu_truth(rig->sim, gpu).totals.joules - before;
}

static double true_occupancy(struct wg_rig *rig, uint64_t from_ms, uint64_t to_ms)
{
    double sum = 0, count = 0;

    for (uint64_t ms = from_ms + 50; ms < to_ms; ms += 100, count++) {
        struct wg_sim_partition_truth truth;

        wg_sim_seek(rig->sim, ms * WG_MILLISECOND);
        assert_true(wg_sim_partition_truth(rig->sim, 0, 0, &truth));
        sum += (double)truth.waves / (truth.compute_units * truth.waves_per_unit);
    }
    return sum / count;
}

static void test_figures_are_the_truth_within_the_stated_error(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB(100, 7), .life = { 20300, 200000 }, .evicted = { 150000, 20000 },
          .work = { { BUSY(4, 0.1), .swing = 0.5, .vram_bytes = 3 * WG_SIM_GIB },
                    { BUSY(28, 0.01), .life = { 30000, 82000 } } } },
        { JOB(200, 7), .life = { 20300, 200000 },
          .work = { { BUSY(1, 0.5), .gpu = 1, .stall = { 40000, 100000 } },
                    { WG_SIM_COMPUTE, .gpu = 2, .vram_bytes = WG_SIM_GIB } } },
    };
    const struct wg_sim_scenario node = {
        .gpus = { { WG_SIM_MI300X, .busy = 0.8, .busy_swing = 0.2, .throttled = { 0, 80000 } },
                  { WG_SIM_MI300X, .busy = 1, .spinning = true },
                  { WG_SIM_MI300X } },
        WG_SIM_PROCESSES(jobs),
    };
    struct wg_rig *rig = new_rig(&node);

    (void)state;
    double began = wg_seconds(wg_rig_poll(rig)->model->wall_ns) + 20.3;
    wg_rig_run_until(rig, 240000);
    json_auto_t *report = report_of(rig, "7");

    assert_true(is_complete(report));
    assert_true(fabs(number(report, "start_timestamp_seconds") - began) <= 2);
    assert_true(fabs(number(report, "end_timestamp_seconds") - began - 200) <= 2);
    for (unsigned row = 0; row < 3; row++) {
        double joules = joules_between(rig, row, 20, 220);

        expect(report, row, "allocated_seconds", 200, 3);
        expect(report, row, "idle_seconds", row == 2 ? 200 : 0, row == 0 ? 20 : 4);
        expect(report, row, "energy_joules", joules, joules * 5 / 200);
        expect(report, row, "oversubscribed_seconds", row == 0 ? 82 : 0, 3);
        expect(report, row, "evicted_seconds", row == 0 ? 20 : 0, 3);
        expect(report, row, "stalled_seconds", row == 1 ? 100 : 0, 5);
        expect(report, row, "throttled_seconds", row == 0 ? 59.7 : 0, 5);
    }
    expect(report, 0, "occupancy_mean_ratio", true_occupancy(rig, 20300, 220300), 0.02);
    expect(report, 2, "occupancy_mean_ratio", 0, 0);
    expect(report, 0, "vram_peak_bytes", 3.0 * WG_SIM_GIB, 0);
    expect(report, 0, "queues_peak", 32, 0);
    expect_summary(report, "also oversubscribed for 41% of its run on 1 of 3 GPUs");

    WG_CLEANUP(wg_freep) char *findings = json_dumps(json_object_get(report, "findings"), 0);
    assert_non_null(strstr(findings, "\"stalled\", \"subject\": \"workload\", \"level\": "
                                     "\"warning\", \"gpus\": [\"" WG_GPU1 "\"]"));
    wg_rig_free(rig);
}

static void test_an_allocation_is_the_run_and_its_end_closes_the_report(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB(100, 7), .life = { 40000, 30000 }, .work = { { BUSY(2, 0.2) } } },
    };
    static const struct wg_sim_allocation files[] = {
        { .name = "7.json",
          .text = "{\"version\": 1, \"workload_kind\": \"slurm\", \"workload_id\": \"7\", "
                  "\"devices\": [\"" WG_GPU0 "\", \"" WG_GPU1 "\"], \"user\": \"ada\", "
                  "\"name\": \"sweep\", \"array_id\": \"5_2\"}",
          .life = { 10000, 100000 } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X }, { WG_SIM_MI300X } },
                                          WG_SIM_PROCESSES(jobs),
                                          WG_SIM_ALLOCATIONS(files) };
    struct wg_rig *rig = new_rig(&node);

    (void)state;
    wg_rig_run_until(rig, 100000);
    json_auto_t *running = report_of(rig, "7");
    assert_true(isnan(number(running, "end_timestamp_seconds")));

    wg_rig_run_until(rig, 120000);
    json_auto_t *report = report_of(rig, "5_2");
    assert_true(is_complete(report));
    assert_string_equal(json_string_value(json_object_get(report, "job_name")), "sweep");
    wg_assert_near(number(report, "duration_seconds"), 100, 3);
    for (size_t row = 0; row < 2; row++) {
        expect(report, row, "allocated_seconds", 100, 3);
        expect(report, row, "idle_seconds", row == 0 ? 70 : 100, 5);
        expect(report, row, "occupancy_mean_ratio", row == 0 ? 0.4 * 0.3 : 0, 0.02);
    }
    expect_summary(report, "idle for up to ");
    assert_int_equal(wg_rig_logged(rig, "report: slurm 7 of ada, "), 1);
    wg_rig_free(rig);
}

static void test_the_advice_follows_the_cause(void **state)
{
    static const char *const cases[][3] = {
        { "oversubscription", "4242", "of its run: lower GPU_MAX_HW_QUEUES" },
        { "oversubscription", "4243", "nothing was seen to hold it back" },
        { "oversubscription-processes", "4242", "of its run: run fewer processes" },
        { "mes", "4242", "not watched: stalls" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_rig *rig = new_rig(wg_sim_scenario_find(cases[i][0]));

        wg_rig_run_until(rig, 20000);
        json_auto_t *report = report_of(rig, cases[i][1]);
        expect_summary(report, cases[i][2]);
        wg_rig_free(rig);
    }
}

static void test_energy_goes_only_to_a_job_that_had_the_meter_alone(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB(100, 1), .work = { { BUSY(1, 0.1) } } },
        { JOB(110, 2), .life = { 10000, 3000 }, .work = { { BUSY(1, 0.1) } } },
        { JOB(120, 3), .work = { { BUSY(1, 0.1), .gpu = 1 } } },
        { JOB(130, 4), .work = { { BUSY(1, 0.1), .gpu = 1, .partition = 1 } } },
        { JOB(140, 5), .work = { { BUSY(1, 0.1), .gpu = 2 } } },
        { JOB(150, 6), .work = { { BUSY(1, 0.1), .gpu = 3 } } },
        { JOB(160, 7),
          .work = { { BUSY(1, 0.1), .gpu = 4 }, { BUSY(1, 0.1), .gpu = 4, .partition = 1 } } },
    };
    const struct wg_sim_scenario node = {
        .gpus = { { WG_SIM_MI300X },
                  { WG_SIM_MI300X, .partitions = 2 },
                  { WG_SIM_MI250X },
                  { WG_SIM_MI250X },
                  { WG_SIM_MI300X, .partitions = 2 } },
        WG_SIM_PROCESSES(jobs),
    };
    struct wg_rig *rig = new_rig(&node);

    (void)state;
    wg_rig_run_until(rig, 60000);
    for (char id[] = "1"; id[0] < '7'; id[0]++) {
        json_auto_t *shared = report_of(rig, id);
        expect(shared, 0, "energy_joules", NAN, 0);
    }

    json_auto_t *alone = report_of(rig, "7");
    double half = joules_between(rig, 4, 0, 60) / 2;
    expect(alone, 0, "energy_joules", half, half * 5 / 60);
    expect(alone, 1, "energy_joules", half, half * 5 / 60);
    wg_rig_free(rig);
}

static void restart(struct wg_rig *rig)
{
    wg_rig_restart(rig, 1000);
}

static void hide_processes(struct wg_rig *rig)
{
    wg_faults_add(rig->faults, (struct wg_fault){ "*kfd/proc*", WG_FAULT_READ_ERROR, .error = 5 });
}

static void hide_sensors(struct wg_rig *rig)
{
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*gpu_metrics", WG_FAULT_READ_ERROR, .error = 5 });
}

static void hold_up_the_server(struct wg_rig *rig)
{
    rig->server_stalls = true;
}

static void test_a_part_that_was_missed_makes_it_incomplete(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB(100, 7), .life = { 5000, 50000 }, .work = { { BUSY(2, 0.1) } } },
        { JOB(200, 8), .life = { 60000, 10000 }, .work = { { BUSY(2, 0.1) } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(jobs) };
    void (*const troubles[])(struct wg_rig *) = { NULL, restart, hide_processes, hide_sensors,
                                                  hold_up_the_server };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(troubles); i++) {
        struct wg_rig *rig = new_rig(&node);

        wg_rig_run_until(rig, 15000);
        if (troubles[i])
            troubles[i](rig);
        wg_rig_run_until(rig, 40000);
        wg_faults_clear(rig->faults);
        rig->server_stalls = false;
        wg_rig_run_until(rig, 80000);

        json_auto_t *troubled = report_of(rig, "7");
        json_auto_t *later = report_of(rig, "8");
        if (is_complete(troubled) != (i == 0) || !is_complete(later))
            fail_msg("case %zu: %s %s", i, json_dumps(troubled, 0), json_dumps(later, 0));
        wg_rig_free(rig);
    }
}

static void test_reports_do_not_pile_up_while_the_processes_cannot_be_seen(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB(100, 6), .life = { 5000, 5000 }, .work = { { BUSY(2, 0.1) } } },
        { JOB(200, 8), .life = { 5000 }, .work = { { BUSY(2, 0.1) } } },
    };
    static const struct wg_sim_allocation files[] = {
        { WG_SIM_SLURM_FILE(7, "devices"
                            : ["0000:05:00.0"]),
          .life = { 20000, 10000 } },
    };
    struct wg_rig *rig = new_rig(&(struct wg_sim_scenario){
        .gpus = { { WG_SIM_MI210 } }, WG_SIM_PROCESSES(jobs), WG_SIM_ALLOCATIONS(files) });

    (void)state;
    wg_rig_run_until(rig, 15000);
    hide_processes(rig);
    wg_rig_run_until(rig, 300000);
    assert_int_equal(wg_rig_poll(rig)->reports->open.count, 3);

    wg_rig_run_until(rig, 340000);
    assert_int_equal(wg_rig_poll(rig)->reports->open.count, 1);
    for (char id[] = "6"; id[0] <= '8'; id[0]++) {
        json_auto_t *report = report_of(rig, id);

        assert_false(is_complete(report));
        assert_int_equal(isnan(number(report, "end_timestamp_seconds")) != 0, id[0] == '8');
    }
    wg_rig_free(rig);
}

static void test_steps_make_one_report_that_is_logged_once_with_fields(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { JOB(100, 7), .life = { 5000, 10000 }, .work = { { BUSY(2, 0.1) } } },
        { JOB(200, 7), .life = { 45000, 10000 }, .work = { { BUSY(2, 0.1) } } },
        { JOB(300, 8), .life = { 390000 }, .work = { { BUSY(2, 0.1) } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = new_rig(&node);
    struct stat status;
    char stream[48];

    (void)state;
    assert_int_equal(fstat(STDERR_FILENO, &status), 0);
    wg_text_format(stream, sizeof(stream), "%ju:%ju", (uintmax_t)status.st_dev,
                   (uintmax_t)status.st_ino);
    setenv("JOURNAL_STREAM", stream, 1);
    wg_log_setup(WG_LOG_INFO);
    wg_rig_run_until(rig, 400000);
    json_auto_t *report = report_of(rig, "7");
    wg_receiver_finish(rig->receiver);
    unsetenv("JOURNAL_STREAM");
    wg_log_setup(WG_LOG_INFO);

    expect(report, 0, "allocated_seconds", 20, 4);
    wg_assert_near(number(report, "duration_seconds"), 50, 3);

    const char *id =
        strstr(journal.data, "WAVEGAUGE_WORKLOAD_KIND=slurm\nWAVEGAUGE_WORKLOAD_ID=7\n");
    assert_non_null(id);
    assert_null(strstr(strstr(id, "WAVEGAUGE_REPORT="), "WAVEGAUGE_WORKLOAD_ID=7\n"));
    json_auto_t *logged =
        json_loads(strchr(strstr(id, "WAVEGAUGE_REPORT="), '{'), JSON_DISABLE_EOF_CHECK, NULL);
    assert_true(json_equal(logged, report));

    const char *cut_short = strstr(id, "MESSAGE=report: slurm 8 of ");
    assert_true(cut_short && strstr(cut_short, "on 1 GPU (incomplete): "));
    wg_buffer_free(&journal);
    wg_rig_free(rig);
}

static void test_the_last_thousand_are_kept_beyond_the_series_limits(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { .pid = 5000,
          .uid = 1000,
          .first_job = 9000,
          .copies = 1100,
          .stagger_ms = 20,
          .life = { 3000, 2500 },
          .work = { { WG_SIM_MEMORY, .vram_bytes = WG_SIM_MIB } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = new_rig(&node);

    (void)state;
    wg_rig_run_until(rig, 340000);
    json_auto_t *all = list_of(rig, NULL);
    json_auto_t *first = list_of(rig, "9000");
    json_auto_t *last = report_of(rig, "10099");

    assert_int_equal(json_array_size(all), 1000);
    assert_int_equal(json_array_size(first), 0);
    expect(last, 0, "vram_peak_bytes", WG_SIM_MIB, 0);
    assert_int_equal(wg_rig_logged(rig, "report: slurm "), 1100);
    wg_rig_free(rig);
}

static void test_a_flood_of_wide_jobs_leaves_a_bounded_model_and_every_report(void **state)
{
    struct wg_sim_process jobs[] = {
        { .pid = 5000, .first_job = 9000, .copies = 600, .stagger_ms = 50, .life = { 3000, 2500 } },
    };
    struct wg_sim_scenario node = { WG_SIM_PROCESSES(jobs) };

    (void)state;
    for (unsigned gpu = 0; gpu < 8; gpu++) {
        node.gpus[gpu].chip = WG_SIM_MI300X;
        jobs[0].work[gpu] = (struct wg_sim_work){ WG_SIM_MEMORY, gpu, .vram_bytes = WG_SIM_MIB };
    }
    struct wg_rig *rig = new_rig(&node);

    wg_rig_run_until(rig, 40000);
    json_auto_t *all = list_of(rig, NULL);
    assert_int_equal(json_array_size(all), 600);
    assert_in_range(wg_rig_poll(rig)->model->partition_workloads.count, 1, 2048);
    assert_in_range(wg_rig_logged(rig, "report: slurm "), 600 - 2048 / 8, 599);
    wg_rig_free(rig);
}

static const struct wg_io_ops *true_ops;

static uint64_t clock_an_hour_behind(struct wg_io *io, enum wg_io_clock clock)
{
    return true_ops->clock_ns(io, clock) - (clock == WG_CLOCK_WALL ? 3600 * WG_SECOND : 0);
}

static void test_the_second_run_is_the_latest_though_the_clock_was_set_back(void **state)
{
    static const struct wg_sim_process runs[] = {
        { JOB(100, 7), .life = { 5000, 10000 }, .work = { { BUSY(1, 0.1) } } },
        { JOB(200, 7), .life = { 330000, 10000 }, .work = { { BUSY(2, 0.1) } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(runs) };
    struct wg_rig *rig = new_rig(&node);
    struct wg_io *io = wg_faults_io(rig->faults);
    struct wg_io_ops ops = *io->ops;

    (void)state;
    wg_rig_run_until(rig, 325000);
    true_ops = io->ops;
    ops.clock_ns = clock_an_hour_behind;
    io->ops = &ops;

    /* The second run is first an open report, and then a stored one. */
    for (uint64_t ms = 350000; ms <= 650000; ms += 300000) {
        wg_rig_run_until(rig, ms);
        json_auto_t *both = list_of(rig, "7");

        assert_int_equal(json_array_size(both), 2);
        expect(json_array_get(both, 0), 0, "queues_peak", 2, 0);
        assert_true(number(json_array_get(both, 0), "end_timestamp_seconds") <
                    number(json_array_get(both, 1), "end_timestamp_seconds"));
    }
    io->ops = true_ops;
    wg_rig_free(rig);
}

/* The writer of an idle job's file is away from 20 s to 116 s. */
static void test_no_report_is_complete_across_an_expired_file(void **state)
{
#define HEAD                                                                                       \
    "{\"version\": 1, \"workload_kind\": \"pod\", \"workload_id\": \"7\", \"devices\": "           \
    "[\"0000:05:00.0\"]"
    static const struct wg_sim_allocation files[] = {
        { "7.json", HEAD ", \"expires_timestamp_seconds\": 1800000020}", .life = { 5000, 111000 } },
        { "7.json", HEAD "}", .life = { 116000, 20000 } },
    };
    struct wg_rig *rig = new_rig(
        &(struct wg_sim_scenario){ .gpus = { { WG_SIM_MI210 } }, WG_SIM_ALLOCATIONS(files) });

    (void)state;
    wg_rig_run_until(rig, 180000);
    json_auto_t *list = list_of(rig, "7");
    assert_int_equal(json_array_size(list), 2);
    for (size_t i = 0; i < json_array_size(list); i++)
        assert_true(json_is_false(json_object_get(json_array_get(list, i), "complete")));
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_report_is_complete_across_an_expired_file),
        cmocka_unit_test(test_figures_are_the_truth_within_the_stated_error),
        cmocka_unit_test(test_an_allocation_is_the_run_and_its_end_closes_the_report),
        cmocka_unit_test(test_the_advice_follows_the_cause),
        cmocka_unit_test(test_energy_goes_only_to_a_job_that_had_the_meter_alone),
        cmocka_unit_test(test_a_part_that_was_missed_makes_it_incomplete),
        cmocka_unit_test(test_reports_do_not_pile_up_while_the_processes_cannot_be_seen),
        cmocka_unit_test(test_steps_make_one_report_that_is_logged_once_with_fields),
        cmocka_unit_test(test_the_last_thousand_are_kept_beyond_the_series_limits),
        cmocka_unit_test(test_a_flood_of_wide_jobs_leaves_a_bounded_model_and_every_report),
        cmocka_unit_test(test_the_second_run_is_the_latest_though_the_clock_was_set_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
