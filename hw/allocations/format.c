#include "hw/allocations/format.h"

#include <string.h>

#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

static const struct {
    const char *key;
    size_t size;
} names[WG_JOB_NAME_COUNT] = {
    [WG_JOB_ID] = { "workload_id", 256 },
    [WG_JOB_USER] = { "user", 64 },
    [WG_JOB_NAME] = { "name", 128 },
    [WG_JOB_ACCOUNT] = { "account", 64 },
    [WG_JOB_QUEUE] = { "queue", 64 },
    [WG_JOB_ARRAY_ID] = { "array_id", 64 },
    [WG_JOB_POD_NAMESPACE] = { "pod_namespace", 64 },
    [WG_JOB_POD_NAME] = { "pod_name", 256 },
    [WG_JOB_ALIAS] = { "alias", 32 },
};

static const char *const kinds[WG_WORKLOAD_OTHER] = {
    [WG_WORKLOAD_USER] = "user",           [WG_WORKLOAD_UNIT] = "unit", [WG_WORKLOAD_POD] = "pod",
    [WG_WORKLOAD_CONTAINER] = "container", [WG_WORKLOAD_FLUX] = "flux", [WG_WORKLOAD_PBS] = "pbs",
    [WG_WORKLOAD_SLURM] = "slurm",         [WG_WORKLOAD_SPUR] = "spur",
};

const char *wg_allocation_key(enum wg_job_name name)
{
    return names[name].key;
}

/* Writers that fill in a template give null for what they do not know. */
static const json_t *get_optional(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_null(value) ? NULL : value;
}

static int take_text(const json_t *object, const char *key, const char **ret,
                     struct wg_problem *problem)
{
    const json_t *value = get_optional(object, key);

    if (value && !json_is_string(value))
        return wg_problem_set(problem, "\"%s\" must be text in quotes", key);
    *ret = value ? json_string_value(value) : "";
    return 0;
}

static int check_version(const json_t *root, struct wg_problem *problem)
{
    const json_t *version = json_object_get(root, "version");

    if (!json_is_number(version))
        return wg_problem_set(problem, "not an allocation: it has no number as its \"version\"");
    if (json_number_value(version) != WG_ALLOCATION_VERSION)
        return wg_problem_set(problem, "it has version %g, and this wavegauge reads version %d",
                              json_number_value(version), WG_ALLOCATION_VERSION);
    return 0;
}

static int take_workload(struct wg_allocation_file *file, struct wg_problem *problem)
{
    const char *kind = "";
    int r = take_text(file->root, "workload_kind", &kind, problem);

    for (size_t i = 0; i < WG_JOB_NAME_COUNT && r == 0; i++)
        r = take_text(file->root, names[i].key, &file->names[i], problem);
    if (r < 0)
        return r;

    for (size_t i = 0; i < WG_ARRAY_LEN(kinds); i++)
        if (kinds[i] && strcmp(kinds[i], kind) == 0)
            file->kind = (enum wg_workload_kind)i;
    if (file->kind == WG_WORKLOAD_UNKNOWN)
        return wg_problem_set(problem, "\"workload_kind\" must be slurm, pbs, flux, spur, pod, "
                                       "container, unit or user");

    /* No process's workload can have any other id. */
    const char *id = file->names[WG_JOB_ID];
    if (!id[0] || strlen(id) >= names[WG_JOB_ID].size || strpbrk(id, " \t\r\n"))
        return wg_problem_set(problem, "\"workload_id\" must have 1 to %zu bytes, and no space",
                              names[WG_JOB_ID].size - 1);
    return 0;
}

static bool is_list_of_text(const json_t *list)
{
    WG_EACH_JSON(item, list)
        if (!json_is_string(item))
            return false;
    return json_is_array(list);
}

static bool is_list_of_containers(const json_t *list)
{
    WG_EACH_JSON(container, list)
        if (json_string_length(json_object_get(container, "name")) == 0 ||
            !is_list_of_text(json_object_get(container, "devices")))
            return false;
    return json_is_array(list);
}

static int take_places(struct wg_allocation_file *file, struct wg_problem *problem)
{
    file->devices = json_object_get(file->root, "devices");
    if (!is_list_of_text(file->devices))
        return wg_problem_set(problem, "\"devices\" must be a list such as [\"renderD128\"]");

    file->containers = get_optional(file->root, "containers");
    if (file->containers && !is_list_of_containers(file->containers))
        return wg_problem_set(problem, "each of \"containers\" needs a \"name\" and \"devices\"");
    return 0;
}

static int take_conditions(struct wg_allocation_file *file, struct wg_problem *problem)
{
    const json_t *expiry = get_optional(file->root, "expires_timestamp_seconds");

    if (expiry && !json_is_number(expiry))
        return wg_problem_set(problem, "\"expires_timestamp_seconds\" must be a number");
    file->expires_seconds = json_number_value(expiry);

    int r = take_text(file->root, "cgroup", &file->cgroup, problem);
    if (r == 0 && strstr(file->cgroup, ".."))
        return wg_problem_set(problem, "\"cgroup\" must not have .. in it");
    return r;
}

int wg_allocation_parse(struct wg_span text, struct wg_allocation_file *ret,
                        struct wg_problem *ret_problem)
{
    json_error_t error;
    struct wg_allocation_file file = {
        .root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &error),
    };

    if (!file.root)
        return wg_problem_set(ret_problem, "not JSON, or cut short: line %d: %.80s", error.line,
                              error.text);

    int r = check_version(file.root, ret_problem);
    if (r == 0)
        r = take_workload(&file, ret_problem);
    if (r == 0)
        r = take_places(&file, ret_problem);
    if (r == 0)
        r = take_conditions(&file, ret_problem);
    if (r < 0)
        wg_allocation_release(&file);
    else
        *ret = file;
    return r;
}

void wg_allocation_release(struct wg_allocation_file *file)
{
    json_decref(file->root);
    *file = (struct wg_allocation_file){ 0 };
}

void wg_allocation_to_record(const struct wg_allocation_file *file,
                             struct wg_record_allocation *ret)
{
    json_int_t uid = json_integer_value(json_object_get(file->root, "uid"));
    char *at = ret->names;

    memset(ret, 0, sizeof(*ret));
    ret->workload_kind = (uint8_t)file->kind;
    ret->uid = uid > 0 && uid < WG_NO_UID ? (uint32_t)uid : 0;
    for (size_t i = 0; i < WG_JOB_NAME_COUNT; i++) {
        size_t left = (size_t)(ret->names + sizeof(ret->names) - at);

        wg_text_copy(at, WG_MIN(names[i].size, left), file->names[i]);
        at += strlen(at) + 1;
    }
}

const char *wg_allocation_device_name(const char *text)
{
    struct wg_span name = wg_span_of(text);

    if (!wg_span_skip(&name, "/dev/dri/"))
        wg_span_skip(&name, "/dev/accel/");

    struct wg_span rest = name;
    const char *alphabet = wg_span_skip(&rest, "renderD") || wg_span_skip(&rest, "accel")
                               ? "0123456789"
                               : "0123456789abcdefABCDEF:.";
    return rest.size > 0 && name.size < WG_PCI_SIZE && strspn(rest.data, alphabet) == rest.size
               ? name.data
               : NULL;
}
