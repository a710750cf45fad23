/* The table of GPUs, with a row for each GPU or for each partition. */
#include <errno.h>

#include "cli/clients/top/rows.h"
#include "wavegauge/text.h"

enum {
    PLACE,
    MODEL,
    JOB,
    USER,
    LOAD,
    METER,
    WAVES,
    QUEUES,
    VRAM,
    GTT,
    POWER,
    HEAT,
    CLOCK,
    MEMORY_CLOCK,
    FAN,
    PCIE,
    THROTTLE,
    STATE,
    COLUMN_COUNT,
};

const struct wg_column wg_top_gpu_columns[COLUMN_COUNT + 1] = {
    [PLACE] = { "GPU", WG_COLUMN_RANKED },
    [MODEL] = { "MODEL", WG_COLUMN_TEXT, 12, .rank = 8 },
    [JOB] = { "JOB", WG_COLUMN_TEXT, 8 },
    [USER] = { "USER", WG_COLUMN_TEXT, 5 },
    [LOAD] = { "LOAD", WG_COLUMN_NUMBER, .largest_first = true },
    [METER] = { "", WG_COLUMN_METER, .rank = 2 },
    [WAVES] = { "WAVES", WG_COLUMN_NUMBER, .largest_first = true },
    [QUEUES] = { "QUEUES", WG_COLUMN_NUMBER, .largest_first = true },
    [VRAM] = { "VRAM", WG_COLUMN_NUMBER, .largest_first = true },
    [GTT] = { "GTT", WG_COLUMN_NUMBER, .largest_first = true, .rank = 9 },
    [POWER] = { "POWER", WG_COLUMN_NUMBER, .largest_first = true },
    [HEAT] = { "HEAT", WG_COLUMN_NUMBER, .largest_first = true },
    [CLOCK] = { "CLOCK", WG_COLUMN_NUMBER, .largest_first = true, .rank = 1 },
    [MEMORY_CLOCK] = { "MCLK", WG_COLUMN_NUMBER, .largest_first = true, .rank = 7 },
    [FAN] = { "FAN", WG_COLUMN_NUMBER, .largest_first = true, .rank = 4 },
    [PCIE] = { "PCIE", WG_COLUMN_NUMBER, .rank = 6 },
    [THROTTLE] = { "THROTTLE", WG_COLUMN_RANKED, 8, .largest_first = true, .rank = 3 },
    [STATE] = { "STATE", WG_COLUMN_RANKED, 14, .largest_first = true },
};

/* What the workloads on one GPU or partition add up to. */
struct occupants {
    const json_t *largest; /* the one with the most queues, or NULL */
    size_t count;
    double vram_bytes;
    struct wg_cell gravest_state;
};

static const json_t *on_gpu(const json_t *groups, const struct wg_row *row)
{
    return json_object_get(groups, wg_json_text(row->subject, "gpu", "?"));
}

/* A workload that was only given the partition ranks below any that has a process there. */
static double count_queues(const json_t *workload)
{
    return fmax(wg_json_inner_number(workload, "queues", "compute"), -1);
}

static void find_occupants(const struct wg_row *row, const struct wg_top_snapshot *snapshot,
                           struct occupants *ret)
{
    json_auto_t *distinct = json_object(); /* A workload is listed once for each partition. */

    *ret = (struct occupants){ .gravest_state.number = -1 };
    WG_EACH_JSON(workload, on_gpu(snapshot->workloads_by_gpu, row)) {
        if (!wg_top_is_in_partition(workload, row->part))
            continue;

        /* The API keeps a workload for a while after it has ended. */
        bool has_no_process = wg_json_number(workload, "processes") == 0;
        if (has_no_process && wg_json_number(workload, "allocated") != 1)
            continue;

        char key[512];
        wg_text_format(key, sizeof(key), "%s/%s", wg_json_text(workload, "workload_kind", ""),
                       wg_json_text(workload, "workload_id", ""));
        json_object_set_new_nocheck(distinct, key, json_null());

        struct wg_cell state = { 0 };
        wg_top_set_state(&state, workload);
        if (state.number > ret->gravest_state.number)
            ret->gravest_state = state;
        ret->vram_bytes += has_no_process ? 0 : wg_json_number(workload, "vram_bytes");
        if (!ret->largest || count_queues(workload) > count_queues(ret->largest))
            ret->largest = workload;
    }
    ret->count = json_object_size(distinct);
}

