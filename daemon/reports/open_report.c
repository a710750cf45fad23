#include "daemon/reports/open_report.h"

#include <assert.h>
#include <string.h>

#include "daemon/model/workload_copies.h"
#include "wavegauge/text.h"

#define FAULT_DELAY_NS (30 * WG_SECOND)

void wg_open_report_free(void *item)
{
    struct wg_open_report *report = item;

    free(report->workload);
    wg_list_free(&report->partitions, free);
    wg_list_free(&report->findings, free);
    free(report);
}

static int compare_partition(const void *partition, const void *totals)
{
    return wg_partition_compare(partition, ((const struct wg_partition_totals *)totals)->partition);
}

/* An idle daemon polls seldom, but the sampler has noted when it first saw the queues. */
static double seconds_since_arrival(const struct wg_partition_workload *pair,
                                    const struct wg_step *step)
{
    uint64_t arrival_ns = step->model->now_ns - WG_MILLISECOND;

    WG_EACH(const struct wg_partition_process *, process, &pair->partition->process_list)
        if (process->partition_workload == pair && process->kfd.queues_changed_ns != 0)
            arrival_ns = WG_MIN(arrival_ns, process->kfd.queues_changed_ns);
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

/* Returns for how much of the step the allocation was open. */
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
    struct wg_partition_totals *totals =
        wg_list_get(&report->partitions, pair->partition, compare_partition, sizeof(*totals));

    assert(wg_workload_compare(report->workload, pair->workload) == 0);
    if (totals && !totals->partition)
        wg_totals_begin(totals, pair->partition);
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
    if (totals)
        wg_totals_follow(totals, activity, &step);
    else
        report->missed = true;
}

bool wg_open_report_is_hit_by(const struct wg_open_report *report, const struct wg_finding *finding)
{
    if (!finding->place.gpu)
        return report->present;

    WG_EACH(const struct wg_partition_totals *, totals, &report->partitions)
        if (totals->partition->gpu == finding->place.gpu && totals->live_ns != 0 &&
            finding->first_held_ns <= totals->live_ns + FAULT_DELAY_NS)
            return true;
    return wg_workloads_have(&finding->workloads, report->workload) && report->present;
}

static int compare_row(const void *row, const void *noted)
{
    return WG_ORDER((const struct wg_finding_row *)row,
                    ((const struct wg_noted_finding *)noted)->row);
}

void wg_open_report_note_finding(struct wg_open_report *report, const struct wg_finding *finding)
{
    struct wg_noted_finding *noted =
        wg_list_get(&report->findings, finding->row, compare_row, sizeof(*noted));

    if (!noted) {
        report->missed = true;
        return;
    }

    /* A finding that holds on several GPUs at once counts its time once, and the worst comes first.
     */
    uint64_t from_ns = WG_MAX(WG_MAX(finding->since_ns, report->start_ns), noted->until_ns);
    bool may_name_others = finding->row->subject == WG_SUBJECT_WORKLOAD && !finding->place.workload;
    if (noted->until_ns != report->present_ns) {
        if (!may_name_others)
            wg_text_copy(noted->summary, sizeof(noted->summary), finding->summary);
        noted->rank = finding->rank;
        noted->host_state = finding->host_state;
    }

    /* The kernel's log may tell of a kill only after the process has left. */
    if (finding->host_state == WG_HOST_OOM_KILLED)
        WG_EACH(struct wg_partition_totals *, totals, &report->partitions)
            if (totals->partition == finding->place.partition)
                totals->host_state = finding->host_state;

    noted->row = finding->row;
    noted->seconds += wg_seconds(report->present_ns - WG_MIN(from_ns, report->present_ns));
    noted->until_ns = report->present_ns;
    noted->since_wall_ns = WG_MAX(noted->since_wall_ns, finding->latest_wall_ns);
    if (finding->place.gpu)
        noted->gpus |= UINT64_C(1) << finding->place.gpu->record.gpu;
}
