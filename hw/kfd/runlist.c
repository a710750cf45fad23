#include <errno.h>

#include "hw/gfx/slot.h"
#include "hw/kfd/dumps.h"

#define MAP_PROCESS 0xc00ea100U
#define MAP_PROCESS_LONG 0xc013a100U
#define MAP_QUEUES 0xc005a200U
#define RUN_LIST 0xc002a500U
#define LONGEST_PACKET 21

#define PASID_MASK 0xffffU
#define XNACK_OFF (1U << 12)
#define GWS_QUEUE (1U << 12)
#define ENGINE_MASK (7U << 26 | 3U << 2) /* engine and extended engine: both 0 for compute */

struct dwords {
    struct wg_span rest;
    uint32_t line[WG_DUMP_LINE_VALUES];
    int count, next;
    uint32_t offset;
};

/* Returns 1, or 0 at the end. */
static int next_dword(struct dwords *dwords, uint32_t *ret)
{
    if (dwords->next == dwords->count) {
        struct wg_span line;
        uint32_t offset;

        if (!wg_span_next_line(&dwords->rest, &line))
            return 0;
        dwords->count = wg_dump_parse_line(line, &offset, dwords->line);
        dwords->next = 0;
        if (dwords->count < 0 || offset != dwords->offset)
            return -EBADMSG;
    }
    dwords->offset += sizeof(*ret);
    *ret = dwords->line[dwords->next++];
    return 1;
}

/* Returns 1, or 0 at the end. */
static int next_packet(struct dwords *dwords, uint32_t ret[LONGEST_PACKET])
{
    int r = next_dword(dwords, &ret[0]);

    if (r <= 0)
        return r;
    if (ret[0] != MAP_PROCESS && ret[0] != MAP_PROCESS_LONG && ret[0] != MAP_QUEUES &&
        ret[0] != RUN_LIST)
        return -EBADMSG;

    for (uint32_t i = 1, size = (ret[0] >> 16 & 0x3fff) + 2; i < size; i++)
        if (next_dword(dwords, &ret[i]) <= 0)
            return -EBADMSG;
    return 1;
}

struct walk {
    const struct wg_register_layout *layout;
    const struct wg_runlist_visitor *visitor;
    struct wg_runlist list;
    uint32_t pasid;
    uint32_t mapped_queues;
    uint32_t xnack;
};

static void end_process(struct walk *walk)
{
    if (walk->visitor && walk->list.processes > 0)
        walk->visitor->process(walk->visitor->context, walk->pasid, walk->mapped_queues);
}

static void begin_process(struct walk *walk, const uint32_t *packet)
{
    end_process(walk);
    if (walk->list.processes++ > 0 && walk->xnack != (packet[5] & XNACK_OFF))
        walk->list.mixed_xnack = true;
    walk->pasid = packet[1] & PASID_MASK;
    walk->xnack = packet[5] & XNACK_OFF;
    walk->mapped_queues = 0;
}

/* The plain selector counts SDMA from 2. An extended one picks a group of eight engines. */
static uint32_t sdma_engine(uint32_t selectors)
{
    uint32_t engine = selectors >> 26 & 7, group = selectors >> 2 & 3;

    return (group == 0 ? engine - 2 : (group - 1) * 8 + engine) % WG_RUNLIST_ENGINES;
}

static void add_queue(struct walk *walk, const uint32_t *packet)
{
    walk->mapped_queues++;
    if (packet[1] & ENGINE_MASK) {
        walk->list.sdma_queues[sdma_engine(packet[1])]++;
        if (walk->visitor)
            walk->visitor->sdma_queue(walk->visitor->context, walk->pasid,
                                      wg_hqd_doorbell(walk->layout, packet[2]));
        return;
    }

    walk->list.compute_queues++;
    walk->list.gws_queues += (packet[1] & GWS_QUEUE) != 0;
    if (walk->visitor)
        walk->visitor->compute_queue(walk->visitor->context, walk->pasid,
                                     wg_hqd_doorbell(walk->layout, packet[2]));
}

int wg_runlist_parse_node(struct wg_span node, const struct wg_register_layout *layout,
                          const struct wg_runlist_visitor *visitor, struct wg_runlist *ret)
{
    struct dwords dwords = { .rest = wg_span_trim(node) };
    struct walk walk = { .layout = layout, .visitor = visitor };
    uint32_t packet[LONGEST_PACKET] = { 0 };
    int r;

    if (wg_span_equals(dwords.rest, "No active runlist"))
        return -ENOENT;

    while ((r = next_packet(&dwords, packet)) > 0) {
        bool is_process = packet[0] == MAP_PROCESS || packet[0] == MAP_PROCESS_LONG;

        if (walk.list.chained || (!is_process && walk.list.processes == 0))
            return -EBADMSG;

        if (is_process) {
            begin_process(&walk, packet);
        } else if (packet[0] == MAP_QUEUES) {
            add_queue(&walk, packet);
        } else {
            walk.list.chained = true;
            walk.list.concurrent_processes = packet[3] >> 24 & 0xf;
        }
    }
    if (r < 0 || walk.list.processes == 0)
        return -EBADMSG;

    end_process(&walk);
    *ret = walk.list;
    return 0;
}
