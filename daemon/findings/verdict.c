/* Sums the findings up as the node's verdict and each GPU's health. */
#include "daemon/findings/findings.h"

/* These run from best to worst. Unknown is worse than a warning, because it may hide anything. */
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

/* A source is not waited for if it is turned off, or if this GPU or kernel does not offer it. */
static bool is_exempt(const struct wg_model *model, const struct wg_collector_state *state)
{
    return !model->config->enabled[state->collector] ||
           wg_status_of(state) == WG_STATUS_UNSUPPORTED || state->cause == WG_CAUSE_NO_RESET_PROBE;
}

bool wg_are_error_counts_unread(const struct wg_model *model, const struct wg_gpu *gpu)
{
    const struct wg_collector_state *ras = &gpu->collector_states[WG_COLLECTOR_RAS];

    return gpu->record.counts_errors && ras->reporting && !ras->has_read && !is_exempt(model, ras);
}

static bool is_up_to_date(const struct wg_model *model, const struct wg_collector_state *state)
{
    if (!model->config->enabled[state->collector])
        return true;
    return state->reporting &&
           (is_exempt(model, state) || (state->up == 1 && wg_status_of(state) != WG_STATUS_UNSAFE));
}

/* Returns whether each source that could show the GPU to be sick has been read since it changed. */
static bool is_fully_read(const struct wg_model *model, const struct wg_gpu *gpu)
{
    const struct wg_collector_state *states = gpu->collector_states;

    if (gpu->record.vendor != WG_VENDOR_AMD)
        return is_up_to_date(model, &states[WG_COLLECTOR_GAUDI]);
    return is_up_to_date(model, &model->collector_states[WG_COLLECTOR_EVENTS]) &&
           is_up_to_date(model, &states[WG_COLLECTOR_SENSORS]) &&
           is_up_to_date(model, &states[WG_COLLECTOR_RAS]) &&
           !wg_are_error_counts_unread(model, gpu);
}

/* Older kernels log these two deaths without the GPU's address. */
static bool may_concern_any_gpu(const struct wg_finding *finding)
{
    return !finding->place.gpu && (verdict_of(finding->row) == UNKNOWN ||
                                   finding->row == &wg_finding_rows[WG_FINDING_gpu_hung] ||
                                   finding->row == &wg_finding_rows[WG_FINDING_pcie_failed]);
}

static void judge(const struct wg_findings *findings, const struct wg_gpu *gpu,
                  struct wg_gpu_health *health)
{
    bool is_sick = false, is_in_doubt = false;

    WG_EACH(const struct wg_finding *, finding, &findings->all) {
        enum verdict verdict = verdict_of(finding->row);
        bool is_its_own = finding->place.gpu == gpu;

        if (is_its_own && verdict == CRITICAL && finding->raised)
            is_sick = true;
        else if (is_its_own ? verdict >= UNKNOWN : may_concern_any_gpu(finding))
            is_in_doubt = true;
    }

    health->is_judged =
        !is_in_doubt && (gpu->up == 1 ? is_fully_read(findings->model, gpu) : is_sick);
    health->healthy = is_sick ? 0 : health->is_judged ? 1 : NAN;
}

void wg_verdict_update(struct wg_findings *findings)
{
    static const char *const names[] = { "ok", "warning", "unknown", "critical" };
    const struct wg_model *model = findings->model;
    enum verdict worst = OK;

    WG_EACH(const struct wg_finding *, finding, &findings->raised)
        worst = WG_MAX(worst, verdict_of(finding->row));
    findings->verdict = names[worst];

    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address) {
        struct wg_gpu_health *health = &findings->health[gpu->record.gpu];

        wg_entity_identify(&health->entity);
        health->gpu = gpu;
        judge(findings, gpu, health);
    }
}
