#include "cli/clients/job/cluster.h"

#include <errno.h>

#include "cli/clients/job/odd_ones.h"
#include "wavegauge/hindrance.h"
#include "wavegauge/json_read.h"

#define FINDINGS                                                                                   \
    "max by (finding, subject, level, instance, gpu, gpu_partition) ($s * count_over_time(("       \
    "wavegauge_finding{$k} or"                                                                     \
    " wavegauge_finding{$i subject!=\"monitoring\",level!=\"info\",workload_id=\"\"})[$ds:$ss]))"

static json_t *number_json(double value, double steps_per_unit)
{
    double rounded = round(value * steps_per_unit) / steps_per_unit;

    if (!isfinite(rounded))
        return json_null();
    return rounded == floor(rounded) && fabs(rounded) < 1e18 ? json_integer((json_int_t)rounded)
                                                             : json_real(rounded);
}

static double at_most(double value, double limit)
{
    return value > limit ? limit : value;
}

static bool has_allocation(const struct wg_list *ranks)
{
    for (size_t i = 0; i < ranks->count; i++)
        if (!isnan(((const struct wg_rank *)ranks->items[i])->facts[WG_FACT_ALLOCATED_SECONDS]))
            return true;
    return false;
}

/* A state that a rank was never in has no series. That means 0 only if `witness` was seen. */
static double seconds_in(const double *facts, enum wg_fact state, enum wg_fact witness)
{
    return isnan(facts[state]) && !isnan(facts[witness]) ? 0 : facts[state];
}

static json_t *rank_json(const struct wg_list *ranks, const struct wg_rank *rank, double seconds,
                         struct wg_hindrances *hindrances)
{
    const double *facts = rank->facts;
    json_t *object = json_pack("{ss ss}", "instance", rank->instance, "gpu", rank->gpu);
    double on_gpu = (double)wg_ranks_of(ranks, object, &(size_t){ 0 });
    double live = facts[WG_FACT_LIVE_SECONDS];
    double held = at_most(
        isnan(facts[WG_FACT_ALLOCATED_SECONDS]) ? live : facts[WG_FACT_ALLOCATED_SECONDS], seconds);

    /* What befell a GPU that it never used did not hold it back. */
    bool unused = isnan(live) && !isnan(held) && !(facts[WG_FACT_VRAM_PEAK] > 0);
    double stalled = seconds_in(facts, WG_FACT_STALLED_SECONDS, WG_FACT_LONGEST_WAIT);
    double evicted = seconds_in(facts, WG_FACT_EVICTED_SECONDS, WG_FACT_KNOWN_SECONDS);
    double idle = seconds_in(facts, WG_FACT_IDLE_SECONDS, WG_FACT_KNOWN_SECONDS);
    const double shares[WG_HINDRANCE_COUNT] = {
        [WG_HINDRANCE_STALLED] = unused ? 0 : at_most(stalled / seconds, 1),
        [WG_HINDRANCE_EVICTED] = unused ? 0 : at_most(evicted / seconds, 1),
        [WG_HINDRANCE_OVERSUBSCRIBED] =
            unused ? 0 : at_most(facts[WG_FACT_OVERSUBSCRIBED_SHARE], 1),
        [WG_HINDRANCE_IDLE] = at_most(idle / seconds, 1),
        [WG_HINDRANCE_THROTTLED] = unused ? 0 : at_most(facts[WG_FACT_THROTTLED_SHARE], 1),
    };
    const struct {
        const char *key;
        double value, steps_per_unit;
    } figures[] = {
        { "gpu_partition", strtod(rank->partition, NULL), 1 },
        { "allocated_seconds", held, 1 },
        { "idle_seconds", shares[WG_HINDRANCE_IDLE] * seconds, 1 },
        { "occupancy_mean_ratio", unused ? 0 : at_most(facts[WG_FACT_FULL_SECONDS] / held, 1),
          1e4 },
        { "vram_peak_bytes", unused ? 0 : facts[WG_FACT_VRAM_PEAK], 1 },
        { "queues_peak", unused ? 0 : facts[WG_FACT_QUEUES_PEAK], 1 },
        { "energy_joules", facts[WG_FACT_ENERGY] / on_gpu, 1 },
        { "oversubscribed_seconds", shares[WG_HINDRANCE_OVERSUBSCRIBED] * seconds, 1 },
        { "evicted_seconds", shares[WG_HINDRANCE_EVICTED] * seconds, 1 },
        { "stalled_seconds", shares[WG_HINDRANCE_STALLED] * seconds, 1 },
        { "throttled_seconds", shares[WG_HINDRANCE_THROTTLED] * seconds, 1 },
    };

