/* The table decoder, against the reference lists of the driver's structs. */
#include <errno.h>
#include <string.h>

#include "tests/support/metrics_table.h"

static const char *const versions[] = {
    "1.0",
    "1.1",
    "1.2",
    "1.3",
    "1.4",
    "1.5",
    "1.6",
    "1.7",
    "1.8",
    "2.0",
    "2.1",
    "2.2",
    "2.3",
    "2.4",
    "3.0",
    "xcp-1.0",
    "gpu-1.9/smu13.0.6",
    "gpu-1.9/smu15.0.8",
    "xcp-1.1/smu13.0.6",
    "xcp-1.1/smu15.0.8",
};

static struct wg_metrics open_table(const struct wg_table *table)
{
    struct wg_metrics metrics;

    assert_int_equal(wg_metrics_open(table->file, wg_table_span(table), &metrics), 0);
    return metrics;
}

static int try_open(const struct wg_table *table, size_t size)
{
    /* An exact copy, so that the sanitizer sees any read past the end. */
    char *copy = malloc(WG_MAX(size, 1));
    struct wg_metrics metrics;

    memcpy(copy, table->bytes, size);
    int result = wg_metrics_open(table->file, (struct wg_span){ copy, size }, &metrics);
    free(copy);
    return result;
}

/* Differs from element to element, and in each byte. */
static uint64_t marker(const struct wg_table_row *row, size_t index)
{
    return (wg_mix(row->offset * 64 + index) & ~UINT64_C(1)) & UINT64_MAX >> (64 - 8 * row->width);
}

static void check_layout(const char *version)
{
    bool listed[WG_FIELD_COUNT] = { false };
    struct wg_table table;

    wg_table_make(version, &table);
    for (const struct wg_table_row *row = table.rows; row < table.rows + table.row_count; row++) {
        for (size_t i = 0; row->offset >= 4 && i < row->count; i++)
            wg_table_store(&table, row->offset + i * row->width, row->width, marker(row, i));
    }

    struct wg_metrics metrics = open_table(&table);
    for (const struct wg_table_row *row = table.rows; row < table.rows + table.row_count; row++) {
        enum wg_field field = wg_field_named(row->name);

        if (field == WG_FIELD_NONE)
            continue;
        listed[field] = true;
        if (wg_metrics_count(&metrics, field) != row->count)
            fail_msg("%s: %s has the wrong length", version, row->name);
        for (size_t i = 0; i < row->count; i++) {
            if (wg_metrics_get(&metrics, field, i) != marker(row, i))
                fail_msg("%s: %s[%zu] is read from the wrong place", version, row->name, i);
        }
    }

    for (enum wg_field field = 0; field < WG_FIELD_COUNT; field++) {
        if (!listed[field] && wg_metrics_count(&metrics, field) > 0)
            fail_msg("%s has no field %d", version, field);
    }
}

static void test_each_layout_is_the_drivers(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(versions); i++)
        check_layout(versions[i]);
}

static void test_all_ones_is_unknown_at_every_width(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(versions); i++) {
        struct wg_table table;

        wg_table_make(versions[i], &table);
        struct wg_metrics metrics = open_table(&table);
        for (enum wg_field field = 0; field < WG_FIELD_COUNT; field++) {
            for (size_t index = 0; index <= wg_metrics_count(&metrics, field); index++)
                assert_int_equal(wg_metrics_get(&metrics, field, index), WG_UNKNOWN);
        }
    }
}

static void test_narrower_ones_in_a_wide_field_are_a_value(void **state)
{
    struct wg_table table;

    (void)state;
    wg_table_make("1.5", &table);
    wg_table_set(&table, "curr_socket_power", 0xff);
    wg_table_set(&table, "gfx_activity_acc", 0xffff);
    wg_table_set(&table, "energy_accumulator", 0xffffffff);

    struct wg_metrics metrics = open_table(&table);
    assert_int_equal(wg_metrics_get(&metrics, WG_FIELD_SOCKET_POWER, 0), 0xff);
    assert_int_equal(wg_metrics_get(&metrics, WG_FIELD_GFX_ACTIVITY_ACC, 0), 0xffff);
    assert_int_equal(wg_metrics_get(&metrics, WG_FIELD_ENERGY, 0), 0xffffffff);
}

static void test_partitions_arrays_join_in_order(void **state)
{
    static const char *const partitioned[] = { "1.6", "1.7", "1.8" };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(partitioned); i++) {
        for (size_t partitions = 1; partitions <= 8; partitions *= 2) {
            size_t each = 8 / partitions;
            struct wg_table table;

            wg_table_make(partitioned[i], &table);
            wg_table_set(&table, "num_partition", partitions);
            for (size_t xcc = 1; xcc < 8; xcc++)
                wg_table_set_element(&table, "gfx_busy_acc", xcc / each, xcc % each, 100 + xcc);

            /* XCC 0 is missing, and must not shift the others. */
            struct wg_metrics metrics = open_table(&table);
            assert_int_equal(wg_metrics_count(&metrics, WG_FIELD_GFX_BUSY_ACC), 8);
            for (size_t xcc = 0; xcc < 8; xcc++)
                assert_int_equal(wg_metrics_get(&metrics, WG_FIELD_GFX_BUSY_ACC, xcc),
                                 xcc == 0 ? WG_UNKNOWN : 100 + xcc);
        }
    }
}

