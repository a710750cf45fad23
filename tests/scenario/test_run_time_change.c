/* GPUs and processes change under a running daemon, and none of it needs a restart. */
#include "daemon/model/model.h"
#include "tests/support/truth.h"

#define JOB(id) "/system.slice/slurmstepd.scope/job_" #id "/step_0/user/task_0"
#define ON_GPU0 " gpu=" WG_GPU0
#define ON_GPU1 " gpu=" WG_GPU1

static void test_a_gpu_appears_vanishes_and_returns(void **state)
{
    struct wg_rig *rig = wg_rig_named("hot-plug", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 9000);
    wg_assert_value(rig, 1, "gpus");
    wg_assert_absent(rig, "gpu_up" ON_GPU1);

    for (uint64_t start = 10000; start < 90000; start += 40000) {
        wg_rig_scrape_at(rig, start + 5000);
        wg_assert_value(rig, 2, "gpus");
        wg_assert_value(rig, 1, "gpu_state state=active" ON_GPU1);
        wg_assert_value(rig, 3, "hqd_slots_occupied" ON_GPU1);

        wg_rig_scrape_at(rig, start + 22000);
        wg_assert_value(rig, 1, "gpus");
        wg_assert_value(rig, 1, "gpu_state state=lost" ON_GPU1);
        wg_assert_value(rig, 0, "gpu_up" ON_GPU1);
        wg_assert_absent(rig, "gpu_power_watts" ON_GPU1);
        wg_assert_absent(rig, "queues type=compute" ON_GPU1);
        wg_assert_value(rig, 2, "hqd_slots_occupied" ON_GPU0);
    }
    assert_int_equal(wg_rig_logged(rig, "GPU " WG_GPU1 " is lost"), 2);
    wg_rig_free(rig);
}

static void test_the_driver_is_reloaded(void **state)
{
    struct wg_rig *rig = wg_rig_named("driver-reload", NULL);

    (void)state;
    double joules =
        wg_scrape_value(wg_rig_scrape_at(rig, 24000), "gpu_energy_joules_total" ON_GPU0);
    wg_rig_scrape_at(rig, 28000);
    wg_assert_value(rig, 0, "gpus");
    assert_int_equal(wg_sim_open_handles(rig->sim), 0);
    assert_true(wg_model_summarize(wg_rig_poll(rig)->model).healthy);

    wg_rig_scrape_at(rig, 35000);
    wg_assert_value(rig, 2, "gpus");
    wg_assert_value(rig, 36, "process_backlog_packets pid=4100");
    wg_assert_between(rig, joules + 1, joules + 7 * 750, "gpu_energy_joules_total" ON_GPU0);
    wg_rig_free(rig);
}

static void test_a_gpu_sleeps_between_jobs(void **state)
{
    struct wg_sim_scenario laptop = *wg_sim_scenario_find("laptop");
    struct wg_config config = wg_config_default();

    (void)state;
    config.registers = WG_REGISTERS_ALL;
    laptop.gpus[0] = (struct wg_sim_gpu){ WG_SIM_NAVI21 };
    laptop.gpus[1].bus = 0;
    for (laptop.kernel = 0; laptop.kernel < WG_SIM_KERNEL_COUNT; laptop.kernel++) {
        struct wg_rig *rig = wg_rig_new(&laptop, &config);

        for (uint64_t start = 0; start < 180000; start += 90000) {
            wg_rig_scrape_at(rig, start + 25000);
            wg_assert_value(rig, 1, "gpu_state state=suspended" ON_GPU1);
            wg_assert_value(rig, 1, "gpu_up" ON_GPU1);
            wg_assert_value(rig, 1, "collector_status collector=sensors status=asleep" ON_GPU1);
            wg_assert_absent(rig, "gpu_power_watts" ON_GPU1);

            wg_rig_scrape_at(rig, start + 35000);
            wg_assert_value(rig, 1, "gpu_state state=active" ON_GPU1);
            wg_assert_value(rig, 24, "process_backlog_packets pid=3300");
            wg_assert_between(rig, 1, 339, "gpu_power_watts" ON_GPU1);
        }
        assert_int_equal(wg_sim_gpu_truth(rig->sim, 1).wakeups, 0);
        wg_rig_free(rig);
    }
}

