/* DRM clients. The files under captures/ are from hardware; the trees are made up. */
#include "tests/support/solo.h"

#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/amdgpu/fdinfo.h"
#include "hw/gfx/generation.h"
#include "wavegauge/text.h"

#define PCI "0000:05:00.0"
#define CLIENT(id) "drm-driver:\tamdgpu\ndrm-pdev:\t" PCI "\ndrm-client-id:\t" #id "\n"
#define DRAWS "drm-memory-vram:\t4096 KiB\ndrm-engine-gfx:\t700 ns\n"
#define PAGE_TABLE_ONLY "drm-memory-vram:\t12 KiB\n"
#define RENDER "/dev/dri/renderD128"
#define SECOND_PARTITION "/dev/dri/renderD129"

/* A tree with one GPU of two partitions, behind a back end that counts and refuses. */
struct bench {
    struct wg_io_wrapper wrapper;
    struct wg_fixture *fixture;
    struct wg_solo *solo;
    const char *refused_directory;
    size_t links_read;
    size_t fdinfo_opens;
};

static int list_or_refuse(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct bench *bench = (struct bench *)io;

    if (bench->refused_directory && strcmp(path, bench->refused_directory) == 0)
        return -EACCES;
    return bench->wrapper.inner->ops->list(bench->wrapper.inner, path, visit, context);
}

static int count_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    struct bench *bench = (struct bench *)io;

    bench->links_read++;
    return bench->wrapper.inner->ops->readlink(bench->wrapper.inner, path, ret, size);
}

static int count_open(struct wg_io *io, const char *path)
{
    struct bench *bench = (struct bench *)io;

    bench->fdinfo_opens += strstr(path, "/fdinfo/") != NULL;
    return bench->wrapper.inner->ops->open(bench->wrapper.inner, path);
}

static int setup(void **state)
{
    struct bench *bench = calloc(1, sizeof(*bench));

    *state = bench;
    if (!bench || wg_fixture_setup((void **)&bench->fixture) < 0)
        return -1;
    wg_io_wrapper_init(&bench->wrapper, bench->fixture->io);
    bench->wrapper.ops.list = list_or_refuse;
    bench->wrapper.ops.readlink = count_readlink;
    bench->wrapper.ops.open = count_open;

    bench->solo = wg_solo_new(&wg_fdinfo_task, &bench->wrapper.io);
    struct wg_device *device = &wg_solo_add_gpu(bench->solo, WG_VENDOR_AMD, PCI)->device;
    device->partition_count = 2;
    device->partitions[0] = (struct wg_record_partition){ .render_minor = 128 };
    device->partitions[1] = (struct wg_record_partition){ .render_minor = 129, .partition = 1 };
    return 0;
}

static int teardown(void **state)
{
    struct bench *bench = *state;

    wg_solo_free(bench->solo);
    int result = wg_fixture_teardown((void **)&bench->fixture);
    free(bench);
    return result;
}

static void add_process(struct bench *bench, unsigned pid, const char *comm, unsigned start_ticks)
{
    char path[64], text[128];

    wg_text_format(path, sizeof(path), "proc/%u/stat", pid);
    wg_text_format(text, sizeof(text), "%u (%s) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 %u 0 0\n",
                   pid, comm, start_ticks);
    wg_fixture_write(bench->fixture, path, text);
}

static void add_descriptor(struct bench *bench, unsigned pid, unsigned fd, const char *target,
                           const char *fdinfo)
{
    char path[64];

    wg_text_format(path, sizeof(path), "proc/%u/fd/%u", pid, fd);
    wg_fixture_link(bench->fixture, path, target);
    wg_text_format(path, sizeof(path), "proc/%u/fdinfo/%u", pid, fd);
    if (fdinfo)
        wg_fixture_write(bench->fixture, path, fdinfo);
}

