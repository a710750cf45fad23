#include "hw/io/capture/trace.h"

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
    free(trace->table);
    json_decref(trace->users);
    json_decref(trace->device_names);
    free(trace);
}

/* Where the path's entry is, or belongs. The table is never full. */
static struct wg_trace_entry **place_of(const struct wg_trace *trace, const char *path)
{
    uint64_t hash = 0;

    for (const char *at = path; *at != '\0'; at++)
        hash = hash * 131 + (unsigned char)*at;

    size_t index = wg_mix(hash) % trace->table_size;
    while (trace->table[index] && strcmp(trace->table[index]->path, path) != 0)
        index = (index + 1) % trace->table_size;
    return &trace->table[index];
}

struct wg_trace_entry *wg_trace_find(const struct wg_trace *trace, const char *path)
{
    return trace->table ? *place_of(trace, path) : NULL;
}

static bool make_room(struct wg_trace *trace)
{
    size_t count = trace->count + 1;

    if (wg_reserve(&trace->entries, &trace->capacity, count, sizeof(void *)) < 0)
        return false;
    if (2 * count <= trace->table_size)
        return true;

    struct wg_trace_entry **table = calloc(4 * count, sizeof(void *));
    if (!table)
        return false;
    free(trace->table);
    trace->table = table;
    trace->table_size = 4 * count;
    for (size_t i = 0; i < trace->count; i++)
        *place_of(trace, trace->entries[i]->path) = trace->entries[i];
    return true;
}

struct wg_trace_entry *wg_trace_add(struct wg_trace *trace, const char *path)
{
    struct wg_trace_entry *entry = wg_trace_find(trace, path);
    if (entry)
        return entry;

    char *copy = strdup(path);
    entry = malloc(sizeof(*entry));
    if (!entry || !copy || !make_room(trace)) {
        free(entry);
        free(copy);
        trace->failed = true;
        return NULL;
    }

    *entry = (struct wg_trace_entry){ .path = copy, .size = WG_UNKNOWN };
    *place_of(trace, path) = entry;
    trace->entries[trace->count++] = entry;
    return entry;
}

static int compare_paths(const void *one, const void *other)
{
    return strcmp((*(struct wg_trace_entry *const *)one)->path,
                  (*(struct wg_trace_entry *const *)other)->path);
}

void wg_trace_sort(struct wg_trace *trace)
{
    if (trace->count > 0)
        qsort(trace->entries, trace->count, sizeof(void *), compare_paths);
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