static void test_a_gpu_is_reset(void **state)
{
    static const char *const gauges[] = { "waves_in_flight", "hqd_slots_occupied",
                                          "gpu_power_watts", "process_backlog_packets" };
    struct wg_rig *rig = wg_rig_named("reset", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 15000);
    wg_assert_value(rig, 1, "gpu_state state=resetting" ON_GPU0);
    wg_assert_value(rig, 1, "collector_status collector=hqd status=unsafe" ON_GPU0);
    wg_assert_value(rig, 1, "gpu_events_total kind=reset" ON_GPU0);
    wg_assert_between(rig, 9.5, 10, "wave_sampled_seconds_total" ON_GPU0);
    for (size_t i = 0; i < WG_ARRAY_LEN(gauges); i++) {
        wg_assert_absent(rig, "%s" ON_GPU0, gauges[i]);
        wg_assert_between(rig, 1, INFINITY, "%s" ON_GPU1, gauges[i]);
    }

    /* The eight seconds without samples are not made up. */
    wg_rig_scrape_at(rig, 30000);
    wg_assert_value(rig, 1, "gpu_state state=active" ON_GPU0);
    wg_assert_between(rig, 21, 22, "wave_sampled_seconds_total" ON_GPU0);
    for (size_t i = 0; i < WG_ARRAY_LEN(gauges); i++)
        wg_assert_between(rig, 1, INFINITY, "%s" ON_GPU0, gauges[i]);
    wg_rig_free(rig);
}

/* The read cannot be undone, but what it gave must not be served. */
static void test_a_reset_that_overtakes_the_probe_discards_the_read(void **state)
{
    static const struct wg_sim_process job[] = { { 100,
                                                   .work = { { WG_SIM_COMPUTE, .load = 0.5 } } } };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210, .reset = { 3200, 5000 } } },
                                          WG_SIM_PROCESSES(job) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 2900);
    double waves = wg_scrape_value(&rig->scrape, "waves_in_flight");
    rig->races_happen = true;
    wg_faults_add(rig->faults, (struct wg_fault){ "*/cu_occupancy", .delay_ns = WG_SECOND / 2 });
    wg_rig_scrape_at(rig, 3000);

    assert_int_equal(wg_harm_report(rig->harm)->counts[WG_HARM_RESET], 1);
    assert_true(waves > 0);
    wg_assert_absent(rig, "waves_in_flight");
    wg_assert_value(rig, 1, "gpu_state state=resetting");
    wg_rig_free(rig);
}

static void test_a_gpu_is_repartitioned(void **state)
{
    struct wg_rig *rig = wg_rig_named("repartition", NULL);

    (void)state;
    for (uint64_t start = 0; start < 120000; start += 60000) {
        wg_rig_scrape_at(rig, start + 10000);
        assert_int_equal(wg_scrape_count(&rig->scrape, "partition_info" ON_GPU0), 1);
        wg_assert_value(rig, 1, "gpu_info compute_partition=SPX" ON_GPU0);
        wg_assert_value(rig, 304, "compute_units" ON_GPU0);
        wg_assert_value(rig, 1, "oversubscribed_exact" ON_GPU1);

        /* The runlist spans both GPUs, and nothing holds the first one now. */
        wg_rig_scrape_at(rig, start + 19000);
        wg_assert_value(rig, 0, "oversubscribed_exact" ON_GPU1);

        wg_rig_scrape_at(rig, start + 35000);
        assert_int_equal(wg_scrape_count(&rig->scrape, "partition_info" ON_GPU0), 8);
        wg_assert_value(rig, 1, "gpu_info compute_partition=CPX" ON_GPU0);
        wg_assert_value(rig, 8, "gpu_partitions_expected" ON_GPU0);
        wg_assert_value(rig, 6, "vmid_slots gpu_partition=5");
        wg_assert_value(rig, 24, "process_backlog_packets gpu_partition=5 pid=4200");
    }
    wg_assert_between(rig, 94, 95, "wave_sampled_seconds_total" ON_GPU1);
    wg_rig_free(rig);
}