/* Runs the collector, and compares its clients with a list of "pid:client@partition". */
static void expect_clients(struct bench *bench, const char *expected)
{
    const struct wg_solo *solo = bench->solo;
    char found[256] = "";
    uint32_t pid = 0;

    wg_solo_run(bench->solo);
    for (size_t i = 0; i < solo->count; i++) {
        const struct wg_record *record = &solo->records[i];
        size_t used = strlen(found);

        if (record->type == WG_RECORD_PROCESS)
            pid = record->process.pid;
        if (record->type == WG_RECORD_CLIENT)
            wg_text_format(found + used, sizeof(found) - used, "%s%u:%u@%u", used ? " " : "", pid,
                           (unsigned)record->client.client_id, record->client.partition);
    }
    assert_string_equal(found, expected);
}

static void test_every_captured_file_gives_its_values(void **state)
{
    static const struct {
        const char *file;
        const char *pci;
        struct wg_record_client client;
    } captures[] = {
        { "legacy-keys", "0000:08:00.0", { 217, 2117632, { [WG_ENGINE_GFX] = 107322799 }, 32784 } },
        { "amd-keys-no-engines", "0000:83:00.0", { 1203108, 77824, { 0 }, 32771 } },
        { "common-keys-compute",
          "0000:04:00.0",
          { 4, 45633536, { [WG_ENGINE_COMPUTE] = 46464671 }, 32771 } },
        { "common-keys-all-pools",
          "0000:04:00.0",
          { 30, 158789632, { [WG_ENGINE_GFX] = 19291217545 }, 32785 } },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(captures); i++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
        const struct wg_record_client *expected = &captures[i].client;
        char path[WG_PATH_SIZE];
        struct wg_fdinfo info;

        wg_text_format(path, sizeof(path), "captures/fdinfo/%s.txt", captures[i].file);
        wg_reference_read(path, &text);
        assert_int_equal(wg_fdinfo_parse(wg_buffer_span(&text), &info), 0);
        assert_string_equal(info.pci, captures[i].pci);
        assert_int_equal(info.client.client_id, expected->client_id);
        assert_int_equal(info.client.pasid, expected->pasid);
        assert_int_equal(info.client.vram_bytes, expected->vram_bytes);
        assert_memory_equal(info.client.engine_ns, expected->engine_ns,
                            sizeof(expected->engine_ns));
    }
}

static void test_a_bad_figure_is_unknown_and_costs_no_other(void **state)
{
    static const struct {
        const char *text;
        uint64_t vram_bytes;
        uint64_t encode_ns;
    } cases[] = {
        { CLIENT(1) "drm-resident-vram:\t3 MiB\ndrm-memory-vram:\t3072 KiB\n", 3 << 20, 0 },
        { CLIENT(1) "drm-resident-vram:\t512\n", 512, 0 },
        { CLIENT(1) "drm-resident-vram:\t18446744073709547520\n", WG_UNKNOWN, 0 },
        { CLIENT(1) "drm-memory-vram:\t40", WG_UNKNOWN, 0 },
        { CLIENT(1) "drm-memory-vram:\t4 GiB\ndrm-engine-enc:\t5 ns\n", WG_UNKNOWN, 5 },
        { CLIENT(1) "drm-engine-enc:\t5 ns\ndrm-engine-enc_1:\t6 ns\n", WG_UNKNOWN, 11 },
        { CLIENT(1) "drm-memory-vram:\t1 KiB\ndrm-engine-enc:\t12", 1024, WG_UNKNOWN },
        { CLIENT(1) "drm-engine-enc:\t-1 ns\ndrm-engine-enc:\t5 ns\n", WG_UNKNOWN, WG_UNKNOWN },
    };
    struct wg_fdinfo info;

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        assert_int_equal(wg_fdinfo_parse(wg_span_of(cases[i].text), &info), 0);
        assert_int_equal(info.client.vram_bytes, cases[i].vram_bytes);
        assert_int_equal(info.client.engine_ns[WG_ENGINE_ENCODE], cases[i].encode_ns);
    }
    static const struct {
        const char *text;
        uint64_t gtt_bytes;
    } gtt_cases[] = {
        { CLIENT(1) "drm-memory-gtt: \t16777216 KiB\n", UINT64_C(1) << 34 },
        { CLIENT(1) "drm-resident-gtt:\t3 MiB\ndrm-memory-gtt: \t1 KiB\n", 3 << 20 },
        { CLIENT(1) "drm-memory-gtt: \t16\n", WG_UNKNOWN },
        { CLIENT(1), WG_UNKNOWN },
    };
    for (size_t i = 0; i < WG_ARRAY_LEN(gtt_cases); i++) {
        assert_int_equal(wg_fdinfo_parse(wg_span_of(gtt_cases[i].text), &info), 0);
        assert_int_equal(info.client.gtt_bytes, gtt_cases[i].gtt_bytes);
    }
    assert_int_equal(wg_fdinfo_parse(wg_span_of("drm-driver:\ti915\n"), &info), -ENODEV);
    assert_int_equal(wg_fdinfo_parse(wg_span_of("drm-driver:\tamdgpu\n"), &info), -EBADMSG);
}

