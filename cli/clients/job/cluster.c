/* Makes one job's report over all of its nodes, from what Prometheus has stored. */

#include <errno.h>

#include "cli/clients/job/job.h"
#include "cli/clients/job/print.h"
#include "cli/clients/prometheus/jobs.h"
#include "cli/clients/prometheus/queries.def"
#include "explain/explain.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

/* What ends a job may show only at the scrape after its end. */
#define AFTERMATH_SECONDS 30

/* A finding that was there this long before the job is known not to have begun with it. */
#define PRELUDE_SECONDS 120
#define MOST_STEPS 10000

#define BY_FINDING " by (finding, subject, level, instance, gpu, gpu_partition) "
#define OWN_FINDINGS "wavegauge_finding{$k}"
#define NODES_FINDINGS                                                                             \
    "wavegauge_finding{$i subject!=\"monitoring\",level!=\"info\",workload_id=\"\"}"
#define FINDING_SECONDS                                                                            \
    "max" BY_FINDING "($s * count_over_time((" OWN_FINDINGS " or " NODES_FINDINGS ")[$ds:$ss]))"

/* timestamp() reads its series anew at every step. Each rank may have a finding, so those are
 * dated by the step instead. */
#define FINDING_STARTS                                                                             \
    "min" BY_FINDING "(min_over_time((" OWN_FINDINGS " * time() or timestamp(" NODES_FINDINGS      \
    "))[$ds:$ss]))"

static double at_most(double value, double limit)
{
    return value > limit ? limit : value;
}

/* Returns NAN if no rank has the fact. */
static double highest(const struct wg_list *ranks, enum wg_fact fact)
{
    double most = NAN;

    WG_EACH(const struct wg_rank *, rank, ranks)
        most = fmax(most, rank->facts[fact]);
    return most;
}

/* A state that a rank was never in has no series. That means 0 only if `witness` was seen. */
static double seconds_in(double seconds, double witness)
{
    return isnan(seconds) && !isnan(witness) ? 0 : seconds;
}

static json_t *rank_json(const struct wg_list *ranks, const struct wg_rank *rank,
                         const struct wg_job_run *run)
{
    double seconds = run->end - run->start;
    const double *facts = rank->facts;
    json_t *object =
        json_pack("{ss ss ss*}", "instance", rank->instance, "gpu", rank->gpu, "pod_name",
                  wg_json_text(json_object_get(run->job, "pods"), rank->workload_id, NULL));
    double on_gpu = (double)wg_ranks_of(ranks, object, &(size_t){ 0 });
    double live = facts[WG_FACT_LIVE_SECONDS];
    double held = at_most(
        isnan(facts[WG_FACT_ALLOCATED_SECONDS]) ? live : facts[WG_FACT_ALLOCATED_SECONDS], seconds);

    /* What happened to a GPU that the job never used did not hold it back. */
    bool unused = isnan(live) && !isnan(held) && !(facts[WG_FACT_VRAM_PEAK] > 0);
    double stalled =
        seconds_in(facts[WG_FACT_STALLED_SECONDS],
                   fmax(facts[WG_FACT_LONGEST_WAIT], facts[WG_FACT_PACKETS_PER_SECOND]));
    double evicted = seconds_in(facts[WG_FACT_EVICTED_SECONDS], facts[WG_FACT_EVICTIONS_SEEN]);
    double idle = seconds_in(facts[WG_FACT_IDLE_SECONDS], facts[WG_FACT_KNOWN_SECONDS]);

    /* The time in which no waves were sampled is judged by the rest. */
    double full = facts[WG_FACT_FULL_SECONDS] * fmax(live / facts[WG_FACT_SAMPLED_SECONDS], 1);
    const struct {
        const char *key;
        double value, steps_per_unit;
    } figures[] = {
        { "gpu_partition", strtod(rank->partition, NULL), 1 },
        { "rank", facts[WG_FACT_RANK], 1 },
        { "allocated_seconds", held, 1 },
        { "idle_seconds", at_most(idle, seconds), 1 },
        { "occupancy_mean_ratio", unused ? 0 : at_most(full / held, 1), 1e4 },
        { "vram_peak_bytes", unused ? 0 : facts[WG_FACT_VRAM_PEAK], 1 },
        { "queues_peak", unused ? 0 : facts[WG_FACT_QUEUES_PEAK], 1 },
        { "energy_joules", facts[WG_FACT_ENERGY] / on_gpu, 1 },
        { "oversubscribed_seconds",
          unused ? 0 : at_most(facts[WG_FACT_OVERSUBSCRIBED_SHARE], 1) * seconds, 1 },
        { "evicted_seconds", unused ? 0 : at_most(evicted, seconds), 1 },
        { "stalled_seconds", unused ? 0 : at_most(stalled, seconds), 1 },
        { "throttled_seconds", unused ? 0 : at_most(facts[WG_FACT_THROTTLED_SHARE], 1) * seconds,
          1 },
        { "packets_per_second", facts[WG_FACT_PACKETS_PER_SECOND], 10 },
        { "clock_mean_hertz", facts[WG_FACT_CLOCK_MEAN], 1 },
        { "power_mean_watts", facts[WG_FACT_POWER_MEAN], 10 },
        { "power_cap_watts", facts[WG_FACT_POWER_CAP], 10 },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(figures); i++)
        json_object_set_new(object, figures[i].key,
                            wg_json_new_rounded(figures[i].value, figures[i].steps_per_unit));
    return object;
}