/* The second takes over the first one's doorbells and queue ids between two scans. */
static struct wg_rig *start_successors(enum wg_sim_chip chip, uint32_t second_pid, uint64_t at_ms)
{
    const struct wg_sim_process processes[] = {
        { 100, .comm = "first", .cgroup = JOB(1), .life = { 0, at_ms },
          .work = { { WG_SIM_COMPUTE, .load = 0.5, .backlog_packets = 11,
                      .packets_per_second = 1000 },
                    { WG_SIM_SDMA, .load = 0.01 } } },
        { second_pid, .comm = "second", .cgroup = JOB(2), .life = { at_ms },
          .work = { { WG_SIM_COMPUTE, .backlog_packets = 22, .packets_per_second = 100000 },
                    { WG_SIM_SDMA, .load = 1 } } },
    };
    const struct wg_sim_scenario node = { "successors", .kernel = WG_SIM_LINUX_6_12,
                                          .gpus = { { chip } }, WG_SIM_PROCESSES(processes) };
    struct wg_config config = wg_config_default();

    config.registers = WG_REGISTERS_ALL;
    config.period_ns[WG_PERIOD_QUEUES] = at_ms % 2 ? WG_SECOND : WG_SECOND / 2;
    return wg_rig_new(&node, &config);
}

static void assert_value_or_absent(struct wg_rig *rig, double low, double high,
                                   const char *selector)
{
    if (wg_scrape_find(&rig->scrape, "%s", selector))
        wg_assert_between(rig, low, high, "%s", selector);
}

static void check_successors(enum wg_sim_chip chip, uint32_t second_pid, uint64_t at_ms)
{
    struct wg_rig *rig = start_successors(chip, second_pid, at_ms);
    double first_seconds = (double)at_ms / 1000;

    for (uint64_t ms = at_ms; ms < at_ms + 8000; ms += ms < at_ms + 2500 ? 130 : 1300) {
        wg_rig_scrape_at(rig, ms);
        assert_value_or_absent(rig, 11, 11, "process_backlog_packets workload_id=1");
        assert_value_or_absent(rig, 22, 22, "process_backlog_packets workload_id=2");
        assert_value_or_absent(rig, 0, 0, "workload_wave_seconds_total workload_id=2");
        wg_assert_between(rig, 0, 1000 * first_seconds,
                          "workload_dispatched_packets_total workload_id=1");
        wg_assert_between(rig, 0, 0.01 * first_seconds,
                          "workload_sdma_seconds_total workload_id=1");
    }

    double second_seconds = (double)(wg_rig_now_ms(rig) - at_ms) / 1000;
    wg_assert_value(rig, 1, "process_info comm=second pid=%u", second_pid);
    wg_assert_absent(rig, "process_info comm=first");
    wg_assert_value(rig, 22, "process_backlog_packets");
    wg_assert_between(rig, second_seconds - 1, second_seconds, "process_sdma_seconds_total");
    wg_assert_between(rig, 100000 * (second_seconds - 2), 100000 * second_seconds,
                      "process_dispatched_packets_total");
    wg_rig_free(rig);
}

static void test_a_doorbell_or_a_pid_passes_to_another_process(void **state)
{
    /* Before and after each of the scan, the runlist and the slots. */
    static const uint64_t moments_ms[] = { 5999, 6011, 6031, 6071, 6250, 6520 };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(moments_ms); i++) {
        for (uint32_t pid = 100; pid <= 101; pid++) {
            check_successors(WG_SIM_MI300X, pid, moments_ms[i]);
            check_successors(WG_SIM_NAVI31, pid, moments_ms[i]);
        }
    }
}

/* The descriptors are read just after the scan, and so can be the first to see a pid's new owner.
 */
