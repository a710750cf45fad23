/* The small pure parts of hw/amdgpu: counters, chips, and the text parsers. */
#include <errno.h>
#include <math.h>

#include "hw/amdgpu/board.h"
#include "hw/amdgpu/chip.h"
#include "hw/amdgpu/ras.h"
#include "hw/amdgpu/sensor_files.h"
#include "tests/support/fixture.h"
#include "wavegauge/counter.h"

#define WRAP (UINT64_C(1) << 32)

static void test_counters_take_only_what_fits_the_time(void **state)
{
    /* Two seconds apart, at most 1,000 a second. */
    static const struct {
        const char *what;
        bool wraps;
        bool restarted;
        uint64_t before;
        uint64_t after;
        double increase;
    } cases[] = {
        { "a rise", true, false, 5000, 7000, 2000 },
        { "a wrap", true, false, WRAP - 500, 700, 1200 },
        { "a rise past 32 bits", true, false, WRAP - 500, WRAP + 700, 1200 },
        { "a restart", true, false, 900000, 700, 700 },
        { "a restart that looks like a wrap", true, true, WRAP - 500, 700, 700 },
        { "a restart that looks like a rise", true, true, 300, 700, 700 },
        { "a restart of other counters only", true, true, 900000, 901000, 1000 },
        { "a fall of a wide counter", false, false, WRAP - 500, 700, 700 },
        { "a fall from beyond 32 bits", true, false, 2 * WRAP - 500, 700, 700 },
        { "a step back", true, false, 900000, 899999, 0 },
        { "a leap", true, false, 5000, 900000, 0 },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_counter_kind kind = { 1, 1000, cases[i].wraps };
        struct wg_counter counter = { 0 };
        double first = wg_counter_advance(&counter, &kind, cases[i].before, WG_SECOND, false);
        double gap = wg_counter_advance(&counter, &kind, WG_UNKNOWN, 2 * WG_SECOND, false);
        double second =
            wg_counter_advance(&counter, &kind, cases[i].after, 3 * WG_SECOND, cases[i].restarted);
        double third =
            wg_counter_advance(&counter, &kind, cases[i].after + 9, 4 * WG_SECOND, false);

        if (first != 0 || !isnan(gap) || second != cases[i].increase || third != second + 9)
            fail_msg("%s: %g, %g, %g, %g", cases[i].what, first, gap, second, third);
    }
}

static void test_backoff_starts_at_once_and_ends_at_ten_minutes(void **state)
{
    struct wg_backoff backoff = { 0 };
    unsigned tries_in_last_hour = 0;

    (void)state;
    wg_backoff_extend(&backoff, 100 * WG_SECOND);
    assert_true(wg_backoff_is_due(&backoff, 100 * WG_SECOND));

    for (uint64_t second = 102; second < 7300; second += 2) {
        if (wg_backoff_is_due(&backoff, second * WG_SECOND)) {
            wg_backoff_extend(&backoff, second * WG_SECOND);
            tries_in_last_hour += second >= 3700;
        }
    }
    assert_int_equal(tries_in_last_hour, 6);
}

static void test_architecture_comes_from_kfd_then_core_then_pci_id(void **state)
{
    static const struct {
        struct wg_device device;
        const char *architecture;
    } cases[] = {
        { { .gfx_target = 90010, .gc_version = WG_IP_VERSION(9, 4, 3) }, "gfx90a" },
        { { .gc_version = WG_IP_VERSION(9, 4, 4), .device_id = 0x6617 }, "gfx942" },
        { { .gc_version = WG_IP_VERSION(11, 0, 1) }, "gfx1103" },
        { { .device_id = 0x6617 }, "gfx602" },
        { { .gc_version = WG_IP_VERSION(13, 0, 0), .device_id = 0x7777 }, "" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        char name[16];

        wg_architecture_name(wg_chip_target(&cases[i].device), name, sizeof(name));
        assert_string_equal(name, cases[i].architecture);
    }
}

static void test_modes_imply_partitions(void **state)
{
    (void)state;
    assert_int_equal(wg_partitions_of_mode("SPX", 0), 1);
    assert_int_equal(wg_partitions_of_mode("DPX", 8), 2);
    assert_int_equal(wg_partitions_of_mode("TPX", 6), 3);
    assert_int_equal(wg_partitions_of_mode("QPX", 8), 4);
    assert_int_equal(wg_partitions_of_mode("CPX", 6), 6);
    assert_int_equal(wg_partitions_of_mode("CPX", 0), 0);
    assert_int_equal(wg_partitions_of_mode("UNKNOWN", 8), 0);
}

static void test_clock_levels(void **state)
{
    static const struct {
        const char *text;
        struct wg_dpm_levels levels;
    } good[] = {
        { "0: 500Mhz\n1: 77Mhz *\n2: 2254Mhz\n", { 77, 2254 } },
        { "S: 95Mhz *\n0: 500Mhz\n1: 2100Mhz\n", { 95, 2100 } },
        { "0: 300Mhz \n1: 1900Mhz \n", { WG_UNKNOWN, 1900 } },
        { "0: 687Mhz *\n1: 600MHz\n2: 400Mhz", { 687, 687 } },
    };
    static const char *const bad[] = { "", "500Mhz\n", "0: fast\n", "0: 2Ghz\n", "0: -5Mhz\n" };
    struct wg_dpm_levels levels;

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(good); i++) {
        assert_int_equal(wg_parse_dpm_levels(wg_span_of(good[i].text), &levels), 0);
        assert_memory_equal(&levels, &good[i].levels, sizeof(levels));
    }
    for (size_t i = 0; i < WG_ARRAY_LEN(bad); i++)
        assert_int_equal(wg_parse_dpm_levels(wg_span_of(bad[i]), &levels), -EBADMSG);
}

