/* The live reader of the kernel log, on real journal files that systemd-journal-remote writes. */
#include "tests/support/fixture.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wavegauge/text.h"

#define WRITER "/lib/systemd/systemd-journal-remote"
#define PERSISTENT "var/log/journal/0123456789abcdef0123456789abcdef"
#define VOLATILE "run/log/journal/0123456789abcdef0123456789abcdef"
#define THIS_BOOT "00112233445566778899aabbccddeeff"
#define LAST_BOOT "ffeeddccbbaa99887766554433221100"
#define HOUR_US INT64_C(3600000000)
#define FIRST_WALL_US UINT64_C(1700000000000000)

static uint64_t entries_written;
static const char *directory, *boot;
static int64_t clock_offset_us;

static int setup(void **state)
{
    entries_written = 0;
    clock_offset_us = 0;
    directory = PERSISTENT;
    boot = THIS_BOOT;
    wg_fixture_setup(state);
    wg_fixture_write(*state, "proc/sys/kernel/random/boot_id",
                     "00112233-4455-6677-8899-aabbccddeeff\n");
    return 0;
}

static void append(struct wg_fixture *fixture, const char *transport, const char *message)
{
    char entry[512], input[PATH_MAX], output[PATH_MAX];
    char *arguments[] = { WRITER, "--split-mode=none", "-o", output, input, NULL };
    char *environment[] = { "SYSTEMD_LOG_LEVEL=warning", NULL };
    pid_t child;
    int status;

    if (access(WRITER, X_OK) != 0 && !getenv("CI")) {
        print_message("skipped: systemd-journal-remote is not installed\n");
        skip();
    }

    entries_written++;
    wg_text_format(entry, sizeof(entry),
                   "__REALTIME_TIMESTAMP=%" PRIu64 "\n__MONOTONIC_TIMESTAMP=%" PRIu64
                   "\n_BOOT_ID=%s\n_TRANSPORT=%s\nMESSAGE=%s\n\n",
                   FIRST_WALL_US + entries_written + clock_offset_us, entries_written, boot,
                   transport, message);
    wg_text_format(input, sizeof(input), "%s/entry", directory);
    wg_fixture_write(fixture, input, entry);
    wg_text_format(input, sizeof(input), "%s/%s/entry", fixture->root, directory);
    wg_text_format(output, sizeof(output), "%s/%s/system.journal", fixture->root, directory);

    assert_int_equal(posix_spawn(&child, WRITER, NULL, NULL, arguments, environment), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static uint64_t take_line(struct wg_io *io, const char *text, bool is_old)
{
    struct wg_io_log_line line;

    assert_int_equal(io->ops->next_log_line(io, &line), 1);
    assert_string_equal(line.text, text);
    assert_int_equal(line.is_old, is_old);
    return line.wall_ns;
}

/* NULL expects that nothing waits. */
static void expect_line(struct wg_io *io, const char *text)
{
    if (text)
        assert_in_range(take_line(io, text, false) / WG_MICROSECOND - FIRST_WALL_US -
                            clock_offset_us,
                        1, entries_written);
    else
        assert_int_equal(io->ops->next_log_line(io, &(struct wg_io_log_line){ 0 }), 0);
}

static void restart(struct wg_fixture *fixture)
{
    wg_io_free(fixture->io);
    assert_int_equal(wg_io_live_new(fixture->root, &fixture->io), 0);
}

static void rotate(struct wg_fixture *fixture, const char *name)
{
    char current[PATH_MAX], archived[PATH_MAX];

    wg_text_format(current, sizeof(current), "%s/" PERSISTENT "/system.journal", fixture->root);
    wg_text_format(archived, sizeof(archived), "%s/" PERSISTENT "/%s", fixture->root, name);
    assert_int_equal(rename(current, archived), 0);
}

static void test_each_start_reads_the_whole_boot_as_old_lines(void **state)
{
    struct wg_fixture *fixture = *state;

    append(fixture, "kernel", "before the first start");
    take_line(fixture->io, "before the first start", true);
    append(fixture, "kernel", "one");
    expect_line(fixture->io, "one");
    expect_line(fixture->io, NULL);

    rotate(fixture, "system@1.journal");
    append(fixture, "kernel", "two");
    restart(fixture);
    take_line(fixture->io, "before the first start", true);
    take_line(fixture->io, "one", true);
    take_line(fixture->io, "two", true);
    expect_line(fixture->io, NULL);
    append(fixture, "kernel", "three");
    expect_line(fixture->io, "three");
    expect_line(fixture->io, NULL);
}

static void test_an_earlier_boot_is_ignored_even_if_its_clock_was_ahead(void **state)
{
    struct wg_fixture *fixture = *state;

    boot = LAST_BOOT;
    entries_written = 1000;
    clock_offset_us = HOUR_US;
    append(fixture, "kernel", "of the last boot");
    rotate(fixture, "system@1.journal");
    expect_line(fixture->io, NULL);

    boot = THIS_BOOT;
    entries_written = 0;
    clock_offset_us = 0;
    append(fixture, "kernel", "of this boot");
    expect_line(fixture->io, "of this boot");
    expect_line(fixture->io, NULL);

    restart(fixture);
    take_line(fixture->io, "of this boot", true);
    expect_line(fixture->io, NULL);
}

static void test_a_clock_that_is_set_back_hides_no_line(void **state)
{
    struct wg_fixture *fixture = *state;

    append(fixture, "kernel", "before");
    take_line(fixture->io, "before", true);
    expect_line(fixture->io, NULL);
    rotate(fixture, "system@1.journal");
    clock_offset_us = -HOUR_US;
    append(fixture, "kernel", "after");
    expect_line(fixture->io, "after");

    restart(fixture);
    take_line(fixture->io, "before", true);
    take_line(fixture->io, "after", true);
}

static void test_a_tree_without_a_boot_id_shows_its_last_boot(void **state)
{
    struct wg_fixture *fixture = *state;

    wg_fixture_remove(fixture, "proc");
    boot = LAST_BOOT;
    append(fixture, "kernel", "of the last boot");
    rotate(fixture, "system@1.journal");
    boot = THIS_BOOT;
    append(fixture, "kernel", "of this boot");
    take_line(fixture->io, "of this boot", true);
    expect_line(fixture->io, NULL);
}

static void test_only_the_kernel_is_believed_from_its_first_line_on(void **state)
{
    struct wg_fixture *fixture = *state;

    append(fixture, "syslog", "no kernel line yet");
    expect_line(fixture->io, NULL);
    append(fixture, "syslog", "amdgpu 0000:05:00.0: GPU reset begin!");
    append(fixture, "kernel", "real");
    expect_line(fixture->io, "real");
    expect_line(fixture->io, NULL);
}

static void test_a_rotation_loses_and_repeats_nothing(void **state)
{
    struct wg_fixture *fixture = *state;

    append(fixture, "kernel", "old");
    take_line(fixture->io, "old", true);
    append(fixture, "kernel", "read before");
    expect_line(fixture->io, "read before");
    expect_line(fixture->io, NULL);
    append(fixture, "kernel", "last of the file");

    rotate(fixture, "system@1.journal");
    append(fixture, "kernel", "first of the next");

    expect_line(fixture->io, "last of the file");
    expect_line(fixture->io, "first of the next");
    expect_line(fixture->io, NULL);
}

static void test_a_journal_that_turns_persistent_loses_and_repeats_nothing(void **state)
{
    struct wg_fixture *fixture = *state;

    directory = VOLATILE;
    append(fixture, "kernel", "old");
    take_line(fixture->io, "old", true);
    append(fixture, "kernel", "read before");
    expect_line(fixture->io, "read before");
    expect_line(fixture->io, NULL);

    /* journald copies what it has, and removes the old files. */
    directory = PERSISTENT;
    entries_written = 0;
    append(fixture, "kernel", "old");
    append(fixture, "kernel", "read before");
    wg_fixture_remove(fixture, VOLATILE);
    append(fixture, "kernel", "new");
    expect_line(fixture->io, "new");
    expect_line(fixture->io, NULL);
}

/* A plain file stands in for the device. */
static void append_kmsg(struct wg_fixture *fixture, const char *records)
{
    char path[PATH_MAX];

    wg_text_format(path, sizeof(path), "%s/dev/kmsg", fixture->root);
    FILE *file = fopen(path, "ae");
    assert_non_null(file);
    assert_true(fputs(records, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static uint64_t expect_kmsg_line(struct wg_io *io, const char *text)
{
    return take_line(io, text, false);
}

static void test_without_journald_the_kernels_lines_come_from_kmsg(void **state)
{
    struct wg_fixture *fixture = *state;
    uint64_t start_ns = fixture->io->ops->clock_ns(fixture->io, WG_CLOCK_WALL);

    wg_fixture_write(fixture, "dev/kmsg", "6,0,100,-;old\n6,1,90000100,-;old too\n");
    uint64_t old_ns = take_line(fixture->io, "old", true);
    assert_int_equal(take_line(fixture->io, "old too", true) - old_ns, 90 * WG_SECOND);
    expect_line(fixture->io, NULL);
    append_kmsg(fixture, "3,2,5000000,-,caller=T9;a;b\n SUBSYSTEM=pci\n DEVICE=+pci:0000:05:00.0\n"
                         "12,3,5000001,-;written by a process\n"
                         "no record\n"
                         "4,4,5000002,-;caf\\xc3\\xa9 \\x5c \\x0\n"
                         "4,5,50");
    uint64_t first_ns = expect_kmsg_line(fixture->io, "a;b");
    assert_in_range(first_ns, start_ns, fixture->io->ops->clock_ns(fixture->io, WG_CLOCK_WALL));
    assert_true(expect_kmsg_line(fixture->io, "caf\xc3\xa9 \\ \\x0") >= first_ns);
    expect_line(fixture->io, NULL);
    append_kmsg(fixture, "00003,-;in two parts\n");
    expect_kmsg_line(fixture->io, "in two parts");
}

static void test_kmsg_comes_before_the_files_of_a_journald_that_does_not_run(void **state)
{
    struct wg_fixture *fixture = *state;

    append(fixture, "kernel", "left over");
    wg_fixture_write(fixture, "dev/kmsg", "");
    expect_line(fixture->io, NULL);
    append_kmsg(fixture, "6,1,100,-;new\n");
    expect_kmsg_line(fixture->io, "new");
}

static void test_a_machine_without_a_journal_is_unsupported(void **state)
{
    struct wg_io *io = ((struct wg_fixture *)*state)->io;
    struct wg_io_log_line line;

    assert_int_equal(io->ops->next_log_line(io, &line), -EOPNOTSUPP);
}

static void test_a_running_journal_whose_files_are_hidden_is_denied(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_io_log_line line;

    wg_fixture_write(fixture, "run/systemd/journal/socket", "");
    assert_int_equal(fixture->io->ops->next_log_line(fixture->io, &line), -EACCES);
}

#define JOURNAL_TEST(test) cmocka_unit_test_setup_teardown(test, setup, wg_fixture_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOURNAL_TEST(test_each_start_reads_the_whole_boot_as_old_lines),
        JOURNAL_TEST(test_an_earlier_boot_is_ignored_even_if_its_clock_was_ahead),
        JOURNAL_TEST(test_a_clock_that_is_set_back_hides_no_line),
        JOURNAL_TEST(test_a_tree_without_a_boot_id_shows_its_last_boot),
        JOURNAL_TEST(test_only_the_kernel_is_believed_from_its_first_line_on),
        JOURNAL_TEST(test_a_rotation_loses_and_repeats_nothing),
        JOURNAL_TEST(test_a_journal_that_turns_persistent_loses_and_repeats_nothing),
        JOURNAL_TEST(test_without_journald_the_kernels_lines_come_from_kmsg),
        JOURNAL_TEST(test_kmsg_comes_before_the_files_of_a_journald_that_does_not_run),
        JOURNAL_TEST(test_a_machine_without_a_journal_is_unsupported),
        JOURNAL_TEST(test_a_running_journal_whose_files_are_hidden_is_denied),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
