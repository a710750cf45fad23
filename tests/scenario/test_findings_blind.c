/* Not seeing trouble is not the same as seeing none. */
#include <errno.h>
#include <string.h>

#include "sim/scenarios.h"
#include "tests/support/findings.h"

#define DEVICE "sys/bus/pci/devices/*/"

/* The job hangs from the start. */
static const struct wg_sim_process jobs[] = {
    { 4100, 1000, .cgroup = WG_SIM_SLURM_JOB(4242),
      .work = { { WG_SIM_COMPUTE, .load = 0.2, .backlog_packets = 12, .packets_per_second = 100,
                  .stall = { 1, 3600000 } },
                { WG_SIM_SDMA, .load = 0.3 },
                { WG_SIM_MEMORY, .gpu = 1, .vram_bytes = WG_SIM_GIB } } },
};

static const struct wg_sim_allocation files[] = { { WG_SIM_SLURM_FILE(7, "devices" : []) } };

static const struct wg_sim_scenario node = {
    "a hung job",
    .gpus = { { WG_SIM_GC_9_4_4, .busy = 1, .spinning = true, .ptl = WG_SIM_PTL_ENABLED },
              { WG_SIM_GAUDI2 } },
    .rdma_ports = { { "mlx5_0" } },
    WG_SIM_PROCESSES(jobs),
    WG_SIM_ALLOCATIONS(files),
};

/* What each collector reads. The rest use no file, or only one that a collector here uses too. */
static const struct {
    enum wg_collector collector;
    const char *pattern;
    const char *verdict;
} sources[] = {
    { WG_COLLECTOR_TOPOLOGY, "sys/@(bus/pci/drivers/amdgpu|class/kfd/kfd/topology/*)", "unknown" },
    { WG_COLLECTOR_PROCESS, "sys/class/kfd/kfd/proc", "warning" },
    { WG_COLLECTOR_RUNLIST, "*/kfd/@(rls|mqds)", "warning" },
    { WG_COLLECTOR_IDENTITY, DEVICE "@(vbios_version|current_compute_partition)", "warning" },
    { WG_COLLECTOR_WAVES, "*/cu_occupancy", "warning" },
    { WG_COLLECTOR_HQD, "*/@(amdgpu_regs2|hqds)", "warning" },
    { WG_COLLECTOR_IQ, "*/@(amdgpu_regs2|hqds)", "warning" },
    { WG_COLLECTOR_SDMA, "*/sdma_+([0-9])", "warning" },
    { WG_COLLECTOR_PTL, DEVICE "ptl/*", "warning" },
    { WG_COLLECTOR_MEMORY, DEVICE "mem_info_*", "warning" },
    { WG_COLLECTOR_SENSORS, DEVICE "gpu_metrics", "unknown" },
    { WG_COLLECTOR_DRM, "dev/dri/*", "warning" },
    { WG_COLLECTOR_RAS, DEVICE "ras/*", "unknown" },
    { WG_COLLECTOR_FENCES, "*/amdgpu_fence_info", "warning" },
    { WG_COLLECTOR_GAUDI, "sys/*/status", "unknown" },
    { WG_COLLECTOR_GAUDI, "dev/@(accel/*|hl_*)", "unknown" },
};

static struct wg_config quick_config(void)
{
    struct wg_config config = wg_config_default();

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    config.period_ns[WG_PERIOD_SLOW] = 2 * WG_SECOND;
    return config;
}

/* With WG_REPLIES set, each case adds a line to that file, for tests/e2e/test_blind_views.py. */
static void keep_replies(struct wg_rig *rig)
{
    const char *path = getenv("WG_REPLIES");

    if (!path)
        return;

    json_auto_t *replies = json_pack(
        "{ss so so so so}", "name", rig->name, "snapshot", wg_rig_json(rig, WG_API_SNAPSHOT),
        "findings", wg_rig_json(rig, WG_API_FINDINGS), "history", wg_rig_json(rig, WG_API_HISTORY),
        "events", wg_rig_json(rig, WG_API_EVENTS));
    FILE *file = fopen(path, "a");

    assert_non_null(file);
    assert_int_equal(json_dumpf(replies, file, JSON_COMPACT), 0);
    assert_true(fputc('\n', file) != EOF && fclose(file) == 0);
}

