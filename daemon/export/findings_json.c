#include "daemon/export/findings_json.h"

#include "daemon/export/entity_json.h"

static json_t *integer_if(bool known, json_int_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *workloads_json(const struct wg_list *workloads)
{
    json_t *array = json_array();

    for (size_t i = 0; i < workloads->count; i++)
        array = wg_json_plus(array, wg_json_entity(WG_ENTITY_WORKLOAD, workloads->items[i]));
    return array;
}

json_t *wg_json_finding(const struct wg_finding *finding)
{
    const struct wg_place *place = &finding->place;
    const struct wg_json_member members[] = {
        { "finding", json_string(finding->row->name) },
        { "subject", json_string(wg_subject_name(finding->row->subject)) },
        { "level", json_string(wg_level_name(finding->row->level)) },
        { "gpu", wg_json_new_text(place->gpu ? place->gpu->record.pci : NULL) },
        { "gpu_partition",
          place->partition ? json_integer(place->partition->record.partition) : json_null() },
        { "workloads", workloads_json(&finding->workloads) },
        { "since_timestamp_seconds", wg_json_new_number(wg_seconds(finding->since_wall_ns)) },
        { "summary", wg_json_new_text(finding->summary) },
        { "action", json_string(wg_action_name(finding->row->action)) },
        { "advice", json_string(finding->row->advice) },
    };

    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}

json_t *wg_json_event(const struct wg_event *event, const struct wg_gpu *gpu)
{
    const struct wg_record_event *record = &event->record;
    const struct wg_json_member members[] = {
        { "timestamp_seconds", wg_json_new_number(wg_seconds(record->wall_ns)) },
        { "gpu", wg_json_new_text(gpu ? gpu->record.pci : NULL) },
        { "gpu_partition", integer_if(event->partition >= 0, event->partition) },
        { "kind", json_string(event->kind) },
        { "source", json_string(event->ours ? "wavegauge" : "kernel") },
        { "pasid", integer_if(record->pasid != 0, record->pasid) },
        { "pid", integer_if(record->pid != 0, record->pid) },
        { "comm", wg_json_new_text(record->comm) },
        { "message", wg_json_new_text(record->message) },
        { "duration_seconds",
          wg_json_new_number(event->end_ns != 0 ? wg_seconds(event->end_ns - event->start_ns)
                                                : NAN) },
        { "ongoing", json_boolean(event->ongoing) },
        { "finding", wg_json_new_text(event->finding) },
        { "subject", wg_json_new_text(event->subject) },
        { "level", wg_json_new_text(event->level) },
        { "workloads", workloads_json(&event->workloads) },
    };

    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}
