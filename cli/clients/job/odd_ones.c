#include "cli/clients/job/odd_ones.h"

#include <errno.h>

#include "cli/clients/job/print.h"
#include "cli/clients/prometheus/jobs.h"
#include "cli/clients/prometheus/queries.def"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define LAST_STRETCH_SECONDS 600
#define MOST_STEPS 10000
#define LEAST_STEP 15

/* Ranks are killed one by one at the end of a hang, so they are compared this long before it. */
#define KILL_SECONDS 60

/* Where progress cannot be read, a rank seems stalled after a minute. */
#define LONGEST_WAIT "max(wavegauge_workload_no_progress_seconds{$k}) or vector(60)"

static const struct {
    const char *kind, *words, *shares, *above_peers;
} slowdowns[] = {
    { "throttled", "throttled by heat", WG_QUERY_HOT_SHARE, WG_QUERY_HOT_ABOVE_PEERS },
    { "throttled", "throttled", WG_QUERY_THROTTLED_SHARE, WG_QUERY_THROTTLED_ABOVE_PEERS },
    { "evicted", "evicted", WG_QUERY_EVICTED_SHARE, WG_QUERY_EVICTED_ABOVE_PEERS },
    { "oversubscribed", "oversubscribed", WG_QUERY_OVERSUBSCRIBED_SHARE,
      WG_QUERY_OVERSUBSCRIBED_ABOVE_PEERS },
};

/* A time in which some rank was stalled. The most ranks were so from `peak_start` to `peak_end`. */
struct stall {
    double start, end, peak_start, peak_end, most;
};

/* Finds the last stall and the longest. Each checkpoint is a stall, so there may be thousands. */
static void find_stalls(const json_t *samples, double step, struct stall ret[2])
{
    struct stall stall = { 0 };

    WG_EACH_JSON(sample, samples) {
        double time = wg_sample_time(sample);
        double count = wg_sample_value(sample);

        if (time - stall.end > step)
            stall = (struct stall){ .start = time };
        if (count > stall.most)
            stall.peak_start = time;
        if (count >= stall.most) {
            stall.most = count;
            stall.peak_end = time;
        }
        stall.end = time;
        ret[0] = stall;
        if (stall.end - stall.start >= ret[1].end - ret[1].start)
            ret[1] = stall;
    }
}

/* Returns whether ranks that were stalled went on to work, or -EINVAL. */
static int has_recovered(struct wg_promql *promql, const struct wg_job_run *run,
                         const struct stall *stall)
{
    wg_ranks_set_window(promql, run->end - stall->peak_end);

    json_auto_t *rows = wg_promql_at(promql, WG_QUERY_RECOVERED, run->end);
    return rows ? json_array_size(rows) > 0 : -EINVAL;
}

/* Sets `hang` in the report. A stall that lasts to the end of the run is reported even if it is
 * too short to be told from a checkpoint, but it is not confirmed. */
static int examine_hang(struct wg_promql *promql, const struct wg_job_run *run, json_t *odd_ones,
                        json_t *report)
{
    double step = fmax(ceil((run->end - run->start) / MOST_STEPS), LEAST_STEP);
    json_auto_t *rows =
        wg_promql_samples(promql, "count(" WG_QUERY_STALLED ")", run->start, run->end, step);
    struct stall stalls[2] = { 0 };

    find_stalls(rows, step, stalls);
    for (size_t i = 0; rows && i < WG_ARRAY_LEN(stalls) && stalls[i].most > 0; i++) {
        const struct stall *stall = &stalls[i];
        double moment =
            stall->peak_end == run->end && run->running
                ? run->end
                : fmax((stall->peak_start + stall->peak_end) / 2, stall->peak_end - KILL_SECONDS);
        json_auto_t *hung = wg_promql_at(promql, WG_QUERY_HUNG, stall->peak_end);
        json_auto_t *stalled = wg_promql_at(promql, WG_QUERY_MOSTLY_STALLED, stall->peak_end);
        json_auto_t *waits = wg_promql_at(promql, LONGEST_WAIT, stall->start);
        bool confirmed = json_array_size(hung) > 0;
        int recovered = hung && stalled && waits ? has_recovered(promql, run, stall) : -EINVAL;

        if (recovered < 0)
            return -EINVAL;
        if (json_array_size(stalled) == 0 ||
            (!confirmed && (recovered || stall->end < run->end - step - KILL_SECONDS)))
            continue;

        json_object_set_new(
            report, "hang",
            json_pack("{sf sI sb}", "since_timestamp_seconds",
                      round(stall->start - fmax(wg_row_value(json_array_get(waits, 0)), 0)),
                      "waiting", (json_int_t)wg_row_value(json_array_get(stalled, 0)), "confirmed",
                      confirmed));

        /* The ranks of an earlier run have not gone from this one. */
        wg_ranks_set_window(promql,
                            moment - fmax(stall->start - WG_CHECKPOINT_SECONDS, run->start));
        return wg_ask_odd_ranks(promql, moment, json_object_get(run->job, "pods"), odd_ones);
    }
    return rows ? 0 : -EINVAL;
}

