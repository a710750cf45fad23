/* Device telemetry against the simulator's truth. The rig fails a test that does any harm. */
#include <errno.h>

#include "tests/support/rig.h"

#define WRAP 4294967296.0
#define BUSY_WRAP_MS ((uint64_t)(WRAP / 100)) /* at full load */

/* Sensors are read just after each even second, so at this many seconds and a half the served
 * totals are those of the whole second, give or take the thread's phase. */
#define AT(second) ((second)*UINT64_C(1000) + 500)
#define PHASE_SECONDS 0.15

static struct wg_rig *rig_of(enum wg_sim_kernel kernel, struct wg_sim_gpu gpu)
{
    return wg_rig_new(&(struct wg_sim_scenario){ .kernel = kernel, .gpus = { gpu } }, NULL);
}

static void assert_gauges_are_true(struct wg_rig *rig)
{
    struct wg_sim_gpu_truth truth = wg_sim_gpu_truth(rig->sim, 0);

    wg_assert_value(rig, 1, "collector_status collector=sensors status=ok");
    wg_assert_value(rig, truth.sensors.busy_percent / 100.0, "gpu_busy_ratio");
    wg_assert_value(rig, truth.sensors.watts, "gpu_power_watts");
    wg_assert_value(rig, truth.sensors.graphics_mhz * 1e6, "gpu_clock_hertz domain=graphics");
    wg_assert_value(rig, truth.sensors.memory_mhz * 1e6, "gpu_clock_hertz domain=memory");
    wg_assert_value(rig, 16, "gpu_pcie_lanes");
    if (wg_sim_scenario_of(rig->sim)->gpus[0].chip != WG_SIM_MI300A) {
        wg_assert_value(rig, (double)truth.vram_bytes, "gpu_memory_size_bytes pool=vram");
        wg_assert_value(rig, (double)truth.vram_used_bytes, "gpu_memory_used_bytes pool=vram");
    }

    if (truth.partitionable) {
        wg_assert_absent(rig, "gpu_temperature_celsius sensor=edge");
        wg_assert_value(rig, truth.sensors.junction_celsius,
                        "gpu_temperature_celsius sensor=junction");
        wg_assert_absent(rig, "gpu_fan_rpm");
    } else {
        wg_assert_value(rig, truth.sensors.edge_celsius, "gpu_temperature_celsius sensor=edge");
    }
}

static void test_gauges_of_every_chip_on_every_kernel(void **state)
{
    (void)state;
    for (enum wg_sim_chip chip = WG_SIM_KAVERI; chip < WG_SIM_GAUDI; chip++) {
        for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
            if (!wg_sim_kernel_drives(kernel, chip))
                continue;

            struct wg_rig *rig = rig_of(kernel, (struct wg_sim_gpu){ chip, .busy = 0.6 });
            wg_rig_scrape_at(rig, AT(2));
            assert_gauges_are_true(rig);
            wg_rig_free(rig);
        }
    }
}

/* The served totals must be those of `seconds` at the node's steady load. */
static void assert_totals(struct wg_rig *rig, unsigned revision, double seconds)
{
    struct wg_sim_totals truth = wg_sim_gpu_truth(rig->sim, 0).totals;
    double least = (seconds - PHASE_SECONDS) / truth.seconds;
    double most = (seconds + PHASE_SECONDS) / truth.seconds;
    double bytes = truth.xgmi_kilobytes * 1024;

    wg_assert_between(rig, truth.joules * least, truth.joules * most, "gpu_energy_joules_total");
    wg_assert_between(rig, truth.busy_seconds * least, truth.busy_seconds * most,
                      "gpu_busy_seconds_total");
    if (revision >= 4)
        wg_assert_between(rig, bytes * least, bytes * most,
                          "gpu_xgmi_bytes_total link=7 direction=write");
    if (revision >= 6) {
        wg_assert_between(rig, truth.busy_seconds * least, truth.busy_seconds * most,
                          "gpu_xcc_busy_seconds_total xcc=7");
        wg_assert_between(rig, truth.throttled_seconds * least, truth.throttled_seconds * most,
                          "gpu_throttled_seconds_total cause=power");
    }
}

static struct wg_sim_gpu instinct(unsigned revision)
{
    return (struct wg_sim_gpu){
        .chip = revision == 3 ? WG_SIM_MI210 : WG_SIM_MI300X,
        .metrics_revision = revision,
        .busy = 1,
        .throttled = { 0, 1000000 },
    };
}

