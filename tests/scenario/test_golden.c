/* The whole text and JSON of a few simulated nodes, against the files in tests/golden.
 * WG_UPDATE_GOLDEN=1 writes them instead, to be read as a diff. */
#include <string.h>

#include "daemon/export/exposition.h"
#include "tests/support/rig.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define GOLDEN_DIRECTORY "tests/golden"

/* By then each of these nodes is in the middle of its trouble. */
#define MOMENT_MS 21500

static const char *const scenarios[] = { "oversubscription", "stall", "reset", "laptop", "gaudi" };

/* These describe the test's own process or the version, and not the node. */
static bool varies(struct wg_span line)
{
    static const char *const marks[] = {
        "process_cpu_seconds",        "process_resident_memory", "process_open_fds",
        "process_start_time_seconds", ("\"" WG_VERSION "\""),
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(marks); i++) {
        if (memmem(line.data, line.size, marks[i], strlen(marks[i])))
            return true;
    }
    return false;
}

static void overwrite(const char *name, const struct wg_buffer *text)
{
    char path[4096];

    wg_text_format(path, sizeof(path), WG_SOURCE_DIR "/" GOLDEN_DIRECTORY "/%s", name);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(text->data, 1, text->size, file), text->size);
    assert_int_equal(fclose(file), 0);
}

static void expect_same_lines(const char *name, struct wg_span golden, struct wg_span served)
{
    for (size_t number = 1; golden.size > 0 || served.size > 0; number++) {
        struct wg_span expected = wg_span_of(""), got = wg_span_of("");

        wg_span_next_line(&golden, &expected);
        wg_span_next_line(&served, &got);
        if (expected.size != got.size || memcmp(expected.data, got.data, got.size) != 0)
            fail_msg("%s:%zu: expected\n%.*s\nbut got\n%.*s", name, number, (int)expected.size,
                     expected.data, (int)got.size, got.data);
    }
}

static void compare(const char *scenario, const char *extension, struct wg_span output)
{
    struct wg_buffer served = { 0 }, golden = { 0 };
    struct wg_io *sources;
    char name[64];

    for (struct wg_span line; wg_span_next_line(&output, &line);) {
        if (!varies(line))
            wg_buffer_printf(&served, "%.*s\n", (int)line.size, line.data);
    }
    wg_text_format(name, sizeof(name), "%s.%s", scenario, extension);
    if (getenv("WG_UPDATE_GOLDEN"))
        overwrite(name, &served);

    assert_int_equal(wg_io_live_new(WG_SOURCE_DIR, &sources), 0);
    assert_int_equal(wg_read_all(sources, GOLDEN_DIRECTORY, name, SIZE_MAX / 2, &golden), 0);
    expect_same_lines(name, wg_buffer_span(&golden), wg_buffer_span(&served));

    wg_io_free(sources);
    wg_buffer_free(&golden);
    wg_buffer_free(&served);
}

static void test_text_and_json_are_the_golden_ones(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(scenarios); i++) {
        struct wg_rig *rig = wg_rig_named(scenarios[i], NULL);
        struct wg_buffer text = { 0 };

        wg_rig_run_until(rig, MOMENT_MS);
        assert_int_equal(wg_exposition_write(wg_rig_poll(rig), WG_EXPOSITION_TEXT, &text), 0);
        compare(scenarios[i], "prom", wg_buffer_span(&text));

        json_t *snapshot = wg_rig_json(rig, WG_API_SNAPSHOT);
        char *indented = json_dumps(snapshot, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
        compare(scenarios[i], "json", wg_span_of(indented));

        free(indented);
        json_decref(snapshot);
        wg_buffer_free(&text);
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_and_json_are_the_golden_ones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
