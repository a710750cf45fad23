/* Runs each row's check at each of its places, and follows the findings from round to round. */
#include "daemon/findings/findings.h"

#include <assert.h>
#include <string.h>

#include "daemon/findings/check.h"
#include "daemon/model/events.h"
#include "daemon/model/workload_copies.h"

/* A reading that is missed once or twice neither ends a finding nor restarts its time. */
#define TOLERATED_GAP_NS (10 * WG_SECOND)

static int compare_places(const struct wg_place *a, const struct wg_place *b)
{
    if (a->gpu != b->gpu)
        return a->gpu && b->gpu ? strcmp(a->gpu->record.pci, b->gpu->record.pci) : a->gpu ? 1 : -1;

    /* A row has a partition at all of its places or at none, and likewise a workload. */
    assert(!a->partition == !b->partition && !a->workload == !b->workload);
    if (a->partition != b->partition)
        return WG_ORDER(a->partition->record.partition, b->partition->record.partition);
    return a->workload != b->workload ? wg_workload_compare(a->workload, b->workload) : 0;
}

struct key {
    const struct wg_finding_row *row;
    const struct wg_place *place;
};

static int compare_key(const void *first, const void *second)
{
    const struct key *key = first;
    const struct wg_finding *finding = second;

    return key->row != finding->row ? WG_ORDER(key->row, finding->row)
                                    : compare_places(key->place, &finding->place);
}

struct wg_finding *wg_finding_at(const struct wg_list *findings, const struct wg_finding_row *row,
                                 const struct wg_place *place, size_t *ret_index)
{
    return wg_list_find(findings, &(struct key){ row, place }, compare_key, ret_index);
}

/* Returns NULL if memory ran out. */
static struct wg_finding *add_finding(struct wg_list *findings, size_t index,
                                      const struct wg_finding_row *row,
                                      const struct wg_place *place)
{
    WG_CLEANUP(wg_freep) wg_workload_copy *copy = NULL;

    if (place->workload)
        wg_workload_update_copy(&copy, place->workload);

    struct wg_finding *finding =
        place->workload && !copy ? NULL : wg_list_insert_new(findings, index, sizeof(*finding));
    if (!finding)
        return NULL;

    wg_entity_identify(&finding->entity);
    finding->info = 1;
    finding->row = row;
    finding->place = *place;
    finding->place.workload = finding->place_workload = WG_STEAL(copy);
    return finding;
}

static void free_finding(void *item)
{
    struct wg_finding *finding = item;

    free(finding->place_workload);
    wg_list_free(&finding->workloads, free);
    free(finding);
}

static int worst_first(const void *first, const void *second)
{
    const struct wg_finding *a = *(const struct wg_finding *const *)first;
    const struct wg_finding *b = *(const struct wg_finding *const *)second;

    if (a->row->level != b->row->level)
        return WG_ORDER(a->row->level, b->row->level);
    if (a->row->subject != b->row->subject)
        return WG_ORDER(a->row->subject, b->row->subject);
    if (a->row != b->row)
        return WG_ORDER(a->row, b->row);
    return a->badness != b->badness ? WG_ORDER(b->badness, a->badness)
                                    : compare_places(&a->place, &b->place);
}

void wg_findings_release(struct wg_findings *findings)
{
    wg_list_free(&findings->all, free_finding);
    wg_list_free(&findings->raised, NULL);
    wg_list_free(&findings->scratch_workloads, NULL);
    wg_event_log_release(&findings->events);
}

/* A hardware finding names the jobs that it may have hurt, and a workload's names the workload. */
static void choose_workloads(struct wg_check *check, const struct wg_finding_row *row)
{
    if (check->place.workload)
        wg_name_in_finding(check, check->place.workload);
    else if (row->subject == WG_SUBJECT_HARDWARE && check->place.gpu)
        wg_rank_workloads(check, NULL, 0);
}

static void note_holding(struct wg_findings *findings, const struct wg_finding_row *row,
                         struct wg_check *check)
{
    const struct wg_model *model = findings->model;
    uint64_t age_ns = (uint64_t)(check->age_seconds * WG_SECOND);

    /* A step of the wall clock can date a logged fault before the monotonic clock's start. */
    uint64_t since_ns = model->now_ns - WG_MIN(age_ns, model->now_ns);
    uint64_t since_wall_ns = model->wall_ns - WG_MIN(age_ns, model->wall_ns);
    size_t index;
    struct wg_finding *finding = wg_finding_at(&findings->all, row, &check->place, &index);

    /* After a gap, it is the same finding only if its condition has held since before the gap. */
    if (finding && finding->is_unobservable && since_ns > finding->last_held_ns)
        return;
    if (!finding) {
        finding = add_finding(&findings->all, index, row, &check->place);
        if (!finding)
            return;
        finding->first_held_ns = model->now_ns;
        finding->since_ns = since_ns;
        finding->since_wall_ns = since_wall_ns;
        finding->present_at_start = !findings->was_ready;
    }

    finding->round = findings->round;
    finding->last_held_ns = model->now_ns;
    finding->latest_wall_ns = age_ns > 0 ? since_wall_ns : finding->since_wall_ns;
    finding->is_unobservable = false;
    finding->rank = check->activity ? check->activity->rank : NAN;
    finding->host_state = check->activity ? check->activity->host_state : NAN;
    finding->badness = isnan(check->badness) ? 0 : check->badness;
    memcpy(finding->summary, check->summary, sizeof(finding->summary));
    choose_workloads(check, row);
    wg_workload_copies_put_first(&finding->workloads, check->workloads, check->workloads->count);

