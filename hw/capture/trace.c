#include "hw/capture/trace.h"

#include <errno.h>
#include <string.h>

#include "wavegauge/text.h"

int wg_trace_new(const char *backend, struct wg_trace **ret)
{
    struct wg_trace *trace = calloc(1, sizeof(*trace));
    if (!trace)
        return -ENOMEM;

    trace->backend = backend;
    trace->users = json_object();
    trace->device_names = json_object();
    if (!trace->users || !trace->device_names) {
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

    for (size_t i = 0; i < trace->count; i++) {
        struct wg_trace_entry *entry = trace->entries[i];

        free(entry->path);
        free(entry->target);
        wg_buffer_free(&entry->content);
        json_decref(entry->replies);
        free(entry);
    }
    free(trace->entries);
    json_decref(trace->users);
    json_decref(trace->device_names);
    free(trace);
}

size_t wg_trace_position(const struct wg_trace *trace, const char *path)
{
    size_t low = 0;
    size_t high = trace->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(trace->entries[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct wg_trace_entry *wg_trace_find(const struct wg_trace *trace, const char *path)
{
    size_t at = wg_trace_position(trace, path);

    if (at == trace->count || strcmp(trace->entries[at]->path, path) != 0)
        return NULL;
    return trace->entries[at];
}

struct wg_trace_entry *wg_trace_add(struct wg_trace *trace, const char *path)
{
    struct wg_trace_entry *entry = wg_trace_find(trace, path);
    if (entry)
        return entry;

    size_t at = wg_trace_position(trace, path);
    char *copy = strdup(path);

    entry = malloc(sizeof(*entry));
    if (!entry || !copy ||
        wg_reserve(&trace->entries, &trace->capacity, trace->count + 1, sizeof(void *)) < 0) {
        free(entry);
        free(copy);
        trace->failed = true;
        return NULL;
    }

    *entry = (struct wg_trace_entry){ .path = copy, .size = WG_UNKNOWN };
    memmove(&trace->entries[at + 1], &trace->entries[at], (trace->count++ - at) * sizeof(void *));
    trace->entries[at] = entry;
    return entry;
}

bool wg_trace_has_children(const struct wg_trace *trace, const char *path)
{
    char prefix[WG_PATH_SIZE + 1];

    wg_text_format(prefix, sizeof(prefix), "%s/", path);
    for (size_t i = wg_trace_position(trace, prefix); i < trace->count; i++) {
        if (strncmp(trace->entries[i]->path, prefix, strlen(prefix)) != 0)
            break;
        if (trace->entries[i]->exists)
            return true;
    }
    return false;
}

void wg_trace_set(struct wg_trace *trace, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) < 0)
        trace->failed = true;
}
