/* What a capture leaves out. The KFD dumps of one test are from hardware; the rest is made up. */
#include "tests/support/captured.h"

#include <errno.h>
#include <string.h>

#include "hw/io/capture/scrub.h"
#include "hw/kfd/dumps.h"
#include "hw/proc/identity.h"
#include "wavegauge/file.h"
#include "wavegauge/run.h"
#include "wavegauge/text.h"

#define GPU "sys/bus/pci/devices/0000:05:00.0/"
#define NODE "sys/class/kfd/kfd/topology/nodes/1/"
#define KFD_PROC "sys/class/kfd/kfd/proc/"
#define POD "1a2b3c4d-0000-4111-8222-abcdefabcdef"
#define STAT_TAIL " S 1 7 7 0 -1 4194560 1 0 0 0 3 4 0 0 20 0 1 0 98765 1000 10\n"
#define LIMIT ((size_t)16 << 20)

struct file {
    const char *path;
    const char *text;
    const char *scrubbed; /* NULL if the file is left out */
};

static int ignore_entry(void *context, const struct wg_io_entry *entry)
{
    (void)context, (void)entry;
    return 0;
}

static struct wg_io *record(struct wg_fixture *fixture, const struct file *files, size_t count)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct wg_io *recorder = NULL;

    assert_int_equal(wg_recorder_new(fixture->io, &recorder), 0);
    for (size_t i = 0; i < count; i++) {
        wg_fixture_write(fixture, files[i].path, files[i].text);
        assert_int_equal(wg_read_all(recorder, "", files[i].path, LIMIT, &text), 0);
    }
    wg_list(recorder, "sys/class/kfd/kfd", "proc", ignore_entry, NULL);
    return recorder;
}

static void check_files(struct wg_fixture *fixture, const struct file *files, size_t count)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct wg_io *replay = wg_captured_replay(record(fixture, files, count), fixture, "capture");

    for (size_t i = 0; i < count; i++) {
        assert_int_equal(wg_read_all(replay, "", files[i].path, LIMIT, &text),
                         files[i].scrubbed ? 0 : -ENOENT);
        if (files[i].scrubbed)
            assert_string_equal(text.data, files[i].scrubbed);
    }
    wg_io_free(replay);
}

static void test_an_id_has_one_stand_in_in_every_base(void **state)
{
    static const struct file files[] = {
        { GPU "product_name", "AMD Instinct MI300X\n", "AMD Instinct MI300X\n" },
        { GPU "serial_number", "692411000123\n", "SERIAL0001\n" },
        { GPU "unique_id", "00000000000000ff\n", "5747000000000001\n" },
        { GPU "xgmi_hive_info/xgmi_hive_id", "77\n", "6288995404646187010\n" },
        { NODE "properties", "simd_count 304\nhive_id 77\nunique_id 255\nnum_xcc 8",
          "simd_count 304\nhive_id 6288995404646187010\nunique_id 6288995404646187009\nnum_xcc 8" },
        { "sys/class/kfd/kfd/topology/nodes/0/properties", "hive_id 0\n", "hive_id 0\n" },
    };

    check_files(*state, files, WG_ARRAY_LEN(files));
}

static void test_only_figures_are_kept_and_only_of_processes_that_use_a_gpu(void **state)
{
    static const struct file files[] = {
        { KFD_PROC "100/pasid", "32770", "32770" },
        { "proc/100/stat", "100 (secret)" STAT_TAIL,
          "100 (process1) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 98765 0 0\n" },
        { "proc/100/status", "Name:\tsecret\nUid:\t1234\t1234\t1234\t1234\nGroups:\t7\n",
          "Uid:\t60001\t60001\t60001\t60001\n" },
        { "proc/100/cgroup", "0::/user.slice/user-1234.slice/secret.scope\n",
          "0::/user.slice/user-60001.slice\n" },
        { "proc/100/cmdline", "secret --token=secret", "" },
        { "proc/100/environ", "TOKEN=secret", "" },
        { "proc/100/task/100/stat", "100 (secret)" STAT_TAIL, "" },
        { KFD_PROC "101/pasid", "32771", "32771" },
        { "proc/101/environ", "SLURM_PROCID=12", "RANK=12" },
        { "sys/fs/cgroup/secret.scope/cpu.stat", "nr_periods 1\n" },
        { "proc/200/fdinfo/4",
          "ino:\t6\ndrm-driver:\tamdgpu\ndrm-pdev:\t0000:05:00.0\ndrm-client-id:\t7\n"
          "drm-client-name:\t1234\ndrm-novel:\tsecret\ndrm-engine-gfx:\t5 ns\n",
          "drm-driver:\tamdgpu\ndrm-pdev:\t0000:05:00.0\ndrm-client-id:\t7\ndrm-engine-gfx:\t5 "
          "ns\n" },
        { "proc/300/stat", "300 (bystander)" STAT_TAIL },
        { "proc/300/fdinfo/4", "drm-driver:\ti915\ndrm-client-id:\t7\n" },
        { "etc/hostname", "secret\n" },
    };

    check_files(*state, files, WG_ARRAY_LEN(files));
}

