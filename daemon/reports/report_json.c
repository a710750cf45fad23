/* Writes a report as JSON, and as an entry of the log. */
#include "daemon/reports/open_report.h"

#include "daemon/model/names.h"
#include "explain/explain.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"

/* The journal finds every report by this id, so it must never change. */
#define MESSAGE_ID "6f1c0b7e52a94d3c8e47a1d5b9c30f28"

static json_t *timestamp_json(uint64_t wall_ns)
{
    return wg_json_new_rounded(wg_seconds(wall_ns), 1000);
}

static json_t *addresses_json(const struct wg_model *model, uint64_t gpus)
{
    json_t *array = json_array();

    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        if (gpus >> gpu->record.gpu & 1)
            array = wg_json_plus(array, wg_json_new_text(gpu->record.pci));
    return array;
}

static json_t *findings_json(const struct wg_model *model, const struct wg_open_report *report)
{
    json_t *array = json_array();

    WG_EACH(const struct wg_noted_finding *, noted, &report->findings) {
        const struct wg_json_member members[] = {
            { "finding", json_string(noted->row->name) },
            { "subject", json_string(wg_subject_names[noted->row->subject]) },
            { "level", json_string(wg_level_names[noted->row->level]) },
            { "gpus", addresses_json(model, noted->gpus) },
            { "since_timestamp_seconds", timestamp_json(noted->since_wall_ns) },
            { "duration_seconds", wg_json_new_rounded(noted->seconds, 10) },
            { "summary", wg_json_new_text(noted->summary) },
            { "rank", wg_json_new_rounded(noted->rank, 1) },
            { "host_state", wg_host_state_json(noted->host_state) },
            { "advice", json_string(noted->row->advice) },
        };

        array =
            wg_json_plus(array, wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members)));
    }
    return array;
}

json_t *wg_report_json(const struct wg_model *model, const struct wg_open_report *report)
{
    const struct wg_workload *workload = report->workload;
    uint64_t length_ns = report->present_ns - report->start_ns;
    bool is_complete = !report->missed, had_too_many_queues = false;
    json_t *rows = json_array();

    WG_EACH(const struct wg_partition_totals *, totals, &report->partitions) {
        rows = wg_json_plus(rows, wg_totals_json(totals, report->has_allocation));
        is_complete &= !wg_totals_has_gap(totals);
        had_too_many_queues |= totals->had_too_many_queues;
    }

    const struct wg_json_member members[] = {
        { "workload_kind", json_string(wg_workload_kind_names[workload->kind]) },
        { "workload_id", wg_json_new_text(workload->id) },
        { "alias", wg_json_new_text(workload->alias) },
        { "user", workload->user || workload->uid == WG_NO_UID
                      ? wg_json_new_text(workload->user)
                      : json_sprintf("%u", workload->uid) },
        { "job_name", wg_json_new_text(workload->job_name) },
        { "array_id", wg_json_new_text(workload->array_id) },
        { "pod_namespace", wg_json_new_text(workload->pod_namespace) },
        { "pod_name", wg_json_new_text(workload->pod_name) },
        { "start_timestamp_seconds", timestamp_json(report->start_wall_ns) },
        { "end_timestamp_seconds",
          report->present ? json_null() : timestamp_json(report->start_wall_ns + length_ns) },
        { "duration_seconds", wg_json_new_rounded(wg_seconds(length_ns), 10) },
        { "complete", json_boolean(is_complete) },
        { "has_allocation", json_boolean(report->has_allocation) },
        { "had_too_many_queues", json_boolean(had_too_many_queues) },
        { "findings", findings_json(model, report) },
        { "gpus", rows },
    };
    json_auto_t *object = wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));

    return object && wg_explain(object) == 0 ? WG_STEAL(object) : NULL;
}

void wg_report_log(const json_t *report, const char *text)
{
    const char *kind = wg_json_text(report, "workload_kind", ""),
               *id = wg_json_text(report, "workload_id", "");
    const char *user = wg_json_text(report, "user", "");
    size_t gpus = json_array_size(json_object_get(report, "gpus"));
    const struct wg_log_field fields[] = {
        { "MESSAGE_ID", MESSAGE_ID },
        { "WAVEGAUGE_WORKLOAD_KIND", kind },
        { "WAVEGAUGE_WORKLOAD_ID", id },
        { "WAVEGAUGE_ALIAS", wg_json_text(report, "alias", "") },
        { "WAVEGAUGE_ARRAY_ID", wg_json_text(report, "array_id", "") },
        { "WAVEGAUGE_JOB_NAME", wg_json_text(report, "job_name", "") },
        { "WAVEGAUGE_USER", user },
        { "WAVEGAUGE_REPORT", text },
        { 0 },
    };

    wg_log_with(WG_LOG_INFO, fields, "report: %s %s%s%s, %.0f s on %zu GPU%s%s: %s", kind, id,
                user[0] ? " of " : "", user, wg_json_number(report, "duration_seconds"), gpus,
                gpus == 1 ? "" : "s", wg_json_is_true(report, "complete") ? "" : " (incomplete)",
                wg_json_text(report, "summary", ""));
}
