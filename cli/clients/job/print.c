#include "cli/clients/job/print.h"

#include "cli/clients/table.h"
#include "cli/clients/terminal_text.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define GIB (1 << 30)
#define JOULES_PER_WATT_HOUR 3600

/* A job with more has one row for all of them, and one for each odd one. */
#define MOST_ROWS 16

enum unit {
    DURATION,
    PERCENT,
    BYTES,
    COUNT,
    ENERGY
};
static const struct figure {
    const char *title, *key;
    enum unit unit;
    enum wg_total total;
} figures[] = {
    { "HELD", "allocated_seconds", DURATION, WG_MEAN },
    { "IDLE", "idle_seconds", DURATION, WG_MEAN },
    { "OCCUPANCY", "occupancy_mean_ratio", PERCENT, WG_MEAN },
    { "VRAM", "vram_peak_bytes", BYTES, WG_PEAK },
    { "QUEUES", "queues_peak", COUNT, WG_PEAK },
    { "ENERGY", "energy_joules", ENERGY, WG_SUM },
    { "OVERSUB", "oversubscribed_seconds", DURATION, WG_MEAN },
    { "EVICTED", "evicted_seconds", DURATION, WG_MEAN },
    { "STALLED", "stalled_seconds", DURATION, WG_MEAN },
    { "THROTTLED", "throttled_seconds", DURATION, WG_MEAN },
};

const char *wg_format_duration(double seconds, char ret[WG_DURATION_SIZE])
{
    double whole = round(seconds), minutes = floor(whole / 60), hours = floor(minutes / 60);

    if (!(whole >= 0))
        wg_text_copy(ret, WG_DURATION_SIZE, "-");
    else if (minutes < 1)
        wg_text_format(ret, WG_DURATION_SIZE, "%.0fs", whole);
    else if (hours < 1)
        wg_text_format(ret, WG_DURATION_SIZE, "%.0fm%02.0fs", minutes, fmod(whole, 60));
    else if (hours < 24)
        wg_text_format(ret, WG_DURATION_SIZE, "%.0fh%02.0fm", hours, fmod(minutes, 60));
    else
        wg_text_format(ret, WG_DURATION_SIZE, "%.0fd%02.0fh", floor(hours / 24), fmod(hours, 24));
    return ret;
}

static const char *format_time(double timestamp, char ret[WG_TIME_SIZE])
{
    return wg_format_time(timestamp, WG_TIME_LOCAL, "-", ret);
}

static void set_figure(struct wg_cell *cell, enum unit unit, double value)
{
    char duration[WG_DURATION_SIZE];
    double watt_hours = value / JOULES_PER_WATT_HOUR;

    if (isnan(value) || unit == DURATION)
        wg_cell_set(cell, value, "%s", wg_format_duration(value, duration));
    else if (unit == PERCENT)
        wg_cell_set(cell, value, "%.0f%%", 100 * value);
    else if (unit == BYTES)
        wg_cell_set(cell, value, "%.1f GiB", value / GIB);
    else if (unit == COUNT)
        wg_cell_set(cell, value, "%.0f", value);
    else if (watt_hours < 1000)
        wg_cell_set(cell, value, "%.1f Wh", watt_hours);
    else
        wg_cell_set(cell, value, "%.1f kWh", watt_hours / 1000);
}

static bool is_odd(const json_t *report, const json_t *gpu)
{
    const json_t *odd_ones = json_object_get(report, "odd_ones");
    const char *const keys[] = { "instance", "gpu", "gpu_partition" };

    for (size_t i = 0; i < WG_MIN(json_array_size(odd_ones), MOST_ROWS); i++) {
        bool same = true;

        for (size_t key = 0; key < WG_ARRAY_LEN(keys); key++)
            same &= json_equal(json_object_get(json_array_get(odd_ones, i), keys[key]),
                               json_object_get(gpu, keys[key])) == 1;
        if (same)
            return true;
    }
    return false;
}

static void add_gpu_row(struct wg_table *table, const json_t *gpu)
{
    const char *instance = wg_json_text(gpu, "instance", NULL);
    struct wg_row *row = wg_table_add_row(table);

    if (!row)
        return;
    wg_cell_set(&row->cells[0], NAN, "%.90s%s%s/%.0f", instance ? instance : "",
                instance ? " " : "", wg_json_text(gpu, "gpu", "?"),
                wg_json_number(gpu, "gpu_partition"));
    for (size_t i = 0; i < WG_ARRAY_LEN(figures); i++)
        set_figure(&row->cells[i + 1], figures[i].unit, wg_json_number(gpu, figures[i].key));
}

