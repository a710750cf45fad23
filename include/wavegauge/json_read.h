/* Reads members of JSON objects. Each function accepts NULL, and a value of the wrong type counts
 * as missing. A string that is returned belongs to its object. */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Works like json_array_foreach, but declares `json_t *each` and its index itself. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name that is being declared */
#define WG_EACH_JSON(each, array)                                                                  \
    for (size_t each##_at = 0, each##_once = 1; each##_once; each##_once = 0)                      \
        for (json_t * each; (each = json_array_get(array, each##_at)); each##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline double wg_json_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline double wg_json_inner_number(const json_t *object, const char *key, const char *label)
{
    return wg_json_number(json_object_get(object, key), label);
}

static inline const char *wg_json_text(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : otherwise;
}

static inline bool wg_json_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline bool wg_json_lists(const json_t *array, const char *text)
{
    WG_EACH_JSON(item, array)
        if (json_is_string(item) && strcmp(json_string_value(item), text) == 0)
            return true;
    return false;
}

static inline bool wg_json_is(const json_t *object, const char *key, const char *text)
{
    const char *found = wg_json_text(object, key, NULL);

    return found && strcmp(found, text) == 0;
}
