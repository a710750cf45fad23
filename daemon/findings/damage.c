/* Hardware findings: errors of the memory and the chip. */
#include "daemon/findings/case.h"
#include "daemon/model/readings.h"

#define STORM_ERRORS_PER_MINUTE 100

static enum wg_answer has_any(struct wg_case *it, double count, const char *thing, const char *more)
{
    if (!(count > 0))
        return wg_no_unless_absent(count);
    it->badness = count;
    return wg_yes_it(it, "has %.0f %s%s%s", count, thing, wg_plural(count), more);
}

static double count_of(const struct wg_case *it, enum wg_reading reading, const char *label)
{
    return wg_sum_since_load(it->place.gpu, reading, label, NULL);
}

enum wg_answer wg_test_ecc_uncorrectable(struct wg_case *it)
{
    enum wg_answer answer = has_any(it, count_of(it, WG_READING_ECC_ERRORS, "uncorrectable"),
                                    "uncorrectable ECC error", "");

    /* The errors may be in a block that could not be read. */
    return answer == WG_NO && it->place.gpu->collector_states[WG_COLLECTOR_RAS].failing
               ? WG_CANNOT_TELL
               : answer;
}

enum wg_answer wg_test_ecc_deferred(struct wg_case *it)
{
    return has_any(it, count_of(it, WG_READING_ECC_ERRORS, "deferred"), "deferred ECC error", "");
}

enum wg_answer wg_test_fatal_error(struct wg_case *it)
{
    /* The log and ras/event_state tell of the same errors. Not every kernel has the second. */
    double counted = count_of(it, WG_READING_RAS_EVENTS, "fatal");
    double logged = it->place.gpu->life.fatal_errors;

    if (logged == 0 && wg_has_had(it->place.gpu, WG_READING_RAS_EVENTS) && isnan(counted))
        return WG_CANNOT_TELL;

    double count = it->badness = fmax(counted, logged);
    return count > 0 ? wg_yes_it(it, "has had %.0f fatal hardware error%s", count, wg_plural(count))
                     : WG_NO;
}

enum wg_answer wg_test_pages_failed(struct wg_case *it)
{
    return has_any(it, wg_reading_value(it->place.gpu, WG_READING_BAD_PAGES, "failed"), "bad page",
                   " that could not be retired");
}

enum wg_answer wg_test_pages_pending(struct wg_case *it)
{
    return has_any(it, wg_reading_value(it->place.gpu, WG_READING_BAD_PAGES, "pending"), "bad page",
                   " waiting to be retired");
}

enum wg_answer wg_test_ecc_storm(struct wg_case *it)
{
    double per_minute = it->badness = 60 * wg_rate_per_second(&it->trends->corrected_errors);

    if (!(per_minute > STORM_ERRORS_PER_MINUTE))
        return wg_no_unless_absent(per_minute);
    return wg_yes_it(it, "corrects %.0f ECC errors a minute", per_minute);
}
