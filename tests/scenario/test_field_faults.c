/* One test for each kind of fault that users of other GPU monitors have reported in public. */
#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "tests/support/rig.h"

#define QUEUES(count)                                                                              \
    WG_SIM_COMPUTE, .queues = (count), .load = 0.1, .backlog_packets = 8,                          \
                    .packets_per_second = 500, .vram_bytes = WG_SIM_GIB
#define MI300X .chip = WG_SIM_MI300X, .busy = 0.5
#define POD(digit) #digit "aaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee"

/* Only sanitizers have it. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static const struct wg_sim_process one_job[] = {
    { .pid = 100, .uid = 1000, .first_job = 7, .work = { { QUEUES(2) } } },
};

static const struct wg_sim_scenario two_gpus = {
    .gpus = { { MI300X }, { MI300X } },
    WG_SIM_PROCESSES(one_job),
};

static struct wg_rig *rig_with(const struct wg_sim_process *processes, size_t count)
{
    struct wg_sim_scenario scenario = two_gpus;

    scenario.processes = processes;
    scenario.process_count = count;
    return wg_rig_new(&scenario, NULL);
}

static void spoil(struct wg_rig *rig, const char *pattern, enum wg_fault_kind kind,
                  const char *text)
{
    wg_faults_add(rig->faults, (struct wg_fault){ pattern, kind, .error = EIO, .text = text });
}

static size_t count(const struct wg_rig *rig, const char *selector)
{
    return wg_scrape_count(&rig->scrape, "%s", selector);
}

static void test_a_sentinel_is_not_served_as_data(void **state)
{
    struct wg_rig *rig = wg_rig_new(&two_gpus, NULL);

    (void)state;
    spoil(rig, "*/proc/100/vram_*", WG_FAULT_REPLACED, "18446744073709547520\n");
    spoil(rig, "*/cu_occupancy", WG_FAULT_REPLACED, "305\n");
    spoil(rig, "*/power1_cap", WG_FAULT_REPLACED, "18446744073709551615\n");
    wg_rig_scrape_at(rig, 3500);
    wg_assert_value(rig, 304, "compute_units gpu=" WG_GPU0);
    wg_assert_value(rig, 2, "process_queues pid=100 type=compute");
    wg_assert_absent(rig, "process_vram_bytes");
    wg_assert_absent(rig, "process_waves_in_flight");
    wg_assert_absent(rig, "gpu_power_cap_watts");

    /* The simulator's table leaves this one as all ones. */
    wg_assert_absent(rig, "gpu_xgmi_link_up link=0");
    wg_rig_free(rig);
}

static void test_vram_that_the_driver_counts_below_zero_costs_only_itself(void **state)
{
    struct wg_rig *rig = wg_rig_new(&two_gpus, NULL);

    (void)state;
    spoil(rig, "*/proc/100/vram_*", WG_FAULT_REPLACED, "18446744073707454464\n");
    wg_rig_scrape_at(rig, 15000);
    wg_assert_absent(rig, "process_vram_bytes");
    wg_assert_value(rig, 2, "process_queues pid=100 type=compute");
    wg_assert_value(rig, 1, "collector_up collector=process");
    assert_int_equal(count(rig, "finding level=warning"), 0);
    wg_rig_free(rig);
}

static void test_an_empty_file_is_not_a_zero(void **state)
{
    const struct wg_sim_gpu card = { WG_SIM_POLARIS10, .busy = 0.5 };
    struct wg_rig *rig = wg_rig_new(&(struct wg_sim_scenario){ .gpus = { card, card } }, NULL);

    (void)state;
    spoil(rig, "*" WG_GPU0 "*/power1_*", WG_FAULT_EMPTY, NULL);
    wg_rig_scrape_at(rig, 2500);
    wg_assert_absent(rig, "gpu_power_watts gpu=" WG_GPU0);
    wg_assert_value(rig, wg_sim_gpu_truth(rig->sim, 1).sensors.watts, "gpu_power_watts");
    wg_rig_free(rig);
}

