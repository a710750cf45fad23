/* Lists a job's ranks, and asks Prometheus about each. */
#include "cli/clients/job/job.h"

#include <errno.h>

#include "cli/clients/prometheus/jobs.h"
#include "cli/clients/prometheus/queries.def"
#include "wavegauge/json_read.h"

#define MOST_STEPS 240
#define LEAST_STEP 15

/* VictoriaMetrics refuses a query of over 16 kB. Without the matcher a query only costs more. */
#define LONGEST_NODE_MATCHER 2000

#define PLACE "(instance, gpu, gpu_partition)"
#define BY_PLACE(query) "max by " PLACE " (" query ")"
#define BY_GPU(query) "max by (instance, gpu) (" query ")"
#define OWN(name) "wavegauge_workload_" name "{$k}"
#define PEAK(series) "max_over_time(" series "[$ds])"
#define GROWTH(name) BY_PLACE("increase(" OWN(name) "[$ds])")

/* A state's counter appears with its first seconds, which increase() would miss. */
#define SECONDS_IN(matcher) "wavegauge_workload_state_seconds_total{$k state" matcher "}"
#define TIME_IN(counter)                                                                           \
    BY_PLACE("increase(" counter "[$ds]) and resets(" counter                                      \
             "[$ds]) > 0 or " PEAK(counter) " - " counter " offset $ds or " PEAK(counter))

#define RANKS                                                                                      \
    "group by (instance, gpu, gpu_partition, workload_id) (" PEAK(                                 \
        OWN("processes")) " > 0 or " PEAK(OWN("allocated")) " > 0)"

#define ENERGY "wavegauge_gpu_energy_joules_total{$i}"
#define NEIGHBOURS                                                                                 \
    BY_GPU(PEAK("wavegauge_workload_processes{$i$o}") " > 0 or " PEAK(                             \
        "wavegauge_workload_allocated{$i$o}") " > 0")

/* clang-format off */
static const char *const queries[WG_FACT_COUNT] = {
    [WG_FACT_LIVE_SECONDS] = BY_PLACE("$s * count_over_time((" OWN("processes") " > 0)[$ds:$ss])"),
    [WG_FACT_RANK] = WG_RANK_NUMBERS,
    [WG_FACT_ALLOCATED_SECONDS] = GROWTH("allocated_seconds_total"),
    [WG_FACT_KNOWN_SECONDS] = BY_PLACE(PEAK(SECONDS_IN("!=\"unknown\"")) " > 0"),
    [WG_FACT_IDLE_SECONDS] = TIME_IN(SECONDS_IN("=\"idle\"")),
    [WG_FACT_STALLED_SECONDS] = TIME_IN(SECONDS_IN("=\"stalled\"")),
    [WG_FACT_EVICTED_SECONDS] = TIME_IN(SECONDS_IN("=\"evicted\"")),

    /* The driver's counter grows only when an eviction ends, so alone it can miss the last one. */
    [WG_FACT_EVICTIONS_SEEN] = BY_PLACE(PEAK(OWN("evicted")) " or " PEAK(OWN("evicted_seconds_total")) " and ("
        PEAK(OWN("dispatched_packets_total")) " or sum without (state) (" PEAK(SECONDS_IN("=\"working\"")) "))"),
    [WG_FACT_SAMPLED_SECONDS] = BY_PLACE("increase(wavegauge_wave_sampled_seconds_total{$i}[$ds])"),
    [WG_FACT_FULL_SECONDS] = GROWTH("wave_seconds_total") " / " BY_PLACE(PEAK("wavegauge_wave_capacity{$i}")),
    [WG_FACT_VRAM_PEAK] = BY_PLACE(PEAK(OWN("vram_bytes"))),
    [WG_FACT_QUEUES_PEAK] = BY_PLACE(PEAK("wavegauge_workload_queues{$k type=\"compute\"}")),

    /* A neighbour on a GPU without a meter may be on the second die of one of ours. */
    [WG_FACT_ENERGY] = BY_GPU("increase(" ENERGY "[$ds])") " unless " NEIGHBOURS
        " unless on (instance) (" NEIGHBOURS " unless " BY_GPU(PEAK(ENERGY)) ")",
    [WG_FACT_PACKETS_PER_SECOND] = BY_PLACE("rate(" OWN("dispatched_packets_total") "[$ds])"),
    [WG_FACT_CLOCK_MEAN] = BY_GPU("avg_over_time(wavegauge_gpu_clock_hertz{$i domain=\"graphics\"}[$ds])"),
    [WG_FACT_POWER_MEAN] = BY_GPU("avg_over_time(wavegauge_gpu_power_watts{$i}[$ds])"),
    [WG_FACT_POWER_CAP] = BY_GPU("min_over_time(wavegauge_gpu_power_cap_watts{$i}[$ds])"),
    [WG_FACT_TOO_MANY_QUEUES] = BY_PLACE(PEAK("wavegauge_oversubscribed{$i cause=\"queues\"}")),
    [WG_FACT_LONGEST_WAIT] = BY_PLACE(PEAK(OWN("no_progress_seconds"))),

    /* While Prometheus itself is away, the last sample seems to hold for five minutes. */
    [WG_FACT_SCRAPED_SECONDS] = ("max by (instance) ($s * count_over_time("
        "(time() - timestamp(wavegauge_gpus{$i}) < 130)[$ds:$ss]))"),
    [WG_FACT_THROTTLED_SHARE] = WG_QUERY_THROTTLED_SHARE,
    [WG_FACT_OVERSUBSCRIBED_SHARE] = WG_QUERY_OVERSUBSCRIBED_SHARE,
};
/* clang-format on */

