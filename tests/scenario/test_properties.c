/* What must hold in any history, tried on random ones. A failure names its seed; WG_SEED=N plays
 * that one alone, and WG_SEEDS=N plays so many, from there or from 1. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "tests/support/ledger.h"
#include "tests/support/restart.h"
#include "tests/support/truth.h"
#include "wavegauge/text.h"

#define USUAL_SEEDS 20
#define MOST_PROCESSES 10
#define HISTORY_MS 30000

/* Seeds that once failed are played too. */
static const uint64_t regular_seeds[] = { 34, 81, 177, 356, 506, 640, 704, 1018, 1651 };

static const struct {
    const char *cgroup, *id;
} workloads[] = {
    { "/system.slice/a.service", "a.service" },
    { "/system.slice/b.service", "b.service" },
    { "/system.slice/slurmstepd.scope/job_1/step_0", "1" },
};

struct dice {
    uint64_t state;
};

static unsigned below(struct dice *dice, unsigned bound)
{
    dice->state = wg_mix(dice->state + 1);
    return dice->state % bound;
}

static bool one_in(struct dice *dice, unsigned odds)
{
    return below(dice, odds) == 0;
}

static struct wg_sim_span any_span(struct dice *dice)
{
    struct wg_sim_span span = { .from_ms = below(dice, 12000) };

    span.for_ms = 100 + below(dice, 9000);
    span.every_ms = one_in(dice, 2) ? span.for_ms + 100 + below(dice, 9000) : 0;
    return span;
}

static struct wg_sim_span span_or_none(struct dice *dice, unsigned odds)
{
    return one_in(dice, odds) ? any_span(dice) : (struct wg_sim_span){ 0 };
}

static struct wg_sim_gpu any_gpu(struct dice *dice, enum wg_sim_kernel kernel)
{
    struct wg_sim_gpu gpu = { .busy = 0.5, .busy_swing = 0.4, .error_every_ms = 700 };

    while (!wg_sim_kernel_drives(kernel, gpu.chip))
        gpu.chip = one_in(dice, 3) ? WG_SIM_MI300X : WG_SIM_KAVERI + below(dice, WG_SIM_GC_12_1);
    if (gpu.chip == WG_SIM_MI300X)
        gpu.partitions = 1 << below(dice, 3);
    gpu.reset = span_or_none(dice, 4);
    gpu.throttled = span_or_none(dice, 2);
    gpu.no_register_file = one_in(dice, 8);
    gpu.uptime_ms = one_in(dice, 2) ? UINT32_MAX - below(dice, HISTORY_MS) : 0;
    return gpu;
}

static struct wg_sim_work any_work(struct dice *dice, const struct wg_sim_scenario *node,
                                   unsigned gpus)
{
    struct wg_sim_work work = { .kind = one_in(dice, 4) ? WG_SIM_SDMA : WG_SIM_COMPUTE };

    work.gpu = below(dice, gpus);
    work.partition = below(dice, WG_MAX(1, node->gpus[work.gpu].partitions));
    work.queues = 1 + below(dice, work.kind == WG_SIM_COMPUTE && one_in(dice, 4) ? 16 : 2);
    work.life = span_or_none(dice, 3);
    work.vram_bytes = below(dice, 20) * WG_SIM_MIB;
    work.load = below(dice, 30) / 100.0;
    work.swing = below(dice, 100) / 100.0;
    work.backlog_packets = below(dice, 100);
    work.packets_per_second = below(dice, 5000);
    work.stall = span_or_none(dice, 5);
    work.pm4 = one_in(dice, 6);
    work.gws = work.kind == WG_SIM_COMPUTE && work.queues == 1 && one_in(dice, 6);
    return work;
}

static struct wg_rig *start_history(struct dice *dice, uint64_t seed)
{
    struct wg_sim_process processes[MOST_PROCESSES] = { 0 };
    struct wg_sim_scenario node = { .kernel = below(dice, WG_SIM_KERNEL_COUNT) };
    struct wg_config config = wg_config_default();
    unsigned gpus = 1 + below(dice, 2);

    for (unsigned i = 0; i < gpus; i++)
        node.gpus[i] = any_gpu(dice, node.kernel);
    node.sched_policy = one_in(dice, 6) ? 2 : 0;
    node.hws_max_conc_proc = one_in(dice, 4) ? 2 : 0;

    node.processes = processes;
    node.process_count = 1 + below(dice, MOST_PROCESSES);
    for (struct wg_sim_process *process = processes; process < processes + node.process_count;
         process++) {
        process->pid = 100 + (process - processes);
        process->cgroup = workloads[below(dice, WG_ARRAY_LEN(workloads))].cgroup;
        process->life = span_or_none(dice, 2);
        process->evicted = span_or_none(dice, 5);
        process->faults_per_second = below(dice, 50);
        process->confined = one_in(dice, 2);
        process->xnack = one_in(dice, 8);
        for (unsigned i = 0, count = 1 + below(dice, 3); i < count; i++)
            process->work[i] = any_work(dice, &node, gpus);
    }

