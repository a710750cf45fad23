#include <errno.h>

#include "hw/kfd/dumps.h"
#include "wavegauge/file.h"

#define DOORBELL_CONTROL_DWORD 143
#define DOORBELL_MASK 0x0ffffffcU

/* Reads a queue's first dump as far as its doorbell. Any further dumps are other XCCs' copies. */
static int take_doorbell(struct wg_span *rest, uint32_t *ret)
{
    uint32_t values[WG_DUMP_LINE_VALUES], offset;
    struct wg_span line = { 0 };

    for (int i = 0; i <= DOORBELL_CONTROL_DWORD / WG_DUMP_LINE_VALUES; i++)
        if (!wg_span_next_line(rest, &line))
            return -EBADMSG;

    if (wg_dump_parse_line(line, &offset, values) != WG_DUMP_LINE_VALUES ||
        offset != DOORBELL_CONTROL_DWORD / WG_DUMP_LINE_VALUES * sizeof(values))
        return -EBADMSG;
    *ret = (values[DOORBELL_CONTROL_DWORD % WG_DUMP_LINE_VALUES] & DOORBELL_MASK) >> 2;
    return 0;
}

int wg_mqds_parse(struct wg_span dump, wg_mqd_visit visit, wg_sdma_mqd_visit visit_sdma,
                  void *context)
{
    uint64_t pid = 0, gpu_id;
    uint32_t doorbell;

    if (wg_attribute_is_cut(dump))
        return -EBADMSG;

    for (struct wg_span line; wg_span_next_line(&dump, &line);) {
        if (wg_span_skip(&line, "Process ")) {
            if (wg_span_take_u64(&line, &pid) < 0 || pid > UINT32_MAX ||
                !wg_span_skip(&line, " PASID "))
                return -EBADMSG;
        } else if (pid == 0) {
            return -EBADMSG;
        } else if (wg_span_skip(&line, "  Compute queue on device ")) {
            if (wg_parse_hex(line, &gpu_id) < 0 || gpu_id > UINT32_MAX ||
                take_doorbell(&dump, &doorbell) < 0)
                return -EBADMSG;
            visit(context, (uint32_t)pid, (uint32_t)gpu_id, doorbell);
        } else if (wg_span_skip(&line, "  SDMA queue on device ")) {
            uint32_t head[WG_SDMA_MQD_HEAD + WG_DUMP_LINE_VALUES];

            if (wg_parse_hex(line, &gpu_id) < 0 || gpu_id > UINT32_MAX ||
                wg_dump_take_block(&dump, WG_SDMA_MQD_HEAD, head) < 0)
                return -EBADMSG;
            visit_sdma(context, (uint32_t)pid, (uint32_t)gpu_id, head);
        }
    }
    return 0;
}
