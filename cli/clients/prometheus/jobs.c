#include "cli/clients/prometheus/jobs.h"

#include <errno.h>

#include "cli/clients/prometheus/queries.def"
#include "cli/usage/flags.h"
#include "wavegauge/host_state.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define MOST_PIDS 4
#define KEY_SIZE 640

/* VictoriaMetrics refuses a query of over 16 kB. A UID is random, so its start tells it apart. */
#define MOST_WHOLE_UIDS 16
#define SHORT_UID 8

/* A rank that has gone still has the number that it had. */
#define HOST_SIDES                                                                                 \
    "group by (instance, gpu, gpu_partition, pid) (wavegauge_process_info{$k})"                    \
    " or group by (instance, gpu, gpu_partition, state) (wavegauge_workload_host_state{$k})"       \
    " or " WG_RANK_NUMBERS

/* A rank gets the first kind that fits it. */
static const struct {
    const char *kind, *query, *words;
} odd_kinds[] = {
    { "gone", WG_QUERY_GONE, "its process has ended, or its node does not answer" },
    { "stuck_on_host", WG_QUERY_STUCK_ON_HOST, "stuck on the host: it gives its GPU no work" },
    { "evicted", WG_QUERY_EVICTED, "evicted: its queues are off the GPU" },
    { "spinning", WG_QUERY_SPINNING, "spinning: it stands still in another kernel than the rest" },
    { "no_waves", WG_QUERY_NO_WAVES,
      "has work but runs no wave: it is evicted, or waits for a copy or a signal" },
    { "busy_on_host", WG_QUERY_BUSY_ON_HOST, "at work on the host, so it may only be late" },
    { "working", WG_QUERY_WORKING, "still at work on its GPU, so it may only be late" },
    { "waiting", WG_QUERY_WAITING, "runs one long kernel, so it may only be late" },
    { "unseen", WG_QUERY_UNSEEN, "not seen to wait like the rest, and its queues cannot be read" },
};

json_t *wg_ask_pod_jobs(struct wg_promql *promql, double time, double seconds)
{
    wg_buffer_printf(wg_promql_set(promql, 'd'), "%.0f", seconds);

    json_auto_t *rows = wg_promql_at(promql, WG_QUERY_POD_JOBS, time);
    json_t *jobs = rows ? json_object() : NULL;

    WG_EACH_JSON(row, rows) {
        const json_t *labels = wg_row_labels(row);
        const char *kind = wg_json_text(labels, "job_kind", "");
        const char *id = wg_json_text(labels, "job_id", "");
        char key[KEY_SIZE];

        wg_text_format(key, sizeof(key), "%s/%s", kind, id);
        if (!json_object_get(jobs, key))
            json_object_set_new(
                jobs, key,
                json_pack("{ss ss s{}}", "workload_kind", kind, "workload_id", id, "pods"));
        json_object_set(json_object_get(json_object_get(jobs, key), "pods"),
                        wg_json_text(labels, "workload_id", ""),
                        json_object_get(labels, "pod_name"));
    }
    return jobs;
}

static void print_ids(const json_t *job, struct wg_buffer *ret)
{
    json_t *pods = json_object_get(job, "pods");
    bool is_short = json_object_size(pods) > MOST_WHOLE_UIDS;

    wg_buffer_printf(ret, "(");
    if (!pods)
        wg_promql_escape(ret, wg_json_text(job, "workload_id", ""), true);
    for (void *at = json_object_iter(pods); at; at = json_object_iter_next(pods, at)) {
        char uid[KEY_SIZE];

        wg_text_copy(uid, is_short ? SHORT_UID + 1 : sizeof(uid), json_object_iter_key(at));
        wg_buffer_printf(ret, "%s", at == json_object_iter(pods) ? "" : "|");
        wg_promql_escape(ret, uid, true);
    }
    wg_buffer_printf(ret, ")%s", is_short ? ".*" : "");
}

void wg_select_job(struct wg_promql *promql, const json_t *job)
{
    static const char *const batch_kinds[] = { WG_BATCH_KINDS };
    static const char *const places[] = { "cluster", "instance" };
    const char *kind = wg_json_text(job, "workload_kind", "");
    bool has_pods = json_object_get(job, "pods") != NULL;
    struct wg_buffer *own = wg_promql_set(promql, 'k'), *others = wg_promql_set(promql, 'o');

    wg_buffer_printf(own, "%s", wg_promql_get(promql, 'm'));
    for (size_t i = 0; i < WG_ARRAY_LEN(places); i++)
        if (json_object_get(job, places[i]))
            wg_promql_add_matcher(own, places[i], wg_json_text(job, places[i], ""));
    wg_promql_add_matcher(own, "workload_kind", has_pods ? "pod" : kind);
    wg_buffer_printf(own, "workload_id=~\"");
    print_ids(job, own);
    wg_buffer_printf(own, "\",");

    wg_buffer_printf(others, "workload_id!~\"");
    print_ids(job, others);
    wg_buffer_printf(others, "\",");

    wg_buffer_printf(wg_promql_set(promql, 'h'), "%d",
                     has_pods ||
                         wg_flag_find_word(kind, batch_kinds, WG_ARRAY_LEN(batch_kinds)) >= 0);
}

