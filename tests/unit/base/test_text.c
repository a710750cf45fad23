/* Numbers and text, on their way in and out. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "daemon/export/number.h"
#include "tests/support/fixture.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

static const char *written(double value)
{
    static char text[WG_NUMBER_ROOM + 1];

    *wg_number_write(value, text) = '\0';
    return text;
}

static void test_numbers_are_written_short(void **state)
{
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        { 0, "0" },
        { -0.0, "0" },
        { -1e-12, "0" },
        { 0.93, "0.93" },
        { -40.5, "-40.5" },
        { 1e-9, "0.000000001" },
        { 0.9999999999, "1" },
        { 1.0000004, "1" },
        { 12.000305, "12.000305" },
        { 1798186371.2504, "1798186371.25" },
        { 9007199254740992.0, "9007199254740992" },
        { -1e300, "-1.0000000000000001e+300" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++)
        assert_string_equal(written(cases[i].value), cases[i].text);
}

static void test_written_numbers_stay_close_and_in_order(void **state)
{
    double value = 1e-10, before = 0;

    (void)state;
    for (uint64_t i = 0; value < 1e25; i++) {
        double read_back = strtod(written(value), NULL);

        assert_true(fabs(read_back - value) <= fmax(5.1e-10, value * 5.1e-7));
        assert_true(read_back >= before);
        before = read_back;
        value *= 1 + (double)(wg_mix(i) % 1000) / 1e5;
    }
}

static void test_bad_files_are_refused_and_the_output_kept(void **state)
{
    static const struct {
        const char *text;
        int error;
    } cases[] = {
        { "", -ENODATA },       { "-1\n", -EBADMSG },   { "12 W\n", -EBADMSG },
        { "0x10\n", -EBADMSG }, { "1\n2\n", -EBADMSG }, { "18446744073709551616\n", -EBADMSG },
    };
    static char huge[100000];
    struct wg_fixture *fixture = *state;
    uint64_t value = 7;

    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        wg_fixture_write(fixture, "sys/file", cases[i].text);
        assert_int_equal(wg_read_u64(fixture->io, NULL, "sys", "file", &value), cases[i].error);
    }
    memset(huge, '1', sizeof(huge));
    wg_fixture_write_bytes(fixture, "sys/file", huge, sizeof(huge));
    assert_int_equal(wg_read_u64(fixture->io, NULL, "sys", "file", &value), -EFBIG);
    assert_int_equal(wg_read_u64(fixture->io, NULL, "sys", "missing", &value), -ENOENT);
    assert_int_equal(value, 7);
}

static void test_padding_reads_as_clean(void **state)
{
    static const char padded[4096] = "18446744073709551615\n";
    struct wg_fixture *fixture = *state;
    uint64_t value;

    wg_fixture_write_bytes(fixture, "sys/file", padded, sizeof(padded));
    assert_int_equal(wg_read_u64(fixture->io, NULL, "sys", "file", &value), 0);
    assert_int_equal(value, UINT64_MAX);
}

static void test_outside_text_becomes_harmless_utf8(void **state)
{
    static const char *const cases[][2] = {
        { "caf\xc3\xa9 \xf0\x9f\x8c\x8a", "caf\xc3\xa9 \xf0\x9f\x8c\x8a" },
        { "\x1b[2J\r\n\x7f", "?[2J???" },
        { "\xc2\x9b", "??" }, /* a control character of two bytes */
        { "cut\xe2\x82", "cut??" },
        { "\xc0\xaf", "??" },           /* overlong */
        { "\xed\xa0\x80", "???" },      /* a surrogate */
        { "\xf4\x90\x80\x80", "????" }, /* beyond Unicode */
    };
    char text[32];

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        wg_text_copy(text, sizeof(text), cases[i][0]);
        wg_text_clean_line(text);
        assert_string_equal(text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_are_written_short),
        cmocka_unit_test(test_written_numbers_stay_close_and_in_order),
        WG_FIXTURE_TEST(test_bad_files_are_refused_and_the_output_kept),
        WG_FIXTURE_TEST(test_padding_reads_as_clean),
        cmocka_unit_test(test_outside_text_becomes_harmless_utf8),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
