/* The node's verdict as one line and an exit status, for Slurm, NHC and Nagios. */
#include <errno.h>
#include <fnmatch.h>
#include <time.h>

#include "cli/clients/commands.h"
#include "cli/clients/verdict.h"
#include "cli/usage/command_line.h"
#include "daemon/findings/names.h"
#include "wavegauge/buffer.h"
#include "wavegauge/text.h"

/* The first line takes no finding beyond this length, so that it stays readable in sinfo. */
#define LINE_BYTES 200

static struct settings {
    size_t expected_gpus;
    bool ignored[WG_ARRAY_LEN(wg_finding_names)];
    const char *drain_reason; /* NULL unless a scheduler acts on the verdict */
    bool as_json;
} settings;

struct report {
    enum wg_node_verdict verdict;
    double gpus;       /* NAN while they cannot be counted */
    size_t known_gpus; /* those that the node should have, present or not */
    size_t unjudged_gpus;
    json_t *findings;
    struct wg_buffer line; /* what follows the verdict */
};

static bool add_ignored(void *field, const char *value)
{
    for (struct wg_span name, rest = wg_span_of(value); wg_span_next_field(&rest, ',', &name);) {
        size_t i = 0;

        while (i < WG_ARRAY_LEN(wg_finding_names) &&
               !wg_span_equals(wg_span_trim(name), wg_finding_names[i]))
            i++;
        if (i == WG_ARRAY_LEN(wg_finding_names))
            return false;
        ((bool *)field)[i] = true;
    }
    return true;
}

static bool is_ignored(const char *finding)
{
    int index = wg_flag_find_word(finding, wg_finding_names, WG_ARRAY_LEN(wg_finding_names));

    return index >= 0 && settings.ignored[index];
}

static const struct wg_flag flags[] = {
    {
        .name = "--expect-gpus",
        .help = "fewer GPUs than this are critical",
        WG_TAKES_COUNT,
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
        .name = "--drain-reason",
        .value = "TEXT",
        .help = "why it was drained; OK then needs those GPUs",
        .expected = "a text",
        .set = wg_flag_set_any_text,
        .field = offsetof(struct settings, drain_reason),
    },
    WG_FORMAT_FLAG(offsetof(struct settings, as_json)),
    { 0 },
};

