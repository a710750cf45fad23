#include <errno.h>
#include <time.h>

#include "cli/clients/commands.h"
#include "cli/clients/verdict.h"
#include "cli/usage/command_line.h"
#include "daemon/findings/names.h"
#include "wavegauge/buffer.h"
#include "wavegauge/text.h"

/* Where the first line stops taking further findings, so that it stays readable in sinfo. */
#define LINE_BYTES 200
#define MOST_IGNORE_FLAGS 64

struct ignored {
    const char *lists[MOST_IGNORE_FLAGS];
    size_t count;
};

static struct settings {
    size_t expected_gpus;
    struct ignored ignored;
    bool as_json;
} settings;

struct report {
    enum wg_node_verdict verdict;
    double gpus; /* NAN while they cannot be counted */
    json_t *findings;
    struct wg_buffer line; /* what follows the verdict */
};

static bool is_finding(struct wg_span name)
{
    for (size_t i = 0; wg_finding_name(i); i++) {
        if (wg_span_equals(name, wg_finding_name(i)))
            return true;
    }
    return false;
}

static bool add_ignored(void *field, const char *value)
{
    struct ignored *ignored = field;
    struct wg_span rest = wg_span_of(value);
    struct wg_span name;

    while (wg_span_next_field(&rest, ',', &name)) {
        if (!is_finding(wg_span_trim(name)))
            return false;
    }
    if (ignored->count == MOST_IGNORE_FLAGS)
        return false;
    ignored->lists[ignored->count++] = value;
    return true;
}

static bool is_ignored(const char *finding)
{
    for (size_t i = 0; i < settings.ignored.count; i++) {
        struct wg_span rest = wg_span_of(settings.ignored.lists[i]);
        struct wg_span name;

        while (wg_span_next_field(&rest, ',', &name)) {
            if (wg_span_equals(wg_span_trim(name), finding))
                return true;
        }
    }
    return false;
}

static const struct wg_flag flags[] = {
    {
        .name = "--expect-gpus",
        .value = "N",
        .help = "fewer GPUs than this are critical",
        .expected = WG_A_COUNT,
        .set = wg_flag_set_count,
        .field = offsetof(struct settings, expected_gpus),
    },
    {
        .name = "--ignore",
        .value = "FINDING,...",
        .help = "leave these findings out; repeatable",
        .expected = "names of findings, such as ecc_storm,pcie_degraded",
        .set = add_ignored,
        .field = offsetof(struct settings, ignored),
    },
    {
        .name = "--format",
        .value = "text|json",
        .help = "what to print (text)",
        .expected = "text or json",
        .set = wg_flag_set_json,
        .field = offsetof(struct settings, as_json),
    },
    { 0 },
};

/* Puts it after the others of its verdict or a worse one, and so keeps the daemon's order. */
static int add_critical(json_t *findings, const char *name, const char *subject,
                        const char *summary, const char *advice)
{
    json_t *finding =
        json_pack("{ss ss ss sn sn s[] sI ss ss}", "finding", name, "subject", subject, "level",
                  "critical", "gpu", "gpu_partition", "workloads", "since_timestamp_seconds",
                  (json_int_t)time(NULL), "summary", summary, "advice", advice);
    size_t place = 0;

    while (wg_node_verdict_of_finding(json_array_get(findings, place)) == WG_NODE_CRITICAL)
        place++;
    return json_array_insert_new(findings, place, finding) == 0 ? 0 : -ENOMEM;
}

static void remove_where(json_t *findings, bool (*matches)(const char *name))
{
    for (size_t i = json_array_size(findings); i-- > 0;) {
        if (matches(wg_json_text(json_array_get(findings, i), "finding", "")))
            json_array_remove(findings, i);
    }
}

static bool is_about_missing_gpus(const char *name)
{
    return strcmp(name, "gpus_missing") == 0;
}

static int expect_gpus(struct report *report)
{
    char summary[64];

    if (settings.expected_gpus == 0 || is_ignored("gpus_missing"))
        return 0;

    if (isnan(report->gpus) && wg_node_verdict_of_list(report->findings) != WG_NODE_UNKNOWN)
        return add_critical(report->findings, "hardware_unseen", "monitoring",
                            "the GPUs cannot be counted", "Run 'wavegauge doctor'.");
    if (!(report->gpus < (double)settings.expected_gpus))
        return 0;

    remove_where(report->findings, is_about_missing_gpus);
    wg_text_format(summary, sizeof(summary), "%.0f of %zu GPUs", report->gpus,
                   settings.expected_gpus);
    return add_critical(report->findings, "gpus_missing", "hardware", summary,
                        "Compare with lspci, and read the kernel's log. Drain the node.");
}

static void count_in_line(struct wg_buffer *line, size_t count, const char *thing)
{
    if (count > 0)
        wg_buffer_printf(line, "; %zu %s%s", count, thing, count == 1 ? "" : "s");
}

