/* Reads hardware queue slots through the GPU's own register file. */
#include "collectors/admit.h"
#include "collectors/kfd/registers.h"
#include "collectors/kfd/slots.h"

void wg_add_slots(struct wg_run *run, const struct wg_record_partition *partition,
                  const struct wg_record_slot *slots, size_t count)
{
    wg_add_scan(run, WG_RECORD_SCAN, partition);
    for (size_t i = 0; i < count; i++)
        wg_run_add(run, WG_RECORD_SLOT, &slots[i]);
}

bool wg_slots_need_dump(const struct wg_context *context, const struct wg_view_gpu *gpu)
{
    return gpu->present && wg_gate_registers(context->config, &gpu->device) == WG_CAUSE_NONE &&
           wg_register_session_is_impossible(context, gpu);
}

/* Without `regs` this covers only the partitions that have no compute queue, and so no occupied
 * slot. */
static int add_partitions(struct wg_context *context, struct wg_regs2 *regs)
{
    const struct wg_view_gpu *gpu = context->gpu;

    for (size_t i = 0; i < gpu->device.partition_count; i++) {
        const struct wg_record_partition *partition = &gpu->device.partitions[i];
        struct wg_record_slot slots[WG_MAX_SLOTS];
        int count = 0;

        if (wg_view_computes_on(gpu, partition->partition) ||
            !wg_view_knows_queues(context->view, gpu, partition->partition)) {
            if (!regs)
                continue;
            count = wg_regs2_read_slots(regs, partition, slots);
        }
        if (count < 0)
            return count;
        wg_add_slots(&context->run, partition, slots, (size_t)count);
    }
    wg_add_idle_sdma(&context->run, context->view, gpu);
    return 0;
}

static void collect(struct wg_context *context, void *state)
{
    struct wg_regs2 regs;

    if (wg_slots_need_dump(context, context->gpu)) {
        context->withhold = true;
        return;
    }
    context->period_ns = wg_register_load_slots_period(context, context->period_ns);
    if (wg_register_session_begin(context, WG_SOURCE_QUEUE_REGISTERS, &regs)) {
        int r = add_partitions(context, &regs);

        if (r >= 0)
            wg_add_sdma_from_registers(context, &regs, state);
        wg_register_session_end(context, &regs, r);
    } else if (context->run.header.cause == WG_CAUSE_NOT_IN_USE) {
        add_partitions(context, NULL);
    }
}

const struct wg_task wg_hqd_task = {
    .collector = WG_COLLECTOR_HQD,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_QUEUES,
    .state_size = sizeof(struct wg_sdma_history),
    .collect = collect,
};
