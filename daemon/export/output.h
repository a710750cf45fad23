/* What is served at this moment. The JSON shows all that the earlier stages hold, and the
 * Prometheus text shows the part that is within the series limits. It only reads those stages. */
#pragma once

#include "daemon/export/limits.h"
#include "daemon/findings/findings.h"
#include "wavegauge/viewer.h"

struct wg_label_text;
struct wg_reports;

/* An entity that has series, with its labels ready as text. */
struct wg_exported {
    const void *entity;
    struct wg_label_text *labels, *reading_labels;
};

/* Set the earlier stages, which it borrows, and leave the rest all zeroes. */
struct wg_output {
    struct wg_entity entity;
    double omitted_processes;

    const struct wg_model *model;
    const struct wg_activities *activities;
    const struct wg_findings *findings;
    const struct wg_reports *reports;

    struct wg_list exported[WG_ENTITY_KIND_COUNT];
    struct wg_side_table exported_by_id; /* It owns the items of those lists. */
    struct wg_limits limits;

    /* To write a reply for one user, set this in a shallow copy of the output. */
    const struct wg_viewer *viewer;
};

/* Call it after the earlier stages have had their turn. If memory runs out, series are missing. */
void wg_output_update(struct wg_output *output);

/* Returns whether the viewer may see an entity, whose labels may name a user's process or job. */
bool wg_output_shows(const struct wg_output *output, enum wg_entity_kind kind, const void *entity);

void wg_output_release(struct wg_output *output);
