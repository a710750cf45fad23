/* The generation tables and the slot decoder, also against a real MI308X. */
#include <errno.h>
#include <string.h>

#include "hw/gfx/regs2.h"
#include "hw/gfx/slot.h"
#include "hw/kfd/dumps.h"
#include "hw/pci/discovery.h"
#include "tests/support/fixture.h"
#include "wavegauge/text.h"

#define MI308X_XCCS 4
#define DEVICE "sys/bus/pci/devices/0000:0a:00.0"

static void test_each_target_has_one_row_and_unknown_ones_none(void **state)
{
    (void)state;
    for (const struct wg_generation *row = wg_generations; row->name; row++) {
        assert_ptr_equal(wg_generation_find(row->first_target), row);
        assert_ptr_equal(wg_generation_find(row->last_target), row);
        assert_in_range(row->pipes * row->queues_per_pipe, 1, WG_MAX_SLOTS);
        assert_false(row->safe_registers && row->gfxoff);
    }
    assert_null(wg_generation_find(60000));
    assert_null(wg_generation_find(90403));
    assert_null(wg_generation_find(130000));
}

static void test_the_gfx1151_vector_has_32_packets_waiting(void **state)
{
    const struct wg_register_layout *layout = wg_generation_find(110501)->layout;
    struct wg_hqd hqd = { {
        [WG_HQD_ACTIVE] = 1,
        [WG_HQD_CONTROL] = 0x18084511,
        [WG_HQD_RPTR] = 0x32250,
        [WG_HQD_WPTR_LO] = 0x32450,
        [WG_HQD_DOORBELL_CONTROL] = 0xe000400a,
    } };
    struct wg_record_slot slot;

    (void)state;
    assert_int_equal(wg_hqd_decode(layout, &hqd, &slot), 0);
    assert_true(slot.aql);
    assert_int_equal(slot.ring_dwords * 4, 1 << 20);
    assert_int_equal(slot.backlog_dwords * 4, 32 * 64);
    assert_int_equal(slot.doorbell, 0x1002);

    /* The idle queue of the same report. */
    hqd.value[WG_HQD_CONTROL] = 0x1808c509;
    hqd.value[WG_HQD_RPTR] = hqd.value[WG_HQD_WPTR_LO] = 0x140;
    assert_int_equal(wg_hqd_decode(layout, &hqd, &slot), 0);
    assert_int_equal(slot.ring_dwords * 4, 4096);
    assert_int_equal(slot.backlog_dwords, 0);
}

static void test_backlog_across_the_ring_s_end_and_when_full(void **state)
{
    static const struct {
        uint32_t control, read, write, backlog;
    } cases[] = {
        { 0x14014509, 1008, 1024 + 16, 32 },     /* the read pointer wraps, the other does not */
        { 0x14014509, 16, 5 * 1024 + 16, 1024 }, /* equal, and not flagged as empty */
        { 0x1401c509, 16, 5 * 1024 + 16, 0 },
        { 0x14014509, 0, 0, 0 }, /* new */
    };
    const struct wg_register_layout *layout = wg_generation_find(90402)->layout;
    struct wg_record_slot slot;

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_hqd hqd = { { [WG_HQD_CONTROL] = cases[i].control,
                                [WG_HQD_RPTR] = cases[i].read,
                                [WG_HQD_WPTR_LO] = cases[i].write } };

        assert_int_equal(wg_hqd_decode(layout, &hqd, &slot), 0);
        assert_int_equal(slot.backlog_dwords, cases[i].backlog);
        assert_int_equal(slot.consumed_dwords, cases[i].write - cases[i].backlog);
    }
    assert_int_equal(wg_hqd_decode(layout, &(struct wg_hqd){ { [WG_HQD_CONTROL] = 0x3f } }, &slot),
                     -EBADMSG);
}

/* Notes where registers are read, and answers that every slot is empty. */
struct spy {
    struct wg_io_wrapper wrapper;
    uint64_t address;
};

