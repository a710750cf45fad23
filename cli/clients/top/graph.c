#include "cli/clients/top/graph.h"

#include "cli/clients/terminal_text.h"
#include "cli/clients/top/rows.h"
#include "wavegauge/text.h"

#define STEPS 8

void wg_top_loads_add(struct wg_top_loads *loads, const json_t *snapshot, double longest_gap)
{
    const json_t *gpus = json_object_get(snapshot, "gpus");
    double second = floor(wg_json_number(snapshot, "timestamp_seconds"));
    double gap = second - loads->second;
    size_t shift = gap >= 0 && gap < WG_TOP_SECONDS ? (size_t)gap : WG_TOP_SECONDS;

    loads->second = second;
    for (size_t i = 0; i < WG_MAX_GPUS; i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const char *address = wg_json_text(gpu, "gpu", "");
        bool is_same = strcmp(address, loads->gpus[i].gpu) == 0;
        size_t kept = is_same ? WG_TOP_SECONDS - shift : 0;
        double load = 100 * wg_json_number(gpu, "busy_ratio");
        double *values = loads->gpus[i].values;

        wg_text_copy(loads->gpus[i].gpu, WG_PCI_SIZE, address);
        memmove(values, values + WG_TOP_SECONDS - kept, kept * sizeof(*values));
        for (size_t each = kept; each < WG_TOP_SECONDS; each++)
            values[each] = is_same && gap <= longest_gap ? load : NAN;
        values[WG_TOP_SECONDS - 1] = load;
    }
}

static bool has_values(const struct wg_top_graph *graph)
{
    for (size_t i = 0; i < WG_TOP_SECONDS; i++) {
        if (!isnan(graph->values[i]))
            return true;
    }
    return false;
}

/* Sums the row's partitions. One that is unknown makes the sum unknown. */
static bool take_history(const struct wg_row *row, const json_t *history, const char *key,
                         struct wg_top_graph *graph)
{
    const json_t *partitions = json_object_get(history, "history");
    bool any = false;

    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *partition = json_array_get(partitions, i);
        const json_t *column = json_object_get(partition, key);

        if (!wg_json_is(partition, "gpu", wg_json_text(row->subject, "gpu", "")) ||
            (!isnan(row->part) && wg_json_number(partition, "gpu_partition") != row->part))
            continue;

        any = true;
        for (size_t age = 1; age <= WG_TOP_SECONDS; age++) {
            const json_t *value = json_array_get(column, json_array_size(column) - age);

            graph->values[WG_TOP_SECONDS - age] +=
                json_is_number(value) ? json_number_value(value) : NAN;
        }
    }
    return any && has_values(graph);
}

static bool take_load(const struct wg_row *row, const struct wg_top_loads *loads,
                      struct wg_top_graph *graph)
{
    for (size_t i = 0; i < WG_MAX_GPUS; i++) {
        if (wg_json_is(row->subject, "gpu", loads->gpus[i].gpu)) {
            memcpy(graph->values, loads->gpus[i].values, sizeof(graph->values));
            return has_values(graph);
        }
    }
    return false;
}

size_t wg_top_graphs_of(const struct wg_row *row, const struct wg_top_loads *loads,
                        const json_t *history, struct wg_top_graph ret[WG_TOP_GRAPHS])
{
    const json_t *gpu = row->subject;
    size_t count = 0;

    ret[count] = (struct wg_top_graph){
        .name = isnan(row->part) ? "load" : "GPU's load",
        .unit = "%",
        .now = 100 * wg_json_number(gpu, "busy_ratio"),
        .limit = 100,
    };
    count += take_load(row, loads, &ret[count]);

    ret[count] = (struct wg_top_graph){
        .name = "waves",
        .unit = "",
        .now = wg_top_sum(gpu, row->part, "waves_in_flight", NULL),
        .limit = wg_top_sum(gpu, row->part, "wave_capacity", NULL),
    };
    count += take_history(row, history, "waves_mean", &ret[count]);

    ret[count] = (struct wg_top_graph){
        .name = "queues",
        .unit = "",
        .now = wg_top_sum(gpu, row->part, "queues", "compute"),
        .limit = wg_top_sum(gpu, row->part, "queue_slots", "compute"),
    };
    return count + take_history(row, history, "queues_mean", &ret[count]);
}

void wg_top_graph_add_line(const struct wg_top_graph *graph, int width, int height, int number,
                           struct wg_buffer *line)
{
    static const char *const blocks[STEPS + 1] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    static const char *const letters[STEPS + 1] = { " ", "_", "_", "_", "=", "=", "=", "#", "#" };
    const char *const *glyphs = wg_terminal_has_unicode() ? blocks : letters;
    int shown = WG_MIN(width, WG_TOP_SECONDS);
    const double *values = graph->values + WG_TOP_SECONDS - shown;
    double top = fmax(graph->limit, 1);

    for (int i = 0; i < shown; i++)
        top = fmax(top, values[i]);

    wg_buffer_printf(line, "%*s", width - shown, "");
    for (int i = 0; i < shown; i++) {
        /* Zero has the lowest bar, which tells it from a second without a value. */
        double steps =
            fmax(round(values[i] / top * height * STEPS), 1) - (height - 1 - number) * STEPS;

        wg_buffer_printf(line, "%s",
                         isnan(values[i]) ? " " : glyphs[(int)fmin(fmax(steps, 0), STEPS)]);
    }
}
