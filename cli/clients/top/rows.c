#include "cli/clients/top/rows.h"

#include <errno.h>

#include "cli/clients/verdict.h"
#include "wavegauge/text.h"

#define MIB (1024.0 * 1024)
#define GIB (1024 * MIB)

enum {
    GPU_PLACE,
    GPU_JOB,
    GPU_USER,
    GPU_LOAD,
    GPU_METER,
    GPU_WAVES,
    GPU_QUEUES,
    GPU_VRAM,
    GPU_POWER,
    GPU_HEAT,
    GPU_STATE,
    GPU_COLUMNS,
};

enum {
    PROCESS_PID,
    PROCESS_PLACE,
    PROCESS_JOB,
    PROCESS_USER,
    PROCESS_WAVES,
    PROCESS_QUEUES,
    PROCESS_BACKLOG,
    PROCESS_VRAM,
    PROCESS_COMMAND,
    PROCESS_STATE,
    PROCESS_COLUMNS,
};

const struct wg_column wg_top_gpu_columns[GPU_COLUMNS + 1] = {
    [GPU_PLACE] = { "GPU", WG_COLUMN_RANKED },
    [GPU_JOB] = { "JOB", WG_COLUMN_TEXT, 8 },
    [GPU_USER] = { "USER", WG_COLUMN_TEXT, 5 },
    [GPU_LOAD] = { "LOAD", WG_COLUMN_NUMBER, .largest_first = true },
    [GPU_METER] = { "", WG_COLUMN_METER },
    [GPU_WAVES] = { "WAVES", WG_COLUMN_NUMBER, .largest_first = true },
    [GPU_QUEUES] = { "QUEUES", WG_COLUMN_NUMBER, .largest_first = true },
    [GPU_VRAM] = { "VRAM", WG_COLUMN_NUMBER, .largest_first = true },
    [GPU_POWER] = { "POWER", WG_COLUMN_NUMBER, .largest_first = true },
    [GPU_HEAT] = { "HEAT", WG_COLUMN_NUMBER, .largest_first = true },
    [GPU_STATE] = { "STATE", WG_COLUMN_RANKED, 14, .largest_first = true },
};

const struct wg_column wg_top_process_columns[PROCESS_COLUMNS + 1] = {
    [PROCESS_PID] = { "PID", WG_COLUMN_NUMBER },
    [PROCESS_PLACE] = { "GPU", WG_COLUMN_RANKED },
    [PROCESS_JOB] = { "JOB", WG_COLUMN_TEXT, 8 },
    [PROCESS_USER] = { "USER", WG_COLUMN_TEXT, 5 },
    [PROCESS_WAVES] = { "WAVES", WG_COLUMN_NUMBER, .largest_first = true },
    [PROCESS_QUEUES] = { "QUEUES", WG_COLUMN_NUMBER, .largest_first = true },
    [PROCESS_BACKLOG] = { "BACKLOG", WG_COLUMN_NUMBER, .largest_first = true },
    [PROCESS_VRAM] = { "VRAM", WG_COLUMN_NUMBER, .largest_first = true },
    [PROCESS_COMMAND] = { "COMMAND", WG_COLUMN_TEXT, 7 },
    [PROCESS_STATE] = { "STATE", WG_COLUMN_RANKED, 7, .largest_first = true },
};

