/* The simulator itself: its tree behaves like a file system, and its bytes are the kernel's. */
#include <errno.h>
#include <string.h>

#include "sim/simulator.h"
#include "tests/support/fixture.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define KFD "sys/class/kfd/kfd"

struct walk {
    struct wg_io *io;
    const char *directory;
    size_t *files;
    uint64_t *digest;
};

static int walk_entry(void *context, const struct wg_io_entry *entry)
{
    struct walk walk = *(struct walk *)context;
    struct wg_io *io = walk.io;
    struct wg_io_stat stat;
    char path[WG_PATH_SIZE];
    char content[4096];

    wg_text_format(path, sizeof(path), "%s%s%s", walk.directory, *walk.directory ? "/" : "",
                   entry->name);
    if (io->ops->stat(io, path, &stat) < 0)
        fail_msg("%s is listed, but cannot be found", path);

    int r = io->ops->readlink(io, path, content, sizeof(content));
    if (r == 0)
        return 0;
    assert_int_equal(r, -EINVAL);
    assert_int_equal(stat.inode, entry->inode);

    walk.directory = path;
    r = io->ops->list(io, path, walk_entry, &walk);
    if (r == 0)
        return 0;
    assert_int_equal(r, -ENOTDIR);

    int handle = io->ops->open(io, path);
    ssize_t size = handle < 0 ? 0 : io->ops->pread(io, handle, content, sizeof(content), 0);
    for (ssize_t i = 0; i < size; i++)
        *walk.digest = *walk.digest * 31 + (unsigned char)content[i];
    if (handle >= 0)
        io->ops->close(io, handle);
    ++*walk.files;
    return 0;
}

static void walk_directory(struct walk walk)
{
    assert_int_equal(walk.io->ops->list(walk.io, walk.directory, walk_entry, &walk), 0);
}

static struct wg_sim *start(const struct wg_sim_scenario *scenario, uint64_t at_ms)
{
    struct wg_sim *sim = NULL;

    assert_int_equal(wg_sim_new(scenario, WG_SIM_VIRTUAL_TIME, &sim), 0);
    wg_sim_advance(sim, at_ms * WG_MILLISECOND);
    return sim;
}

static uint64_t digest_of(struct wg_sim *sim)
{
    size_t files = 0;
    uint64_t digest = 0;

    walk_directory((struct walk){ wg_sim_io(sim), "", &files, &digest });
    assert_true(files > 0);
    assert_int_equal(wg_sim_open_handles(sim), 0);
    return digest;
}

static void test_all_that_is_listed_can_be_found(void **state)
{
    const struct wg_sim_scenario *scenario;

    (void)state;
    for (size_t i = 0; (scenario = wg_sim_scenario_at(i)); i++) {
        struct wg_sim *sim = start(scenario, 13000);

        if (wg_sim_process_count(sim) < 64)
            digest_of(sim);
        wg_io_free(wg_sim_io(sim));
    }
}

static void test_content_depends_on_the_time_alone(void **state)
{
    struct wg_sim *visited = start(wg_sim_scenario_find("demo"), 1000);
    struct wg_sim *fresh = start(wg_sim_scenario_find("demo"), 30000);

    (void)state;
    uint64_t earlier = digest_of(visited);
    wg_sim_advance(visited, 29 * WG_SECOND);
    assert_int_equal(digest_of(visited), digest_of(fresh));
    assert_int_not_equal(digest_of(visited), earlier);
    wg_io_free(wg_sim_io(visited));
    wg_io_free(wg_sim_io(fresh));
}

static void test_a_file_of_a_reused_pid_stays_gone(void **state)
{
    struct wg_sim *sim = start(wg_sim_scenario_find("churn"), 0);
    struct wg_io *io = wg_sim_io(sim);
    struct wg_io_stat before;
    struct wg_io_stat after;
    char text[16];

    (void)state;
    int handle = io->ops->open(io, KFD "/proc/7100/queues/0/type");
    assert_int_equal(io->ops->pread(io, handle, text, sizeof(text), 0), 1);
    assert_int_equal(io->ops->stat(io, KFD "/proc/7100", &before), 0);

    wg_sim_advance(sim, 2600 * WG_MILLISECOND);
    assert_int_equal(io->ops->stat(io, KFD "/proc/7100", &after), 0);
    assert_int_not_equal(before.inode, after.inode);
    assert_int_equal(io->ops->pread(io, handle, text, sizeof(text), 0), -ENODEV);
    wg_io_free(io);
}

