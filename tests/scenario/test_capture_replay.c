/* A dump of a capture says what a dump of the node said at that moment. */
#include "tests/support/captured.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>

#include "cli/one_shot.h"
#include "daemon/export/exposition.h"
#include "hw/io/capture/capture.h"
#include "sim/simulator.h"
#include "tests/support/scrape.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

/* During the resets, evictions, stalls and oversubscription of the named scenarios. */
#define MOMENT_NS (12 * WG_SECOND)

#define FEWEST_SERIES_OF_A_GPU 50

static const char *const scrubbed_labels[] = {
    "comm", "user",     "workload_id", "pod_namespace", "pod_name", "unique_id", "serial",
    "hive", "job_name", "account",     "queue",         "array_id", "alias",     "container_name",
};

/* Each series as a line, sorted. */
struct dump {
    char **lines;
    size_t count;
};

/* A back end whose clocks stand still, so that a slow machine cannot change a value. */
struct frozen {
    struct wg_io_wrapper wrapper;
    uint64_t now_ns;
};

static uint64_t frozen_clock_ns(struct wg_io *io, enum wg_io_clock clock)
{
    return clock == WG_CLOCK_THREAD_CPU ? 0 : ((struct frozen *)io)->now_ns;
}

static struct wg_io *freeze(struct frozen *frozen, struct wg_io *inner)
{
    wg_io_wrapper_init(&frozen->wrapper, inner);
    frozen->wrapper.ops.clock_ns = frozen_clock_ns;
    return &frozen->wrapper.io;
}

static bool is_scrubbed(const char *label)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(scrubbed_labels); i++) {
        if (strcmp(label, scrubbed_labels[i]) == 0)
            return true;
    }
    return false;
}

static char *describe(const struct wg_series *series)
{
    struct wg_buffer line = { 0 };

    wg_buffer_printf(&line, "%s", series->name);
    for (size_t i = 0; i < series->label_count; i++) {
        const char *name = series->labels[i].name, *value = series->labels[i].value;

        wg_buffer_printf(&line, " %s=%s", name, *value && is_scrubbed(name) ? "*" : value);
    }
    wg_buffer_printf(&line, " %.17g", series->value);
    return line.data;
}

