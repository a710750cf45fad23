#include "tests/support/findings.h"

#include <inttypes.h>
#include <string.h>

const char *wg_json_string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

json_t *wg_json_find(const json_t *document, const char *list, const char *key, const char *value)
{
    const json_t *items = json_object_get(document, list);

    for (size_t i = 0; i < json_array_size(items); i++)
        if (strcmp(wg_json_string_at(json_array_get(items, i), key), value) == 0)
            return json_array_get(items, i);
    return NULL;
}

const char *wg_first_workload(const json_t *item)
{
    return wg_json_string_at(json_array_get(json_object_get(item, "workloads"), 0), "workload_id");
}

void wg_assert_verdict(struct wg_rig *rig, const char *verdict)
{
    json_auto_t *document = wg_rig_json(rig, WG_API_FINDINGS);

    if (strcmp(wg_json_string_at(document, "verdict"), verdict) != 0)
        fail_msg("%s at %" PRIu64 " ms is not %s: %s", rig->name, wg_rig_now_ms(rig), verdict,
                 json_dumps(document, 0));
}

json_t *wg_rig_finding(struct wg_rig *rig, const char *name)
{
    json_auto_t *document = wg_rig_json(rig, WG_API_FINDINGS);

    return json_incref(wg_json_find(document, "findings", "finding", name));
}