static void test_captured_levels_of_no_megahertz_tell_nothing(void **state)
{
    struct wg_buffer text = { 0 };
    struct wg_dpm_levels levels;

    (void)state;
    wg_reference_read("captures/sysfs/pp_dpm_sclk-rx6950xt.txt", &text);
    int result = wg_parse_dpm_levels(wg_buffer_span(&text), &levels);
    wg_buffer_free(&text);

    assert_int_equal(result, 0);
    assert_int_equal(levels.current, WG_UNKNOWN);
    assert_true(isnan(wg_gauge_checked(WG_GAUGE_GRAPHICS_CLOCK_MAX, (double)levels.highest)));
}

static void test_link_speeds(void **state)
{
    static const char *const bad[] = { "", "16", "2.55 GT/s", "16. GT/s", "16.0 MT/s" };
    uint64_t tenths;

    (void)state;
    assert_int_equal(wg_parse_link_speed(wg_span_of("2.5 GT/s PCIe"), &tenths), 0);
    assert_int_equal(tenths, 25);
    assert_int_equal(wg_parse_link_speed(wg_span_of("8 GT/s"), &tenths), 0);
    assert_int_equal(tenths, 80);
    assert_int_equal(wg_parse_link_speed(wg_span_of("Unknown"), &tenths), 0);
    assert_int_equal(tenths, 0);
    for (size_t i = 0; i < WG_ARRAY_LEN(bad); i++)
        assert_int_equal(wg_parse_link_speed(wg_span_of(bad[i]), &tenths), -EBADMSG);
}

static void test_bad_ras_text_is_refused_and_output_kept(void **state)
{
    static const char *const counts[] = { "", "ue:\n", "ue: 1\nce: N/A\n", "ue: -1\n", "7\n" };
    static const char *const pages[] = { "0x1 : 0x1000\n", "0x1 : 0x1000 : X\n", "a : z : R\n",
                                         "0x1 : 0x1000 : R\n0x2 : 0x1" };
    uint64_t values[3] = { 7, 7, 7 };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(counts); i++)
        assert_int_equal(wg_ras_parse_counts(wg_span_of(counts[i]), values), -EBADMSG);
    for (size_t i = 0; i < WG_ARRAY_LEN(pages); i++)
        assert_int_equal(wg_ras_parse_bad_pages(wg_span_of(pages[i]), values), -EBADMSG);
    assert_int_equal(wg_ras_parse_events(wg_span_of("current seqno: 3\n"), values), -EBADMSG);
    assert_int_equal(wg_ras_parse_counts(wg_span_of("Query currently inaccessible\n"), values),
                     -EBUSY);
    assert_true(values[0] == 7 && values[1] == 7 && values[2] == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counters_take_only_what_fits_the_time),
        cmocka_unit_test(test_backoff_starts_at_once_and_ends_at_ten_minutes),
        cmocka_unit_test(test_architecture_comes_from_kfd_then_core_then_pci_id),
        cmocka_unit_test(test_modes_imply_partitions),
        cmocka_unit_test(test_clock_levels),
        cmocka_unit_test(test_captured_levels_of_no_megahertz_tell_nothing),
        cmocka_unit_test(test_link_speeds),
        cmocka_unit_test(test_bad_ras_text_is_refused_and_output_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
