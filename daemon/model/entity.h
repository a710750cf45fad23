/* Declares what everything in the model has in common: an identity, and values that expire. */
#pragma once

#include <math.h>

#include "wavegauge/base.h"

enum wg_entity_kind {
    WG_ENTITY_NODE,
    WG_ENTITY_GPU,
    WG_ENTITY_PARTITION,
    WG_ENTITY_PARTITION_PROCESS,
    WG_ENTITY_WORKLOAD, /* These are not in `served`, because each pair names its own. */
    WG_ENTITY_PARTITION_WORKLOAD,
    WG_ENTITY_CONTAINER, /* These are not in `served`, because each pair lists its own. */
    WG_ENTITY_COLLECTOR_STATE,
    WG_ENTITY_COLLECTOR,

    /* Later stages own the entities of these kinds. */
    WG_ENTITY_FINDING,
    WG_ENTITY_GPU_HEALTH,
    WG_ENTITY_INCIDENT_COUNT,
    WG_ENTITY_OUTPUT,
    WG_ENTITY_KIND_COUNT,
};

/* The first member of every entity. Only the entity's owner writes it. */
struct wg_entity {
    uint64_t id;      /* No id is used twice, so later stages file their own state under it. */
    uint64_t version; /* It changes whenever one of the entity's labels does. */
};

/* Gives an entity its id, unless it has one. */
static inline void wg_entity_identify(struct wg_entity *entity)
{
    extern _Atomic uint64_t wg_last_entity_id;

    if (entity->id == 0)
        entity->id = ++wg_last_entity_id;
}

/* This says when something was read, and for how long it may be served. All zeroes means never. */
struct wg_window {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t expires_ns;
};

static inline bool wg_window_holds(const struct wg_window *window, uint64_t at_ns)
{
    return window->expires_ns != 0 && at_ns <= window->expires_ns;
}

/* Returns the time since `last` for which a new sample may stand. It is 0 across a gap. */
static inline uint64_t wg_covered_ns(const struct wg_window *last, uint64_t end_ns)
{
    return end_ns > last->end_ns && end_ns <= last->expires_ns ? end_ns - last->end_ns : 0;
}

/* Adds to a sum that is absent until its first amount, even if that amount is 0. */
static inline void wg_add_to_sum(double *sum, double amount)
{
    *sum = isnan(*sum) ? amount : *sum + amount;
}
