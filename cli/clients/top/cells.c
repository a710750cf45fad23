#include "cli/clients/top/rows.h"

#include "wavegauge/job_names.h"
#include "wavegauge/text.h"

#define MIB (1024.0 * 1024)
#define GIB (1024 * MIB)

/* The daemon's states, from the least in need of attention to the most. */
static const struct {
    const char *name;
    enum wg_style style;
} states[] = {
    { "idle", WG_STYLE_PLAIN },      { "unknown", WG_STYLE_FAINT },
    { "working", WG_STYLE_PLAIN },   { "waiting", WG_STYLE_ACCENT },
    { "evicted", WG_STYLE_WARNING }, { "stalled", WG_STYLE_CRITICAL },
};

static void set_blank(struct wg_cell *cell, char mark)
{
    cell->text[0] = mark;
    cell->text[1] = '\0';
    cell->number = NAN;
    cell->style = WG_STYLE_FAINT;
    cell->is_blank = true;
}

void wg_top_set_unknown(struct wg_cell *cell)
{
    set_blank(cell, '?');
}

void wg_top_set_none(struct wg_cell *cell)
{
    set_blank(cell, '-');
}

void wg_top_set_text(struct wg_cell *cell, const char *text)
{
    if (text)
        wg_cell_set(cell, NAN, "%s", text);
    else
        wg_top_set_unknown(cell);
}

/* Whole numbers are printed as integers, which is several times as fast as printing a double. */
void wg_top_set_number(struct wg_cell *cell, double number, double limit, const char *unit)
{
    if (isnan(number))
        wg_top_set_unknown(cell);
    else if (isnan(limit))
        wg_cell_set(cell, number, "%lld%s", llround(number), unit);
    else
        wg_cell_set(cell, number, "%lld/%lld%s", llround(number), llround(limit), unit);
}

static int decimals_of(double bytes)
{
    return bytes < 99.95 * GIB;
}

void wg_top_set_bytes(struct wg_cell *cell, double bytes, double limit)
{
    if (isnan(bytes))
        wg_top_set_unknown(cell);
    else if (!isnan(limit))
        wg_cell_set(cell, bytes, "%.*f/%.*fG", decimals_of(limit), bytes / GIB, decimals_of(limit),
                    limit / GIB);
    else if (bytes < 1000 * MIB)
        wg_cell_set(cell, bytes, "%lldM", llround(bytes / MIB));
    else
        wg_cell_set(cell, bytes, "%.*fG", decimals_of(bytes), bytes / GIB);
}

/* The first PCI domain is left out, as lspci does. */
void wg_top_set_place(struct wg_cell *cell, const struct wg_row *row, size_t gpu_index)
{
    struct wg_span address = wg_span_of(wg_json_text(row->subject, "gpu", "?"));
    double order = (double)gpu_index * WG_MAX_PARTITIONS;

    wg_span_skip(&address, "0000:");
    if (isnan(row->part))
        wg_cell_set(cell, order, "%s", address.data);
    else
        wg_cell_set(cell, order + row->part, "%s/%lld", address.data, llround(row->part));
}

void wg_top_set_job(struct wg_cell *cell, const json_t *workload)
{
    const char *id = wg_json_text(workload, "workload_id", NULL);

    if (id && wg_json_is(workload, "workload_kind", "user"))
        wg_cell_set(cell, NAN, "uid %s", id);
    else if (id && wg_json_is(workload, "workload_kind", "container"))
        wg_cell_set(cell, NAN, "%.12s", id);
    else
        wg_top_set_text(cell, wg_json_text(workload, "pod_name", id));
}

void wg_top_set_state(struct wg_cell *cell, const json_t *workload)
{
    const char *state = wg_json_text(workload, "state", "unknown");
    size_t rank = WG_ARRAY_LEN(states) - 1;

    while (rank > 0 && strcmp(states[rank].name, state) != 0)
        rank--;
    wg_cell_set(cell, (double)rank, "%s", strcmp(state, "unknown") == 0 ? "?" : state);
    cell->style = states[rank].style;
}

void wg_top_set_finding(struct wg_cell *cell, const json_t *finding)
{
    size_t rank = WG_ARRAY_LEN(states) + (size_t)wg_top_finding_rank(finding);

    wg_cell_set(cell, (double)rank, "%s", wg_json_text(finding, "finding", ""));
    cell->style = wg_top_finding_style(finding);
    for (char *at = cell->text; (at = strchr(at, '_'));)
        *at = ' ';
}

bool wg_top_names_match(const json_t *object, const char *filter)
{
    static const char *const keys[] = { "gpu",      "workload_id",   "user",     "comm",
                                        "pod_name", "pod_namespace", "job_name", "array_id",
                                        "alias",    "account" };
    const struct wg_job_names names = {
        .kind = wg_json_text(object, "workload_kind", NULL),
        .id = wg_json_text(object, "workload_id", NULL),
        .pod_namespace = wg_json_text(object, "pod_namespace", NULL),
        .pod_name = wg_json_text(object, "pod_name", NULL),
    };
    uint64_t pid;

    for (size_t i = 0; i < WG_ARRAY_LEN(keys); i++) {
        if (strcasestr(wg_json_text(object, keys[i], ""), filter))
            return true;
    }
    if (wg_parse_u64(wg_span_of(filter), &pid) == 0 && wg_json_number(object, "pid") == (double)pid)
        return true;
    return names.kind && names.id && wg_job_is_called(&names, filter);
}

/* Measurements are not searched, or a job's id would find whatever has that many waves. */
bool wg_top_row_matches(const struct wg_table *table, const struct wg_row *row, const char *filter)
{
    for (size_t i = 0; table->columns[i].title; i++) {
        if (table->columns[i].kind != WG_COLUMN_NUMBER && strcasestr(row->cells[i].text, filter))
            return true;
    }
    return wg_top_names_match(row->subject, filter);
}
