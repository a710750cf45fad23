/* Turns one GPU's findings and resets into incidents of its board. */
#include "daemon/findings/findings.h"

#include <string.h>

#include "daemon/findings/trends.h"
#include "daemon/model/names.h"
#include "daemon/model/readings.h"
#include "daemon/store/incidents.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

/* A summary may change at every poll, and each change costs a write. */
#define REVISION_NS (60 * WG_SECOND)

/* A warning that returns within this time is the same incident. A rate needs a while after a
 * restart. */
#define WARNING_PAUSE_SECONDS 600

/* An incident has the kernel's lines from this long before and after its start. */
#define LOG_SECONDS 300
#define MOST_LOG_LINES 32

/* A job may be killed this long before the reset that it caused is seen. */
#define RESET_DELAY_NS (30 * WG_SECOND)

struct recording {
    const struct wg_board_history *history;
    const struct wg_model *model;
    const struct wg_gpu *gpu;
    struct wg_boards *boards;
    struct wg_stored_board *board;
    bool revises;
};

/* The driver counts these from its load, so they match what other tools showed at the time. */
static json_t *counts_of(const struct wg_gpu *gpu)
{
    static const struct {
        const char *key;
        enum wg_reading reading;
        const char *label;
    } rows[] = {
        { "uncorrectable_ecc_errors", WG_READING_ECC_ERRORS, "uncorrectable" },
        { "deferred_ecc_errors", WG_READING_ECC_ERRORS, "deferred" },
        { "correctable_ecc_errors", WG_READING_ECC_ERRORS, "correctable" },
        { "retired_pages", WG_READING_BAD_PAGES, "reserved" },
        { "pending_pages", WG_READING_BAD_PAGES, "pending" },
        { "failed_pages", WG_READING_BAD_PAGES, "failed" },
        { "pcie_replays", WG_READING_PCIE_ERRORS, "replay" },
    };
    json_t *counts = json_object();

    for (size_t i = 0; i < WG_ARRAY_LEN(rows); i++) {
        double count = rows[i].reading == WG_READING_BAD_PAGES
                           ? wg_reading_value(gpu, rows[i].reading, rows[i].label)
                           : wg_sum_since_load(gpu, rows[i].reading, rows[i].label, NULL);

        if (!isnan(count))
            counts = wg_json_with(counts, rows[i].key, wg_json_new_number(count));
    }
    return counts;
}

/* A count that can no longer be read keeps its last value. */
static void revise(const struct recording *recording, json_t *incident, const char *summary)
{
    json_t *counts = json_copy(json_object_get(incident, "counts"));
    json_auto_t *current = counts_of(recording->gpu);

    json_object_update(counts, current);
    wg_incident_set(recording->board, incident, "counts", counts);
    wg_incident_set(recording->board, incident, "summary", json_string(summary));
}

/* Lines are only ever added, because the first ones say the most. */
static void add_log_lines(const struct recording *recording, json_t *incident, bool from_the_boot)
{
    const struct wg_gpu_log *log = &recording->gpu->log;
    json_t *entries = json_object_get(incident, "log");
    double start = wg_json_number(incident, "start_timestamp_seconds");
    const json_t *newest = json_array_get(entries, json_array_size(entries) - 1);
    double last = newest ? wg_json_number(newest, "timestamp_seconds") : 0;

    for (size_t i = 0; i < log->line_count && json_array_size(entries) < MOST_LOG_LINES; i++) {
        double time = wg_timestamp(log->lines[i].wall_ns);

        if (time > last && time <= start + LOG_SECONDS &&
            (from_the_boot || time >= start - LOG_SECONDS)) {
            json_array_append_new(entries, json_pack("{sf ss}", "timestamp_seconds", time,
                                                     "message", log->lines[i].text));
            recording->board->changed = true;
        }
    }
}

