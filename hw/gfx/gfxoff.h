/* GFXOFF: firmware powers the graphics block down whenever it is idle, and a register access can
 * then hang it. These functions keep nothing open, and the caller has passed the gates. */
#pragma once

#include "hw/kfd/node.h"
#include "wavegauge/io.h"

/* Whether the driver was loaded with GFXOFF turned off, and has the say. In a guest the host has.
 * This reads only driver memory, and gives false for whatever it cannot read. */
bool wg_gfxoff_is_disabled(struct wg_io *io, const struct wg_device *device);

/* Whether the graphics block may power down. That of an unknown chip may. */
bool wg_gfxoff_is_possible(const struct wg_device *device);

/* Has the driver keep the block powered, by asking it for GRBM_STATUS. That lasts for 100 ms or
 * more from `ret_since_ns`. Returns 0, or the error of the render node. */
int wg_gfxoff_hold(struct wg_io *io, const struct wg_device *device, uint64_t *ret_since_ns);
