/* Tells the server what each KFD process holds, and the other threads who is where. */
#include <errno.h>
#include <string.h>

#include "collectors/kfd/process_table.h"

struct processes {
    struct wg_process_table table;
    uint32_t incarnation;

    struct wg_kfd_node nodes[WG_MAX_GPUS * WG_MAX_PARTITIONS];
    struct wg_view_context *kfd_contexts; /* lent to the draft view */
    size_t kfd_context_capacity;
    struct wg_record_partition_process *partition_processes; /* of the process at hand */
    size_t partition_process_count, partition_process_capacity;
};

static size_t list_nodes(const struct wg_view *view, struct wg_kfd_node *ret)
{
    size_t count = 0;

    for (size_t i = 0; i < view->gpu_count; i++) {
        const struct wg_device *device = &view->gpus[i].device;

        for (size_t j = 0; view->gpus[i].present && j < device->partition_count; j++)
            ret[count++] = (struct wg_kfd_node){ device->partitions[j].gpu_id, (uint8_t)i,
                                                 device->partitions[j].partition };
    }
    return count;
}

static struct wg_record_partition_process *partition_process_on(struct processes *state,
                                                                const struct wg_kfd_node *node)
{
    for (size_t i = 0; i < state->partition_process_count; i++)
        if (state->partition_processes[i].gpu == node->gpu &&
            state->partition_processes[i].partition == node->partition)
            return &state->partition_processes[i];

    if (wg_reserve(&state->partition_processes, &state->partition_process_capacity,
                   state->partition_process_count + 1, sizeof(*state->partition_processes)) < 0)
        return NULL;

    struct wg_record_partition_process *partition_process =
        &state->partition_processes[state->partition_process_count++];
    *partition_process =
        (struct wg_record_partition_process){ .gpu = node->gpu, .partition = node->partition };
    return partition_process;
}

static uint64_t add_counts(uint64_t a, uint64_t b)
{
    return a == WG_UNKNOWN || b == WG_UNKNOWN ? WG_UNKNOWN : a + b;
}

static void add_use(struct wg_record_partition_process *partition_process,
                    const struct wg_kfd_use *use)
{
    partition_process->vram_bytes = add_counts(partition_process->vram_bytes, use->vram_bytes);
    partition_process->evicted_ms = add_counts(partition_process->evicted_ms, use->evicted_ms);
    partition_process->page_faults = add_counts(partition_process->page_faults, use->page_faults);
    partition_process->queues_changed_ns =
        WG_MAX(partition_process->queues_changed_ns, use->queues_changed_ns);
    partition_process->contexts += use->queues_signature != 0;
    if (partition_process->pasid == 0)
        partition_process->pasid = use->pasid;
    for (size_t type = 0; type < WG_QUEUE_TYPE_COUNT; type++)
        partition_process->queues[type] += use->queues[type];
}

static int add_kfd_context(struct wg_view *draft, struct processes *state,
                           const struct wg_tracked_process *process, int32_t context,
                           const struct wg_kfd_use *use)
{
    int r = wg_reserve(&state->kfd_contexts, &state->kfd_context_capacity,
                       draft->kfd_context_count + 1, sizeof(*state->kfd_contexts));
    if (r < 0)
        return r;

    struct wg_view_context *kfd_context = &state->kfd_contexts[draft->kfd_context_count++];
    *kfd_context = (struct wg_view_context){
        .serial = use->serial,
        .queues_changed_ns = use->queues_changed_ns,
        .pid = process->identity.pid,
        .uid = process->identity.uid,
        .pasid = use->pasid,
        .context = context,
        .gpu = use->node.gpu,
        .partition = use->node.partition,
        .had_sdma = use->had_sdma,
    };
    memcpy(kfd_context->queues, use->queues, sizeof(kfd_context->queues));
    draft->gpus[use->node.gpu].in_use |= use->queues_signature != 0;
    return 0;
}

/* A queue that could not be read may be on any node that the process can use. */
static int mark_queues_unknown(struct wg_view *draft, struct processes *state,
                               const struct wg_kfd_scan *scan, const struct wg_kfd_context *context)
{
    static const uint8_t nowhere[WG_MAX_GPUS];
    bool anywhere = memcmp(context->visible, nowhere, sizeof(nowhere)) == 0;

    for (size_t i = 0; i < scan->node_count; i++) {
        const struct wg_kfd_node *node = &scan->nodes[i];

        if (!anywhere && !(context->visible[node->gpu] >> node->partition & 1))
            continue;

        struct wg_record_partition_process *partition_process = partition_process_on(state, node);
        if (!partition_process)
            return -ENOMEM;
        partition_process->queues_unknown = true;
        draft->gpus[node->gpu].queues_unknown |= 1U << node->partition;
    }
    return 0;
}

