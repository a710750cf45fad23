/* A Gaudi's temperatures and its memory manager's report. All inputs are made up. */
#include "tests/support/fixture.h"

#include <errno.h>
#include <math.h>

#include "hw/gaudi/memory.h"
#include "hw/gaudi/sysfs.h"
#include "wavegauge/text.h"

#define PCI "0000:19:00.0"
#define CONTEXT "\n\n-----\n-----\n\nctx asid: 1\n"

static const char report[] = "\n\n-----\n-----\n\nctx asid: 0\n\nmappings:\n\n"
                             "    virtual address        size          handle\n-----\n"
                             "\n\nallocations:\n" CONTEXT "\nmappings:\n\n"
                             "    virtual address        size          handle\n-----\n"
                             "    0x1001600000000       67108864         2   \n"
                             "    0xfff0000100000000      4096      \n"
                             "\nhw_block mappings:\n\n"
                             "    virtual address    block size    mapped size    HW block id\n"
                             "    0x7f0000001000     8192          4096               5        \n"
                             "\n\nallocations:\n\nhandle: 2\npage size: 33554432\n\n"
                             "   physical address\n-----\n    0x1001000000000 \n"
                             "    0x1001002000000 \n"
                             "\nhandle: 3\npage size: 2097152\n\n   physical address\n-----\n"
                             "    0x1001004000000 \n"
                             "\nVA ranges:\n\n   va_range 0\n-----\n"
                             "      0x10000000 -       0x1fffffff (0x10000000)\n\n";

static void test_the_report_lists_each_region(void **state)
{
    static const struct wg_gaudi_region expected[] = {
        { WG_GAUDI_DEVICE_MAPPING, 1, 64 << 20, 2, 0x1001600000000 },
        { WG_GAUDI_HOST_MAPPING, 1, 4096, 0, 0xfff0000100000000 },
        { WG_GAUDI_BLOCK_MAPPING, 1, 4096, 5, 0x7f0000001000 },
        { WG_GAUDI_ALLOCATION, 1, 64 << 20, 2, 0, 32 << 20 },
        { WG_GAUDI_ALLOCATION, 1, 2 << 20, 3, 0, 2 << 20 },
    };
    WG_CLEANUP(wg_gaudi_memory_release) struct wg_gaudi_memory memory = { 0 };

    (void)state;
    assert_int_equal(wg_gaudi_memory_parse(wg_span_of(report), &memory), 0);
    assert_int_equal(memory.count, WG_ARRAY_LEN(expected));
    for (size_t i = 0; i < memory.count; i++) {
        assert_int_equal(memory.regions[i].kind, expected[i].kind);
        assert_int_equal(memory.regions[i].context, expected[i].context);
        assert_int_equal(memory.regions[i].bytes, expected[i].bytes);
        assert_int_equal(memory.regions[i].id, expected[i].id);
        assert_int_equal(memory.regions[i].address, expected[i].address);
        assert_int_equal(memory.regions[i].page_bytes, expected[i].page_bytes);
    }
}

static void test_a_report_in_another_layout_is_refused(void **state)
{
    static const char *const texts[] = {
        "something else\n",
        CONTEXT "0x10 4096\n",
        CONTEXT "mappings:\n0x10\n",
        CONTEXT "mappings:\n0x10 1 2 3 4\n",
        CONTEXT "hw_block mappings:\n0x10 4096 x 1\n",
        CONTEXT "allocations:\npage size: 4096\n",
        CONTEXT "allocations:\nhandle: 1\n0x10\n",
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(texts); i++) {
        WG_CLEANUP(wg_gaudi_memory_release) struct wg_gaudi_memory memory = { 0 };

        assert_int_equal(wg_gaudi_memory_parse(wg_span_of(texts[i]), &memory), -EBADMSG);
    }
}

static void test_the_report_is_not_read_where_it_can_hang_the_kernel(void **state)
{
    WG_CLEANUP(wg_gaudi_memory_release) struct wg_gaudi_memory memory = { 0 };
    struct wg_fixture *fixture = *state;
    struct wg_gaudi_location location;

    wg_fixture_write(fixture, "sys/class/habanalabs/hl3/pci_addr", PCI "\n");
    wg_fixture_write(fixture, "sys/kernel/debug/habanalabs/hl3/vm", report);
    assert_int_equal(wg_gaudi_locate(fixture->io, PCI, &location), 0);
    assert_int_equal(wg_gaudi_memory_read(fixture->io, &location, &memory), -EDEADLK);
    assert_int_equal(memory.count, 0);
}

static void write_channel(struct wg_fixture *fixture, unsigned number, const char *text)
{
    char path[64];

    wg_text_format(path, sizeof(path), "device/hwmon/hwmon4/temp%u_input", number);
    wg_fixture_write(fixture, path, text);
}

static void test_channels_take_turns_and_a_bad_one_is_absent(void **state)
{
    enum {
        CHANNELS = 20,
        TURNS = 3
    };
    struct wg_fixture *fixture = *state;
    struct wg_gaudi_temperatures found = { 0 };

    for (unsigned number = 1; number <= CHANNELS; number++)
        write_channel(fixture, number, "41500\n");
    assert_int_equal(wg_gaudi_temperatures_update(&found, fixture->io, "device"), 0);
    assert_int_equal(found.count, CHANNELS);

    for (unsigned number = 1; number <= CHANNELS; number++)
        write_channel(fixture, number, number == 2 ? "4294967295\n" : "60000\n");
    assert_int_equal(wg_gaudi_temperatures_update(&found, fixture->io, "device"), 0);
    assert_true(found.channels[CHANNELS - 1].celsius == 41.5);

    for (int turn = 1; turn < TURNS; turn++)
        assert_int_equal(wg_gaudi_temperatures_update(&found, fixture->io, "device"), 0);
    for (size_t i = 0; i < CHANNELS; i++) {
        assert_int_equal(found.channels[i].number, i + 1);
        assert_true(i == 1 ? isnan(found.channels[i].celsius) : found.channels[i].celsius == 60);
    }

    wg_fixture_remove(fixture, "device/hwmon");
    assert_int_equal(wg_gaudi_temperatures_update(&found, fixture->io, "device"), -ENOENT);
    assert_int_equal(found.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_report_lists_each_region),
        cmocka_unit_test(test_a_report_in_another_layout_is_refused),
        WG_FIXTURE_TEST(test_the_report_is_not_read_where_it_can_hang_the_kernel),
        WG_FIXTURE_TEST(test_channels_take_turns_and_a_bad_one_is_absent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
