/* Keeps each entity's labels as Prometheus text, so that a scrape only copies them. The output owns
 * the text, which is made anew when the labels change. */
#pragma once

#include "daemon/export/output.h"

/* The text reads name="value",name="value". Piece N of an entity ends where its Nth label ends, and
 * piece N of a set of readings has all labels of its Nth series. */
struct wg_label_text {
    uint64_t version; /* It is that of the entity or the readings when the text was made. */
    const char *text;
    uint32_t starts[]; /* Each piece has one, and a last one marks the end. */
};

/* Makes the text anew if the labels have changed. Returns false if memory ran out. */
bool wg_label_text_update(enum wg_entity_kind kind, struct wg_exported *exported);

/* Returns the text from the start of one piece to the start of another. */
static inline struct wg_span wg_label_text(const struct wg_label_text *labels, size_t from,
                                           size_t to)
{
    return (struct wg_span){ labels->text + labels->starts[from],
                             labels->starts[to] - labels->starts[from] };
}