static int add_process(struct wg_context *context, struct processes *state,
                       const struct wg_kfd_scan *scan, const struct wg_tracked_process *process)
{
    int r = 0;

    state->partition_process_count = 0;
    for (size_t i = 0; i < process->context_count && r == 0; i++) {
        const struct wg_kfd_context *kfd = &process->contexts[i];

        for (size_t j = 0; j < kfd->use_count && r == 0; j++) {
            struct wg_record_partition_process *partition_process =
                partition_process_on(state, &kfd->uses[j].node);
            if (!partition_process)
                return -ENOMEM;
            add_use(partition_process, &kfd->uses[j]);
            r = add_kfd_context(context->draft, state, process, kfd->number, &kfd->uses[j]);
        }
        if (r == 0 && kfd->queues_unknown)
            r = mark_queues_unknown(context->draft, state, scan, kfd);
    }

    /* A process that uses no partition is still alive, and its counters must be kept. */
    wg_run_add(&context->run, WG_RECORD_PROCESS, &process->identity);
    for (size_t i = 0; i < state->partition_process_count; i++)
        wg_run_add(&context->run, WG_RECORD_PARTITION_PROCESS, &state->partition_processes[i]);
    return r;
}

static void add_holders(struct wg_context *context, const struct wg_process_table *table)
{
    bool known = true;

    WG_EACH(const struct wg_tracked_process *, process, &table->processes)
        known &= !process->contexts[0].visible_unknown;

    for (size_t gpu_index = 0; gpu_index < context->draft->gpu_count; gpu_index++) {
        struct wg_view_gpu *gpu = &context->draft->gpus[gpu_index];
        struct wg_record_reading holders = { 0, WG_READING_HOLDERS, gpu->index };

        gpu->holder_pid = 0;
        WG_EACH(const struct wg_tracked_process *, process, &table->processes) {
            if (process->contexts[0].visible[gpu_index] && holders.value++ == 0) {
                gpu->holder_pid = process->identity.pid;
                gpu->holder_in_proc = process->identity.uid != WG_NO_UID;
            }
        }

        gpu->held = holders.value > 0 || gpu->in_use;
        if (known && gpu->present && gpu->device.partition_count > 0)
            wg_run_add(&context->run, WG_RECORD_READING, &holders);
    }
}

static int compare_kfd_contexts(const void *first, const void *second)
{
    const struct wg_view_context *a = first, *b = second;

    if (a->gpu != b->gpu)
        return a->gpu - b->gpu;
    if (a->partition != b->partition)
        return a->partition - b->partition;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return a->context - b->context;
}

static void attach_kfd_contexts(struct wg_view *draft, struct wg_view_context *kfd_contexts)
{
    draft->kfd_contexts = kfd_contexts;
    if (draft->kfd_context_count > 0)
        qsort(kfd_contexts, draft->kfd_context_count, sizeof(*kfd_contexts), compare_kfd_contexts);

    for (size_t i = 0; i < draft->kfd_context_count; i++) {
        struct wg_view_gpu *gpu = &draft->gpus[kfd_contexts[i].gpu];

        if (gpu->kfd_context_count++ == 0)
            gpu->kfd_contexts = &kfd_contexts[i];
    }
}

static void clear_kfd_contexts(struct wg_view *draft)
{
    draft->kfd_context_count = 0;
    for (size_t i = 0; i < draft->gpu_count; i++) {
        struct wg_view_gpu *gpu = &draft->gpus[i];

        gpu->kfd_context_count = 0;
        gpu->queues_unknown = 0;
        gpu->in_use = gpu->held = false;
    }
}

static void collect(struct wg_context *context, void *opaque)
{
    struct processes *state = opaque;
    struct wg_view *draft = context->draft;
    struct wg_failure failure = { 0 };
    struct wg_kfd_scan scan = {
        .io = context->io,
        .failure = &failure,
        .nodes = state->nodes,
        .node_count = list_nodes(draft, state->nodes),
        .last_serial = &draft->last_context_serial,
    };

    int r = wg_process_table_update(&state->table, &scan, context,
                                    state->incarnation != draft->incarnation);
    state->incarnation = draft->incarnation;
    draft->queues_serial += scan.queues_changed;

    clear_kfd_contexts(draft);
    for (size_t i = 0; i < state->table.processes.count && r == 0; i++)
        r = add_process(context, state, &scan, state->table.processes.items[i]);
    wg_run_report(&context->run, &failure);

    draft->processes_known = r == 0;
    if (r == 0) {
        attach_kfd_contexts(draft, state->kfd_contexts);
        add_holders(context, &state->table);
        for (size_t i = 0; i < scan.node_count; i++)
            wg_run_add(&context->run, WG_RECORD_SCAN,
                       &(struct wg_record_scan){ 0, scan.nodes[i].gpu, scan.nodes[i].partition });
        return;
    }

    clear_kfd_contexts(draft);
    wg_run_discard(&context->run);
    if (r == -ENOENT)
        wg_run_explain(&context->run, WG_CAUSE_NO_KFD, "there is no /" WG_KFD_PROC);
    wg_run_fail(&context->run, r, WG_KFD_PROC, NULL);
}

static bool is_urgent(const struct wg_context *context, const void *state)
{
    return ((const struct processes *)state)->incarnation != context->view->incarnation;
}

static void release(struct wg_io *io, void *opaque)
{
    struct processes *state = opaque;

    wg_process_table_release(&state->table, io);
    free(state->kfd_contexts);
    free(state->partition_processes);
}

const struct wg_task wg_process_task = {
    .collector = WG_COLLECTOR_PROCESS,
    .thread = WG_THREAD_HOST,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_QUEUES,
    .state_size = sizeof(struct processes),
    .collect = collect,
    .release = release,
    .is_urgent = is_urgent,
};
