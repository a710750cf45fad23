/* An io table served as a file system, so that the live back end meets it by real system calls. */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse.h>
#include <pthread.h>

#include "sim/simulator.h"
#include "tests/fuse/captured.h"

/* The private data of the file system. `lock` guards all of it, and is held across calls to `io`.
 */
struct wg_served {
    pthread_mutex_t lock;
    struct wg_sim *sim;
    struct wg_io *io;
    struct wg_captured captured; /* answers amdgpu_regs2 wherever a queue is selected */

    unsigned writers; /* opens that asked for more than reading */
    unsigned drm_queries;
    unsigned captured_reads;
    uint32_t banks[WG_SIM_MAX_HANDLES][11];
};

extern const struct fuse_operations wg_served_operations;
