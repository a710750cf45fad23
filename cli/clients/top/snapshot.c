#include "cli/clients/top/snapshot.h"

#include <errno.h>

#include "cli/usage/flags.h"
#include "wavegauge/text.h"

#define KEY_SIZE 512
#define LEAST_GTT_THAT_MATTERS (256.0 * 1024 * 1024)

static void keep_only_names(json_t *object)
{
    static const char *const names[] = { "gpu", "gpu_partition", "model", "partitions" };
    const char *key;
    json_t *value;
    void *next;

    json_object_foreach_safe(object, next, key, value) {
        if (wg_flag_find_word(key, names, WG_ARRAY_LEN(names)) < 0)
            json_object_del(object, key);
    }
}

/* The daemon serves a value until it expires, which can be long after its sampler fell silent. In
 * that case we keep only the findings, and which GPUs and partitions there were. */
static void drop_stale_values(json_t *document)
{
    bool is_silent = false;

    WG_EACH_JSON(finding, json_object_get(document, "findings"))
        is_silent |= wg_json_is(finding, "finding", "sampler_silent");
    if (!is_silent)
        return;

    json_object_del(document, "processes");
    json_object_del(document, "workloads");
    WG_EACH_JSON(gpu, json_object_get(document, "gpus")) {
        keep_only_names(gpu);
        WG_EACH_JSON(partition, json_object_get(gpu, "partitions"))
            keep_only_names(partition);
    }
}

static const char *workload_key(const json_t *workload, const json_t *place, char ret[KEY_SIZE])
{
    json_int_t partition = json_integer_value(json_object_get(place, "gpu_partition"));

    wg_text_format(ret, KEY_SIZE, "%lld/%s/%s/%s", partition, wg_json_text(place, "gpu", ""),
                   wg_json_text(workload, "workload_kind", ""),
                   wg_json_text(workload, "workload_id", ""));
    return ret;
}

/* Returns NULL if memory ran out. */
static json_t *group_by_gpu(const json_t *items)
{
    json_auto_t *groups = json_object();

    WG_EACH_JSON(item, items) {
        const char *gpu = wg_json_text(item, "gpu", "");

        if (!json_object_get(groups, gpu))
            json_object_set_new_nocheck(groups, gpu, json_array());
        if (json_array_append(json_object_get(groups, gpu), item) < 0)
            return NULL;
    }
    return WG_STEAL(groups);
}

static bool make_indexes(struct wg_top_snapshot *snapshot)
{
    const json_t *workloads = json_object_get(snapshot->document, "workloads");
    char key[KEY_SIZE];
    int r = 0;

    snapshot->workloads = json_object();
    WG_EACH_JSON(item, workloads)
        r |= json_object_set_nocheck(snapshot->workloads, workload_key(item, item, key), item);

    /* A finding names the workload that it is about first, and then any bystanders. */
    snapshot->worst_findings = json_object();
    WG_EACH_JSON(item, snapshot->findings) {
        const json_t *first = json_array_get(json_object_get(item, "workloads"), 0);

        workload_key(first, item, key);
        if (first && wg_json_is(item, "subject", "workload") &&
            wg_top_finding_rank(item) >
                wg_top_finding_rank(json_object_get(snapshot->worst_findings, key)))
            r |= json_object_set_nocheck(snapshot->worst_findings, key, item);
    }

    snapshot->workloads_by_gpu = group_by_gpu(workloads);
    snapshot->processes_by_gpu = group_by_gpu(snapshot->processes);
    snapshot->findings_by_gpu = group_by_gpu(snapshot->findings);
    return r == 0 && snapshot->workloads_by_gpu && snapshot->processes_by_gpu &&
           snapshot->findings_by_gpu;
}

/* This is what each collector would show if it were not denied, in the order of its use to someone
 * at a desk. */
static const struct {
    const char *collector;
    const char *gain;
} gains_of_root[] = {
    { "topology", "the GPUs" },
    { "process", "ROCm processes" },
    { "sensors", "sensors" },
    { "gaudi", "Gaudi's sensors" },
    { "fdinfo", "other users' graphics clients" },
    { "waves", "waves" },
    { "hqd", "hangs" },
    { "runlist", "evictions" },
    { "events", "the kernel log" },
    { "ras", "ECC errors" },
    { "fences", "driver rings" },
};