static int name_slowed_ranks(struct wg_promql *promql, const struct wg_job_run *run, double seconds,
                             const char *stretch, json_t *odd_ones)
{
    wg_ranks_set_window(promql, seconds);
    for (size_t i = 0; i < WG_ARRAY_LEN(slowdowns); i++) {
        json_auto_t *shares = wg_promql_at(promql, slowdowns[i].shares, run->end);
        double least = INFINITY, most = 0;

        WG_EACH_JSON(share, shares) {
            least = fmin(least, wg_row_value(share));
            most = fmax(most, wg_row_value(share));
        }

        /* The comparison costs Prometheus three times as much, and seldom has a result. */
        bool may_differ = most > 0 && most >= WG_TIMES_THE_PEERS * least;
        json_auto_t *rows =
            may_differ ? wg_promql_sorted_at(promql, slowdowns[i].above_peers, run->end) : NULL;
        if (!shares || (may_differ && !rows))
            return -EINVAL;
        WG_EACH_JSON(row, rows) {
            char words[128];

            wg_text_format(words, sizeof(words), "%s for %.0f%% of %s, far more than its peers",
                           slowdowns[i].words, 100 * fmin(wg_row_value(row), 1), stretch);
            wg_add_odd_rank(odd_ones, wg_row_labels(row), slowdowns[i].kind, words, NULL,
                            json_object_get(run->job, "pods"));
        }
    }
    return 0;
}

static size_t count_unseen(const struct wg_list *ranks, enum wg_fact fact)
{
    size_t count = 0;

    WG_EACH(const struct wg_rank *, rank, ranks) {
        const double *facts = rank->facts;

        count += facts[WG_FACT_LIVE_SECONDS] > 0 && isnan(facts[fact]);
    }
    return count;
}

static json_t *conclude(const struct wg_job_run *run, const struct wg_list *ranks,
                        const json_t *hang, bool has_odd_ones)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    size_t queues_unseen = count_unseen(ranks, WG_FACT_LONGEST_WAIT);
    size_t throttling_unseen = count_unseen(ranks, WG_FACT_THROTTLED_SHARE);
    bool confirmed = json_is_true(json_object_get(hang, "confirmed"));
    char duration[WG_DURATION_SIZE];

    wg_format_duration(fmax(wg_json_number(hang, "since_timestamp_seconds") - run->start, 0),
                       duration);
    if (json_is_object(hang))
        wg_buffer_printf(&text, "%s %s into its run, with %.0f of %zu GPUs waiting%s; ",
                         confirmed ? "hung" : "stalled", duration, wg_json_number(hang, "waiting"),
                         ranks->count, confirmed ? "" : ", too briefly to rule out a checkpoint");
    wg_buffer_printf(&text,
                     has_odd_ones ? "unlike the rest:" : "no GPU was seen to differ from the rest");
    if (!has_odd_ones && queues_unseen + throttling_unseen > 0)
        wg_buffer_printf(&text, " (progress is unknown on %zu, and throttling on %zu)",
                         queues_unseen, throttling_unseen);
    return text.failed ? NULL : json_string(text.data);
}

int wg_find_odd_ones(struct wg_promql *promql, const struct wg_job_run *run,
                     const struct wg_list *ranks, json_t *report)
{
    json_auto_t *odd_ones = json_object();
    double seconds = run->end - run->start;

    json_object_set_new(report, "hang", json_null());
    if (examine_hang(promql, run, odd_ones, report) < 0 ||
        name_slowed_ranks(promql, run, seconds, "the run", odd_ones) < 0)
        return -EINVAL;

    /* What has just begun is a small share of a long run. */
    if (seconds > 2 * LAST_STRETCH_SECONDS &&
        name_slowed_ranks(promql, run, LAST_STRETCH_SECONDS, "the last 10 minutes", odd_ones) < 0)
        return -EINVAL;

    if (json_object_set_new(report, "comparison",
                            conclude(run, ranks, json_object_get(report, "hang"),
                                     json_object_size(odd_ones) > 0)) < 0 ||
        json_object_set_new(report, "odd_ones", wg_json_values(odd_ones)) < 0)
        return wg_problem_set(promql->problem, "out of memory");
    return 0;
}
