#include "daemon/reports/open_report.h"

#include <string.h>

#include "daemon/model/workload_copies.h"
#include "wavegauge/text.h"

struct wg_open_report_finding {
    double seconds;
    uint64_t gpus;
    uint64_t until_ns; /* 0 if it has never held */
};

struct wg_open_report *wg_open_report_new(const struct wg_workload *workload)
{
    struct wg_open_report *report = calloc(1, sizeof(*report));

    if (report)
        wg_workload_update_copy(&report->workload, workload);
    if (report && !report->workload)
        free(WG_STEAL(report));
    return report;
}

void wg_open_report_free(void *item)
{
    struct wg_open_report *report = item;

    free(report->workload);
    free(report->partitions);
    free(report->findings);
    free(report);
}

static struct wg_partition_totals *find_totals(const struct wg_open_report *report,
                                               const struct wg_partition *partition)
{
    for (size_t i = 0; i < report->partition_count; i++)
        if (report->partitions[i].partition == partition)
            return &report->partitions[i];
    return NULL;
}

static bool comes_before(const struct wg_partition *a, const struct wg_partition *b)
{
    return a->gpu == b->gpu ? a->record.partition < b->record.partition
                            : strcmp(a->gpu->record.pci, b->gpu->record.pci) < 0;
}

static struct wg_partition_totals *add_totals(struct wg_open_report *report,
                                              const struct wg_partition *partition)
{
    struct wg_partition_totals *partitions =
        realloc(report->partitions, (report->partition_count + 1) * sizeof(*partitions));
    if (!partitions)
        return NULL;

    size_t index = report->partition_count++;
    for (; index > 0 && comes_before(partition, partitions[index - 1].partition); index--)
        partitions[index] = partitions[index - 1];
    report->partitions = partitions;
    wg_totals_begin(&partitions[index], partition);
    return &partitions[index];
}

/* An idle daemon polls seldom, but the sampler has noted when it first saw the queues. */
static double seconds_since_arrival(const struct wg_partition_workload *pair,
                                    const struct wg_step *step)
{
    const struct wg_list *processes = &pair->partition->process_list;
    uint64_t arrival_ns = step->model->now_ns - WG_MILLISECOND;

    for (size_t i = 0; i < processes->count; i++) {
        const struct wg_partition_process *process = processes->items[i];

        if (process->partition_workload == pair && process->kfd.queues_changed_ns != 0)
            arrival_ns = WG_MIN(arrival_ns, process->kfd.queues_changed_ns);
    }
    return fmin(wg_seconds(step->model->now_ns - arrival_ns), step->seconds);
}

/* Widens the run to take in this stretch. */
static void extend(struct wg_open_report *report, const struct wg_model *model, uint64_t from_ns,
                   uint64_t to_ns)
{
    if (report->present_ns == 0 || from_ns < report->start_ns) {
        report->start_ns = from_ns;
        report->start_wall_ns = model->wall_ns - (model->now_ns - from_ns);
    }
    report->present_ns = WG_MAX(report->present_ns, WG_MAX(from_ns, to_ns));
}

/* Returns for how much of the step it was open. */
static double follow_allocation(struct wg_open_report *report,
                                const struct wg_allocation *allocation, const struct wg_step *step)
{
    uint64_t now_ns = step->model->now_ns;

    if (!allocation || !(allocation->is_open || allocation->ended_ns > step->last_poll_ns))
        return 0;

    uint64_t began_ns = WG_MIN(allocation->began_ns, now_ns);
    extend(report, step->model, began_ns, allocation->is_open ? now_ns : allocation->ended_ns);
    report->has_allocation = true;
    report->missed |= !allocation->started_after_daemon || allocation->is_partial ||
                      !(allocation->is_open || allocation->has_ended);
    return fmin(wg_seconds(now_ns - began_ns), step->seconds);
}

