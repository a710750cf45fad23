#include "daemon/model/side_table.h"

#include <assert.h>

struct entry {
    uint64_t id;
    bool is_in_use;
    max_align_t item[];
};

static int compare_id(const void *id, const void *entry)
{
    return WG_ORDER(*(const uint64_t *)id, ((const struct entry *)entry)->id);
}

void *wg_side_find(const struct wg_side_table *table, const struct wg_entity *entity)
{
    struct entry *entry = wg_list_find(&table->entries, &entity->id, compare_id, NULL);

    return entry ? entry->item : NULL;
}

void *wg_side_get(struct wg_side_table *table, const struct wg_entity *entity)
{
    struct entry *entry =
        wg_list_get(&table->entries, &entity->id, compare_id, sizeof(*entry) + table->item_size);

    assert(entity->id != 0);
    if (!entry)
        return NULL;
    entry->id = entity->id;
    entry->is_in_use = true;
    return entry->item;
}

void wg_side_sweep(struct wg_side_table *table)
{
    WG_EACH(struct entry *, entry, &table->entries) {
        if (entry->is_in_use) {
            entry->is_in_use = false;
            continue;
        }
        if (table->release)
            table->release(entry->item);
        free(WG_TAKE(entry, &table->entries));
    }
    wg_list_compact(&table->entries);
}

void wg_side_release(struct wg_side_table *table)
{
    for (size_t i = 0; table->release && i < table->entries.count; i++)
        table->release(((struct entry *)table->entries.items[i])->item);
    wg_list_free(&table->entries, free);
}