static void test_a_failure_is_not_latched(void **state)
{
    struct wg_rig *rig = wg_rig_new(&two_gpus, NULL);

    (void)state;
    wg_rig_run_until(rig, 3500);
    spoil(rig, "*/gpu_metrics", WG_FAULT_READ_ERROR, NULL);
    spoil(rig, "*/mem_info_*", WG_FAULT_READ_ERROR, NULL);
    wg_rig_scrape_at(rig, 4500);
    wg_assert_absent(rig, "gpu_xgmi_lanes");
    wg_assert_absent(rig, "gpu_memory_used_bytes");

    wg_faults_clear(rig->faults);
    wg_rig_scrape_at(rig, 6500);
    assert_int_equal(count(rig, "gpu_xgmi_lanes"), 2);
    assert_int_equal(count(rig, "gpu_memory_used_bytes pool=vram"), 2);
    wg_assert_absent(rig, "collector_status status=error");
    wg_rig_free(rig);
}

static void test_a_failed_look_for_an_absent_file_is_not_latched(void **state)
{
    struct wg_rig *rig = wg_rig_new(&two_gpus, NULL);

    (void)state;
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/ptl/ptl_enable", .error = EIO, .stat_fails = true });
    wg_rig_scrape_at(rig, 2500);
    assert_int_equal(count(rig, "collector_status collector=ptl status=error"), 2);

    wg_faults_clear(rig->faults);
    wg_rig_scrape_at(rig, 6500);
    assert_int_equal(count(rig, "collector_status collector=ptl status=unsupported"), 2);
    wg_rig_free(rig);
}

static void test_the_values_of_a_silent_collector_do_not_freeze(void **state)
{
    struct wg_rig *rig = wg_rig_new(&two_gpus, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 2500);
    assert_int_equal(count(rig, "gpu_power_watts"), 2);

    /* Time passes, and the sampler does not step. */
    wg_sim_advance(rig->sim, 60 * WG_SECOND);
    wg_rig_scrape(rig);
    wg_assert_absent(rig, "gpu_power_watts");
    wg_assert_absent(rig, "process_waves_in_flight");
    wg_assert_value(rig, 0, "collector_up collector=sensors gpu=" WG_GPU0);
    wg_rig_free(rig);
}

static void test_a_lost_device_stays_listed_as_down(void **state)
{
    struct wg_sim_scenario scenario = two_gpus;

    (void)state;
    scenario.gpus[1] = (struct wg_sim_gpu){ MI300X, .life = { 0, 3000 }, .hot_plugged = true };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);
    wg_rig_scrape_at(rig, 20000);
    wg_assert_value(rig, 0, "gpu_up gpu=" WG_GPU1);
    wg_assert_value(rig, 1, "gpu_state state=lost gpu=" WG_GPU1);
    wg_assert_value(rig, 1, "gpu_info architecture=gfx942 gpu=" WG_GPU1);
    wg_assert_absent(rig, "gpu_power_watts gpu=" WG_GPU1);
    wg_assert_value(rig, 1, "gpu_up gpu=" WG_GPU0);
    wg_rig_free(rig);
}

static void test_a_virtual_gpu_is_listed_with_what_it_has(void **state)
{
    struct wg_rig *rig = wg_rig_named("virtual-function", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 2500);
    wg_assert_value(rig, 1, "gpu_up");
    wg_assert_value(rig, (double)wg_sim_gpu_truth(rig->sim, 0).vram_bytes,
                    "gpu_memory_size_bytes pool=vram");
    wg_assert_absent(rig, "gpu_power_watts");
    wg_assert_absent(rig, "collector_status status=error");
    wg_rig_free(rig);
}

/* Less the rig's own list of steps. */
static size_t heap_bytes(const struct wg_rig *rig)
{
    struct mallinfo2 heap = mallinfo2();
    size_t used = __sanitizer_get_current_allocated_bytes
                      ? __sanitizer_get_current_allocated_bytes()
                      : heap.uordblks + heap.hblkhd;

    return used - rig->step_capacity * sizeof(*rig->steps_ns);
}

