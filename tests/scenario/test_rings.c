/* The collector `rings`: hangs are seen without a register, and a job can spoil only its own. */
#include <string.h>

#include "daemon/reports/reports.h"
#include "tests/support/findings.h"
#include "wavegauge/text.h"

#define STALL                                                                                      \
    {                                                                                              \
        .from_ms = 10000, .for_ms = 100000                                                         \
    }
#define COLLECTIVE "ncclDevKernel_Generic(ncclDevComm*, unsigned long, ncclWork*)"
#define BUSY .load = 0.02, .backlog_packets = 12, .packets_per_second = 1000

static const struct wg_sim_process two_jobs[] = {
    { .pid = 100,
      .first_job = 7,
      .work = { { WG_SIM_COMPUTE, .queues = 2, BUSY, .stall = STALL } } },
    { .pid = 200, .first_job = 8, .work = { { WG_SIM_COMPUTE, .queues = 3, BUSY } } },
};

static struct wg_rig *rig_with_rings(const struct wg_sim_scenario *node,
                                     enum wg_registers registers)
{
    struct wg_config config = wg_config_default();

    config.enabled[WG_COLLECTOR_RINGS] = true;
    config.registers = registers;
    return wg_rig_new(node, &config);
}

static void assert_summary(struct wg_rig *rig, const char *name, const char *part)
{
    json_auto_t *finding = wg_rig_finding(rig, name);
    const char *summary = wg_json_string_at(finding, "summary");

    if (part ? !strstr(summary, part) : finding != NULL)
        fail_msg("%s: %s says \"%s\", not \"%s\"", rig->name, name, summary, part ? part : "");
}

static void a_stall_is_seen_and_named_where_no_register_is(void **state)
{
    static const struct {
        struct wg_sim_gpu gpu;
        enum wg_registers registers;
    } machines[] = {
        { { WG_SIM_MI300X, .busy = 1 }, WG_REGISTERS_SAFE },
        { { WG_SIM_MI300X, .busy = 1 }, WG_REGISTERS_OFF },
        { { WG_SIM_MI300X, .busy = 1, .no_register_file = true }, WG_REGISTERS_SAFE },
        { { WG_SIM_MI300X, .busy = 1, .virtual_function = true }, WG_REGISTERS_SAFE },
        { { WG_SIM_MI300X, .virtual_function = true, .whole_gpu = true }, WG_REGISTERS_SAFE },
        { { WG_SIM_NAVI21, .busy = 1 }, WG_REGISTERS_SAFE },
        { { WG_SIM_NAVI31, .busy = 1 }, WG_REGISTERS_SAFE },
        { { WG_SIM_NAVI48, .busy = 1 }, WG_REGISTERS_OFF },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(machines); i++) {
        struct wg_sim_scenario node = { .gpus = { machines[i].gpu }, WG_SIM_PROCESSES(two_jobs) };
        struct wg_rig *rig = rig_with_rings(&node, machines[i].registers);

        wg_rig_scrape_at(rig, 40000);
        wg_assert_value(rig, 24, "process_backlog_packets pid=100");
        wg_assert_value(rig, 2 * 10000, "process_dispatched_packets_total pid=100");
        wg_assert_between(rig, 28, 30, "process_no_progress_seconds pid=100");
        wg_assert_between(rig, 3 * 39000, 3 * 40000, "process_dispatched_packets_total pid=200");
        wg_assert_value(rig, 0, "process_no_progress_seconds pid=200");
        wg_assert_value(rig, 1, "workload_state workload_id=7 state=stalled");
        wg_assert_value(rig, 1, "workload_state workload_id=8 state=working");
        assert_summary(rig, "stalled", ", in " COLLECTIVE);
        assert_summary(rig, "hangs_unseen", NULL);
        assert_summary(rig, "collector_off", NULL);
        assert_int_equal(wg_sim_vram_reads(rig->sim), 0);
        wg_rig_free(rig);
    }
}

static void without_the_collector_no_memory_is_read_and_the_step_is_named(void **state)
{
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_NAVI31 } }, WG_SIM_PROCESSES(two_jobs) };

    (void)state;
    for (int in_pod = 0; in_pod < 2; in_pod++) {
        struct wg_config config = wg_config_default();

        config.in_pod = in_pod;
        struct wg_rig *rig = wg_rig_new(&node, &config);
        wg_rig_scrape_at(rig, 15000);
        wg_assert_absent(rig, "process_backlog_packets pid=100");
        wg_assert_absent(rig, "collector_up collector=rings");
        assert_summary(rig, "hangs_unseen", in_pod ? "rings.enabled" : "the drop-in rings.conf");
        assert_summary(rig, "collector_off", NULL);
        wg_rig_free(rig);
    }
}

