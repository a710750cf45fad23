/* Reads hardware queue slots from kfd/hqds, for GPUs whose own register file cannot be used. One
 * read dumps every slot of every GPU, so it is rare. Its runs are published as those GPUs' hqd
 * collector. */
#include <errno.h>

#include "collectors/admit.h"
#include "collectors/kfd/slots.h"
#include "hw/kfd/dumps.h"

#define LARGEST_DUMP (16 << 20)
#define SHORTEST_GAP_NS (5 * WG_SECOND)

struct dump {
    /* The file stays open, because on a new descriptor the kernel runs the dump again each time its
     * buffer doubles. */
    int handle_plus_one;
    uint64_t read_ns;
    uint64_t gpus;   /* a bit for each GPU that the last run covered */
    uint64_t in_use; /* and for those of them that were in use */
    enum wg_cause best_case;
};

static void close_dump(struct wg_io *io, void *state)
{
    struct dump *dump = state;

    if (dump->handle_plus_one > 0)
        io->ops->close(io, dump->handle_plus_one - 1);
    dump->handle_plus_one = 0;
}

static uint64_t find_gpus(const struct wg_context *context, uint64_t *ret_in_use)
{
    uint64_t gpus = 0;

    *ret_in_use = 0;
    for (size_t i = 0; i < context->view->gpu_count; i++) {
        if (wg_slots_need_dump(context, &context->view->gpus[i])) {
            gpus |= UINT64_C(1) << i;
            *ret_in_use |= (uint64_t)context->view->gpus[i].in_use << i;
        }
    }
    return gpus;
}

/* Leaves the outcome on the context's run. */
static void read_dump(struct wg_context *context, struct dump *dump, struct wg_buffer *ret)
{
    int r = 0;

    if (!wg_admit(context, WG_SOURCE_HQDS))
        return;

    if (dump->handle_plus_one == 0) {
        r = wg_open(context->io, WG_KFD_DEBUGFS, "hqds");
        dump->handle_plus_one = r < 0 ? 0 : r + 1;
    }
    if (r >= 0) {
        r = wg_read_all_from(context->io, dump->handle_plus_one - 1, LARGEST_DUMP, ret);
        dump->read_ns = context->now_ns;
    }

    if (r == -ENOENT)
        wg_run_explain(&context->run, WG_CAUSE_NO_DEBUGFS, NULL);
    else if (wg_confirm_steady(context) && r < 0)
        wg_run_fail(&context->run, r, WG_KFD_DEBUGFS, "hqds");
}

static void add_dumped_partition(struct wg_run *run, const struct wg_device *device,
                                 const struct wg_record_partition *partition, struct wg_span text)
{
    struct wg_record_slot slots[WG_MAX_SLOTS];
    struct wg_span node;
    int count = wg_dump_find_node(text, partition->gpu_id, &node)
                    ? wg_hqds_parse_node(node, device->generation->layout,
                                         partition->queue_slots[WG_QUEUE_COMPUTE], slots)
                    : -EBADMSG;

    if (count >= 0)
        wg_add_slots(run, partition, slots, (size_t)count);
    else if (count == -EBUSY)
        wg_run_explain(run, WG_CAUSE_RESETTING, "the driver has stopped the device");
    else
        wg_run_fail(run, count, WG_KFD_DEBUGFS, "hqds");
}

/* The dump only stands in for the GPU's own file, so the user must hear what is wrong with that. */
static void explain_own_file(struct wg_run *run, const struct wg_device *device)
{
    enum wg_cause cause = wg_gate_own_register_file(device);

    run->header.cause = WG_CAUSE_NONE;
    wg_run_explain(run, cause == WG_CAUSE_NONE ? WG_CAUSE_ADDRESSES : cause,
                   "kfd/hqds cannot stand in: %s",
                   wg_cause_describe(WG_CAUSE_OTHER_GPU_UNSAFE)->reason);
}

/* `outcome` is the run on which the dump was read, and has no records. */
static void publish_gpu(struct wg_context *context, const struct wg_view_gpu *gpu,
                        const struct wg_run *outcome, struct wg_span text)
{
    struct wg_run *run = &context->run;
    bool was_read = outcome->header.cause == WG_CAUSE_NONE;
    bool no_access = outcome->header.cause == WG_CAUSE_NO_DEBUGFS ||
                     outcome->header.cause == WG_CAUSE_DENIED_DEBUGFS;

    wg_run_begin(run, &outcome->header);
    run->header.gpu = gpu->index;
    run->header.incarnation = gpu->incarnation;
    run->detail = outcome->detail;
    if (run->header.cause == WG_CAUSE_OTHER_GPU_UNSAFE)
        explain_own_file(run, &gpu->device);

    for (size_t i = 0; i < gpu->device.partition_count; i++) {
        const struct wg_record_partition *partition = &gpu->device.partitions[i];

        if (was_read)
            add_dumped_partition(run, &gpu->device, partition, text);
        else if (!no_access && !wg_view_computes_on(gpu, partition->partition) &&
                 wg_view_knows_queues(context->view, gpu, partition->partition))
            wg_add_slots(run, partition, NULL, 0);
    }
    if (!no_access)
        wg_add_idle_sdma(run, context->view, gpu);
    if (was_read)
        wg_add_sdma_from_dump(run, context->view, gpu, text);
    context->publish(context);
}

static void collect(struct wg_context *context, void *state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct dump *dump = state;

    dump->gpus = find_gpus(context, &dump->in_use);
    dump->best_case = wg_admit_best_case(context, WG_SOURCE_HQDS, NULL);
    if (dump->in_use != 0)
        read_dump(context, dump, &text);
    else
        wg_refuse(context, WG_CAUSE_NOT_IN_USE);

    /* Without a dump that worked, the descriptor would only pin the driver. */
    if (context->run.header.cause != WG_CAUSE_NONE)
        close_dump(context->io, dump);
    if (context->run.header.cause == WG_CAUSE_RESETTING ||
        (context->run.header.cause == WG_CAUSE_NOT_ALL_HELD && dump->best_case == WG_CAUSE_NONE))
        context->period_ns = WG_MIN(context->period_ns, SHORTEST_GAP_NS);

    struct wg_run outcome = { .header = context->run.header, .detail = context->run.detail };
    for (size_t i = 0; i < context->view->gpu_count; i++)
        if (dump->gpus >> i & 1)
            publish_gpu(context, &context->view->gpus[i], &outcome, wg_buffer_span(&text));
    context->withhold = true;
}

/* The last run is out of date once a GPU changes between idle and in use. */
static bool is_urgent(const struct wg_context *context, const void *state)
{
    const struct dump *dump = state;
    uint64_t in_use;
    uint64_t gpus = find_gpus(context, &in_use);

    if (gpus == 0 && dump->gpus == 0)
        return false;

    enum wg_cause best_case = wg_admit_best_case(context, WG_SOURCE_HQDS, NULL);
    bool would_read = in_use != 0 && best_case == WG_CAUSE_NONE;
    if (would_read && dump->read_ns != 0 && context->now_ns - dump->read_ns < SHORTEST_GAP_NS)
        return false;
    return gpus != dump->gpus || in_use != dump->in_use || best_case != dump->best_case;
}

const struct wg_task wg_hqds_task = {
    .collector = WG_COLLECTOR_HQD,
    .thread = WG_THREAD_RUNLIST,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct dump),
    .collect = collect,
    .release = close_dump,
    .is_urgent = is_urgent,
};