/* Warns of nodes that missed scrapes. Returns how many nodes the job has. */
static size_t check_nodes(struct wg_promql *promql, const struct wg_list *ranks, double seconds)
{
    double step = wg_ranks_set_window(promql, seconds);
    const char *last = NULL, *first_missed = NULL;
    size_t nodes = 0, missed = 0;

    WG_EACH(const struct wg_rank *, rank, ranks) {
        if (last && strcmp(last, rank->instance) == 0)
            continue;
        last = rank->instance;
        nodes++;
        if (!(rank->facts[WG_FACT_SCRAPED_SECONDS] >= seconds - 2 * step) && missed++ == 0)
            first_missed = last;
    }
    if (missed > 0)
        wg_promql_warn(promql, "scrapes are missing of %zu of its %zu nodes, such as %s", missed,
                       nodes, first_missed);
    return nodes;
}

static void add_finding(json_t *by_name, const json_t *row, double longest)
{
    const json_t *labels = wg_row_labels(row);
    const char *name = wg_json_text(labels, "finding", ""),
               *gpu = wg_json_text(labels, "gpu", NULL);
    double seconds = at_most(wg_row_value(row), longest);

    if (!json_object_get(by_name, name))
        json_object_set_new(by_name, name,
                            json_pack("{ss ss ss s[]}", "finding", name, "subject",
                                      wg_json_text(labels, "subject", ""), "level",
                                      wg_json_text(labels, "level", ""), "gpus"));

    json_t *finding = json_object_get(by_name, name);
    json_object_set_new(
        finding, "duration_seconds",
        wg_json_new_rounded(fmax(seconds, wg_json_number(finding, "duration_seconds")), 1));
    json_array_append_new(json_object_get(finding, "gpus"),
                          json_sprintf("%s%s%s", wg_json_text(labels, "instance", ""),
                                       gpu ? " " : "", gpu ? gpu : ""));
}

static void set_finding_window(struct wg_promql *promql, double seconds)
{
    wg_buffer_printf(wg_promql_set(promql, 'd'), "%.0f", seconds);
    wg_buffer_printf(wg_promql_set(promql, 's'), "%.0f", fmax(ceil(seconds / MOST_STEPS), 5));
}

static json_t *ask_findings(struct wg_promql *promql, const struct wg_job_run *run,
                            const struct wg_list *ranks)
{
    double end = fmin(run->end + AFTERMATH_SECONDS, promql->now);
    json_auto_t *by_name = json_object();

    set_finding_window(promql, end - run->start);
    json_auto_t *rows = wg_promql_sorted_at(promql, FINDING_SECONDS, end);
    WG_EACH_JSON(row, rows)
        if (wg_ranks_of(ranks, wg_row_labels(row), &(size_t){ 0 }) > 0)
            add_finding(by_name, row, run->end - run->start);

    /* A finding's time is that of its latest place, so that an old reset hides no new one. */
    set_finding_window(promql, end - run->start + PRELUDE_SECONDS);
    json_auto_t *starts = rows ? wg_promql_at(promql, FINDING_STARTS, end) : NULL;
    for (size_t i = 0; i < json_array_size(starts); i++) {
        const json_t *row = json_array_get(starts, i), *labels = wg_row_labels(row);
        json_t *finding = json_object_get(by_name, wg_json_text(labels, "finding", ""));
        double since = fmax(wg_row_value(row), wg_json_number(finding, "since_timestamp_seconds"));

        if (wg_ranks_of(ranks, labels, &(size_t){ 0 }) > 0)
            json_object_set_new(finding, "since_timestamp_seconds", wg_json_new_rounded(since, 1));
    }
    return starts ? wg_json_values(by_name) : NULL;
}