static void the_report_names_the_kernel_after_the_stall_and_no_metric_does(void **state)
{
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(two_jobs) };
    struct wg_rig *rig = rig_with_rings(&node, WG_REGISTERS_OFF);

    (void)state;
    const struct wg_scrape *scrape = wg_rig_scrape_at(rig, 60000);
    assert_summary(rig, "stalled", COLLECTIVE);
    assert_null(memmem(scrape->text.data, scrape->text.size, "nccl", 4));

    wg_rig_run_until(rig, 130000);
    assert_summary(rig, "stalled", NULL);

    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    wg_reports_write_list(wg_rig_poll(rig)->reports, &(struct wg_report_filter){ 0 }, &text);
    json_auto_t *jobs = json_loadb(text.data, text.size, 0, NULL);
    const json_t *report = wg_json_find(jobs, "jobs", "workload_id", "7");
    assert_string_equal(
        wg_json_string_at(json_array_get(json_object_get(report, "gpus"), 0), "stalled_kernel"),
        COLLECTIVE);
    assert_non_null(strstr(wg_json_string_at(report, "summary"), COLLECTIVE));
    wg_rig_free(rig);
}

static void queues_without_a_slot_have_a_backlog(void **state)
{
    static const struct wg_sim_process job[] = {
        { .pid = 100, .work = { { WG_SIM_COMPUTE, .queues = 60, BUSY, .stall = STALL } } },
    };
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(job) };
    struct wg_rig *rig = rig_with_rings(&node, WG_REGISTERS_SAFE);

    (void)state;
    wg_rig_scrape_at(rig, 35000);
    wg_assert_value(rig, 60 * 12, "process_backlog_packets pid=100");
    wg_assert_value(rig, 60 * 10000, "process_dispatched_packets_total pid=100");
    assert_summary(rig, "stalled", COLLECTIVE);
    wg_rig_free(rig);
}

static void a_process_with_a_queue_that_is_not_found_has_no_values(void **state)
{
    static const struct wg_sim_process job[] = {
        { .pid = 100,
          .work = { { WG_SIM_COMPUTE, BUSY, .stall = STALL },
                    { WG_SIM_COMPUTE, BUSY, .pm4 = true } } },
    };
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(job) };
    struct wg_rig *rig = rig_with_rings(&node, WG_REGISTERS_OFF);

    (void)state;
    wg_rig_scrape_at(rig, 40000);
    wg_assert_absent(rig, "process_backlog_packets pid=100");
    assert_summary(rig, "stalled", NULL);
    assert_summary(rig, "hangs_unseen", "a process has queues that cannot be read");
    wg_rig_free(rig);
}

static void counters_survive_queues_and_pids_that_come_and_go(void **state)
{
    static const struct wg_sim_process job[] = {
        { .pid = 100,
          .first_job = 7,
          .life = { .from_ms = 2000, .for_ms = 12000, .every_ms = 12500 },
          .work = { { WG_SIM_COMPUTE, BUSY },
                    { WG_SIM_COMPUTE, BUSY, .life = { .for_ms = 3000, .every_ms = 5000 } } } },
    };

    (void)state;
    for (enum wg_registers registers = 0; registers <= WG_REGISTERS_SAFE; registers++) {
        struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(job) };
        struct wg_rig *rig = rig_with_rings(&node, registers);

        /* Each life has 12 s of the first queue and 8 s of the second. */
        wg_rig_scrape_at(rig, 2000 + 3 * 12500 + 2600);
        wg_assert_between(rig, 3 * 12000, 3 * 20000 + 2 * 2600,
                          "workload_dispatched_packets_total workload_id=7");
        wg_assert_value(rig, 24, "process_backlog_packets pid=100");
        wg_rig_free(rig);
    }
}

static void note_first_read(void *first, const char *path)
{
    if (!*(char *)first)
        wg_text_copy(first, WG_PATH_SIZE, path);
}

/* Under MES a queue's page is read without asking pagemap, and a freed one may be VRAM. */
static void once_any_queue_has_gone_the_search_comes_before_a_read(void **state)
{
    (void)state;
    for (unsigned gpu = 0; gpu < 2; gpu++) {
        const struct wg_sim_process job[] = {
            { .pid = 100,
              .work = { { WG_SIM_COMPUTE, BUSY },
                        { WG_SIM_COMPUTE, .gpu = gpu, BUSY, .life = { .for_ms = 10500 } } } },
        };
        struct wg_sim_scenario node = { .gpus = { { WG_SIM_NAVI31 }, { WG_SIM_NAVI31 } },
                                        WG_SIM_PROCESSES(job) };
        struct wg_rig *rig = rig_with_rings(&node, WG_REGISTERS_OFF);
        char first[WG_PATH_SIZE] = "";

        wg_rig_run_until(rig, 10600);
        wg_faults_add(rig->faults, (struct wg_fault){ "proc/100/@(mem|maps)",
                                                      .hook = note_first_read, .context = first });
        wg_rig_scrape_at(rig, 14000);
        assert_string_equal(first, "proc/100/maps");
        wg_assert_value(rig, 12, "process_backlog_packets pid=100 gpu=0000:05:00.0");
        wg_rig_free(rig);
    }
}