static void test_failing_reads_leak_nothing(void **state)
{
    /* The first pattern leaves discovery and the gates working, so that more is tried. */
    static const char *const patterns[][4] = {
        { "*/gpu_metrics", "*/hwmon*/*", "*/ras/*", "*/kfd/proc/*/*_*" },
        { "*/debug/*", "dev/*", "proc/*", "*/mem_info_*" },
        { "*", "*", "*", "*" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(patterns); i++) {
        struct wg_rig *rig = wg_rig_new(&two_gpus, NULL);

        wg_rig_run_until(rig, 2500);
        for (size_t j = 0; j < WG_ARRAY_LEN(*patterns); j++)
            spoil(rig, patterns[i][j], WG_FAULT_READ_ERROR, NULL);
        wg_rig_scrape_at(rig, 70500);
        size_t handles = wg_sim_open_handles(rig->sim);
        size_t bytes = heap_bytes(rig);
        unsigned failures = wg_faults_hits(rig->faults);

        wg_rig_scrape_at(rig, 370500);
        assert_true(wg_faults_hits(rig->faults) >= failures + 300);
        assert_in_range(wg_sim_open_handles(rig->sim), 0, handles);
        assert_in_range(heap_bytes(rig), 1, bytes + 4096);
        wg_rig_free(rig);
    }
}

static void test_an_idle_gpu_suspends_and_is_never_woken(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        const struct wg_sim_scenario scenario = {
            .kernel = kernel,
            .gpus = { { WG_SIM_NAVI21, .can_suspend = true } },
        };
        struct wg_rig *rig = wg_rig_new(&scenario, NULL);

        for (uint64_t ms = 6000; ms < 100000; ms += 1000) {
            wg_rig_run_until(rig, ms);
            assert_true(wg_sim_gpu_truth(rig->sim, 0).suspended);
        }
        assert_int_equal(wg_sim_gpu_truth(rig->sim, 0).wakeups, 0);
        wg_rig_free(rig);
    }
}

/* The harm detector fails the run for a device or debugfs descriptor that is held without need. */
static void test_nothing_is_held_that_blocks_an_unload(void **state)
{
    struct wg_rig *rig = wg_rig_named("driver-reload", NULL);

    (void)state;
    wg_rig_scrape_at(rig, 29000);
    assert_true(wg_harm_report(rig->harm)->register_reads > 0);
    assert_int_equal(wg_harm_report(rig->harm)->counts[WG_HARM_PINNED], 0);
    assert_int_equal(count(rig, "gpu_up"), 2);
    assert_true(wg_scrape_sum(&rig->scrape, "gpu_up") == 0);
    wg_rig_free(rig);
}

static void test_every_partition_is_listed_after_a_change_of_mode(void **state)
{
    struct wg_sim_scenario scenario = { 0 };

    (void)state;
    for (size_t i = 0; i < 8; i++)
        scenario.gpus[i] = (struct wg_sim_gpu){ MI300X, .partitions = 2, .other_partitions = 8,
                                                .repartition = { 2000, 500 } };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);

    wg_rig_scrape_at(rig, 1500);
    assert_int_equal(count(rig, "partition_info"), 16);
    wg_rig_scrape_at(rig, 5500);
    assert_int_equal(count(rig, "partition_info"), 64);
    assert_int_equal(count(rig, "gpu_info compute_partition=CPX"), 8);
    wg_rig_free(rig);
}

static void test_series_follow_the_pci_address_whatever_kfds_order(void **state)
{
    struct wg_sim_scenario scenario = two_gpus;

    (void)state;
    scenario.gpus[0] = (struct wg_sim_gpu){ WG_SIM_MI300X, .bus = 0x85, .busy = 0.9 };
    scenario.gpus[1].bus = 0x05;
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);
    wg_rig_scrape_at(rig, 2500);
    wg_assert_value(rig, 1, "gpu_info gpu=0000:85:00.0 index=0");
    wg_assert_value(rig, 0.9, "gpu_busy_ratio gpu=0000:85:00.0");
    wg_assert_value(rig, 2, "queues gpu=0000:85:00.0 type=compute");
    wg_assert_value(rig, 0, "queues gpu=0000:05:00.0 type=compute");
    wg_rig_free(rig);
}