static void test_every_short_table_is_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(versions); i++) {
        struct wg_table table;

        wg_table_make(versions[i], &table);
        for (size_t size = 0; size < table.size; size++) {
            wg_table_store(&table, 0, 2, table.size);
            assert_int_equal(try_open(&table, size), -EBADMSG);

            /* Also when the header owns up to it. */
            wg_table_store(&table, 0, 2, size);
            assert_int_equal(try_open(&table, size), -EBADMSG);
        }
    }
}

static void test_another_size_is_another_layout(void **state)
{
    struct wg_table table;

    (void)state;
    wg_table_make("1.6", &table);
    wg_table_store(&table, 0, 2, table.size + 8);
    assert_int_equal(try_open(&table, table.size + 8), -EBADMSG);
}

static void test_unknown_versions_are_refused(void **state)
{
    static const uint8_t unknown[][2] = { { 0, 0 }, { 1, 10 }, { 2, 5 }, { 3, 1 }, { 255, 255 } };
    struct wg_table table;

    (void)state;
    wg_table_make("1.3", &table);
    table.file = WG_METRICS_XCP;
    assert_int_equal(try_open(&table, table.size), -EPROTONOSUPPORT);

    table.file = WG_METRICS_GPU;
    for (size_t i = 0; i < WG_ARRAY_LEN(unknown); i++) {
        memcpy(table.bytes + 2, unknown[i], 2);
        assert_int_equal(try_open(&table, table.size), -EPROTONOSUPPORT);
    }
}

/* The first record of the real table, a U16 temperature, described anew. */
static uint64_t first_record_as(unsigned id, unsigned type, unsigned unit, uint64_t value)
{
    struct wg_table table;

    wg_table_make("gpu-1.9/smu13.0.6", &table);
    wg_table_store(&table, 8, 8, (uint64_t)unit << 24 | type << 20 | id << 10 | 1);
    wg_table_store(&table, 16, 2, value);
    wg_table_set(&table, "temperature_mem", 44);

    struct wg_metrics metrics = open_table(&table);
    assert_int_equal(wg_metrics_get(&metrics, WG_FIELD_TEMPERATURE_MEM, 0), 44);
    return wg_metrics_get(&metrics, WG_FIELD_TEMPERATURE_HOTSPOT, 0);
}

static void test_records_are_taken_as_described(void **state)
{
    enum {
        U16 = 2,
        S16 = 3,
        CELSIUS = 2,
        WATTS = 3
    };

    (void)state;
    assert_int_equal(first_record_as(0, U16, CELSIUS, 55), 55);
    assert_int_equal(first_record_as(0, S16, CELSIUS, 55), 55);
    assert_int_equal(first_record_as(0, S16, CELSIUS, 0x8000), WG_UNKNOWN);
    assert_int_equal(first_record_as(0, U16, WATTS, 55), WG_UNKNOWN);
    assert_int_equal(first_record_as(1023, U16, CELSIUS, 55), WG_UNKNOWN);
}

static uint64_t lone_record_as(unsigned id, unsigned unit, enum wg_field field)
{
    struct wg_table table;

    wg_table_make("gpu-1.9/smu13.0.6", &table);
    wg_table_store(&table, 4, 4, 1);
    wg_table_store(&table, 8, 8, (uint64_t)unit << 24 | 4 << 20 | id << 10 | 1); /* one U32 */
    wg_table_store(&table, 16, 4, 123456);

    struct wg_metrics metrics = open_table(&table);
    return wg_metrics_get(&metrics, field, 0);
}

static void test_activity_accumulators_may_be_tagged_as_percent(void **state)
{
    (void)state;
    for (unsigned unit = 0; unit <= 10; unit++) {
        uint64_t expected = unit == 0 || unit == 10 ? 123456 : WG_UNKNOWN;

        assert_int_equal(lone_record_as(20, unit, WG_FIELD_GFX_ACTIVITY_ACC), expected);
        assert_int_equal(lone_record_as(21, unit, WG_FIELD_MEM_ACTIVITY_ACC), expected);
        assert_int_equal(lone_record_as(43, unit, WG_FIELD_GFX_BUSY_ACC), expected);
    }
    assert_int_equal(lone_record_as(7, 10, WG_FIELD_ENERGY), WG_UNKNOWN);
}

static void test_records_that_cannot_be_stepped_over_are_refused(void **state)
{
    struct wg_table table;

    (void)state;
    wg_table_make("xcp-1.1/smu15.0.8", &table);
    wg_table_store(&table, 4, 4, UINT32_MAX);
    assert_int_equal(try_open(&table, table.size), -EBADMSG);

    wg_table_store(&table, 4, 4, 1);
    assert_int_equal(try_open(&table, table.size), 0);
    wg_table_store(&table, 8, 8, 8 << 20 | 1);
    assert_int_equal(try_open(&table, table.size), -EBADMSG);
    wg_table_store(&table, 8, 8, 6 << 20 | 1023);
    assert_int_equal(try_open(&table, table.size), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_layout_is_the_drivers),
        cmocka_unit_test(test_all_ones_is_unknown_at_every_width),
        cmocka_unit_test(test_narrower_ones_in_a_wide_field_are_a_value),
        cmocka_unit_test(test_partitions_arrays_join_in_order),
        cmocka_unit_test(test_every_short_table_is_refused),
        cmocka_unit_test(test_another_size_is_another_layout),
        cmocka_unit_test(test_unknown_versions_are_refused),
        cmocka_unit_test(test_records_are_taken_as_described),
        cmocka_unit_test(test_activity_accumulators_may_be_tagged_as_percent),
        cmocka_unit_test(test_records_that_cannot_be_stepped_over_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