static void test_an_adapter_that_is_named_after_its_address_is_renamed(void **state)
{
    static const struct file files[] = {
        { "sys/class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/0", "enx0c42a1b2c3d4\n" },
        { "sys/class/infiniband/ibx0002c90300a1b2c3/ports/1/state", "4: ACTIVE\n" },
        { "sys/class/net/enx0c42a1b2c3d4/carrier_down_count", "3\n" },
    };
    struct wg_io *replay =
        wg_captured_replay(record(*state, files, WG_ARRAY_LEN(files)), *state, "capture");
    WG_CLEANUP(wg_buffer_free) struct wg_buffer name = { 0 };
    uint64_t downs;

    for (size_t i = 1; i < WG_ARRAY_LEN(files); i++)
        assert_int_equal(wg_exists(replay, "", files[i].path), -ENOENT);
    assert_int_equal(wg_read_all(replay, "", files[0].path, LIMIT, &name), 0);
    assert_string_equal(name.data, "enx2\n");
    assert_int_equal(wg_read_u64(replay, NULL, "sys/class/net/enx2", "carrier_down_count", &downs),
                     0);
    assert_int_equal(wg_exists(replay, "sys/class/infiniband", "ibx1/ports/1/state"), 0);
    wg_io_free(replay);
}

static void test_processes_of_one_workload_stay_together(void **state)
{
    static const struct file files[] = {
        { KFD_PROC "100/pasid", "1" },
        { KFD_PROC "200/pasid", "2" },
        { KFD_PROC "300/pasid", "3" },
        { "proc/100/cgroup", "0::/kubepods/pod" POD "/first\n" },
        { "proc/200/cgroup", "0::/kubepods/pod" POD "/second\n" },
        { "proc/300/cgroup", "0::/system.slice/slurmstepd.scope/job_4242/step_0\n" },
    };
    static const char *const expected[][3] = {
        { "00000000-0000-4000-8000-000000000001", "namespace1", "pod1" },
        { "00000000-0000-4000-8000-000000000001", "namespace1", "pod1" },
        { "1", "", "" },
    };
    struct wg_fixture *fixture = *state;
    struct wg_io *recorder = record(fixture, files, WG_ARRAY_LEN(files));
    struct wg_record_process process;

    wg_fixture_write(fixture, "var/log/pods/team_model_" POD "/0.log", "");
    wg_fixture_write(fixture, "var/log/pods/other_bystander_0/0.log", "");
    wg_identity_read(recorder, 100, &process);

    struct wg_io *replay = wg_captured_replay(recorder, fixture, "capture");
    for (size_t i = 0; i < WG_ARRAY_LEN(expected); i++) {
        const char *strings[3];

        wg_identity_read(replay, 100 * (i + 1), &process);
        wg_strings_unpack(process.workload, sizeof(process.workload), strings, 3);
        for (size_t k = 0; k < 3; k++)
            assert_string_equal(strings[k], expected[i][k]);
    }
    assert_int_equal(wg_exists(replay, "var/log/pods", "other_bystander_0"), -ENOENT);
    wg_io_free(replay);
}

static void check_dump(void (*scrub)(struct wg_buffer *text), const char *text,
                       const char *expected)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer dump = { 0 };

    wg_buffer_printf(&dump, "%s", text);
    scrub(&dump);
    assert_string_equal(dump.data, expected);
}