static json_t *begin(const struct recording *recording, const struct wg_finding_row *row,
                     uint64_t start_wall_ns, enum wg_blame blame)
{
    const struct wg_gpu *gpu = recording->gpu;
    const struct wg_board_history *history = recording->history;
    bool board_has_id = wg_board_has_id(recording->board->json);
    json_t *incident =
        json_pack("{ss ss ss ss sf ss so sb}", "finding", row->name, "level",
                  wg_level_names[row->level], "gpu", gpu->record.pci, "summary", "",
                  "start_timestamp_seconds", wg_timestamp(start_wall_ns), "boot_id",
                  history->boot_id, "kernel", wg_json_new_text(history->kernel), "identified",
                  gpu->identity.serial[0] || gpu->identity.unique_id[0] || !board_has_id);

    return wg_incident_add(recording->boards, recording->board, incident, blame);
}

static enum wg_blame blame_for(const struct wg_finding_row *row)
{
    switch (row - wg_finding_rows) {
    case WG_FINDING_ecc_uncorrectable:
    case WG_FINDING_pages_failed:
        return WG_BLAME_BOARD;

    /* An operator's work on the driver raises these too, and each probe repeats the last. */
    case WG_FINDING_gpu_removed:
    case WG_FINDING_gpu_unbound:
    case WG_FINDING_partitions_missing:
    case WG_FINDING_bad_page_limit:
        return WG_BLAME_NONE;
    default:
        return WG_BLAME_IF_ALONE;
    }
}

/* Resets are recorded one by one, and the other two only sum the incidents up. */
static bool makes_incidents(const struct wg_finding_row *row)
{
    ptrdiff_t id = row - wg_finding_rows;

    return row->subject == WG_SUBJECT_HARDWARE && row->level != WG_LEVEL_INFO &&
           id != WG_FINDING_gpu_reset && id != WG_FINDING_repeat_failure &&
           id != WG_FINDING_repeated_resets;
}

static bool is_dated(const struct wg_finding *finding)
{
    return finding->since_ns < finding->first_held_ns;
}

/* A fault that is found after a restart continues the earlier incident, unless it began later. */
static bool continues(const struct wg_finding *finding, const json_t *incident)
{
    const json_t *end = json_object_get(incident, "end_timestamp_seconds");
    double pause = wg_seconds(finding->since_wall_ns) - json_number_value(end);

    if (json_is_null(end) || (!is_dated(finding) && finding->present_at_start))
        return true;
    return finding->row->level == WG_LEVEL_CRITICAL ? is_dated(finding) && pause < 0
                                                    : pause < WARNING_PAUSE_SECONDS;
}

static void record_finding(const struct recording *recording, const struct wg_finding *finding)
{
    json_t *incident =
        wg_incident_latest(recording->board, finding->row->name, recording->history->boot_id);
    bool is_new = !incident || !continues(finding, incident);

    if (is_new)
        incident = begin(recording, finding->row, finding->since_wall_ns, blame_for(finding->row));
    if (!incident)
        return;

    wg_incident_set(recording->board, incident, "end_timestamp_seconds", json_null());
    if (is_new || recording->revises)
        revise(recording, incident, finding->summary);
    add_log_lines(recording, incident, finding->present_at_start && !is_dated(finding));
}

/* The jobs of a reset from before the start are unknown, and may all have been the same one. */
static json_t *workloads_at_reset(const struct recording *recording, uint64_t age_ns)
{
    const struct wg_model *model = recording->model;
    json_t *names = json_array();

    if (age_ns > RESET_DELAY_NS || !model->processes_known)
        return wg_json_plus(names, json_sprintf("unknown on %s", recording->gpu->record.pci));

    WG_EACH(const struct wg_partition_workload *, pair,
            &model->served[WG_ENTITY_PARTITION_WORKLOAD]) {
        const struct wg_workload *workload = pair->workload;

        if (pair->partition->gpu == recording->gpu &&
            json_array_size(names) < WG_MOST_EVENT_WORKLOADS &&
            model->now_ns - pair->occupied_ns <= age_ns + RESET_DELAY_NS)
            names = wg_json_plus(
                names, json_sprintf("%s/%s", wg_workload_kind_names[workload->kind], workload->id));
    }
    return names;
}