static void test_a_process_that_only_opened_kfd_is_a_holder_alone(void **state)
{
    struct wg_rig *rig = rig_with(&(struct wg_sim_process){ .pid = 100, .uid = 1000 }, 1);

    (void)state;
    wg_rig_scrape_at(rig, 6500);
    wg_assert_absent(rig, "process_info");
    wg_assert_value(rig, 0, "processes gpu=" WG_GPU0);
    wg_assert_value(rig, 1, "gpu_holders gpu=" WG_GPU0);
    wg_rig_free(rig);
}

static void test_a_pid_without_a_proc_entry_is_counted(void **state)
{
    struct wg_sim_process hidden = one_job[0];

    (void)state;
    hidden.hidden = true;
    struct wg_rig *rig = rig_with(&hidden, 1);
    wg_rig_scrape_at(rig, 2500);
    wg_assert_value(rig, 1, "processes gpu=" WG_GPU0);
    wg_assert_value(rig, 2, "process_queues pid=100 type=compute workload_kind=unknown");
    wg_rig_free(rig);
}

static void test_a_process_that_sees_one_gpu_of_eight_is_served(void **state)
{
    const struct wg_sim_process confined[] = {
        { .pid = 100, .uid = 1000, .confined = true, .work = { { QUEUES(2), .gpu = 5 } } },
    };
    struct wg_sim_scenario scenario = { WG_SIM_PROCESSES(confined) };

    (void)state;
    for (size_t i = 0; i < 8; i++)
        scenario.gpus[i] = (struct wg_sim_gpu){ MI300X };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);
    wg_rig_scrape_at(rig, 2500);
    wg_assert_value(rig, WG_SIM_GIB, "process_vram_bytes gpu=%s",
                    wg_sim_gpu_truth(rig->sim, 5).pci);
    assert_int_equal(count(rig, "process_vram_bytes"), 1);
    wg_assert_absent(rig, "collector_status status=error");
    wg_rig_free(rig);
}

static void test_device_totals_are_not_copied_to_each_process(void **state)
{
    const struct wg_sim_process pods[] = {
        { .pid = 100, .cgroup = "/kubepods/pod" POD(1) "/c", .work = { { QUEUES(1) } } },
        { .pid = 200, .cgroup = "/kubepods/pod" POD(2) "/c", .work = { { QUEUES(1) } } },
    };
    struct wg_rig *rig = rig_with(pods, WG_ARRAY_LEN(pods));

    (void)state;
    const struct wg_scrape *scrape = wg_rig_scrape_at(rig, 2500);
    assert_int_equal(count(rig, "workload_vram_bytes workload_kind=pod"), 2);
    wg_assert_value(rig, 0.5, "gpu_busy_ratio gpu=" WG_GPU0);
    for (const struct wg_series *series = scrape->series; series < scrape->series + scrape->count;
         series++) {
        if (strstr(series->name, "gpu_"))
            assert_true(!*wg_series_label(series, "workload_id") &&
                        !*wg_series_label(series, "pid"));
    }
    wg_rig_free(rig);
}

static void test_the_same_fault_twice_counts_twice(void **state)
{
    struct wg_sim_scenario scenario = two_gpus;

    (void)state;
    scenario.events[0] =
        (struct wg_sim_event){ WG_SIM_LOG_VM_FAULT, .pid = 100, .at_ms = 1500, .every_ms = 2000 };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);
    wg_rig_scrape_at(rig, 5200);
    wg_assert_value(rig, 2, "gpu_events_total kind=vm_fault gpu=" WG_GPU0);
    wg_rig_free(rig);
}

static void test_rocm_work_shows_without_engine_time(void **state)
{
    struct wg_rig *rig = wg_rig_new(&two_gpus, NULL);
    struct wg_sim_process_truth truth;

    (void)state;
    wg_rig_scrape_at(rig, 6500);
    assert_true(wg_sim_process_truth(rig->sim, 0, 0, 0, &truth) && truth.waves > 0);
    assert_int_equal(wg_scrape_count(&rig->scrape, "process_engine_seconds_total"), 0);
    wg_assert_between(rig, truth.waves, truth.waves + 31, "process_waves_in_flight pid=100");
    wg_rig_free(rig);
}