static void test_totals_hold_when_fdinfo_sees_a_reused_pid_first(void **state)
{
    static const struct wg_sim_process processes[] = {
        { 100, .life = { 0, 5010 },
          .work = { { WG_SIM_COMPUTE, .queues = 2, .vram_bytes = WG_SIM_MIB } } },
        { 100, .life = { 5010 },
          .work = { { WG_SIM_COMPUTE, .queues = 3, .vram_bytes = WG_SIM_MIB } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_NAVI31 } },
                                          WG_SIM_PROCESSES(processes) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    for (uint64_t ms = 5100; ms < 12000; ms += 500) {
        wg_rig_scrape_at(rig, ms);
        wg_assert_sums(rig);
        wg_assert_value(rig, ms < 6000 ? 2 : 3, "process_queues type=compute");
    }
    wg_rig_free(rig);
}

static void test_a_queue_id_passes_to_another_queue(void **state)
{
    static const struct wg_sim_process streams[] = {
        { 100, .work = { { WG_SIM_COMPUTE, .life = { 0, 5300 }, .backlog_packets = 5,
                           .packets_per_second = 1000, .stall = { 2000, 60000 } },
                         { WG_SIM_SDMA, .life = { 5300, 3000 } },
                         { WG_SIM_COMPUTE, .life = { 8300, 5000 }, .backlog_packets = 7,
                           .packets_per_second = 100 },
                         { WG_SIM_COMPUTE, .gpu = 1, .life = { 13300 } },
                         { WG_SIM_MEMORY, .vram_bytes = WG_SIM_MIB } } }
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210 }, { WG_SIM_MI210 } },
                                          WG_SIM_PROCESSES(streams) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 5200);
    wg_assert_value(rig, 2, "process_no_progress_seconds" ON_GPU0);

    wg_rig_scrape_at(rig, 7200);
    wg_assert_value(rig, 0, "queues type=compute" ON_GPU0);
    wg_assert_value(rig, 1, "queues type=sdma" ON_GPU0);

    wg_rig_scrape_at(rig, 13200);
    wg_assert_value(rig, 7, "process_backlog_packets" ON_GPU0);
    wg_assert_value(rig, 0, "process_no_progress_seconds" ON_GPU0);
    wg_assert_value(rig, 2000 + 375, "process_dispatched_packets_total" ON_GPU0);

    wg_rig_scrape_at(rig, 15200);
    wg_assert_value(rig, 0, "queues type=compute" ON_GPU0);
    wg_assert_value(rig, 1, "queues type=compute" ON_GPU1);
    wg_rig_free(rig);
}

/* Each register read takes 1 ms, and the scheduler deals the slots anew every 25 ms. */
static void test_a_slot_that_changes_hands_during_the_read_is_nobodys(void **state)
{
    static const struct wg_sim_process rivals[] = {
        { 100, .work = { { WG_SIM_COMPUTE, .queues = 17, .backlog_packets = 11 } } },
        { 200, .work = { { WG_SIM_COMPUTE, .queues = 17, .backlog_packets = 22 } } },
    };
    const struct wg_sim_scenario node = { .slice_ms = 25,
                                          .gpus = { { WG_SIM_MI210 } },
                                          WG_SIM_PROCESSES(rivals) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);
    unsigned owned = 0, torn = 0;

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "*/amdgpu_regs2", .delay_ns = WG_MILLISECOND });
    for (uint64_t ms = 2500; ms < 20000; ms += 1000) {
        wg_rig_run_until(rig, ms);
        json_t *document = wg_rig_json(rig, WG_API_QUEUES), *queue;
        size_t i;

        json_array_foreach(json_object_get(document, "queues"), i, queue)
        {
            json_int_t pid = json_integer_value(json_object_get(queue, "pid"));
            json_t *backlog = json_object_get(queue, "backlog_packets");

            if (pid == 0)
                assert_true(json_is_null(backlog));
            else
                assert_int_equal(wg_number_or_nan(backlog), pid == 100 ? 11 : 22);
            *(pid == 0 ? &torn : &owned) += 1;
        }
        json_decref(document);
    }
    assert_true(torn > 20 && owned > 20);
    wg_rig_free(rig);
}

struct hang {
    struct wg_rig *rig;
    double stuck_at_14, stuck_at_16;
};

