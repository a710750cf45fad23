/* Reads whether the driver finds a partition oversubscribed, and which process each doorbell
 * belongs to. Both come from kfd/rls. Where that cannot be read, kfd/mqds gives the doorbells. */
#include <errno.h>
#include <string.h>

#include "collectors/admit.h"
#include "collectors/kfd/pasids.h"
#include "collectors/kfd/slots.h"
#include "collectors/view.h"
#include "hw/kfd/dumps.h"

#define RUNLIST_PERIOD_NS (5 * WG_SECOND)
#define RETRY_NS WG_SECOND
#define LARGEST_RLS (16 << 20)

struct runlist {
    struct wg_buffer text;
    bool has_text; /* `text` was read in this run */
    uint64_t queues_serial;
    enum wg_cause rls_best_case;

    /* By GPU index, a bit for each partition. */
    uint8_t was_empty[WG_MAX_GPUS];
    uint8_t was_malformed[WG_MAX_GPUS];

    struct wg_pasids pasids;
    struct wg_mqds mqds;
};

static uint32_t count_processes(const struct wg_runlist_node *node)
{
    uint32_t count = 0;

    for (size_t i = 0; i < node->kfd_context_count; i++)
        count += wg_view_has_queue(&node->kfd_contexts[i]);
    return count;
}

static void add_doorbell(const struct wg_runlist_node *node, uint32_t pasid, uint32_t doorbell,
                         bool sdma)
{
    const struct wg_view_context *owner = wg_pasids_find(node, pasid);

    if (owner)
        wg_run_add(&node->context->run, WG_RECORD_DOORBELL,
                   &(struct wg_record_doorbell){ doorbell, owner->pid, sdma });
}

static void add_compute_queue(void *node, uint32_t pasid, uint32_t doorbell)
{
    add_doorbell(node, pasid, doorbell, false);
}

static void add_sdma_queue(void *node, uint32_t pasid, uint32_t doorbell)
{
    add_doorbell(node, pasid, doorbell, true);
}

/* The queues of a process that exits, or has destroyed them since the scan, are missing too. */
static void add_state(struct wg_context *context, const struct wg_view_context *kfd_context,
                      bool queues_missing)
{
    struct wg_record_evicted record = { kfd_context->pid, kfd_context->pasid, queues_missing };

    if (!queues_missing || wg_recheck_context(context->io, context->view, kfd_context))
        wg_run_add(&context->run, WG_RECORD_EVICTED, &record);
}

static void add_process(void *context, uint32_t pasid, uint32_t mapped_queues)
{
    const struct wg_runlist_node *node = context;
    const struct wg_view_context *kfd_context = wg_pasids_find(node, pasid);

    if (kfd_context)
        add_state(node->context, kfd_context, mapped_queues == 0);
}

/* Without PASIDs we cannot match processes to the runlist. If all or none are evicted, we can still
 * report each. */
static void add_processes_without_pasid(const struct wg_runlist_node *node)
{
    uint32_t unnamed = wg_pasids_count_missing(node);
    if (unnamed == 0)
        return;

    struct wg_unmatched_processes unmatched = wg_pasids_find_unmatched(node);
    if (unmatched.count != unnamed || (unmatched.evicted != 0 && unmatched.evicted != unnamed))
        return;
    for (size_t i = 0; i < node->kfd_context_count; i++)
        if (node->kfd_contexts[i].pasid == 0 && wg_view_has_queue(&node->kfd_contexts[i]))
            add_state(node->context, &node->kfd_contexts[i], unmatched.evicted != 0);
}

/* A chain packet means that the list is oversubscribed. We work out the causes by the driver's
 * conditions. */
static struct wg_record_runlist find_causes(const struct wg_runlist_node *node,
                                            const struct wg_runlist *list)
{
    const struct wg_record_partition *partition = node->partition;
    struct wg_record_runlist record = { 0 };
    uint8_t *over = record.oversubscribed;

    if (!list->chained)
        return record;

    /* The packet holds the true limit, except that isolation sets it to 1. */
    uint32_t limit = partition->isolated == 0 && list->concurrent_processes > 0
                         ? list->concurrent_processes
                         : partition->vmid_slots;
    over[WG_OVER_QUEUES] = list->compute_queues > partition->queue_slots[WG_QUEUE_COMPUTE];
    over[WG_OVER_PROCESSES] = limit > 0 && list->processes > limit;
    over[WG_OVER_GWS] = list->gws_queues > 1;

    /* Mixed XNACK modes count only with some kernels and firmware, which shows only if there is no
     * other cause. */
    if (!over[WG_OVER_QUEUES] && !over[WG_OVER_PROCESSES] && !over[WG_OVER_GWS]) {
        over[WG_OVER_XNACK] = list->mixed_xnack && node->generation->xnack_conflicts;
        over[WG_OVER_UNKNOWN] = !over[WG_OVER_XNACK];
    } else {
        record.xnack_unknown = list->mixed_xnack && node->generation->xnack_conflicts;
    }
    return record;
}

