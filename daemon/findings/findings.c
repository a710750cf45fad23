/* Asks each row's test about each of its places, and follows what they find from round to round. */
#include "daemon/findings/findings.h"

#include <errno.h>
#include <string.h>

#include "daemon/findings/check.h"
#include "daemon/findings/timeline.h"
#include "daemon/findings/verdict.h"
#include "daemon/model/workload_lists.h"

/* A reading that is missed once or twice neither ends a finding nor restarts its time. */
#define BLINK_NS (10 * WG_SECOND)

struct wg_findings {
    struct wg_list all; /* by row and place, raised or not */
    struct wg_list workloads;
    struct wg_trends *trends[WG_MAX_GPUS];
    uint64_t round;
    bool is_silent, was_ready;
};

int wg_findings_new(struct wg_findings **ret)
{
    *ret = calloc(1, sizeof(**ret));
    return *ret ? 0 : -ENOMEM;
}

void wg_findings_free(struct wg_findings *findings)
{
    if (!findings)
        return;
    wg_list_free(&findings->all, wg_finding_free);
    wg_list_free(&findings->workloads, NULL);
    for (size_t i = 0; i < WG_MAX_GPUS; i++)
        free(findings->trends[i]);
    free(findings);
}

/* A hardware finding names the jobs that it may have hurt, and a workload's names the workload. */
static void choose_workloads(struct wg_check *check, const struct wg_finding_row *row)
{
    if (check->place.workload)
        wg_list_append(check->workloads, check->place.workload);
    else if (row->subject == WG_SUBJECT_HARDWARE && check->place.gpu)
        wg_rank_workloads(check->model, &check->place, NULL, 0, check->workloads);
}

static void take_yes(struct wg_findings *findings, struct wg_model *model,
                     const struct wg_finding_row *row, struct wg_check *check)
{
    size_t index;
    struct wg_finding *finding = wg_finding_at(&findings->all, row, &check->place, &index);

    if (finding && check->activity != finding->activity &&
        !isnan(check->activity + finding->activity))
        return;
    if (!finding) {
        uint64_t age_ns = WG_MIN((uint64_t)(check->age_seconds * WG_SECOND), model->now_ns);

        finding = wg_finding_add(&findings->all, index, row, &check->place);
        if (!finding)
            return;
        finding->first_yes_ns = model->now_ns;
        finding->since_ns = model->now_ns - age_ns;
        finding->since_wall_ns = model->wall_ns - age_ns;
        finding->present_at_start = !findings->was_ready;
    }

    finding->round = findings->round;
    finding->last_yes_ns = model->now_ns;
    finding->activity = check->activity;
    finding->badness = isnan(check->badness) ? 0 : check->badness;
    memcpy(finding->summary, check->summary, sizeof(finding->summary));
    choose_workloads(check, row);
    wg_workloads_hold(&finding->workloads, check->workloads, SIZE_MAX);

    /* One look cannot show that the hardware's state holds, nor that a job is idle or hung. */
    bool has_held = check->at_once || model->now_ns - finding->first_yes_ns >= row->hold_ns ||
                    (model->one_shot && !check->place.workload);
    if (!finding->raised && has_held) {
        finding->raised = true;
        wg_timeline_begin(model, finding);
    }
    wg_timeline_update(model, finding);
}

static void take_doubt(struct wg_findings *findings, struct wg_model *model,
                       const struct wg_finding_row *row, const struct wg_place *place)
{
    struct wg_finding *finding = wg_finding_at(&findings->all, row, place, NULL);

    if (!finding)
        return;
    if ((finding->raised && row->flags & WG_LASTING) ||
        (!findings->is_silent && !model->one_shot &&
         model->now_ns - finding->last_yes_ns <= BLINK_NS)) {
        finding->round = findings->round;
    } else if (finding->raised) {
        wg_timeline_end(model, finding, true);
        finding->raised = false;
    }
}

