/* User names, from a made-up directory service. */
#include "tests/support/solo.h"

#include <errno.h>

#include "collectors/task.h"
#include "wavegauge/text.h"

#define NAMELESS_UID 4000

static struct {
    int error;
    size_t questions;
} directory;

static int user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    (void)io;
    directory.questions++;
    wg_text_format(ret, size, "u%u", uid);
    return uid == NAMELESS_UID ? -ENOENT : directory.error;
}

static int setup(void **state)
{
    static const struct wg_io_ops ops = { .user_name = user_name };
    static struct wg_io io = { &ops };
    struct wg_solo *solo = wg_solo_new(&wg_users_task, &io);

    directory.error = 0;
    directory.questions = 0;
    wg_solo_add_gpu(solo, WG_VENDOR_AMD, "0000:05:00.0");
    wg_solo_add_kfd_context(solo, 100, 1000, 0);
    *state = solo;
    return 0;
}

static int teardown(void **state)
{
    wg_solo_free(*state);
    return 0;
}

static void test_each_user_is_asked_for_once_and_a_new_one_at_once(void **state)
{
    struct wg_solo *solo = *state;

    wg_solo_add_kfd_context(solo, 101, 1000, 0);
    wg_solo_add_kfd_context(solo, 102, WG_NO_UID, 0);
    wg_solo_add_kfd_context(solo, 103, NAMELESS_UID, 0);
    for (int run = 0; run < 3; run++) {
        wg_solo_run(solo);
        assert_int_equal(solo->cause, WG_CAUSE_NONE);
        assert_int_equal(wg_solo_count(solo, WG_RECORD_USER), 1);
        assert_string_equal(wg_solo_record(solo, WG_RECORD_USER, 0)->user.name, "u1000");
    }
    assert_int_equal(directory.questions, 2);
    assert_false(wg_users_task.is_urgent(&solo->context, solo->state));

    wg_solo_add_kfd_context(solo, 104, 1001, 0);
    assert_true(wg_users_task.is_urgent(&solo->context, solo->state));
}

static void test_an_outage_renames_nobody_and_is_not_latched(void **state)
{
    struct wg_solo *solo = *state;

    wg_solo_run(solo);
    wg_solo_add_kfd_context(solo, 101, 1001, 0);
    directory.error = -EIO;
    solo->context.now_ns += 3600 * WG_SECOND;
    wg_solo_run(solo);
    assert_int_equal(solo->cause, WG_CAUSE_READ_FAILED);
    assert_int_equal(wg_solo_count(solo, WG_RECORD_USER), 1);
    assert_int_equal(wg_solo_record(solo, WG_RECORD_USER, 0)->user.uid, 1000);

    directory.error = 0;
    solo->context.now_ns += 30 * WG_SECOND;
    wg_solo_run(solo);
    assert_int_equal(solo->cause, WG_CAUSE_NONE);
    assert_int_equal(wg_solo_count(solo, WG_RECORD_USER), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_each_user_is_asked_for_once_and_a_new_one_at_once,
                                        setup, teardown),
        cmocka_unit_test_setup_teardown(test_an_outage_renames_nobody_and_is_not_latched, setup,
                                        teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
