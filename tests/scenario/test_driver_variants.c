/* What the real driver does that its plainest form does not: AMD's own builds, resets, exits, and
 * files that are there but mean nothing. */
#include <errno.h>

#include "tests/support/truth.h"

#define ON_GPU0 " gpu=" WG_GPU0
#define ON_GPU1 " gpu=" WG_GPU1
#define ROCM_6_4 .kernel = WG_SIM_LINUX_6_12, .dkms = WG_SIM_DKMS_6_12_12
#define ROCM_6_0 .kernel = WG_SIM_LINUX_6_12, .dkms = WG_SIM_DKMS_6_3_6
#define BUSY(count, backlog)                                                                       \
    WG_SIM_COMPUTE, .queues = (count), .load = 0.02, .backlog_packets = (backlog),                 \
                    .packets_per_second = 100

static const struct wg_sim_process one_job[] = {
    { 100, .confined = true, .work = { { BUSY(2, 7) }, { WG_SIM_SDMA, .load = 0.1 } } },
};

static const struct wg_sim_process three_jobs[] = {
    { 100, .confined = true, .work = { { BUSY(2, 7) }, { WG_SIM_SDMA, .load = 0.1 } } },
    { 200, .confined = true, .work = { { BUSY(1, 9), .stall = { 1000, 100000 } } } },
    { 300, .confined = true, .evicted = { 20000, 20000 }, .work = { { BUSY(3, 5) } } },
};

static struct wg_rig *run(struct wg_sim_scenario node, uint64_t until_ms)
{
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    wg_rig_scrape_at(rig, until_ms);
    return rig;
}

#define RUN(until_ms, ...) run((struct wg_sim_scenario){ __VA_ARGS__ }, until_ms)

static void count_reads(struct wg_rig *rig, const char *pattern)
{
    wg_faults_add(rig->faults, (struct wg_fault){ pattern });
}

static void assert_nothing_down(const struct wg_rig *rig)
{
    if (wg_scrape_sum(&rig->scrape, "collector_up") !=
        (double)wg_scrape_count(&rig->scrape, "collector_up"))
        fail_msg("a collector is down:\n%s", rig->log);
}

static void assert_pasid(struct wg_rig *rig, size_t process, unsigned gpu)
{
    struct wg_sim_process_truth truth;

    assert_true(wg_sim_process_truth(rig->sim, process, gpu, 0, &truth));
    wg_assert_value(rig, 1, "process_info pid=%u pasid=%u", truth.pid, truth.pasid);
}

static void test_rls_waits_out_the_reset_of_any_gpu(void **state)
{
    (void)state;
    for (unsigned gpu = 0; gpu < 2; gpu++) {
        struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210 }, { WG_SIM_MI210 } },
                                        WG_SIM_PROCESSES(one_job) };

        node.gpus[gpu].reset = (struct wg_sim_span){ 3500, 12000 };
        struct wg_rig *rig = run(node, 3400);
        count_reads(rig, "*/kfd/rls");
        wg_rig_scrape_at(rig, 15400);
        assert_int_equal(wg_faults_hits(rig->faults), 0);
        wg_assert_value(rig, 0, "oversubscribed_exact" ON_GPU0);
        wg_assert_absent(rig, "process_evicted");

        wg_rig_scrape_at(rig, 17000);
        wg_assert_value(rig, 1, "oversubscribed_exact" ON_GPU0);
        wg_assert_value(rig, 0, "process_evicted");
        wg_rig_free(rig);
    }
}

static void test_owners_outlast_a_neighbour_that_sleeps(void **state)
{
    struct wg_rig *rig =
        RUN(30000, .gpus = { { WG_SIM_MI210 }, { WG_SIM_MI210, .can_suspend = true } },
            WG_SIM_PROCESSES(one_job));

    (void)state;
    wg_assert_value(rig, 0, "oversubscribed_exact" ON_GPU0);
    wg_assert_value(rig, 14, "process_backlog_packets");
    assert_int_equal(wg_rig_logged(rig, "amdgpu.runpm=0"), 1);
    wg_rig_free(rig);
}