static void test_sensor_reads_keep_a_gpu_awake_or_wake_it(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        struct wg_sim_scenario scenario = { .kernel = kernel,
                                            .gpus = { { WG_SIM_NAVI21, .can_suspend = true } } };
        struct wg_sim *sim = start(&scenario, 0);
        const char *device = "sys/bus/pci/devices/0000:05:00.0";
        uint64_t busy;

        for (int i = 0; i < 5; i++) {
            assert_int_equal(wg_read_u64(wg_sim_io(sim), NULL, device, "gpu_busy_percent", &busy),
                             0);
            wg_sim_advance(sim, 4 * WG_SECOND);
            assert_false(wg_sim_gpu_truth(sim, 0).suspended);
        }
        wg_sim_advance(sim, WG_SECOND);
        assert_true(wg_sim_gpu_truth(sim, 0).suspended);

        bool refuses = kernel == WG_SIM_LINUX_7_3;
        assert_int_equal(wg_read_u64(wg_sim_io(sim), NULL, device, "gpu_busy_percent", &busy),
                         refuses ? -EBUSY : 0);
        assert_int_equal(wg_sim_gpu_truth(sim, 0).suspended, refuses);
        assert_int_equal(wg_sim_gpu_truth(sim, 0).wakeups, !refuses);
        wg_io_free(wg_sim_io(sim));
    }
}

static void test_an_impossible_node_is_refused(void **state)
{
    static const struct wg_sim_process stray[] = { { 1, .work = { { WG_SIM_COMPUTE, 1 } } } };
    static const struct wg_sim_scenario impossible[] = {
        { .kernel = WG_SIM_LINUX_6_1, .gpus = { { WG_SIM_MI300X } } },
        { .gpus = { { WG_SIM_MI300X, .partitions = 3 } } },
        { .gpus = { { WG_SIM_MI300X, .metrics_revision = 2 } } },
        { .gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(stray) },
    };
    struct wg_sim *sim;

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(impossible); i++)
        assert_int_equal(wg_sim_new(&impossible[i], WG_SIM_VIRTUAL_TIME, &sim), -EINVAL);
}

/* The next block's heading, and the address with which its data starts. */
static bool next_compute_block(struct wg_span *rest, char *ret, size_t size)
{
    struct wg_span heading;
    struct wg_span data;

    while (wg_span_next_line(rest, &heading)) {
        if (!memmem(heading.data, heading.size, "Inst", 4) || !wg_span_next_line(rest, &data))
            continue;
        wg_text_format(ret, size, "%.*s|%.13s|%zu", (int)heading.size, heading.data, data.data,
                       data.size);
        return true;
    }
    return false;
}

static void test_hqds_has_the_blocks_of_a_captured_mi308x(void **state)
{
    struct wg_sim_scenario scenario = { .kernel = WG_SIM_LINUX_6_12 };
    struct wg_buffer captured = { 0 };
    struct wg_buffer simulated = { 0 };
    char expected[96];
    char actual[96];
    size_t blocks = 0;

    (void)state;
    wg_reference_read("captures/debugfs/kfd/hqds-mi308x-after.txt", &captured);
    for (size_t i = 0; i < 8; i++)
        scenario.gpus[i].chip = WG_SIM_MI308X;
    struct wg_io *io = wg_sim_io(start(&scenario, 0));
    assert_int_equal(wg_read_all(io, "sys/kernel/debug/kfd", "hqds", 1 << 22, &simulated), 0);

    struct wg_span theirs = wg_buffer_span(&captured);
    struct wg_span ours = wg_buffer_span(&simulated);
    for (; next_compute_block(&theirs, expected, sizeof(expected)); blocks++) {
        assert_true(next_compute_block(&ours, actual, sizeof(actual)));
        assert_string_equal(actual, expected);
    }
    assert_int_equal(blocks, 800);
    wg_buffer_free(&captured);
    wg_buffer_free(&simulated);
    wg_io_free(io);
}

static void test_the_manual_lists_every_scenario(void **state)
{
    struct wg_buffer page = { 0 };
    const struct wg_sim_scenario *scenario;
    struct wg_io *io;

    (void)state;
    assert_int_equal(wg_io_live_new(WG_SOURCE_DIR, &io), 0);
    assert_int_equal(wg_read_all(io, "docs/development", "simulator.md", 1 << 16, &page), 0);
    for (size_t i = 0; (scenario = wg_sim_scenario_at(i)); i++) {
        char quoted[64];

        wg_text_format(quoted, sizeof(quoted), "`%s`", scenario->name);
        if (!strstr(page.data, quoted))
            fail_msg("the simulator's page lacks %s", quoted);
    }
    wg_buffer_free(&page);
    wg_io_free(io);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_that_is_listed_can_be_found),
        cmocka_unit_test(test_content_depends_on_the_time_alone),
        cmocka_unit_test(test_a_file_of_a_reused_pid_stays_gone),
        cmocka_unit_test(test_sensor_reads_keep_a_gpu_awake_or_wake_it),
        cmocka_unit_test(test_an_impossible_node_is_refused),
        cmocka_unit_test(test_hqds_has_the_blocks_of_a_captured_mi308x),
        cmocka_unit_test(test_the_manual_lists_every_scenario),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
