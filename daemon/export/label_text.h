/* Labels as Prometheus text. It is made when they change, so that a scrape only copies it. */
#pragma once

#include "daemon/export/output.h"

/* name="value",name="value". Piece N of an entity ends where its Nth label ends, and piece N of a
 * set of readings has all labels of its Nth series. */
struct wg_label_text {
    const char *text;
    uint32_t starts[]; /* of each piece, and then the end of the last */
};

/* Both return false if memory ran out. `gpu` is NULL for the host's readings. */
bool wg_label_text_prepare(enum wg_entity_kind kind, struct wg_entity *entity);
bool wg_label_text_prepare_readings(struct wg_readings *readings, const struct wg_gpu *gpu);

/* From the start of one piece to the start of another. */
static inline struct wg_span wg_label_text(const struct wg_entity *entity, size_t from, size_t to)
{
    const struct wg_label_text *labels = entity->notes[WG_NOTE_LABELS];

    return (struct wg_span){ labels->text + labels->starts[from],
                             labels->starts[to] - labels->starts[from] };
}
