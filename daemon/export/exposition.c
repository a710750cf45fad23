#include "daemon/export/exposition.h"

#include <errno.h>
#include <string.h>

#include "daemon/export/label_text.h"
#include "daemon/export/number.h"
#include "daemon/export/series.h"

/* This is the family being written. Its heading is held back until it has a series. */
struct family {
    struct wg_buffer *out;
    enum wg_exposition format;
    const struct wg_metric *metric;
    struct wg_span name;
    bool has_heading;
    struct wg_span last_labels[WG_MOST_LABEL_VALUES];
    char last_label_text[WG_MOST_LABEL_VALUES][WG_LONGEST_LABEL + sizeof(",=\"\"")];
};

static const struct wg_span no_label;

static void add_heading(struct family *family)
{
    const struct wg_metric *metric = family->metric;
    struct wg_buffer *out = family->out;
    size_t name_size = family->name.size;

    if (metric->counter && family->format == WG_EXPOSITION_OPENMETRICS)
        name_size -= strlen("_total");

    wg_buffer_add_text(out, "# HELP ");
    wg_buffer_add(out, metric->name, name_size);
    wg_buffer_add_text(out, " ");
    wg_buffer_add_text(out, metric->help);
    wg_buffer_add_text(out, "\n# TYPE ");
    wg_buffer_add(out, metric->name, name_size);
    wg_buffer_add_text(out, metric->counter ? " counter\n" : " gauge\n");
    family->has_heading = true;
}

/* `last_label` follows the entity's labels, with its comma. It is empty if there is none. */
static void add_series(struct family *family, struct wg_span labels, struct wg_span last_label,
                       double value)
{
    if (!family->has_heading)
        add_heading(family);

    char *start = wg_buffer_room(family->out, family->name.size + labels.size + last_label.size +
                                                  sizeof("{} \n") + WG_NUMBER_ROOM);
    if (!start)
        return;

    char *at = mempcpy(start, family->name.data, family->name.size);
    if (labels.size == 0 && last_label.size > 0) {
        labels = (struct wg_span){ last_label.data + 1, last_label.size - 1 };
        last_label = no_label;
    }
    if (labels.size > 0) {
        *at++ = '{';
        at = mempcpy(at, labels.data, labels.size);
        if (last_label.size > 0)
            at = mempcpy(at, last_label.data, last_label.size);
        *at++ = '}';
    }
    *at++ = ' ';
    at = wg_number_write(value, at);
    *at++ = '\n';
    family->out->size += (size_t)(at - start);
}

static void prepare_last_labels(struct family *family)
{
    const struct wg_metric *metric = family->metric;

    for (size_t i = 0; metric->values && metric->values[i]; i++) {
        char *start = family->last_label_text[i];
        char *end = stpcpy(
            stpcpy(stpcpy(stpcpy(stpcpy(start, ","), metric->labels[0]), "=\""), metric->values[i]),
            "\"");

        family->last_labels[i] = (struct wg_span){ start, (size_t)(end - start) };
    }
}

static void add_entity(struct family *family, const struct wg_exported *exported)
{
    const struct wg_metric *metric = family->metric;
    size_t identifying = wg_label_sets[metric->entity].identifying;
    size_t label_count = identifying + metric->extra_labels, skipped = metric->skipped_labels;

    for (struct wg_series_cursor series = wg_series_of(metric, exported->entity);
         wg_series_next(&series);) {
        size_t index = series.index;

        if (series.readings)
            add_series(family, wg_label_text(exported->reading_labels, index, index + 1), no_label,
                       series.value);
        else if (skipped > 0)
            add_series(
                family, wg_label_text(exported->labels, 0, identifying),
                wg_label_text(exported->labels, identifying + skipped, label_count + skipped),
                series.value);
        else
            add_series(family, wg_label_text(exported->labels, 0, label_count),
                       metric->values ? family->last_labels[index] : no_label, series.value);
    }
}

int wg_exposition_write(const struct wg_output *output, enum wg_exposition format,
                        struct wg_buffer *ret)
{
    struct family family = { .out = ret, .format = format };

    for (const struct wg_metric_group *group = wg_metric_groups; group->title; group++) {
        for (size_t row = 0; row < group->count; row++) {
            const struct wg_metric *metric = &group->rows[row];
            const struct wg_list *entities = &output->exported[metric->entity];

            family.metric = metric;
            family.name = wg_span_of(metric->name);
            family.has_heading = false;
            prepare_last_labels(&family);
            WG_EACH(const struct wg_exported *, each, entities)
                if (!output->viewer || wg_output_shows(output, metric->entity, each->entity))
                    add_entity(&family, each);
        }
    }
    if (format == WG_EXPOSITION_OPENMETRICS)
        wg_buffer_add_text(ret, "# EOF\n");
    return ret->failed ? -ENOMEM : 0;
}