    /* A single pass cannot show that a hardware state lasts, or that a job is idle or hung. */
    bool has_held = check->at_once || model->now_ns - finding->first_held_ns >= row->hold_ns ||
                    (model->one_shot && !check->place.workload);
    if (!finding->raised && has_held && !check->not_yet) {
        finding->raised = true;
        wg_timeline_begin(findings, finding);
    }
    wg_timeline_update(findings, finding);
}

static void note_unknown(struct wg_findings *findings, const struct wg_finding_row *row,
                         const struct wg_place *place)
{
    const struct wg_model *model = findings->model;
    struct wg_finding *finding = wg_finding_at(&findings->all, row, place, NULL);

    if (!finding)
        return;

    bool tolerates_gap = !model->one_shot && !wg_is_sampler_silent(model);

    /* A sick GPU does not get well by leaving its driver. */
    bool lasts = row->flags & WG_LASTING ||
                 (row->subject == WG_SUBJECT_HARDWARE && row->level == WG_LEVEL_CRITICAL &&
                  place->gpu && !place->gpu->present);
    if ((finding->raised && lasts) ||
        (tolerates_gap && model->now_ns - finding->last_held_ns <= TOLERATED_GAP_NS)) {
        finding->round = findings->round;
        return;
    }

    if (finding->raised)
        wg_timeline_end(findings, finding, true);
    finding->raised = false;

    /* A workload's state can outlast a gap, and then its finding takes up the same event again. */
    finding->is_unobservable = true;
    if (place->workload)
        finding->round = findings->round;
}

static void check_place(struct wg_findings *findings, const struct wg_finding_row *row,
                        struct wg_place place, const struct wg_activity *activity)
{
    enum wg_answer answer = WG_CANNOT_TELL;
    struct wg_check check = {
        .model = findings->model,
        .activities = findings->activities,
        .findings = &findings->all,
        .history = &findings->history,
        .place = place,
        .activity = activity,
        .trends = place.gpu ? &findings->trends[place.gpu->record.gpu] : NULL,
        .workloads = &findings->scratch_workloads,
    };

    check.workloads->count = 0;
    if ((!wg_is_sampler_silent(findings->model) || row->flags & WG_EVEN_IF_SILENT) &&
        (!place.gpu || place.gpu->present || row->flags & WG_EVEN_IF_GONE))
        answer = row->check(&check);

    if (answer == WG_YES)
        note_holding(findings, row, &check);
    else if (answer == WG_CANNOT_TELL)
        note_unknown(findings, row, &place);
}

static void check_everywhere(struct wg_findings *findings, const struct wg_finding_row *row)
{
    const struct wg_list *gpus = &findings->model->served[WG_ENTITY_GPU];
    const struct wg_list *partitions = &findings->model->served[WG_ENTITY_PARTITION];
    const struct wg_list *activities = &findings->activities->all;

    if (row->places & WG_AT_NODE)
        check_place(findings, row, (struct wg_place){ 0 }, NULL);
    for (size_t i = 0; row->places & WG_AT_GPU && i < gpus->count; i++)
        check_place(findings, row, (struct wg_place){ gpus->items[i] }, NULL);
    for (size_t i = 0; row->places & WG_AT_PARTITION && i < partitions->count; i++) {
        const struct wg_partition *partition = partitions->items[i];

        check_place(findings, row, (struct wg_place){ partition->gpu, partition }, NULL);
    }
    for (size_t i = 0;
         row->places & (WG_AT_WORKLOAD | WG_AT_ALLOCATION | WG_AT_PAIR) && i < activities->count;
         i++) {
        const struct wg_activity *activity = activities->items[i];
        const struct wg_partition_workload *pair = activity->pair;

        if (row->places & WG_AT_PAIR ||
            (row->places & WG_AT_WORKLOAD ? pair->members > 0 : pair->is_allocated))
            check_place(findings, row,
                        (struct wg_place){ pair->partition->gpu, pair->partition, pair->workload },
                        activity);
    }
}

static void drop_what_has_ended(struct wg_findings *findings, const struct wg_finding_row *row)
{
    bool dropped = false;

    WG_EACH(struct wg_finding *, finding, &findings->all) {
        if (finding->row != row || finding->round == findings->round)
            continue;
        if (finding->raised)
            wg_timeline_end(findings, finding, false);
        free_finding(WG_TAKE(finding, &findings->all));
        dropped = true;
    }
    if (dropped)
        wg_list_compact(&findings->all);
}

static void list_raised(struct wg_findings *findings)
{
    struct wg_list *raised = &findings->raised;

    raised->count = 0;
    for (size_t i = 0; i < findings->all.count; i++)
        if (((const struct wg_finding *)findings->all.items[i])->raised)
            wg_list_append(raised, findings->all.items[i]);
    if (raised->count > 1)
        qsort(raised->items, raised->count, sizeof(*raised->items), worst_first);
}

void wg_findings_update(struct wg_findings *findings, const struct wg_model *model,
                        const struct wg_activities *activities)
{
    findings->model = model;
    findings->activities = activities;
    findings->round++;
    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        wg_trends_follow(&findings->trends[gpu->record.gpu], gpu);
    wg_board_history_prepare(&findings->history, model);

    for (const struct wg_finding_row *row = wg_finding_rows;
         row < wg_finding_rows + WG_FINDING_COUNT; row++) {
        check_everywhere(findings, row);
        drop_what_has_ended(findings, row);
    }
    findings->was_ready = model->ready && model->gpus_listed;

    list_raised(findings);
    wg_verdict_update(findings);
    wg_board_history_record(findings);
}