/* Job 7's memory goes bad in each way, while job 8 hangs. */
static void what_a_job_does_to_its_memory_costs_only_that_job(void **state)
{
    static const struct wg_sim_process jobs[] = {
        { .pid = 100, .first_job = 7, .work = { { WG_SIM_COMPUTE, BUSY } } },
        { .pid = 200, .first_job = 8, .work = { { WG_SIM_COMPUTE, BUSY, .stall = STALL } } },
    };
    static const struct wg_fault faults[] = {
        { "proc/100/mem", WG_FAULT_DENIED, EACCES },
        { "proc/100/mem", WG_FAULT_READ_ERROR, EIO },
        { "proc/100/pagemap", WG_FAULT_READ_ERROR, EINVAL },
        { "proc/100/maps", WG_FAULT_TRUNCATED },
        { "proc/100/@(mem|pagemap|maps)", .delay_ns = 400 * WG_MILLISECOND },
        { "proc/100/maps", WG_FAULT_EMPTY, .cpu_ns = 50 * WG_MILLISECOND },
    };
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(jobs) };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(faults); i++) {
        struct wg_rig *rig = rig_with_rings(&node, WG_REGISTERS_OFF);

        rig->races_happen = true;
        wg_text_format(rig->name, sizeof(rig->name), "fault %zu", i);
        wg_faults_add(rig->faults, faults[i]);
        for (uint64_t ms = 15000; ms <= 45000; ms += 5000) {
            wg_rig_scrape_at(rig, ms);
            wg_assert_absent(rig, "process_backlog_packets pid=100");
            wg_assert_value(rig, 12, "process_backlog_packets pid=200");
            wg_assert_value(rig, 1, "collector_up collector=rings");
            wg_assert_verdict(rig, "ok");
        }
        assert_summary(rig, "stalled", "job 8");
        wg_rig_free(rig);
    }
}

static void a_read_that_blocks_costs_only_that_job(void **state)
{
    static const char *const files[] = { "proc/200/mem", "proc/200/pagemap" };
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(two_jobs) };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(files); i++) {
        struct wg_rig *rig = rig_with_rings(&node, WG_REGISTERS_OFF);

        wg_rig_start_threads(rig);
        wg_rig_run_until(rig, 20000);
        wg_faults_add(rig->faults, (struct wg_fault){ files[i], .hook = wg_lockstep_block,
                                                      .context = rig->lockstep });
        wg_rig_scrape_at(rig, 25000);
        wg_assert_absent(rig, "process_backlog_packets pid=200");
        wg_assert_between(rig, 13, 15, "process_no_progress_seconds pid=100");

        wg_rig_scrape_at(rig, 45000);
        assert_summary(rig, "stalled", COLLECTIVE);
        wg_assert_value(rig, 1, "collector_up collector=rings");
        wg_assert_verdict(rig, "ok");

        wg_faults_clear(rig->faults);
        wg_lockstep_release(rig->lockstep);
        rig->due_ns = wg_sim_elapsed_ns(rig->sim);
        wg_rig_scrape_at(rig, 95000);
        wg_assert_value(rig, 0, "process_no_progress_seconds pid=200");
        wg_rig_free(rig);
    }
}

static void a_missing_right_is_said(void **state)
{
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(two_jobs) };
    struct wg_rig *rig = rig_with_rings(&node, WG_REGISTERS_OFF);

    (void)state;
    wg_faults_add(rig->faults, (struct wg_fault){ "proc/*/mem", WG_FAULT_DENIED, EACCES });
    wg_rig_scrape_at(rig, 30000);
    assert_summary(rig, "collector_down", "the jobs' memory may not be read");
    assert_summary(rig, "hangs_unseen", "cannot be seen");

    /* Yama would log each further attempt. */
    assert_in_range(wg_faults_hits(rig->faults), 2, 3);
    wg_rig_free(rig);
}

static void the_detector_of_reads_of_vram_works(void **state)
{
    struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(two_jobs) };
    struct wg_rig *rig = wg_rig_new(&node, NULL);
    struct wg_io *io = wg_sim_io(rig->sim);
    int mem = io->ops->open(io, "proc/100/mem");
    uint64_t word;

    (void)state;
    assert_int_equal(io->ops->pread(io, mem, &word, 8, UINT64_C(0x7e6000000000)), 8);
    assert_int_equal(wg_sim_vram_reads(rig->sim), 1);
    io->ops->close(io, mem);
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stall_is_seen_and_named_where_no_register_is),
        cmocka_unit_test(without_the_collector_no_memory_is_read_and_the_step_is_named),
        cmocka_unit_test(the_report_names_the_kernel_after_the_stall_and_no_metric_does),
        cmocka_unit_test(queues_without_a_slot_have_a_backlog),
        cmocka_unit_test(a_process_with_a_queue_that_is_not_found_has_no_values),
        cmocka_unit_test(counters_survive_queues_and_pids_that_come_and_go),
        cmocka_unit_test(once_any_queue_has_gone_the_search_comes_before_a_read),
        cmocka_unit_test(what_a_job_does_to_its_memory_costs_only_that_job),
        cmocka_unit_test(a_read_that_blocks_costs_only_that_job),
        cmocka_unit_test(a_missing_right_is_said),
        cmocka_unit_test(the_detector_of_reads_of_vram_works),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
