#include "wavegauge/job_names.h"

#include <string.h>

#include "wavegauge/span.h"

#define SHORT_CONTAINER_ID 12

static bool is_same(const char *own, const char *name)
{
    return own && own[0] && strcmp(own, name) == 0;
}

/* Returns what follows `prefix` and a slash, or the whole name if it does not begin so. */
static const char *without_prefix(const char *name, const char *prefix)
{
    struct wg_span rest = wg_span_of(name);

    return prefix && prefix[0] && wg_span_skip(&rest, prefix) && wg_span_skip(&rest, "/")
               ? rest.data
               : name;
}

bool wg_job_is_called(const struct wg_job_names *names, const char *name)
{
    const char *id = names->id ? names->id : "";

    name = without_prefix(name, names->kind);
    return strcmp(id, name) == 0 || is_same(names->alias, name) || is_same(names->array_id, name) ||
           is_same(names->job_name, name) ||
           is_same(names->pod_name, without_prefix(name, names->pod_namespace)) ||
           (is_same(names->kind, "container") && strlen(name) >= SHORT_CONTAINER_ID &&
            strncmp(id, name, strlen(name)) == 0);
}