static struct wg_rank key_of(const json_t *labels)
{
    return (struct wg_rank){ wg_json_text(labels, "instance", ""), wg_json_text(labels, "gpu", ""),
                             wg_json_text(labels, "gpu_partition", ""),
                             wg_json_text(labels, "workload_id", "") };
}

static int compare(const void *first, const void *second)
{
    const struct wg_rank *a = first, *b = second;
    int order = strcmp(a->instance, b->instance);

    order = order != 0 ? order : strcmp(a->gpu, b->gpu);
    return order != 0 ? order : strcmp(a->partition, b->partition);
}

size_t wg_ranks_of(const struct wg_list *ranks, const json_t *labels, size_t *ret_first)
{
    const struct wg_rank key = key_of(labels);
    size_t end;

    wg_list_find(ranks, &key, compare, ret_first);
    for (end = *ret_first; end < ranks->count; end++) {
        const struct wg_rank *rank = ranks->items[end];

        if (strcmp(key.instance, rank->instance) != 0 ||
            (key.gpu[0] && strcmp(key.gpu, rank->gpu) != 0) ||
            (key.partition[0] && strcmp(key.partition, rank->partition) != 0))
            break;
    }
    return end - *ret_first;
}

static bool add_rank(struct wg_list *ranks, const json_t *labels)
{
    const struct wg_rank key = key_of(labels);
    size_t index, size = strlen(key.instance) + strlen(key.gpu) + strlen(key.partition) +
                         strlen(key.workload_id) + 4;

    if (wg_list_find(ranks, &key, compare, &index))
        return true;

    struct wg_rank *rank = wg_list_insert_new(ranks, index, sizeof(*rank) + size);
    if (!rank)
        return false;
    char *gpu = stpcpy(rank->strings, key.instance) + 1, *partition = stpcpy(gpu, key.gpu) + 1;
    char *workload_id = stpcpy(partition, key.partition) + 1;
    stpcpy(workload_id, key.workload_id);
    rank->instance = rank->strings;
    rank->gpu = gpu;
    rank->partition = partition;
    rank->workload_id = workload_id;
    for (size_t i = 0; i < WG_FACT_COUNT; i++)
        rank->facts[i] = NAN;
    return true;
}

static void select_nodes(struct wg_promql *promql, const struct wg_list *ranks)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer nodes = { 0 };
    struct wg_buffer *matcher = wg_promql_set(promql, 'i');
    const char *last = NULL;

    WG_EACH(const struct wg_rank *, rank, ranks) {
        if (!last || strcmp(last, rank->instance) != 0) {
            wg_buffer_printf(&nodes, "%s", last ? "|" : "");
            wg_promql_escape(&nodes, rank->instance, true);
        }
        last = rank->instance;
    }
    wg_buffer_printf(matcher, "%s", wg_promql_get(promql, 'm'));
    if (nodes.size > 0 && nodes.size <= LONGEST_NODE_MATCHER && !nodes.failed)
        wg_buffer_printf(matcher, "instance=~\"%s\",", nodes.data);
}

double wg_ranks_set_window(struct wg_promql *promql, double seconds)
{
    double step = fmax(ceil(seconds / MOST_STEPS), LEAST_STEP);

    wg_buffer_printf(wg_promql_set(promql, 'd'), "%.0f", fmax(seconds, 1));
    wg_buffer_printf(wg_promql_set(promql, 's'), "%.0f", step);
    return step;
}

static int ask_fact(struct wg_promql *promql, const struct wg_list *ranks, enum wg_fact fact,
                    double end)
{
    json_auto_t *rows = wg_promql_at(promql, queries[fact], end);

    WG_EACH_JSON(row, rows) {
        size_t at, count = wg_ranks_of(ranks, wg_row_labels(row), &at);

        for (; count > 0; count--, at++)
            ((struct wg_rank *)ranks->items[at])->facts[fact] = wg_row_value(row);
    }
    return rows ? 0 : -EINVAL;
}

int wg_ranks_find(struct wg_promql *promql, double end, double seconds, struct wg_list *ret)
{
    wg_ranks_set_window(promql, seconds);

    json_auto_t *rows = wg_promql_sorted_at(promql, RANKS, end);
    json_auto_t *count = rows ? wg_promql_at(promql, "count(" RANKS ")", end) : NULL;
    if (!count)
        return -EINVAL;
    if (wg_row_value(json_array_get(count, 0)) > (double)json_array_size(rows))
        wg_promql_warn(promql, "Prometheus has cut its reply short, at %zu of the job's %.0f GPUs",
                       json_array_size(rows), wg_row_value(json_array_get(count, 0)));
    if (json_array_size(rows) == 0)
        return wg_problem_set(promql->problem,
                              "%s has the job, but gives an empty list of its GPUs",
                              wg_client_address(promql->client));
    WG_EACH_JSON(row, rows)
        if (!add_rank(ret, wg_row_labels(row)))
            return wg_problem_set(promql->problem, "out of memory");

    select_nodes(promql, ret);
    for (enum wg_fact fact = 0; fact < WG_FACT_COUNT; fact++)
        if (ask_fact(promql, ret, fact, end) < 0)
            return -EINVAL;
    return wg_promql_check_store(promql, end);
}
