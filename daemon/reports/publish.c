#include "daemon/reports/publish.h"

#include "daemon/model/names.h"
#include "wavegauge/hindrance.h"
#include "wavegauge/json_build.h"
#include "wavegauge/log.h"

/* By this the journal finds every report. It must never change. */
#define MESSAGE_ID "6f1c0b7e52a94d3c8e47a1d5b9c30f28"

static void summarize(const struct wg_report_content *report, char ret[WG_HINDRANCE_SIZE])
{
    struct wg_hindrances hindrances = { .has_too_many_queues =
                                            report->heading.had_too_many_queues };
    double seconds = report->heading.seconds > 0 ? report->heading.seconds : NAN;

    for (size_t i = 0; i < report->partition_count; i++) {
        const double *figures = report->partitions[i].figures;
        const double shares[WG_HINDRANCE_COUNT] = {
            [WG_HINDRANCE_STALLED] = figures[WG_FIGURE_STALLED] / seconds,
            [WG_HINDRANCE_EVICTED] = figures[WG_FIGURE_EVICTED] / seconds,
            [WG_HINDRANCE_OVERSUBSCRIBED] = figures[WG_FIGURE_OVERSUBSCRIBED] / seconds,
            [WG_HINDRANCE_IDLE] = figures[WG_FIGURE_IDLE] / seconds,
            [WG_HINDRANCE_THROTTLED] = figures[WG_FIGURE_THROTTLED] / seconds,
        };

        wg_hindrances_add(&hindrances, shares);
    }
    wg_hindrances_describe(&hindrances, ret);
}

static json_t *addresses_json(const struct wg_model *model, uint64_t gpus)
{
    json_t *array = json_array();

    for (size_t i = 0; i < model->gpus_by_address.count; i++) {
        const struct wg_gpu *gpu = model->gpus_by_address.items[i];

        if (gpus >> gpu->record.gpu & 1)
            array = wg_json_plus(array, wg_json_new_text(gpu->record.pci));
    }
    return array;
}

static json_t *findings_json(const struct wg_model *model, const struct wg_report_content *report)
{
    json_t *array = json_array();

    for (size_t i = 0; i < WG_FINDING_COUNT; i++) {
        const struct wg_finding_row *row = &wg_finding_rows[i];

        if (isnan(report->findings[i].seconds))
            continue;
        array = wg_json_plus(
            array,
            json_pack("{ss ss ss so so ss}", "finding", row->name, "subject",
                      wg_subject_name(row->subject), "level", wg_level_name(row->level), "gpus",
                      addresses_json(model, report->findings[i].gpus), "duration_seconds",
                      wg_json_new_number(report->findings[i].seconds), "advice", row->advice));
    }
    return array;
}

static json_t *partitions_json(const struct wg_model *model, const struct wg_report_content *report)
{
    json_t *array = json_array();

    for (size_t i = 0; i < report->partition_count; i++) {
        const struct wg_report_partition *row = &report->partitions[i];
        json_t *object =
            json_pack("{so si}", "gpu", wg_json_new_text(model->gpus[row->gpu]->record.pci),
                      "gpu_partition", row->partition);

        for (enum wg_figure figure = 0; figure < WG_FIGURE_COUNT; figure++)
            object = wg_json_with(object, wg_figure_key(figure),
                                  wg_json_new_number(row->figures[figure]));
        array = wg_json_plus(array, object);
    }
    return array;
}

static json_t *timestamp_json(uint64_t wall_ns)
{
    uint64_t wall_ms = wall_ns / WG_MILLISECOND;

    return wg_json_new_number(wall_ns != 0 ? (double)wall_ms / 1000 : NAN);
}

void wg_report_write(const struct wg_model *model, const struct wg_report_content *report,
                     struct wg_buffer *ret)
{
    const struct wg_report_heading *heading = &report->heading;
    char summary[WG_HINDRANCE_SIZE];

    summarize(report, summary);
    const struct wg_json_member members[] = {
        { "workload_kind", json_string(wg_workload_kind_names[heading->kind]) },
        { "workload_id", wg_json_new_text(report->names[WG_NAME_ID]) },
        { "user", wg_json_new_text(report->names[WG_NAME_USER]) },
        { "job_name", wg_json_new_text(report->names[WG_NAME_JOB]) },
        { "array_id", wg_json_new_text(report->names[WG_NAME_ARRAY_ID]) },
        { "pod_namespace", wg_json_new_text(report->names[WG_NAME_POD_NAMESPACE]) },
        { "pod_name", wg_json_new_text(report->names[WG_NAME_POD]) },
        { "start_timestamp_seconds", timestamp_json(heading->start_wall_ns) },
        { "end_timestamp_seconds", timestamp_json(heading->end_wall_ns) },
        { "duration_seconds", wg_json_new_number(round(heading->seconds * 10) / 10) },
        { "complete", json_boolean(heading->complete) },
        { "has_allocation", json_boolean(heading->has_allocation) },
        { "summary", json_string(summary) },
        { "findings", findings_json(model, report) },
        { "gpus", partitions_json(model, report) },
    };

    wg_json_write(wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members)), ret);
}

void wg_report_log(const struct wg_model *model, const struct wg_report_content *report)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer json = { 0 };
    const struct wg_report_heading *heading = &report->heading;
    const char *kind = wg_workload_kind_names[heading->kind];
    const char *user = report->names[WG_NAME_USER];
    char summary[WG_HINDRANCE_SIZE];

    summarize(report, summary);
    wg_report_write(model, report, &json);
    wg_buffer_add(&json, "", 1);

    const struct wg_log_field fields[] = {
        { "MESSAGE_ID", MESSAGE_ID },
        { "WAVEGAUGE_WORKLOAD_KIND", kind },
        { "WAVEGAUGE_WORKLOAD_ID", report->names[WG_NAME_ID] },
        { "WAVEGAUGE_ARRAY_ID", report->names[WG_NAME_ARRAY_ID] },
        { "WAVEGAUGE_JOB_NAME", report->names[WG_NAME_JOB] },
        { "WAVEGAUGE_USER", user },
        { "WAVEGAUGE_REPORT", json.failed ? NULL : json.data },
        { 0 },
    };
    wg_log_with(WG_LOG_INFO, fields, "report: %s %s%s%s, %.0f s on %zu GPU%s%s: %s", kind,
                report->names[WG_NAME_ID], user[0] ? " of " : "", user, heading->seconds,
                report->partition_count, report->partition_count == 1 ? "" : "s",
                heading->complete ? "" : " (incomplete)", summary);
}
