/* Sums up a report's rows, and says what differs between the reports of two runs. */
#include "cli/clients/job/print.h"

#include <errno.h>

#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"

/* Two runs of one job differ by less than this: a share of the figure, or of the run's time. */
#define LEAST_CHANGE 0.05

static const struct figure {
    const char *key, *words, *unit;
    double scale; /* It is 0 for seconds, which are compared as a share of the run. */
    enum wg_total total;
} figures[] = {
    { "packets_per_second", "pace", " packets/s", 1, WG_MEAN },
    { "clock_mean_hertz", "lowest mean clock", " MHz", 1e6, WG_LEAST },
    { "power_mean_watts", "mean power", " W", 1, WG_MEAN },
    { "power_cap_watts", "lowest power cap", " W", 1, WG_LEAST },
    { "occupancy_mean_ratio", "occupancy", "%", 0.01, WG_MEAN },
    { "vram_peak_bytes", "peak VRAM", " GiB", 1 << 30, WG_PEAK },
    { "queues_peak", "most queues", "", 1, WG_PEAK },
    { "idle_seconds", "idle", "% of the run", 0, WG_MEAN },
    { "stalled_seconds", "stalled", "% of the run", 0, WG_PEAK },
    { "evicted_seconds", "evicted", "% of the run", 0, WG_PEAK },
    { "oversubscribed_seconds", "oversubscribed", "% of the run", 0, WG_PEAK },
    { "throttled_seconds", "throttled", "% of the run", 0, WG_PEAK },
};

double wg_total_of(const json_t *rows, const char *key, enum wg_total total)
{
    double sum = 0, peak = NAN, least = NAN;
    size_t known = 0;

    WG_EACH_JSON(row, rows) {
        double value = wg_json_number(row, key);

        sum += isnan(value) ? 0 : value;
        known += !isnan(value);
        peak = fmax(peak, value);
        least = fmin(least, value);
    }

    const double totals[] = {
        [WG_MEAN] = sum / (double)known,
        [WG_PEAK] = peak,
        [WG_LEAST] = least,
        [WG_SUM] = known == json_array_size(rows) ? sum : NAN,
    };
    return known > 0 ? totals[total] : NAN;
}

/* Takes over the reference to `summary`. */
static json_t *difference_json(const char *key, double value, double other, json_t *summary)
{
    return json_pack("{ss so so so}", "what", key, "value", wg_json_new_number(value), "other",
                     wg_json_new_number(other), "summary", summary);
}

/* Returns false if the figure is not known for both runs. */
static bool compare_figure(const struct figure *figure, const json_t *const reports[2],
                           json_t *differences)
{
    double totals[2], shown[2];

    for (size_t i = 0; i < 2; i++) {
        totals[i] = wg_total_of(json_object_get(reports[i], "gpus"), figure->key, figure->total);
        shown[i] =
            totals[i] / (figure->scale > 0 ? figure->scale
                                           : wg_json_number(reports[i], "duration_seconds") / 100);
    }

    double change = (shown[0] - shown[1]) / (figure->scale > 0 ? shown[1] : 100);
    if (fabs(change) >= LEAST_CHANGE && round(shown[0]) != round(shown[1]))
        json_array_append_new(
            differences,
            difference_json(figure->key, totals[0], totals[1],
                            figure->scale > 0 && isfinite(change)
                                ? json_sprintf("%s: %.0f against %.0f%s, %.0f%% %s", figure->words,
                                               shown[0], shown[1], figure->unit, 100 * fabs(change),
                                               change < 0 ? "less" : "more")
                                : json_sprintf("%s: %.0f against %.0f%s", figure->words, shown[0],
                                               shown[1], figure->unit)));
    return isfinite(shown[0] + shown[1]);
}

static void add_causes_of_one(const json_t *report, const json_t *other, const char *which,
                              json_t *differences)
{
    WG_EACH_JSON(cause, json_object_get(report, "causes")) {
        const char *name = wg_json_text(cause, "cause", "");
        bool is_shared = false;

        WG_EACH_JSON(other_cause, json_object_get(other, "causes"))
            is_shared |= wg_json_is(other_cause, "cause", name);
        if (!is_shared)
            json_array_append_new(
                differences, difference_json(name, NAN, NAN,
                                             json_sprintf("only in %s run: %s", which,
                                                          wg_json_text(cause, "summary", name))));
    }
}

int wg_compare_reports(json_t *report, const json_t *other)
{
    const json_t *const reports[2] = { report, other };
    const char *kind = wg_json_text(other, "workload_kind", "");
    const char *id = wg_json_text(other, "workload_id", "");
    size_t gpus = json_array_size(json_object_get(report, "gpus"));
    size_t other_gpus = json_array_size(json_object_get(other, "gpus"));
    WG_CLEANUP(wg_buffer_free) struct wg_buffer summary = { 0 }, unknown = { 0 };
    json_t *differences = json_array();

    for (size_t i = 0; i < WG_ARRAY_LEN(figures); i++)
        if (!compare_figure(&figures[i], reports, differences))
            wg_buffer_printf(&unknown, "%s%s", unknown.size > 0 ? ", " : "", figures[i].words);
    if (gpus != other_gpus)
        json_array_append_new(
            differences, difference_json("gpus", (double)gpus, (double)other_gpus,
                                         json_sprintf("GPUs: %zu against %zu", gpus, other_gpus)));
    add_causes_of_one(report, other, "this", differences);
    add_causes_of_one(other, report, "that", differences);

    wg_buffer_printf(&summary, "compared with %s %s", kind, id);
    if (!wg_json_is_true(other, "complete"))
        wg_buffer_printf(&summary, ", whose report is incomplete");
    if (unknown.size > 0 && !unknown.failed)
        wg_buffer_printf(&summary, " (not known for both: %s)", unknown.data);
    wg_buffer_printf(&summary, "%s",
                     json_array_size(differences) > 0 ? ":" : ", nothing was seen to differ");

    json_t *result = json_pack("{ss ss ss so}", "workload_kind", kind, "workload_id", id, "summary",
                               summary.failed ? NULL : summary.data, "differences", differences);
    return json_object_set_new(report, "compared_with", result) < 0 ? -ENOMEM : 0;
}