static void test_pasids_are_learnt_without_fdinfo_and_kept(void **state)
{
    const struct wg_sim_scenario node = { ROCM_6_4, .gpus = { { WG_SIM_MI300X } },
                                          WG_SIM_PROCESSES(three_jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "proc/*/fd*", WG_FAULT_DENIED, EACCES });
    for (uint64_t ms = 3000; ms <= 60000; ms += 1000) {
        wg_rig_scrape_at(rig, ms);
        for (size_t i = 0; i < WG_ARRAY_LEN(three_jobs); i++)
            assert_pasid(rig, i, 0);
        wg_assert_value(rig, 14, "process_backlog_packets pid=100");
        wg_assert_value(rig, 0, "process_evicted pid=100");
        if (ms % 20000 >= 6000)
            wg_assert_value(rig, ms / 20000 == 1, "process_evicted pid=300");
    }
    wg_assert_between(rig, 57, 59, "process_no_progress_seconds pid=200");

    wg_faults_clear(rig->faults);
    count_reads(rig, "*/kfd/mqds");
    wg_rig_run_until(rig, 80000);
    assert_int_equal(wg_faults_hits(rig->faults), 0);
    wg_rig_free(rig);
}

static void test_a_process_alone_on_its_gpu_needs_no_mqds(void **state)
{
    static const struct wg_sim_process ranks[] = {
        { 100, .copies = 2, .spread = true, .work = { { BUSY(2, 7) } } },
    };
    const struct wg_sim_scenario node = { ROCM_6_4,
                                          .gpus = { { WG_SIM_MI300X }, { WG_SIM_MI300X } },
                                          WG_SIM_PROCESSES(ranks) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    count_reads(rig, "*/kfd/mqds");
    wg_rig_scrape_at(rig, 6000);
    assert_int_equal(wg_faults_hits(rig->faults), 0);
    assert_pasid(rig, 0, 0);
    assert_pasid(rig, 1, 1);
    wg_rig_free(rig);
}

static void test_processes_that_start_evicted_are_not_guessed_at(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .work = { { BUSY(1, 7) } } },
        { 200, .copies = 2, .evicted = { 0, 12000 }, .work = { { BUSY(1, 9) } } },
    };
    struct wg_rig *rig = RUN(8000, ROCM_6_4, .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(jobs));

    (void)state;
    assert_int_equal(wg_scrape_sum(&rig->scrape, "process_evicted"), 2);
    assert_int_equal(wg_scrape_count(&rig->scrape, "process_info pasid="), 2);

    wg_rig_scrape_at(rig, 18000);
    for (size_t i = 0; i < 3; i++)
        assert_pasid(rig, i, 0);
    wg_assert_value(rig, 9, "process_backlog_packets pid=201");
    wg_rig_free(rig);
}

/* The list is read just after a process has left its place and its doorbells to another. */
static void test_a_newcomers_pasid_goes_to_nobody_else(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .life = { 0, 100 }, .work = { { BUSY(1, 7) } } },
        { 200, .life = { 100 }, .work = { { BUSY(1, 9) } } },
    };
    const struct wg_sim_scenario node = { ROCM_6_4, .gpus = { { WG_SIM_MI210 } },
                                          WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "*/kfd/rls", .delay_ns = WG_SECOND / 5 });
    wg_rig_scrape_at(rig, 0);
    wg_assert_value(rig, 1, "process_info pid=100 pasid=");
    wg_rig_scrape_at(rig, 4000);
    assert_pasid(rig, 1, 0);
    wg_rig_free(rig);
}

static void test_scenarios_are_true_on_amds_own_drivers(void **state)
{
    static const char *const names[] = { "stall", "eviction", "oversubscription",
                                         "churn", "reset",    "driver-reload" };

    (void)state;
    for (size_t i = 0; i < 2 * WG_ARRAY_LEN(names); i++) {
        struct wg_sim_scenario node = *wg_sim_scenario_find(names[i / 2]);

        node.kernel = WG_SIM_LINUX_6_12;
        node.dkms = i % 2 ? WG_SIM_DKMS_6_12_12 : WG_SIM_DKMS_6_3_6;
        struct wg_rig *rig = wg_rig_new(&node, NULL);
        for (uint64_t ms = 2020; ms < 45000; ms += 3370) {
            wg_rig_run_until(rig, ms);
            assert_true(wg_assert_truth(rig) > 0);
        }
        assert_int_equal(wg_scrape_sum(&rig->scrape, "collector_errors_total"), 0);
        wg_rig_free(rig);
    }
}

