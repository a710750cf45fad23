/* A capture's manifest, in a form that is small and quick to search. It never changes once it is
 * loaded, so any thread may use it. */
#pragma once

#include "hw/io/capture/capture.h"
#include "hw/io/capture/questions.h"
#include "wavegauge/span.h"

/* Rows sorted by their first member, which is a name. */
struct wg_table {
    void *rows;
    size_t count;
};

struct wg_answer {
    const char *question;
    int error;
    struct wg_span bytes; /* with a terminator after them */
};

struct wg_path_facts {
    const char *path;
    int errors[WG_OPERATION_COUNT];
    bool is_device;
    uint64_t size;      /* or WG_UNKNOWN */
    const char *target; /* of a link, or NULL */
    struct wg_table replies;
};

struct wg_manifest {
    bool simulated;
    int log_error;
    struct wg_table users;
    struct wg_table device_names;
    struct wg_table paths;
    char *strings;
};

/* -EPROTONOSUPPORT for a version that this release does not know, -EBADMSG or -ENOMEM. */
int wg_manifest_parse(struct wg_span text, struct wg_manifest *ret,
                      struct wg_capture_problem *ret_problem);

void wg_manifest_release(struct wg_manifest *manifest);

/* Both return NULL for what was not recorded. */
const struct wg_path_facts *wg_manifest_path(const struct wg_manifest *manifest, const char *path);
const struct wg_answer *wg_manifest_answer(const struct wg_table *answers, const char *question);
