/* The driver's own verdict on oversubscription, and which process each doorbell belongs to: from
 * kfd/rls where there is a runlist, and from kfd/mqds where that cannot name the owners. */
#include <errno.h>
#include <string.h>

#include "collectors/admit.h"
#include "collectors/task.h"
#include "hw/kfd/dumps.h"

#define RUNLIST_PERIOD_NS (5 * WG_SECOND)
#define RETRY_NS WG_SECOND
#define LARGEST_RLS (16 << 20)
#define LARGEST_MQDS (256 << 20)

struct runlist {
    struct wg_buffer text;
    uint64_t queues_serial;
    enum wg_cause rls_at_best;

    /* By GPU index, a bit for each partition. */
    uint8_t was_empty[WG_MAX_GPUS];
    uint8_t was_malformed[WG_MAX_GPUS];
    uint8_t named[WG_MAX_GPUS]; /* by this run's rls */

    uint64_t mqds_serial; /* plus one, of the queues that mqds last named */
    uint64_t mqds_ns;
    enum wg_cause mqds_cause;
    struct wg_record_detail mqds_detail;
};

struct node {
    struct wg_run *run;
    const struct wg_record_partition *partition;
    const struct wg_generation *generation;
    const struct wg_view_context *kfd_contexts;
    size_t kfd_context_count;
};

static bool has_queue(const struct wg_view_context *kfd_context)
{
    return kfd_context->queues[WG_QUEUE_COMPUTE] || kfd_context->queues[WG_QUEUE_SDMA] ||
           kfd_context->queues[WG_QUEUE_SDMA_XGMI];
}

static uint32_t count_processes(const struct node *node)
{
    uint32_t count = 0;

    for (size_t i = 0; i < node->kfd_context_count; i++)
        count += has_queue(&node->kfd_contexts[i]);
    return count;
}

static bool knows_every_pasid(const struct node *node)
{
    for (size_t i = 0; i < node->kfd_context_count; i++)
        if (node->kfd_contexts[i].queues[WG_QUEUE_COMPUTE] > 0 && node->kfd_contexts[i].pasid == 0)
            return false;
    return true;
}

static uint32_t pid_of(const struct node *node, uint32_t pasid)
{
    for (size_t i = 0; pasid != 0 && i < node->kfd_context_count; i++)
        if (node->kfd_contexts[i].pasid == pasid)
            return node->kfd_contexts[i].pid;
    return 0;
}

static void add_doorbell(void *context, uint32_t pasid, uint32_t doorbell)
{
    struct node *node = context;
    struct wg_record_doorbell record = { doorbell, pid_of(node, pasid) };

    if (record.pid != 0)
        wg_run_add(node->run, WG_RECORD_DOORBELL, &record);
}

static void add_evicted(void *context, uint32_t pasid, uint32_t mapped_queues)
{
    struct node *node = context;
    struct wg_record_evicted record = { pid_of(node, pasid), mapped_queues == 0 };

    if (record.pid != 0)
        wg_run_add(node->run, WG_RECORD_EVICTED, &record);
}

static void add_scan(struct wg_run *run, const struct wg_record_partition *partition)
{
    struct wg_record_scan scan = { .gpu = partition->gpu, .partition = partition->partition };

    wg_run_add(run, WG_RECORD_SCAN, &scan);
}

/* The chain packet is the verdict. The causes are ours, by the driver's conditions. */
static struct wg_record_runlist judge(const struct node *node, const struct wg_runlist *list)
{
    const struct wg_record_partition *partition = node->partition;
    struct wg_record_runlist verdict = { 0 };
    uint8_t *over = verdict.oversubscribed;

    if (!list->chained)
        return verdict;

    /* The packet holds the true limit, except that isolation sets it to 1. */
    uint32_t limit = partition->isolated == 0 && list->concurrent_processes > 0
                         ? list->concurrent_processes
                         : partition->vmid_slots;
    over[WG_OVER_QUEUES] = list->compute_queues > partition->queue_slots[WG_QUEUE_COMPUTE];
    over[WG_OVER_PROCESSES] = limit > 0 && list->processes > limit;
    over[WG_OVER_GWS] = list->gws_queues > 1;

    /* Mixed modes count only with some kernels and firmware, which only a lone cause reveals. */
    if (!over[WG_OVER_QUEUES] && !over[WG_OVER_PROCESSES] && !over[WG_OVER_GWS]) {
        over[WG_OVER_XNACK] = list->mixed_xnack && node->generation->xnack_conflicts;
        over[WG_OVER_PROCESSES] = !over[WG_OVER_XNACK];
    } else {
        verdict.xnack_unknown = list->mixed_xnack && node->generation->xnack_conflicts;
    }
    return verdict;
}