/* The harm detector fails the test if mqds is read beside a queue on the last engine. */
static void test_mqds_is_read_only_where_it_cannot_overrun(void **state)
{
    (void)state;
    for (unsigned queues = 1; queues <= 14; queues += 13) {
        /* The first XGMI queue has the last engine, and so has the fifteenth. */
        const struct wg_sim_process jobs[] = {
            { 100, .work = { { WG_SIM_SDMA_XGMI, .life = { 100000 } },
                             { WG_SIM_SDMA_XGMI, .queues = queues },
                             { BUSY(1, 7) } } },
            { 200, .work = { { BUSY(1, 9) } } },
        };
        struct wg_sim_scenario node = { ROCM_6_4, .gpus = { { WG_SIM_MI300X } },
                                        WG_SIM_PROCESSES(jobs) };
        struct wg_rig *rig = run(node, 8000);

        wg_assert_value(rig, 0, "process_evicted pid=200");
        wg_assert_value(rig, queues == 1 ? 9 : NAN, "process_backlog_packets pid=200");
        wg_rig_free(rig);

        /* Without a runlist, nothing shows the engines. */
        node.sched_policy = 2;
        rig = run(node, 8000);
        wg_assert_value(rig, 1, "collector_status collector=runlist status=unsafe");
        wg_rig_free(rig);
    }
}

static void test_clients_without_an_id_are_told_apart(void **state)
{
    static const struct wg_sim_process players[] = {
        { 100, .life = { 0, 20000, 25000 },
          .work = { { WG_SIM_VIDEO, .load = 0.5, .vram_bytes = WG_SIM_MIB },
                    { WG_SIM_VIDEO, .load = 0.25, .vram_bytes = 2 * WG_SIM_MIB } } },
    };
    struct wg_rig *rig =
        RUN(10500, ROCM_6_4, .gpus = { { WG_SIM_MI210 } }, WG_SIM_PROCESSES(players));

    (void)state;
    wg_assert_value(rig, 3 * WG_SIM_MIB, "process_vram_bytes");
    wg_assert_value(rig, 7.5, "process_engine_seconds_total");

    /* Its second life has the PASIDs of the first. */
    wg_rig_scrape_at(rig, 35500);
    wg_assert_value(rig, 7.5, "process_engine_seconds_total");
    assert_int_equal(wg_scrape_sum(&rig->scrape, "collector_errors_total"), 0);
    wg_rig_free(rig);
}

static void test_one_process_holds_all_gpus_only_under_the_global_lock(void **state)
{
    static const struct wg_sim_scenario drivers[] = {
        { ROCM_6_4 }, { ROCM_6_0 }, { .kernel = WG_SIM_LINUX_6_12 }, { .kernel = WG_SIM_LINUX_7_3 }
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(drivers); i++) {
        struct wg_rig *rig =
            RUN(27000, .kernel = drivers[i].kernel, .dkms = drivers[i].dkms,
                .gpus = { { WG_SIM_MI300X }, { WG_SIM_MI300X } }, WG_SIM_PROCESSES(three_jobs));
        bool global = drivers[i].kernel != WG_SIM_LINUX_7_3;

        wg_assert_value(rig, global, "oversubscribed_exact" ON_GPU0);
        wg_assert_value(rig, global ? 1 : NAN, "process_evicted pid=300");
        wg_assert_value(rig, 14, "process_backlog_packets pid=100");
        wg_rig_free(rig);
    }
}

/* Scans come at 4 and 8 s, and the runlist is due at 5 s. */
static struct wg_rig *scan_rarely(const struct wg_sim_scenario *node)
{
    struct wg_config config = wg_config_default();

    config.period_ns[WG_PERIOD_QUEUES] = 4 * WG_SECOND;
    return wg_rig_new(node, &config);
}

