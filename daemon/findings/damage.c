/* Hardware findings: errors of the memory and the chip. */
#include "daemon/findings/check.h"
#include "daemon/model/readings.h"

#define STORM_ERRORS_PER_MINUTE 100

static enum wg_answer has_any(struct wg_check *check, double count, const char *thing,
                              const char *more)
{
    if (!(count > 0))
        return wg_no_unless_absent(count);
    check->badness = count;
    return wg_raise(check, "has %.0f %s%s%s", count, thing, wg_plural(count), more);
}

static double count_of(const struct wg_check *check, enum wg_reading reading, const char *label)
{
    return wg_sum_since_load(check->place.gpu, reading, label, NULL);
}

enum wg_answer wg_check_ecc_uncorrectable(struct wg_check *check)
{
    enum wg_answer answer = has_any(check, count_of(check, WG_READING_ECC_ERRORS, "uncorrectable"),
                                    "uncorrectable ECC error", "");

    /* The errors may be in a block that could not be read. */
    return answer == WG_NO && check->place.gpu->collector_states[WG_COLLECTOR_RAS].failing
               ? WG_CANNOT_TELL
               : answer;
}

enum wg_answer wg_check_ecc_deferred(struct wg_check *check)
{
    return has_any(check, count_of(check, WG_READING_ECC_ERRORS, "deferred"), "deferred ECC error",
                   "");
}

enum wg_answer wg_check_fatal_error(struct wg_check *check)
{
    /* The log and ras/event_state tell of the same errors. Not every kernel has the second. */
    double counted = count_of(check, WG_READING_RAS_EVENTS, "fatal");
    double logged = check->place.gpu->life.fatal_errors;

    if (logged == 0 && wg_has_had(check->place.gpu, WG_READING_RAS_EVENTS) && isnan(counted))
        return WG_CANNOT_TELL;

    double count = check->badness = fmax(counted, logged);
    return count > 0
               ? wg_raise(check, "has had %.0f fatal hardware error%s", count, wg_plural(count))
               : WG_NO;
}

enum wg_answer wg_check_pages_failed(struct wg_check *check)
{
    return has_any(check, wg_reading_value(check->place.gpu, WG_READING_BAD_PAGES, "failed"),
                   "bad page", " that could not be retired");
}

enum wg_answer wg_check_pages_pending(struct wg_check *check)
{
    return has_any(check, wg_reading_value(check->place.gpu, WG_READING_BAD_PAGES, "pending"),
                   "bad page", " waiting to be retired");
}

enum wg_answer wg_check_ecc_storm(struct wg_check *check)
{
    double per_minute = check->badness = 60 * wg_rate_per_second(&check->trends->corrected_errors);

    if (!(per_minute > STORM_ERRORS_PER_MINUTE))
        return wg_no_unless_absent(per_minute);
    return wg_raise(check, "corrects %.0f ECC errors a minute", per_minute);
}