static void test_a_shared_client_counts_once_for_its_oldest_holder(void **state)
{
    struct bench *bench = *state;

    add_process(bench, 1, "systemd", 1);
    add_process(bench, 50, "systemd-logind", 2);
    add_process(bench, 100, "child", 30);
    add_process(bench, 200, "compositor", 20);
    add_descriptor(bench, 1, 9, "/dev/dri/card0", CLIENT(7) DRAWS);
    add_descriptor(bench, 50, 9, "/dev/dri/card0", CLIENT(7) DRAWS);
    add_descriptor(bench, 100, 3, "/dev/dri/card0", CLIENT(7) DRAWS);
    add_descriptor(bench, 100, 4, SECOND_PARTITION, CLIENT(8) DRAWS);
    add_descriptor(bench, 200, 3, "/dev/dri/card0", CLIENT(7) DRAWS);
    add_descriptor(bench, 200, 4, "/dev/dri/card0", CLIENT(7) DRAWS);
    expect_clients(bench, "100:8@1 200:7@0");

    wg_fixture_remove(bench->fixture, "proc/200");
    wg_fixture_remove(bench->fixture, "proc/100/fd/4");
    expect_clients(bench, "100:7@0");
}

/* Given to the parent, the memory would count once for each of the two processes. */
static void test_a_client_that_kfd_also_reports_belongs_to_kfds_process(void **state)
{
    struct bench *bench = *state;

    add_process(bench, 100, "parent", 10);
    add_process(bench, 200, "worker", 20);
    add_descriptor(bench, 100, 3, RENDER, CLIENT(7) DRAWS);
    add_descriptor(bench, 200, 3, RENDER, CLIENT(7) DRAWS);
    wg_solo_add_kfd_context(bench->solo, 200, 0, 0);
    expect_clients(bench, "200:7@0");
}

static void test_a_gpu_that_the_compute_runtime_only_opened_is_left_alone(void **state)
{
    struct bench *bench = *state;

    add_descriptor(bench, 100, 3, "/dev/kfd", NULL);
    add_descriptor(bench, 100, 4, RENDER, CLIENT(7) PAGE_TABLE_ONLY);
    add_descriptor(bench, 100, 5, SECOND_PARTITION, CLIENT(8) PAGE_TABLE_ONLY);
    expect_clients(bench, "");

    wg_solo_add_kfd_context(bench->solo, 100, 0, 1);
    expect_clients(bench, "100:8@1");
}

static void test_what_is_not_a_client_of_ours_is_passed_over(void **state)
{
    struct bench *bench = *state;

    add_descriptor(bench, 100, 3, "/dev/dri/renderD140", "drm-driver:\ti915\n");
    add_descriptor(bench, 100, 4, RENDER " (deleted)", CLIENT(7) DRAWS);
    add_descriptor(bench, 100, 5, "/tmp/dev/dri/renderD128", CLIENT(8) DRAWS);
    add_descriptor(bench, 100, 6, RENDER, NULL); /* closed meanwhile */
    add_descriptor(bench, 300, 3, RENDER, CLIENT(9) DRAWS);
    wg_fixture_link(bench->fixture, "proc/self", "300");
    expect_clients(bench, "");
    assert_int_equal(bench->solo->cause, WG_CAUSE_NONE);
    assert_int_equal(bench->fdinfo_opens, 2);
}

static void test_a_malformed_file_is_named_and_other_clients_are_served(void **state)
{
    struct bench *bench = *state;

    add_descriptor(bench, 100, 3, RENDER, "drm-driver:\tamdgpu\n");
    add_descriptor(bench, 200, 3, RENDER, CLIENT(7) DRAWS);
    expect_clients(bench, "200:7@0");
    assert_int_equal(bench->solo->cause, WG_CAUSE_MALFORMED);
    assert_non_null(strstr(bench->solo->detail, "/proc/100/fdinfo/3"));
}

