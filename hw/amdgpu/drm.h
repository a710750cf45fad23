/* Reads the memory manager's counters, which only the AMDGPU_INFO ioctl gives. Nothing stays open.
 */
#pragma once

#include "wavegauge/io.h"

enum wg_drm_counter {
    WG_DRM_EVICTIONS,
    WG_DRM_MOVED_BYTES,
    WG_DRM_CPU_PAGE_FAULTS,
    WG_DRM_VRAM_LOST,
    WG_DRM_COUNTER_COUNT,
};

/* Opens the render node `name` in dev/dri, asks, and closes it. This wakes the GPU. Returns 0 or
 * the first error. Either way, a counter that could not be read is WG_UNKNOWN. */
int wg_drm_read_counters(struct wg_io *io, const char *name, uint64_t ret[WG_DRM_COUNTER_COUNT]);
