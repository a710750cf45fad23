/* Parses the compute slots and the copy engines' slots in kfd/hqds. */
#include <errno.h>
#include <string.h>

#include "hw/gfx/slot.h"
#include "hw/kfd/dumps.h"

#define LARGEST_BLOCK 58

static int take_hqd(struct wg_span *rest, const struct wg_register_layout *layout,
                    struct wg_hqd *ret)
{
    uint32_t values[LARGEST_BLOCK + WG_DUMP_LINE_VALUES] = { 0 };

    if (wg_dump_take_block(rest, layout->dump_size, values) < 0)
        return -EBADMSG;

    *ret = (struct wg_hqd){ 0 };
    for (size_t i = 0; i < WG_HQD_REGISTER_COUNT; i++)
        if (layout->hqd[i])
            ret->value[i] = values[layout->dump_first + layout->hqd[i] - layout->mqd_base_addr];
    return ret->value[WG_HQD_ACTIVE] == UINT32_MAX ? -EBADMSG : 0;
}

int wg_hqds_parse_node(struct wg_span node, const struct wg_register_layout *layout,
                       uint32_t slot_count, struct wg_record_slot ret[WG_MAX_SLOTS])
{
    uint64_t seen[WG_MAX_SLOTS] = { 0 };
    int count = 0;

    if (wg_span_equals(wg_span_trim(node), "Device is stopped"))
        return -EBUSY;
    if (slot_count > WG_MAX_SLOTS)
        return -EBADMSG;

    /* The first XCC's slots come first. If one comes twice, that XCC had too few. */
    for (uint32_t i = 0; i < slot_count; i++) {
        struct wg_span heading;
        struct wg_hqd hqd;
        uint64_t pipe, queue;

        if (!wg_span_skip_past(&node, "CP Pipe ") || !wg_span_next_line(&node, &heading) ||
            wg_span_take_u64(&heading, &pipe) < 0 || !wg_span_skip(&heading, ", Queue ") ||
            wg_parse_u64(heading, &queue) < 0 || pipe >= WG_MAX_SLOTS || queue >= WG_MAX_SLOTS ||
            (seen[pipe] >> queue & 1) || take_hqd(&node, layout, &hqd) < 0)
            return -EBADMSG;
        seen[pipe] |= UINT64_C(1) << queue;
        if (!wg_hqd_is_active(hqd.value[WG_HQD_ACTIVE]))
            continue;

        struct wg_record_slot *slot = &ret[count++];
        if (wg_hqd_decode(layout, &hqd, slot) < 0)
            *slot = (struct wg_record_slot){ .torn = true };
        slot->pipe = (uint8_t)pipe;
        slot->queue = (uint8_t)queue;
    }
    return count;
}

static int take_sdma_values(struct wg_span *rest, const struct wg_sdma_layout *layout,
                            struct wg_sdma_values *ret)
{
    uint32_t values[LARGEST_BLOCK + WG_DUMP_LINE_VALUES] = { 0 };

    if (wg_dump_take_block(rest, layout->dump_size, values) < 0 ||
        values[layout->doorbell.position] == UINT32_MAX)
        return -EBADMSG;

    *ret = (struct wg_sdma_values){
        .doorbell = values[layout->doorbell.position],
        .doorbell_offset = values[layout->doorbell_offset.position],
        .control = values[WG_SDMA_CONTROL],
    };
    memcpy(ret->pointers, values + WG_SDMA_POINTERS, sizeof(ret->pointers));
    return 0;
}

int wg_hqds_parse_sdma(struct wg_span node, const struct wg_sdma_layout *layout, unsigned engines,
                       unsigned slots_per_engine, struct wg_record_sdma_slot ret[WG_MAX_SDMA_SLOTS])
{
    unsigned blocks = WG_MIN(layout->kernel_slots + slots_per_engine, WG_SDMA_SLOTS_PER_ENGINE);
    int count = 0;

    if (engines > WG_MAX_SDMA_ENGINES)
        return -EBADMSG;

    /* A heading numbers the engine within the whole GPU, so only their order is used. */
    for (unsigned i = 0; i < engines * blocks; i++) {
        struct wg_sdma_values values;
        struct wg_span heading;
        uint64_t queue;

        if (!wg_span_skip_past(&node, "SDMA Engine ") || !wg_span_next_line(&node, &heading) ||
            !wg_span_skip_past(&heading, ", RLC ") || wg_parse_u64(heading, &queue) < 0 ||
            queue != i % blocks || take_sdma_values(&node, layout, &values) < 0)
            return -EBADMSG;
        if (queue >= layout->kernel_slots && wg_sdma_decode(layout, &values, &ret[count])) {
            ret[count].engine = (uint8_t)(i / blocks);
            ret[count++].queue = (uint8_t)queue;
        }
    }
    return count;
}
