/* Says where the slots of the copy engines are, and decodes their registers. These are constant
 * tables and pure functions. */
#pragma once

#include "wavegauge/records.h"

#define WG_MAX_SDMA_ENGINES 16
#define WG_SDMA_SLOTS_PER_ENGINE 8
#define WG_MAX_SDMA_SLOTS (WG_MAX_SDMA_ENGINES * WG_SDMA_SLOTS_PER_ENGINE)

/* These count dwords from the start of a slot, or of its block in kfd/hqds. */
#define WG_SDMA_CONTROL 0
#define WG_SDMA_POINTERS 3

enum wg_sdma_origin {
    WG_SDMA_FIXED,      /* `engines` are addresses */
    WG_SDMA_IN_GC,      /* they count from a base of the graphics block */
    WG_SDMA_DISCOVERED, /* each engine has an instance in ip_discovery */
};

/* One register, in dwords from the start of a slot and by its position in a dump. */
struct wg_sdma_register {
    uint8_t offset;
    uint8_t position;
};

struct wg_sdma_layout {
    enum wg_sdma_origin origin;
    uint8_t engine_count; /* of `engines` */
    uint32_t engines[8];

    uint32_t first_slot; /* from an engine's base */
    uint32_t stride;
    uint8_t kernel_slots; /* an engine's first ones, which KFD does not get */

    struct wg_sdma_register doorbell;        /* has the enable bit */
    struct wg_sdma_register doorbell_offset; /* the same register on gfx7 and gfx8 */
    uint8_t dump_size;
    uint32_t size_mask;
    bool pointers_wrap; /* the pointers are 32 bits wide, and wrap at the ring's end */
};

extern const struct wg_sdma_layout wg_sdma_gfx7, wg_sdma_gfx8, wg_sdma_vega10, wg_sdma_vega20,
    wg_sdma_arcturus, wg_sdma_mi300, wg_sdma_gfx10, wg_sdma_gfx10_3, wg_sdma_gfx11, wg_sdma_gfx12;

struct wg_sdma_values {
    uint32_t doorbell, doorbell_offset, control;
    uint32_t pointers[4]; /* read, then write */
};

static inline size_t wg_sdma_pointer_dwords(const struct wg_sdma_layout *layout)
{
    return layout->pointers_wrap ? 2 : 4;
}

/* A ring stays enabled after its queue has left, but its doorbell does not. */
static inline bool wg_sdma_doorbell_is_enabled(uint32_t doorbell)
{
    return doorbell >> 28 & 1;
}

/* Returns the doorbell's index, as rls gives it too. */
uint32_t wg_sdma_doorbell(const struct wg_sdma_layout *layout, uint32_t doorbell_offset);

/* Returns whether a queue is in the slot, and then fills in all but the slot's place. Values that
 * no queue could have mark the slot as torn. */
bool wg_sdma_decode(const struct wg_sdma_layout *layout, const struct wg_sdma_values *values,
                    struct wg_record_sdma_slot *ret);
