/* A growing array of pointers, which may be kept sorted. It starts zeroed. The caller decides
 * whether it owns the items. */
#pragma once

#include "wavegauge/base.h"

struct wg_list {
    void **items;
    size_t count;
    size_t capacity;
};

/* Returns less than 0 if the key comes before the item, and 0 if it is the item's key. */
typedef int (*wg_list_compare)(const void *key, const void *item);

/* Returns the item with this key, or NULL. `ret_index`, which may be NULL, gets the place where it
 * is or belongs. */
void *wg_list_find(const struct wg_list *list, const void *key, wg_list_compare compare,
                   size_t *ret_index);

/* Both return false if memory ran out. */
bool wg_list_insert(struct wg_list *list, size_t index, void *item);
bool wg_list_append(struct wg_list *list, void *item);

/* Inserts a new, zeroed item and returns it, or NULL if memory ran out. */
void *wg_list_insert_new(struct wg_list *list, size_t index, size_t size);

/* Returns the item with this key, or else a new, zeroed one in its place, whose key the caller must
 * set. Returns NULL if memory ran out. */
void *wg_list_get(struct wg_list *list, const void *key, wg_list_compare compare, size_t size);

/* Drops the entries that were set to NULL. */
void wg_list_compact(struct wg_list *list);

/* `free_item` is NULL for a list that does not own its items. */
void wg_list_free(struct wg_list *list, void (*free_item)(void *));

#define WG_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Runs the statement after it for each item, which it declares as `type each`. The outer loop runs
 * once, and only declares the index. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name */
#define WG_EACH(type, each, list)                                                                  \
    for (size_t each##_at = 0, each##_once = 1; each##_once; each##_once = 0)                      \
        for (type each; each##_at < (list)->count && (each = (list)->items[each##_at], true);      \
             each##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Inside WG_EACH, this takes the item out, and leaves a NULL for wg_list_compact. */
#define WG_TAKE(each, list) WG_STEAL((list)->items[each##_at])