/* Either the hang is shown, or a finding says that hangs cannot be seen. */
static void check_the_hang_is_not_hidden(struct wg_rig *rig)
{
    keep_replies(rig);
    wg_rig_scrape(rig);
    if (wg_scrape_count(&rig->scrape, "finding subject=workload gpu=" WG_GPU0) +
            wg_scrape_count(&rig->scrape, "finding finding=hangs_unseen gpu=" WG_GPU0) +
            wg_scrape_count(&rig->scrape, "finding subject=monitoring level=critical") ==
        0)
        fail_msg("the hang is hidden: %s", json_dumps(wg_rig_json(rig, WG_API_FINDINGS), 0));
}

static void check_spoilt(size_t source, enum wg_fault_kind kind, uint64_t from_ms)
{
    struct wg_config config = quick_config();
    struct wg_rig *rig = wg_rig_new(&node, &config);
    const char *collector = wg_collector_name(sources[source].collector);

    (void)snprintf(rig->name, sizeof(rig->name), "%s %s from %u ms", collector,
                   kind == WG_FAULT_DENIED ? "denied" : "failing", (unsigned)from_ms);
    if (from_ms > 0)
        wg_rig_run_until(rig, from_ms);
    wg_faults_add(rig->faults, (struct wg_fault){ sources[source].pattern, kind, EIO });
    wg_rig_scrape_at(rig, from_ms + 30000);

    wg_assert_verdict(rig, sources[source].verdict);
    check_the_hang_is_not_hidden(rig);
    assert_int_equal(wg_scrape_count(&rig->scrape, "finding subject=hardware"), 0);
    if (strcmp(sources[source].verdict, "unknown") == 0)
        wg_assert_absent(rig, "gpu_healthy gpu=%s",
                         sources[source].collector == WG_COLLECTOR_GAUDI ? WG_GPU1 : WG_GPU0);

    wg_faults_clear(rig->faults);
    wg_rig_run_until(rig, from_ms + 45000);
    wg_assert_verdict(rig, "ok");
    wg_rig_free(rig);
}

static void test_a_collector_that_is_denied_or_failing_is_never_ok(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(sources); i++) {
        check_spoilt(i, WG_FAULT_DENIED, 0);
        check_spoilt(i, WG_FAULT_READ_ERROR, 0);
        check_spoilt(i, WG_FAULT_READ_ERROR, 12000);
    }
}

static void test_a_collector_that_blocks_is_never_ok(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(sources); i++) {
        /* A request that blocks holds its device node, which the harm detector would object to. */
        if (strncmp(sources[i].pattern, "dev/", strlen("dev/")) == 0)
            continue;

        /* A job can block its own SDMA file, and test_blocked holds that the node stays well. */
        if (sources[i].collector == WG_COLLECTOR_SDMA)
            continue;

        struct wg_config config = quick_config();
        struct wg_rig *rig = wg_rig_new(&node, &config);
        enum wg_collector collector = sources[i].collector;

        /* A GPU has one thread, so whatever blocks it hides its sensors too. */
        bool hides_a_gpu = collector != WG_COLLECTOR_PROCESS && collector != WG_COLLECTOR_RUNLIST;

        (void)snprintf(rig->name, sizeof(rig->name), "%s blocked", wg_collector_name(collector));
        wg_rig_start_threads(rig);
        wg_rig_run_until(rig, 5500);
        wg_faults_add(rig->faults, (struct wg_fault){ sources[i].pattern, .hook = wg_lockstep_block,
                                                      .context = rig->lockstep });
        wg_rig_run_until(rig, 30000);
        wg_assert_verdict(rig, hides_a_gpu ? "unknown" : "warning");
        check_the_hang_is_not_hidden(rig);

        wg_faults_clear(rig->faults);
        wg_lockstep_release(rig->lockstep);
        wg_rig_run_until(rig, 50000);
        wg_assert_verdict(rig, "ok");
        wg_rig_free(rig);
    }
}

