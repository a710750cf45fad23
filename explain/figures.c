/* The causes that a report's own rows show: where its time went. */
#include "explain/candidates.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define NEARLY_EMPTY_RATIO 0.05
#define LEAST_BUSY_SECONDS 10
#define ALIKE_CAP_RATIO 0.95

static const struct lost_time {
    const char *cause, *key, *noun;
    double least_share; /* Every job idles while it loads, and touches the power cap. */
    enum wg_tier tier;
    const char *advice;
} lost_times[] = {
    { "stalled", "stalled_seconds", "stalls", 0.01, WG_TIER_LOST_TIME,
      "look for a rank that hung, died or was late" },
    { "evicted", "evicted_seconds", "eviction", 0.05, WG_TIER_LOST_TIME,
      "check for full VRAM, NUMA balancing and swap" },
    { "oversubscribed", "oversubscribed_seconds", "oversubscription", 0.05, WG_TIER_LOST_TIME,
      "run fewer processes on a GPU" },
    { "idle", "idle_seconds", "idleness", 0.25, WG_TIER_LOST_TIME,
      "ask for fewer GPUs, or see what the host was doing" },
    { "throttled", "throttled_seconds", "throttling", 0.25, WG_TIER_USUAL,
      "usual at the power cap, but have a hot GPU looked at" },
};

/* The rows on which a figure passes a test, and the worst of them. */
struct hits {
    size_t count;
    double sum, worst;
    json_t *place;
    char where[64];
};

static void add_hit(struct hits *hits, const json_t *rows, size_t index, double value)
{
    if (hits->count++ == 0 || value > hits->worst) {
        hits->worst = value;
        hits->place = json_array_get(rows, index);
    }
    hits->sum += value;
    wg_text_format(hits->where, sizeof(hits->where), " on %zu of %zu GPUs", hits->count,
                   json_array_size(rows));
    if (hits->count == json_array_size(rows))
        hits->where[0] = '\0';
}

static void add_lost_time(struct wg_candidates *candidates, const struct lost_time *lost)
{
    size_t rows = json_array_size(candidates->rows);
    bool is_idle = strcmp(lost->cause, "idle") == 0;
    struct hits hits = { 0 };

    for (size_t i = 0; i < rows; i++) {
        double share =
            wg_json_number(json_array_get(candidates->rows, i), lost->key) / candidates->seconds;

        if (share >= lost->least_share)
            add_hit(&hits, candidates->rows, i, fmin(share, 1));
    }

    /* In a hang, a GPU is idle because its rank is stuck, and not because the job has too many. */
    if (hits.count == 0 || wg_candidates_have(candidates, lost->cause) ||
        (is_idle && candidates->is_hung))
        return;

    bool by_queues = strcmp(lost->cause, "oversubscribed") == 0 &&
                     wg_json_is_true(candidates->report, "had_too_many_queues");

    const char *kernel =
        strcmp(lost->cause, "stalled") == 0 ? wg_json_text(hits.place, "stalled_kernel", "") : "";

    /* A job runs at the pace of its slowest GPU, but an idle GPU holds up no other. */
    wg_candidates_add(
        candidates,
        &(struct wg_candidate){ lost->tier, is_idle ? hits.sum / (double)rows : hits.worst,
                                lost->cause, by_queues ? "lower GPU_MAX_HW_QUEUES" : lost->advice,
                                .place = hits.place },
        "%s for %s%.0f%% of its run%s%s%s", lost->cause, hits.count > 1 ? "up to " : "",
        100 * hits.worst, hits.where, kernel[0] ? ", at " : "", kernel);
}

/* A whole node may be capped, and then none of its GPUs differs from its siblings. */
static void add_low_power_cap(struct wg_candidates *candidates)
{
    const json_t *rows = candidates->rows;
    struct hits hits = { 0 };
    double highest = NAN;

    WG_EACH_JSON(row, rows)
        highest = fmax(highest, wg_json_number(row, "power_cap_watts"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double ratio = wg_json_number(row, "power_cap_watts") / highest;

        /* A cap that was seen never to bite has cost nothing. */
        bool never_bit = wg_json_number(row, "throttled_seconds") == 0 &&
                         wg_json_number(row, "power_mean_watts") < ratio * highest / 2;
        if (ratio > 0 && ratio < ALIKE_CAP_RATIO && !never_bit)
            add_hit(&hits, rows, i, 1 - ratio);
    }

    const char *instance = wg_json_text(hits.place, "instance", "");
    if (hits.count > 0 && !wg_candidates_have(candidates, "power_cap"))
        wg_candidates_add(candidates,
                          &(struct wg_candidate){ WG_TIER_LOST_TIME, hits.worst, "power_cap",
                                                  "set the same cap on all", .place = hits.place },
                          "its power was capped at %.0f W%s%s%s, beside %.0f W on others",
                          wg_json_number(hits.place, "power_cap_watts"), hits.where,
                          instance[0] ? ", such as on " : "", instance, highest);
}

/* Occupancy counts only over the time in which a GPU had work that could run. */
static void add_nearly_empty(struct wg_candidates *candidates)
{
    const json_t *rows = candidates->rows;
    struct hits hits = { 0 };

    /* The few waves may be those of a collective that waits for an idle rank. */
    if (json_array_size(rows) > 1 && wg_candidates_have(candidates, "idle"))
        return;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double held = wg_json_number(row, "allocated_seconds");
        double busy = held - wg_json_number(row, "idle_seconds") -
                      fmax(wg_json_number(row, "evicted_seconds"), 0) -
                      fmax(wg_json_number(row, "stalled_seconds"), 0);
        double occupancy = wg_json_number(row, "occupancy_mean_ratio") * held / busy;

        if (busy < fmax(LEAST_BUSY_SECONDS, held / 10))
            continue;

        /* One GPU that is filled, or unseen, shows that the work is not too small. */
        if (!(occupancy < NEARLY_EMPTY_RATIO))
            return;
        if (occupancy > 0)
            add_hit(&hits, rows, i, occupancy);
    }

    /* Queues that take turns have few waves for that reason. */
    if (hits.count > 0 && !candidates->is_hung && !wg_candidates_have(candidates, "oversubscribed"))
        wg_candidates_add(candidates,
                          &(struct wg_candidate){ WG_TIER_LOST_TIME, 0, "nearly_empty",
                                                  "use larger batches, or a partition of a GPU",
                                                  .place = hits.place },
                          "it left the GPU nearly empty, at %s%.0f%% occupancy while it worked%s",
                          hits.count > 1 ? "up to " : "", 100 * hits.worst, hits.where);
}

void wg_explain_figures(struct wg_candidates *candidates)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(lost_times); i++)
        add_lost_time(candidates, &lost_times[i]);
    add_low_power_cap(candidates);
    add_nearly_empty(candidates);
}

json_t *wg_list_not_watched(const struct wg_candidates *candidates)
{
    json_t *names = json_array();

    for (size_t i = 0; i < WG_ARRAY_LEN(lost_times); i++) {
        size_t known = 0, rows = json_array_size(candidates->rows);

        for (size_t row = 0; row < rows; row++)
            known +=
                !isnan(wg_json_number(json_array_get(candidates->rows, row), lost_times[i].key));
        if (known < rows || rows == 0)
            names = wg_json_plus(names, json_string(lost_times[i].noun));
    }
    return names;
}
