#include "cli/clients/job/odd_ones.h"

#include <errno.h>

#include "cli/clients/job/print.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define WAIT_SECONDS 30
#define WAITS "wavegauge_workload_no_progress_seconds{$k} > bool $w"

/* How many wait, when that is half or more. One long kernel looks the same, so a daemon must also
 * have found a stall. */
#define STALLS "wavegauge_finding{$k finding=\"stalled\"}"
#define HANG "sum(" WAITS ") and avg(" WAITS ") >= 0.5 and count(" STALLS ")"

#define LAST_STRETCH_SECONDS 600
#define LEAST_ODD_SHARE 0.1
#define TIMES_THE_PEERS 3
#define MOST_PIDS 4
#define SUMMARY_SIZE 400

struct comparison {
    struct wg_promql *promql;
    const struct wg_list *ranks;
    json_t *odd_ones;
};

static bool is_named(const struct comparison *comparison, const struct wg_rank *rank,
                     const char *kind, bool by_gpu)
{
    for (size_t i = 0; i < json_array_size(comparison->odd_ones); i++) {
        const json_t *odd = json_array_get(comparison->odd_ones, i);

        if (wg_json_is(odd, "kind", kind) && wg_json_is(odd, "gpu", rank->gpu) &&
            wg_json_is(odd, "instance", rank->instance) &&
            (by_gpu || wg_json_number(odd, "gpu_partition") == strtod(rank->partition, NULL)))
            return true;
    }
    return false;
}

/* `processes` are rows of wavegauge_process_info, or NULL. */
static void name(struct comparison *comparison, size_t index, const char *kind, const char *what,
                 const json_t *processes)
{
    const struct wg_rank *rank = comparison->ranks->items[index];
    WG_CLEANUP(wg_buffer_free) struct wg_buffer summary = { 0 };
    json_t *pids = json_array();

    wg_buffer_printf(&summary, "%s GPU %s/%s", rank->instance, rank->gpu, rank->partition);
    for (size_t i = 0, at; i < json_array_size(processes); i++) {
        const json_t *labels = json_object_get(json_array_get(processes, i), "metric");
        const char *pid = wg_json_text(labels, "pid", "");

        if (wg_ranks_of(comparison->ranks, labels, &at) != 1 || at != index)
            continue;
        if (json_array_size(pids) < MOST_PIDS)
            wg_buffer_printf(&summary, "%s%s", json_array_size(pids) == 0 ? ", pid " : " ", pid);
        json_array_append_new(pids, json_integer(strtoll(pid, NULL, 10)));
    }
    wg_buffer_printf(&summary, ": %s", what);

    json_array_append_new(comparison->odd_ones,
                          json_pack("{ss ss ss sI so ss}", "kind", kind, "instance", rank->instance,
                                    "gpu", rank->gpu, "gpu_partition",
                                    (json_int_t)strtoll(rank->partition, NULL, 10), "pids", pids,
                                    "summary", summary.failed ? what : summary.data));
}

struct state {
    const char *kind, *words;
};

/* What a rank does while the others wait. The kind is NULL if it waits too, or never ran. */
static struct state state_of(const double *facts)
{
    if (!(facts[WG_FACT_HAS_RUN] > 0) || facts[WG_FACT_WAIT] > WAIT_SECONDS)
        return (struct state){ 0 };
    if (facts[WG_FACT_PROCESSES] == 0)
        return (struct state){ "gone", "its process has ended" };
    if (isnan(facts[WG_FACT_PROCESSES]))
        return (struct state){ "gone", "its process has ended, or its node does not answer" };
    if (facts[WG_FACT_IS_EVICTED] == 1)
        return (struct state){ "evicted", "evicted: its queues are off the GPU" };
    if (facts[WG_FACT_PACKETS] > 0)
        return (struct state){ "working", "still dispatches work, so it may only be late" };
    if (isnan(facts[WG_FACT_WAIT]) || isnan(facts[WG_FACT_WAVES]))
        return (struct state){ "unseen",
                               "is not seen to wait, and its queues or waves cannot be read" };
    if (facts[WG_FACT_WAVES] > 0)
        return (struct state){ "spinning", "spinning: it runs waves, and its queues are empty" };
    return (struct state){ "stuck_on_host", "stuck on the host: it gives its GPU no work" };
}