static json_t *heading_json(const struct wg_job_run *run)
{
    static const char *const labels[] = { "workload_kind", "workload_id", "alias",
                                          "user",          "job_name",    "array_id",
                                          "pod_namespace", "pod_name" };
    json_t *report = json_object();

    for (size_t i = 0; i < WG_ARRAY_LEN(labels); i++) {
        const char *text = wg_json_text(run->job, labels[i], NULL);

        json_object_set_new(report, labels[i], text ? json_string(text) : json_null());
    }
    json_object_set_new(report, "start_timestamp_seconds", wg_json_new_rounded(run->start, 1));
    json_object_set_new(report, "end_timestamp_seconds",
                        wg_json_new_rounded(run->running ? NAN : run->end, 1));
    json_object_set_new(report, "duration_seconds", wg_json_new_rounded(run->end - run->start, 1));
    return report;
}

/* What follows says whether the job hung, and which of its ranks differ. The queries are those of
 * the shipped rules. */

#define LAST_STRETCH_SECONDS 600
#define LEAST_STEP 15

/* Nodes are scraped at different instants, so ranks differ by chance in a stall that is shorter. */
#define SHORTEST_STALL_SECONDS 30

/* Ranks are killed one by one at the end of a hang, so they are compared this long before it. */
#define KILL_SECONDS 60

/* It is 0 while no rank works either, so that a restart of the daemons does not end a stall. */
#define STALLED_RANKS                                                                              \
    "count(" WG_QUERY_STALLED                                                                      \
    ") or 0 * count(absent(wavegauge_workload_state{$k state=\"working\"}))"

/* Where progress cannot be read, a rank seems stalled after a minute. */
#define LONGEST_WAIT "max(wavegauge_workload_no_progress_seconds{$k}) or vector(60)"

static const struct {
    const char *kind, *words, *shares, *above_peers;
    enum wg_fact fact; /* It has the shares of the whole run, unless it is WG_FACT_COUNT. */
} slowdowns[] = {
    { "throttled", "throttled by heat", WG_QUERY_HOT_SHARE, WG_QUERY_HOT_ABOVE_PEERS,
      WG_FACT_COUNT },
    { "throttled", "throttled", WG_QUERY_THROTTLED_SHARE, WG_QUERY_THROTTLED_ABOVE_PEERS,
      WG_FACT_THROTTLED_SHARE },
    { "evicted", "evicted", WG_QUERY_EVICTED_SHARE, WG_QUERY_EVICTED_ABOVE_PEERS, WG_FACT_COUNT },
    { "oversubscribed", "oversubscribed", WG_QUERY_OVERSUBSCRIBED_SHARE,
      WG_QUERY_OVERSUBSCRIBED_ABOVE_PEERS, WG_FACT_OVERSUBSCRIBED_SHARE },
};

/* A time in which some rank was stalled. The most ranks were so from `peak_start` to `peak_end`. */
struct stall {
    double start, end, peak_start, peak_end, most;
};