/* Without the right to read other users' descriptors, fdinfo calls itself unsupported, because the
 * daemon's unit withholds that right on purpose. */
static bool was_denied(const json_t *collector)
{
    return wg_json_is(collector, "status", "denied") ||
           (wg_json_is(collector, "collector", "fdinfo") &&
            wg_json_is(collector, "status", "unsupported") &&
            wg_json_text(collector, "remedy", NULL));
}

static void note_denials(const json_t *holder, bool *denied, bool *has_other_failure)
{
    WG_EACH_JSON(collector, json_object_get(holder, "collectors")) {
        *has_other_failure |= wg_json_number(collector, "up") == 0 && !was_denied(collector);
        for (size_t i = 0; i < WG_ARRAY_LEN(gains_of_root); i++)
            denied[i] |= was_denied(collector) &&
                         wg_json_is(collector, "collector", gains_of_root[i].collector);
    }
}

static void find_gains_of_root(struct wg_top_snapshot *snapshot)
{
    bool denied[WG_ARRAY_LEN(gains_of_root)] = { false };
    bool has_other_failure = false;
    char *text = snapshot->root_hint;

    note_denials(snapshot->document, denied, &has_other_failure);
    WG_EACH_JSON(gpu, snapshot->gpus)
        note_denials(gpu, denied, &has_other_failure);

    for (size_t i = 0; i < WG_ARRAY_LEN(gains_of_root); i++) {
        size_t used = strlen(text);

        if (denied[i])
            wg_text_format(text + used, sizeof(snapshot->root_hint) - used, "%s%s",
                           used > 0 ? ", " : "Root would add: ", gains_of_root[i].gain);
    }
    snapshot->lacks_only_root = text[0] && !has_other_failure;
}

int wg_top_snapshot_set(struct wg_top_snapshot *snapshot, json_t *document, bool is_sampled_by_user)
{
    wg_top_snapshot_clear(snapshot);
    drop_stale_values(document);
    *snapshot = (struct wg_top_snapshot){
        .document = document,
        .gpus = json_object_get(document, "gpus"),
        .processes = json_object_get(document, "processes"),
        .findings = json_object_get(document, "findings"),
        .seconds = wg_json_number(document, "timestamp_seconds"),
    };
    wg_node_verdict_read(document, &snapshot->verdict);
    if (is_sampled_by_user)
        find_gains_of_root(snapshot);
    if (make_indexes(snapshot))
        return 0;
    wg_top_snapshot_clear(snapshot);
    return -ENOMEM;
}

void wg_top_snapshot_clear(struct wg_top_snapshot *snapshot)
{
    json_decref(snapshot->workloads);
    json_decref(snapshot->workloads_by_gpu);
    json_decref(snapshot->processes_by_gpu);
    json_decref(snapshot->findings_by_gpu);
    json_decref(snapshot->worst_findings);
    json_decref(snapshot->document);
    *snapshot = (struct wg_top_snapshot){ 0 };
}

const json_t *wg_top_workload_of(const struct wg_top_snapshot *snapshot, const json_t *process)
{
    char key[KEY_SIZE];

    return json_object_get(snapshot->workloads, workload_key(process, process, key));
}

const json_t *wg_top_finding_of(const struct wg_top_snapshot *snapshot, const json_t *process)
{
    char key[KEY_SIZE];

    if (json_object_size(snapshot->worst_findings) == 0)
        return NULL;
    return json_object_get(snapshot->worst_findings, workload_key(process, process, key));
}

const json_t *wg_top_collector(const struct wg_top_snapshot *snapshot, const char *name)
{
    WG_EACH_JSON(collector, json_object_get(snapshot->document, "collectors")) {
        if (wg_json_is(collector, "collector", name))
            return collector;
    }
    return NULL;
}

const char *wg_top_why_processes_unknown(const struct wg_top_snapshot *snapshot)
{
    const json_t *collector = wg_top_collector(snapshot, "process");

    WG_EACH_JSON(finding, json_object_get(snapshot->findings_by_gpu, "")) {
        if (wg_node_verdict_of_finding(finding) == WG_NODE_UNKNOWN &&
            wg_top_finding_is_news(snapshot, finding))
            return wg_json_text(finding, "summary", "");
    }
    if (wg_json_number(collector, "up") == 1 || wg_json_is(collector, "status", "unsupported"))
        return NULL;
    return "the collector 'process' is off or down";
}

