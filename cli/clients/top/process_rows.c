/* The table of processes, with a row for each process on each partition. */
#include <errno.h>

#include "cli/clients/top/rows.h"

enum {
    PID,
    PLACE,
    JOB,
    USER,
    TYPE,
    LOAD,
    METER,
    VIDEO,
    WAVES,
    QUEUES,
    BACKLOG,
    VRAM,
    GTT,
    CPU,
    RAM,
    COMMAND,
    STATE,
    FINDING,
    COLUMN_COUNT,
};

const struct wg_column wg_top_process_columns[COLUMN_COUNT + 1] = {
    [PID] = { "PID", WG_COLUMN_NUMBER },
    [PLACE] = { "GPU", WG_COLUMN_RANKED },
    [JOB] = { "JOB", WG_COLUMN_TEXT, 8 },
    [USER] = { "USER", WG_COLUMN_TEXT, 5 },
    [TYPE] = { "TYPE", WG_COLUMN_TEXT, .rank = 7 },
    [LOAD] = { "LOAD", WG_COLUMN_NUMBER, .largest_first = true },
    [METER] = { "", WG_COLUMN_METER, .rank = 9 },
    [VIDEO] = { "VIDEO", WG_COLUMN_NUMBER, .largest_first = true, .rank = 1 },
    [WAVES] = { "WAVES", WG_COLUMN_NUMBER, .largest_first = true },
    [QUEUES] = { "QUEUES", WG_COLUMN_NUMBER, .largest_first = true, .rank = 3 },
    [BACKLOG] = { "BACKLOG", WG_COLUMN_NUMBER, .largest_first = true, .rank = 2 },
    [VRAM] = { "VRAM", WG_COLUMN_NUMBER, .largest_first = true },
    [GTT] = { "GTT", WG_COLUMN_NUMBER, .largest_first = true, .rank = 4 },
    [CPU] = { "CPU", WG_COLUMN_NUMBER, .largest_first = true, .rank = 5 },
    [RAM] = { "RAM", WG_COLUMN_NUMBER, .largest_first = true, .rank = 6 },
    [COMMAND] = { "COMMAND", WG_COLUMN_TEXT, 7 },
    [STATE] = { "STATE", WG_COLUMN_RANKED, 7, .largest_first = true },
    [FINDING] = { "FINDING", WG_COLUMN_RANKED, 10, .largest_first = true, .rank = 8 },
};

static void set_place(struct wg_row *row, const json_t *process,
                      const struct wg_top_snapshot *snapshot)
{
    const char *address = wg_json_text(process, "gpu", "");

    row->part = NAN;
    WG_EACH_JSON(gpu, snapshot->gpus) {
        if (!wg_json_is(gpu, "gpu", address))
            continue;
        row->subject = gpu;
        if (json_array_size(json_object_get(gpu, "partitions")) > 1)
            row->part = wg_json_number(process, "gpu_partition");
        wg_top_set_place(&row->cells[PLACE], row, gpu_at);
        return;
    }
}

/* ROCm has queues of its own. Vulkan, OpenGL and video go through the kernel's engines. */
static const char *type_of(const json_t *process)
{
    const json_t *engines = json_object_get(process, "engine_seconds_total");
    bool has_queues = wg_json_inner_number(process, "queues", "compute") > 0;

    if (wg_json_number(engines, "gfx") > 0)
        return has_queues ? "both" : "graphics";
    if (has_queues || wg_json_number(engines, "compute") > 0)
        return "compute";
    if (wg_json_number(engines, "decode") > 0 || wg_json_number(engines, "encode") > 0)
        return "video";
    return NULL;
}

static void set_load(struct wg_cell *cells, struct wg_top_load load)
{
    if (load.is_estimate && !isnan(load.gpu_ratio))
        wg_cell_set(&cells[LOAD], 100 * load.gpu_ratio, "~%lld%%", llround(100 * load.gpu_ratio));
    else
        wg_top_set_number(&cells[LOAD], 100 * load.gpu_ratio, NAN, "%");
    cells[METER].number = load.gpu_ratio;
    cells[METER].style = WG_STYLE_ACCENT;
    cells[METER].is_blank = isnan(load.gpu_ratio);

    if (load.uses_no_video)
        wg_top_set_none(&cells[VIDEO]);
    else
        wg_top_set_number(&cells[VIDEO], 100 * load.video_ratio, NAN, "%");
    wg_top_set_number(&cells[CPU], 100 * load.cpu_ratio, NAN, "%");
    wg_top_set_bytes(&cells[RAM], load.resident_bytes, NAN);
}

static void fill_row(struct wg_row *row, const json_t *process, const json_t *workload,
                     const struct wg_top_snapshot *snapshot)
{
    const json_t *finding = wg_top_finding_of(snapshot, process);
    struct wg_cell *cells = row->cells;

    set_place(row, process, snapshot);
    wg_top_set_number(&cells[PID], wg_json_number(process, "pid"), NAN, "");
    wg_top_set_job(&cells[JOB], workload ? workload : process);
    wg_top_set_text(&cells[USER], wg_json_text(process, "user", NULL));
    wg_top_set_text(&cells[TYPE], type_of(process));
    wg_top_set_number(&cells[WAVES], wg_json_number(process, "waves_in_flight"), NAN, "");
    wg_top_set_number(&cells[QUEUES], wg_json_inner_number(process, "queues", "compute"), NAN, "");
    wg_top_set_number(&cells[BACKLOG], wg_json_number(process, "backlog_packets"), NAN, "");
    wg_top_set_bytes(&cells[VRAM], wg_json_number(process, "vram_bytes"), NAN);
    wg_top_set_bytes(&cells[GTT], wg_json_number(process, "gtt_bytes"), NAN);
    cells[GTT].is_essential = !cells[GTT].is_blank && wg_top_gtt_matters(row->subject);
    wg_top_set_text(&cells[COMMAND], wg_json_text(process, "comm", NULL));
    wg_top_set_state(&cells[STATE], workload);

    if (!finding) {
        wg_top_set_none(&cells[FINDING]);
        return;
    }

    /* The colour shows the finding where its column does not fit. */
    wg_top_set_finding(&cells[FINDING], finding);
    cells[JOB].style = cells[FINDING].style;
}

int wg_top_list_processes(const struct wg_top_snapshot *snapshot, const struct wg_top_rates *rates,
                          const char *filter, struct wg_table *table)
{
    table->count = 0;
    WG_EACH_JSON(process, snapshot->processes) {
        const json_t *workload = wg_top_workload_of(snapshot, process);
        struct wg_row *row = wg_table_add_row(table);

        if (!row)
            return -ENOMEM;
        fill_row(row, process, workload, snapshot);
        set_load(row->cells, wg_top_load_of(rates, process, row));

        if (filter[0] && !wg_top_row_matches(table, row, filter) &&
            !wg_top_names_match(process, filter) && !wg_top_names_match(workload, filter))
            table->count--;
    }
    return 0;
}

size_t wg_top_memory_column(const struct wg_top_snapshot *snapshot)
{
    double more_in_gtt = 0;

    WG_EACH_JSON(process, snapshot->processes)
        more_in_gtt += fmax(wg_json_number(process, "gtt_bytes"), 0) -
                       fmax(wg_json_number(process, "vram_bytes"), 0);
    return more_in_gtt > 0 ? GTT : VRAM;
}

uint32_t wg_top_pid_of(const struct wg_row *process_row)
{
    double pid = process_row->cells[PID].number;

    return pid > 0 && pid <= INT32_MAX ? (uint32_t)pid : 0;
}