/* The moment with the most ranks waiting, and of those the middle one: at either end of a hang
 * some are still arriving, or are being killed. NAN if there is none. */
static double choose_moment(const json_t *samples)
{
    double most = 0;
    size_t first = 0, last = 0;

    for (size_t i = 0; i < json_array_size(samples); i++) {
        double waiting = wg_sample_value(json_array_get(samples, i));

        if (waiting > most || (waiting == most && last + 1 != i))
            first = i;
        if (waiting >= most) {
            most = waiting;
            last = i;
        }
    }
    return most > 0 ? wg_sample_time(json_array_get(samples, (first + last + 1) / 2)) : NAN;
}

/* Sets `*ret` to the hang as JSON, or leaves it alone if there was none. */
static int examine_hang(struct comparison *comparison, const struct wg_job_run *run, json_t **ret)
{
    struct wg_promql *promql = comparison->promql;
    const struct wg_list *ranks = comparison->ranks;
    double seconds = run->end - run->start, step = wg_ranks_set_window(promql, seconds);

    wg_buffer_printf(wg_promql_set(promql, 'w'), "%d", WAIT_SECONDS);
    json_auto_t *rows =
        wg_promql_over(promql, HANG, run->end - floor(seconds / step) * step, run->end, step);
    double moment = choose_moment(json_object_get(json_array_get(rows, 0), "values"));

    if (!rows || isnan(moment))
        return rows ? 0 : -EINVAL;

    json_auto_t *processes = wg_promql_at(
        promql, "group by (instance, gpu, gpu_partition, pid) (wavegauge_process_info{$k})",
        moment);
    if (!processes || wg_ranks_ask(promql, ranks, WG_FACT_HAS_RUN, WG_FACT_IS_EVICTED, moment,
                                   moment - run->start) < 0)
        return -EINVAL;

    json_int_t waiting = 0;
    double longest = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        const double *facts = ((const struct wg_rank *)ranks->items[i])->facts;
        struct state state = state_of(facts);

        waiting += facts[WG_FACT_WAIT] > WAIT_SECONDS;
        longest = fmax(longest, facts[WG_FACT_WAIT]);
        if (state.kind)
            name(comparison, i, state.kind, state.words, processes);
    }
    *ret = json_pack("{sf sI}", "since_timestamp_seconds", round(moment - longest), "waiting",
                     waiting);
    return 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return WG_ORDER(*(const double *)a, *(const double *)b);
}

/* The lower one, so that of two GPUs it is the other's. NAN unless two are known. */
static double median_of(const struct wg_list *ranks, enum wg_fact fact)
{
    WG_CLEANUP(wg_freep) double *values = calloc(ranks->count, sizeof(*values));
    size_t count = 0;

    for (size_t i = 0; values && i < ranks->count; i++) {
        const double *facts = ((const struct wg_rank *)ranks->items[i])->facts;

        if (facts[WG_FACT_LIVE_SECONDS] > 0 && !isnan(facts[fact]))
            values[count++] = facts[fact];
    }
    if (count < 2)
        return NAN;
    qsort(values, count, sizeof(*values), compare_numbers);
    return values[(count - 1) / 2];
}