    config.registers = one_in(dice, 3) ? WG_REGISTERS_SAFE : WG_REGISTERS_ALL;
    config.process_limit = one_in(dice, 4) ? 2 : config.process_limit;
    config.workload_limit = one_in(dice, 4) ? 1 : config.workload_limit;

    struct wg_rig *rig = wg_rig_new(&node, &config);
    wg_text_format(rig->name, sizeof(rig->name), "seed %" PRIu64, seed);
    return rig;
}

static void play_seed(void (*play)(struct wg_rig *rig, struct dice *dice), uint64_t seed)
{
    struct dice dice = { seed << 32 };
    struct wg_rig *rig = start_history(&dice, seed);

    play(rig, &dice);
    wg_rig_free(rig);
}

static void for_each_seed(void (*play)(struct wg_rig *rig, struct dice *dice))
{
    const char *from = getenv("WG_SEED"), *many = getenv("WG_SEEDS");
    uint64_t first = from ? strtoull(from, NULL, 10) : 1;
    uint64_t count = many ? strtoull(many, NULL, 10) : from ? 1 : USUAL_SEEDS;

    for (uint64_t seed = first; seed < first + count; seed++)
        play_seed(play, seed);
    for (size_t i = 0; !from && !many && i < WG_ARRAY_LEN(regular_seeds); i++)
        play_seed(play, regular_seeds[i]);
}

/* A pid that lives again is another process, whose counters start anew. */
static bool may_start_anew(const struct wg_rig *rig, const struct wg_series *series)
{
    uint32_t pid = strtoul(wg_series_label(series, "pid"), NULL, 10);

    return pid != 0 && wg_sim_process_at(rig->sim, pid - 100)->life.every_ms != 0;
}

/* The highest value that each counter has had, even before a gap in its series. */
static void check_counters(const struct wg_rig *rig, json_t *highest)
{
    const struct wg_scrape *scrape = &rig->scrape;

    for (const struct wg_series *series = scrape->series; series < scrape->series + scrape->count;
         series++) {
        if (!wg_series_is_counter(series) || may_start_anew(rig, series))
            continue;

        const char *key = wg_series_describe(series);
        double before = fmax(wg_number_or_nan(json_object_get(highest, key)), 0);
        if (series->value < before)
            fail_msg("%s at %" PRIu64 " ms: %s fell from %.12g to %.12g", rig->name,
                     wg_rig_now_ms(rig), key, before, series->value);
        if (series->value > before)
            json_object_set_new(highest, key, json_real(series->value));
    }
}

static void play_undisturbed(struct wg_rig *rig, struct dice *dice)
{
    json_t *highest = json_object();

    for (uint64_t ms = 1 + below(dice, 2000); ms < HISTORY_MS; ms += 1 + below(dice, 4000)) {
        wg_rig_run_until(rig, ms);
        wg_assert_truth(rig);
        check_counters(rig, highest);
    }
    assert_true(json_object_size(highest) > 0);
    json_decref(highest);
}

static void test_random_histories_are_served_truly(void **state)
{
    (void)state;
    for_each_seed(play_undisturbed);
}

static struct wg_fault any_fault(struct dice *dice)
{
    static const char *const patterns[] = {
        "*",
        "*/kfd/proc*",
        "*/queues*",
        "*/queues/1/*",
        "*/proc/101/*",
        "*/cu_occupancy",
        "*/sdma_*",
        "*/vram_*",
        "*/evicted_ms",
        "*/amdgpu_regs2",
        "*/rls",
        "*/mqds",
        "*/topology/*",
        "*/gpu_metrics",
        "*/ras/*",
        "proc/*",
        "dev/*",
    };
    static const enum wg_fault_kind kinds[] = { WG_FAULT_READ_ERROR, WG_FAULT_DENIED,
                                                WG_FAULT_EMPTY, WG_FAULT_TRUNCATED,
                                                WG_FAULT_OVERSIZED };
    struct wg_fault fault = { patterns[below(dice, WG_ARRAY_LEN(patterns))], .error = EIO };

    fault.kind = kinds[below(dice, WG_ARRAY_LEN(kinds))];
    return fault;
}

static void play_with_faults(struct wg_rig *rig, struct dice *dice)
{
    json_t *highest = json_object();

    /* Every read takes a little time, so that the node also changes in the middle of runs. */
    rig->races_happen = true;
    for (uint64_t ms = 0; ms < HISTORY_MS; ms += 1 + below(dice, 3000)) {
        struct wg_fault fault = any_fault(dice);

        wg_faults_clear(rig->faults);
        if (one_in(dice, 2))
            wg_faults_add(rig->faults, fault);
        wg_faults_add(rig->faults, (struct wg_fault){ "*", .delay_ns = below(dice, 100000) });

        wg_rig_scrape_at(rig, ms);
        check_counters(rig, highest);
        wg_assert_sums(rig);
    }
    json_decref(highest);
}