    wg_hindrances_add(hindrances, shares);
    hindrances->has_too_many_queues |= facts[WG_FACT_TOO_MANY_QUEUES] == 1;
    for (size_t i = 0; i < WG_ARRAY_LEN(figures); i++)
        json_object_set_new(object, figures[i].key,
                            number_json(figures[i].value, figures[i].steps_per_unit));
    return object;
}

/* Returns how many nodes there are. */
static size_t check_nodes(struct wg_promql *promql, const struct wg_list *ranks, double seconds)
{
    double step = wg_ranks_set_window(promql, seconds);
    const char *last = NULL, *first_missed = NULL;
    size_t nodes = 0, missed = 0;

    for (size_t i = 0; i < ranks->count; i++) {
        const struct wg_rank *rank = ranks->items[i];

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
    json_object_set_new(finding, "duration_seconds",
                        number_json(fmax(seconds, wg_json_number(finding, "duration_seconds")), 1));
    json_array_append_new(json_object_get(finding, "gpus"),
                          json_sprintf("%s%s%s", wg_json_text(labels, "instance", ""),
                                       gpu ? " " : "", gpu ? gpu : ""));
}

static json_t *ask_findings(struct wg_promql *promql, const struct wg_job_run *run,
                            const struct wg_list *ranks)
{
    json_auto_t *rows = wg_promql_at(promql, FINDINGS, run->end);
    json_auto_t *by_name = json_object();

    if (!rows)
        return NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (wg_ranks_of(ranks, wg_row_labels(row), &(size_t){ 0 }) > 0)
            add_finding(by_name, row, run->end - run->start);
    }
    return wg_json_values(by_name);
}

static json_t *heading_json(const struct wg_job_run *run)
{
    static const char *const labels[] = { "workload_kind", "workload_id",   "user",    "job_name",
                                          "array_id",      "pod_namespace", "pod_name" };
    json_t *report = json_object();

    for (size_t i = 0; i < WG_ARRAY_LEN(labels); i++) {
        const char *text = wg_json_text(run->labels, labels[i], NULL);

        json_object_set_new(report, labels[i], text ? json_string(text) : json_null());
    }
    json_object_set_new(report, "start_timestamp_seconds", number_json(run->start, 1));
    json_object_set_new(report, "end_timestamp_seconds",
                        number_json(run->running ? NAN : run->end, 1));
    json_object_set_new(report, "duration_seconds", number_json(run->end - run->start, 1));
    return report;
}

static int sum_up(struct wg_promql *promql, const struct wg_job_run *run, struct wg_list *ranks,
                  json_t *report)
{
    double seconds = run->end - run->start;
    struct wg_hindrances hindrances = { 0 };
    char summary[WG_HINDRANCE_SIZE];

    if (wg_ranks_find(promql, run->end, seconds, ranks) < 0)
        return -EINVAL;

    json_t *findings = ask_findings(promql, run, ranks);
    if (!findings)
        return -EINVAL;

    json_t *gpus = json_array();
    for (size_t i = 0; i < ranks->count; i++)
        json_array_append_new(gpus, rank_json(ranks, ranks->items[i], seconds, &hindrances));
    wg_hindrances_describe(&hindrances, summary);

    json_auto_t *sums = json_pack("{sb sI ss so so}", "has_allocation", has_allocation(ranks),
                                  "nodes", (json_int_t)check_nodes(promql, ranks, seconds),
                                  "summary", summary, "findings", findings, "gpus", gpus);
    if (json_object_update(report, sums) < 0)
        return wg_problem_set(promql->problem, "out of memory");
    return wg_find_odd_ones(promql, run, ranks, report);
}

int wg_cluster_report(struct wg_client *client, const char *name,
                      const struct wg_cluster_search *search, json_t **ret,
                      struct wg_problem *ret_problem)
{
    WG_CLEANUP(wg_promql_release) struct wg_promql promql = { client, ret_problem };
    json_auto_t *report = NULL;
    struct wg_job_run run = { 0 };
    struct wg_list ranks = { 0 };

    int r = wg_find_job(&promql, name, search, &run);
    if (r == 0) {
        report = heading_json(&run);
        r = sum_up(&promql, &run, &ranks, report);
    }
    wg_list_free(&ranks, free);
    json_decref(run.labels);
    if (r < 0)
        return r;

    json_object_set_new(report, "complete", json_boolean(!promql.warnings));
    json_object_set_new(report, "warnings",
                        promql.warnings ? json_incref(promql.warnings) : json_array());
    *ret = WG_STEAL(report);
    return 0;
}
