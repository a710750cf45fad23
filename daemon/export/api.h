/* Writes the documents of the JSON API, which docs/api.md describes. It only reads the output, and
 * appends to the caller's buffer. */
#pragma once

#include "daemon/export/output.h"
#include "daemon/store/store.h"
#include "wavegauge/buffer.h"

enum wg_api_document {
    WG_API_GPUS,
    WG_API_GPU, /* This one needs the filter's `gpu`. */
    WG_API_PROCESSES,
    WG_API_WORKLOADS,
    WG_API_QUEUES,
    WG_API_HISTORY,
    WG_API_EVENTS,
    WG_API_FINDINGS,
    WG_API_SNAPSHOT,
};

/* Narrows a document. Each member may be NULL, and `keys` has commas between its names. */
struct wg_api_filter {
    const char *gpu;         /* It is a PCI address. */
    const char *workload_id; /* It may be any of the names of job_names.h. */
    const char *keys;        /* These members of processes and workloads are wanted. */
};

/* Appends one document and a newline. `filter` may be NULL.
 * Returns 0, -ENOENT if there is no such GPU, or -ENOMEM. */
int wg_api_write(const struct wg_output *output, enum wg_api_document document,
                 const struct wg_api_filter *filter, struct wg_buffer *ret);

/* Appends the document with all boards, or with those of this name unless it is NULL. Returns 0,
 * -ENOENT if none has that name, -EAGAIN while the store is loading, or -ENOMEM. */
int wg_boards_write(struct wg_store *store, const char *name, struct wg_buffer *ret);