static int spy_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    (void)io, (void)handle, (void)request, (void)argument;
    return 0;
}

static ssize_t spy_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    (void)handle;
    ((struct spy *)io)->address = offset;
    memset(ret, 0, size);
    return (ssize_t)size;
}

/* The four bases are a real MI308X's. Those of its harvested XCCs are made up. */
static void write_discovery_table(struct wg_fixture *fixture)
{
    static const char *const bases[] = {
        "0x00002000\n", "0x00012000\n", "0x00022000\n", "0x00032000\n",
        "0x00042000\n", "0x00052000\n", "0x00062000\n", "0x00072000\n",
    };

    for (unsigned i = 0; i < WG_ARRAY_LEN(bases); i++) {
        char path[WG_PATH_SIZE];

        wg_text_format(path, sizeof(path), DEVICE "/ip_discovery/die/0/11/%u/base_addr", i);
        wg_fixture_write(fixture, path, bases[i]);
        wg_text_format(path, sizeof(path), DEVICE "/ip_discovery/die/0/11/%u/harvest", i);
        wg_fixture_write(fixture, path, i % 4 == 1 || i % 4 == 2 ? "0x1\n" : "0x0\n");
    }
}

static void test_computed_addresses_are_those_that_the_mi308x_printed(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_device device = { .directory = DEVICE,
                                .generation = wg_generation_find(90402),
                                .partition_count = MI308X_XCCS };
    struct spy spy;
    struct wg_regs2 regs = { &spy.wrapper.io, &device };
    struct wg_span rest, line;
    size_t blocks = 0;

    wg_fixture_unpack(fixture, "mi308x-spx-x8-debugfs");

    WG_CLEANUP(wg_buffer_free) struct wg_buffer hqds = { 0 };
    assert_int_equal(wg_read_all(fixture->io, WG_KFD_DEBUGFS, "hqds", 1 << 20, &hqds), 0);
    write_discovery_table(fixture);
    for (uint8_t i = 0; i < MI308X_XCCS; i++)
        device.partitions[i] = (struct wg_record_partition){ .xccs = 1, .partition = i };
    wg_discover_addresses(fixture->io, &device);
    assert_int_equal(device.gc_base_count, MI308X_XCCS);

    wg_io_wrapper_init(&spy.wrapper, fixture->io);
    spy.wrapper.ops.ioctl = spy_ioctl;
    spy.wrapper.ops.pread = spy_pread;

    for (rest = wg_buffer_span(&hqds); wg_span_skip_past(&rest, "Inst "); blocks++) {
        uint32_t printed, values[WG_DUMP_LINE_VALUES];
        uint64_t xcc;

        assert_int_equal(wg_span_take_u64(&rest, &xcc), 0);
        assert_true(wg_span_next_line(&rest, &line) && wg_span_next_line(&rest, &line));
        assert_int_equal(wg_dump_parse_line(line, &printed, values), WG_DUMP_LINE_VALUES);

        /* ACTIVE is the third register of a block, and all that is read of an empty slot. */
        assert_int_equal(wg_regs2_check_hiq(&regs, &device.partitions[xcc]), 0);
        assert_int_equal(spy.address, printed + 2 * sizeof(uint32_t));
    }
    assert_int_equal(blocks, 32 + 768);

    /* With one XCC more than KFD counts, no address is trusted. */
    wg_fixture_write(fixture, DEVICE "/ip_discovery/die/0/11/1/harvest", "0x0\n");
    wg_discover_addresses(fixture->io, &device);
    assert_int_equal(device.gc_base_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_target_has_one_row_and_unknown_ones_none),
        cmocka_unit_test(test_the_gfx1151_vector_has_32_packets_waiting),
        cmocka_unit_test(test_backlog_across_the_ring_s_end_and_when_full),
        WG_FIXTURE_TEST(test_computed_addresses_are_those_that_the_mi308x_printed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
