/* How a replay reads a manifest, and what it refuses. All inputs are made up. */
#include "tests/support/fixture.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "hw/io/capture/capture.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define VERSION_1 "{\"format\": \"wavegauge-capture\", \"version\": 1"
#define PATH(facts) VERSION_1 ", \"paths\": {\"sys/x\": " facts "}}"

static void expect_refusal(struct wg_fixture *fixture, const char *words)
{
    struct wg_problem problem = { "" };
    struct wg_io *live = fixture->io;

    if (wg_replay_attach(&fixture->io, fixture->root, &problem) >= 0 ||
        !strstr(problem.text, words))
        fail_msg("expected \"%s\", got \"%s\"", words, problem.text);
    assert_ptr_equal(fixture->io, live);
}

static void test_a_bad_manifest_is_refused_with_the_cause(void **state)
{
    static const char *const cases[][2] = {
        { "", "line 1" },
        { VERSION_1 ",\n\"paths\": {", "line 2" },
        { "[]", "does not name a version" },
        { "{\"format\": \"other\", \"version\": 1}", "does not name a version" },
        { "{\"format\": \"wavegauge-capture\", \"version\": 2}", "version 2 is unknown" },
        { VERSION_1 ", \"kernel_log\": \"x\"}", "\"kernel_log\": malformed" },
        { VERSION_1 ", \"users\": {\"7\": 7}}", "\"7\": malformed" },
        { VERSION_1 ", \"paths\": []}", "\"paths\": malformed" },
        { PATH("7"), "\"sys/x\": malformed" },
        { PATH("{\"open\": -13}"), "\"sys/x\": malformed" },
        { PATH("{\"open\": 4096}"), "\"sys/x\": malformed" },
        { PATH("{\"size\": -1}"), "\"sys/x\": malformed" },
        { PATH("{\"target\": 1}"), "\"sys/x\": malformed" },
        { PATH("{\"replies\": {\"drm 1\": \"abc\"}}"), "\"drm 1\": malformed" },
        { PATH("{\"replies\": {\"drm 1\": \"zz\"}}"), "\"drm 1\": malformed" },
        { PATH("{\"replies\": {\"drm 1\": 0}}"), "\"drm 1\": malformed" },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        wg_fixture_write(*state, WG_CAPTURE_MANIFEST, cases[i][0]);
        expect_refusal(*state, cases[i][1]);
    }
}

static void test_a_tree_that_could_lead_elsewhere_is_refused(void **state)
{
    struct wg_fixture *fixture = *state;
    char fifo[PATH_MAX];

    wg_fixture_write(fixture, WG_CAPTURE_MANIFEST, VERSION_1 "}");
    wg_fixture_link(fixture, "sys/deep/link", "../../" WG_CAPTURE_MANIFEST);
    expect_refusal(fixture, "sys/deep/link: a capture holds only directories and plain files");

    wg_fixture_remove(fixture, "sys/deep/link");
    wg_text_format(fifo, sizeof(fifo), "%s/" WG_CAPTURE_MANIFEST, fixture->root);
    wg_fixture_remove(fixture, WG_CAPTURE_MANIFEST);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    expect_refusal(fixture, WG_CAPTURE_MANIFEST ": a capture holds only");
}

static void test_a_capture_that_was_cut_short_is_refused(void **state)
{
    static const char *const remains[] = {
        WG_CAPTURE_UNFINISHED,
        "sys/bus/pci/drivers/amdgpu/0000:05:00.0",
        "sys/bus/pci/drivers/habanalabs/10000:b3:00.0",
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(remains); i++) {
        wg_fixture_write(*state, remains[i], "");
        expect_refusal(*state, "missing or unfinished");
        wg_fixture_remove(*state, remains[i]);
    }
}

static void test_a_root_without_a_manifest_stays_live(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_problem problem;
    struct wg_io *live = fixture->io;

    wg_fixture_link(fixture, "sys/link", "elsewhere");
    wg_fixture_link(fixture, "proc", "/proc");
    wg_fixture_write(fixture, "sys/bus/pci/drivers/amdgpu/0000:05:00.0", "");
    assert_int_equal(wg_replay_attach(&fixture->io, fixture->root, &problem), 0);
    assert_ptr_equal(fixture->io, live);
}

static void test_a_replay_repeats_errors_and_invents_no_answer(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_problem problem;
    struct wg_io_log_line line;
    uint64_t value = 0;
    char text[32];

    wg_fixture_write(fixture, "sys/plain", "7\n");
    wg_fixture_write(fixture, "dev/dri/renderD129", "");
    wg_fixture_write(fixture, WG_CAPTURE_MANIFEST,
                     VERSION_1 ", \"kernel_log\": 13, \"later\": true, \"paths\": {"
                               "\"sys/denied\": {\"open\": 13}, \"sys/busy\": {\"read\": 16},"
                               "\"proc/1/fd/3\": {\"target\": \"/dev/kfd\"},"
                               "\"dev/dri/renderD128\": {\"replies\": {"
                               "\"drm 1 0 0 0 0\": \"2a00000000000000\", \"drm 2 0 0 0 0\": 22,"
                               "\"drm 3 0 0 0 0\": \"2a00\"}}}}");
    assert_int_equal(wg_replay_attach(&fixture->io, fixture->root, &problem), 0);

    struct wg_io *io = fixture->io;
    assert_int_equal(wg_read_u64(io, NULL, "sys", "plain", &value), 0);
    assert_int_equal(wg_read_u64(io, NULL, "sys", "denied", &value), -EACCES);
    assert_int_equal(wg_read_u64(io, NULL, "sys", "busy", &value), -EBUSY);
    assert_int_equal(wg_open(io, "dev/dri", "renderD129"), -ENOENT);
    assert_int_equal(io->ops->next_log_line(io, &line), -EACCES);
    assert_int_equal(io->ops->user_name(io, 0, text, sizeof(text)), -ENOENT);
    assert_int_equal(io->ops->readlink(io, "proc/1/fd/3", text, sizeof(text)), 0);
    assert_string_equal(text, "/dev/kfd");

    /* Recorded; recorded as failed; too short; never asked. */
    static const int results[] = { 0, -EINVAL, -EIO, WG_NOT_RECORDED };
    int handle = wg_open(io, "dev/dri", "renderD128");
    for (uint32_t i = 0; i < WG_ARRAY_LEN(results); i++) {
        struct wg_io_drm_query query = { .query = i + 1 };

        assert_int_equal(io->ops->drm_query(io, handle, &query, &value, sizeof(value)), results[i]);
        assert_int_equal(value, 42);
    }
    io->ops->close(io, handle);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WG_FIXTURE_TEST(test_a_bad_manifest_is_refused_with_the_cause),
        WG_FIXTURE_TEST(test_a_tree_that_could_lead_elsewhere_is_refused),
        WG_FIXTURE_TEST(test_a_capture_that_was_cut_short_is_refused),
        WG_FIXTURE_TEST(test_a_root_without_a_manifest_stays_live),
        WG_FIXTURE_TEST(test_a_replay_repeats_errors_and_invents_no_answer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
