/* Each allocation file is written anew, with stand-ins for all that it names but the devices. */
#include <string.h>
#include <time.h>

#include "hw/allocations/directory.h"
#include "hw/io/capture/scrub.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

static json_t *stand_in(struct wg_scrubber *scrubber, const char *kind, const char *prefix,
                        const char *text)
{
    return json_sprintf("%s%u", prefix, wg_scrubber_number(scrubber, kind, wg_span_of(text)));
}

/* The account that a process has keeps its stand-in. */
static json_t *scrub_user(struct wg_scrubber *scrubber, const char *name)
{
    const char *uid;
    json_t *known;

    if (strcmp(name, "root") == 0)
        return json_string(name);
    json_object_foreach(scrubber->from->users, uid, known) {
        if (json_is_string(known) && strcmp(json_string_value(known), name) == 0)
            return stand_in(scrubber, "uid", "user", uid);
    }
    return stand_in(scrubber, "user", "owner", name);
}

static json_t *scrub_name(struct wg_scrubber *scrubber, const struct wg_allocation_file *file,
                          enum wg_job_name which)
{
    const char *text = file->names[which];
    char id[WG_SCRUBBED_ID_SIZE];

    switch (which) {
    case WG_JOB_ID:
        wg_scrub_workload_id(scrubber, file->kind, text, id);
        return json_string(id);
    case WG_JOB_USER:
        return scrub_user(scrubber, text);
    case WG_JOB_POD_NAMESPACE:
        return stand_in(scrubber, "namespace", "namespace", text);
    case WG_JOB_POD_NAME:
        return stand_in(scrubber, "pod name", "pod", text);
    default:
        return stand_in(scrubber, wg_allocation_key(which), wg_allocation_key(which), text);
    }
}

static json_t *scrub_devices(struct wg_scrubber *scrubber, const json_t *devices)
{
    json_t *list = json_array();

    WG_EACH_JSON(device, devices) {
        const char *name = wg_allocation_device_name(json_string_value(device));

        scrubber->to->failed |= json_array_append_new(list, json_string(name ? name : "?")) < 0;
    }
    return list;
}

static json_t *scrub_containers(struct wg_scrubber *scrubber, const json_t *containers)
{
    json_t *list = json_array();

    WG_EACH_JSON(container, containers) {
        const char *name = json_string_value(json_object_get(container, "name"));
        json_t *copy =
            json_pack("{s:o,s:o}", "name", stand_in(scrubber, "container", "container", name),
                      "devices", scrub_devices(scrubber, json_object_get(container, "devices")));

        scrubber->to->failed |= json_array_append_new(list, copy) < 0;
    }
    return list;
}

static void write_file(struct wg_scrubber *scrubber, const struct wg_allocation_file *file,
                       struct wg_buffer *ret)
{
    json_auto_t *copy = json_pack("{s:i,s:O,s:o,s:o}", "version", WG_ALLOCATION_VERSION,
                                  "workload_kind", json_object_get(file->root, "workload_kind"),
                                  "devices", scrub_devices(scrubber, file->devices), "containers",
                                  scrub_containers(scrubber, file->containers));

    for (enum wg_job_name name = 0; name < WG_JOB_NAME_COUNT; name++)
        if (file->names[name][0])
            wg_trace_set(scrubber->to, copy, wg_allocation_key(name),
                         scrub_name(scrubber, file, name));

    WG_CLEANUP(wg_freep) char *text = json_dumps(copy, JSON_SORT_KEYS);
    if (text)
        wg_buffer_printf(ret, "%s\n", text);
    ret->failed |= !text;
}

static bool had_cgroup(const struct wg_trace *trace, const char *cgroup)
{
    char path[WG_PATH_SIZE];

    for (size_t i = 0; wg_allocation_cgroup_path(cgroup, i, path); i++) {
        const struct wg_trace_entry *entry = wg_trace_find(trace, path);

        if (entry && entry->exists)
            return true;
    }
    return false;
}

/* A file that was refused becomes an empty file, which is refused again. */
static void copy_file(struct wg_scrubber *scrubber, const struct wg_trace_entry *entry)
{
    WG_CLEANUP(wg_allocation_release) struct wg_allocation_file file = { 0 };
    struct wg_problem problem;
    char path[WG_PATH_SIZE];

    bool is_good = entry->content.size > 0 && entry->content.size <= WG_LARGEST_ALLOCATION &&
                   wg_allocation_parse(wg_buffer_span(&entry->content), &file, &problem) == 0;
    if (is_good && (wg_allocation_has_expired(&file, (double)time(NULL)) ||
                    (file.cgroup[0] && !had_cgroup(scrubber->from, file.cgroup))))
        return;

    wg_text_format(path, sizeof(path), WG_ALLOCATION_DIRECTORY "/%s%04u.json",
                   is_good ? "" : "refused",
                   wg_scrubber_number(scrubber, "file", wg_span_of(entry->path)));
    struct wg_trace_entry *copy = wg_trace_add(scrubber->to, path);
    if (!copy)
        return;
    copy->exists = copy->opened = copy->has_content = true;
    if (is_good)
        write_file(scrubber, &file, &copy->content);
}

void wg_scrub_allocations(struct wg_scrubber *scrubber, const char *allocations_path)
{
    const struct wg_trace_entry *directory =
        wg_trace_find(scrubber->from, wg_allocation_path(allocations_path));

    if (directory)
        wg_scrubber_copy(scrubber, directory, WG_ALLOCATION_DIRECTORY);
    for (const struct wg_trace_entry *each = directory;
         (each = wg_trace_next_below(directory, each));)
        if (each->exists && wg_is_allocation_name(strrchr(each->path, '/') + 1))
            copy_file(scrubber, each);
}
