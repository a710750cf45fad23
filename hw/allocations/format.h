/* Parses an allocation file, which says that a workload was given devices. The result owns its JSON
 * until wg_allocation_release. */
#pragma once

#include <jansson.h>

#include "wavegauge/problem.h"
#include "wavegauge/records.h"
#include "wavegauge/span.h"

#define WG_ALLOCATION_VERSION 1

/* A file whose keys all have the right types. A zeroed struct holds no file. */
struct wg_allocation_file {
    json_t *root; /* owns the rest */
    enum wg_workload_kind kind;
    const char *names[WG_JOB_NAME_COUNT]; /* empty where the file has none */
    const char *cgroup;                   /* likewise */
    double expires_seconds;               /* in Unix time, or 0 */
    const json_t *devices;                /* an array of strings */
    const json_t *containers;             /* NULL, or an array of {name, devices} */
};

int wg_allocation_parse(struct wg_span text, struct wg_allocation_file *ret,
                        struct wg_problem *ret_problem);
void wg_allocation_release(struct wg_allocation_file *file);

static inline bool wg_allocation_has_expired(const struct wg_allocation_file *file,
                                             double wall_seconds)
{
    return file->expires_seconds != 0 && wall_seconds > file->expires_seconds;
}

/* Returns the file's key for one of the names. */
const char *wg_allocation_key(enum wg_job_name name);

/* Long names are cut, each to its own length. */
void wg_allocation_to_record(const struct wg_allocation_file *file,
                             struct wg_record_allocation *ret);

/* Returns "renderD128", "accel0" or a PCI address, without any directory of device nodes. Returns
 * NULL if the text has none of these forms. */
const char *wg_allocation_device_name(const char *text);
