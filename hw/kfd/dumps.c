#include "hw/kfd/dumps.h"

#include <errno.h>

#define HEADING "Node "

bool wg_dump_find_node(struct wg_span dump, uint32_t gpu_id, struct wg_span *ret)
{
    struct wg_span heading;
    uint64_t id;

    while (wg_span_skip_past(&dump, HEADING) && wg_span_next_line(&dump, &heading)) {
        if (!wg_span_skip_past(&heading, "gpu_id ") || wg_span_take_hex(&heading, &id) < 0 ||
            !wg_span_skip(&heading, ":") || id != gpu_id)
            continue;

        struct wg_span next = dump;
        if (wg_span_skip_past(&next, HEADING))
            dump.size -= next.size + sizeof(HEADING) - 1;
        *ret = dump;
        return true;
    }
    return false;
}

/* A dword always has eight digits, so a shorter one has been cut. */
static bool take_dword(struct wg_span *rest, uint32_t *ret)
{
    size_t before = rest->size;
    uint64_t value;

    if (wg_span_take_hex(rest, &value) < 0 || before - rest->size != 8)
        return false;
    *ret = (uint32_t)value;
    return true;
}

int wg_dump_parse_line(struct wg_span line, uint32_t *ret_address,
                       uint32_t ret_values[WG_DUMP_LINE_VALUES])
{
    int count = 0;

    line = wg_span_trim(line);
    if (!take_dword(&line, ret_address) || !wg_span_skip(&line, ":"))
        return -EBADMSG;

    for (; line.size > 0; count++)
        if (count == WG_DUMP_LINE_VALUES || !wg_span_skip(&line, " ") ||
            !take_dword(&line, &ret_values[count]))
            return -EBADMSG;
    return count > 0 ? count : -EBADMSG;
}

int wg_dump_take_block(struct wg_span *rest, size_t size, uint32_t *ret)
{
    uint32_t address;
    struct wg_span line;
    size_t count = 0;

    while (count < size) {
        int r = wg_span_next_line(rest, &line) ? wg_dump_parse_line(line, &address, ret + count)
                                               : -EBADMSG;
        if (r < 0)
            return r;
        count += (size_t)r;
    }
    return count == size ? 0 : -EBADMSG;
}