static void add_empty_list(struct node *node)
{
    add_scan(node->run, node->partition);
    wg_run_add(node->run, WG_RECORD_RUNLIST, &(struct wg_record_runlist){ 0 });
    for (size_t i = 0; i < node->kfd_context_count; i++)
        if (has_queue(&node->kfd_contexts[i]))
            wg_run_add(node->run, WG_RECORD_EVICTED,
                       &(struct wg_record_evicted){ node->kfd_contexts[i].pid, true });
}

/* Returns -ENOENT for no list, and -EAGAIN for one that lacks a process which we know of. */
static int add_list(struct node *node, struct wg_span dump)
{
    const struct wg_runlist_visitor visitor = { node, add_doorbell, add_evicted };
    const struct wg_register_layout *layout = node->generation->layout;
    struct wg_runlist list;
    struct wg_span text;

    if (!wg_dump_find_node(dump, node->partition->gpu_id, &text))
        return -EBADMSG;

    int r = wg_runlist_parse_node(text, layout, NULL, &list);
    if (r < 0)
        return r;
    if (!list.chained && list.compute_queues > node->partition->queue_slots[WG_QUEUE_COMPUTE])
        return -EBADMSG;
    if (list.processes < count_processes(node))
        return -EAGAIN;

    struct wg_record_runlist verdict = judge(node, &list);
    add_scan(node->run, node->partition);
    wg_run_add(node->run, WG_RECORD_RUNLIST, &verdict);
    return wg_runlist_parse_node(text, layout, &visitor, &list);
}

/* Notes whether something holds now, and returns whether it did last time too. */
static bool holds_again(uint8_t *partitions, uint8_t partition, bool holds)
{
    bool held = *partitions >> partition & 1;

    *partitions = (uint8_t)((*partitions & ~(1U << partition)) | (unsigned)holds << partition);
    return holds && held;
}

/* The driver rebuilds a runlist in plain view, so a missing or broken one is believed only when it
 * is seen twice. */
static void add_partition(struct wg_context *context, struct runlist *state,
                          const struct wg_view_gpu *gpu,
                          const struct wg_record_partition *partition)
{
    struct node node = { &context->run, partition, gpu->device.generation };
    uint8_t number = partition->partition;

    node.kfd_context_count = wg_view_contexts_of(gpu, number, &node.kfd_contexts);
    int r = add_list(&node, wg_buffer_span(&state->text));
    bool empty_again = holds_again(&state->was_empty[gpu->index], number,
                                   r == -ENOENT && count_processes(&node) > 0);
    bool malformed_again = holds_again(&state->was_malformed[gpu->index], number, r == -EBADMSG);

    if (r == -ENOENT && (empty_again || count_processes(&node) == 0))
        add_empty_list(&node);
    else if (malformed_again)
        wg_run_fail(&context->run, r, WG_KFD_DEBUGFS, "rls");
    else if (r < 0)
        context->period_ns = RETRY_NS;

    if (r < 0 || knows_every_pasid(&node))
        state->named[gpu->index] |= 1U << number;
}

static bool read_file(struct wg_context *context, const char *name, size_t limit,
                      struct wg_buffer *ret)
{
    int r = wg_read_all(context->io, WG_KFD_DEBUGFS, name, limit, ret);

    if (r == -ENOENT)
        wg_run_explain(&context->run, WG_CAUSE_NO_DEBUGFS, "there is no /" WG_KFD_DEBUGFS "/%s",
                       name);
    else if (r < 0)
        wg_run_fail(&context->run, r, WG_KFD_DEBUGFS, name);
    return r == 0;
}

static void read_rls(struct wg_context *context, struct runlist *state)
{
    if (!wg_admit(context, WG_SOURCE_RLS) ||
        !read_file(context, "rls", LARGEST_RLS, &state->text) || !wg_confirm_steady(context)) {
        /* A list that was missing before a reset says nothing of one that is missing after it. */
        memset(state->was_empty, 0, sizeof(state->was_empty));
        if (context->run.header.cause == WG_CAUSE_RESETTING)
            context->period_ns = RETRY_NS;
        return;
    }

    /* Even a list that is being rebuilt has its node's heading. */
    if (state->text.size == 0) {
        wg_run_fail(&context->run, -ENODATA, WG_KFD_DEBUGFS, "rls");
        return;
    }

    for (size_t i = 0; i < context->view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &context->view->gpus[i];

        if (!gpu->present || !wg_device_has_runlist(&gpu->device))
            continue;
        for (size_t j = 0; j < gpu->device.partition_count; j++)
            add_partition(context, state, gpu, &gpu->device.partitions[j]);
    }
}