static int compare_lines(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static struct dump take_dump(struct wg_io *io, const struct wg_config *config)
{
    WG_CLEANUP(wg_scrape_free) struct wg_scrape scrape = { 0 };
    struct wg_one_shot one_shot = { 0 };

    assert_int_equal(wg_one_shot_take(&one_shot, io, config), 0);
    assert_int_equal(wg_exposition_write(one_shot.output, WG_EXPOSITION_TEXT, &scrape.text), 0);
    wg_one_shot_release(&one_shot);
    wg_scrape_parse(&scrape);

    struct dump dump = { .lines = calloc(scrape.count + 1, sizeof(*dump.lines)) };
    if (!dump.lines)
        abort();
    for (size_t i = 0; i < scrape.count; i++)
        dump.lines[dump.count++] = describe(&scrape.series[i]);
    qsort(dump.lines, dump.count, sizeof(*dump.lines), compare_lines);
    return dump;
}

static void free_dump(struct dump *dump)
{
    for (size_t i = 0; i < dump->count; i++)
        free(dump->lines[i]);
    free(dump->lines);
}

/* Returns how many series there were. */
static size_t check_round_trip(struct wg_fixture *fixture, struct wg_io *node, const char *name,
                               const struct wg_config *config)
{
    struct frozen frozen = { .now_ns = wg_io_now(node) };
    struct wg_io *recorder = NULL;

    assert_int_equal(wg_recorder_new(freeze(&frozen, node), &recorder), 0);
    WG_CLEANUP(free_dump) struct dump original = take_dump(recorder, config);

    struct wg_io *replay = wg_captured_replay(recorder, fixture, "capture");
    WG_CLEANUP(free_dump) struct dump replayed = take_dump(freeze(&frozen, replay), config);
    wg_io_free(replay);
    wg_fixture_remove(fixture, "capture");

    for (size_t i = 0; i < WG_MAX(original.count, replayed.count); i++) {
        const char *expected = i < original.count ? original.lines[i] : "nothing more";
        const char *found = i < replayed.count ? replayed.lines[i] : "nothing more";

        if (strcmp(expected, found) != 0)
            fail_msg("%s:\n  node:   %s\n  replay: %s", name, expected, found);
    }
    return original.count;
}

static void check_scenario(struct wg_fixture *fixture, const struct wg_sim_scenario *scenario,
                           const struct wg_config *config)
{
    struct wg_sim *sim = NULL;

    assert_int_equal(wg_sim_new(scenario, WG_SIM_VIRTUAL_TIME, &sim), 0);
    wg_sim_advance(sim, MOMENT_NS);
    size_t series = check_round_trip(fixture, wg_sim_io(sim), scenario->name, config);
    assert_true(series > (scenario->gpus[0].chip ? FEWEST_SERIES_OF_A_GPU : 0));
    wg_io_free(wg_sim_io(sim));
}

static void test_every_named_scenario(void **state)
{
    const struct wg_config config = wg_config_default();

    for (size_t i = 0; wg_sim_scenario_at(i); i++)
        check_scenario(*state, wg_sim_scenario_at(i), &config);
}

/* Between them these use both bank ioctls, the wave registers, and all three KFD dumps. */
static void test_every_source_of_registers(void **state)
{
    static const struct wg_sim_process job[] = {
        { 4100, .uid = 1000, .first_job = 7,
          .work = { { WG_SIM_COMPUTE, .queues = 3, .load = 0.1, .backlog_packets = 9,
                      .packets_per_second = 50, .vram_bytes = WG_SIM_GIB } } },
    };
    static const struct wg_sim_scenario scenarios[] = {
        { "the old ioctl", .kernel = WG_SIM_LINUX_6_1, .gpus = { { WG_SIM_MI210 } } },
        { "hqds", .gpus = { { WG_SIM_MI300X, .no_register_file = true } } },
        { "hqds of gfx8", .gpus = { { WG_SIM_POLARIS10, .no_register_file = true } } },
        { "hqds of gfx7", .gpus = { { WG_SIM_KAVERI, .no_register_file = true } } },
        { "wave registers", .kernel = WG_SIM_LINUX_6_12, .gpus = { { WG_SIM_NAVI21 } } },
        { "mqds", .gpus = { { WG_SIM_NAVI31 } } },
        { "no debugfs", .no_debugfs = true, .gpus = { { WG_SIM_MI300X } } },
    };
    struct wg_config config = wg_config_default();

    config.registers = WG_REGISTERS_ALL;
    for (size_t i = 0; i < WG_ARRAY_LEN(scenarios); i++) {
        struct wg_sim_scenario scenario = scenarios[i];

        scenario.processes = job;
        scenario.process_count = WG_ARRAY_LEN(job);
        check_scenario(*state, &scenario, &config);
    }
}

static void test_queues_from_memory(void **state)
{
    static const char *const names[] = { "cloud-guest", "mes", "oversubscription", "cpx" };
    struct wg_config config = wg_config_default();

    config.enabled[WG_COLLECTOR_RINGS] = true;
    for (size_t i = 0; i < WG_ARRAY_LEN(names); i++)
        check_scenario(*state, wg_sim_scenario_find(names[i]), &config);
}

static unsigned refused_bystanders;

static int list_or_refuse(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct wg_io *inner = ((struct wg_io_wrapper *)io)->inner;
    struct wg_span rest = wg_span_of(path);
    uint64_t pid;

    if (wg_span_skip(&rest, "proc/") && wg_span_take_u64(&rest, &pid) == 0 &&
        pid <= refused_bystanders)
        return -EACCES;
    return inner->ops->list(inner, path, visit, context);
}

/* Bystanders are left out of a capture, but how many were refused decides a collector's status. */
static void test_a_few_refused_processes_and_many(void **state)
{
    enum {
        BYSTANDERS = 40,
        CLIENTS = 20
    };
    static const unsigned counts[] = { 1, 5, 6, BYSTANDERS };
    const struct wg_config config = wg_config_default();
    struct wg_fixture *fixture = *state;
    struct wg_io_wrapper node;

    wg_fixture_link(fixture, "sys/bus/pci/drivers/habanalabs/0000:05:00.0", "nowhere");
    for (unsigned pid = 1; pid <= BYSTANDERS + CLIENTS; pid++) {
        char path[32];

        wg_text_format(path, sizeof(path), "proc/%u/fd/3", pid);
        wg_fixture_link(fixture, path, pid <= BYSTANDERS ? "/dev/null" : "/dev/accel/accel0");
    }

    wg_io_wrapper_init(&node, fixture->io);
    node.ops.list = list_or_refuse;
    for (size_t i = 0; i < WG_ARRAY_LEN(counts); i++) {
        refused_bystanders = counts[i];
        check_round_trip(fixture, &node.io, "refusals", &config);
    }
}

/* Unlike the simulator's, these trees have the links and the padding of a real sysfs. */
static void test_trees_from_hardware(void **state)
{
    static const char *const hosts[] = { "phoenix-apu", "rx7800xt-rdna3", "mi308x-cpx-x8" };
    const struct wg_config config = wg_config_default();
    struct wg_fixture *fixture = *state;

    for (size_t i = 0; i < WG_ARRAY_LEN(hosts); i++) {
        wg_fixture_unpack(fixture, hosts[i]);
        assert_true(check_round_trip(fixture, fixture->io, hosts[i], &config) >
                    FEWEST_SERIES_OF_A_GPU);
        wg_fixture_remove(fixture, "sys");
    }
}

/* The crowded scenarios make 100,000 files, for which a disk is slow. */
static int setup_in_memory(void **state)
{
    struct statvfs room;

    if (statvfs("/dev/shm", &room) < 0 || room.f_bavail * room.f_frsize < WG_SIM_GIB)
        return wg_fixture_setup(state);

    struct wg_fixture *fixture = *state = calloc(1, sizeof(*fixture));
    if (!fixture)
        return -1;
    wg_text_copy(fixture->root, sizeof(fixture->root), "/dev/shm/wavegauge-test-XXXXXX");
    return mkdtemp(fixture->root) ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_every_named_scenario, setup_in_memory,
                                        wg_fixture_teardown),
        WG_FIXTURE_TEST(test_every_source_of_registers),
        WG_FIXTURE_TEST(test_queues_from_memory),
        WG_FIXTURE_TEST(test_a_few_refused_processes_and_many),
        WG_FIXTURE_TEST(test_trees_from_hardware),
    };

    wg_log_setup(WG_LOG_ERROR);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
