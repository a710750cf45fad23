#include "cli/clients/top/graph.h"

#include "cli/clients/terminal_text.h"
#include "cli/clients/top/rows.h"
#include "wavegauge/text.h"

#define STEPS 8

static const struct {
    const char *name;
    const char *unit;        /* NULL for bytes */
    const char *history_key; /* NULL unless the daemon keeps it */
} tracks[WG_TOP_TRACK_COUNT] = {
    [WG_TOP_TRACK_LOAD] = { "load", "%" },
    [WG_TOP_TRACK_VRAM] = { "VRAM" },
    [WG_TOP_TRACK_GTT] = { "GTT" },
    [WG_TOP_TRACK_POWER] = { "power", "W" },
    [WG_TOP_TRACK_HEAT] = { "heat", "C" },
    [WG_TOP_TRACK_WAVES] = { "waves", "", "waves_mean" },
    [WG_TOP_TRACK_QUEUES] = { "queues", "", "queues_mean" },
};

struct reading {
    double value;
    double limit;
};

static struct reading read_pool(const json_t *gpu, const char *pool)
{
    return (struct reading){ wg_json_inner_number(gpu, "memory_used_bytes", pool),
                             wg_json_inner_number(gpu, "memory_size_bytes", pool) };
}

/* Only waves and queues go by `partition`. The others are those of the whole GPU. */
static void read_tracks(const json_t *gpu, double partition, struct reading ret[WG_TOP_TRACK_COUNT])
{
    const char *sensor;
    double hottest = wg_top_hottest_celsius(gpu, &sensor);

    ret[WG_TOP_TRACK_LOAD] = (struct reading){ 100 * wg_json_number(gpu, "busy_ratio"), 100 };
    ret[WG_TOP_TRACK_VRAM] = read_pool(gpu, "vram");
    ret[WG_TOP_TRACK_GTT] = read_pool(gpu, "gtt");
    ret[WG_TOP_TRACK_POWER] = (struct reading){ wg_json_number(gpu, "power_watts"),
                                                wg_json_number(gpu, "power_cap_watts") };
    ret[WG_TOP_TRACK_HEAT] =
        (struct reading){ hottest, wg_json_inner_number(gpu, "temperature_limit_celsius", sensor) };
    ret[WG_TOP_TRACK_WAVES] = (struct reading){ wg_top_sum(gpu, partition, "waves_in_flight", NULL),
                                                wg_top_sum(gpu, partition, "wave_capacity", NULL) };
    ret[WG_TOP_TRACK_QUEUES] =
        (struct reading){ wg_top_sum(gpu, partition, "queues", "compute"),
                          wg_top_sum(gpu, partition, "queue_slots", "compute") };
}

void wg_top_record(struct wg_top_recording *recording, const struct wg_top_snapshot *snapshot,
                   double longest_gap)
{
    double gap = floor(snapshot->seconds) - recording->second;
    size_t shift = gap >= 0 && gap < WG_TOP_SECONDS ? (size_t)gap : WG_TOP_SECONDS;

    recording->second = floor(snapshot->seconds);
    for (size_t i = 0; i < WG_MAX_GPUS; i++) {
        const json_t *gpu = json_array_get(snapshot->gpus, i);
        const char *address = wg_json_text(gpu, "gpu", "");
        bool is_same = strcmp(address, recording->gpus[i].address) == 0;
        size_t kept = is_same ? WG_TOP_SECONDS - shift : 0;
        struct reading now[WG_TOP_TRACK_COUNT];

        if (is_same && !address[0])
            continue;
        wg_text_copy(recording->gpus[i].address, WG_PCI_SIZE, address);
        read_tracks(gpu, NAN, now);
        for (size_t track = 0; track < WG_TOP_TRACK_COUNT; track++) {
            double *values = recording->gpus[i].values[track];

            memmove(values, values + WG_TOP_SECONDS - kept, kept * sizeof(*values));
            for (size_t each = kept; each < WG_TOP_SECONDS; each++)
                values[each] = is_same && gap <= longest_gap ? now[track].value : NAN;
            values[WG_TOP_SECONDS - 1] = now[track].value;
        }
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

/* Sums the row's partitions. A partition without a value makes the sum unknown. */
static bool copy_history(const struct wg_row *row, const json_t *history, const char *key,
                         struct wg_top_graph *graph)
{
    bool any = false;

    memset(graph->values, 0, sizeof(graph->values));
    WG_EACH_JSON(partition, json_object_get(history, "history")) {
        const json_t *column = json_object_get(partition, key);

        if (!wg_json_is(partition, "gpu", wg_json_text(row->subject, "gpu", "")) ||
            !wg_top_is_in_partition(partition, row->part))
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

static bool copy_recording(const struct wg_row *row, const struct wg_top_recording *recording,
                           enum wg_top_track track, struct wg_top_graph *graph)
{
    for (size_t i = 0; i < WG_MAX_GPUS && recording->gpus[i].address[0]; i++) {
        if (wg_json_is(row->subject, "gpu", recording->gpus[i].address)) {
            memcpy(graph->values, recording->gpus[i].values[track], sizeof(graph->values));
            return has_values(graph);
        }
    }
    return false;
}

static void write_caption(enum wg_top_track track, struct reading now, bool is_of_whole_gpu,
                          struct wg_top_graph *graph)
{
    struct wg_cell value = { 0 };

    if (!tracks[track].unit)
        wg_top_set_bytes(&value, now.value, now.limit);
    else
        wg_top_set_number(&value, now.value, track == WG_TOP_TRACK_LOAD ? NAN : now.limit,
                          tracks[track].unit);
    wg_text_format(graph->caption, sizeof(graph->caption), "%s%s %s", is_of_whole_gpu ? "GPU " : "",
                   tracks[track].name, value.text);
}

size_t wg_top_graphs_of(const struct wg_row *row, const struct wg_top_recording *recording,
                        const json_t *history, struct wg_top_graph ret[WG_TOP_TRACK_COUNT])
{
    struct reading of_gpu[WG_TOP_TRACK_COUNT], of_row[WG_TOP_TRACK_COUNT];
    size_t count = 0;

    read_tracks(row->subject, NAN, of_gpu);
    read_tracks(row->subject, row->part, of_row);
    for (enum wg_top_track track = 0; track < WG_TOP_TRACK_COUNT; track++) {
        const char *key = tracks[track].history_key;
        struct wg_top_graph *graph = &ret[count];

        if (track == WG_TOP_TRACK_GTT && !wg_top_gtt_matters(row->subject))
            continue;

        bool is_of_row = key && copy_history(row, history, key, graph);
        if (!is_of_row && !copy_recording(row, recording, track, graph))
            continue;

        struct reading now = is_of_row ? of_row[track] : of_gpu[track];
        write_caption(track, now, !is_of_row && !isnan(row->part), graph);
        graph->limit = track == WG_TOP_TRACK_HEAT && isnan(now.limit) ? 100 : now.limit;
        count++;
    }
    return count;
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

        wg_buffer_add_text(line, isnan(values[i]) ? " " : glyphs[(int)fmin(fmax(steps, 0), STEPS)]);
    }
    wg_buffer_printf(line, "%s", ""); /* This leaves a terminator. */
}