static void test_rls_is_not_read_on_the_word_of_an_old_scan(void **state)
{
    static const struct wg_sim_process job[] = {
        { 100, .life = { 0, 4500 }, .work = { { BUSY(1, 7) } } },
    };
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(job) };

    (void)state;
    for (node.kernel = 0; node.kernel <= WG_SIM_LINUX_6_12; node.kernel++) {
        struct wg_rig *rig = scan_rarely(&node);

        wg_rig_run_until(rig, 4400);
        count_reads(rig, "*/kfd/rls");
        wg_rig_run_until(rig, 7900);
        assert_int_equal(wg_faults_hits(rig->faults), 0);
        wg_rig_free(rig);
    }
}

static void test_queues_that_have_gone_are_not_evicted(void **state)
{
    static const struct wg_sim_process endings[] = {
        { 100, .life = { 0, 4500 }, .work = { { BUSY(1, 7) } } },
        { 100, .work = { { BUSY(1, 7), .life = { 0, 4500 } } } },

        /* An exit under way: its memory has gone, but KFD still lists its queues. */
        { 100, .evicted = { 4500, 60000 }, .work = { { BUSY(1, 7) } } },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(endings); i++) {
        struct wg_rig *rig = scan_rarely(&(struct wg_sim_scenario){
            .gpus = { { WG_SIM_MI210 } }, .processes = &endings[i], .process_count = 1 });

        wg_rig_scrape_at(rig, 4400);
        wg_assert_value(rig, 0, "process_evicted");
        if (endings[i].evicted.for_ms)
            wg_faults_add(rig->faults, (struct wg_fault){ "proc/100/statm", WG_FAULT_REPLACED,
                                                          .text = "0 0 0 0 0 0 0\n" });
        assert_int_equal(wg_scrape_sum(wg_rig_scrape_at(rig, 5000), "process_evicted"), 0);
        for (uint64_t ms = 5500; ms < 12000; ms += 500)
            assert_int_equal(wg_scrape_count(wg_rig_scrape_at(rig, ms), "process_evicted"), 0);
        wg_rig_free(rig);
    }
}

static void test_sdma_time_that_is_not_counted_is_absent(void **state)
{
    static const struct wg_sim_scenario nodes[] = {
        { .gpus = { { WG_SIM_MI300X, .old_firmware = true } }, WG_SIM_PROCESSES(one_job) },
        { .gpus = { { WG_SIM_MI355X, .old_firmware = true } }, WG_SIM_PROCESSES(one_job) },
        { ROCM_6_4, .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(one_job) },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(nodes); i++) {
        struct wg_rig *rig = run(nodes[i], 5000);

        wg_assert_absent(rig, "process_sdma_seconds_total");
        wg_assert_absent(rig, "workload_sdma_seconds_total");
        assert_int_equal(wg_rig_logged(rig, "MEC firmware 194"), 1);
        assert_nothing_down(rig);
        wg_rig_free(rig);
    }

    struct wg_rig *rig =
        RUN(5000, ROCM_6_4, .gpus = { { WG_SIM_MI210 } }, WG_SIM_PROCESSES(one_job));
    wg_assert_between(rig, 0.4, 0.5, "process_sdma_seconds_total");
    wg_rig_free(rig);
}

static void test_an_inactive_queue_begins_no_oversubscription(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .life = { 1500 }, .work = { { BUSY(24, 1) } } },
        { 200, .life = { 1500, 3000, 6000 }, .evicted = { 0, 3000 }, .work = { { BUSY(1, 1) } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "*/kfd/rls", .delay_ns = WG_SECOND / 10 });
    for (uint64_t ms = 500; ms < 20000; ms += 500)
        assert_int_equal(wg_scrape_sum(wg_rig_scrape_at(rig, ms), "oversubscribed"), 0);
    wg_assert_value(rig, 0, "oversubscribed_seconds_total");

    json_t *document = wg_rig_json(rig, WG_API_EVENTS);
    assert_true(json_is_array(json_object_get(document, "events")));
    WG_CLEANUP(wg_freep) char *events = json_dumps(document, 0);
    assert_null(strstr(events, "oversubscri"));
    json_decref(document);
    wg_rig_free(rig);
}

