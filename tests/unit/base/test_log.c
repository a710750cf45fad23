/* A log that nobody reads blocks no caller, and says afterwards how much it lost. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/fixture.h"
#include "wavegauge/log.h"

#define LINES 20000 /* of 250 bytes each: more than the pipe, the queue and a batch hold */

static void test_every_line_is_written_in_order_or_counted(void **state)
{
    int ends[2];
    int saved = dup(STDERR_FILENO);

    (void)state;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    assert_int_equal(wg_log_start_writer(), 0);
    for (int i = 0; i < LINES; i++)
        wg_log(WG_LOG_INFO, "%0250d", i);

    FILE *log = fdopen(ends[0], "r");
    char line[300];
    long written = 0, dropped = 0, last = -1;
    bool in_order = true;

    while (written + dropped < LINES && fgets(line, sizeof(line), log)) {
        long number = strtol(strrchr(line, ':') + 1, NULL, 10);

        if (strstr(line, "lines were dropped")) {
            dropped += number;
        } else {
            in_order &= number > last;
            last = number;
            written++;
        }
    }
    wg_log_flush();
    dup2(saved, STDERR_FILENO);
    fclose(log);

    assert_true(in_order);
    assert_int_equal(written + dropped, LINES);
    assert_in_range(dropped, 1, LINES - 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_line_is_written_in_order_or_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