bool wg_top_finding_is_news(const struct wg_top_snapshot *snapshot, const json_t *finding)
{
    if (!wg_json_is(finding, "subject", "monitoring") || wg_json_is(finding, "finding", "no_gpu"))
        return true;
    if (snapshot->lacks_only_root && (wg_json_is(finding, "finding", "collector_down") ||
                                      wg_json_is(finding, "finding", "hardware_unseen")))
        return false;
    return !wg_json_is(finding, "level", "info");
}

enum wg_style wg_top_finding_style(const json_t *finding)
{
    if (wg_json_is(finding, "level", "info"))
        return WG_STYLE_ACCENT;
    if (!wg_json_is(finding, "level", "critical"))
        return WG_STYLE_WARNING;
    return wg_json_is(finding, "subject", "monitoring") ? WG_STYLE_UNKNOWN : WG_STYLE_CRITICAL;
}

int wg_top_finding_rank(const json_t *finding)
{
    static const int ranks[WG_STYLE_COUNT] = {
        [WG_STYLE_ACCENT] = 1,
        [WG_STYLE_WARNING] = 2,
        [WG_STYLE_UNKNOWN] = 3,
        [WG_STYLE_CRITICAL] = 4,
    };

    return finding ? ranks[wg_top_finding_style(finding)] : 0;
}

size_t wg_top_count_partitions(const struct wg_top_snapshot *snapshot)
{
    size_t count = 0;

    WG_EACH_JSON(gpu, snapshot->gpus)
        count += WG_MAX(json_array_size(json_object_get(gpu, "partitions")), 1);
    return count;
}

bool wg_top_is_in_partition(const json_t *object, double partition)
{
    return isnan(partition) || wg_json_number(object, "gpu_partition") == partition;
}

double wg_top_sum(const json_t *gpu, double partition, const char *key, const char *label)
{
    double sum = 0;
    bool any = false;

    WG_EACH_JSON(each, json_object_get(gpu, "partitions")) {
        if (wg_top_is_in_partition(each, partition)) {
            sum += label ? wg_json_inner_number(each, key, label) : wg_json_number(each, key);
            any = true;
        }
    }
    return any ? sum : NAN;
}

double wg_top_hottest_celsius(const json_t *gpu, const char **ret_sensor)
{
    double hottest = NAN;
    const char *sensor;
    json_t *value;

    *ret_sensor = "";
    json_object_foreach(json_object_get(gpu, "temperature_celsius"), sensor, value) {
        if (json_is_number(value) && !(json_number_value(value) <= hottest)) {
            hottest = json_number_value(value);
            *ret_sensor = sensor;
        }
    }
    return hottest;
}

bool wg_top_gtt_matters(const json_t *gpu)
{
    double gtt = wg_json_inner_number(gpu, "memory_used_bytes", "gtt");
    double vram = wg_json_inner_number(gpu, "memory_used_bytes", "vram");

    return gtt >= LEAST_GTT_THAT_MATTERS && !(gtt < vram / 4);
}

bool wg_top_describe_throttling(const json_t *gpu, char *ret, size_t size)
{
    json_t *causes = json_object_get(gpu, "throttled");
    const char *cause;
    json_t *value;

    ret[0] = '\0';
    json_object_foreach(causes, cause, value) {
        size_t used = strlen(ret);

        if (json_number_value(value) > 0)
            wg_text_format(ret + used, size - used, "%s%s", used > 0 ? "," : "", cause);
    }
    return json_object_size(causes) > 0;
}

bool wg_top_describe_link(double transfers_per_second, double lanes, char *ret, size_t size)
{
    static const double gigatransfers[] = { 2.5, 5, 8, 16, 32, 64 }; /* from PCIe 1.0 on */

    for (size_t i = 0; i < WG_ARRAY_LEN(gigatransfers); i++) {
        if (transfers_per_second == gigatransfers[i] * 1e9 && lanes > 0)
            return wg_text_format(ret, size, "%zu.0x%.0f", i + 1, lanes);
    }
    return false;
}