static void add_empty_list(const struct wg_runlist_node *node)
{
    wg_add_scan(&node->context->run, WG_RECORD_SCAN, node->partition);
    wg_run_add(&node->context->run, WG_RECORD_RUNLIST, &(struct wg_record_runlist){ 0 });
    for (size_t i = 0; i < node->kfd_context_count; i++)
        if (wg_view_has_queue(&node->kfd_contexts[i]))
            add_state(node->context, &node->kfd_contexts[i], true);
}

/* Returns -ENOENT for no list, and -EAGAIN for one that lacks a process which we know of. */
static int add_list(struct wg_runlist_node *node)
{
    const struct wg_runlist_visitor visitor = { node, add_compute_queue, add_process,
                                                add_sdma_queue };
    const struct wg_register_layout *layout = node->generation->layout;
    struct wg_runlist list;

    int r = wg_runlist_parse_node(node->text, layout, NULL, &list);
    if (r < 0)
        return r;
    if (!list.chained && list.compute_queues > node->partition->queue_slots[WG_QUEUE_COMPUTE])
        return -EBADMSG;
    if (list.processes < count_processes(node))
        return -EAGAIN;

    struct wg_record_runlist record = find_causes(node, &list);
    wg_add_scan(&node->context->run, WG_RECORD_SCAN, node->partition);
    wg_run_add(&node->context->run, WG_RECORD_RUNLIST, &record);
    add_processes_without_pasid(node);
    return wg_runlist_parse_node(node->text, layout, &visitor, &list);
}

/* Notes whether something holds now, and returns whether it did last time too. */
static bool holds_again(uint8_t *partitions, uint8_t partition, bool holds)
{
    bool held = *partitions >> partition & 1;

    *partitions = (uint8_t)((*partitions & ~(1U << partition)) | (unsigned)holds << partition);
    return holds && held;
}

/* A runlist can be read while the driver rebuilds it, so a missing or broken one is believed only
 * when it is seen twice. */
static void add_runlist(struct runlist *state, struct wg_runlist_node *node)
{
    uint8_t gpu = node->partition->gpu, number = node->partition->partition;
    int r = add_list(node);
    bool empty_again =
        holds_again(&state->was_empty[gpu], number, r == -ENOENT && count_processes(node) > 0);
    bool malformed_again = holds_again(&state->was_malformed[gpu], number, r == -EBADMSG);

    if (r == -ENOENT && (empty_again || count_processes(node) == 0))
        add_empty_list(node);
    else if (malformed_again)
        wg_run_fail(&node->context->run, r, WG_KFD_DEBUGFS, "rls");
    else if (r < 0)
        node->context->period_ns = RETRY_NS;
}

static bool read_rls(struct wg_context *context, struct runlist *state)
{
    if (!wg_admit(context, WG_SOURCE_RLS) ||
        !wg_read_kfd_dump(context, "rls", LARGEST_RLS, &state->text) ||
        !wg_confirm_steady(context)) {
        /* A list that was missing before a reset says nothing of one that is missing after it. */
        memset(state->was_empty, 0, sizeof(state->was_empty));

        /* No new view announces the end of a reset, or a holder that takes another's place. */
        enum wg_cause cause = context->run.header.cause;
        if (cause == WG_CAUSE_RESETTING ||
            (cause == WG_CAUSE_NOT_ALL_HELD && state->rls_best_case == WG_CAUSE_NONE))
            context->period_ns = RETRY_NS;
        return false;
    }

    /* Even a list that is being rebuilt has its node's heading. */
    int r = state->text.size == 0 ? -ENODATA : wg_pasids_follow(&state->pasids, context->view);
    if (r < 0)
        wg_run_fail(&context->run, r, WG_KFD_DEBUGFS, "rls");
    return r == 0;
}

static bool wants_owners(const struct wg_config *config, const struct wg_view_gpu *gpu,
                         uint8_t partition)
{
    bool reads_doorbells =
        config->enabled[WG_COLLECTOR_HQD] ||
        (config->enabled[WG_COLLECTOR_WAVES] && config->registers == WG_REGISTERS_ALL);
    bool has_queue = false;

    for (enum wg_queue_type type = 0; type < WG_QUEUE_TYPE_COUNT; type++)
        has_queue |= wg_view_count_queues(gpu, partition, type) > 0;
    return reads_doorbells && has_queue && wg_gate_registers(config, &gpu->device) == WG_CAUSE_NONE;
}