/* Finds the last stall and the longest. Each checkpoint is a stall, so there may be thousands. */
static void find_stalls(const json_t *samples, double step, struct stall ret[2])
{
    struct stall stall = { 0 };
    double last = 0;

    WG_EACH_JSON(sample, samples) {
        double time = wg_sample_time(sample);
        double count = wg_sample_value(sample);
        bool goes_on = time - last <= step;

        last = goes_on || count > 0 ? time : last;
        if (count == 0)
            continue;
        if (!goes_on)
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
    json_auto_t *rows = wg_promql_samples(promql, STALLED_RANKS, run->start, run->end, step);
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
            (!confirmed && (recovered || stall->end - stall->start < SHORTEST_STALL_SECONDS ||
                            stall->end < run->end - step - KILL_SECONDS)))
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

/* The comparison with the peers costs Prometheus three times as much as the shares, and seldom has
 * a result. Returns whether it may have one, or -EINVAL. */
static int may_differ(struct wg_promql *promql, size_t slowdown, double end,
                      const struct wg_list *ranks)
{
    enum wg_fact fact = slowdowns[slowdown].fact;
    double least = INFINITY, most = 0;

    if (ranks && fact != WG_FACT_COUNT) {
        most = highest(ranks, fact);
        WG_EACH(const struct wg_rank *, rank, ranks)
            least = fmin(least, rank->facts[fact]);
    } else {
        json_auto_t *shares = wg_promql_at(promql, slowdowns[slowdown].shares, end);

        if (!shares)
            return -EINVAL;
        WG_EACH_JSON(share, shares) {
            least = fmin(least, wg_row_value(share));
            most = fmax(most, wg_row_value(share));
        }
    }
    return most > 0 && most >= WG_TIMES_THE_PEERS * least;
}

/* `ranks` is NULL unless their facts are those of these seconds. */
static int name_slowed_ranks(struct wg_promql *promql, const struct wg_job_run *run,
                             const struct wg_list *ranks, double seconds, const char *stretch,
                             json_t *odd_ones)
{
    wg_ranks_set_window(promql, seconds);
    for (size_t i = 0; i < WG_ARRAY_LEN(slowdowns); i++) {
        int r = may_differ(promql, i, run->end, ranks);
        json_auto_t *rows =
            r > 0 ? wg_promql_sorted_at(promql, slowdowns[i].above_peers, run->end) : NULL;

        if (r != 0 && !rows)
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
    bool confirmed = wg_json_is_true(hang, "confirmed");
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

/* Adds `comparison`, `hang` and `odd_ones` to the report. */
static int find_odd_ones(struct wg_promql *promql, const struct wg_job_run *run,
                         const struct wg_list *ranks, json_t *report)
{
    json_auto_t *odd_ones = json_object();
    double seconds = run->end - run->start;

    json_object_set_new(report, "hang", json_null());
    if (examine_hang(promql, run, odd_ones, report) < 0 ||
        name_slowed_ranks(promql, run, ranks, seconds, "the run", odd_ones) < 0)
        return -EINVAL;

    /* What has just begun is a small share of a long run. */
    if (seconds > 2 * LAST_STRETCH_SECONDS &&
        name_slowed_ranks(promql, run, NULL, LAST_STRETCH_SECONDS, "the last 10 minutes",
                          odd_ones) < 0)
        return -EINVAL;

    if (json_object_set_new(report, "comparison",
                            conclude(run, ranks, json_object_get(report, "hang"),
                                     json_object_size(odd_ones) > 0)) < 0 ||
        json_object_set_new(report, "odd_ones", wg_json_values(odd_ones)) < 0)
        return wg_problem_set(promql->problem, "out of memory");
    return 0;
}

static int sum_up(struct wg_promql *promql, const struct wg_job_run *run, struct wg_list *ranks,
                  json_t *report)
{
    double seconds = run->end - run->start;

    if (wg_ranks_find(promql, run->end, seconds, ranks) < 0)
        return -EINVAL;

    json_t *findings = ask_findings(promql, run, ranks);
    if (!findings)
        return -EINVAL;

    json_t *gpus = json_array();
    for (size_t i = 0; i < ranks->count; i++)
        json_array_append_new(gpus, rank_json(ranks, ranks->items[i], run));

    json_auto_t *sums = json_pack(
        "{sb sb sI so so}", "has_allocation", !isnan(highest(ranks, WG_FACT_ALLOCATED_SECONDS)),
        "had_too_many_queues", highest(ranks, WG_FACT_TOO_MANY_QUEUES) == 1, "nodes",
        (json_int_t)check_nodes(promql, ranks, seconds), "findings", findings, "gpus", gpus);
    if (json_object_update(report, sums) < 0)
        return wg_problem_set(promql->problem, "out of memory");
    if (find_odd_ones(promql, run, ranks, report) < 0)
        return -EINVAL;
    return wg_explain(report) < 0 ? wg_problem_set(promql->problem, "out of memory") : 0;
}

int wg_cluster_report(struct wg_promql *promql, const char *name, size_t days, json_t **ret)
{
    json_auto_t *report = NULL;
    struct wg_job_run run = { 0 };
    struct wg_list ranks = { 0 };

    int r = wg_find_job(promql, name, days, &run);
    if (r == 0) {
        report = heading_json(&run);
        r = sum_up(promql, &run, &ranks, report);
    }
    wg_list_free(&ranks, free);
    json_decref(run.job);
    if (r < 0)
        return r;

    json_object_set_new(report, "complete", json_boolean(json_array_size(promql->warnings) == 0));
    json_object_set(report, "warnings", promql->warnings);
    *ret = WG_STEAL(report);
    return 0;
}