/* It admits what does not count, and what is not watched. */
static void summarize_health(struct report *report, size_t ignored)
{
    size_t of_workloads = 0;
    size_t blind_spots = 0;

    for (size_t i = 0; i < json_array_size(report->findings); i++) {
        const json_t *finding = json_array_get(report->findings, i);

        of_workloads += wg_json_is(finding, "subject", "workload");
        blind_spots += wg_json_is(finding, "subject", "monitoring") &&
                       !wg_json_is(finding, "finding", "no_gpu");
    }

    if (isnan(report->gpus))
        wg_buffer_printf(&report->line, "the GPUs cannot be counted");
    else
        wg_buffer_printf(&report->line, "%.0f GPU%s", report->gpus, report->gpus == 1 ? "" : "s");
    count_in_line(&report->line, of_workloads, "workload finding");
    count_in_line(&report->line, blind_spots, "blind spot");
    count_in_line(&report->line, ignored, "ignored finding");
}

static void summarize_trouble(struct report *report)
{
    struct wg_buffer *line = &report->line;
    size_t left_out = 0;

    for (size_t i = 0; i < json_array_size(report->findings); i++) {
        const json_t *finding = json_array_get(report->findings, i);
        const char *summary = wg_json_text(finding, "summary", "");

        if (wg_node_verdict_of_finding(finding) != report->verdict)
            continue;
        if (line->size > 0 && line->size + strlen(summary) > LINE_BYTES)
            left_out++;
        else
            wg_buffer_printf(line, "%s%s", line->size > 0 ? "; " : "", summary);
    }

    if (line->size == 0)
        wg_buffer_printf(line, "the daemon gives no reason");
    if (left_out > 0)
        wg_buffer_printf(line, "; and %zu more", left_out);
}

static int judge(const struct wg_client_options *daemon, struct report *report,
                 struct wg_problem *problem)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;
    json_auto_t *reply = NULL;

    if (wg_client_new(daemon, &client, problem) < 0 ||
        wg_client_get(client, "/api/v1/findings", NULL, &reply, problem) < 0)
        return -EINVAL;
    if (!wg_node_verdict_read(reply, &report->verdict))
        return wg_client_refuse_reply(client, problem);

    const json_t *original = json_object_get(reply, "findings");
    report->gpus = wg_json_number(reply, "gpus_present");
    report->findings = json_deep_copy(original);
    remove_where(report->findings, is_ignored);

    size_t ignored = json_array_size(original) - json_array_size(report->findings);
    if (!report->findings || expect_gpus(report) < 0)
        return wg_problem_set(problem, "out of memory");
    if (!json_equal(report->findings, original))
        report->verdict = wg_node_verdict_of_list(report->findings);

    if (report->verdict == WG_NODE_OK)
        summarize_health(report, ignored);
    else
        summarize_trouble(report);
    return 0;
}

/* Nagios takes all that follows a bar for performance data. */
static void print_without_bars(const char *text)
{
    for (; *text; text++)
        putchar(*text == '|' ? '/' : *text);
}

static void print_text(const struct report *report, const char *line)
{
    printf("%s: ", wg_node_verdict_title(report->verdict));
    print_without_bars(line);
    putchar('\n');

    for (size_t i = 0; i < json_array_size(report->findings); i++) {
        const json_t *finding = json_array_get(report->findings, i);
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

        wg_buffer_printf(&text, "%s (%s, %s): %s. %s\n", wg_json_text(finding, "finding", ""),
                         wg_json_text(finding, "subject", ""), wg_json_text(finding, "level", ""),
                         wg_json_text(finding, "summary", ""), wg_json_text(finding, "advice", ""));
        print_without_bars(text.failed ? "" : text.data);
    }
}

static void print_json(const struct report *report, const char *line)
{
    json_auto_t *document = json_pack(
        "{ss ss so so}", "verdict", wg_node_verdict_name(report->verdict), "summary", line,
        "gpus_present",
        report->gpus >= 0 && report->gpus <= INT32_MAX ? json_integer((json_int_t)report->gpus)
                                                       : json_null(),
        "findings", report->findings ? json_incref(report->findings) : json_array());

    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

static int run(const struct wg_client_options *daemon, const char *argument)
{
    struct report report = { .gpus = NAN };
    struct wg_problem problem = { "out of memory" };

    (void)argument;
    bool judged = judge(daemon, &report, &problem) == 0;
    if (!judged)
        report.verdict = WG_NODE_UNKNOWN;

    const char *line = judged && !report.line.failed ? report.line.data : problem.text;
    (settings.as_json ? print_json : print_text)(&report, line);
    json_decref(report.findings);
    wg_buffer_free(&report.line);
    return wg_finish_output() == EXIT_SUCCESS ? (int)report.verdict : WG_NODE_UNKNOWN;
}

const struct wg_client_command wg_check_command = { flags, &settings, run };