/* These read nothing of a GPU. They may leave the verdict alone, but never go unmentioned. */
static void test_a_host_collector_that_cannot_read_is_named_in_a_finding(void **state)
{
    static const struct wg_fault faults[] = {
        { "journal", WG_FAULT_DENIED },
        { "journal", WG_FAULT_READ_ERROR, EIO },
        { "journal", .hook = wg_lockstep_block },
        { "users", .hook = wg_lockstep_block },
        { "proc/*/fd", WG_FAULT_DENIED },
        { "proc/*/fd", .hook = wg_lockstep_block },
        { "proc/*/fdinfo/*", WG_FAULT_READ_ERROR, EIO },
        { "proc/*/cgroup", WG_FAULT_DENIED },
        { "proc/*/cgroup", WG_FAULT_READ_ERROR, EIO },
        { "proc/*/cgroup", .hook = wg_lockstep_block },
        { "*/allocations", WG_FAULT_DENIED },
        { "*/allocations", WG_FAULT_READ_ERROR, EIO },
        { "*/allocations", .hook = wg_lockstep_block },
        { "sys/class/infiniband/*", WG_FAULT_READ_ERROR, EIO },
        { "proc/sys/kernel/numa_balancing", WG_FAULT_READ_ERROR, EIO },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(faults); i++) {
        struct wg_config config = quick_config();
        struct wg_rig *rig = wg_rig_new(&node, &config);
        struct wg_fault fault = faults[i];

        (void)snprintf(rig->name, sizeof(rig->name), "fault %zu, of %s", i, fault.pattern);
        wg_rig_start_threads(rig);
        fault.context = rig->lockstep;
        wg_faults_add(rig->faults, fault);
        wg_rig_scrape_at(rig, 40000);

        if (wg_scrape_count(&rig->scrape, "finding finding=collector_down") +
                wg_scrape_count(&rig->scrape, "finding finding=owners_unknown") ==
            0)
            fail_msg("%s goes unmentioned:\n%s", rig->name, rig->log);
        check_the_hang_is_not_hidden(rig);
        assert_int_equal(wg_scrape_count(&rig->scrape, "finding subject=hardware"), 0);

        wg_faults_clear(rig->faults);
        wg_lockstep_release(rig->lockstep);
        wg_rig_run_until(rig, 45000);
        wg_rig_free(rig);
    }
}

/* A job can make its own files fail, so that is no fault of the node's. */
static void test_a_rank_that_cannot_be_read_is_still_seen_to_hang(void **state)
{
    struct wg_config config = quick_config();
    struct wg_rig *rig = wg_rig_new(&node, &config);

    (void)state;
    (void)snprintf(rig->name, sizeof(rig->name), "ranks failing");
    wg_faults_add(rig->faults, (struct wg_fault){ "proc/*/stat", WG_FAULT_READ_ERROR, EIO });
    wg_rig_scrape_at(rig, 40000);
    wg_assert_value(rig, 0, "collector_up collector=ranks");
    wg_assert_verdict(rig, "ok");
    check_the_hang_is_not_hidden(rig);
    wg_rig_free(rig);
}

static void test_a_collector_that_is_off_is_shown_and_no_reason_for_unknown(void **state)
{
    (void)state;
    for (enum wg_collector off = WG_COLLECTOR_TOPOLOGY + 1; off < WG_COLLECTOR_COUNT; off++) {
        struct wg_config config = quick_config();

        if (!config.enabled[off])
            continue;
        config.enabled[off] = false;
        struct wg_rig *rig = wg_rig_new(&node, &config);
        (void)snprintf(rig->name, sizeof(rig->name), "%s off", wg_collector_name(off));
        wg_rig_run_until(rig, 20000);

        json_auto_t *finding = wg_rig_finding(rig, "collector_off");
        assert_non_null(strstr(wg_json_string_at(finding, "summary"), wg_collector_name(off)));
        wg_assert_verdict(rig, "ok");
        check_the_hang_is_not_hidden(rig);
        wg_rig_free(rig);
    }
}

static void test_nothing_is_claimed_before_the_first_reading(void **state)
{
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    (void)state;
    wg_assert_verdict(rig, "unknown");
    wg_sim_seek(rig->sim, 11 * WG_SECOND);
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "finding finding=sampler_silent");
    assert_int_equal(wg_scrape_count(&rig->scrape, "finding"), 1);
    wg_rig_free(rig);
}

