/* The store on a real file, with the disk's failures put in below SQLite. */
#include "daemon/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/store/incidents.h"
#include "tests/support/fixture.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define GPU "0000:05:00.0"
#define PATIENCE_NS (20 * WG_MILLISECOND)

/* Waits for the store's thread, and fails only after a time that no load can explain. */
#define UNTIL(store, condition)                                                                    \
    for (int turns_ = 0; wg_store_update(store), !(condition); turns_++) {                         \
        assert_in_range(turns_, 0, 60000);                                                         \
        usleep(1000);                                                                              \
    }

static _Atomic enum {
    WELL,
    FULL,
    READ_ONLY,
    HUNG
} disk;
static atomic_int writes_until_death;
static const struct wg_machine this_machine = { "uuid-1", "id-1" };
static char path[128];

static int open_on_disk(const char *name, int flags, int mode)
{
    if (disk != READ_ONLY || (flags & O_ACCMODE) == O_RDONLY)
        return open(name, flags, mode);
    errno = EROFS;
    return -1;
}

static ssize_t write_to_disk(int fd, const void *data, size_t size, off_t offset)
{
    if (writes_until_death > 0 && --writes_until_death == 0)
        raise(SIGKILL);
    while (disk == HUNG)
        usleep(1000);
    if (disk != FULL)
        return pwrite(fd, data, size, offset);
    errno = ENOSPC;
    return -1;
}

/* No test cuts the power, so none needs to wait for the real disk. */
int fdatasync(int fildes)
{
    (void)fildes;
    return 0;
}

int fsync(int fd)
{
    return fdatasync(fd);
}

static int set_up(void **state)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);

    disk = WELL;
    vfs->xSetSystemCall(vfs, "open", (sqlite3_syscall_ptr)open_on_disk);
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)write_to_disk);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)write_to_disk);
    if (wg_fixture_setup(state) != 0)
        return -1;
    wg_text_format(path, sizeof(path), "%s/store.db", ((struct wg_fixture *)*state)->root);
    return 0;
}

static struct wg_store *start_with(void **state, struct wg_store_options options)
{
    struct wg_store *store;

    options.directory = ((struct wg_fixture *)*state)->root;
    options.name = "store.db";
    assert_int_equal(wg_store_new(&store), 0);
    assert_int_equal(wg_store_open(store, &options), 0);
    assert_true(wg_store_is_loading(store));
    UNTIL(store, !wg_store_is_loading(store));
    return store;
}

static struct wg_store *start(void **state)
{
    return start_with(state, (struct wg_store_options){ .machine = this_machine });
}

static struct wg_store *start_impatient(void **state)
{
    return start_with(state, (struct wg_store_options){ .patience_ns = PATIENCE_NS });
}

static bool says(const struct wg_store *store, const char *text)
{
    return strstr(wg_store_problem(store) ?: "", text) != NULL;
}

static struct wg_stored_board *board_of(struct wg_store *store)
{
    json_auto_t *facts = json_pack("{ss ss ss}", "gpu", GPU, "serial", "S1", "boot_id", "b");

    return wg_boards_identify(wg_store_boards(store), facts, 1000);
}

static void add_incident(struct wg_store *store)
{
    assert_non_null(
        wg_incident_add(wg_store_boards(store), board_of(store),
                        json_pack("{ss ss ss si}", "finding", "gpu_lost", "level", "critical",
                                  "boot_id", "b", "start_timestamp_seconds", 1000),
                        WG_BLAME_BOARD));
    wg_store_update(store);
}

static unsigned count_incidents(struct wg_store *store)
{
    return wg_incidents_count(board_of(store), "gpu_lost", 1000);
}

/* Its text does not compress, so each takes about a kilobyte. */
static void add_report(struct wg_store *store, unsigned number)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer json = { 0 };
    char id[16];

    wg_text_format(id, sizeof(id), "%u", number);
    wg_buffer_printf(&json, "{\"workload_id\":\"%s\",\"noise\":\"", id);
    for (uint64_t i = 0; i < 100; i++)
        wg_buffer_printf(&json, "%016jx", (uintmax_t)wg_mix(number * UINT64_C(100) + i));
    wg_buffer_printf(&json, "\"}");
    wg_store_add_report(
        store, wg_stored_report_new(&(struct wg_job_names){ .kind = "slurm", .id = id }, 1000,
                                    (struct wg_span){ GPU, sizeof(GPU) }, wg_buffer_span(&json)));
}

static size_t count_found(struct wg_store *store, struct wg_report_filter filter)
{
    struct wg_list found = { 0 };

    UNTIL(store, wg_store_search(store, &filter, &found) == 0);
    size_t count = found.count;
    wg_list_free(&found, free);
    return count;
}

static void make_store(void **state)
{
    struct wg_store *store = start(state);

    add_incident(store);
    for (unsigned i = 0; i < 50; i++)
        add_report(store, i);
    wg_store_free(store);
}

static void read_file(const char *suffix, struct wg_buffer *ret)
{
    char name[160];

    wg_text_format(name, sizeof(name), "%s%s", path, suffix);
    FILE *file = fopen(name, "r");
    assert_non_null(file);
    ret->size = fread(wg_buffer_room(ret, 1 << 20), 1, 1 << 20, file);
    fclose(file);
}

