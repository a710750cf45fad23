/* Which board a GPU is, and when its incidents add up to failing again. */
#include "daemon/store/incidents.h"

#include <string.h>

#include "tests/support/fixture.h"

#define DAY 86400.0

static struct wg_boards boards;

static int tear_down(void **state)
{
    (void)state;
    wg_boards_release(&boards);
    return 0;
}

static struct wg_stored_board *identify(const char *boot, const char *gpu, const char *serial,
                                        const char *unique_id)
{
    json_auto_t *facts = json_pack("{ss ss ss* ss*}", "boot_id", boot, "gpu", gpu, "serial", serial,
                                   "unique_id", unique_id);
    struct wg_stored_board *board = wg_boards_identify(&boards, facts, 0);

    board->is_present = true;
    return board;
}

static void restart(void)
{
    for (size_t i = 0; i < boards.list.count; i++) {
        struct wg_stored_board *board = boards.list.items[i];

        *board = (struct wg_stored_board){ board->json, board->number };
    }
}

static json_t *add(struct wg_stored_board *board, const char *boot, const char *finding,
                   double start, enum wg_blame blame)
{
    return wg_incident_add(&boards, board,
                           json_pack("{ss ss ss sf s[s]}", "finding", finding, "level",
                                     blame == WG_BLAME_NONE ? "warning" : "critical", "boot_id",
                                     boot, "start_timestamp_seconds", start, "log", "line"),
                           blame);
}

static void add_reset(struct wg_stored_board *board, double start, const char *job, bool is_origin)
{
    json_t *reset = add(board, "a", WG_RESET_FINDING, start, WG_BLAME_NONE);

    wg_incident_set(board, reset, "workloads", json_pack("[s*]", job));
    wg_incident_set(board, reset, "is_origin", json_boolean(is_origin));
}

static void test_a_board_is_followed_by_serial_then_id_then_address(void **state)
{
    (void)state;
    struct wg_stored_board *serial = identify("a", "1", "S", "u1");
    struct wg_stored_board *second_die = identify("a", "2", "S", "u2");
    struct wg_stored_board *by_id = identify("a", "3", NULL, "u3");
    struct wg_stored_board *nameless = identify("a", "4", NULL, NULL);
    struct wg_stored_board *asleep = identify("a", "5", NULL, NULL);

    assert_ptr_not_equal(serial, second_die);
    add(asleep, "a", "gpu_lost", 0, WG_BLAME_BOARD);
    assert_ptr_equal(identify("a", "5", NULL, "u5"), asleep);

    restart();
    assert_ptr_equal(identify("b", "1", NULL, NULL), serial);
    assert_ptr_equal(identify("b", "2", "S", "id-of-a-newer-driver"), second_die);
    assert_ptr_equal(identify("b", "4", NULL, NULL), nameless);
    assert_ptr_equal(identify("b", "6", "now-readable", "u3"), by_id);
    assert_int_equal(boards.list.count, 5);

    restart();
    add(nameless, "b", "gpu_lost", 0, WG_BLAME_BOARD);
    struct wg_stored_board *replacement = identify("c", "1", "T", "u1");
    assert_ptr_not_equal(replacement, serial);
    assert_ptr_not_equal(identify("c", "4", "U", NULL), nameless);
    assert_ptr_not_equal(identify("c", "5", NULL, "u6"), asleep);
    assert_false(wg_stored_board_is_called(serial, "1"));
    assert_true(wg_stored_board_is_called(serial, "s"));

    restart();
    assert_ptr_equal(identify("d", "1", NULL, NULL), replacement);
    assert_ptr_equal(identify("d", "7", "S", "u1"), serial);
}

static void test_two_faults_within_the_window_count_until_they_are_cleared(void **state)
{
    struct wg_stored_board *board = identify("a", "1", "S", NULL);

    (void)state;
    add(board, "a", "fatal_error", 0, WG_BLAME_IF_ALONE);
    add(board, "a", "ecc_uncorrectable", 500, WG_BLAME_BOARD);
    assert_int_equal(wg_incidents_count_faults(board), 1);
    add(board, "b", "gpu_lost", 31 * DAY, WG_BLAME_IF_ALONE);
    assert_int_equal(wg_incidents_count_faults(board), 1);
    add(board, "c", "gpu_lost", 60 * DAY, WG_BLAME_IF_ALONE);
    assert_int_equal(wg_incidents_count_faults(board), 2);
    assert_int_equal(wg_incidents_count(board, "gpu_lost", 60 * DAY), 2);
    assert_int_equal(wg_incidents_count(board, "gpu_lost", 62 * DAY), 1);

    /* What the cleared fault still causes is cleared too. */
    wg_incidents_clear(board, 61 * DAY);
    add(board, "c", "reset_failed", 61 * DAY, WG_BLAME_IF_ALONE);
    assert_int_equal(wg_incidents_count_faults(board), 0);
}

