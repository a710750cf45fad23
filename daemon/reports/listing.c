/* Chooses the reports for a reply, and puts them in order. */
#include <errno.h>
#include <string.h>

#include "daemon/model/names.h"
#include "daemon/reports/publish.h"
#include "daemon/reports/reports.h"
#include "daemon/reports/state.h"
#include "wavegauge/job_names.h"

/* The reports that pass a filter, for one reply. */
struct selection {
    struct wg_list reports;
    struct wg_list packed; /* those of them that were made for it */
    struct wg_report_content *scratch;
};

static void release_selection(struct selection *selection)
{
    wg_list_free(&selection->reports, NULL);
    wg_list_free(&selection->packed, free);
    free(selection->scratch);
}

static bool is_named(const struct wg_report_filter *filter, const struct wg_report *report)
{
    const char *kind = wg_workload_kind_names[report->heading.kind], *names[WG_REPORT_NAMES];

    wg_report_names(report, names);
    const struct wg_job_names job = { kind,
                                      names[WG_NAME_ID],
                                      names[WG_NAME_ARRAY_ID],
                                      names[WG_NAME_JOB],
                                      names[WG_NAME_POD_NAMESPACE],
                                      names[WG_NAME_POD] };
    return (!filter->kind || strcmp(filter->kind, kind) == 0) &&
           (!filter->id || wg_job_is_called(&job, filter->id));
}

static int latest_first(const void *first, const void *second)
{
    const struct wg_report_heading *a = &(*(const struct wg_report *const *)first)->heading;
    const struct wg_report_heading *b = &(*(const struct wg_report *const *)second)->heading;

    /* The end of one that runs is 0, which this makes the latest. */
    return a->end_wall_ns != b->end_wall_ns ? WG_ORDER(b->end_wall_ns - 1, a->end_wall_ns - 1)
                                            : WG_ORDER(b->start_wall_ns, a->start_wall_ns);
}

static int select_reports(const struct wg_reports *reports, const struct wg_report_filter *filter,
                          struct selection *ret)
{
    ret->scratch = malloc(sizeof(*ret->scratch));
    if (!ret->scratch)
        return -ENOMEM;

    for (size_t i = 0; i < reports->open.count; i++) {
        const struct wg_open_report *open = reports->open.items[i];

        if ((filter->kind &&
             strcmp(filter->kind, wg_workload_kind_names[open->workload->kind]) != 0) ||
            (filter->id && !wg_workload_is_called(open->workload, filter->id)))
            continue;
        WG_CLEANUP(wg_freep) struct wg_report *report = wg_open_report_pack(open, ret->scratch);
        if (!report || !wg_list_append(&ret->packed, report) ||
            !wg_list_append(&ret->reports, WG_STEAL(report)))
            return -ENOMEM;
    }

    for (size_t age = 0; age < reports->archive.count; age++) {
        struct wg_report *report = wg_archive_at(&reports->archive, age);

        if (is_named(filter, report) && !wg_list_append(&ret->reports, report))
            return -ENOMEM;
    }
    if (ret->reports.count > 1)
        qsort(ret->reports.items, ret->reports.count, sizeof(void *), latest_first);
    return 0;
}

static const struct wg_gpu *find_gpu(const struct wg_model *model, const char *address)
{
    for (size_t i = 0; i < WG_MAX_GPUS; i++)
        if (model->gpus[i] && strcmp(model->gpus[i]->record.pci, address) == 0)
            return model->gpus[i];
    return NULL;
}

static bool was_on(const struct wg_report_content *content, const struct wg_gpu *gpu)
{
    for (size_t i = 0; i < content->partition_count; i++)
        if (content->partitions[i].gpu == gpu->record.gpu)
            return true;
    return false;
}

/* Returns how many it wrote, with commas between them, or a negative errno. */
static int write_reports(const struct wg_reports *reports, const struct wg_report_filter *filter,
                         int most, struct wg_buffer *ret)
{
    WG_CLEANUP(release_selection) struct selection selection = { 0 };
    const struct wg_gpu *gpu = filter->gpu ? find_gpu(reports->model, filter->gpu) : NULL;
    int written = 0;

    if (filter->gpu && !gpu)
        return -ENOENT;
    if (select_reports(reports, filter, &selection) < 0)
        return -ENOMEM;

    for (size_t i = 0; i < selection.reports.count && written < most; i++) {
        wg_report_unpack(selection.reports.items[i], selection.scratch);
        if (gpu && !was_on(selection.scratch, gpu))
            continue;
        wg_buffer_add_text(ret, written++ > 0 ? "," : "");
        wg_report_write(reports->model, selection.scratch, ret);
    }
    return written;
}

int wg_reports_write_list(const struct wg_reports *reports, const struct wg_report_filter *filter,
                          struct wg_buffer *ret)
{
    wg_buffer_add_text(ret, "{\"jobs\":[");
    int r = write_reports(reports, filter, INT32_MAX, ret);
    wg_buffer_add_text(ret, "]}\n");
    return r < 0 ? r : ret->failed ? -ENOMEM : 0;
}

int wg_reports_write_latest(const struct wg_reports *reports, const struct wg_report_filter *filter,
                            struct wg_buffer *ret)
{
    int r = write_reports(reports, filter, 1, ret);

    wg_buffer_add_text(ret, "\n");
    return r < 0 ? r : r == 0 ? -ENOENT : ret->failed ? -ENOMEM : 0;
}