static void assert_file_is(const char *suffix, const struct wg_buffer *expected)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer content = { 0 };

    read_file(suffix, &content);
    assert_int_equal(content.size, expected->size);
    assert_memory_equal(content.data, expected->data, content.size);
}

static void edit(const char *sql)
{
    sqlite3 *connection;

    assert_int_equal(sqlite3_open(path, &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

static void overwrite(off_t offset)
{
    char junk[4096];
    int fd = open(path, O_WRONLY);

    memset(junk, 0x5a, sizeof(junk));
    assert_int_equal(pwrite(fd, junk, sizeof(junk), offset), sizeof(junk));
    close(fd);
}

static void test_boards_and_reports_outlive_a_restart(void **state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    make_store(state);
    struct wg_store *store = start(state);
    const struct wg_list *recent = wg_store_recent_reports(store);

    assert_null(wg_store_problem(store));
    assert_int_equal(count_incidents(store), 1);
    assert_int_equal(recent->count, 50);
    assert_int_equal(wg_stored_report_write(recent->items[49], &text), 0);
    json_auto_t *last = json_loadb(text.data, text.size, 0, NULL);
    assert_string_equal(wg_json_text(last, "workload_id", ""), "49");

    const struct wg_stored_report *report = recent->items[49];
    ((char *)report->gzip.data)[report->gzip.size / 2] ^= 1;
    assert_int_equal(wg_stored_report_write(report, &text), -EBADMSG);
    wg_store_free(store);
}

static void test_the_oldest_reports_go_and_the_rest_are_found_on_disk(void **state)
{
    const struct wg_store_options small = { .most_bytes = 2 << 20 };
    struct wg_store *store = start_with(state, small);
    struct stat status;

    add_incident(store);
    for (unsigned i = 0; i < 3000; i++)
        add_report(store, i);
    wg_store_free(store);
    assert_int_equal(stat(path, &status), 0);
    assert_in_range(status.st_size, 1 << 20, small.most_bytes + 65536);

    store = start_with(state, small);
    assert_int_equal(count_incidents(store), 1);
    assert_int_equal(wg_store_recent_reports(store)->count, WG_RECENT_REPORTS);
    assert_int_equal(count_found(store, (struct wg_report_filter){ .name = "0" }), 0);

    const struct wg_viewer owner = { 1000 }, stranger = { 1001 };
    const struct wg_report_filter hits[] = { { .name = "1900" },
                                             { GPU, "slurm", "slurm/1900", &owner } };
    const struct wg_report_filter misses[] = { { .name = "1900", .viewer = &stranger },
                                               { .name = "1900", .kind = "pod" },
                                               { .name = "1900", .gpu = "0000:15:00.0" } };
    for (size_t i = 0; i < WG_ARRAY_LEN(hits); i++)
        assert_int_equal(count_found(store, hits[i]), 1);

    /* An answer that was left behind does not go to another viewer. */
    assert_int_equal(wg_store_search(store, &hits[0], NULL), -EAGAIN);
    for (size_t i = 0; i < WG_ARRAY_LEN(misses); i++)
        assert_int_equal(count_found(store, misses[i]), 0);
    wg_store_free(store);
}

static void spoil(unsigned way)
{
    const off_t page = 4096;

    if (way < 2)
        assert_int_equal(truncate(path, way * 6 * page), 0);
    else if (way < 4)
        overwrite((way - 2) * 8 * page);
    else
        edit((const char *[]){ "UPDATE boards SET json = '{\"incid'", "DROP TABLE boards",
                               "DELETE FROM machine", "PRAGMA application_id = 7" }[way - 4]);
}

static void test_a_damaged_store_is_set_aside_and_named_until_it_is_removed(void **state)
{
    for (unsigned way = 0; way < 8; way++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer damaged = { 0 };

        make_store(state);
        spoil(way);
        read_file("", &damaged);

        struct wg_store *store = start(state);
        assert_true(says(store, "store.db.damaged"));
        assert_file_is(".damaged", &damaged);
        add_incident(store);
        wg_store_free(store);

        /* Where only reports were hit, the board has been saved from the old file. */
        store = start_impatient(state);
        UNTIL(store, says(store, "store.db.damaged"));
        assert_int_equal(count_incidents(store), way == 3 ? 2 : 1);
        wg_fixture_remove(*state, "store.db.damaged");
        UNTIL(store, !wg_store_problem(store));
        wg_store_free(store);
        wg_fixture_remove(*state, "store.db");
    }
}

static void test_a_second_damaged_store_replaces_nothing(void **state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer first = { 0 }, second = { 0 };

    wg_fixture_write(*state, "store.db.damaged", "first");
    wg_fixture_write(*state, "store.db", "second");
    read_file(".damaged", &first);
    read_file("", &second);
    wg_store_free(start(state));

    struct wg_store *store = start_impatient(state);
    UNTIL(store, says(store, "an earlier one is still set aside"));
    assert_file_is(".damaged", &first);
    assert_file_is("", &second);
    wg_fixture_remove(*state, "store.db.damaged");
    UNTIL(store, says(store, "was set aside as"));
    assert_file_is(".damaged", &second);
    wg_store_free(store);
}

static void test_a_newer_store_or_another_machines_is_left_as_it_is(void **state)
{
    static const struct {
        const char *sql;
        struct wg_machine machine;
        const char *problem;
    } cases[] = {
        { "PRAGMA user_version = 2; DROP TABLE machine", { "uuid-1", "id-1" }, "newer release" },
        { "", { "uuid-2", "id-1" }, "another machine" },
        { "", { "", "id-2" }, "another machine" },
        { "", { "uuid-1", "id-2" }, NULL },
        { "", { "", "id-1" }, NULL },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer before = { 0 };

        make_store(state);
        edit(cases[i].sql);
        read_file("", &before);

        struct wg_store *store =
            start_with(state, (struct wg_store_options){ .machine = cases[i].machine });
        assert_true(cases[i].problem ? says(store, cases[i].problem) : !wg_store_problem(store));
        add_incident(store);
        add_report(store, 99);
        assert_int_equal(count_incidents(store), cases[i].problem ? 1 : 2);
        assert_int_equal(wg_store_recent_reports(store)->count, cases[i].problem ? 1 : 51);
        wg_store_free(store);

        if (cases[i].problem)
            assert_file_is("", &before);
        wg_fixture_remove(*state, "store.db");
    }
}

static void test_a_failing_disk_is_named_and_catches_up_when_it_mends(void **state)
{
    static const char *const problems[] = {
        [FULL] = "the disk is full", [READ_ONLY] = "is read-only", [HUNG] = "does not answer"
    };

    for (unsigned failure = FULL; failure <= HUNG; failure++) {
        make_store(state);
        disk = failure;

        struct wg_store *store = start_impatient(state);
        UNTIL(store, wg_store_recent_reports(store)->count == 50);
        add_incident(store);
        add_report(store, 99);
        UNTIL(store, says(store, problems[failure]));
        assert_int_equal(count_incidents(store), 2);

        disk = WELL;
        UNTIL(store, !wg_store_problem(store));
        wg_store_free(store);
        store = start(state);
        assert_int_equal(count_incidents(store), 2);
        assert_int_equal(wg_store_recent_reports(store)->count, 51);
        wg_store_free(store);
        wg_fixture_remove(*state, "store.db");
    }
}

static void test_a_second_daemon_waits_for_the_first(void **state)
{
    struct wg_store *first = start(state), *second = start_impatient(state);

    UNTIL(second, says(second, "in use by another wavegauge"));
    add_incident(first);
    wg_store_free(first);
    UNTIL(second, !wg_store_problem(second));
    assert_int_equal(count_incidents(second), 1);
    wg_store_free(second);
}

static void test_a_file_that_is_deleted_under_it_is_written_anew(void **state)
{
    make_store(state);
    struct wg_store *store = start_impatient(state);

    UNTIL(store, wg_store_recent_reports(store)->count == 50 && !wg_store_problem(store));
    wg_fixture_remove(*state, "store.db");
    add_report(store, 99);
    UNTIL(store, access(path, F_OK) == 0 && !wg_store_problem(store));
    wg_store_free(store);

    store = start(state);
    assert_int_equal(count_incidents(store), 1);
    wg_store_free(store);
}

/* Returns whether it lived to finish. */
static bool add_and_die_at_write(void **state, int number)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        writes_until_death = number;
        struct wg_store *store = start(state);
        add_incident(store);
        for (unsigned i = 0; i < 8; i++)
            add_report(store, i);
        wg_store_free(store);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || WTERMSIG(status) == SIGKILL);
    return status == 0;
}

static void test_a_sigkill_at_any_write_loses_nothing_that_was_saved(void **state)
{
    for (unsigned saved = 0; saved <= 1; saved++) {
        bool finished = false;
        int number = 0;

        while (!finished) {
            if (saved)
                make_store(state);
            finished = add_and_die_at_write(state, ++number);

            struct wg_store *store = start(state);
            assert_null(wg_store_problem(store));
            assert_in_range(count_incidents(store), saved + finished, saved + 1);
            assert_in_range(wg_store_recent_reports(store)->count, 50 * saved, 50 * saved + 8);
            wg_store_free(store);
            wg_fixture_remove(*state, "store.db");
        }
        assert_true(number > 10);
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, wg_fixture_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_boards_and_reports_outlive_a_restart),
        TEST(test_the_oldest_reports_go_and_the_rest_are_found_on_disk),
        TEST(test_a_damaged_store_is_set_aside_and_named_until_it_is_removed),
        TEST(test_a_second_damaged_store_replaces_nothing),
        TEST(test_a_newer_store_or_another_machines_is_left_as_it_is),
        TEST(test_a_failing_disk_is_named_and_catches_up_when_it_mends),
        TEST(test_a_second_daemon_waits_for_the_first),
        TEST(test_a_file_that_is_deleted_under_it_is_written_anew),
        TEST(test_a_sigkill_at_any_write_loses_nothing_that_was_saved),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
