/* The generation tables against the driver's register headers, and against a real MI308X. */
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

struct field {
    uint64_t offset, dump_index, mask; /* all 0 if the generation lacks it */
};

static struct wg_buffer reference;

/* `name` is NULL for any field of the register. */
static struct field look_up(const struct wg_generation *generation, const char *reg,
                            const char *name)
{
    enum {
        GENERATION,
        REGISTER,
        BLOCK,
        BASE_INDEX,
        OFFSET,
        DUMP_INDEX,
        FIELD,
        MASK,
        COLUMNS
    };
    struct wg_span rest = wg_buffer_span(&reference), line, cells[COLUMNS];
    struct field found = { 0 };

    while (wg_span_next_line(&rest, &line)) {
        for (size_t i = 0; i < COLUMNS; i++)
            assert_true(wg_span_next_field(&line, '\t', &cells[i]));
        if (!wg_span_equals(cells[GENERATION], generation->name) ||
            !wg_span_equals(cells[REGISTER], reg) || (name && !wg_span_equals(cells[FIELD], name)))
            continue;

        /* We add every offset to the first base of the GC block. */
        assert_true(wg_span_equals(cells[BLOCK], "GC"));
        assert_true(wg_span_equals(cells[BASE_INDEX], "0") ||
                    wg_span_equals(cells[BASE_INDEX], "-"));
        assert_int_equal(wg_parse_hex(cells[OFFSET], &found.offset), 0);
        (void)wg_parse_u64(cells[DUMP_INDEX], &found.dump_index);
        (void)wg_parse_hex(cells[MASK], &found.mask);
        break;
    }
    return found;
}

static void expect(const struct wg_generation *generation, const char *what, uint64_t ours,
                   uint64_t theirs)
{
    if (ours != theirs)
        fail_msg("%s: %s is %#llx, not %#llx", generation->name, what, (unsigned long long)ours,
                 (unsigned long long)theirs);
}

static void test_offsets_and_dump_positions_match_the_headers(void **state)
{
    static const char *const names[WG_HQD_REGISTER_COUNT] = {
        [WG_HQD_ACTIVE] = "CP_HQD_ACTIVE",
        [WG_HQD_DOORBELL_CONTROL] = "CP_HQD_PQ_DOORBELL_CONTROL",
        [WG_HQD_VMID] = "CP_HQD_VMID",
        [WG_HQD_IQ_TIMER] = "CP_HQD_IQ_TIMER",
        [WG_HQD_RPTR] = "CP_HQD_PQ_RPTR",
        [WG_HQD_CONTROL] = "CP_HQD_PQ_CONTROL",
        [WG_HQD_WPTR_LO] = "CP_HQD_PQ_WPTR_LO",
        [WG_HQD_WPTR_HI] = "CP_HQD_PQ_WPTR_HI",
    };

    (void)state;
    wg_reference_read("kernel/registers.tsv", &reference);
    for (const struct wg_generation *row = wg_generations; row->name; row++) {
        const struct wg_register_layout *layout = row->layout;

        for (size_t i = 0; i < WG_HQD_REGISTER_COUNT; i++) {
            struct field field = look_up(row, names[i], NULL);

            if (i == WG_HQD_WPTR_LO && field.offset == 0)
                field = look_up(row, "CP_HQD_PQ_WPTR", NULL);
            assert_true(field.offset != 0 || i == WG_HQD_WPTR_HI);
            expect(row, names[i], layout->hqd[i], field.offset);
            if (field.offset != 0)
                expect(row, "a position in the dump",
                       layout->dump_first + layout->hqd[i] - layout->mqd_base_addr,
                       field.dump_index);
        }

        expect(row, "the dump's start", layout->mqd_base_addr,
               look_up(row, "CP_MQD_BASE_ADDR", NULL).offset);
        expect(row, "wait time 1", layout->iq_wait_time,
               look_up(row, "CP_IQ_WAIT_TIME1", NULL).offset);
        expect(row, "wait time 2", layout->iq_wait_time + 1,
               look_up(row, "CP_IQ_WAIT_TIME2", NULL).offset);
        expect(row, "the wave status", layout->wave_status,
               look_up(row, "SPI_CSQ_WF_ACTIVE_STATUS", NULL).offset);
        for (unsigned queue = 0; queue < row->queues_per_pipe; queue++) {
            char name[32];

            wg_text_format(name, sizeof(name), "SPI_CSQ_WF_ACTIVE_COUNT_%u", queue);
            expect(row, name, layout->wave_count + queue, look_up(row, name, NULL).offset);
        }
    }
}