/* Heat has a row of its own, since all of a busy job's GPUs may be at their power cap. */
static void compare_shares(struct comparison *comparison, const char *stretch)
{
    static const struct {
        enum wg_fact fact;
        const char *kind, *words;
        bool by_gpu;
    } troubles[] = {
        { WG_FACT_HOT, "throttled", "throttled by heat", true },
        { WG_FACT_THROTTLED, "throttled", "throttled", true },
        { WG_FACT_EVICTED, "evicted", "evicted" },
        { WG_FACT_OVERSUBSCRIBED, "oversubscribed", "oversubscribed" },
    };

    for (size_t t = 0; t < WG_ARRAY_LEN(troubles); t++) {
        double usual = median_of(comparison->ranks, troubles[t].fact);

        for (size_t i = 0; i < comparison->ranks->count; i++) {
            const struct wg_rank *rank = comparison->ranks->items[i];
            double share = rank->facts[troubles[t].fact];
            char words[SUMMARY_SIZE];

            if (!(share >= LEAST_ODD_SHARE && share >= TIMES_THE_PEERS * usual &&
                  rank->facts[WG_FACT_LIVE_SECONDS] > 0) ||
                is_named(comparison, rank, troubles[t].kind, troubles[t].by_gpu))
                continue;
            wg_text_format(words, sizeof(words), "%s for %.0f%% of %s, and its peers for %.0f%%",
                           troubles[t].words, 100 * fmin(share, 1), stretch, 100 * usual);
            name(comparison, i, troubles[t].kind, words, NULL);
        }
    }
}

static size_t count_unseen(const struct wg_list *ranks, enum wg_fact fact)
{
    size_t count = 0;

    for (size_t i = 0; i < ranks->count; i++) {
        const double *facts = ((const struct wg_rank *)ranks->items[i])->facts;

        count += facts[WG_FACT_LIVE_SECONDS] > 0 && isnan(facts[fact]);
    }
    return count;
}

static json_t *conclude(const struct comparison *comparison, const struct wg_job_run *run,
                        const json_t *hang, size_t throttling_unseen)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    size_t queues_unseen = count_unseen(comparison->ranks, WG_FACT_LONGEST_WAIT);
    char duration[WG_DURATION_SIZE];

    if (hang)
        wg_buffer_printf(
            &text, "hung %s into its run, with %.0f of %zu GPUs waiting; ",
            wg_format_duration(
                fmax(wg_json_number(hang, "since_timestamp_seconds") - run->start, 0), duration),
            wg_json_number(hang, "waiting"), comparison->ranks->count);
    if (json_array_size(comparison->odd_ones) > 0)
        wg_buffer_printf(&text, "unlike the rest:");
    else if (hang && comparison->ranks->count > 1)
        wg_buffer_printf(&text, "none differs, so suspect the network or a mismatched collective");
    else
        wg_buffer_printf(&text, "no GPU was seen to differ from the rest");

    if (json_array_size(comparison->odd_ones) == 0 && queues_unseen + throttling_unseen > 0)
        wg_buffer_printf(&text, " (progress is unknown on %zu, and throttling on %zu)",
                         queues_unseen, throttling_unseen);
    return text.failed ? NULL : json_string(text.data);
}

int wg_find_odd_ones(struct wg_promql *promql, const struct wg_job_run *run,
                     const struct wg_list *ranks, json_t *report)
{
    json_auto_t *odd_ones = json_array();
    json_auto_t *hang = NULL;
    struct comparison comparison = { promql, ranks, odd_ones };
    size_t throttling_unseen = count_unseen(ranks, WG_FACT_THROTTLED);

    if (examine_hang(&comparison, run, &hang) < 0)
        return -EINVAL;
    compare_shares(&comparison, "the run");

    /* What has just begun is a small share of a long run. */
    if (run->end - run->start > 2 * LAST_STRETCH_SECONDS) {
        if (wg_ranks_ask(promql, ranks, WG_FACT_HOT, WG_FACT_OVERSUBSCRIBED, run->end,
                         LAST_STRETCH_SECONDS) < 0)
            return -EINVAL;
        compare_shares(&comparison, "the last 10 minutes");
    }

    if (json_object_set_new(report, "comparison",
                            conclude(&comparison, run, hang, throttling_unseen)) < 0 ||
        json_object_set(report, "hang", hang ? hang : json_null()) < 0 ||
        json_object_set(report, "odd_ones", odd_ones) < 0)
        return wg_problem_set(promql->problem, "out of memory");
    return 0;
}
