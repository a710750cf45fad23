/* Hardware findings: errors of the memory and the chip. */
#include <string.h>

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

/* An error that ras/event_state counts. The GPUs of a hive share that count, so other signs must
 * say which of them had the error. */
struct hive_error {
    const char *kind; /* in WG_READING_RAS_EVENTS */
    enum wg_logged_fault logged;
    const char *severity; /* of the ECC errors that come with it */
};

static const struct hive_error fatal = { "fatal", WG_LOGGED_FATAL_ERROR, "uncorrectable" };
static const struct hive_error poison = { "poison_consumption", WG_LOGGED_POISON, "deferred" };

enum blame {
    BLAME_NONE,
    BLAME_UNKNOWN,
    BLAME_HIVE,
    BLAME_GPU,
};

static const char *hive_of(const struct wg_gpu *gpu)
{
    const char *labels[WG_MAX_READING_LABELS] = { "" };
    const struct wg_readings *readings = &gpu->readings;

    if (wg_has_had(gpu, WG_READING_XGMI_INFO))
        wg_series_labels(readings, &readings->series[readings->starts[WG_READING_XGMI_INFO]],
                         labels);
    return labels[0];
}

static double events_of(const struct wg_gpu *gpu, const struct hive_error *error)
{
    return wg_sum_since_load(gpu, WG_READING_RAS_EVENTS, error->kind, NULL);
}

static bool has_ecc_errors(const struct wg_gpu *gpu, const struct hive_error *error)
{
    return wg_sum_since_load(gpu, WG_READING_ECC_ERRORS, error->severity, NULL) > 0;
}

/* Returns whether the log may yet name a GPU. The first counts need not wait for a further run of
 * it, or a restart would show a moment of health. */
static bool log_lags(const struct wg_model *model, const struct wg_collector_state *ras)
{
    const struct wg_collector_state *log = &model->collector_states[WG_COLLECTOR_EVENTS];

    return model->log_pending || (!model->ready && !model->one_shot) ||
           (ras->runs > 1 && log->current && log->cause == WG_CAUSE_NONE &&
            log->window.start_ns < ras->window.end_ns);
}

/* The kernel log names a GPU best, and its own ECC counts next. */
static enum blame find_blame(const struct wg_check *check, const struct hive_error *error)
{
    const struct wg_gpu *gpu = check->place.gpu;
    const struct wg_collector_state *ras = &gpu->collector_states[WG_COLLECTOR_RAS];
    bool is_shared = false, another_has_errors = false, another_lags = false;
    double count = events_of(gpu, error);

    if (wg_has_logged(&gpu->log, error->logged))
        return BLAME_GPU;
    if (!(count > 0))
        return isnan(count) && wg_has_had(gpu, WG_READING_RAS_EVENTS) ? BLAME_UNKNOWN : BLAME_NONE;

    WG_EACH(const struct wg_gpu *, other, &check->model->gpus_by_address) {
        uint64_t read_ns = other->collector_states[WG_COLLECTOR_RAS].window.end_ns;

        if (other == gpu || !hive_of(gpu)[0] || strcmp(hive_of(other), hive_of(gpu)) != 0)
            continue;
        if (wg_has_logged(&other->log, error->logged))
            return BLAME_NONE;
        is_shared |= events_of(other, error) > 0;
        another_has_errors |= events_of(other, error) > 0 && has_ecc_errors(other, error);
        another_lags |= events_of(other, error) == 0 && read_ns + WG_SECOND < ras->window.start_ns;
    }

    if (has_ecc_errors(gpu, error) || !hive_of(gpu)[0])
        return BLAME_GPU;
    if (another_has_errors)
        return BLAME_NONE;
    if (another_lags || log_lags(check->model, ras))
        return BLAME_UNKNOWN;
    return is_shared ? BLAME_HIVE : BLAME_GPU;
}

static enum wg_answer answer_without_blame(enum blame blame)
{
    return blame == BLAME_NONE ? WG_NO : WG_CANNOT_TELL;
}

enum wg_answer wg_check_fatal_error(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;
    enum blame blame = find_blame(check, &fatal);
    bool is_logged = wg_log_holds(check, fatal.logged);

    if (blame < BLAME_HIVE && !is_logged)
        return answer_without_blame(blame);

    double count = check->badness =
        is_logged ? WG_MAX(gpu->log.state.fatal_errors, 1) : events_of(gpu, &fatal);
    return wg_raise(check, "%s %.0f fatal hardware error%s",
                    blame == BLAME_HIVE ? "is in a hive that has had" : "has had", count,
                    wg_plural(count));
}

enum wg_answer wg_check_poison_consumed(struct wg_check *check)
{
    enum blame blame = find_blame(check, &poison);

    if (blame < BLAME_HIVE)
        return answer_without_blame(blame);

    wg_log_holds(check, poison.logged);
    return wg_raise(check, "%s a job read bad data",
                    blame == BLAME_HIVE ? "is in a hive where" : "reports that");
}

enum wg_answer wg_check_ecc_deferred(struct wg_check *check)
{
    /* Once a job has read the data, the error is no longer deferred. */
    if (find_blame(check, &poison) >= BLAME_HIVE)
        return WG_NO;
    return has_any(check, count_of(check, WG_READING_ECC_ERRORS, "deferred"), "deferred ECC error",
                   "");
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