static void test_counters_stay_right_across_a_wrap(void **state)
{
    (void)state;
    for (unsigned revision = 3; revision <= 9; revision++) {
        struct wg_sim_gpu gpu = instinct(revision);

        gpu.uptime_ms = BUSY_WRAP_MS - 5000;
        struct wg_rig *rig = rig_of(WG_SIM_LINUX_7_3, gpu);
        for (unsigned second = 0; second <= 10; second += 2) {
            wg_rig_scrape_at(rig, AT(second));
            assert_totals(rig, revision, second);
            assert_gauges_are_true(rig);
        }
        wg_rig_free(rig);
    }
}

/* Whether the firmware had only just started, had run for long, or was about to wrap. */
static void test_counters_stay_right_across_a_reset(void **state)
{
    static const uint64_t uptimes_ms[] = { 100, 3600000, BUSY_WRAP_MS - 5000 };

    (void)state;
    for (unsigned revision = 3; revision <= 9; revision++) {
        for (size_t i = 0; i < WG_ARRAY_LEN(uptimes_ms); i++) {
            struct wg_sim_gpu gpu = instinct(revision);

            gpu.uptime_ms = uptimes_ms[i];
            gpu.reset = (struct wg_sim_span){ 5000, 4000 };
            struct wg_rig *rig = rig_of(WG_SIM_LINUX_7_3, gpu);

            wg_rig_scrape_at(rig, AT(8));
            wg_assert_value(rig, 1, "gpu_state state=resetting");
            wg_assert_absent(rig, "gpu_power_watts");
            assert_totals(rig, revision, 4);

            /* The second before the reset was never read, and the reset itself did no work. */
            wg_rig_scrape_at(rig, AT(12));
            assert_totals(rig, revision, 4 + 3);
            assert_gauges_are_true(rig);
            wg_rig_free(rig);
        }
    }
}

static void test_counters_go_on_after_a_repartition(void **state)
{
    struct wg_sim_gpu gpu = instinct(9);

    (void)state;
    gpu.other_partitions = 8;
    gpu.repartition = (struct wg_sim_span){ 4500, 500 };
    struct wg_rig *rig = rig_of(WG_SIM_LINUX_7_3, gpu);

    wg_rig_scrape_at(rig, AT(20));
    wg_assert_between(rig, 18, 20.1, "gpu_busy_seconds_total");
    wg_assert_value(rig, 1, "gpu_info compute_partition=CPX");
    wg_assert_value(rig, 8, "gpu_partitions_expected");
    wg_assert_value(rig, 1, "gpu_partition_busy_ratio gpu_partition=7");
    wg_rig_free(rig);
}

static void test_throttling_comes_and_goes(void **state)
{
    static const unsigned revisions[] = { 3, 6, 9 };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(revisions); i++) {
        struct wg_sim_gpu gpu = instinct(revisions[i]);

        gpu.throttled = (struct wg_sim_span){ 3000, 2000 };
        struct wg_rig *rig = rig_of(WG_SIM_LINUX_7_3, gpu);
        wg_rig_scrape_at(rig, AT(2));
        wg_assert_value(rig, 0, "gpu_throttled cause=power");
        wg_rig_scrape_at(rig, AT(4));
        wg_assert_value(rig, 1, "gpu_throttled cause=power");
        wg_assert_value(rig, 0, "gpu_throttled cause=thermal");
        wg_rig_scrape_at(rig, AT(8));
        wg_assert_value(rig, 0, "gpu_throttled cause=power");
        if (revisions[i] >= 6)
            wg_assert_value(rig, 2, "gpu_throttled_seconds_total cause=power");
        else
            wg_assert_absent(rig, "gpu_throttled_seconds_total");
        wg_rig_free(rig);
    }
}

static void test_partitions_tables_are_read_only_when_needed(void **state)
{
    struct wg_rig *rig = rig_of(WG_SIM_LINUX_7_3,
                                (struct wg_sim_gpu){ WG_SIM_MI300X, .partitions = 4, .busy = 0.5 });

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "*/xcp_metrics" });
    wg_rig_scrape_at(rig, AT(2));
    assert_int_equal(wg_faults_hits(rig->faults), 0);

    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/gpu_metrics", WG_FAULT_READ_ERROR, .error = EIO });
    wg_rig_scrape_at(rig, AT(6));
    wg_assert_value(rig, 1, "collector_status collector=sensors status=error");
    wg_assert_value(rig, 0.5, "gpu_partition_busy_ratio gpu_partition=0");
    wg_assert_value(rig, 0.5, "gpu_xcc_busy_ratio xcc=1");
    wg_assert_between(rig, 2.9, 3.1, "gpu_xcc_busy_seconds_total xcc=1");
    wg_rig_free(rig);
}