/* Visits the elements of the array under `key`. */
#define FOR_EACH(element, object, key)                                                             \
    for (size_t element##_index = 0;                                                               \
         ((element) = json_array_get(json_object_get(object, key), element##_index));              \
         element##_index++)

static bool is_in_part(const json_t *object, double part)
{
    return isnan(part) || wg_json_number(object, "gpu_partition") == part;
}

static bool is_on(const json_t *object, const struct wg_row *row)
{
    return wg_json_is(object, "gpu", wg_json_text(row->subject, "gpu", "")) &&
           is_in_part(object, row->part);
}

static bool is_same_workload(const json_t *a, const json_t *b)
{
    return wg_json_is(a, "workload_id", wg_json_text(b, "workload_id", "")) &&
           wg_json_is(a, "workload_kind", wg_json_text(b, "workload_kind", ""));
}

static size_t count_partitions(const json_t *gpu)
{
    return json_array_size(json_object_get(gpu, "partitions"));
}

double wg_top_sum(const json_t *gpu, double part, const char *key, const char *label)
{
    const json_t *partition;
    double sum = 0;
    bool any = false;

    FOR_EACH(partition, gpu, "partitions")
    {
        if (is_in_part(partition, part)) {
            sum += label ? wg_json_inner_number(partition, key, label)
                         : wg_json_number(partition, key);
            any = true;
        }
    }
    return any ? sum : NAN;
}

size_t wg_top_count_places(const json_t *snapshot)
{
    const json_t *gpu;
    size_t count = 0;

    FOR_EACH(gpu, snapshot, "gpus")
    {
        count += WG_MAX(count_partitions(gpu), 1);
    }
    return count;
}

const char *wg_top_doubt_processes(const json_t *snapshot)
{
    const json_t *each;

    FOR_EACH(each, snapshot, "findings")
    {
        if (wg_node_verdict_of_finding(each) == WG_NODE_UNKNOWN && !wg_json_text(each, "gpu", NULL))
            return wg_json_text(each, "summary", "");
    }
    FOR_EACH(each, snapshot, "collectors")
    {
        if (wg_json_is(each, "collector", "process") &&
            (wg_json_number(each, "up") == 1 || wg_json_is(each, "status", "unsupported")))
            return NULL;
    }
    return "the collector 'process' is off or down";
}

enum wg_style wg_top_style_of(const json_t *finding)
{
    if (wg_json_is(finding, "level", "info"))
        return WG_STYLE_ACCENT;
    if (!wg_json_is(finding, "level", "critical"))
        return WG_STYLE_WARNING;
    return wg_json_is(finding, "subject", "monitoring") ? WG_STYLE_UNKNOWN : WG_STYLE_CRITICAL;
}

static void set_absent(struct wg_cell *cell, bool known_to_be_none)
{
    wg_cell_set(cell, NAN, known_to_be_none ? "-" : "?");
    cell->style = WG_STYLE_FAINT;
}

static void set_text(struct wg_cell *cell, const char *text)
{
    if (text)
        wg_cell_set(cell, NAN, "%s", text);
    else
        set_absent(cell, false);
}

static void set_number(struct wg_cell *cell, double number, const char *unit)
{
    if (isnan(number))
        set_absent(cell, false);
    else
        wg_cell_set(cell, number, "%.0f%s", number, unit);
}

/* `size` may be NAN. */
static void set_bytes(struct wg_cell *cell, double used, double size)
{
    int decimals = used < 9.95 * GIB;

    if (isnan(used))
        set_absent(cell, false);
    else if (!isnan(size))
        wg_cell_set(cell, used, "%.*f/%.*fG", decimals, used / GIB, size < 9.95 * GIB, size / GIB);
    else if (used < 1000 * MIB)
        wg_cell_set(cell, used, "%.0fM", used / MIB);
    else
        wg_cell_set(cell, used, "%.*fG", decimals, used / GIB);
}

/* As lspci does, it leaves out the first PCI domain. */
static void set_place(struct wg_cell *cell, const struct wg_row *row, size_t gpu_index)
{
    struct wg_span address = wg_span_of(wg_json_text(row->subject, "gpu", "?"));
    double order = (double)gpu_index * WG_MAX_PARTITIONS;

    wg_span_skip(&address, "0000:");
    if (isnan(row->part))
        wg_cell_set(cell, order, "%s", address.data);
    else
        wg_cell_set(cell, order + row->part, "%s/%.0f", address.data, row->part);
}

/* What its owner would call it. */
static void set_job(struct wg_cell *cell, const json_t *workload)
{
    const char *id = wg_json_text(workload, "workload_id", NULL);

    if (id && wg_json_is(workload, "workload_kind", "user"))
        wg_cell_set(cell, NAN, "uid %s", id);
    else if (id && wg_json_is(workload, "workload_kind", "container"))
        wg_cell_set(cell, NAN, "%.12s", id);
    else
        set_text(cell, wg_json_text(workload, "pod_name", id));
}

static void set_finding(struct wg_cell *cell, const json_t *finding)
{
    static const double ranks[WG_STYLE_COUNT] = {
        [WG_STYLE_ACCENT] = 1,
        [WG_STYLE_WARNING] = 2,
        [WG_STYLE_UNKNOWN] = 3,
        [WG_STYLE_CRITICAL] = 4,
    };
    enum wg_style style = wg_top_style_of(finding);

    if (ranks[style] <= cell->number)
        return;

    wg_cell_set(cell, ranks[style], "%s", wg_json_text(finding, "finding", ""));
    cell->style = style;
    for (char *at = cell->text; (at = strchr(at, '_'));)
        *at = ' ';
}

static bool concerns(const json_t *finding, const struct wg_row *row)
{
    return wg_json_is(finding, "gpu", wg_json_text(row->subject, "gpu", "")) &&
           (isnan(wg_json_number(finding, "gpu_partition")) || is_in_part(finding, row->part));
}

/* The worst finding, or else the driver's state. It never says that all is well. */
static void set_gpu_state(struct wg_row *row, const json_t *snapshot)
{
    struct wg_cell *cell = &row->cells[GPU_STATE];
    const json_t *finding;
    bool hides_hangs = false;

    wg_cell_set(cell, 0, "%s", wg_json_text(row->subject, "state", "?"));
    FOR_EACH(finding, snapshot, "findings")
    {
        bool is_remark =
            wg_json_is(finding, "subject", "monitoring") && wg_json_is(finding, "level", "info");
        bool blinds_all = wg_node_verdict_of_finding(finding) == WG_NODE_UNKNOWN &&
                          !wg_json_text(finding, "gpu", NULL);

        if (blinds_all || (concerns(finding, row) && !is_remark))
            set_finding(cell, finding);
        hides_hangs |= concerns(finding, row) && wg_json_is(finding, "finding", "hangs_unseen");
    }

    /* A hung GPU is active too. */
    if (hides_hangs && strcmp(cell->text, "active") == 0)
        wg_cell_set(cell, 0, "hangs unseen");
}

/* A workload is listed once for each partition, but counts once. */
static void add_to_set(json_t *set, const json_t *workload)
{
    char key[512];

    wg_text_format(key, sizeof(key), "%s/%s", wg_json_text(workload, "workload_kind", ""),
                   wg_json_text(workload, "workload_id", ""));
    json_object_set_new_nocheck(set, key, json_null());
}

/* One that has only been given the place comes after any that has a process there. */
static double count_queues(const json_t *workload)
{
    return fmax(wg_json_inner_number(workload, "queues", "compute"), -1);
}

/* Names the workload with the most queues, and counts the others. Returns the VRAM of all. */
static double set_owners(struct wg_row *row, const json_t *snapshot)
{
    bool are_known = !wg_top_doubt_processes(snapshot);
    const json_t *largest = NULL;
    const json_t *workload;
    json_auto_t *owners = json_object();
    double vram_bytes = are_known ? 0 : NAN;

    FOR_EACH(workload, snapshot, "workloads")
    {
        bool has_no_process = wg_json_number(workload, "processes") == 0;

        /* The API keeps a workload for a while after it has ended. */
        if (!is_on(workload, row) || (has_no_process && wg_json_number(workload, "allocated") != 1))
            continue;
        add_to_set(owners, workload);
        vram_bytes += has_no_process ? 0 : wg_json_number(workload, "vram_bytes");
        if (!largest || count_queues(workload) > count_queues(largest))
            largest = workload;
    }

    if (!largest) {
        bool is_free = are_known && wg_top_sum(row->subject, row->part, "processes", NULL) == 0;

        set_absent(&row->cells[GPU_JOB], is_free);
        set_absent(&row->cells[GPU_USER], is_free);
        return is_free ? 0 : NAN;
    }

    struct wg_cell name = { 0 };
    size_t count = json_object_size(owners);
    set_job(&name, largest);
    row->cells[GPU_JOB] = name;
    if (count > 1) /* in front, where it is never cut off */
        wg_cell_set(&row->cells[GPU_JOB], NAN, "(%zu) %s", count, name.text);
    set_text(&row->cells[GPU_USER], wg_json_text(largest, "user", NULL));
    return vram_bytes;
}

static double load_of(const struct wg_row *row)
{
    char index[16];

    if (isnan(row->part))
        return wg_json_number(row->subject, "busy_ratio");
    wg_text_format(index, sizeof(index), "%.0f", row->part);
    return wg_json_inner_number(row->subject, "partition_busy_ratio", index);
}

static double hottest_of(const json_t *gpu)
{
    json_t *sensors = json_object_get(gpu, "temperature_celsius");
    double hottest = NAN;

    for (void *at = json_object_iter(sensors); at; at = json_object_iter_next(sensors, at))
        hottest = fmax(hottest, wg_json_number(sensors, json_object_iter_key(at)));
    return hottest;
}

static void set_queues(struct wg_row *row)
{
    double queues = wg_top_sum(row->subject, row->part, "queues", "compute");
    double slots = wg_top_sum(row->subject, row->part, "queue_slots", "compute");

    if (isnan(queues) || isnan(slots))
        set_number(&row->cells[GPU_QUEUES], queues, "");
    else
        wg_cell_set(&row->cells[GPU_QUEUES], queues, "%.0f/%.0f", queues, slots);
}

static void fill_gpu_row(struct wg_row *row, const json_t *snapshot, size_t gpu_index)
{
    const json_t *gpu = row->subject;
    struct wg_cell *cells = row->cells;
    double workloads_vram_bytes = set_owners(row, snapshot);

    set_place(&cells[GPU_PLACE], row, gpu_index);
    set_number(&cells[GPU_LOAD], 100 * load_of(row), "%");
    cells[GPU_METER] = (struct wg_cell){ .number = load_of(row), .style = WG_STYLE_ACCENT };
    set_number(&cells[GPU_WAVES], wg_top_sum(gpu, row->part, "waves_in_flight", NULL), "");
    set_queues(row);
    if (isnan(row->part))
        set_bytes(&cells[GPU_VRAM], wg_json_inner_number(gpu, "memory_used_bytes", "vram"),
                  wg_json_inner_number(gpu, "memory_size_bytes", "vram"));
    else
        set_bytes(&cells[GPU_VRAM], workloads_vram_bytes, NAN);
    set_number(&cells[GPU_POWER], wg_json_number(gpu, "power_watts"), "W");
    set_number(&cells[GPU_HEAT], hottest_of(gpu), "C");
    set_gpu_state(row, snapshot);

    /* They are the whole GPU's. */
    if (row->part > 0)
        cells[GPU_POWER].style = cells[GPU_HEAT].style = WG_STYLE_FAINT;
}

static bool names_hold(const json_t *object, const char *filter)
{
    static const char *const keys[] = { "gpu",      "workload_id",   "user",     "comm",
                                        "pod_name", "pod_namespace", "job_name", "array_id",
                                        "alias",    "account" };
    char pid[32];

    for (size_t i = 0; object && i < WG_ARRAY_LEN(keys); i++) {
        if (strcasestr(wg_json_text(object, keys[i], ""), filter))
            return true;
    }
    wg_text_format(pid, sizeof(pid), "%.0f", wg_json_number(object, "pid"));
    return strcmp(pid, filter) == 0;
}

/* Not by its measurements, or a job's id would find whatever has that many waves. */
static bool words_hold(const struct wg_table *table, const struct wg_row *row, const char *filter)
{
    for (size_t i = 0; table->columns[i].title; i++) {
        if (table->columns[i].kind != WG_COLUMN_NUMBER && strcasestr(row->cells[i].text, filter))
            return true;
    }
    return names_hold(row->subject, filter);
}

static bool any_on_row_holds(const json_t *snapshot, const char *list, const struct wg_row *row,
                             const char *filter)
{
    const json_t *each;

    FOR_EACH(each, snapshot, list)
    {
        if (is_on(each, row) && names_hold(each, filter))
            return true;
    }
    return false;
}

int wg_top_list_gpus(const json_t *snapshot, bool by_partition, const char *filter,
                     struct wg_table *table)
{
    const json_t *gpu;

    table->count = 0;
    FOR_EACH(gpu, snapshot, "gpus")
    {
        bool split = by_partition && count_partitions(gpu) > 1;

        for (size_t i = 0; i < (split ? count_partitions(gpu) : 1); i++) {
            const json_t *partition = json_array_get(json_object_get(gpu, "partitions"), i);
            struct wg_row *row = wg_table_add_row(table);

            if (!row)
                return -ENOMEM;
            row->subject = gpu;
            row->part = split ? wg_json_number(partition, "gpu_partition") : NAN;
            fill_gpu_row(row, snapshot, gpu_index);

            if (!words_hold(table, row, filter) &&
                !any_on_row_holds(snapshot, "workloads", row, filter) &&
                !any_on_row_holds(snapshot, "processes", row, filter))
                table->count--;
        }
    }
    return 0;
}

/* Only a pod's workload has a name that its processes lack. */
static const json_t *named_owner_of(const json_t *process, const json_t *snapshot)
{
    const json_t *workload;

    if (!wg_json_is(process, "workload_kind", "pod"))
        return process;
    FOR_EACH(workload, snapshot, "workloads")
    {
        if (is_same_workload(workload, process))
            return workload;
    }
    return process;
}

/* A finding about a partition names its likeliest culprit first, and then bystanders. */
static void set_process_state(struct wg_row *row, const json_t *process, const json_t *snapshot)
{
    const json_t *finding;

    FOR_EACH(finding, snapshot, "findings")
    {
        if (wg_json_is(finding, "subject", "workload") && concerns(finding, row) &&
            is_same_workload(json_array_get(json_object_get(finding, "workloads"), 0), process))
            set_finding(&row->cells[PROCESS_STATE], finding);
    }
}

static void place_process(struct wg_row *row, const json_t *process, const json_t *snapshot)
{
    const json_t *gpu;

    row->part = NAN;
    FOR_EACH(gpu, snapshot, "gpus")
    {
        if (!wg_json_is(gpu, "gpu", wg_json_text(process, "gpu", "")))
            continue;
        row->subject = gpu;
        if (count_partitions(gpu) > 1)
            row->part = wg_json_number(process, "gpu_partition");
        set_place(&row->cells[PROCESS_PLACE], row, gpu_index);
    }
}

int wg_top_list_processes(const json_t *snapshot, const char *filter, struct wg_table *table)
{
    const json_t *process;

    table->count = 0;
    FOR_EACH(process, snapshot, "processes")
    {
        const json_t *owner = named_owner_of(process, snapshot);
        struct wg_row *row = wg_table_add_row(table);

        if (!row)
            return -ENOMEM;

        struct wg_cell *cells = row->cells;
        place_process(row, process, snapshot);
        set_number(&cells[PROCESS_PID], wg_json_number(process, "pid"), "");
        set_job(&cells[PROCESS_JOB], owner);
        set_text(&cells[PROCESS_USER], wg_json_text(process, "user", NULL));
        set_number(&cells[PROCESS_WAVES], wg_json_number(process, "waves_in_flight"), "");
        set_number(&cells[PROCESS_QUEUES], wg_json_inner_number(process, "queues", "compute"), "");
        set_number(&cells[PROCESS_BACKLOG], wg_json_number(process, "backlog_packets"), "");
        set_bytes(&cells[PROCESS_VRAM], wg_json_number(process, "vram_bytes"), NAN);
        set_text(&cells[PROCESS_COMMAND], wg_json_text(process, "comm", NULL));
        set_process_state(row, process, snapshot);

        if (!words_hold(table, row, filter) && !names_hold(process, filter) &&
            !names_hold(owner, filter))
            table->count--;
    }
    return 0;
}