static void hang_once(void *context, const char *path)
{
    struct hang *hang = context;

    (void)path;
    wg_faults_clear(hang->rig->faults);
    wg_sim_advance(hang->rig->sim, 14 * WG_SECOND);
    hang->stuck_at_14 = wg_scrape_value(wg_rig_scrape(hang->rig), "collector_status status=stuck");
    wg_sim_advance(hang->rig->sim, 2 * WG_SECOND);
    hang->stuck_at_16 = wg_scrape_value(wg_rig_scrape(hang->rig),
                                        "collector_status status=stuck collector=sensors" ON_GPU0);
}

/* With one thread, nothing else goes on meanwhile: tests/fuse shows that the rest does. */
static void test_a_read_is_stuck_after_15_seconds(void **state)
{
    struct hang hang = { wg_rig_named("no-hws", NULL) };
    struct wg_rig *rig = hang.rig;

    (void)state;
    wg_rig_run_until(rig, 3000);
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/gpu_metrics", .hook = hang_once, .context = &hang });
    wg_rig_scrape_at(rig, 25000);

    assert_true(isnan(hang.stuck_at_14));
    assert_true(hang.stuck_at_16 == 1);
    assert_int_equal(wg_rig_logged(rig, "a read has not returned"), 1);
    wg_assert_value(rig, 1, "gpu_up");
    wg_assert_between(rig, 7, 9, "wave_sampled_seconds_total");
    wg_rig_run_until(rig, 32000);
    wg_assert_truth(rig);
    wg_rig_free(rig);
}

static void leap_past_the_exit(void *context, const char *path)
{
    struct wg_rig *rig = context;

    (void)path;
    if (wg_rig_now_ms(rig) < 2100)
        wg_sim_seek(rig->sim, 2100 * WG_MILLISECOND);
}

static void test_a_process_that_exits_mid_scan_is_no_error(void **state)
{
    static const char *const files[] = {
        "*/kfd/proc/100",  "*/100/pasid",      "*/100/pasid_*", "*/100/queues",
        "*/queues/0/type", "*/queues/1/gpuid", "*/100/vram_*",  "*/evicted_ms",
        "*/faults",        "*/cu_occupancy",   "*/100/sdma_*",  "proc/100/stat",
        "proc/100/cgroup", "proc/100/status",
    };
    static const struct wg_sim_process brief[] = {
        { 100, .life = { 1500, 600 },
          .work = { { WG_SIM_COMPUTE, .load = 0.5 }, { WG_SIM_SDMA } } },
        { 200, .work = { { WG_SIM_MEMORY, .gpu = 1, .vram_bytes = WG_SIM_MIB } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210 }, { WG_SIM_MI210 } },
                                          WG_SIM_PROCESSES(brief) };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(files); i++) {
        struct wg_rig *rig = wg_rig_new(&node, NULL);

        wg_rig_run_until(rig, 1900);
        wg_faults_add(rig->faults,
                      (struct wg_fault){ files[i], .hook = leap_past_the_exit, .context = rig });
        wg_rig_scrape_at(rig, 4000);
        if (wg_faults_hits(rig->faults) == 0 || wg_rig_logged(rig, "warning") > 0 ||
            wg_scrape_sum(&rig->scrape, "collector_errors_total") > 0)
            fail_msg("%s was read %u times:\n%s", files[i], wg_faults_hits(rig->faults), rig->log);
        wg_assert_value(rig, 1, "process_info");
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_gpu_appears_vanishes_and_returns),
        cmocka_unit_test(test_the_driver_is_reloaded),
        cmocka_unit_test(test_a_gpu_sleeps_between_jobs),
        cmocka_unit_test(test_a_gpu_is_reset),
        cmocka_unit_test(test_a_reset_that_overtakes_the_probe_discards_the_read),
        cmocka_unit_test(test_a_gpu_is_repartitioned),
        cmocka_unit_test(test_a_doorbell_or_a_pid_passes_to_another_process),
        cmocka_unit_test(test_totals_hold_when_fdinfo_sees_a_reused_pid_first),
        cmocka_unit_test(test_a_queue_id_passes_to_another_queue),
        cmocka_unit_test(test_a_slot_that_changes_hands_during_the_read_is_nobodys),
        cmocka_unit_test(test_a_read_is_stuck_after_15_seconds),
        cmocka_unit_test(test_a_process_that_exits_mid_scan_is_no_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