static void test_with_the_sampler_stopped_only_lasting_damage_is_claimed(void **state)
{
    struct wg_config config = quick_config();
    struct wg_rig *rig = wg_rig_named("sick", &config);

    (void)state;
    wg_rig_scrape_at(rig, 70000);
    wg_assert_value(rig, 1, "finding finding=stalled workload_id=4243");
    wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU0);

    wg_sim_seek(rig->sim, 76 * WG_SECOND);
    json_auto_t *document = wg_rig_json(rig, WG_API_FINDINGS);
    assert_true(json_is_null(json_object_get(document, "gpus_present")));
    wg_assert_verdict(rig, "critical");
    wg_rig_scrape(rig);
    wg_assert_value(rig, 1, "finding finding=sampler_silent");
    assert_int_equal(wg_scrape_count(&rig->scrape, "finding subject=hardware"), 2);
    assert_int_equal(wg_scrape_count(&rig->scrape, "finding"), 3);
    assert_int_equal(wg_scrape_count(&rig->scrape, "gpu_healthy"), 2);
    assert_true(wg_scrape_sum(&rig->scrape, "gpu_healthy") == 0);
    assert_int_equal(wg_rig_logged(rig, "stalled can no longer be told"), 1);
    wg_rig_free(rig);
}

static void test_damage_outlasts_a_collector_that_fails(void **state)
{
    struct wg_config config = quick_config();
    struct wg_rig *rig = wg_rig_named("sick", &config);

    (void)state;
    wg_rig_run_until(rig, 3000);
    wg_faults_add(rig->faults, (struct wg_fault){ DEVICE "ras/@(umc_*|gpu_vram_bad_pages)",
                                                  WG_FAULT_READ_ERROR, EIO });
    wg_rig_scrape_at(rig, 30000);
    wg_assert_value(rig, 1, "finding finding=ecc_uncorrectable");
    wg_assert_value(rig, 1, "finding finding=pages_failed");
    wg_rig_free(rig);
}

/* The load has a file of its own, so the GPU is still seen to be busy. */
static void test_a_degraded_link_is_not_said_to_end_when_it_cannot_be_read(void **state)
{
    static const enum wg_sim_ailment ailments[] = { WG_SIM_NARROW_PCIE, WG_SIM_SLOW_PCIE };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(ailments); i++) {
        const struct wg_sim_scenario ailing = {
            .gpus = { { WG_SIM_NAVI21, .busy = 1, .ailment = ailments[i],
                        .ailing = { 10000, 3600000 } } },
        };
        struct wg_config config = quick_config();
        struct wg_rig *rig = wg_rig_new(&ailing, &config);

        wg_rig_scrape_at(rig, 80000);
        wg_assert_value(rig, 1, "finding finding=pcie_degraded");
        wg_faults_add(rig->faults, (struct wg_fault){ DEVICE "@(gpu_metrics|current_link_*)",
                                                      WG_FAULT_READ_ERROR, EIO });
        wg_rig_run_until(rig, 100000);
        assert_int_equal(wg_rig_logged(rig, "pcie_degraded has ended"), 0);
        assert_int_equal(wg_rig_logged(rig, "pcie_degraded can no longer be told"), 1);
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_collector_that_is_denied_or_failing_is_never_ok),
        cmocka_unit_test(test_a_collector_that_blocks_is_never_ok),
        cmocka_unit_test(test_a_host_collector_that_cannot_read_is_named_in_a_finding),
        cmocka_unit_test(test_a_rank_that_cannot_be_read_is_still_seen_to_hang),
        cmocka_unit_test(test_a_collector_that_is_off_is_shown_and_no_reason_for_unknown),
        cmocka_unit_test(test_nothing_is_claimed_before_the_first_reading),
        cmocka_unit_test(test_with_the_sampler_stopped_only_lasting_damage_is_claimed),
        cmocka_unit_test(test_damage_outlasts_a_collector_that_fails),
        cmocka_unit_test(test_a_degraded_link_is_not_said_to_end_when_it_cannot_be_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