static void record_reset(const struct recording *recording)
{
    const struct wg_model *model = recording->model;
    const struct wg_gpu *gpu = recording->gpu;
    uint64_t start_wall_ns = gpu->log.state.reset_wall_ns;
    uint64_t probed_wall_ns = model->wall_ns - (model->now_ns - gpu->lifecycle.reset_ns);

    /* Without a kernel log, and on a Gaudi, only the sampler's own probe sees a reset. */
    bool is_logged = start_wall_ns != 0 && (gpu->lifecycle.reset_ns == 0 ||
                                            probed_wall_ns < start_wall_ns + RESET_DELAY_NS);
    if (!is_logged && gpu->lifecycle.reset_ns == 0)
        return;
    start_wall_ns = is_logged ? start_wall_ns : probed_wall_ns;

    uint64_t age_ns = model->wall_ns - WG_MIN(start_wall_ns, model->wall_ns);
    double uptime_seconds = wg_seconds(model->now_ns) - wg_seconds(age_ns);
    json_t *incident = wg_incident_of_reset(recording->board, recording->history->boot_id,
                                            wg_seconds(start_wall_ns), uptime_seconds);

    if (!incident) {
        char summary[WG_SUMMARY_SIZE];

        incident =
            begin(recording, &wg_finding_rows[WG_FINDING_gpu_reset], start_wall_ns, WG_BLAME_NONE);
        if (!incident)
            return;
        wg_text_format(summary, sizeof(summary), "%s was reset", gpu->record.pci);
        revise(recording, incident, summary);
        json_object_set_new(incident, "uptime_seconds", json_real(round(uptime_seconds)));
        json_object_set_new(incident, "workloads", workloads_at_reset(recording, age_ns));
    }
    if (is_logged) {
        enum wg_reset_origin origin = gpu->log.state.reset_origin;

        wg_incident_set(recording->board, incident, "is_origin",
                        json_boolean(origin != WG_RESET_OF_HIVE));
        wg_incident_set(recording->board, incident, "by_root",
                        json_boolean(origin == WG_RESET_BY_ROOT));
    }
    add_log_lines(recording, incident, false);
}

/* This is the GPU's health, as it would be without repeat_failure. */
static bool is_seen_well(const struct wg_gpu *gpu, const struct wg_findings *findings)
{
    WG_EACH(const struct wg_finding *, finding, &findings->raised)
        if (finding->place.gpu == gpu && finding->row->level == WG_LEVEL_CRITICAL &&
            finding->row != &wg_finding_rows[WG_FINDING_repeat_failure])
            return false;
    return findings->health[gpu->record.gpu].is_judged;
}

/* Returns whether any incident stays open. */
static bool end_incidents(const struct recording *recording, const struct wg_findings *findings)
{
    const char *boot_id = recording->history->boot_id;
    bool is_well = is_seen_well(recording->gpu, findings), any_open = false;

    for (const struct wg_finding_row *row = wg_finding_rows;
         row < wg_finding_rows + WG_FINDING_COUNT; row++) {
        json_t *incident =
            makes_incidents(row) ? wg_incident_latest(recording->board, row->name, boot_id) : NULL;

        if (!incident || !wg_incident_is_open(incident, boot_id))
            continue;
        if (!is_well ||
            wg_finding_at(&findings->all, row, &(struct wg_place){ recording->gpu }, NULL))
            any_open = true;
        else
            wg_incident_set(recording->board, incident, "end_timestamp_seconds",
                            json_real(wg_timestamp(recording->model->wall_ns)));
    }
    return any_open;
}

void wg_record_incidents(struct wg_findings *findings, const struct wg_gpu *gpu)
{
    struct wg_board_history *history = &findings->history;
    const struct wg_model *model = findings->model;
    struct wg_gpu_history *own = &history->gpus[gpu->record.gpu];
    struct wg_boards *boards = wg_store_boards(history->store);
    const struct recording recording = {
        .history = history,
        .model = model,
        .gpu = gpu,
        .boards = boards,
        .board = wg_boards_at(boards, gpu->record.pci),
        .revises = model->now_ns - own->revised_ns >= REVISION_NS,
    };

    if (!own->is_identified || !recording.board)
        return;
    if (recording.revises)
        own->revised_ns = model->now_ns;

    record_reset(&recording);
    WG_EACH(const struct wg_finding *, finding, &findings->raised) {
        if (finding->place.gpu == gpu && makes_incidents(finding->row)) {
            record_finding(&recording, finding);
            own->has_open_incidents = true;
        }
    }
    if (own->has_open_incidents)
        own->has_open_incidents = end_incidents(&recording, findings);
}