static void test_oversubscription_shows_with_its_owners(void **state)
{
    const struct wg_sim_process servers[] = {
        { .pid = 100,
          .uid = 1000,
          .first_job = 7,
          .copies = 3,
          .work = { { WG_SIM_COMPUTE, .queues = 4, .load = 0.05, .backlog_packets = 3 },
                    { WG_SIM_SDMA, .queues = 2 } } },
    };

    /* Under MES the verdict needs the slots, to tell these queues from idle ones. */
    const struct wg_sim_scenario scenario = { .no_gfxoff = true,
                                              .gpus = { { WG_SIM_NAVI48 } },
                                              WG_SIM_PROCESSES(servers) };
    struct wg_rig *rig = wg_rig_new(&scenario, NULL);
    struct wg_sim_partition_truth truth;

    (void)state;
    wg_rig_scrape_at(rig, 2500);
    assert_true(wg_sim_partition_truth(rig->sim, 0, 0, &truth));
    wg_assert_value(rig, 12, "queues type=compute");
    wg_assert_between(rig, 1, 8, "queue_slots type=compute");
    wg_assert_value(rig, 1, "oversubscribed cause=queues");
    wg_assert_value(rig, 6, "queues type=sdma");
    wg_assert_value(rig, truth.queue_slots[1], "queue_slots type=sdma");
    for (int job = 7; job < 10; job++) {
        wg_assert_value(rig, 4, "workload_queues type=compute workload_id=%d", job);
        wg_assert_value(rig, 2, "workload_queues type=sdma workload_id=%d", job);
    }
    wg_rig_free(rig);
}

static void test_a_hung_queue_shows_on_a_fully_busy_gpu(void **state)
{
    struct wg_rig *rig = wg_rig_named("stall", NULL);

    (void)state;
    for (unsigned second = 15; second <= 25; second += 10) {
        wg_rig_scrape_at(rig, second * UINT64_C(1000) + 500);
        wg_assert_value(rig, 1, "gpu_busy_ratio gpu=" WG_GPU0);
        wg_assert_between(rig, second - 7, second - 4, "process_no_progress_seconds pid=4100");
        wg_assert_value(rig, 0, "process_no_progress_seconds pid=4200");
    }
    wg_rig_free(rig);
}

/* A read that blocks needs real threads: see test_a_blocked_gpu_leaves_the_others_fresh in
 * tests/e2e/test_device_files.py. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_sentinel_is_not_served_as_data),
        cmocka_unit_test(test_vram_that_the_driver_counts_below_zero_costs_only_itself),
        cmocka_unit_test(test_an_empty_file_is_not_a_zero),
        cmocka_unit_test(test_a_failure_is_not_latched),
        cmocka_unit_test(test_a_failed_look_for_an_absent_file_is_not_latched),
        cmocka_unit_test(test_the_values_of_a_silent_collector_do_not_freeze),
        cmocka_unit_test(test_a_lost_device_stays_listed_as_down),
        cmocka_unit_test(test_a_virtual_gpu_is_listed_with_what_it_has),
        cmocka_unit_test(test_failing_reads_leak_nothing),
        cmocka_unit_test(test_an_idle_gpu_suspends_and_is_never_woken),
        cmocka_unit_test(test_nothing_is_held_that_blocks_an_unload),
        cmocka_unit_test(test_every_partition_is_listed_after_a_change_of_mode),
        cmocka_unit_test(test_series_follow_the_pci_address_whatever_kfds_order),
        cmocka_unit_test(test_a_process_that_only_opened_kfd_is_a_holder_alone),
        cmocka_unit_test(test_a_pid_without_a_proc_entry_is_counted),
        cmocka_unit_test(test_a_process_that_sees_one_gpu_of_eight_is_served),
        cmocka_unit_test(test_device_totals_are_not_copied_to_each_process),
        cmocka_unit_test(test_the_same_fault_twice_counts_twice),
        cmocka_unit_test(test_rocm_work_shows_without_engine_time),
        cmocka_unit_test(test_oversubscription_shows_with_its_owners),
        cmocka_unit_test(test_a_hung_queue_shows_on_a_fully_busy_gpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
