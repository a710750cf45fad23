/* What all things in the model have in common. */
#pragma once

#include "wavegauge/base.h"

enum wg_entity_kind {
    WG_ENTITY_NODE,
    WG_ENTITY_GPU,
    WG_ENTITY_PARTITION,
    WG_ENTITY_PARTITION_PROCESS,
    WG_ENTITY_WORKLOAD,
    WG_ENTITY_PARTITION_WORKLOAD,
    WG_ENTITY_CONTAINER, /* not in `served`: each pair lists its own */
    WG_ENTITY_COLLECTOR_STATE,
    WG_ENTITY_COLLECTOR,
    WG_ENTITY_FINDING, /* of daemon/findings */
    WG_ENTITY_OUTPUT,  /* not the model's: what an output says of itself */
    WG_ENTITY_KIND_COUNT,
};

/* The first two are the output's. */
#define WG_ENTITY_NOTES 3
#define WG_NOTE_OF_FINDINGS 2

/* The first member of every entity. */
struct wg_entity {
    void *notes[WG_ENTITY_NOTES]; /* of those who read the model: blocks that go when it goes */
    bool unchanged;               /* they set it; clear it when anything that names it changes */
};

static inline void wg_entity_release(struct wg_entity *entity)
{
    for (size_t i = 0; i < WG_ENTITY_NOTES; i++)
        free(entity->notes[i]);
    *entity = (struct wg_entity){ 0 };
}

/* For an entity that owns nothing else. */
static inline void wg_entity_free(void *entity)
{
    wg_entity_release(entity);
    free(entity);
}