static void test_a_chained_runlist_without_a_known_cause_claims_none(void **state)
{
    static const struct wg_sim_process job[] = { { 100, .work = { { BUSY(1, 1) } } } };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(job) };
    static const char chained[] =
        "Node 2, gpu_id f1f4:\n"
        "  00000000: c00ea100 14008001 00000000 00000000 00000000 00001018 00000000 00000000\n"
        "  00000020: 00000000 00000000 00000000 00000000 00000000 00400000 00000000 00000000\n"
        "  00000040: c005a200 20000010 00004000 00000000 00000000 00000000 00000000 c002a500\n"
        "  00000060: 00000000 00000000 0190001b\n";
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/kfd/rls", WG_FAULT_REPLACED, .text = chained });
    wg_rig_scrape_at(rig, 4000);
    wg_assert_value(rig, 1, "oversubscribed cause=unknown");
    wg_assert_value(rig, 0, "oversubscribed cause=queues");
    wg_assert_absent(rig, "oversubscribed cause=processes");
    wg_assert_between(rig, 3, 4, "oversubscribed_seconds_total");
    wg_rig_free(rig);
}

static void test_a_repartition_is_idle_time_unless_it_never_ends(void **state)
{
    struct wg_rig *rig = RUN(
        5000, .gpus = { { WG_SIM_MI300X, .other_partitions = 8, .repartition = { 2000, 90000 } } });

    (void)state;
    wg_assert_value(rig, 1, "collector_status collector=waves status=idle");
    wg_assert_value(rig, 1, "collector_status collector=hqd status=idle");
    wg_assert_value(rig, 1, "collector_status collector=sdma status=idle");
    assert_int_equal(wg_rig_logged(rig, "has no node"), 0);

    wg_rig_scrape_at(rig, 40000);
    wg_assert_value(rig, 1, "collector_status collector=hqd status=unsupported");
    wg_rig_free(rig);
}

static void test_hidden_harvesting_is_a_known_limit(void **state)
{
    (void)state;
    for (unsigned partitions = 1; partitions <= 4; partitions *= 2) {
        struct wg_rig *rig = RUN(3000, .gpus = { { WG_SIM_MI308X, .partitions = partitions } },
                                 WG_SIM_PROCESSES(one_job));

        wg_assert_value(rig, 1, "collector_status collector=iq status=unsupported");
        wg_assert_value(rig, 14, "process_backlog_packets");
        assert_int_equal(wg_rig_logged(rig, "authors"), 0);
        wg_rig_free(rig);
    }
}

static void test_a_dump_shows_no_more_slots_than_there_are_queues(void **state)
{
    static const struct wg_sim_process job[] = {
        { 100, .work = { { BUSY(1, 1) }, { BUSY(23, 1), .life = { 0, 2500 } } } },
    };
    struct wg_rig *rig = RUN(2000, .gpus = { { WG_SIM_MI308X } }, WG_SIM_PROCESSES(job));

    (void)state;
    wg_assert_value(rig, 24, "hqd_slots_occupied");
    wg_rig_scrape_at(rig, 4000);
    wg_assert_absent(rig, "hqd_slots_occupied");
    wg_rig_scrape_at(rig, 32000);
    wg_assert_value(rig, 1, "hqd_slots_occupied");
    wg_rig_free(rig);
}

static void test_lockdown_leaves_the_dump(void **state)
{
    struct wg_rig *rig =
        RUN(3000, ROCM_6_4, .gpus = { { WG_SIM_MI300X, .no_register_file = true } },
            WG_SIM_PROCESSES(one_job));

    (void)state;
    wg_assert_value(rig, 14, "process_backlog_packets");
    wg_assert_value(rig, 1, "collector_status collector=iq status=unsupported");
    assert_nothing_down(rig);
    wg_rig_free(rig);
}

