#include "daemon/http/negotiate.h"
#include "tests/support/fixture.h"

#define OPEN_METRICS "application/openmetrics-text"

struct choice {
    const char *header;
    bool chosen;
};

static void test_openmetrics_is_served_only_when_preferred(void **state)
{
    static const struct choice cases[] = {
        /* As Prometheus 2.42 asks. */
        { OPEN_METRICS ";version=1.0.0," OPEN_METRICS ";version=0.0.1;q=0.75,"
                       "text/plain;version=0.0.4;q=0.5,*/*;q=0.1",
          true },
        { OPEN_METRICS, true },
        { "Application/OpenMetrics-Text ; Version=\"1.0.0\" ; Q=0.3 , text/*;q=0.2", true },
        { OPEN_METRICS ";q=0.5,text/plain;version=1.0.0", true },
        { OPEN_METRICS ";q=0.001,text/plain;q=0,*/*", true },
        { NULL, false },
        { "", false },
        { ",;=,;;", false },
        { "*/*", false },
        { "text/html,application/xml;q=0.9,*/*;q=0.8", false },
        { OPEN_METRICS ";q=0", false },
        { OPEN_METRICS ";q=0.4,text/plain;q=0.5", false },
        { OPEN_METRICS ";q=0.4,*/*", false },
        { OPEN_METRICS ";version=2.0.0", false },
        { OPEN_METRICS "-other", false },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        if ((wg_negotiate_format(cases[i].header) == WG_EXPOSITION_OPENMETRICS) != cases[i].chosen)
            fail_msg("case %zu", i);
    }
}

static void test_gzip_is_used_only_when_acceptable(void **state)
{
    static const struct choice cases[] = {
        { "gzip", true },
        { "br, GZIP;q=0.5", true },
        { "*", true },
        { "gzip;q=1.000,identity", true },
        { "gzip;q=0.50000000000", true },
        { NULL, false },
        { "", false },
        { "zstd,notgzip", false },
        { "gzip;q=0", false },
        { "gzip; q=0.000, *", false },
        { "gzip;q=0.5,identity", false },
        { "gzip;q=", false },
        { "gzip;q=1.5", false },
        { "gzip;q=-1", false },
        { "gzip;q=0.x", false },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        if (wg_negotiate_gzip(cases[i].header) != cases[i].chosen)
            fail_msg("case %zu", i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_openmetrics_is_served_only_when_preferred),
        cmocka_unit_test(test_gzip_is_used_only_when_acceptable),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