static void test_error_counts_outlast_a_reset(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        struct wg_rig *rig =
            rig_of(kernel, (struct wg_sim_gpu){ WG_SIM_MI210, .busy = 1, .error_every_ms = 7000,
                                                .reset = { 58000, 6000 } });

        for (unsigned second = 30; second <= 60; second += 30) {
            wg_rig_scrape_at(rig, AT(second));
            wg_assert_value(rig, 4, "gpu_ecc_errors_total block=umc severity=correctable");
            wg_assert_value(rig, 0, "gpu_ecc_errors_total block=umc severity=uncorrectable");
            wg_assert_value(rig, 4, "gpu_pcie_errors_total kind=replay");
            wg_assert_value(rig, 0, "gpu_vram_lost_total");
        }

        wg_rig_scrape_at(rig, AT(90));
        wg_assert_value(rig, 12, "gpu_ecc_errors_total block=umc severity=correctable");
        wg_assert_value(rig, 1, "gpu_vram_lost_total");
        wg_assert_value(rig, 4, "gpu_buffer_evictions_total");
        wg_assert_value(rig, 4 * 64 * WG_SIM_MIB, "gpu_buffer_moved_bytes_total");
        wg_assert_value(rig, 2, "gpu_vram_cpu_faults_total");
        wg_rig_free(rig);
    }
}

static void test_a_refused_render_node_costs_only_its_counters(void **state)
{
    struct wg_rig *rig = rig_of(WG_SIM_LINUX_7_3, instinct(9));

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "dev/dri/*", WG_FAULT_DENIED, .error = EACCES });
    wg_rig_scrape_at(rig, AT(2));
    wg_assert_value(rig, 1, "collector_status collector=drm status=denied");
    wg_assert_absent(rig, "gpu_buffer_evictions_total");
    assert_gauges_are_true(rig);
    wg_rig_free(rig);
}

/* Each message to hung firmware would hold the driver's lock for seconds. */
static void test_hung_firmware_is_asked_once_a_run(void **state)
{
    struct wg_rig *rig = rig_of(WG_SIM_LINUX_7_3, instinct(9));

    (void)state;
    wg_rig_run_until(rig, AT(2));
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/gpu_metrics", WG_FAULT_READ_ERROR, .error = ETIME });
    wg_faults_add(rig->faults, (struct wg_fault){ "*/hwmon/*" });
    wg_rig_scrape_at(rig, AT(4));
    assert_int_equal(wg_faults_hits(rig->faults), 1);
    wg_assert_value(rig, 1, "collector_status collector=sensors status=error");
    wg_assert_absent(rig, "gpu_power_watts");
    wg_rig_free(rig);
}

#define DISCRETE "0000:03:00.0"

/* The discrete GPU has a job from 30 s to 50 s. */
static void test_the_laptops_gpu_suspends_between_jobs(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel <= WG_SIM_LINUX_6_12; kernel++) {
        struct wg_sim_scenario laptop = *wg_sim_scenario_find("laptop");

        laptop.kernel = kernel;
        struct wg_rig *rig = wg_rig_new(&laptop, NULL);
        for (unsigned second = 10; second <= 110; second += 5) {
            bool has_job = second >= 35 && second < 50;

            wg_rig_scrape_at(rig, AT(second));
            if (second == 30 || second == 50 || second == 55)
                continue;

            assert_int_equal(wg_sim_gpu_truth(rig->sim, 1).suspended, !has_job);
            wg_assert_value(rig, !has_job, "gpu_state gpu=" DISCRETE " state=suspended");
            wg_assert_value(rig, 1, "gpu_up gpu=" DISCRETE);
            wg_assert_value(rig, 1, "collector_up collector=sensors gpu=" DISCRETE);
            assert_int_equal(wg_scrape_count(&rig->scrape, "gpu_power_watts"), 1 + has_job);
            assert_int_equal(wg_scrape_count(&rig->scrape, "gpu_memory_used_bytes pool=vram"), 2);
            assert_int_equal(wg_scrape_count(&rig->scrape, "gpu_buffer_evictions_total"), 2);
        }
        assert_int_equal(wg_sim_gpu_truth(rig->sim, 1).wakeups, 0);
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gauges_of_every_chip_on_every_kernel),
        cmocka_unit_test(test_counters_stay_right_across_a_wrap),
        cmocka_unit_test(test_counters_stay_right_across_a_reset),
        cmocka_unit_test(test_counters_go_on_after_a_repartition),
        cmocka_unit_test(test_throttling_comes_and_goes),
        cmocka_unit_test(test_partitions_tables_are_read_only_when_needed),
        cmocka_unit_test(test_error_counts_outlast_a_reset),
        cmocka_unit_test(test_a_refused_render_node_costs_only_its_counters),
        cmocka_unit_test(test_hung_firmware_is_asked_once_a_run),
        cmocka_unit_test(test_the_laptops_gpu_suspends_between_jobs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
