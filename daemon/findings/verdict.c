#include "daemon/findings/verdict.h"

/* From best to worst. Unknown is worse than a warning, as it may hide anything. */
enum verdict {
    OK,
    WARNING,
    UNKNOWN,
    CRITICAL,
};

static enum verdict verdict_of(const struct wg_finding_row *row)
{
    if (row->subject == WG_SUBJECT_WORKLOAD || row->level == WG_LEVEL_INFO)
        return OK;
    if (row->level == WG_LEVEL_WARNING)
        return WARNING;
    return row->subject == WG_SUBJECT_HARDWARE ? CRITICAL : UNKNOWN;
}

/* After a rebind or a repartition, it takes a moment until they have all run again. */
static bool has_been_examined(const struct wg_model *model, const struct wg_gpu *gpu)
{
    const struct wg_collector_state *states = gpu->collector_states;
    const bool *enabled = model->config->enabled;

    if (gpu->record.vendor != WG_VENDOR_AMD)
        return states[WG_COLLECTOR_GAUDI].reporting || !enabled[WG_COLLECTOR_GAUDI];
    return (states[WG_COLLECTOR_SENSORS].reporting || !enabled[WG_COLLECTOR_SENSORS]) &&
           (states[WG_COLLECTOR_RAS].reporting || !enabled[WG_COLLECTOR_RAS]);
}

static double health_of(const struct wg_model *model, const struct wg_gpu *gpu,
                        const struct wg_list *findings)
{
    bool known = gpu->up == 1 && has_been_examined(model, gpu);

    for (size_t i = 0; i < findings->count; i++) {
        const struct wg_finding *finding = findings->items[i];
        enum verdict verdict = verdict_of(finding->row);
        bool is_its_own = finding->place.gpu == gpu;

        if (is_its_own && verdict == CRITICAL && finding->raised)
            return 0;
        if (is_its_own ? verdict >= UNKNOWN : !finding->place.gpu && verdict == UNKNOWN)
            known = false;
    }
    return known ? 1 : NAN;
}

void wg_verdict_update(struct wg_findings *findings)
{
    static const char *const names[] = { "ok", "warning", "unknown", "critical" };
    const struct wg_model *model = findings->model;
    enum verdict worst = OK;

    for (size_t i = 0; i < findings->raised.count; i++)
        worst =
            WG_MAX(worst, verdict_of(((const struct wg_finding *)findings->raised.items[i])->row));
    findings->verdict = names[worst];

    for (size_t i = 0; i < model->gpus_by_address.count; i++) {
        const struct wg_gpu *gpu = model->gpus_by_address.items[i];
        struct wg_gpu_health *health = &findings->health[gpu->record.gpu];

        wg_entity_identify(&health->entity);
        health->gpu = gpu;
        health->healthy = health_of(model, gpu, &findings->all);
    }
}
