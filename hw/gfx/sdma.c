/* Offsets and masks are facts from the kernel's register headers. Only the 9.4.3 family's have been
 * compared with a dump from real hardware, and that had no live queue. */
#include "hw/gfx/sdma.h"

#define RING_ENABLE 1U
#define LARGEST_SIZE 30 /* 4 GiB, which is what a queue's size argument holds */
#define OLD_DOORBELL_MASK 0x001fffffU
#define DOORBELL_MASK 0x0ffffffcU

#define TWO_ENGINES(first, second) .engine_count = 2, .engines = { (first), (second) }
#define SLOTS(first, distance) .first_slot = (first), .stride = (distance)
#define GFX7                                                                                       \
    TWO_ENGINES(0, 0x200), SLOTS(0x3500, 0x80), .size_mask = 0x3e, .pointers_wrap = true,          \
                                                .doorbell = { 0x12, 18 },                          \
                                                .doorbell_offset = { 0x12, 18 }
#define GFX9_DOORBELL .doorbell = { 0x12, 18 }, .doorbell_offset = { 0x2b, 22 }

/* clang-format off */
const struct wg_sdma_layout wg_sdma_gfx7 = { GFX7, .dump_size = 23 };
const struct wg_sdma_layout wg_sdma_gfx8 = { GFX7, .dump_size = 35 };

const struct wg_sdma_layout wg_sdma_vega10 = {
    TWO_ENGINES(0x1260, 0x1460), SLOTS(0x140, 0x60),
    GFX9_DOORBELL, .dump_size = 42, .size_mask = 0x7e,
};

const struct wg_sdma_layout wg_sdma_vega20 = {
    TWO_ENGINES(0x1260, 0x1860), SLOTS(0x140, 0x60),
    GFX9_DOORBELL, .dump_size = 42, .size_mask = 0x7e,
};

/* Aldebaran has the first five of these engines. */
const struct wg_sdma_layout wg_sdma_arcturus = {
    .engine_count = 8,
    .engines = { 0x1260, 0x1860, 0x1e000, 0x1e400, 0x1e800, 0x1ec00, 0x1f000, 0x1f400 },
    SLOTS(0x130, 0x58), GFX9_DOORBELL, .dump_size = 42, .size_mask = 0x3e,
};

const struct wg_sdma_layout wg_sdma_mi300 = {
    WG_SDMA_DISCOVERED, SLOTS(0x130, 0x58), GFX9_DOORBELL, .dump_size = 44, .size_mask = 0x3e,
};

const struct wg_sdma_layout wg_sdma_gfx10 = {
    WG_SDMA_IN_GC, TWO_ENGINES(0, 0x600), SLOTS(0x140, 0x60),
    GFX9_DOORBELL, .dump_size = 42, .size_mask = 0x3e,
};

const struct wg_sdma_layout wg_sdma_gfx10_3 = {
    WG_SDMA_IN_GC, .engine_count = 4, .engines = { 0, 0x600, 0, 0x400 }, SLOTS(0x130, 0x58),
    GFX9_DOORBELL, .dump_size = 44, .size_mask = 0x3e,
};

const struct wg_sdma_layout wg_sdma_gfx11 = {
    WG_SDMA_IN_GC, TWO_ENGINES(0, 0x600), SLOTS(0x80, 0x58), .kernel_slots = 2,
    .doorbell = { 0x12, 17 }, .doorbell_offset = { 0x2b, 19 }, .dump_size = 43, .size_mask = 0x3e,
};

const struct wg_sdma_layout wg_sdma_gfx12 = {
    WG_SDMA_IN_GC, TWO_ENGINES(0, 0x600), SLOTS(0x80, 0x58), .kernel_slots = 2,
    .doorbell = { 0x0f, 15 }, .doorbell_offset = { 0x11, 17 }, .dump_size = 49, .size_mask = 0x3e,
};
/* clang-format on */

uint32_t wg_sdma_doorbell(const struct wg_sdma_layout *layout, uint32_t doorbell_offset)
{
    bool shares_a_register = layout->doorbell.offset == layout->doorbell_offset.offset;

    return shares_a_register ? doorbell_offset & OLD_DOORBELL_MASK
                             : (doorbell_offset & DOORBELL_MASK) >> 2;
}

static uint64_t pointer_at(const struct wg_sdma_layout *layout, const uint32_t *pointers,
                           size_t which)
{
    return layout->pointers_wrap ? pointers[which]
                                 : (uint64_t)pointers[2 * which + 1] << 32 | pointers[2 * which];
}

bool wg_sdma_decode(const struct wg_sdma_layout *layout, const struct wg_sdma_values *values,
                    struct wg_record_sdma_slot *ret)
{
    if (!wg_sdma_doorbell_is_enabled(values->doorbell) || !(values->control & RING_ENABLE))
        return false;

    uint32_t size = (values->control & layout->size_mask) >> 1;
    uint64_t ring = UINT64_C(4) << WG_MIN(size, LARGEST_SIZE);
    uint64_t read = pointer_at(layout, values->pointers, 0);
    uint64_t backlog = pointer_at(layout, values->pointers, 1) - read;

    if (layout->pointers_wrap)
        backlog &= ring - 1;
    if (size > LARGEST_SIZE || backlog > ring || read == UINT64_MAX) {
        *ret = (struct wg_record_sdma_slot){ .torn = true };
        return true;
    }

    *ret = (struct wg_record_sdma_slot){
        .consumed_bytes = layout->pointers_wrap ? WG_UNKNOWN : read,
        .ring_bytes = ring,
        .backlog_bytes = backlog,
        .doorbell = wg_sdma_doorbell(layout, values->doorbell_offset),
    };
    return true;
}
