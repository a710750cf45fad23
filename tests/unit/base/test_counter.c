/* What a counter makes of a source whose count falls. */
#include "tests/support/fixture.h"
#include "wavegauge/counter.h"

#define MOST_READS 6
#define END (-1)
#define RESET (-2)

static void test_a_fall_counts_only_on_evidence(void **state)
{
    static const struct {
        const char *what;
        enum wg_fall fall;
        unsigned step_seconds;
        double reads[MOST_READS + 1], totals[MOST_READS];
    } cases[] = {
        { "a dip to 0", WG_FALL_RESTART, 30, { 3, 0, 3, 4, END }, { 3, 3, 3, 4 } },
        { "a long dip to 0", WG_FALL_RESTART, 30, { 3, 0, 0, 0, 0, 3, END }, { 3, 3, 3, 3, 3, 3 } },
        { "a brief dip", WG_FALL_RESTART, 1, { 9, 2, 2, 2, 2, 9, END }, { 9, 9, 9, 9, 9, 9 } },
        { "two dips", WG_FALL_RESTART, 30, { 9, 2, 2, 9, 2, 9, END }, { 9, 9, 9, 9, 9, 9 } },
        { "a 0 that stays", WG_FALL_RESTART, 200, { 1, 0, 0, 0, 1, END }, { 1, 1, 1, 1, 2 } },
        { "a restart", WG_FALL_RESTART, 5, { 9, 1, 2, 3, 4, END }, { 9, 9, 9, 12, 13 } },
        { "a reset", WG_FALL_RESTART, 1, { 9, RESET, 1, 0, 1, END }, { 9, 9, 10, 10, 10 } },
        { "a reset survived", WG_FALL_RESTART, 1, { 9, RESET, 9, 0, 9, END }, { 9, 9, 9, 9, 9 } },
        { "a loss", WG_FALL_LOSS, 5, { 9, 4, 4, 4, 6, END }, { 9, 9, 9, 9, 11 } },
        { "a peak", WG_FALL_NEVER, 200, { 9, 4, 4, 4, 10, END }, { 9, 9, 9, 9, 10 } },
        { "a failed read", WG_FALL_RESTART, 1, { NAN, 3, NAN, 4, END }, { NAN, 3, NAN, 4 } },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_counter counter = { 0 };
        double grown = 0;

        for (size_t j = 0; cases[i].reads[j] != END; j++) {
            double expected = cases[i].totals[j];

            if (cases[i].reads[j] == RESET)
                counter.may_start_anew = true;
            else
                grown += wg_counter_follow(&counter, cases[i].reads[j], cases[i].fall,
                                           j * cases[i].step_seconds * WG_SECOND);

            double total = wg_counter_value(&counter, true);
            if (isnan(expected) ? !isnan(total) : total != expected || grown != expected)
                fail_msg("%s, read %zu: %g, grown by %g", cases[i].what, j, total, grown);
            assert_true(isnan(wg_counter_value(&counter, false)));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_fall_counts_only_on_evidence),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
