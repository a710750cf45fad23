/* The copy engines' part of kfd/hqds. */
#include <errno.h>
#include <string.h>

#include "hw/kfd/dumps.h"

#define LARGEST_BLOCK 50

static int take_values(struct wg_span *rest, const struct wg_sdma_layout *layout,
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
            queue != i % blocks || take_values(&node, layout, &values) < 0)
            return -EBADMSG;
        if (queue >= layout->kernel_slots && wg_sdma_decode(layout, &values, &ret[count])) {
            ret[count].engine = (uint8_t)(i / blocks);
            ret[count++].queue = (uint8_t)queue;
        }
    }
    return count;
}
