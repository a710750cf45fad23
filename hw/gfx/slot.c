#include "hw/gfx/slot.h"

#include <errno.h>

#define VMID_MASK 0xfU
#define DOORBELL_EN (1U << 30)
#define QUEUE_SIZE_MASK 0x3fU
#define KERNEL_QUEUE (3U << 30) /* KMD_QUEUE and PRIV_STATE */
#define IQ_TIMER_ACTIVE (1U << 31)
#define HIQ_QUEUE_SIZE 8
#define LARGEST_QUEUE_SIZE 29 /* 4 GiB, which is what a queue's size argument holds */

uint32_t wg_hqd_doorbell(const struct wg_register_layout *layout, uint32_t doorbell_control)
{
    return (doorbell_control & layout->doorbell_mask) >> 2;
}

int wg_hqd_decode(const struct wg_register_layout *layout, const struct wg_hqd *hqd,
                  struct wg_record_slot *ret)
{
    const uint32_t *value = hqd->value;
    uint32_t control = value[WG_HQD_CONTROL];

    if ((control & QUEUE_SIZE_MASK) > LARGEST_QUEUE_SIZE)
        return -EBADMSG;

    uint32_t ring = 2U << (control & QUEUE_SIZE_MASK);
    uint32_t backlog = (value[WG_HQD_WPTR_LO] - value[WG_HQD_RPTR]) & (ring - 1);
    uint64_t written = (uint64_t)value[WG_HQD_WPTR_HI] << 32 | value[WG_HQD_WPTR_LO];
    bool aql = (control & layout->aql_mask) == layout->aql_bits;

    /* A ring that has had less than its size written to it cannot be full. */
    if (backlog == 0 && layout->empty_mask && !(control & layout->empty_mask) && written >= ring)
        backlog = ring;
    if (aql && layout->aql_ring_doubled)
        ring /= 2;

    bool has_64_bit_pointer = layout->hqd[WG_HQD_WPTR_HI] != 0;
    if (backlog > ring || (has_64_bit_pointer && backlog > written))
        return -EBADMSG;

    uint32_t timer = value[WG_HQD_IQ_TIMER];
    *ret = (struct wg_record_slot){
        .consumed_dwords = has_64_bit_pointer ? written - backlog : WG_UNKNOWN,
        .doorbell = wg_hqd_doorbell(layout, value[WG_HQD_DOORBELL_CONTROL]),
        .read_pointer = value[WG_HQD_RPTR],
        .ring_dwords = ring,
        .backlog_dwords = backlog,
        .vmid = value[WG_HQD_VMID] & VMID_MASK,
        .aql = aql,
        .waiting = (timer & IQ_TIMER_ACTIVE) && !(timer & layout->quantum_timer_mask),
    };
    return 0;
}

bool wg_hqd_is_hiq(const struct wg_hqd *hqd)
{
    const uint32_t *value = hqd->value;

    return wg_hqd_is_active(value[WG_HQD_ACTIVE]) && (value[WG_HQD_VMID] & VMID_MASK) == 0 &&
           (value[WG_HQD_DOORBELL_CONTROL] & DOORBELL_EN) &&
           (value[WG_HQD_CONTROL] & (KERNEL_QUEUE | QUEUE_SIZE_MASK)) ==
               (KERNEL_QUEUE | HIQ_QUEUE_SIZE);
}
