#include "collectors/kfd/slots.h"

#include <errno.h>
#include <limits.h>

#include "hw/gfx/regs2.h"
#include "hw/kfd/dumps.h"

/* Returns UINT_MAX if the view may have missed some. */
static unsigned count_queues(const struct wg_view *view, const struct wg_view_gpu *gpu,
                             uint8_t partition, enum wg_queue_type type)
{
    return wg_view_knows_queues(view, gpu, partition) ? wg_view_count_queues(gpu, partition, type)
                                                      : UINT_MAX;
}

static bool is_idle(const struct wg_view *view, const struct wg_view_gpu *gpu, uint8_t partition)
{
    return count_queues(view, gpu, partition, WG_QUEUE_SDMA) == 0 &&
           count_queues(view, gpu, partition, WG_QUEUE_SDMA_XGMI) == 0;
}

static void add_slots(struct wg_run *run, const struct wg_record_partition *partition,
                      const struct wg_record_sdma_slot *slots, size_t count)
{
    wg_add_scan(run, WG_RECORD_SDMA_SCAN, partition);
    for (size_t i = 0; i < count; i++)
        wg_run_add(run, WG_RECORD_SDMA_SLOT, &slots[i]);
}

void wg_add_idle_sdma(struct wg_run *run, const struct wg_view *view, const struct wg_view_gpu *gpu)
{
    for (size_t i = 0; i < gpu->device.partition_count; i++)
        if (is_idle(view, gpu, gpu->device.partitions[i].partition))
            add_slots(run, &gpu->device.partitions[i], NULL, 0);
}

/* One pass over a partition's engines. */
struct search {
    struct wg_regs2 *regs;
    const struct wg_record_partition *partition;
    struct wg_record_sdma_slot slots[WG_MAX_SDMA_SLOTS];
    size_t count;
    unsigned engines_in_use;
};

/* Reads the engines in the mask until `*missing` queues have been found. */
static int search_engines(struct search *search, unsigned engines, unsigned *missing)
{
    for (; engines != 0 && *missing > 0; engines &= engines - 1) {
        unsigned engine = (unsigned)__builtin_ctz(engines);
        int found = wg_regs2_read_sdma_engine(search->regs, search->partition, engine,
                                              search->slots + search->count);

        if (found < 0)
            return found;
        search->count += (size_t)found;
        search->engines_in_use |= (unsigned)(found > 0) << engine;
        *missing -= WG_MIN(*missing, (unsigned)found);
    }
    return 0;
}

static int add_partition(struct wg_context *context, struct wg_regs2 *regs,
                         const struct wg_record_partition *partition, uint16_t *engines_in_use)
{
    struct search search = { .regs = regs, .partition = partition };
    unsigned first = 0;
    int r = 0;

    /* The few ordinary engines come first, and are all read. The many for XGMI are read only until
     * their queues are found. */
    for (enum wg_queue_type type = WG_QUEUE_SDMA; r == 0 && type <= WG_QUEUE_SDMA_XGMI; type++) {
        unsigned missing = type == WG_QUEUE_SDMA ? UINT_MAX
                                                 : count_queues(context->view, context->gpu,
                                                                partition->partition, type);
        unsigned count = partition->queue_slots[type] / regs->device->sdma_slots;

        if (first + count > WG_MAX_SDMA_ENGINES)
            return -ERANGE;

        unsigned engines = ((1U << count) - 1) << first;
        r = search_engines(&search, engines & *engines_in_use, &missing);
        if (r == 0)
            r = search_engines(&search, engines & ~(unsigned)*engines_in_use, &missing);
        first += count;
    }
    if (r < 0)
        return r;

    *engines_in_use = (uint16_t)search.engines_in_use;
    add_slots(&context->run, partition, search.slots, search.count);
    return 0;
}

static void explain(struct wg_run *run, const struct wg_device *device, int error)
{
    if (error == WG_NOT_RECORDED)
        wg_run_explain(run, WG_CAUSE_NONE, "no SDMA rings: the capture lacks their registers");
    else if (error == -ETIME)
        wg_run_explain(run, WG_CAUSE_NO_WINDOW, "the window closed before the last SDMA ring");
    else
        wg_run_fail(run, error, device->debugfs, WG_REGS2_FILE);
}

void wg_add_sdma_from_registers(struct wg_context *context, struct wg_regs2 *regs,
                                struct wg_sdma_history *history)
{
    const struct wg_device *device = regs->device;
    bool deselected = false;

    for (size_t i = 0; i < device->partition_count; i++) {
        const struct wg_record_partition *partition = &device->partitions[i];

        if (is_idle(context->view, context->gpu, partition->partition))
            continue;
        if (device->sdma_base_count == 0) {
            wg_run_explain(&context->run, WG_CAUSE_NONE,
                           "no SDMA rings: the engines' addresses are not known");
            return;
        }

        int r = deselected ? 0 : wg_regs2_select_none(regs);
        deselected = true;
        if (r >= 0)
            r = add_partition(context, regs, partition,
                              &history->engines_in_use[partition->partition]);
        if (r < 0) {
            explain(&context->run, device, r);
            return;
        }
    }
}

void wg_add_sdma_from_dump(struct wg_run *run, const struct wg_view *view,
                           const struct wg_view_gpu *gpu, struct wg_span dump)
{
    const struct wg_device *device = &gpu->device;

    for (size_t i = 0; device->generation->sdma && i < device->partition_count; i++) {
        const struct wg_record_partition *partition = &device->partitions[i];
        struct wg_record_sdma_slot slots[WG_MAX_SDMA_SLOTS];
        struct wg_span node;

        if (is_idle(view, gpu, partition->partition) ||
            !wg_dump_find_node(dump, partition->gpu_id, &node))
            continue;

        /* Queues without a slot are evicted, or in a capture that had these blocks blanked. */
        int count =
            wg_hqds_parse_sdma(node, device->generation->sdma, wg_sdma_engines(device, partition),
                               device->sdma_slots, slots);
        if (count > 0)
            add_slots(run, partition, slots, (size_t)count);
        else if (count < 0)
            wg_run_fail(run, count, WG_KFD_DEBUGFS, "hqds");
    }
}
