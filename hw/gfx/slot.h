/* Decodes the registers of a hardware queue slot, wherever they were read. These are pure
 * functions. */
#pragma once

#include "hw/gfx/generation.h"
#include "wavegauge/records.h"

struct wg_hqd {
    uint32_t value[WG_HQD_REGISTER_COUNT];
};

static inline bool wg_hqd_is_active(uint32_t active)
{
    return active & 1;
}

uint32_t wg_hqd_doorbell(const struct wg_register_layout *layout, uint32_t doorbell_control);

/* Fills in all but the slot's place. Returns -EBADMSG for values that no queue could have. */
int wg_hqd_decode(const struct wg_register_layout *layout, const struct wg_hqd *hqd,
                  struct wg_record_slot *ret);

/* Returns whether this is the scheduler's own queue, whose settings are the same on every chip. */
bool wg_hqd_is_hiq(const struct wg_hqd *hqd);
