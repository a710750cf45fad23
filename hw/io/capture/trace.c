#include "hw/io/capture/trace.h"

#include <errno.h>
#include <string.h>

int wg_trace_new(const char *backend, struct wg_trace **ret)
{
    struct wg_trace *trace = calloc(1, sizeof(*trace));
    if (!trace)
        return -ENOMEM;

    trace->backend = backend;
    trace->users = json_object();
    trace->device_names = json_object();
    trace->log_lines = json_array();
    if (!trace->users || !trace->device_names || !trace->log_lines) {
        wg_trace_free(trace);
        return -ENOMEM;
    }
    *ret = trace;
    return 0;
}

void wg_trace_free(struct wg_trace *trace)
{
    if (!trace)
        return;

    struct wg_trace_entry *next = trace->entries;

    HASH_CLEAR(hh, trace->entries);
    for (struct wg_trace_entry *entry; (entry = next); free(entry)) {
        next = entry->hh.next;
        free(entry->target);
        wg_buffer_free(&entry->content);
        json_decref(entry->replies);
    }
    json_decref(trace->log_lines);
    json_decref(trace->users);
    json_decref(trace->device_names);
    free(trace);
}

struct wg_trace_entry *wg_trace_find(const struct wg_trace *trace, const char *path)
{
    struct wg_trace_entry *entry;

    HASH_FIND_STR(trace->entries, path, entry);
    return entry;
}

struct wg_trace_entry *wg_trace_add(struct wg_trace *trace, const char *path)
{
    struct wg_trace_entry *entry = wg_trace_find(trace, path);
    if (entry)
        return entry;

    entry = calloc(1, sizeof(*entry) + strlen(path) + 1);
    if (!entry) {
        trace->failed = true;
        return NULL;
    }

    entry->size = WG_UNKNOWN;
    memcpy(entry->path, path, strlen(path) + 1);
    HASH_ADD_STR(trace->entries, path, entry);
    return entry;
}

static int compare_paths(const struct wg_trace_entry *one, const struct wg_trace_entry *other)
{
    return strcmp(one->path, other->path);
}

void wg_trace_sort(struct wg_trace *trace)
{
    HASH_SORT(trace->entries, compare_paths);
}

const struct wg_trace_entry *wg_trace_next_below(const struct wg_trace_entry *directory,
                                                 const struct wg_trace_entry *last)
{
    if (!directory)
        return NULL;

    size_t length = strlen(directory->path);

    /* A neighbour such as "a-b" sorts between "a" and "a/b". */
    while ((last = last->hh.next) && strncmp(last->path, directory->path, length) == 0)
        if (last->path[length] == '/')
            return last;
    return NULL;
}

void wg_trace_set(struct wg_trace *trace, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) < 0)
        trace->failed = true;
}
