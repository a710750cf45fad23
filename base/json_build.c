#include "wavegauge/json_build.h"

#include <math.h>

json_t *wg_json_new_number(double value)
{
    if (!isfinite(value))
        return json_null();
    if (fabs(value) < 1e18 && value == (double)(json_int_t)value)
        return json_integer((json_int_t)value);
    return json_real(value);
}

json_t *wg_json_new_rounded(double value, double steps_per_unit)
{
    double rounded = round(value * steps_per_unit) / steps_per_unit;

    /* A step above 1 has no exact inverse. */
    return wg_json_new_number(steps_per_unit < 1 ? round(rounded) : rounded);
}

json_t *wg_json_new_text(const char *text)
{
    json_t *string = text && text[0] ? json_string(text) : NULL;

    return string ? string : json_null();
}

json_t *wg_json_with(json_t *object, const char *key, json_t *value)
{
    /* jansson drops the value itself when it fails. */
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *wg_json_plus(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *wg_json_with_all(json_t *object, const struct wg_json_member *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        object = wg_json_with(object, members[i].key, members[i].value);
    return object;
}

static int add_bytes(const char *bytes, size_t size, void *out)
{
    wg_buffer_add(out, bytes, size);
    return 0;
}

void wg_json_write(json_t *value, struct wg_buffer *out)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);

    if (!value || json_dump_callback(value, add_bytes, out, flags) < 0)
        out->failed = true;
    json_decref(value);
}
