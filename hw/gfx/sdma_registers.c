/* A slot has gaps that the driver's own dump leaves out, so only named registers are read. The
 * ring's address is not among them: a capture would keep it. */
#include "hw/gfx/regs2.h"

#include <errno.h>

/* Returns whether the doorbell is enabled, and only then reads which one it is. */
static int read_doorbell(struct wg_regs2 *regs, const struct wg_sdma_layout *layout, uint32_t slot,
                         struct wg_sdma_values *values)
{
    int r = wg_regs2_read(regs, slot + layout->doorbell.offset, 1, &values->doorbell);

    if (r < 0)
        return r;
    if (values->doorbell == UINT32_MAX)
        return -EIO;
    if (!wg_sdma_doorbell_is_enabled(values->doorbell))
        return 0;

    r = wg_regs2_read(regs, slot + layout->doorbell_offset.offset, 1, &values->doorbell_offset);
    if (r < 0)
        return r;
    return values->doorbell_offset == UINT32_MAX ? -EIO : 1;
}

/* Returns 1 if the slot is occupied. */
static int read_slot(struct wg_regs2 *regs, const struct wg_sdma_layout *layout, uint32_t slot,
                     struct wg_record_sdma_slot *ret)
{
    struct wg_sdma_values values = { 0 }, after = { 0 };
    int r = read_doorbell(regs, layout, slot, &values);

    if (r <= 0)
        return r;

    r = wg_regs2_read(regs, slot + WG_SDMA_CONTROL, 1, &values.control);
    if (r >= 0)
        r = wg_regs2_read(regs, slot + WG_SDMA_POINTERS, wg_sdma_pointer_dwords(layout),
                          values.pointers);
    if (r >= 0)
        r = read_doorbell(regs, layout, slot, &after);
    if (r < 0)
        return r;

    if (!wg_sdma_decode(layout, &values, ret))
        return 0;
    if (r == 0 || wg_sdma_doorbell(layout, after.doorbell_offset) != ret->doorbell)
        *ret = (struct wg_record_sdma_slot){ .torn = true };
    return 1;
}

int wg_regs2_read_sdma_engine(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                              unsigned engine,
                              struct wg_record_sdma_slot ret[WG_SDMA_SLOTS_PER_ENGINE])
{
    const struct wg_device *device = regs->device;
    const struct wg_sdma_layout *layout = device->generation->sdma;
    size_t index = (size_t)partition->partition * wg_sdma_engines(device, partition) + engine;
    int count = 0;

    if (index >= device->sdma_base_count)
        return -ERANGE;

    unsigned end = WG_MIN(layout->kernel_slots + device->sdma_slots, WG_SDMA_SLOTS_PER_ENGINE);
    for (unsigned queue = layout->kernel_slots; queue < end; queue++) {
        uint32_t slot = device->sdma_bases[index] + layout->first_slot + queue * layout->stride;
        int r = read_slot(regs, layout, slot, &ret[count]);

        if (r < 0)
            return r;
        if (r > 0) {
            ret[count].engine = (uint8_t)engine;
            ret[count++].queue = (uint8_t)queue;
        }
    }
    return count;
}