static void test_what_strikes_several_boards_at_once_is_none_of_theirs(void **state)
{
    struct wg_stored_board *a = identify("a", "1", "S", NULL), *b = identify("a", "2", "T", NULL);

    (void)state;
    add(a, "a", "overheated", 0, WG_BLAME_IF_ALONE);
    add(b, "a", "overheated", 40, WG_BLAME_IF_ALONE);
    assert_int_equal(wg_incidents_count_faults(a) + wg_incidents_count_faults(b), 0);
    add(a, "b", "ecc_uncorrectable", DAY, WG_BLAME_BOARD);
    add(b, "b", "ecc_uncorrectable", DAY, WG_BLAME_BOARD);
    add(a, "c", "gpu_lost", 2 * DAY, WG_BLAME_IF_ALONE);
    add(b, "c", "gpu_lost", 2 * DAY + 600, WG_BLAME_IF_ALONE);
    assert_int_equal(wg_incidents_count_faults(a) + wg_incidents_count_faults(b), 4);
}

static void test_resets_count_unless_a_job_or_another_gpu_explains_them(void **state)
{
    struct wg_stored_board *a = identify("a", "1", "S", NULL), *b = identify("a", "2", "T", NULL);

    (void)state;
    add_reset(a, 0, "job 1", true);
    add_reset(a, 4 * DAY, "job 2", true);
    add_reset(a, 5 * DAY, "job 2", true);
    add_reset(a, 8 * DAY, NULL, true);
    assert_int_equal(wg_incidents_count_resets(&boards, a, 12 * DAY), 3);

    add_reset(a, 9 * DAY, "resets one after another", true);
    add_reset(b, 9 * DAY + 20, "resets one after another", true);
    assert_int_equal(wg_incidents_count_resets(&boards, a, 12 * DAY), 3);

    add_reset(a, 10 * DAY, "on the whole hive", true);
    add_reset(b, 10 * DAY, "on the whole hive", false);
    assert_int_equal(wg_incidents_count_resets(&boards, a, 12 * DAY), 4);
    assert_int_equal(wg_incidents_count_resets(&boards, b, 12 * DAY), 0);
    assert_int_equal(wg_incidents_count_resets(&boards, a, 31 * DAY), 3);

    json_auto_t *served = wg_boards_json(&boards, NULL);
    WG_CLEANUP(wg_freep) char *text = json_dumps(served, 0);
    assert_null(strstr(text, "job 1"));
}

static void test_the_limits_never_cost_a_fault_or_a_board_that_is_there(void **state)
{
    struct wg_stored_board *board = identify("a", "1", "S", NULL);
    const json_t *incidents = json_object_get(board->json, "incidents");
    size_t logs = 0;

    (void)state;
    add(board, "a", "gpu_lost", 0, WG_BLAME_BOARD);
    add(board, "b", "gpu_lost", 1, WG_BLAME_BOARD);
    for (int i = 0; i < 500; i++) {
        add(board, "b", "throttled", i, WG_BLAME_NONE);
        identify("b", "2", (char[]){ (char)('a' + i % 26), (char)('a' + i / 26), 0 }, NULL);
    }
    for (size_t i = 0; i < json_array_size(incidents); i++)
        logs += json_array_size(json_object_get(json_array_get(incidents, i), "log"));

    assert_int_equal(json_array_size(incidents), 200);
    assert_int_equal(logs, 2 + 8);
    assert_int_equal(wg_incidents_count_faults(board), 2);
    assert_int_equal(boards.list.count, 256);
    assert_ptr_equal(wg_boards_at(&boards, "1"), board);
}

/* The recorder adds again whatever holds and is missing, and each addition is a write to disk. */
static void test_a_list_full_of_faults_keeps_the_warnings_that_hold_now(void **state)
{
    static const char *const warnings[] = { WG_RESET_FINDING, "throttled", "ecc_storm" };
    struct wg_stored_board *board = identify("a", "1", "S", NULL);

    (void)state;
    for (int i = 0; i < 200; i++)
        add(board, "a", "overheated", i, WG_BLAME_IF_ALONE);
    for (size_t i = 0; i < WG_ARRAY_LEN(warnings); i++)
        add(board, "a", warnings[i], 200, WG_BLAME_NONE);

    for (size_t i = 0; i < WG_ARRAY_LEN(warnings); i++)
        assert_non_null(wg_incident_latest(board, warnings[i], "a"));
    assert_int_equal(json_array_size(json_object_get(board->json, "incidents")), 200);
}

#define TEST(test) cmocka_unit_test_teardown(test, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_board_is_followed_by_serial_then_id_then_address),
        TEST(test_two_faults_within_the_window_count_until_they_are_cleared),
        TEST(test_what_strikes_several_boards_at_once_is_none_of_theirs),
        TEST(test_resets_count_unless_a_job_or_another_gpu_explains_them),
        TEST(test_the_limits_never_cost_a_fault_or_a_board_that_is_there),
        TEST(test_a_list_full_of_faults_keeps_the_warnings_that_hold_now),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
