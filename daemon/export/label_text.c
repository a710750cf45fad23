#include "daemon/export/label_text.h"

#include <string.h>

#include "daemon/export/series.h"

struct writer {
    struct wg_buffer text, starts;
};

static void add_escaped(struct wg_buffer *text, const char *value)
{
    for (;;) {
        size_t plain = strcspn(value, "\\\"\n");

        wg_buffer_add(text, value, plain);
        if (!value[plain])
            return;
        wg_buffer_add(text, "\\", 1);
        wg_buffer_add(text, value[plain] == '\n' ? "n" : &value[plain], 1);
        value += plain + 1;
    }
}

/* `list_start` is where the list that it joins begins. A NULL value adds nothing. */
static void add_label(struct wg_buffer *text, size_t list_start, const char *name,
                      const char *value)
{
    if (!value)
        return;
    wg_buffer_add_text(text, text->size > list_start ? "," : "");
    wg_buffer_add_text(text, name);
    wg_buffer_add_text(text, "=\"");
    add_escaped(text, value);
    wg_buffer_add_text(text, "\"");
}

static uint32_t begin_piece(struct writer *writer)
{
    uint32_t start = (uint32_t)writer->text.size;

    wg_buffer_add(&writer->starts, &start, sizeof(start));
    return start;
}

static struct wg_label_text *finish(struct writer *writer, uint64_t version)
{
    struct wg_label_text *labels = NULL;

    begin_piece(writer);
    wg_buffer_add(&writer->text, "", 1);
    if (!writer->text.failed && !writer->starts.failed)
        labels = malloc(sizeof(*labels) + writer->starts.size + writer->text.size);
    if (labels) {
        labels->version = version;
        labels->text = memcpy(mempcpy(labels->starts, writer->starts.data, writer->starts.size),
                              writer->text.data, writer->text.size);
    }

    wg_buffer_free(&writer->text);
    wg_buffer_free(&writer->starts);
    return labels;
}

static struct wg_label_text *write_labels(enum wg_entity_kind kind, const struct wg_entity *entity)
{
    struct writer writer = { 0 };
    struct wg_label_values labels;

    wg_entity_describe(kind, entity, &labels);
    for (size_t i = 0; wg_label_sets[kind].names[i]; i++) {
        begin_piece(&writer);
        add_label(&writer.text, 0, wg_label_sets[kind].names[i], labels.values[i]);
    }
    return finish(&writer, entity->version);
}

/* `gpu` is NULL for the host's readings. */
static struct wg_label_text *write_reading_labels(const struct wg_readings *readings,
                                                  const struct wg_gpu *gpu)
{
    struct writer writer = { 0 };

    for (size_t reading = 0; reading < WG_READING_COUNT; reading++) {
        const char *const *names = wg_reading_metrics[reading].labels;

        for (size_t i = readings->starts[reading]; i < readings->starts[reading + 1]; i++) {
            const char *values[WG_MAX_READING_LABELS];
            uint32_t start = begin_piece(&writer);

            wg_series_labels(readings, &readings->series[i], values);
            add_label(&writer.text, start, "gpu", gpu ? gpu->record.pci : NULL);
            for (size_t j = 0; j < WG_MAX_READING_LABELS && names[j]; j++)
                add_label(&writer.text, start, names[j], values[j][0] ? values[j] : NULL);
        }
    }
    return finish(&writer, readings->version);
}

bool wg_label_text_update(enum wg_entity_kind kind, struct wg_exported *exported)
{
    const struct wg_entity *entity = exported->entity;
    const struct wg_readings *readings = wg_readings_of(kind, entity);

    if (!exported->labels || exported->labels->version != entity->version) {
        free(exported->labels);
        exported->labels = write_labels(kind, entity);
    }
    if (readings &&
        (!exported->reading_labels || exported->reading_labels->version != readings->version)) {
        free(exported->reading_labels);
        exported->reading_labels =
            write_reading_labels(readings, kind == WG_ENTITY_GPU ? exported->entity : NULL);
    }
    return exported->labels && (!readings || exported->reading_labels);
}
