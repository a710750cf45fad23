/* What of the model has series in the Prometheus text. The JSON has no limits. */
#pragma once

#include "daemon/model/entities.h"

/* What we keep with each entity of the model. */
enum wg_note {
    WG_NOTE_LABELS,
    WG_NOTE_LIMIT,
};

struct wg_output {
    struct wg_entity entity;
    double omitted_processes;

    struct wg_list served[WG_ENTITY_KIND_COUNT]; /* each with its label text ready */

    /* The workloads beyond the limit, as one, and its sum on each partition that has had any. */
    struct wg_workload *other;
    struct wg_list other_sums;
    struct wg_list copies; /* of pairs that are served less what `other` has counted for them */
};

/* Call it after each wg_model_settle. If memory runs out, series are missing. */
void wg_output_update(struct wg_model *model);
