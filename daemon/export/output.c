#include "daemon/export/output.h"

#include "daemon/export/label_text.h"
#include "daemon/export/limits.h"
#include "daemon/findings/finding.h"

static void free_output(void *item)
{
    struct wg_output *output = item;

    for (size_t i = 0; i < WG_ENTITY_KIND_COUNT; i++)
        wg_list_free(&output->served[i], NULL);
    wg_limits_release(output);
    wg_entity_free(output);
}

static bool prepare(enum wg_entity_kind kind, void *entity)
{
    if (kind == WG_ENTITY_GPU &&
        !wg_label_text_prepare_readings(&((struct wg_gpu *)entity)->readings, entity))
        return false;
    if (kind == WG_ENTITY_NODE &&
        !wg_label_text_prepare_readings(&((struct wg_model *)entity)->readings, NULL))
        return false;
    return wg_label_text_prepare(kind, entity);
}

/* The worst come first. Only the findings of workloads can be many. */
static void limit_findings(const struct wg_model *model, struct wg_list *ret)
{
    const struct wg_list *findings = &model->served[WG_ENTITY_FINDING];
    size_t of_workloads = 0;

    for (size_t i = 0; i < findings->count; i++) {
        struct wg_finding *finding = findings->items[i];

        if (!finding->place.workload || of_workloads++ < model->config->workload_limit)
            wg_list_append(ret, finding);
    }
}

/* Those of the pairs that have series. */
static void choose_containers(struct wg_output *output)
{
    const struct wg_list *pairs = &output->served[WG_ENTITY_PARTITION_WORKLOAD];

    for (size_t i = 0; i < pairs->count; i++) {
        const struct wg_partition_workload *pair = pairs->items[i];

        for (size_t j = 0; j < pair->containers.count; j++)
            wg_list_append(&output->served[WG_ENTITY_CONTAINER], pair->containers.items[j]);
    }
}

static void choose(const struct wg_model *model, struct wg_output *output, enum wg_entity_kind kind)
{
    if (kind == WG_ENTITY_PARTITION_PROCESS)
        wg_limit_processes(model, output);
    else if (kind == WG_ENTITY_PARTITION_WORKLOAD)
        wg_limit_workloads(model, output);
    else if (kind == WG_ENTITY_CONTAINER)
        choose_containers(output);
    else if (kind == WG_ENTITY_FINDING)
        limit_findings(model, &output->served[kind]);
    else if (kind == WG_ENTITY_OUTPUT)
        wg_list_append(&output->served[kind], output);
    else if (kind != WG_ENTITY_WORKLOAD)
        for (size_t i = 0; i < model->served[kind].count; i++)
            wg_list_append(&output->served[kind], model->served[kind].items[i]);
}

void wg_output_update(struct wg_model *model)
{
    if (!model->output) {
        model->output = calloc(1, sizeof(struct wg_output));
        model->free_output = free_output;
    }

    struct wg_output *output = model->output;
    if (!output)
        return;

    for (size_t kind = 0; kind < WG_ENTITY_KIND_COUNT; kind++)
        output->served[kind].count = 0;
    for (enum wg_entity_kind kind = 0; kind < WG_ENTITY_KIND_COUNT; kind++)
        choose(model, output, kind);

    for (enum wg_entity_kind kind = 0; kind < WG_ENTITY_KIND_COUNT; kind++) {
        struct wg_list *served = &output->served[kind];

        for (size_t i = 0; i < served->count; i++)
            if (!prepare(kind, served->items[i]))
                served->items[i] = NULL;
        wg_list_compact(served);
    }
}
