#include "hw/gfx/gfxoff.h"

#include <amdgpu_drm.h>
#include <errno.h>

#include "hw/gfx/generation.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define PP_GFXOFF_MASK 0x8000 /* amd_shared.h */
#define GRBM_STATUS 0x2004
#define ALL_ENGINES UINT32_MAX

/* No APU has virtual functions. A driver that is new enough to have enforce_isolation gives
 * pp_table to no virtual function. */
static bool is_physical(struct wg_io *io, const struct wg_device *device)
{
    if (device->function != WG_FUNCTION_UNKNOWN)
        return device->function == WG_FUNCTION_PHYSICAL;
    return device->generation->apu ||
           (wg_exists(io, WG_AMDGPU_PARAMETERS, "enforce_isolation") == 0 &&
            wg_exists(io, device->directory, "pp_table") == 0);
}

bool wg_gfxoff_is_disabled(struct wg_io *io, const struct wg_device *device)
{
    char text[24];
    uint64_t features;

    if (!device->generation || !device->generation->gfxoff ||
        wg_read_text(io, NULL, WG_AMDGPU_PARAMETERS, "ppfeaturemask", text, sizeof(text)) < 0)
        return false;

    /* Old kernels print it in decimal, which must not be taken for hexadecimal. */
    struct wg_span digits = wg_span_of(text);
    return wg_span_skip(&digits, "0x") && wg_parse_hex(digits, &features) == 0 &&
           !(features & PP_GFXOFF_MASK) && is_physical(io, device);
}

bool wg_gfxoff_is_possible(const struct wg_device *device)
{
    return !device->generation || (device->generation->gfxoff && !device->gfxoff_disabled);
}

int wg_gfxoff_hold(struct wg_io *io, const struct wg_device *device, uint64_t *ret_since_ns)
{
    const struct wg_io_drm_query query = { AMDGPU_INFO_READ_MMR_REG,
                                           { GRBM_STATUS, 1, ALL_ENGINES } };
    uint32_t status;
    char node[24];

    if (device->render_minor < 0)
        return -ENOENT;
    wg_text_format(node, sizeof(node), "renderD%d", device->render_minor);

    int handle = wg_open(io, "dev/dri", node);
    if (handle < 0)
        return handle;

    uint64_t asked_ns = wg_io_now(io);
    int r = io->ops->drm_query(io, handle, &query, &status, sizeof(status));
    io->ops->close(io, handle);
    if (r == 0)
        *ret_since_ns = asked_ns;
    return r;
}