static const char *format_place(const json_t *labels, char ret[KEY_SIZE])
{
    wg_text_format(ret, KEY_SIZE, "%.280s GPU %s/%s", wg_json_text(labels, "instance", ""),
                   wg_json_text(labels, "gpu", ""), wg_json_text(labels, "gpu_partition", ""));
    return ret;
}

void wg_add_odd_rank(json_t *odd_ones, const json_t *labels, const char *kind, const char *words,
                     const json_t *host, const json_t *pods)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const char *pod = wg_json_text(pods, wg_json_text(labels, "workload_id", ""), NULL);
    const char *state = wg_json_text(host, "host_state", NULL);
    json_t *pids = json_object_get(host, "pids"), *rank = json_object_get(host, "rank");
    char place[KEY_SIZE], key[KEY_SIZE];

    wg_text_format(key, sizeof(key), "%s %s", kind, format_place(labels, place));
    if (json_object_get(odd_ones, key))
        return;

    if (pod)
        wg_buffer_printf(&text, "pod %s on ", pod);
    wg_buffer_printf(&text, "%s", place);
    if (rank)
        wg_buffer_printf(&text, ", rank %lld", json_integer_value(rank));
    for (size_t i = 0; i < WG_MIN(json_array_size(pids), MOST_PIDS); i++)
        wg_buffer_printf(&text, "%s %lld", i == 0 ? ", pid" : "",
                         json_integer_value(json_array_get(pids, i)));
    wg_buffer_printf(&text, ": %s", words);
    if (state)
        wg_buffer_printf(&text, " (it is %s)", wg_host_state_words(wg_host_state_named(state)));

    json_object_set_new(odd_ones, key,
                        json_pack("{ss ss ss sI ss? sO? ss? so ss}", "kind", kind, "instance",
                                  wg_json_text(labels, "instance", ""), "gpu",
                                  wg_json_text(labels, "gpu", ""), "gpu_partition",
                                  strtoll(wg_json_text(labels, "gpu_partition", ""), NULL, 10),
                                  "pod_name", pod, "rank", rank, "host_state", state, "pids",
                                  pids ? json_incref(pids) : json_array(), "summary",
                                  text.failed ? words : text.data));
}

/* Returns an object with the `pids`, `rank` and `host_state` of each place, as far as known. */
static json_t *ask_host_sides(struct wg_promql *promql, double time)
{
    json_auto_t *rows = wg_promql_sorted_at(promql, HOST_SIDES, time);
    json_t *hosts = rows ? json_object() : NULL;
    char place[KEY_SIZE];

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *labels = wg_row_labels(row);

        if (!json_object_get(hosts, format_place(labels, place)))
            json_object_set_new(hosts, place, json_pack("{s[]}", "pids"));

        json_t *host = json_object_get(hosts, place);
        if (json_object_get(labels, "pid"))
            json_array_append_new(json_object_get(host, "pids"),
                                  json_integer(strtoll(wg_json_text(labels, "pid", ""), NULL, 10)));
        else if (json_object_get(labels, "state"))
            json_object_set(host, "host_state", json_object_get(labels, "state"));
        else if (fabs(wg_row_value(row)) <= UINT32_MAX)
            json_object_set_new(host, "rank", json_integer((json_int_t)wg_row_value(row)));
    }
    return hosts;
}

int wg_ask_odd_ranks(struct wg_promql *promql, double time, const json_t *pods, json_t *odd_ones)
{
    json_auto_t *hosts = ask_host_sides(promql, time);
    json_auto_t *named = json_object();
    char place[KEY_SIZE];

    for (size_t kind = 0; hosts && kind < WG_ARRAY_LEN(odd_kinds); kind++) {
        json_auto_t *rows = wg_promql_sorted_at(promql, odd_kinds[kind].query, time);

        if (!rows)
            return -EINVAL;
        WG_EACH_JSON(row, rows) {
            const json_t *labels = wg_row_labels(row);

            if (!json_object_get(named, format_place(labels, place)))
                wg_add_odd_rank(odd_ones, labels, odd_kinds[kind].kind, odd_kinds[kind].words,
                                json_object_get(hosts, place), pods);
            json_object_set_new(named, place, json_true());
        }
    }
    return hosts ? 0 : -EINVAL;
}
