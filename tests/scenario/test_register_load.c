/* Counts the register reads and writes that the sampler causes on one MI300X. What the driver does
 * for a file is added here, by the counts of tests/driver/cost. */
#include <string.h>

#include "tests/support/rig.h"

#define MOST_A_SECOND 5000
#define ONE_SAMPLE_OF_AMD_SMI (300 + 186)
#define WARM_MS 10000
#define COUNTED_S 60

struct node {
    struct wg_rig *rig;
    unsigned partitions;
    struct wg_sim_partition_truth truth[8];
    uint64_t driver_accesses, occupancy_reads;
};

static unsigned partition_of(const struct node *node, const char *gpu_id)
{
    unsigned partition = 0;

    while (node->truth[partition].gpu_id != strtoul(gpu_id, NULL, 10))
        assert_true(++partition < node->partitions);
    return partition;
}

static void count_occupancy(void *context, const char *path)
{
    struct node *node = context;
    unsigned partition = partition_of(node, strstr(path, "stats_") + strlen("stats_"));
    uint64_t busy = node->truth[partition].slots_occupied;

    node->driver_accesses += (4 + 8 * busy) + (7 + 4 * busy);
    node->occupancy_reads++;
}

/* At worst the process's queue is in the last slot of its partition's two ordinary engines. */
static void count_sdma_time(void *context, const char *path)
{
    struct node *node = context;
    uint64_t partition = partition_of(node, strrchr(path, '_') + 1);

    if (wg_sim_scenario_of(node->rig->sim)->kernel == WG_SIM_LINUX_7_3)
        node->driver_accesses += (partition + 1) * 2 * 8 * 2 + 3;
}

static uint64_t accesses(const struct node *node)
{
    const struct wg_harm_report *report = wg_harm_report(node->rig->harm);

    return node->driver_accesses + report->register_reads + report->bank_writes;
}

struct load {
    unsigned partitions, processes, queues;
    uint64_t waves_ms; /* as --sample.waves asks */
    double slots_s;    /* the period to expect */
    enum wg_sim_kernel kernel;
};

/* Returns the accesses a second. */
static double play(struct load load)
{
    const struct wg_sim_process jobs[] = {
        { 100, .copies = load.processes, .spread = true, .first_job = 1,
          .work = { { WG_SIM_COMPUTE, .queues = load.queues, .load = 0.02, .backlog_packets = 2,
                      .packets_per_second = 100 },
                    { WG_SIM_SDMA, .load = 0.01 } } },
    };
    const struct wg_sim_scenario scenario = {
        "load", .kernel = load.kernel, .gpus = { { WG_SIM_MI300X, .partitions = load.partitions } },
        WG_SIM_PROCESSES(jobs)
    };
    struct wg_config config = wg_config_default();

    config.period_ns[WG_PERIOD_WAVES] = load.waves_ms * WG_MILLISECOND;
    struct wg_rig *rig = wg_rig_new(&scenario, &config);
    struct node node = { rig, load.partitions };

    (void)snprintf(rig->name, sizeof(rig->name), "%u processes of %u queues on %u partitions",
                   load.processes, load.queues, load.partitions);
    for (unsigned i = 0; i < load.partitions; i++)
        assert_true(wg_sim_partition_truth(rig->sim, 0, i, &node.truth[i]));
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/cu_occupancy", .hook = count_occupancy, .context = &node });
    wg_faults_add(rig->faults, (struct wg_fault){ "*/proc/*/sdma_*", .hook = count_sdma_time,
                                                  .context = &node });

    wg_rig_scrape_at(rig, WARM_MS);
    uint64_t before = accesses(&node);
    node.occupancy_reads = 0;
    wg_rig_scrape_at(rig, WARM_MS + COUNTED_S * 1000);
    double rate = (double)(accesses(&node) - before) / COUNTED_S;

    print_message("%s: %.0f accesses a second\n", rig->name, rate);
    double waves_s = wg_scrape_sum(&rig->scrape, "collector_period_seconds collector=waves");
    wg_assert_near((double)node.occupancy_reads / load.processes, COUNTED_S / waves_s, 2);
    wg_assert_value(rig, load.slots_s, "collector_period_seconds collector=hqd");

    /* However seldom they are sampled, all the time from the first sample to the last counts. */
    double seconds = WARM_MS / 1000.0 + COUNTED_S;
    double sampled = wg_scrape_sum(&rig->scrape, "wave_sampled_seconds_total");
    assert_in_range(sampled / load.partitions, seconds - 2 * waves_s - 1, seconds);
    if (load.processes * load.queues <= 24 * load.partitions &&
        load.processes <= 8 * load.partitions)
        wg_assert_near(wg_scrape_sum(&rig->scrape, "wave_seconds_total") /
                           (sampled / load.partitions),
                       wg_scrape_sum(&rig->scrape, "waves_in_flight"), 0.5);
    wg_rig_free(rig);
    return rate;
}

static void test_any_load_stays_under_the_ceiling(void **state)
{
    static const struct load loads[] = {
        { 1, 2, 4, 100, .slots_s = 1 },  { 1, 2, 4, 10, .slots_s = 1 },
        { 1, 8, 3, 100, .slots_s = 1 },  { 1, 16, 8, 100, .slots_s = 1 },
        { 8, 20, 1, 100, .slots_s = 1 }, { 8, 20, 4, 100, .slots_s = 1 },
        { 8, 32, 6, 100, .slots_s = 2 },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(loads); i++)
        assert_in_range(play(loads[i]), MOST_A_SECOND / 4, MOST_A_SECOND);
}

/* On the driver with which that sample was counted. */
static void test_a_sample_a_second_costs_about_one_of_amd_smi(void **state)
{
    (void)state;
    assert_in_range(play((struct load){ 1, 2, 4, 1000, .slots_s = 1, .kernel = WG_SIM_LINUX_6_12 }),
                    ONE_SAMPLE_OF_AMD_SMI / 2, 1.2 * ONE_SAMPLE_OF_AMD_SMI);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_load_stays_under_the_ceiling),
        cmocka_unit_test(test_a_sample_a_second_costs_about_one_of_amd_smi),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
