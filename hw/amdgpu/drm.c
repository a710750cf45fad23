#include "hw/amdgpu/drm.h"

#include <amdgpu_drm.h>
#include <errno.h>

#include "wavegauge/file.h"

static const struct {
    uint32_t query;
    size_t size;
} queries[WG_DRM_COUNTER_COUNT] = {
    [WG_DRM_EVICTIONS] = { AMDGPU_INFO_NUM_EVICTIONS, sizeof(uint64_t) },
    [WG_DRM_MOVED_BYTES] = { AMDGPU_INFO_NUM_BYTES_MOVED, sizeof(uint64_t) },
    [WG_DRM_CPU_PAGE_FAULTS] = { AMDGPU_INFO_NUM_VRAM_CPU_PAGE_FAULTS, sizeof(uint64_t) },
    [WG_DRM_VRAM_LOST] = { AMDGPU_INFO_VRAM_LOST_COUNTER, sizeof(uint32_t) },
};

static int ask(struct wg_io *io, int handle, enum wg_drm_counter counter, uint64_t *ret)
{
    struct wg_io_drm_query query = { .query = queries[counter].query };
    union {
        uint32_t narrow;
        uint64_t wide;
    } reply = { .wide = 0 };

    int error = io->ops->drm_query(io, handle, &query, &reply, queries[counter].size);
    if (error < 0)
        return error;

    *ret = queries[counter].size == sizeof(reply.narrow) ? reply.narrow : reply.wide;
    return 0;
}

int wg_drm_read_counters(struct wg_io *io, const char *name, uint64_t ret[WG_DRM_COUNTER_COUNT])
{
    for (size_t i = 0; i < WG_DRM_COUNTER_COUNT; i++)
        ret[i] = WG_UNKNOWN;

    int handle = wg_open(io, "dev/dri", name);
    if (handle < 0)
        return handle;

    int first_error = 0;
    for (size_t i = 0; i < WG_DRM_COUNTER_COUNT; i++) {
        int error = ask(io, handle, i, &ret[i]);

        /* EINVAL means that the driver does not know the query. */
        if (first_error == 0 && error != -EINVAL)
            first_error = error;
    }

    io->ops->close(io, handle);
    return first_error;
}
