#include "daemon/export/output.h"

#include "daemon/export/label_text.h"
#include "daemon/model/workload_copies.h"

static void release_exported(void *item)
{
    free(((struct wg_exported *)item)->labels);
    free(((struct wg_exported *)item)->reading_labels);
}

static void export(struct wg_output *output, enum wg_entity_kind kind, const void *entity)
{
    struct wg_exported *exported = wg_side_get(&output->exported_by_id, entity);

    if (!exported)
        return;
    exported->entity = entity;
    if (wg_label_text_update(kind, exported))
        wg_list_append(&output->exported[kind], exported);
}

/* A process keeps its series for as long as it stays on the partition. */
static void export_processes(struct wg_output *output)
{
    const struct wg_list *processes = &output->model->served[WG_ENTITY_PARTITION_PROCESS];
    const struct wg_list *exported = &output->exported[WG_ENTITY_PARTITION_PROCESS];
    size_t limit = output->model->config->process_limit, taken = 0;

    WG_EACH(const struct wg_entity *, process, processes)
        taken += wg_side_find(&output->exported_by_id, process) != NULL;

    WG_EACH(const struct wg_entity *, process, processes) {
        bool had_series = wg_side_find(&output->exported_by_id, process) != NULL;

        if (had_series ? exported->count < limit : taken < limit) {
            export(output, WG_ENTITY_PARTITION_PROCESS, process);
            taken += !had_series;
        }
    }
    output->omitted_processes =
        output->model->processes_known ? (double)(processes->count - exported->count) : NAN;
}

/* A workload and its containers have series if one of its activities has. */
static void export_workloads(struct wg_output *output)
{
    struct wg_list workloads = { 0 };

    wg_limits_apply(&output->limits, output->model, output->activities);
    WG_EACH(const struct wg_activity *, activity, &output->limits.chosen) {
        size_t index;

        export(output, WG_ENTITY_PARTITION_WORKLOAD, activity);
        for (size_t j = 0; activity->pair && j < activity->pair->containers.count; j++)
            export(output, WG_ENTITY_CONTAINER, activity->pair->containers.items[j]);
        if (!wg_list_find(&workloads, activity->workload, wg_workload_compare, &index))
            wg_list_insert(&workloads, index, (void *)activity->workload);
    }
    WG_EACH(const struct wg_workload *, workload, &workloads)
        export(output, WG_ENTITY_WORKLOAD, workload);
    wg_list_free(&workloads, NULL);
}

/* The worst findings come first. Only those of workloads can be many. */
static void export_findings(struct wg_output *output)
{
    size_t of_workloads = 0;

    WG_EACH(const struct wg_finding *, finding, &output->findings->raised)
        if (!finding->place.workload || of_workloads++ < output->model->config->workload_limit)
            export(output, WG_ENTITY_FINDING, finding);
    WG_EACH(const struct wg_gpu *, gpu, &output->model->served[WG_ENTITY_GPU]) {
        const struct wg_gpu_history *history = &output->findings->history.gpus[gpu->record.gpu];

        export(output, WG_ENTITY_GPU_HEALTH, &output->findings->health[gpu->record.gpu]);
        for (size_t row = 0; row < WG_FINDING_COUNT; row++)
            if (history->counts[row].count > 0)
                export(output, WG_ENTITY_INCIDENT_COUNT, &history->counts[row]);
    }
}

void wg_output_update(struct wg_output *output)
{
    static const enum wg_entity_kind unlimited[] = {
        WG_ENTITY_NODE,      WG_ENTITY_GPU, WG_ENTITY_PARTITION, WG_ENTITY_COLLECTOR_STATE,
        WG_ENTITY_COLLECTOR,
    };

    wg_entity_identify(&output->entity);
    output->exported_by_id.item_size = sizeof(struct wg_exported);
    output->exported_by_id.release = release_exported;
    for (size_t kind = 0; kind < WG_ENTITY_KIND_COUNT; kind++)
        output->exported[kind].count = 0;

    for (size_t i = 0; i < WG_ARRAY_LEN(unlimited); i++)
        WG_EACH(const struct wg_entity *, entity, &output->model->served[unlimited[i]])
            export(output, unlimited[i], entity);
    export_processes(output);
    export_workloads(output);
    export_findings(output);
    export(output, WG_ENTITY_OUTPUT, output);
    wg_side_sweep(&output->exported_by_id);
}

bool wg_output_shows(const struct wg_output *output, enum wg_entity_kind kind, const void *entity)
{
    const struct wg_workload *workload = NULL;

    if (kind == WG_ENTITY_PARTITION_PROCESS)
        return wg_viewer_sees(output->viewer, ((const struct wg_partition_process *)entity)->uid);

    if (kind == WG_ENTITY_WORKLOAD)
        workload = entity;
    else if (kind == WG_ENTITY_PARTITION_WORKLOAD)
        workload = ((const struct wg_activity *)entity)->workload;
    else if (kind == WG_ENTITY_CONTAINER)
        workload = ((const struct wg_container *)entity)->pair->workload;
    else if (kind == WG_ENTITY_FINDING)
        workload = ((const struct wg_finding *)entity)->place.workload;
    return !workload || wg_viewer_sees(output->viewer, workload->uid);
}

void wg_output_release(struct wg_output *output)
{
    for (size_t i = 0; i < WG_ENTITY_KIND_COUNT; i++)
        wg_list_free(&output->exported[i], NULL);
    wg_side_release(&output->exported_by_id);
    wg_limits_release(&output->limits);
}