static void set_owner(struct wg_row *row, const struct occupants *occupants, bool is_free)
{
    struct wg_cell name = { 0 };

    if (!occupants->largest) {
        (is_free ? wg_top_set_none : wg_top_set_unknown)(&row->cells[JOB]);
        row->cells[USER] = row->cells[JOB];
        return;
    }

    /* The count goes in front, where it is never cut off. */
    wg_top_set_job(&name, occupants->largest);
    row->cells[JOB] = name;
    if (occupants->count > 1)
        wg_cell_set(&row->cells[JOB], NAN, "(%zu) %s", occupants->count, name.text);
    wg_top_set_text(&row->cells[USER], wg_json_text(occupants->largest, "user", NULL));
}

/* A finding about the whole node marks a GPU only if it leaves nothing known about any. */
static const json_t *find_worst_finding(const struct wg_row *row,
                                        const struct wg_top_snapshot *snapshot)
{
    const json_t *worst = NULL;

    WG_EACH_JSON(finding, json_object_get(snapshot->findings_by_gpu, "")) {
        if (!worst && wg_node_verdict_of_finding(finding) == WG_NODE_UNKNOWN &&
            wg_top_finding_is_news(snapshot, finding))
            worst = finding;
    }
    WG_EACH_JSON(finding, on_gpu(snapshot->findings_by_gpu, row)) {
        if ((isnan(wg_json_number(finding, "gpu_partition")) ||
             wg_top_is_in_partition(finding, row->part)) &&
            wg_top_finding_is_news(snapshot, finding) &&
            wg_top_finding_rank(finding) > wg_top_finding_rank(worst))
            worst = finding;
    }
    return worst;
}

/* A hung GPU is "active" too, so the driver's word is used only where no workload could hang. */
static void set_state(struct wg_row *row, const struct wg_top_snapshot *snapshot,
                      const struct occupants *occupants, bool are_processes_known)
{
    const char *driver_state = wg_json_text(row->subject, "state", "?");
    const json_t *finding = find_worst_finding(row, snapshot);
    bool is_active = strcmp(driver_state, "active") == 0;

    if (finding)
        wg_top_set_finding(&row->cells[STATE], finding);
    else if (is_active && occupants->largest)
        row->cells[STATE] = occupants->gravest_state;
    else if (is_active && !are_processes_known)
        wg_top_set_state(&row->cells[STATE], NULL);
    else
        wg_cell_set(&row->cells[STATE], -1, "%s", driver_state);
}

static void set_load(struct wg_row *row)
{
    double load = wg_top_busy_ratio(row->subject, row->part);

    wg_top_set_number(&row->cells[LOAD], 100 * load, NAN, "%");
    row->cells[METER] =
        (struct wg_cell){ .number = load, .style = WG_STYLE_ACCENT, .is_blank = isnan(load) };
}

static void set_pool(struct wg_cell *cell, const json_t *gpu, const char *pool)
{
    wg_top_set_bytes(cell, wg_json_inner_number(gpu, "memory_used_bytes", pool),
                     wg_json_inner_number(gpu, "memory_size_bytes", pool));
}