/* Learns PASIDs, and with `report` also writes the records. Returns whether mqds is needed. */
static bool visit_partition(struct wg_context *context, struct runlist *state,
                            const struct wg_record_partition *partition, bool report)
{
    const struct wg_view_gpu *gpu = &context->view->gpus[partition->gpu];

    if (state->has_text && wg_device_has_runlist(&gpu->device)) {
        struct wg_runlist_node node =
            wg_pasids_node(&state->pasids, context, partition, wg_buffer_span(&state->text));
        bool needs_mqds = wg_pasids_learn(&node, &state->mqds);

        if (report)
            add_runlist(state, &node);
        return needs_mqds;
    }

    if (!wants_owners(context->config, gpu, partition->partition))
        return false;
    if (report && wg_mqds_are_current(&state->mqds, context->view)) {
        wg_add_scan(&context->run, WG_RECORD_SCAN, partition);
        wg_mqds_add_doorbells(&state->mqds, partition->gpu_id, &context->run);
    }
    return true;
}

static bool visit_partitions(struct wg_context *context, struct runlist *state, bool report)
{
    bool needs_mqds = false;

    for (size_t i = 0; i < context->view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &context->view->gpus[i];

        for (size_t j = 0; gpu->present && j < gpu->device.partition_count; j++)
            needs_mqds |= visit_partition(context, state, &gpu->device.partitions[j], report);
    }
    return needs_mqds;
}

/* Returns whether the runlist shows that no queue is on the node's last SDMA engine. */
static bool last_engine_is_clear(const struct wg_runlist_node *node, uint32_t slots_per_engine)
{
    const uint32_t *slots = node->partition->queue_slots;
    enum wg_queue_type type = slots[WG_QUEUE_SDMA_XGMI] ? WG_QUEUE_SDMA_XGMI : WG_QUEUE_SDMA;
    uint32_t candidates = 0, elsewhere = 0;
    struct wg_runlist list;

    for (size_t i = 0; i < node->kfd_context_count; i++)
        candidates += node->kfd_contexts[i].queues[type];
    if (candidates == 0)
        return true;
    if (slots_per_engine == 0 || !node->generation ||
        wg_runlist_parse_node(node->text, node->generation->layout, NULL, &list) < 0)
        return false;

    uint32_t first = type == WG_QUEUE_SDMA ? 0 : slots[WG_QUEUE_SDMA] / slots_per_engine;
    uint32_t last = first + slots[type] / slots_per_engine - 1;
    if (last >= WG_RUNLIST_ENGINES || list.sdma_queues[last] > 0)
        return false;
    for (uint32_t engine = first; engine < last; engine++)
        elsewhere += list.sdma_queues[engine];
    return elsewhere == candidates;
}

static bool last_engines_are_clear(struct wg_context *context, const struct runlist *state)
{
    bool clear = state->has_text;

    for (size_t i = 0; clear && i < context->view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &context->view->gpus[i];

        for (size_t j = 0; clear && gpu->present && j < gpu->device.partition_count; j++) {
            struct wg_runlist_node node = wg_pasids_node(
                &state->pasids, context, &gpu->device.partitions[j], wg_buffer_span(&state->text));

            clear = !gpu->queues_unknown && last_engine_is_clear(&node, gpu->device.sdma_slots);
        }
    }
    return clear;
}

static void collect(struct wg_context *context, void *opaque)
{
    struct runlist *state = opaque;
    struct wg_run *run = &context->run;

    state->queues_serial = context->view->queues_serial;
    state->rls_best_case = wg_admit_best_case(context, WG_SOURCE_RLS, NULL);
    state->has_text = read_rls(context, state);

    bool needs_mqds = visit_partitions(context, state, false);
    if (needs_mqds &&
        !wg_mqds_refresh(&state->mqds, context, last_engines_are_clear(context, state)))
        context->period_ns = RETRY_NS;
    visit_partitions(context, state, true);

    if (needs_mqds && run->header.cause == WG_CAUSE_NOT_IN_USE)
        run->header.cause = WG_CAUSE_NONE;
    if (needs_mqds && state->mqds.cause != WG_CAUSE_NONE)
        wg_run_explain(run, state->mqds.cause, "%s", state->mqds.detail.text);
}

static bool is_urgent(const struct wg_context *context, const void *opaque)
{
    const struct runlist *state = opaque;

    return state->queues_serial != context->view->queues_serial ||
           state->rls_best_case != wg_admit_best_case(context, WG_SOURCE_RLS, NULL);
}

static void release(struct wg_io *io, void *opaque)
{
    struct runlist *state = opaque;

    (void)io;
    wg_buffer_free(&state->text);
    wg_pasids_release(&state->pasids);
    wg_mqds_release(&state->mqds);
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