static void print_gpus(const json_t *report, struct wg_buffer *text)
{
    struct wg_column columns[WG_ARRAY_LEN(figures) + 2] = { { "GPU", WG_COLUMN_TEXT } };
    WG_CLEANUP(wg_table_free) struct wg_table table = { columns };
    const json_t *gpus = json_object_get(report, "gpus");
    size_t count = json_array_size(gpus);

    for (size_t i = 0; i < WG_ARRAY_LEN(figures); i++)
        columns[i + 1] = (struct wg_column){ figures[i].title, WG_COLUMN_NUMBER };
    for (size_t i = 0; i < count; i++)
        if (count <= MOST_ROWS || is_odd(report, json_array_get(gpus, i)))
            add_gpu_row(&table, json_array_get(gpus, i));

    struct wg_row *row = count > 1 ? wg_table_add_row(&table) : NULL;
    if (row) {
        wg_cell_set(&row->cells[0], NAN, "all %zu", count);
        for (size_t i = 0; i < WG_ARRAY_LEN(figures); i++)
            set_figure(&row->cells[i + 1], figures[i].unit,
                       wg_total_of(gpus, figures[i].key, figures[i].total));
    }
    wg_table_write(&table, text);
}

static void print_if_known(const json_t *report, const char *key, const char *before,
                           const char *after, struct wg_buffer *text)
{
    const char *value = wg_json_text(report, key, NULL);

    if (value)
        wg_buffer_printf(text, "%s%s%s", before, value, after);
}

static void print_heading(const json_t *report, struct wg_buffer *text)
{
    char start[WG_TIME_SIZE], end[WG_TIME_SIZE], duration[WG_DURATION_SIZE];
    double ended = wg_json_number(report, "end_timestamp_seconds");
    double nodes = wg_json_number(report, "nodes");

    print_if_known(report, "workload_kind", "", "", text);
    print_if_known(report, "workload_id", " ", "", text);
    print_if_known(report, "alias", " (", ")", text);
    print_if_known(report, "array_id", " (", ")", text);
    print_if_known(report, "job_name", " \"", "\"", text);
    if (wg_json_text(report, "pod_name", NULL))
        print_if_known(report, "pod_namespace", " ", "/", text);
    print_if_known(report, "pod_name", "", "", text);
    print_if_known(report, "user", " of ", "", text);
    if (nodes > 0)
        wg_buffer_printf(text, ", on %.0f node%s", nodes, nodes == 1 ? "" : "s");

    wg_buffer_printf(text, "\n%s to %s, %s",
                     format_time(wg_json_number(report, "start_timestamp_seconds"), start),
                     isnan(ended) ? "now" : format_time(ended, end),
                     wg_format_duration(wg_json_number(report, "duration_seconds"), duration));
}

static void print_findings(const json_t *findings, struct wg_buffer *text)
{
    WG_EACH_JSON(finding, findings) {
        const json_t *gpus = json_object_get(finding, "gpus");
        const char *first = json_string_value(json_array_get(gpus, 0));
        char duration[WG_DURATION_SIZE];

        wg_buffer_printf(text, "%s (%s, %s) for %s", wg_json_text(finding, "finding", ""),
                         wg_json_text(finding, "subject", ""), wg_json_text(finding, "level", ""),
                         wg_format_duration(wg_json_number(finding, "duration_seconds"), duration));
        if (first)
            wg_buffer_printf(text, " on %s", first);
        if (json_array_size(gpus) > 1)
            wg_buffer_printf(text, " and %zu more", json_array_size(gpus) - 1);
        print_if_known(finding, "advice", ". ", "", text);
        wg_buffer_printf(text, "\n");
    }
}

static void print_odd_ones(const json_t *report, struct wg_buffer *text)
{
    const json_t *odd_ones = json_object_get(report, "odd_ones");
    size_t count = json_array_size(odd_ones);

    print_if_known(report, "comparison", "", "\n", text);
    for (size_t i = 0; i < WG_MIN(count, MOST_ROWS); i++)
        print_if_known(json_array_get(odd_ones, i), "summary", "  ", "\n", text);
    if (count > MOST_ROWS)
        wg_buffer_printf(text, "  and %zu more, which --format=json lists\n", count - MOST_ROWS);
}

/* Several causes are easier to read as a list than in the summary's one line. */
static void print_causes(const json_t *report, struct wg_buffer *text)
{
    const json_t *causes = json_object_get(report, "causes");
    const json_t *not_watched = json_object_get(report, "not_watched");

    if (json_array_size(causes) <= 1) {
        print_if_known(report, "summary", "", "\n", text);
        return;
    }

    for (size_t i = 0; i < json_array_size(causes); i++)
        wg_buffer_printf(text, "%zu. %s: %s\n", i + 1,
                         wg_json_text(json_array_get(causes, i), "summary", ""),
                         wg_json_text(json_array_get(causes, i), "advice", ""));
    for (size_t i = 0; i < json_array_size(not_watched); i++)
        wg_buffer_printf(text, "%s%s%s", i == 0 ? "not watched: " : ", ",
                         json_string_value(json_array_get(not_watched, i)) ?: "?",
                         i + 1 == json_array_size(not_watched) ? "\n" : "");
}