static void set_sensors(struct wg_row *row)
{
    const json_t *gpu = row->subject;
    struct wg_cell *cells = row->cells;
    const char *sensor;
    char text[96];

    wg_top_set_number(&cells[POWER], wg_json_number(gpu, "power_watts"),
                      wg_json_number(gpu, "power_cap_watts"), "W");
    wg_top_set_number(&cells[HEAT], wg_top_hottest_celsius(gpu, &sensor), NAN, "C");
    wg_top_set_number(&cells[CLOCK], wg_json_inner_number(gpu, "clock_hertz", "graphics") / 1e6,
                      NAN, "MHz");
    wg_top_set_number(&cells[MEMORY_CLOCK],
                      wg_json_inner_number(gpu, "clock_hertz", "memory") / 1e6, NAN, "MHz");
    wg_top_set_number(&cells[FAN], wg_json_number(gpu, "fan_rpm"), NAN, "rpm");

    double rate = wg_json_number(gpu, "pcie_transfers_per_second");
    double lanes = wg_json_number(gpu, "pcie_lanes");
    if (wg_top_describe_link(rate, lanes, text, sizeof(text)))
        wg_cell_set(&cells[PCIE], rate * lanes, "%s", text);
    else
        wg_top_set_unknown(&cells[PCIE]);

    if (!wg_top_describe_throttling(gpu, text, sizeof(text)))
        wg_top_set_unknown(&cells[THROTTLE]);
    else if (text[0])
        wg_cell_set(&cells[THROTTLE], 1, "%s", text);
    else
        wg_top_set_none(&cells[THROTTLE]);

    /* These belong to the whole GPU, so they are dimmed where later partitions repeat them. */
    for (size_t column = GTT; row->part > 0 && column <= THROTTLE; column++)
        cells[column].style = WG_STYLE_FAINT;
}

static void fill_row(struct wg_row *row, const struct wg_top_snapshot *snapshot, size_t gpu_index)
{
    const json_t *gpu = row->subject;
    struct wg_cell *cells = row->cells;
    struct occupants occupants;

    find_occupants(row, snapshot, &occupants);
    bool are_known = !wg_top_why_processes_unknown(snapshot);
    bool is_free = are_known && wg_top_sum(gpu, row->part, "processes", NULL) == 0;

    wg_top_set_place(&cells[PLACE], row, gpu_index);
    wg_top_set_text(&cells[MODEL],
                    wg_json_text(gpu, "model", wg_json_text(gpu, "architecture", NULL)));
    set_owner(row, &occupants, is_free);
    set_load(row);
    wg_top_set_number(&cells[WAVES], wg_top_sum(gpu, row->part, "waves_in_flight", NULL), NAN, "");
    wg_top_set_number(&cells[QUEUES], wg_top_sum(gpu, row->part, "queues", "compute"),
                      wg_top_sum(gpu, row->part, "queue_slots", "compute"), "");

    if (isnan(row->part))
        set_pool(&cells[VRAM], gpu, "vram");
    else if (is_free || (are_known && occupants.largest))
        wg_top_set_bytes(&cells[VRAM], occupants.vram_bytes, NAN);
    else
        wg_top_set_unknown(&cells[VRAM]);
    set_pool(&cells[GTT], gpu, "gtt");
    cells[GTT].is_essential = wg_top_gtt_matters(gpu);

    set_sensors(row);
    set_state(row, snapshot, &occupants, are_known);
}

static bool any_matches(const json_t *groups, const struct wg_row *row, const char *filter)
{
    WG_EACH_JSON(each, on_gpu(groups, row)) {
        if (wg_top_is_in_partition(each, row->part) && wg_top_names_match(each, filter))
            return true;
    }
    return false;
}

int wg_top_list_gpus(const struct wg_top_snapshot *snapshot, bool by_partition, const char *filter,
                     struct wg_table *table)
{
    table->count = 0;
    WG_EACH_JSON(gpu, snapshot->gpus) {
        const json_t *partitions = json_object_get(gpu, "partitions");
        bool is_split = by_partition && json_array_size(partitions) > 1;

        for (size_t i = 0; i < (is_split ? json_array_size(partitions) : 1); i++) {
            struct wg_row *row = wg_table_add_row(table);

            if (!row)
                return -ENOMEM;
            row->subject = gpu;
            row->part =
                is_split ? wg_json_number(json_array_get(partitions, i), "gpu_partition") : NAN;
            fill_row(row, snapshot, gpu_at);

            if (!wg_top_row_matches(table, row, filter) &&
                !any_matches(snapshot->workloads_by_gpu, row, filter) &&
                !any_matches(snapshot->processes_by_gpu, row, filter))
                table->count--;
        }
    }
    return 0;
}
