#include "daemon/reports/reports.h"

#include <errno.h>
#include <string.h>

#include "daemon/model/names.h"
#include "daemon/model/workload_copies.h"
#include "daemon/reports/open_report.h"
#include "wavegauge/json_build.h"

void wg_reports_release(struct wg_reports *reports)
{
    wg_list_free(&reports->open, wg_open_report_free);
}

static int compare_with_report(const void *workload, const void *open)
{
    return wg_workload_compare(workload, ((const struct wg_open_report *)open)->workload);
}

static struct wg_open_report *get_report(struct wg_reports *reports,
                                         const struct wg_workload *workload)
{
    size_t index;
    struct wg_open_report *open =
        wg_list_find(&reports->open, workload, compare_with_report, &index);
    WG_CLEANUP(wg_freep) wg_workload_copy *copy = NULL;

    if (!open)
        wg_workload_update_copy(&copy, workload);
    if (copy && (open = wg_list_insert_new(&reports->open, index, sizeof(*open))))
        open->workload = WG_STEAL(copy);
    return open;
}

/* A pair that has just left counts too, because its counters may have grown a last time. */
static bool was_present(const struct wg_reports *reports, const struct wg_partition_workload *pair)
{
    uint64_t now_ns = reports->model->now_ns;

    return wg_partition_workload_is_live(pair) || pair->serial >= reports->pairs_seen ||
           (pair->occupied_ns == now_ns && now_ns > reports->last_poll_ns);
}

static void follow_activities(struct wg_reports *reports, const struct wg_list *activities,
                              bool saw_all)
{
    const struct wg_model *model = reports->model;
    struct wg_step step = {
        .model = model,
        .last_poll_ns = reports->last_poll_ns,
        .seconds = wg_seconds(model->now_ns - reports->last_poll_ns),
    };

    WG_EACH(struct wg_open_report *, open, &reports->open) {
        open->missed |= open->present && !saw_all;
        open->present = false;
    }

    wg_meters_read(reports->meters, model, reports->pairs_seen, step.seconds);
    WG_EACH(const struct wg_activity *, activity, activities) {
        const struct wg_partition_workload *pair = activity->pair;
        struct wg_open_report *open =
            was_present(reports, pair) ? get_report(reports, pair->workload) : NULL;

        if (!open)
            continue;
        step.meters = &reports->meters[pair->partition->gpu->record.gpu];
        step.pair_is_new = pair->serial >= reports->pairs_seen;
        open->missed |= !saw_all;
        wg_open_report_follow(open, activity, step);
    }
}

static void note_findings(const struct wg_reports *reports, const struct wg_list *findings)
{
    WG_EACH(const struct wg_finding *, finding, findings) {
        if (finding->row->subject == WG_SUBJECT_HARDWARE) {
            WG_EACH(struct wg_open_report *, open, &reports->open)
                if (wg_open_report_is_hit_by(open, finding))
                    wg_open_report_note_finding(open, finding);
            continue;
        }

        WG_EACH(const struct wg_workload *, named, &finding->workloads) {
            struct wg_open_report *open =
                wg_list_find(&reports->open, named, compare_with_report, NULL);

            if (open && (open->present || finding->row->places & WG_AT_PAIR))
                wg_open_report_note_finding(open, finding);
        }
    }
}

/* Only the end of an allocation is final, and only if no process can have been missed. Otherwise a
 * further step of the job may follow. */
static bool is_over(const struct wg_open_report *open, const struct wg_model *model, bool can_see)
{
    return !open->present && open->workload->kind != WG_WORKLOAD_RUN &&
           ((open->has_allocation && can_see) ||
            model->now_ns > open->present_ns + model->retention_ns);
}

static void log_and_store(struct wg_reports *reports, const struct wg_open_report *open)
{
    json_auto_t *report = wg_report_json(reports->model, open);
    WG_CLEANUP(wg_buffer_free) struct wg_buffer json = { 0 }, gpus = { 0 };
    const struct wg_job_names names = wg_workload_names(open->workload);
    const struct wg_gpu *last = NULL;

    WG_EACH(const struct wg_partition_totals *, totals, &open->partitions) {
        if (totals->partition->gpu != last) {
            last = totals->partition->gpu;
            wg_buffer_add(&gpus, last->record.pci, strlen(last->record.pci) + 1);
        }
    }
    wg_json_write(json_incref(report), &json);
    wg_buffer_add(&json, "", 1);
    if (json.failed || gpus.failed)
        return;
    wg_report_log(report, json.data);
    json.size--;

    struct wg_stored_report *stored = wg_stored_report_new(
        &names, open->workload->uid, wg_buffer_span(&gpus), wg_buffer_span(&json));
    if (stored)
        wg_store_add_report(reports->store, stored);
}

static void close_ended(struct wg_reports *reports, bool can_see)
{
    WG_EACH(struct wg_open_report *, open, &reports->open) {
        if (!is_over(open, reports->model, can_see))
            continue;

        /* A workload that cannot be seen need not have ended. */
        open->missed |= !can_see;
        log_and_store(reports, open);
        wg_open_report_free(WG_TAKE(open, &reports->open));
    }
    wg_list_compact(&reports->open);
}

void wg_reports_update(struct wg_reports *reports, const struct wg_activities *activities,
                       const struct wg_findings *findings)
{
    const struct wg_model *model = reports->model;

    /* The command of `run` starts with the sampler, so the first scan already sees all of it. */
    bool is_ready = model->ready || model->config->family;
    bool can_see = is_ready && model->processes_known && !wg_is_sampler_silent(model);

    if (reports->last_poll_ns == 0)
        reports->last_poll_ns = model->now_ns;
    follow_activities(reports, &activities->all,
                      can_see && reports->could_see &&
                          model->now_ns - reports->last_poll_ns <=
                              WG_LONGEST_STEP_SECONDS * WG_SECOND);
    note_findings(reports, &findings->raised);
    close_ended(reports, can_see);
    reports->could_see = can_see;
    reports->last_poll_ns = model->now_ns;
    reports->pairs_seen = model->partition_workloads_made;
}

void wg_reports_close_all(struct wg_reports *reports)
{
    /* A report that is cut short gets an end, or it would seem to run for ever. */
    WG_EACH(struct wg_open_report *, open, &reports->open) {
        open->missed |= open->present;
        open->present = false;
        log_and_store(reports, open);
    }
    wg_list_free(&reports->open, wg_open_report_free);
}