static bool needs_mqds(const struct wg_context *context, const struct runlist *state,
                       const struct wg_view_gpu *gpu, uint8_t partition)
{
    const struct wg_config *config = context->config;
    bool reads_doorbells =
        config->enabled[WG_COLLECTOR_HQD] ||
        (config->enabled[WG_COLLECTOR_WAVES] && config->registers == WG_REGISTERS_ALL);

    return reads_doorbells && gpu->present && !(state->named[gpu->index] >> partition & 1) &&
           wg_gate_registers(config, &gpu->device) == WG_CAUSE_NONE &&
           wg_view_computes_on(gpu, partition);
}

static bool any_needs_mqds(const struct wg_context *context, const struct runlist *state)
{
    for (size_t i = 0; i < context->view->gpu_count; i++)
        for (uint8_t partition = 0; partition < WG_MAX_PARTITIONS; partition++)
            if (needs_mqds(context, state, &context->view->gpus[i], partition))
                return true;
    return false;
}

struct mqd {
    uint32_t gpu_id;
    struct wg_record_doorbell record;
};

static void note_mqd(void *found, uint32_t pid, uint32_t gpu_id, uint32_t doorbell)
{
    wg_buffer_add(found, &(struct mqd){ gpu_id, { doorbell, pid } }, sizeof(struct mqd));
}

static void add_mqds(struct wg_context *context, const struct runlist *state,
                     const struct wg_buffer *found)
{
    const struct mqd *mqds = (const void *)found->data;

    for (size_t i = 0; i < context->view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &context->view->gpus[i];

        for (size_t j = 0; j < gpu->device.partition_count; j++) {
            const struct wg_record_partition *partition = &gpu->device.partitions[j];

            if (!needs_mqds(context, state, gpu, partition->partition))
                continue;
            add_scan(&context->run, partition);
            for (size_t k = 0; k < found->size / sizeof(*mqds); k++)
                if (mqds[k].gpu_id == partition->gpu_id)
                    wg_run_add(&context->run, WG_RECORD_DOORBELL, &mqds[k].record);
        }
    }
}

/* Works on a run of its own, so that a failure here costs nothing that rls has given. */
static void read_mqds(struct wg_context *context, struct runlist *state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer found = { 0 };
    struct wg_context apart = *context;

    apart.run = (struct wg_run){ 0 };
    if (wg_admit(&apart, WG_SOURCE_MQDS) && read_file(&apart, "mqds", LARGEST_MQDS, &text) &&
        wg_confirm_steady(&apart)) {
        int r = wg_mqds_parse(wg_buffer_span(&text), note_mqd, &found);

        if (r < 0 || found.failed) {
            wg_run_fail(&apart.run, r < 0 ? r : -ENOMEM, WG_KFD_DEBUGFS, "mqds");
        } else {
            add_mqds(context, state, &found);
            state->mqds_serial = context->view->queues_serial + 1;
        }
    }
    state->mqds_ns = context->now_ns;
    state->mqds_cause = apart.run.header.cause;
    state->mqds_detail = apart.run.detail;
    wg_run_free(&apart.run);
}

static void collect(struct wg_context *context, void *opaque)
{
    struct runlist *state = opaque;
    struct wg_run *run = &context->run;

    state->queues_serial = context->view->queues_serial;
    state->rls_at_best = wg_admit_at_best(context, WG_SOURCE_RLS, NULL);
    memset(state->named, 0, sizeof(state->named));
    read_rls(context, state);
    if (!any_needs_mqds(context, state))
        return;

    /* A doorbell stays with its queue, so what mqds said holds until the queues change. */
    if (state->mqds_serial != context->view->queues_serial + 1) {
        if (state->mqds_ns == 0 || context->now_ns - state->mqds_ns >= RUNLIST_PERIOD_NS)
            read_mqds(context, state);
        else
            context->period_ns = RETRY_NS;
    }

    if (run->header.cause == WG_CAUSE_NOT_IN_USE)
        run->header.cause = WG_CAUSE_NONE;
    if (state->mqds_cause != WG_CAUSE_NONE)
        wg_run_explain(run, state->mqds_cause, "%s", state->mqds_detail.text);
}

static bool is_urgent(const struct wg_context *context, const void *opaque)
{
    const struct runlist *state = opaque;

    return state->queues_serial != context->view->queues_serial ||
           state->rls_at_best != wg_admit_at_best(context, WG_SOURCE_RLS, NULL);
}

static void release(struct wg_io *io, void *state)
{
    (void)io;
    wg_buffer_free(&((struct runlist *)state)->text);
}

const struct wg_task wg_runlist_task = {
    .collector = WG_COLLECTOR_RUNLIST,
    .thread = WG_THREAD_RUNLIST,
    .vendor = WG_VENDOR_AMD,
    .fixed_period_ns = RUNLIST_PERIOD_NS,
    .state_size = sizeof(struct runlist),
    .collect = collect,
    .release = release,
    .is_urgent = is_urgent,
};