static void ask(struct wg_findings *findings, struct wg_model *model,
                const struct wg_finding_row *row, struct wg_place place,
                struct wg_partition_workload *pair)
{
    static const struct wg_trends nothing_known;
    const struct wg_trends *trends = place.gpu ? findings->trends[place.gpu->record.gpu] : NULL;
    enum wg_answer answer = WG_CANNOT_TELL;
    struct wg_check check = {
        .model = model,
        .findings = &findings->all,
        .place = place,
        .pair = pair,
        .trends = trends ? trends : &nothing_known,
        .activity = NAN,
        .workloads = &findings->workloads,
    };

    findings->workloads.count = 0;
    if ((!findings->is_silent || row->flags & WG_EVEN_IF_SILENT) &&
        (!place.gpu || place.gpu->present || row->flags & WG_EVEN_IF_GONE))
        answer = row->check(&check);

    if (answer == WG_YES)
        take_yes(findings, model, row, &check);
    else if (answer == WG_CANNOT_TELL)
        take_doubt(findings, model, row, &place);
}

static void ask_everywhere(struct wg_findings *findings, struct wg_model *model,
                           const struct wg_finding_row *row)
{
    const struct wg_list *gpus = &model->served[WG_ENTITY_GPU];
    const struct wg_list *partitions = &model->served[WG_ENTITY_PARTITION];
    const struct wg_list *pairs = &model->served[WG_ENTITY_PARTITION_WORKLOAD];

    if (row->places & WG_AT_NODE)
        ask(findings, model, row, (struct wg_place){ 0 }, NULL);
    for (size_t i = 0; row->places & WG_AT_GPU && i < gpus->count; i++)
        ask(findings, model, row, (struct wg_place){ gpus->items[i] }, NULL);
    for (size_t i = 0; row->places & WG_AT_PARTITION && i < partitions->count; i++) {
        struct wg_partition *partition = partitions->items[i];

        ask(findings, model, row, (struct wg_place){ partition->gpu, partition }, NULL);
    }
    for (size_t i = 0; row->places & (WG_AT_WORKLOAD | WG_AT_ALLOCATION) && i < pairs->count; i++) {
        struct wg_partition_workload *pair = pairs->items[i];

        if (row->places & WG_AT_WORKLOAD ? pair->members > 0 : pair->is_allocated)
            ask(findings, model, row,
                (struct wg_place){ pair->partition->gpu, pair->partition, pair->workload }, pair);
    }
}

static void drop_what_has_ended(struct wg_findings *findings, struct wg_model *model,
                                const struct wg_finding_row *row)
{
    bool dropped = false;

    for (size_t i = 0; i < findings->all.count; i++) {
        struct wg_finding *finding = findings->all.items[i];

        if (finding->row != row || finding->round == findings->round)
            continue;
        if (finding->raised)
            wg_timeline_end(model, finding, false);
        wg_finding_free(WG_STEAL(findings->all.items[i]));
        dropped = true;
    }
    if (dropped)
        wg_list_compact(&findings->all);
}

static void follow_trends(struct wg_findings *findings, const struct wg_model *model)
{
    for (size_t i = 0; i < WG_MAX_GPUS; i++) {
        if (model->gpus[i] && !findings->trends[i])
            findings->trends[i] = calloc(1, sizeof(struct wg_trends));
        if (findings->trends[i])
            wg_trends_follow(findings->trends[i], model->gpus[i]);
    }
}

static void serve(const struct wg_findings *findings, struct wg_model *model)
{
    struct wg_list *served = &model->served[WG_ENTITY_FINDING];

    served->count = 0;
    for (size_t i = 0; i < findings->all.count; i++)
        if (((const struct wg_finding *)findings->all.items[i])->raised)
            wg_list_append(served, findings->all.items[i]);
    if (served->count > 1)
        qsort(served->items, served->count, sizeof(*served->items), wg_finding_compare_badness);
}

void wg_findings_update(struct wg_findings *findings, struct wg_model *model)
{
    findings->round++;
    findings->is_silent = wg_is_sampler_silent(model);
    follow_trends(findings, model);

    for (const struct wg_finding_row *row = wg_finding_rows;
         row < wg_finding_rows + WG_FINDING_COUNT; row++) {
        ask_everywhere(findings, model, row);
        drop_what_has_ended(findings, model, row);
    }
    findings->was_ready = model->ready;

    serve(findings, model);
    wg_verdict_update(model, &findings->all);
}
