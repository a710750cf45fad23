#include "wavegauge/list.h"

#include <assert.h>
#include <string.h>

void *wg_list_find(const struct wg_list *list, const void *key, wg_list_compare compare,
                   size_t *ret_index)
{
    size_t low = 0, high = list->count;
    void *found = NULL;

    while (low < high && !found) {
        size_t middle = low + (high - low) / 2;
        int order = compare(key, list->items[middle]);

        if (order < 0) {
            high = middle;
        } else if (order > 0) {
            low = middle + 1;
        } else {
            low = middle;
            found = list->items[middle];
        }
    }
    if (ret_index)
        *ret_index = low;
    return found;
}

bool wg_list_insert(struct wg_list *list, size_t index, void *item)
{
    assert(index <= list->count);
    if (list->count == list->capacity &&
        wg_reserve(&list->items, &list->capacity, list->count + 1, sizeof(void *)) < 0)
        return false;

    if (index < list->count)
        memmove(&list->items[index + 1], &list->items[index],
                (list->count - index) * sizeof(void *));
    list->items[index] = item;
    list->count++;
    return true;
}

bool wg_list_append(struct wg_list *list, void *item)
{
    return wg_list_insert(list, list->count, item);
}

void *wg_list_insert_new(struct wg_list *list, size_t index, size_t size)
{
    WG_CLEANUP(wg_freep) void *item = calloc(1, size);

    return item && wg_list_insert(list, index, item) ? WG_STEAL(item) : NULL;
}

void *wg_list_get(struct wg_list *list, const void *key, wg_list_compare compare, size_t size)
{
    size_t index;
    void *item = wg_list_find(list, key, compare, &index);

    return item ? item : wg_list_insert_new(list, index, size);
}

void wg_list_compact(struct wg_list *list)
{
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++)
        if (list->items[i])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void wg_list_free(struct wg_list *list, void (*free_item)(void *))
{
    for (size_t i = 0; free_item && i < list->count; i++)
        free_item(list->items[i]);
    free(list->items);
    *list = (struct wg_list){ 0 };
}
