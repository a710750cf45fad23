#include "cli/clients/top/view.h"

#include <limits.h>

#include "cli/clients/terminal_text.h"
#include "wavegauge/text.h"

void wg_top_view_init(struct wg_top_view *view, const char *filter)
{
    view->gpus.table.columns = wg_top_gpu_columns;
    view->processes.table.columns = wg_top_process_columns;
    view->processes.descending = true;
    wg_text_copy(view->filter, sizeof(view->filter), filter ? filter : "");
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

    view->by_partition = view->gpu_rows != WG_TOP_BY_GPU;
    int r = wg_top_list_gpus(&view->snapshot, view->by_partition, view->filter, table);
    if (r < 0 || view->gpu_rows != WG_TOP_BY_PARTITION_IF_THEY_FIT || table->count <= room)
        return r;

    view->by_partition = false;
    return wg_top_list_gpus(&view->snapshot, false, view->filter, table);
}

void wg_top_view_rebuild(struct wg_top_view *view, size_t room)
{
    if (list_gpus(view, room) < 0 ||
        wg_top_list_processes(&view->snapshot, &view->rates, view->filter, &view->processes.table) <
            0) {
        view->gpus.table.count = view->processes.table.count = 0;
        wg_top_snapshot_clear(&view->snapshot);
        wg_problem_set(&view->problem, "out of memory");
    }
    view->needs_rebuild = false;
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

void wg_top_view_show_kernels(struct wg_top_view *view)
{
    const struct wg_row *selected = wg_top_view_selection(view);
    const struct wg_table *processes = &view->processes.table;
    uint32_t pid = 0;

    for (size_t i = 0; selected && i < processes->count && pid == 0; i++) {
        const struct wg_row *row = &processes->rows[i];
        bool is_there = row->subject == selected->subject &&
                        (isnan(selected->part) || row->part == selected->part);

        if (view->on_processes ? row == selected : is_there)
            pid = wg_top_pid_of(row);
    }
    wg_top_kernels_choose(&view->kernels, pid);
    view->mode = WG_TOP_KERNELS;
}

bool wg_top_view_has_verdict(const struct wg_top_view *view)
{
    const struct wg_top_snapshot *snapshot = &view->snapshot;

    WG_EACH_JSON(finding, snapshot->findings) {
        if (wg_top_finding_is_news(snapshot, finding) &&
            wg_node_verdict_of_finding(finding) != WG_NODE_OK)
            return true;
    }
    return !snapshot->lacks_only_root;
}

void wg_top_view_describe(const struct wg_top_view *view, struct wg_buffer *line)
{
    double gpus = wg_json_number(view->snapshot.document, "gpus_present");
    size_t partitions = wg_top_count_partitions(&view->snapshot);

    if (isnan(gpus)) {
        wg_buffer_printf(line, "the GPUs cannot be counted");
        return;
    }
    wg_buffer_printf(line, "%.0f GPU%s", gpus, gpus == 1 ? "" : "s");
    if (partitions > json_array_size(view->snapshot.gpus))
        wg_buffer_printf(line, ", %zu partitions", partitions);
    if (wg_json_is(view->snapshot.document, "backend", "simulated"))
        wg_buffer_printf(line, ", simulated");
    if (wg_json_is_true(view->snapshot.document, "own_jobs_only"))
        wg_buffer_printf(line, ", your jobs only");
    if (!view->address)
        wg_buffer_printf(line, ", sampled by top");
}

void wg_top_view_explain_no_process(const struct wg_top_view *view, struct wg_buffer *line)
{
    const char *reason = wg_top_why_processes_unknown(&view->snapshot);

    if (!view->address && wg_json_number(view->snapshot.document, "gpus_present") == 0)
        wg_buffer_printf(line, "To see a simulated node, run: wavegauge top --demo");
    else if (reason)
        wg_buffer_printf(line, "Processes cannot be seen: %s.", reason);
    else if (view->filter[0])
        wg_buffer_printf(line, "No process matches the filter.");
    else if (wg_json_is_true(view->snapshot.document, "own_jobs_only"))
        wg_buffer_printf(line, "No process of yours is seen on a GPU. Root sees everyone's.");
    else
        wg_buffer_printf(line, "No process is seen on a GPU.");
}

void wg_top_view_write(struct wg_top_view *view, struct wg_buffer *text)
{
    const struct wg_top_snapshot *snapshot = &view->snapshot;

    if (wg_top_view_has_verdict(view))
        wg_buffer_printf(text, "%s: ", wg_node_verdict_title(snapshot->verdict));
    wg_top_view_describe(view, text);
    WG_EACH_JSON(finding, snapshot->findings) {
        if (!wg_top_finding_is_news(snapshot, finding))
            continue;
        wg_buffer_printf(text, "\n%-8s %-10s ", wg_json_text(finding, "level", ""),
                         wg_json_text(finding, "subject", ""));
        wg_terminal_add(text, wg_json_text(finding, "summary", ""), INT_MAX / 2);
    }
    if (snapshot->root_hint[0])
        wg_buffer_printf(text, "\n%s", snapshot->root_hint);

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
