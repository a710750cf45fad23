/* Counts the jobs on the kernel's own rings, from amdgpu_fence_info in debugfs. KFD's queues are
 * not among them. The caller keeps the state between reads. */
#pragma once

#include "wavegauge/span.h"

/* The driver has at most 149. */
#define WG_MAX_KERNEL_RINGS 256

enum wg_ring_engine {
    WG_RING_GFX,
    WG_RING_COMPUTE,
    WG_RING_DMA,
    WG_RING_DECODE,
    WG_RING_ENCODE,
    WG_RING_VIDEO,
    WG_RING_JPEG,
    WG_RING_VPE,
    WG_RING_CONTROL,
    WG_RING_OTHER,
    WG_RING_ENGINE_COUNT,
};

struct wg_engine_jobs {
    uint32_t rings;     /* 0 if the GPU has no such engine */
    uint64_t in_flight; /* or WG_UNKNOWN */
    uint64_t completed; /* since the driver was loaded; never falls */
};

/* Starts zeroed. */
struct wg_fences {
    struct wg_engine_jobs engines[WG_RING_ENGINE_COUNT];

    uint64_t read_ns;
    uint32_t signaled[WG_MAX_KERNEL_RINGS];
    bool seen[WG_MAX_KERNEL_RINGS];
};

const char *wg_ring_engine_name(enum wg_ring_engine engine);

/* Takes the file's text. After -ENODATA or -EBADMSG, `fences` is unchanged. */
int wg_fences_update(struct wg_fences *fences, struct wg_span text, uint64_t now_ns);