static void test_masks_match_the_headers(void **state)
{
    static const char *const waits[WG_IQ_WAIT_COUNT] = {
        "IB_OFFLOAD", "ATOMIC_OFFLOAD", "WRM_OFFLOAD", "GWS",
        "QUE_SLEEP",  "SCH_WAVE",       "SEM_REARM",   "DEQ_RETRY",
    };

    (void)state;
    wg_reference_read("kernel/registers.tsv", &reference);
    for (const struct wg_generation *row = wg_generations; row->name; row++) {
        const struct wg_register_layout *layout = row->layout;
        uint64_t aql_mask = look_up(row, "CP_HQD_PQ_CONTROL", "SLOT_BASED_WPTR").mask;

        expect(row, "the AQL mask", layout->aql_mask,
               aql_mask ? aql_mask : look_up(row, "CP_HQD_PQ_CONTROL", "NO_UPDATE_RPTR").mask);
        expect(row, "the AQL value", layout->aql_bits,
               aql_mask ? aql_mask & aql_mask << 1 : layout->aql_mask);
        expect(row, "the doorbell mask", layout->doorbell_mask,
               look_up(row, "CP_HQD_PQ_DOORBELL_CONTROL", "DOORBELL_OFFSET").mask);
        expect(row, "the empty flag", layout->empty_mask,
               look_up(row, "CP_HQD_PQ_CONTROL", "PQ_EMPTY").mask);
        expect(row, "the quantum flag", layout->quantum_timer_mask,
               look_up(row, "CP_HQD_IQ_TIMER", "QUANTUM_TIMER").mask);

        /* The decoders take these to be the same on every chip. */
        expect(row, "ACTIVE", 1, look_up(row, "CP_HQD_ACTIVE", "ACTIVE").mask);
        expect(row, "VMID", 0xf, look_up(row, "CP_HQD_VMID", "VMID").mask);
        expect(row, "QUEUE_SIZE", 0x3f, look_up(row, "CP_HQD_PQ_CONTROL", "QUEUE_SIZE").mask);
        expect(row, "the timer's flag", 1U << 31, look_up(row, "CP_HQD_IQ_TIMER", "ACTIVE").mask);
        for (size_t i = 0; i < WG_IQ_WAIT_COUNT; i++)
            expect(row, waits[i],
                   i == WG_IQ_SEM_REARM && row->no_sem_rearm ? 0 : 0xffU << i % 4 * 8,
                   look_up(row, i < 4 ? "CP_IQ_WAIT_TIME1" : "CP_IQ_WAIT_TIME2", waits[i]).mask);
    }
}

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
    assert_int_equal(wg_read_all(fixture->io, WG_KFD_DEBUGFS, "hqds", 1 << 20, &reference), 0);
    write_discovery_table(fixture);
    for (uint8_t i = 0; i < MI308X_XCCS; i++)
        device.partitions[i] = (struct wg_record_partition){ .xccs = 1, .partition = i };
    wg_discover_addresses(fixture->io, &device);
    assert_int_equal(device.gc_base_count, MI308X_XCCS);

    wg_io_wrapper_init(&spy.wrapper, fixture->io);
    spy.wrapper.ops.ioctl = spy_ioctl;
    spy.wrapper.ops.pread = spy_pread;

    for (rest = wg_buffer_span(&reference); wg_span_skip_past(&rest, "Inst "); blocks++) {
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
        cmocka_unit_test(test_offsets_and_dump_positions_match_the_headers),
        cmocka_unit_test(test_masks_match_the_headers),
        cmocka_unit_test(test_each_target_has_one_row_and_unknown_ones_none),
        cmocka_unit_test(test_the_gfx1151_vector_has_32_packets_waiting),
        cmocka_unit_test(test_backlog_across_the_ring_s_end_and_when_full),
        WG_FIXTURE_TEST(test_computed_addresses_are_those_that_the_mi308x_printed),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    wg_buffer_free(&reference);
    return failures;
}