static void test_a_refusal_is_a_fault_only_where_there_can_be_graphics(void **state)
{
    struct bench *bench = *state;
    struct wg_device *device = &bench->solo->gpus[0].device;

    add_descriptor(bench, 100, 3, RENDER, CLIENT(7) DRAWS);
    add_descriptor(bench, 200, 3, RENDER, CLIENT(8) DRAWS);
    bench->refused_directory = "proc/100/fd";

    device->generation = wg_generation_find(110000);
    expect_clients(bench, "200:8@0");
    assert_int_equal(bench->solo->cause, WG_CAUSE_DENIED_FDINFO);

    device->generation = wg_generation_find(90402);
    expect_clients(bench, "200:8@0");
    assert_int_equal(bench->solo->cause, WG_CAUSE_NOT_NEEDED);

    bench->refused_directory = NULL;
    expect_clients(bench, "100:7@0 200:8@0");
    assert_int_equal(bench->solo->cause, WG_CAUSE_NONE);
}

static void test_a_busy_machine_is_searched_in_turns_and_nothing_is_missed(void **state)
{
    enum {
        PROCESSES = 40,
        DESCRIPTORS = 40,
        LONGEST_TURN = 12
    };
    struct bench *bench = *state;

    for (unsigned pid = 100; pid < 100 + PROCESSES; pid++) {
        for (unsigned fd = 0; fd < DESCRIPTORS; fd++)
            add_descriptor(bench, pid, fd, "socket:[1]", NULL);
    }
    expect_clients(bench, "");

    add_descriptor(bench, 500, 3, RENDER, CLIENT(7) DRAWS);
    bench->links_read = 0;
    expect_clients(bench, "500:7@0");
    assert_in_range(bench->links_read, 1, PROCESSES * DESCRIPTORS / 2);

    add_descriptor(bench, 120, DESCRIPTORS, RENDER, CLIENT(8) DRAWS);
    for (int i = 1; i < LONGEST_TURN; i++)
        wg_solo_run(bench->solo);
    expect_clients(bench, "120:8@0 500:7@0");
}

static void test_a_client_is_found_among_thousands_of_descriptors(void **state)
{
    struct bench *bench = *state;

    /* A directory lists them in no order, so that any of several may come last. */
    add_process(bench, 100, "server", 1);
    for (unsigned fd = 0; fd < 5000; fd++)
        if (fd % 100 != 0)
            add_descriptor(bench, 100, fd, "socket:[1]", NULL);
    for (unsigned fd = 0; fd < 5000; fd += 100) {
        char fdinfo[256];

        wg_text_format(fdinfo, sizeof(fdinfo),
                       "drm-driver:\tamdgpu\ndrm-pdev:\t" PCI "\ndrm-client-id:\t%u\n" DRAWS,
                       fd + 1);
        add_descriptor(bench, 100, fd, RENDER, fdinfo);
    }
    wg_solo_run(bench->solo);
    assert_int_equal(wg_solo_count(bench->solo, WG_RECORD_CLIENT), 50);
}

#define BENCH_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_captured_file_gives_its_values),
        cmocka_unit_test(test_a_bad_figure_is_unknown_and_costs_no_other),
        BENCH_TEST(test_a_shared_client_counts_once_for_its_oldest_holder),
        BENCH_TEST(test_a_client_that_kfd_also_reports_belongs_to_kfds_process),
        BENCH_TEST(test_a_gpu_that_the_compute_runtime_only_opened_is_left_alone),
        BENCH_TEST(test_what_is_not_a_client_of_ours_is_passed_over),
        BENCH_TEST(test_a_malformed_file_is_named_and_other_clients_are_served),
        BENCH_TEST(test_a_refusal_is_a_fault_only_where_there_can_be_graphics),
        BENCH_TEST(test_a_busy_machine_is_searched_in_turns_and_nothing_is_missed),
        BENCH_TEST(test_a_client_is_found_among_thousands_of_descriptors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
