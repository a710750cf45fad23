/* Lets a later stage keep state of its own for each entity, without writing into the entity. The
 * table owns the items. An item lasts for as long as its stage asks for it between two sweeps. */
#pragma once

#include "daemon/model/entity.h"
#include "wavegauge/list.h"

struct wg_side_table {
    size_t item_size;
    void (*release)(void *item); /* It frees what an item points to, and may be NULL. */
    struct wg_list entries;
};

/* Returns the entity's item, or NULL. */
void *wg_side_find(const struct wg_side_table *table, const struct wg_entity *entity);

/* Returns the entity's item, which is all zeroes if it is new, or NULL if memory ran out. */
void *wg_side_get(struct wg_side_table *table, const struct wg_entity *entity);

/* Drops the items for which wg_side_get has not been called since the last sweep. */
void wg_side_sweep(struct wg_side_table *table);

void wg_side_release(struct wg_side_table *table);