static void test_seven_partitions_are_read_from_registers(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { 100, .copies = 7, .spread = true, .work = { { BUSY(2, 900), .swing = 0.5 } } },
    };
    const struct wg_sim_scenario node = {
        ROCM_6_4, .gpus = { { WG_SIM_MI300X, .partitions = 8, .last_node_missing = true } },
        WG_SIM_PROCESSES(jobs)
    };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    count_reads(rig, "*/kfd/hqds");
    wg_rig_run_until(rig, 3500);
    wg_assert_truth(rig);
    assert_int_equal(wg_scrape_count(&rig->scrape, "partition_info"), 7);
    assert_int_equal(wg_scrape_sum(&rig->scrape, "hqd_slots_occupied"), 14);
    assert_int_equal(wg_faults_hits(rig->faults), 0);
    wg_rig_free(rig);
}

static void test_waves_of_one_xcc_are_not_served(void **state)
{
    struct wg_rig *rig = RUN(3000, ROCM_6_0, .gpus = { { WG_SIM_MI300X }, { WG_SIM_MI210 } },
                             WG_SIM_PROCESSES(one_job));

    (void)state;
    wg_assert_absent(rig, "waves_in_flight" ON_GPU0);
    wg_assert_absent(rig, "process_waves_in_flight");
    wg_assert_value(rig, 0, "waves_in_flight" ON_GPU1);
    assert_nothing_down(rig);
    wg_rig_free(rig);
}

static void test_empty_files_and_withheld_rights_are_no_faults(void **state)
{
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_GC_9_4_4, .ptl = WG_SIM_PTL_ENABLED },
                                                    { WG_SIM_NAVI31 } },
                                          WG_SIM_PROCESSES(one_job) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "*/ptl/*", WG_FAULT_VANISHED });
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/serial_number", WG_FAULT_REPLACED, .text = "0\n" });
    wg_faults_add(rig->faults, (struct wg_fault){ "proc/*/fd*", WG_FAULT_DENIED, EACCES });
    wg_rig_scrape_at(rig, 3000);
    wg_assert_value(rig, 1, "collector_status collector=ptl status=unsupported" ON_GPU0);
    wg_assert_value(rig, 1, "gpu_info serial=" ON_GPU0);
    assert_int_equal(wg_rig_logged(rig, "Grant CAP_SYS_PTRACE"), 1);
    assert_nothing_down(rig);
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rls_waits_out_the_reset_of_any_gpu),
        cmocka_unit_test(test_owners_outlast_a_neighbour_that_sleeps),
        cmocka_unit_test(test_pasids_are_learnt_without_fdinfo_and_kept),
        cmocka_unit_test(test_a_process_alone_on_its_gpu_needs_no_mqds),
        cmocka_unit_test(test_processes_that_start_evicted_are_not_guessed_at),
        cmocka_unit_test(test_a_newcomers_pasid_goes_to_nobody_else),
        cmocka_unit_test(test_scenarios_are_true_on_amds_own_drivers),
        cmocka_unit_test(test_mqds_is_read_only_where_it_cannot_overrun),
        cmocka_unit_test(test_clients_without_an_id_are_told_apart),
        cmocka_unit_test(test_one_process_holds_all_gpus_only_under_the_global_lock),
        cmocka_unit_test(test_rls_is_not_read_on_the_word_of_an_old_scan),
        cmocka_unit_test(test_queues_that_have_gone_are_not_evicted),
        cmocka_unit_test(test_sdma_time_that_is_not_counted_is_absent),
        cmocka_unit_test(test_an_inactive_queue_begins_no_oversubscription),
        cmocka_unit_test(test_a_chained_runlist_without_a_known_cause_claims_none),
        cmocka_unit_test(test_a_repartition_is_idle_time_unless_it_never_ends),
        cmocka_unit_test(test_hidden_harvesting_is_a_known_limit),
        cmocka_unit_test(test_a_dump_shows_no_more_slots_than_there_are_queues),
        cmocka_unit_test(test_lockdown_leaves_the_dump),
        cmocka_unit_test(test_seven_partitions_are_read_from_registers),
        cmocka_unit_test(test_waves_of_one_xcc_are_not_served),
        cmocka_unit_test(test_empty_files_and_withheld_rights_are_no_faults),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
