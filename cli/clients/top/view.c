#include "cli/clients/top/view.h"

#include <limits.h>

#include "cli/clients/terminal_text.h"
#include "cli/usage/flags.h"
#include "wavegauge/text.h"

void wg_top_view_init(struct wg_top_view *view)
{
    *view = (struct wg_top_view){
        .gpus.table.columns = wg_top_gpu_columns,
        .processes.table.columns = wg_top_process_columns,
        .processes.descending = true,
    };

    /* Memory, as in nvtop: it also keeps the rows still. */
    while (strcmp(wg_top_process_columns[view->processes.sort_column].title, "VRAM") != 0)
        view->processes.sort_column++;
}

void wg_top_view_free(struct wg_top_view *view)
{
    wg_table_free(&view->gpus.table);
    wg_table_free(&view->processes.table);
    json_decref(view->snapshot);
    json_decref(view->history);
}

static void keep_only_names(json_t *object)
{
    static const char *const names[] = { "gpu", "gpu_partition", "model", "partitions" };
    const char *key;
    json_t *value;
    void *next;

    json_object_foreach_safe(object, next, key, value) {
        if (wg_flag_find_word(key, names, WG_ARRAY_LEN(names)) < 0)
            json_object_del(object, key);
    }
}

void wg_top_drop_stale_values(json_t *snapshot)
{
    const json_t *findings = json_object_get(snapshot, "findings");
    const json_t *gpus = json_object_get(snapshot, "gpus");
    bool is_silent = false;

    for (size_t i = 0; i < json_array_size(findings); i++)
        is_silent |= wg_json_is(json_array_get(findings, i), "finding", "sampler_silent");
    if (!is_silent)
        return;

    json_object_del(snapshot, "processes");
    json_object_del(snapshot, "workloads");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *partitions = json_object_get(json_array_get(gpus, i), "partitions");

        keep_only_names(json_array_get(gpus, i));
        for (size_t each = 0; each < json_array_size(partitions); each++)
            keep_only_names(json_array_get(partitions, each));
    }
}

/* The first column, with the place, tells a row from the others in both tables. */
static void name_row(const struct wg_row *row, char *ret, size_t size)
{
    wg_text_format(ret, size, "%s %s %g", row->cells[0].text, wg_json_text(row->subject, "gpu", ""),
                   row->part);
}

void wg_top_pane_move(struct wg_top_pane *pane, long rows)
{
    if (pane->table.count == 0)
        return;

    long wanted = WG_MAX((long)pane->selected + rows, 0);
    pane->selected = WG_MIN((size_t)wanted, pane->table.count - 1);
    name_row(&pane->table.rows[pane->selected], pane->selected_name, sizeof(pane->selected_name));
}

static void put_in_order(struct wg_top_pane *pane)
{
    char name[sizeof(pane->selected_name)];

    wg_table_sort(&pane->table, pane->sort_column, pane->descending);
    if (pane->selected >= pane->table.count)
        pane->selected = pane->table.count > 0 ? pane->table.count - 1 : 0;

    for (size_t i = 0; pane->selected_name[0] && i < pane->table.count; i++) {
        name_row(&pane->table.rows[i], name, sizeof(name));
        if (strcmp(name, pane->selected_name) == 0)
            pane->selected = i;
    }
}

static int list_gpus(struct wg_top_view *view, size_t room)
{
    struct wg_table *table = &view->gpus.table;

    view->by_partition = view->detail != WG_TOP_GPUS;
    int r = wg_top_list_gpus(view->snapshot, view->by_partition, view->filter, table);
    if (r < 0 || view->detail != WG_TOP_WHAT_FITS || table->count <= room)
        return r;

    view->by_partition = false;
    return wg_top_list_gpus(view->snapshot, false, view->filter, table);
}

void wg_top_view_rebuild(struct wg_top_view *view, size_t room)
{
    if (list_gpus(view, room) < 0 ||
        wg_top_list_processes(view->snapshot, view->filter, &view->processes.table) < 0) {
        view->gpus.table.count = view->processes.table.count = 0;
        json_decref(WG_STEAL(view->snapshot));
        wg_problem_set(&view->problem, "out of memory");
    }
    view->filter_is_ahead = false;
    put_in_order(&view->gpus);
    put_in_order(&view->processes);
}

struct wg_top_pane *wg_top_view_pane(struct wg_top_view *view)
{
    return view->on_processes ? &view->processes : &view->gpus;
}

const struct wg_row *wg_top_view_selection(struct wg_top_view *view)
{
    const struct wg_top_pane *pane = wg_top_view_pane(view);

    if (pane->table.count == 0)
        pane = &view->gpus;
    return pane->table.count > 0 ? &pane->table.rows[pane->selected] : NULL;
}

void wg_top_view_describe(const struct wg_top_view *view, struct wg_buffer *line)
{
    double gpus = wg_json_number(view->snapshot, "gpus_present");
    size_t places = wg_top_count_places(view->snapshot);

    if (isnan(gpus)) {
        wg_buffer_printf(line, "the GPUs cannot be counted");
        return;
    }
    wg_buffer_printf(line, "%.0f GPU%s", gpus, gpus == 1 ? "" : "s");
    if (places > json_array_size(json_object_get(view->snapshot, "gpus")))
        wg_buffer_printf(line, ", %zu partitions", places);
    if (wg_json_is(view->snapshot, "backend", "simulated"))
        wg_buffer_printf(line, ", simulated");
    if (json_is_true(json_object_get(view->snapshot, "own_jobs_only")))
        wg_buffer_printf(line, ", your jobs only");
}

void wg_top_view_explain_no_process(const struct wg_top_view *view, struct wg_buffer *line)
{
    const char *doubt = wg_top_doubt_processes(view->snapshot);

    if (doubt)
        wg_buffer_printf(line, "Processes cannot be seen: %s.", doubt);
    else if (view->filter[0])
        wg_buffer_printf(line, "No process matches the filter.");
    else if (json_is_true(json_object_get(view->snapshot, "own_jobs_only")))
        wg_buffer_printf(line, "No process of yours is seen on a GPU. Root sees everyone's.");
    else
        wg_buffer_printf(line, "No process is seen on a GPU.");
}

void wg_top_view_write(struct wg_top_view *view, struct wg_buffer *text)
{
    const json_t *findings = json_object_get(view->snapshot, "findings");

    wg_buffer_printf(text, "%s: ", wg_node_verdict_title(view->verdict));
    wg_top_view_describe(view, text);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        wg_buffer_printf(text, "\n%-8s %-10s ", wg_json_text(finding, "level", ""),
                         wg_json_text(finding, "subject", ""));
        wg_terminal_add(text, wg_json_text(finding, "summary", ""), INT_MAX / 2);
    }

    wg_buffer_printf(text, "\n\n");
    wg_table_write(&view->gpus.table, text);
    wg_buffer_printf(text, "\n");
    if (view->processes.table.count > 0) {
        wg_table_write(&view->processes.table, text);
    } else {
        wg_top_view_explain_no_process(view, text);
        wg_buffer_printf(text, "\n");
    }
}