static void print_pace(const json_t *gpus, struct wg_buffer *text)
{
    static const struct {
        const char *key, *unit;
        double scale;
    } parts[] = {
        { "packets_per_second", "packets/s", 1 },
        { "clock_mean_hertz", "MHz", 1e6 },
        { "power_mean_watts", "W", 1 },
    };
    size_t known = 0;

    for (size_t i = 0; i < WG_ARRAY_LEN(parts); i++) {
        double mean = wg_total_of(gpus, parts[i].key, WG_MEAN) / parts[i].scale;

        if (!isnan(mean))
            wg_buffer_printf(text, "%s%.0f %s", known++ == 0 ? "; mean pace of a GPU: " : ", ",
                             mean, parts[i].unit);
    }
}

static void print_differences(const json_t *other, struct wg_buffer *text)
{
    print_if_known(other, "summary", "\n", "\n", text);
    WG_EACH_JSON(difference, json_object_get(other, "differences"))
        print_if_known(difference, "summary", "  ", "\n", text);
}

void wg_print_report(const json_t *report, struct wg_buffer *text)
{
    const json_t *warnings = json_object_get(report, "warnings");

    print_heading(report, text);
    print_pace(json_object_get(report, "gpus"), text);
    wg_buffer_printf(text, "\n\n");
    print_causes(report, text);
    print_odd_ones(report, text);
    wg_buffer_printf(text, "\n");
    print_gpus(report, text);

    bool complete = wg_json_is_true(report, "complete");
    if (!complete || json_array_size(json_object_get(report, "findings")) > 0)
        wg_buffer_printf(text, "\n");
    print_findings(json_object_get(report, "findings"), text);
    if (!complete && json_array_size(warnings) == 0)
        wg_buffer_printf(text, "incomplete: the daemon did not see all of this run\n");
    WG_EACH_JSON(warning, warnings)
        wg_buffer_printf(text, "incomplete: %s\n", json_string_value(warning));
    print_differences(json_object_get(report, "compared_with"), text);
}

void wg_print_report_list(const json_t *reports, struct wg_buffer *text)
{
    static const struct wg_column columns[] = {
        { "KIND" },
        { "ID" },
        { "NAME" },
        { "USER" },
        { "ENDED" },
        { "TIME", WG_COLUMN_NUMBER },
        { "GPUS", WG_COLUMN_NUMBER },
        { "HELD BACK" },
        { 0 },
    };
    WG_CLEANUP(wg_table_free) struct wg_table table = { columns };
    struct wg_row *row;

    if (json_array_size(reports) == 0) {
        wg_buffer_printf(text, "No job has been seen. Other users' jobs may be hidden.\n");
        return;
    }

    for (size_t i = 0; i < json_array_size(reports) && (row = wg_table_add_row(&table)); i++) {
        const json_t *report = json_array_get(reports, i);
        const char *summary = wg_json_text(report, "summary", "");
        const char *id = wg_json_text(report, "array_id", wg_json_text(report, "workload_id", "-"));
        double ended = wg_json_number(report, "end_timestamp_seconds");
        char end[WG_TIME_SIZE];

        wg_cell_set(&row->cells[0], NAN, "%s", wg_json_text(report, "workload_kind", ""));
        wg_cell_set(&row->cells[1], NAN,
                    wg_json_is(report, "workload_kind", "container") ? "%.12s" : "%s", id);
        wg_cell_set(&row->cells[2], NAN, "%.40s",
                    wg_json_text(report, "job_name", wg_json_text(report, "pod_name", "-")));
        wg_cell_set(&row->cells[3], NAN, "%s", wg_json_text(report, "user", "-"));
        wg_cell_set(&row->cells[4], NAN, "%s", isnan(ended) ? "running" : format_time(ended, end));
        set_figure(&row->cells[5], DURATION, wg_json_number(report, "duration_seconds"));
        set_figure(&row->cells[6], COUNT, (double)json_array_size(json_object_get(report, "gpus")));
        wg_cell_set(&row->cells[7], NAN, "%.*s%s", (int)strcspn(summary, ":;"), summary,
                    wg_json_is_true(report, "complete") ? "" : " (incomplete)");
    }
    wg_table_write(&table, text);
}
