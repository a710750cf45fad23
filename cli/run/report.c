#include "cli/run/report.h"

#include <string.h>

#include "cli/clients/job/print.h"
#include "daemon/model/names.h"
#include "daemon/reports/reports.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

json_t *wg_watch_inspect(struct wg_watch *watch)
{
    json_t *report = wg_inspection_report(watch->inspection);
    json_t *processes = json_object_get(report, "processes");

    for (size_t i = json_array_size(processes); i-- > 0;) {
        json_t *process = json_array_get(processes, i);

        json_object_del(process, "samples");
        json_object_del(process, "kernels");
        json_object_del(process, "unnamed_ratio");
        if (wg_json_is_true(process, "exited"))
            json_array_remove(processes, i);
    }
    return report;
}

/* The sampler may not have seen the end yet. */
static json_t *report_of_stages(const struct wg_watch *watch)
{
    const struct wg_report_filter filter = { .kind = wg_workload_kind_names[WG_WORKLOAD_RUN],
                                             .name = watch->family->id };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    if (!watch->output || wg_reports_write_latest(watch->output->reports, &filter, &text) < 0)
        return NULL;

    json_t *report = json_loadb(text.data, text.size, 0, NULL);
    double end = wg_json_number(report, "start_timestamp_seconds") +
                 wg_json_number(report, "duration_seconds");
    return wg_json_with(report, "end_timestamp_seconds", wg_json_new_rounded(end, 1000));
}

static json_t *report_of_nothing(const struct wg_watch *watch)
{
    const char *reason = watch->blindness;

    if (!reason)
        reason = "none of its processes was seen on a GPU of this machine";
    return json_pack("{ss ss ss sb s[] s[] s[]}", "workload_kind", "run", "workload_id",
                     watch->family->id, "summary", reason, "complete", false, "causes", "findings",
                     "gpus");
}

static void add_warning(json_t *warnings, json_t *text)
{
    if (text && !wg_json_lists(warnings, json_string_value(text)))
        json_array_append(warnings, text);
    json_decref(text);
}

static json_t *list_warnings(const json_t *report, const json_t *processes)
{
    json_t *warnings = json_array();

    if (json_array_size(json_object_get(report, "gpus")) > 0 &&
        !wg_json_is_true(report, "complete"))
        add_warning(warnings, json_string("a part of this run was not seen"));
    WG_EACH_JSON(process, processes) {
        const char *problem = wg_json_text(process, "problem", NULL);

        if (wg_json_is_true(process, "exited"))
            continue;
        if (!problem)
            add_warning(warnings, json_string("the command has left a process on a GPU"));
        else if (!(wg_json_number(process, "samples") > 0))
            add_warning(warnings, json_sprintf("a process's kernels are unknown: %s", problem));
    }
    return warnings;
}

static void add_kernels(json_t *by_name, const json_t *kernels, double weight)
{
    WG_EACH_JSON(kernel, kernels) {
        const char *name = wg_json_text(kernel, "name", "");
        const json_t *before = json_object_get(by_name, name);
        double share = weight * wg_json_number(kernel, "share_ratio") +
                       json_number_value(json_object_get(before, "share_ratio"));

        json_object_set_new(kernel, "share_ratio", json_real(share));
        if (wg_json_is_true(before, "near"))
            json_object_set_new(kernel, "near", json_true());
        json_object_set(by_name, name, kernel);
    }
}

/* A kernel's share is that of the samples of all processes. */
static json_t *with_kernels(json_t *report, const json_t *processes)
{
    json_auto_t *by_name = json_object();
    double samples = 0, unnamed = 0;

    WG_EACH_JSON(process, processes)
        samples += fmax(wg_json_number(process, "samples"), 0);
    WG_EACH_JSON(process, processes) {
        double own = wg_json_number(process, "samples");

        if (own > 0) {
            add_kernels(by_name, json_object_get(process, "kernels"), own / samples);
            unnamed += own * wg_json_number(process, "unnamed_ratio");
        }
    }
    return wg_inspection_with_kernels(report, by_name, samples, unnamed);
}

json_t *wg_watch_report(struct wg_watch *watch, const char *program, json_t *hang)
{
    char name[64];

    wg_watch_poll(watch);
    json_auto_t *inspected = watch->inspection ? wg_inspection_report(watch->inspection) : NULL;
    const json_t *processes = json_object_get(inspected, "processes");
    json_t *report = report_of_stages(watch) ?: report_of_nothing(watch);

    wg_text_copy(name, sizeof(name), basename(program));
    wg_text_clean_line(name);
    const struct wg_json_member members[] = {
        { "job_name", wg_json_new_text(name) },
        { "warnings", list_warnings(report, processes) },
        { "inspection", hang ? hang : json_null() },
    };
    return with_kernels(wg_json_with_all(report, members, WG_ARRAY_LEN(members)), processes);
}

void wg_watch_report_write_text(const json_t *report, struct wg_buffer *out)
{
    bool has_samples = wg_json_number(report, "samples") > 0;

    if (json_array_size(json_object_get(report, "gpus")) > 0)
        wg_print_report(report, out);
    else
        wg_buffer_printf(
            out, "wavegauge: %s of %s: %s\n", has_samples ? "only the kernels" : "no report",
            wg_json_text(report, "job_name", "the command"), wg_json_text(report, "summary", ""));
    if (has_samples)
        wg_buffer_add_text(out, "\n");
    wg_inspection_write_kernels(report, out);
}