static void test_a_dump_loses_addresses_and_all_that_is_not_understood(void **state)
{
    (void)state;
    check_dump(
        wg_scrub_runlists,
        "Node 1, gpu_id 8a21:\n"
        "  00000000: c005a200 20000010 00001000 006ed000 00007f12 a0001008 00007f12 c0017f00\n"
        "  00000020: 12345678 c005a200\n",
        "Node 1, gpu_id 8a21:\n"
        "  00000000: c005a200 20000010 00001000 00000000 00000000 00000000 00000000 00000000\n"
        "  00000020: 00000000 00000000\n");
    check_dump(wg_scrub_hqds, "  CP Pipe 0, Queue 2\n    0000c914: 006ed000 00007f12 ffffffff\n",
               "  CP Pipe 0, Queue 2\n    0000c914: 00000000 00000000 ffffffff\n");
}

static void add_doorbell(void *context, uint32_t pid, uint32_t gpu_id, uint32_t doorbell)
{
    wg_buffer_printf(context, "%u %x %x\n", pid, gpu_id, doorbell);
}

static void add_sdma_doorbell(void *context, uint32_t pid, uint32_t gpu_id,
                              const uint32_t head[WG_SDMA_MQD_HEAD])
{
    add_doorbell(context, pid, gpu_id, head[wg_sdma_mi300.doorbell_offset.position]);
}

/* Every queue and every occupied slot that the two dumps show. */
static void decode(const struct wg_buffer *hqds, const struct wg_buffer *mqds,
                   struct wg_buffer *ret)
{
    const struct wg_register_layout *layout = wg_generation_find(90402)->layout;
    struct wg_span rest = wg_buffer_span(hqds);
    int occupied = 0;

    assert_int_equal(wg_mqds_parse(wg_buffer_span(mqds), add_doorbell, add_sdma_doorbell, ret), 0);
    assert_true(ret->size > 0);

    while (wg_span_skip_past(&rest, ", gpu_id ")) {
        struct wg_record_slot slots[WG_MAX_SLOTS];
        int count = wg_hqds_parse_node(rest, layout, 24, slots);

        assert_true(count >= 0);
        occupied += count;
        for (const struct wg_record_slot *slot = slots; slot < slots + count; slot++)
            wg_buffer_printf(ret, "%u %u %u %x %x %u %u %u %u %u\n", slot->pipe, slot->queue,
                             slot->vmid, slot->doorbell, slot->read_pointer, slot->ring_dwords,
                             slot->backlog_dwords, slot->aql, slot->waiting, slot->torn);
    }
    assert_true(occupied > 0);
}

static size_t count_values_set(const struct wg_buffer *dump)
{
    struct wg_span rest = wg_buffer_span(dump);
    size_t count = 0;

    for (struct wg_span line; wg_span_next_line(&rest, &line);) {
        uint32_t address, values[WG_DUMP_LINE_VALUES];

        for (int i = wg_dump_parse_line(line, &address, values); i-- > 0;)
            count += values[i] != 0 && values[i] != UINT32_MAX;
    }
    return count;
}

static void test_real_dumps_decode_the_same_once_scrubbed(void **state)
{
    struct wg_fixture *fixture = *state;

    wg_fixture_unpack(fixture, "mi308x-spx-x8-debugfs");

    WG_CLEANUP(wg_buffer_free) struct wg_buffer hqds = { 0 }, mqds = { 0 };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer before = { 0 }, after = { 0 };
    assert_int_equal(wg_read_all(fixture->io, WG_KFD_DEBUGFS, "hqds", LIMIT, &hqds), 0);
    assert_int_equal(wg_read_all(fixture->io, WG_KFD_DEBUGFS, "mqds", LIMIT, &mqds), 0);
    decode(&hqds, &mqds, &before);
    size_t set_in_hqds = count_values_set(&hqds), set_in_mqds = count_values_set(&mqds);

    wg_scrub_hqds(&hqds);
    wg_scrub_mqds(&mqds);
    decode(&hqds, &mqds, &after);
    assert_string_equal(after.data, before.data);
    assert_in_range(count_values_set(&hqds), 1, set_in_hqds / 2);
    assert_in_range(count_values_set(&mqds), 1, set_in_mqds / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WG_FIXTURE_TEST(test_an_id_has_one_stand_in_in_every_base),
        WG_FIXTURE_TEST(test_only_figures_are_kept_and_only_of_processes_that_use_a_gpu),
        WG_FIXTURE_TEST(test_processes_of_one_workload_stay_together),
        WG_FIXTURE_TEST(test_an_adapter_that_is_named_after_its_address_is_renamed),
        cmocka_unit_test(test_a_dump_loses_addresses_and_all_that_is_not_understood),
        WG_FIXTURE_TEST(test_real_dumps_decode_the_same_once_scrubbed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
