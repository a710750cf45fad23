/* The defaults file, as people write it. */
#include <string.h>

#include "cli/defaults_file.h"
#include "tests/support/fixture.h"

/* `expected` has a | after each word, and is NULL where systemd's own reading is right. */
static void expect(const char *text, const char *expected)
{
    struct wg_buffer words = { 0 };

    assert_int_equal(wg_defaults_file_parse(wg_span_of(text), &words), expected != NULL);
    for (size_t i = 0; i < words.size; i++)
        words.data[i] = words.data[i] ? words.data[i] : '|';
    wg_buffer_add(&words, "", 1);
    if (expected)
        assert_string_equal(words.data, expected);
    wg_buffer_free(&words);
}

static void test_what_systemd_reads_well_is_left_to_it(void **state)
{
    (void)state;
    expect("", NULL);
    expect("# export WAVEGAUGE_OPTIONS=--a\nWAVEGAUGE_OPTIONS=\"\"\n", NULL);
    expect("WAVEGAUGE_OPTIONS=\"--a=#1 # b\"\n# c\n", NULL);
    expect("WAVEGAUGE_OPTIONS=--a=#1\n", NULL);
    expect("WAVEGAUGE_OPTIONS=\n# c\n", NULL);
    expect("export WAVEGAUGE_OPTIONS=--a\nWAVEGAUGE_OPTIONS=--b\n", NULL);
    expect("export WAVEGAUGE_OPTIONS_OLD=--a\nexport OTHER=1 # c\n", NULL);
}

static void test_shell_habits_apply_the_options(void **state)
{
    (void)state;
    expect("WAVEGAUGE_OPTIONS=\"\"\nexport WAVEGAUGE_OPTIONS=\"--a --b=c\"\n", "--a|--b=c|");
    expect("  export\tWAVEGAUGE_OPTIONS='--a'\r\n", "--a|");
    expect("export WAVEGAUGE_OPTIONS=--a", "--a|");
    expect("export WAVEGAUGE_OPTIONS=\"\"\n", "");
    expect("WAVEGAUGE_OPTIONS=\"--a\" # it's why\n", "--a|");
    expect("WAVEGAUGE_OPTIONS = --a --b=[::1]:1\t# why\n", "--a|--b=[::1]:1|");
    expect("WAVEGAUGE_OPTIONS=\"--a \\\n  --b\n  --c\" # why\n", "--a|--b|--c|");
    expect("export WAVEGAUGE_OPTIONS=\"--a='b c' --d=\\\"e f\\\"\"\n", "--a=b c|--d=e f|");
    expect("\xef\xbb\xbfWAVEGAUGE_OPTIONS=--a\n", "--a|");
    expect("export WAVEGAUGE_OPTIONS=\"--a", "--a|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_systemd_reads_well_is_left_to_it),
        cmocka_unit_test(test_shell_habits_apply_the_options),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