void wg_open_report_follow(struct wg_open_report *report, const struct wg_activity *activity,
                           struct wg_step step)
{
    const struct wg_model *model = step.model;
    const struct wg_partition_workload *pair = activity->pair;
    struct wg_partition_totals *totals = find_totals(report, pair->partition);

    totals = totals ? totals : add_totals(report, pair->partition);
    step.allocated_seconds = follow_allocation(report, pair->workload->allocation, &step);
    wg_workload_update_copy(&report->workload, pair->workload);
    if (totals && pair->members > 0) {
        bool stayed = totals->live_ns != 0 && totals->live_ns == step.last_poll_ns;

        step.live_seconds = stayed ? step.seconds : seconds_since_arrival(pair, &step);
        totals->live_ns = model->now_ns;
        extend(report, model, model->now_ns - (uint64_t)(step.live_seconds * WG_SECOND),
               model->now_ns);
    } else if (report->present_ns == 0) {
        extend(report, model, model->now_ns, model->now_ns);
    }

    report->present |= wg_partition_workload_is_live(pair);
    if (totals && step.meters)
        wg_totals_follow(totals, activity, &step);
    else
        report->missed = true;
}

void wg_open_report_note_finding(struct wg_open_report *report, const struct wg_finding *finding,
                                 uint64_t now_ns)
{
    if (!report->findings)
        report->findings = calloc(WG_FINDING_COUNT, sizeof(*report->findings));
    if (!report->findings) {
        report->missed = true;
        return;
    }

    /* One that holds on several GPUs at once counts its time once. */
    size_t id = (size_t)(finding->row - wg_finding_rows);
    struct wg_open_report_finding *noted = &report->findings[id];
    uint64_t since_ns = WG_MIN(WG_MAX(finding->since_ns, report->start_ns), now_ns);

    noted->seconds += wg_seconds(now_ns - WG_MAX(since_ns, noted->until_ns));
    noted->until_ns = now_ns;
    if (finding->place.gpu)
        noted->gpus |= UINT64_C(1) << finding->place.gpu->record.gpu;
}

void wg_open_report_sum_up(const struct wg_open_report *report, struct wg_report_content *ret)
{
    const struct wg_workload *workload = report->workload;
    uint64_t length_ns = report->present_ns - report->start_ns;

    ret->uid_text[0] = '\0';
    if (workload->uid != WG_NO_UID)
        wg_text_format(ret->uid_text, sizeof(ret->uid_text), "%u", workload->uid);
    ret->heading = (struct wg_report_heading){
        .kind = workload->kind,
        .complete = !report->missed,
        .has_allocation = report->has_allocation,
        .start_wall_ns = report->start_wall_ns,
        .end_wall_ns = report->present ? 0 : report->start_wall_ns + length_ns,
        .seconds = wg_seconds(length_ns),
    };
    ret->names[WG_NAME_ID] = workload->id;
    ret->names[WG_NAME_USER] = workload->user ? workload->user : ret->uid_text;
    ret->names[WG_NAME_JOB] = workload->job_name;
    ret->names[WG_NAME_ARRAY_ID] = workload->array_id;
    ret->names[WG_NAME_POD_NAMESPACE] = workload->pod_namespace;
    ret->names[WG_NAME_POD] = workload->pod_name;

    for (size_t i = 0; i < WG_FINDING_COUNT; i++) {
        const struct wg_open_report_finding *noted = report->findings ? &report->findings[i] : NULL;

        ret->findings[i] = noted && noted->until_ns != 0
                               ? (struct wg_report_finding){ noted->seconds, noted->gpus }
                               : (struct wg_report_finding){ NAN, 0 };
    }

    ret->partition_count = report->partition_count;
    for (size_t i = 0; i < report->partition_count; i++) {
        wg_totals_sum_up(&report->partitions[i], report->has_allocation, &ret->partitions[i]);
        ret->heading.complete &= !wg_totals_has_gap(&report->partitions[i]);
        ret->heading.had_too_many_queues |= report->partitions[i].had_too_many_queues;
    }
    wg_report_round(ret);
}
