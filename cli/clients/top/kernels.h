/* The kernels of one process, as `wavegauge inspect` ranks them with the caller's rights. */
#pragma once

#include "cli/clients/top/source.h"

/* It starts zeroed, and owns the child and the text. */
struct wg_top_kernels {
    uint32_t pid; /* 0 if no process is chosen */
    struct wg_top_child inspect;
    struct wg_buffer text; /* of the last inspection that finished, or empty before the first */
};

/* Forgets the last process. A `pid` of 0 chooses none. */
void wg_top_kernels_choose(struct wg_top_kernels *kernels, uint32_t pid);

/* Starts an inspection unless one is under way, or puts into the text why there can be none. */
void wg_top_kernels_start(struct wg_top_kernels *kernels, const struct wg_top_source *source,
                          const json_t *snapshot);

/* Call it when the child's descriptor is readable. */
void wg_top_kernels_read(struct wg_top_kernels *kernels);