static void test_counters_never_fall_and_sums_hold_under_faults(void **state)
{
    (void)state;
    for_each_seed(play_with_faults);
}

static size_t bills_held;

static bool hides_owners(const struct wg_fault *fault)
{
    return fnmatch(fault->pattern, "proc/101/cgroup", 0) == 0;
}

static void play_with_restarts(struct wg_rig *rig, struct dice *dice)
{
    const char *ids[MOST_PROCESSES] = { 0 };

    for (size_t i = 0; i < wg_sim_process_count(rig->sim); i++)
        for (size_t j = 0; j < WG_ARRAY_LEN(workloads); j++)
            if (strcmp(wg_sim_process_at(rig->sim, i)->cgroup, workloads[j].cgroup) == 0)
                ids[i] = workloads[j].id;

    struct wg_ledger *ledger = wg_ledger_new(rig, ids);
    unsigned restart_second = 8 + below(dice, 16), spoilt_seconds = 0;

    for (unsigned second = 0; wg_rig_now_ms(rig) < HISTORY_MS + 6000; second++) {
        if (second == restart_second || one_in(dice, 40)) {
            wg_rig_restart(rig, below(dice, 3000));
            wg_ledger_note_restart(ledger);
        }
        if (spoilt_seconds == 0 && one_in(dice, 12)) {
            struct wg_fault fault = any_fault(dice);

            wg_faults_add(rig->faults, fault);
            spoilt_seconds = 1 + below(dice, 4);
            if (hides_owners(&fault))
                wg_ledger_note_owners_hidden(ledger);
        }

        wg_rig_scrape_at(rig, wg_rig_now_ms(rig) + 1000);
        wg_ledger_enter(ledger, spoilt_seconds == 0);
        if (spoilt_seconds > 0 && --spoilt_seconds == 0)
            wg_faults_clear(rig->faults);
    }
    bills_held += wg_ledger_close(ledger);
    wg_ledger_free(ledger);
}

static void test_bills_are_true_through_gaps_faults_and_restarts(void **state)
{
    (void)state;
    for_each_seed(play_with_restarts);
    assert_true(bills_held > 0 || getenv("WG_SEED"));
}

struct onlooker {
    struct wg_rig *rig;
    struct dice *dice;
    unsigned looks;
};

/* Every process of the node has lived equally long, so one scan gives them all the same count. */
static void assert_scan_is_whole(struct wg_rig *rig)
{
    const struct wg_scrape *scrape = wg_rig_scrape(rig);
    size_t count = wg_scrape_count(scrape, "process_page_faults_total");
    double first = wg_scrape_value(scrape, "process_page_faults_total pid=100");

    assert_true(count == 0 || count == wg_sim_process_count(rig->sim));
    for (size_t i = 0; i < count; i++)
        wg_assert_value(rig, first, "process_page_faults_total pid=%zu", 100 + i);
    if (wg_scrape_find(scrape, "hqd_slots_occupied"))
        wg_assert_value(rig, 24, "hqd_slots_occupied");
    wg_assert_sums(rig);
}

static void look_now_and_then(void *context, const char *path)
{
    struct onlooker *onlooker = context;

    (void)path;
    if (onlooker->rig->step_count > 1 && one_in(onlooker->dice, 150)) {
        assert_scan_is_whole(onlooker->rig);
        onlooker->looks++;
    }
}

static void test_a_run_is_seen_whole_or_not_at_all(void **state)
{
    static const struct wg_sim_process alike[] = {
        { 100, .copies = 12, .faults_per_second = 1000,
          .work = { { WG_SIM_COMPUTE, .queues = 2, .load = 0.02, .swing = 0.5 } } },
    };
    const struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210 } }, WG_SIM_PROCESSES(alike) };
    struct dice dice = { 1 };
    struct onlooker onlooker = { wg_rig_new(&node, NULL), &dice };
    struct wg_rig *rig = onlooker.rig;

    /* First the server looks in the middle of runs. */
    (void)state;
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*", .hook = look_now_and_then, .context = &onlooker });
    wg_rig_run_until(rig, 20000);
    assert_true(onlooker.looks > 20);

    /* Then it stays away until a ring has overflowed. */
    wg_faults_clear(rig->faults);
    rig->server_stalls = true;
    for (uint64_t away_ms = 50000; wg_scrape_sum(&rig->scrape, "collector_dropped_runs_total") == 0;
         away_ms *= 2) {
        assert_true(away_ms < 1000000);
        wg_rig_run_until(rig, wg_rig_now_ms(rig) + away_ms);
        assert_scan_is_whole(rig);
    }

    rig->server_stalls = false;
    wg_rig_run_until(rig, wg_rig_now_ms(rig) + 32000);
    assert_scan_is_whole(rig);
    wg_assert_truth(rig);
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_histories_are_served_truly),
        cmocka_unit_test(test_counters_never_fall_and_sums_hold_under_faults),
        cmocka_unit_test(test_bills_are_true_through_gaps_faults_and_restarts),
        cmocka_unit_test(test_a_run_is_seen_whole_or_not_at_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
