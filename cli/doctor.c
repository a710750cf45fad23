/* `wavegauge doctor` describes the API's snapshot document, so that it cannot disagree with the
 * page. */
#include <string.h>

#include "cli/one_shot.h"
#include "daemon/export/api.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define ROW "  %-11s %-12s %s"

struct report {
    struct wg_buffer *text;
    size_t collectors_down;
    size_t gaudis;
};

static const char *text_of(const json_t *object, const char *key)
{
    return wg_json_text(object, key, "");
}

/* Models and details hold text from outside, and this goes to a terminal. */
static void add_line(struct report *report, char *line)
{
    size_t length = strlen(line);

    wg_text_clean_line(line);
    while (length > 0 && line[length - 1] == ' ')
        length--;
    wg_buffer_add(report->text, line, length);
    wg_buffer_add_text(report->text, "\n");
}

static void add_row(struct report *report, const char *collector, const char *status,
                    const char *words)
{
    char line[512];

    wg_text_format(line, sizeof(line), ROW, collector, status, words);
    add_line(report, line);
}

static void add_collector(struct report *report, const json_t *collector)
{
    const char *reason = text_of(collector, "reason");
    const char *detail = text_of(collector, "detail");
    const char *remedy = text_of(collector, "remedy");

    report->collectors_down += wg_json_number(collector, "up") == 0;
    report->gaudis += wg_json_is(collector, "collector", wg_collector_name(WG_COLLECTOR_GAUDI));
    add_row(report, text_of(collector, "collector"), text_of(collector, "status"),
            *reason ? reason : detail);
    if (*reason && *detail)
        add_row(report, "", "", detail);
    if (*remedy)
        add_row(report, "", "what to do:", remedy);
}

static void add_host(struct report *report, const json_t *snapshot, const struct wg_config *config)
{
    char line[256];

    wg_buffer_printf(report->text, "wavegauge " WG_VERSION "%s\n",
                     strcmp(text_of(snapshot, "backend"), "live") ? ", on a simulated node" : "");
    WG_EACH_JSON(driver, json_object_get(snapshot, "driver_info")) {
        const char *version = text_of(driver, "version");
        const char *kernel = text_of(driver, "kernel");

        wg_text_format(line, sizeof(line), "Driver %s%s%s%s%s", text_of(driver, "driver"),
                       *version ? " " : "", version, *kernel ? " on Linux " : "", kernel);
        add_line(report, line);
    }

    wg_buffer_add_text(report->text, "\nHost\n");
    WG_EACH_JSON(collector, json_object_get(snapshot, "collectors"))
        add_collector(report, collector);
    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++) {
        /* The finding hangs_unseen says where this one is worth turning on. */
        if (config->enabled[collector] || collector == WG_COLLECTOR_RINGS)
            continue;
        add_row(report, wg_collector_name(collector), "off", "turned off on the command line");
        wg_text_format(line, sizeof(line), "Start with --collector.%s.",
                       wg_collector_name(collector));
        add_row(report, "", "what to do:", line);
    }
}

static void add_gpu(struct report *report, const json_t *gpu)
{
    static const char *const facts[] = { "model", "architecture", "compute_partition", "state" };
    char line[256];

    wg_text_format(line, sizeof(line), "GPU %s", text_of(gpu, "gpu"));
    for (size_t i = 0; i < WG_ARRAY_LEN(facts); i++) {
        size_t used = strlen(line);

        if (*text_of(gpu, facts[i]))
            wg_text_format(line + used, sizeof(line) - used, ", %s", text_of(gpu, facts[i]));
    }

    wg_buffer_add_text(report->text, "\n");
    add_line(report, line);
    WG_EACH_JSON(collector, json_object_get(gpu, "collectors"))
        add_collector(report, collector);
}

static void add_findings(struct report *report, const json_t *snapshot)
{
    const json_t *findings = json_object_get(snapshot, "findings");

    if (json_array_size(findings) > 0)
        wg_buffer_add_text(report->text, "\nFindings\n");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *name = text_of(finding, "finding");
        char words[256];

        wg_text_format(words, sizeof(words), "%s [%s]", text_of(finding, "summary"), name);
        add_row(report, text_of(finding, "level"), text_of(finding, "subject"), words);

        /* For a monitoring finding, the collectors' lines above already give the remedy. */
        if (!wg_json_is(finding, "subject", "monitoring") &&
            !wg_json_is(json_array_get(findings, i + 1), "finding", name))
            add_row(report, "", "what to do:", text_of(finding, "advice"));
    }
    wg_buffer_printf(report->text, "\nVerdict: %s\n", text_of(snapshot, "verdict"));
}

static void add_conclusion(struct report *report, size_t gpus)
{
    struct wg_buffer *text = report->text;

    if (gpus == 0)
        wg_buffer_add_text(text,
                           "\nNo device is bound to the amdgpu or habanalabs driver. If there "
                           "should be one:\n"
                           "  see which driver has it:   lspci -k\n"
                           "  load the driver:           modprobe amdgpu\n"
                           "  see why the driver failed: journalctl -k -g 'amdgpu|habanalabs'\n");
    if (report->gaudis > 0)
        wg_buffer_add_text(text,
                           "\nWarning: 'wavegauge gaudi-memory GPU' holds up the job's allocations "
                           "while the driver lists\n"
                           "every page. Run it by hand to debug a job, never on a timer. Nothing "
                           "else reads that list.\n");

    if (report->collectors_down == 0)
        wg_buffer_add_text(text, "\nNo collector is down.\n");
    else if (report->collectors_down == 1)
        wg_buffer_add_text(text, "\n1 collector is down.\n");
    else
        wg_buffer_printf(text, "\n%zu collectors are down.\n", report->collectors_down);
}

/* Returns false if a collector is down, or the hardware has a critical finding. */
static bool write_report(const json_t *snapshot, const struct wg_config *config,
                         struct wg_buffer *ret)
{
    const json_t *gpus = json_object_get(snapshot, "gpus");
    struct report report = { .text = ret };

    add_host(&report, snapshot, config);
    WG_EACH_JSON(gpu, gpus)
        add_gpu(&report, gpu);
    add_conclusion(&report, json_array_size(gpus));
    add_findings(&report, snapshot);
    return report.collectors_down == 0 && !wg_json_is(snapshot, "verdict", "critical");
}

/* Returns NULL if memory ran out. */
static json_t *take_snapshot(const struct wg_output *output)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer document = { 0 };

    if (wg_api_write(output, WG_API_SNAPSHOT, NULL, &document) < 0)
        return NULL;

    /* A counter may be larger than jansson's integers. */
    return json_loadb(document.data, document.size, JSON_DECODE_INT_AS_REAL, NULL);
}

static int run(const struct wg_invocation *invocation)
{
    wg_log_setup(WG_LOG_ERROR); /* the report says all that the log would */

    WG_CLEANUP(wg_one_shot_release) struct wg_one_shot one_shot = { 0 };
    if (wg_one_shot_take(&one_shot, invocation->io, invocation->config) < 0)
        return EXIT_FAILURE;

    json_auto_t *snapshot = take_snapshot(one_shot.output);

    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { .failed = !snapshot };
    bool is_well = write_report(snapshot, invocation->config, &text);
    int status = wg_print_text(&text);
    return is_well ? status : EXIT_FAILURE;
}

const struct wg_command wg_doctor_command = { .reach = WG_RUNS_COLLECTORS, .run = run };