/* Inserts a finding of the client's own among the critical ones. `gpu` may be NULL. */
static int add_critical(json_t *findings, const char *name, const char *gpu, const char *summary)
{
    bool is_hardware = strcmp(name, "gpus_missing") == 0;
    json_t *finding =
        json_pack("{ss ss ss ss? sn s[] sI ss ss ss}", "finding", name, "subject",
                  is_hardware ? "hardware" : "monitoring", "level", "critical", "gpu", gpu,
                  "gpu_partition", "workloads", "since_timestamp_seconds", (json_int_t)time(NULL),
                  "summary", summary, "action", is_hardware ? "reboot" : "fix_monitoring", "advice",
                  is_hardware ? "Compare with lspci, and read the kernel's log. Drain the node."
                              : "Run 'wavegauge doctor'.");
    size_t place = 0;

    /* A missing GPU comes first, so that a long line cannot leave its address out. */
    while (!gpu && wg_node_verdict_of_finding(json_array_get(findings, place)) == WG_NODE_CRITICAL)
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

static int add_too_few(struct report *report, size_t expected)
{
    char summary[64];

    remove_where(report->findings, is_about_missing_gpus);
    wg_text_format(summary, sizeof(summary), "%.0f of %zu GPUs", report->gpus, expected);
    return add_critical(report->findings, "gpus_missing", NULL, summary);
}

static int expect_gpus(struct report *report)
{
    if (settings.expected_gpus == 0 || is_ignored("gpus_missing"))
        return 0;

    if (isnan(report->gpus) && wg_node_verdict_of_list(report->findings) != WG_NODE_UNKNOWN)
        return add_critical(report->findings, "hardware_unseen", NULL,
                            "the GPUs cannot be counted");
    return report->gpus < (double)settings.expected_gpus
               ? add_too_few(report, settings.expected_gpus)
               : 0;
}

/* A scheduler keeps the line with which it drained a node through restarts and reboots, so that is
 * the record of which GPUs the node had. Any text may be read as such a reason. */

#define COUNT_PREFIX " (node of "

/* Returns the number of GPUs that the node should have, or 0 if the reason does not say. */
static size_t count_in_reason(const char *reason)
{
    struct wg_span rest = wg_span_of(reason);
    uint64_t count;

    return wg_span_skip_past(&rest, COUNT_PREFIX) && wg_span_take_u64(&rest, &count) == 0 ? count
                                                                                          : 0;
}

/* Takes the next PCI address with which a finding's summary begins. */
static bool next_gpu_in_reason(struct wg_span *rest, char ret[WG_PCI_SIZE])
{
    struct wg_span summary, word;

    while (wg_span_next_field(rest, ';', &summary)) {
        wg_span_skip_past(&summary, "CRITICAL: ");
        if (wg_span_next_word(&summary, &word) && wg_span_copy(word, ret, WG_PCI_SIZE) &&
            fnmatch("????*:??:??.[0-7]", ret, 0) == 0)
            return true;
    }
    return false;
}

/* A daemon that starts after a GPU has left the bus does not know of that GPU, but the reason does.
 * Its count is needed too, because the firmware may give the address to another GPU. */
static int expect_drained_gpus(struct report *report, const json_t *judged, const json_t *unjudged)
{
    struct wg_span rest = wg_span_of(settings.drain_reason);
    size_t had = count_in_reason(settings.drain_reason), listed = report->known_gpus;
    char gpu[WG_PCI_SIZE], summary[64];
    json_auto_t *missing = json_array();

    report->known_gpus = WG_MAX(listed, had);
    if (isnan(report->gpus) || !json_is_array(judged) || is_ignored("gpus_missing"))
        return 0;
    if (listed < had && add_too_few(report, WG_MAX(had, settings.expected_gpus)) < 0)
        return -ENOMEM;

    while (next_gpu_in_reason(&rest, gpu))
        if (!wg_json_lists(judged, gpu) && !wg_json_lists(unjudged, gpu) &&
            !wg_json_lists(missing, gpu) && json_array_append_new(missing, json_string(gpu)) < 0)
            return -ENOMEM;

    /* They are added backwards, so that the reason keeps its order from one check to the next. */
    for (size_t i = json_array_size(missing); i-- > 0;) {
        const char *address = json_string_value(json_array_get(missing, i));

        wg_text_format(summary, sizeof(summary), "%s is missing", address);
        if (add_critical(report->findings, "gpus_missing", address, summary) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Only the store knows whether a board that failed again has been cleared or replaced. */
static bool lacks_the_history(const json_t *findings)
{
    if (!strstr(settings.drain_reason, WG_REPEAT_FAILURE_WORDS))
        return false;

    WG_EACH_JSON(finding, findings)
        if (wg_json_is(finding, "finding", "store_failed"))
            return true;
    return false;
}

/* To drain, one finding is enough. To resume, every GPU must have been judged. */
static int demand_evidence(struct report *report, const json_t *judged, const json_t *unjudged)
{
    const char *gpu = json_string_value(json_array_get(unjudged, 0));
    char summary[64] = "the daemon does not say which GPUs it has read";

    if (!settings.drain_reason || !settings.drain_reason[0])
        return 0;
    if (expect_drained_gpus(report, judged, unjudged) < 0)
        return -ENOMEM;

    enum wg_node_verdict verdict = wg_node_verdict_of_list(report->findings);
    if (verdict == WG_NODE_CRITICAL || verdict == WG_NODE_UNKNOWN)
        return 0;
    if (lacks_the_history(report->findings))
        return add_critical(report->findings, "hardware_unseen", NULL,
                            "a board kept failing, and the store cannot say what became of it");
    if (!gpu && json_is_array(judged) && !isnan(report->gpus))
        return 0;
    if (gpu)
        wg_text_format(summary, sizeof(summary), "%s is not yet known to be well", gpu);
    return add_critical(report->findings, "hardware_unseen", gpu, summary);
}

static void count_in_line(struct wg_buffer *line, size_t count, const char *thing)
{
    if (count > 0)
        wg_buffer_printf(line, "; %zu %s%s", count, thing, count == 1 ? "" : "s");
}

/* An OK also counts what was left out of the verdict, and what could not be seen. */
static void summarize_health(struct report *report, size_t ignored)
{
    size_t of_workloads = 0;
    size_t blind_spots = 0;

    WG_EACH_JSON(finding, report->findings) {
        of_workloads += wg_json_is(finding, "subject", "workload");
        blind_spots += wg_json_is(finding, "subject", "monitoring") &&
                       !wg_json_is(finding, "finding", "no_gpu");
    }

    if (isnan(report->gpus))
        wg_buffer_printf(&report->line, "the GPUs cannot be counted");
    else
        wg_buffer_printf(&report->line, "%.0f GPU%s", report->gpus, report->gpus == 1 ? "" : "s");
    count_in_line(&report->line, report->unjudged_gpus, "unjudged GPU");
    count_in_line(&report->line, of_workloads, "workload finding");
    count_in_line(&report->line, blind_spots, "blind spot");
    count_in_line(&report->line, ignored, "ignored finding");
}

static void summarize_trouble(struct report *report)
{
    struct wg_buffer *line = &report->line;
    size_t left_out = 0;

    WG_EACH_JSON(finding, report->findings) {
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
    if (settings.drain_reason && report->verdict == WG_NODE_CRITICAL && report->known_gpus > 0)
        wg_buffer_printf(line, COUNT_PREFIX "%zu GPU%s)", report->known_gpus,
                         report->known_gpus == 1 ? "" : "s");
}

static int judge(const struct wg_client_options *daemon, struct report *report,
                 struct wg_problem *problem)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;
    json_auto_t *reply = NULL;
    struct wg_client_options options = settings.drain_reason ? wg_socket_only(daemon) : *daemon;

    if (wg_client_new(&options, &client, problem) < 0 ||
        wg_client_get(client, "/api/v1/findings", NULL, &reply, problem) < 0)
        return -EINVAL;
    if (!wg_node_verdict_read(reply, &report->verdict))
        return wg_client_refuse_reply(client, problem);

    const json_t *original = json_object_get(reply, "findings");
    const json_t *judged = json_object_get(reply, "judged_gpus");
    const json_t *unjudged = json_object_get(reply, "unjudged_gpus");

    report->gpus = wg_json_number(reply, "gpus_present");
    report->unjudged_gpus = json_array_size(unjudged);
    report->known_gpus = json_array_size(judged) + json_array_size(unjudged);
    report->findings = json_deep_copy(original);
    remove_where(report->findings, is_ignored);

    size_t ignored = json_array_size(original) - json_array_size(report->findings);
    if (!report->findings || expect_gpus(report) < 0 ||
        demand_evidence(report, judged, unjudged) < 0)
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

static int print_text(const struct report *report, const char *line)
{
    printf("%s: ", wg_node_verdict_title(report->verdict));
    print_without_bars(line);
    putchar('\n');

    WG_EACH_JSON(finding, report->findings) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
        const char *action = wg_json_text(finding, "action", NULL);

        wg_buffer_printf(&text, "%s (%s, %s): %s. %s", wg_json_text(finding, "finding", ""),
                         wg_json_text(finding, "subject", ""), wg_json_text(finding, "level", ""),
                         wg_json_text(finding, "summary", ""), wg_json_text(finding, "advice", ""));
        if (action)
            wg_buffer_printf(&text, " (action: %s)", action);
        print_without_bars(text.failed ? "" : text.data);
        putchar('\n');
    }
    return wg_finish_output();
}

static int print_json(const struct report *report, const char *line)
{
    json_auto_t *document = json_pack(
        "{ss ss so so}", "verdict", wg_node_verdict_name(report->verdict), "summary", line,
        "gpus_present",
        report->gpus >= 0 && report->gpus <= INT32_MAX ? json_integer((json_int_t)report->gpus)
                                                       : json_null(),
        "findings", report->findings ? json_incref(report->findings) : json_array());

    return wg_print_json(document);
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
    int status = (settings.as_json ? print_json : print_text)(&report, line);
    json_decref(report.findings);
    wg_buffer_free(&report.line);
    return status == EXIT_SUCCESS ? (int)report.verdict : WG_NODE_UNKNOWN;
}

const struct wg_client_command wg_check_command = { flags, &settings, run };
