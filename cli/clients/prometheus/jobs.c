#include "cli/clients/prometheus/jobs.h"

#include <errno.h>

#include "cli/clients/prometheus/queries.def"
#include "cli/usage/flags.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define MOST_PIDS 4
#define KEY_SIZE 640

/* VictoriaMetrics refuses a query of over 16 kB. A UID is random, so its start tells it apart. */
#define MOST_WHOLE_UIDS 16
#define SHORT_UID 8

/* The likelier causes come first. */
static const struct {
    const char *kind, *words;
} odd_kinds[] = {
    { "gone", "its process has ended, or its node does not answer" },
    { "stuck_on_host", "stuck on the host: it gives its GPU no work" },
    { "evicted", "evicted: its queues are off the GPU" },
    { "spinning", "spinning: it runs waves, and its queues are empty" },
    { "working", "still dispatches work, so it may only be late" },
    { "waiting", "runs one long kernel, so it may only be late" },
    { "unseen", "its state cannot be read" },
};

json_t *wg_ask_pod_jobs(struct wg_promql *promql, double time, double seconds)
{
    wg_buffer_printf(wg_promql_set(promql, 'd'), "%.0f", seconds);

    json_auto_t *rows = wg_promql_at(promql, WG_QUERY_POD_JOBS, time);
    json_t *jobs = rows ? json_object() : NULL;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *labels = wg_row_labels(json_array_get(rows, i));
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
                     json_t *pids, const json_t *pods)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const char *pod = wg_json_text(pods, wg_json_text(labels, "workload_id", ""), NULL);
    char place[KEY_SIZE], key[KEY_SIZE];

    wg_text_format(key, sizeof(key), "%s %s", kind, format_place(labels, place));
    if (json_object_get(odd_ones, key))
        return;

    if (pod)
        wg_buffer_printf(&text, "pod %s on ", pod);
    wg_buffer_printf(&text, "%s", place);
    for (size_t i = 0; i < WG_MIN(json_array_size(pids), MOST_PIDS); i++)
        wg_buffer_printf(&text, "%s %lld", i == 0 ? ", pid" : "",
                         json_integer_value(json_array_get(pids, i)));
    wg_buffer_printf(&text, ": %s", words);

    json_object_set_new(odd_ones, key,
                        json_pack("{ss ss ss sI ss? so ss}", "kind", kind, "instance",
                                  wg_json_text(labels, "instance", ""), "gpu",
                                  wg_json_text(labels, "gpu", ""), "gpu_partition",
                                  strtoll(wg_json_text(labels, "gpu_partition", ""), NULL, 10),
                                  "pod_name", pod, "pids", pids ? json_incref(pids) : json_array(),
                                  "summary", text.failed ? words : text.data));
}

int wg_ask_odd_ranks(struct wg_promql *promql, double time, const json_t *pods, json_t *odd_ones)
{
    json_auto_t *rows = wg_promql_sorted_at(promql, WG_QUERY_ODD_RANKS, time);
    json_auto_t *processes = wg_promql_sorted_at(
        promql, "group by (instance, gpu, gpu_partition, pid) (wavegauge_process_info{$k})", time);
    json_auto_t *pids = json_object();
    char place[KEY_SIZE];

    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *labels = wg_row_labels(json_array_get(processes, i));

        if (!json_object_get(pids, format_place(labels, place)))
            json_object_set_new(pids, place, json_array());
        json_array_append_new(json_object_get(pids, place),
                              json_integer(strtoll(wg_json_text(labels, "pid", ""), NULL, 10)));
    }
    for (size_t kind = 0; kind < WG_ARRAY_LEN(odd_kinds); kind++) {
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *labels = wg_row_labels(json_array_get(rows, i));

            if (wg_json_is(labels, "kind", odd_kinds[kind].kind))
                wg_add_odd_rank(odd_ones, labels, odd_kinds[kind].kind, odd_kinds[kind].words,
                                json_object_get(pids, format_place(labels, place)), pods);
        }
    }
    return rows && processes ? 0 : -EINVAL;
}
