#include "daemon/export/findings_json.h"

#include <string.h>

#include "daemon/export/entity_json.h"

static json_t *integer_if(bool known, json_int_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *workloads_json(const struct wg_list *workloads, const struct wg_viewer *viewer)
{
    json_t *array = json_array();

    WG_EACH(const struct wg_workload *, workload, workloads)
        if (wg_viewer_sees(viewer, workload->uid))
            array = wg_json_plus(array, wg_json_labels(WG_ENTITY_WORKLOAD, workload));
    return array;
}

/* A summary names at most the first of its workloads. */
static bool sees_first(const struct wg_viewer *viewer, const struct wg_list *workloads)
{
    const struct wg_workload *first = workloads->count > 0 ? workloads->items[0] : NULL;

    return wg_viewer_sees(viewer, first ? first->uid : WG_NO_UID);
}

/* Only a finding about workloads names one in its summary. */
static json_t *summary_json(const struct wg_finding *finding, const struct wg_viewer *viewer)
{
    const struct wg_gpu *gpu = finding->place.gpu;

    if (finding->row->subject != WG_SUBJECT_WORKLOAD || sees_first(viewer, &finding->workloads))
        return wg_json_new_text(finding->summary);
    return json_sprintf("%s on %s, with another user's job", finding->row->name,
                        gpu ? gpu->record.pci : "the node");
}

json_t *wg_json_finding(const struct wg_finding *finding, const struct wg_viewer *viewer)
{
    const struct wg_place *place = &finding->place;
    const struct wg_json_member members[] = {
        { "finding", json_string(finding->row->name) },
        { "subject", json_string(wg_subject_names[finding->row->subject]) },
        { "level", json_string(wg_level_names[finding->row->level]) },
        { "gpu", wg_json_new_text(place->gpu ? place->gpu->record.pci : NULL) },
        { "gpu_partition",
          place->partition ? json_integer(place->partition->record.partition) : json_null() },
        { "workloads", workloads_json(&finding->workloads, viewer) },
        { "since_timestamp_seconds", wg_json_new_number(wg_seconds(finding->since_wall_ns)) },
        { "summary", summary_json(finding, viewer) },
        { "action", json_string(wg_action_names[finding->row->action]) },
        { "advice", json_string(finding->row->advice) },
    };

    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}

json_t *wg_json_event(const struct wg_event *event, const struct wg_gpu *gpu,
                      const struct wg_viewer *viewer)
{
    const struct wg_record_event *record = &event->record;
    bool may_name_a_job =
        !event->ours || event->partition >= 0 ||
        (event->subject && strcmp(event->subject, wg_subject_names[WG_SUBJECT_WORKLOAD]) == 0);

    /* A kernel message may name any of the workloads that it affected. */
    bool is_own =
        sees_first(viewer, &event->workloads) && (event->ours || event->workloads.count == 1);
    bool is_hidden = viewer && may_name_a_job && !is_own;
    const struct wg_json_member members[] = {
        { "timestamp_seconds", wg_json_new_number(wg_seconds(record->wall_ns)) },
        { "gpu", wg_json_new_text(gpu ? gpu->record.pci : NULL) },
        { "gpu_partition", integer_if(event->partition >= 0, event->partition) },
        { "kind", json_string(event->kind) },
        { "source", json_string(event->ours ? "wavegauge" : "kernel") },
        { "pasid", integer_if(record->pasid != 0 && !is_hidden, record->pasid) },
        { "pid", integer_if(record->pid != 0 && !is_hidden, record->pid) },
        { "comm", wg_json_new_text(is_hidden ? NULL : record->comm) },
        { "message", wg_json_new_text(is_hidden ? "hidden, as it may name another user's job"
                                                : record->message) },
        { "duration_seconds",
          wg_json_new_number(event->end_ns != 0 ? wg_seconds(event->end_ns - event->start_ns)
                                                : NAN) },
        { "ongoing", json_boolean(event->ongoing) },
        { "finding", wg_json_new_text(event->finding) },
        { "subject", wg_json_new_text(event->subject) },
        { "level", wg_json_new_text(event->level) },
        { "workloads", workloads_json(&event->workloads, viewer) },
    };

    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}
