/* Holds a recording in memory: the last result for each path. A trace owns its entries and their
 * JSON. */
#pragma once

#include <jansson.h>
#include <uthash.h>

#include "hw/io/capture/capture.h"
#include "hw/io/capture/questions.h"
#include "wavegauge/buffer.h"

struct wg_trace_entry {
    int errors[WG_OPERATION_COUNT]; /* negative, or 0 */
    bool exists;
    bool opened;
    bool listed;
    bool has_content;
    struct wg_buffer content;
    uint64_t size;   /* as stat gave it, or WG_UNKNOWN */
    char *target;    /* of a link, or NULL */
    json_t *replies; /* of a device, by question: hexadecimal bytes, or an errno; or NULL */
    UT_hash_handle hh;
    char path[];
};

struct wg_trace {
    struct wg_trace_entry *entries; /* a uthash table, by path */

    json_t *users;        /* names by decimal uid */
    json_t *device_names; /* by wg_question_device_name */
    json_t *log_lines;    /* an array of [wall_ns, text], without the names of processes */
    int log_error;
    const char *backend;
    bool failed; /* memory ran out, and something is missing */
};

int wg_trace_new(const char *backend, struct wg_trace **ret);

/* Returns NULL if the path has no entry. */
struct wg_trace_entry *wg_trace_find(const struct wg_trace *trace, const char *path);

/* Finds or makes the path's entry. If memory runs out, it sets `failed` and returns NULL. */
struct wg_trace_entry *wg_trace_add(struct wg_trace *trace, const char *path);

/* Keeps a read of a process's memory, if it may be of a queue. The scrubber alone understands it.
 */
void wg_trace_note_memory(struct wg_trace_entry *entry, uint64_t address, const void *bytes,
                          size_t size);

/* Puts the entries in the order of their paths. Call it after the last addition. */
void wg_trace_sort(struct wg_trace *trace);

/* Walks a sorted trace: returns the entry after `last` that lies below `directory`, or NULL. For
 * the first, pass the directory as `last` too. A NULL directory is empty. */
const struct wg_trace_entry *wg_trace_next_below(const struct wg_trace_entry *directory,
                                                 const struct wg_trace_entry *last);

/* Takes over `value`, which may be NULL because memory ran out. */
void wg_trace_set(struct wg_trace *trace, json_t *object, const char *key, json_t *value);
