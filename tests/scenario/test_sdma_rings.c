/* The copy engines' rings: their owners, their progress, and what reading them costs. */
#include "tests/support/truth.h"

#define COPIES(kind, count)                                                                        \
    kind, .queues = (count), .backlog_packets = 10, .packets_per_second = 100
#define BACKLOG (10 * WG_SIM_COPY_BYTES)
#define BYTES_A_SECOND (100 * WG_SIM_COPY_BYTES)
#define MI300X_ON_6_12(...) .kernel = WG_SIM_LINUX_6_12, .gpus = { { WG_SIM_MI300X, __VA_ARGS__ } }

/* An empty slot costs one access, and a live one eight more. */
#define READS(engines, queues) ((engines)*8 + (queues)*8)

static uint64_t reads_in_a_second(struct wg_rig *rig, uint64_t from_ms)
{
    wg_rig_run_until(rig, from_ms);
    uint64_t before = wg_harm_report(rig->harm)->sdma_reads;

    wg_rig_run_until(rig, from_ms + 1000);
    return wg_harm_report(rig->harm)->sdma_reads - before;
}

static void test_of_the_xgmi_engines_only_those_with_a_queue_are_read(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .work = { { WG_SIM_COMPUTE },
                         { COPIES(WG_SIM_SDMA, 1), .life = { 3000, 60000 } },
                         { COPIES(WG_SIM_SDMA_XGMI, 2), .life = { 7000, 60000 } } } },
    };
    struct wg_sim_scenario node = { "engines", MI300X_ON_6_12(.busy = 0), WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 2500);
    wg_assert_value(rig, 0, "sdma_slots_occupied");
    wg_assert_value(rig, 0, "process_sdma_backlog_bytes");
    assert_int_equal(wg_harm_report(rig->harm)->sdma_reads, 0);

    assert_int_equal(reads_in_a_second(rig, 5500), READS(2, 1));
    assert_int_equal(reads_in_a_second(rig, 9500), READS(4, 3));
    wg_rig_scrape(rig);
    wg_assert_value(rig, 3, "sdma_slots_occupied");
    wg_assert_value(rig, 3 * BACKLOG, "workload_sdma_backlog_bytes");
    wg_rig_free(rig);
}

static void test_only_partitions_with_a_queue_are_read(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .work = { { WG_SIM_COMPUTE }, { COPIES(WG_SIM_SDMA, 1), .partition = 5 } } },
    };
    struct wg_sim_scenario node = { "cpx", MI300X_ON_6_12(.partitions = 8),
                                    WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    assert_int_equal(reads_in_a_second(rig, 2500), READS(2, 1));
    wg_assert_truth(rig);
    wg_assert_value(rig, BACKLOG, "process_sdma_backlog_bytes gpu_partition=5");
    wg_assert_value(rig, 0, "sdma_backlog_bytes gpu_partition=4");
    wg_rig_free(rig);
}

static void test_an_evicted_queue_is_unknown_and_keeps_its_progress(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .evicted = { 5000, 10000 }, .work = { { COPIES(WG_SIM_SDMA, 1) } } },
        { 200, .work = { { WG_SIM_COMPUTE }, { COPIES(WG_SIM_SDMA, 2) } } },
    };
    struct wg_sim_scenario node = { "evicted", MI300X_ON_6_12(.busy = 0), WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 12500);
    wg_assert_value(rig, 2, "sdma_slots_occupied");
    wg_assert_absent(rig, "process_sdma_backlog_bytes pid=100");
    wg_assert_absent(rig, "workload_sdma_backlog_bytes");
    wg_assert_value(rig, 2 * BACKLOG, "process_sdma_backlog_bytes pid=200");

    /* Every queue has changed its slot twice by now. */
    wg_rig_scrape_at(rig, 25500);
    wg_assert_value(rig, BACKLOG, "process_sdma_backlog_bytes pid=100");
    wg_assert_between(rig, 13 * BYTES_A_SECOND, 15 * BYTES_A_SECOND,
                      "process_sdma_command_bytes_total pid=100");
    wg_assert_between(rig, 46 * BYTES_A_SECOND, 50 * BYTES_A_SECOND,
                      "process_sdma_command_bytes_total pid=200");
    wg_rig_free(rig);
}

static void test_a_new_queue_on_an_old_doorbell_counts_on(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100,
          .work = { { WG_SIM_COMPUTE }, { COPIES(WG_SIM_SDMA, 1), .life = { 0, 10200, 10400 } } } },
    };
    struct wg_sim_scenario node = { "reused", MI300X_ON_6_12(.busy = 0), WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_rig_scrape_at(rig, 18500);
    wg_assert_between(rig, 15 * BYTES_A_SECOND, 18 * BYTES_A_SECOND,
                      "process_sdma_command_bytes_total");
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_of_the_xgmi_engines_only_those_with_a_queue_are_read),
        cmocka_unit_test(test_only_partitions_with_a_queue_are_read),
        cmocka_unit_test(test_an_evicted_queue_is_unknown_and_keeps_its_progress),
        cmocka_unit_test(test_a_new_queue_on_an_old_doorbell_counts_on),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
