/* Backlog and progress from each process's own AQL queues, and the kernel of one that stands still.
 * A process can forge them or make a read slow, so nothing that it does gives the run a cause. */
#include <string.h>
#include <sys/resource.h>

#include "collectors/task.h"
#include "hw/aql/aql.h"
#include "wavegauge/list.h"

#define PATIENCE_NS (200 * WG_MILLISECOND)

/* A run spends about this long on searches. The first may be the only one, as in dump. */
#define SEARCH_NS (20 * WG_MILLISECOND)
#define FIRST_SEARCH_NS (3 * WG_SECOND)

/* Names get what the indexes leave of this, so that a crowd of stalls stretches no period. */
#define RUN_NS (14 * WG_MILLISECOND)

/* After a search or a name, a process waits for these multiples of what that took. */
#define CPU_TIME_FACTOR 300
#define WALL_TIME_FACTOR 20

#define RETRY_NS (10 * WG_SECOND)
#define STANDS_STILL_NS (3 * WG_SECOND)
#define MOST_KEPT_OPEN 2048

/* A job chooses how many names it shows, and their length, so few are kept for each process. */
#define MOST_KEPT_NAMES 16

/* A process on one partition. */
struct use {
    struct wg_aql_node node;
    struct wg_record_aql record;
    uint32_t busy_queues;   /* those with a backlog */
    uint64_t examine_at_ns; /* when to read their packets, unless they move */
    uint64_t ended_packets; /* of the backlog, behind a read index that lags */
};

struct process {
    uint32_t pid;
    uint64_t serial; /* the lowest of its contexts', by which a pid that is used again shows */
    struct use *uses;
    size_t use_count, use_capacity;
    uint64_t listed_serial; /* the same, in the latest view; UINT64_MAX if it is not in it */
    uint64_t queues_changed_ns;

    struct wg_aql *aql;
    bool refused;
    int error;             /* of the last search or update */
    uint64_t searched_for; /* the `queues_changed_ns` of the last search */
    uint64_t searched_ns;
    uint64_t backoff_until_ns; /* before this it gets no search and no name */
    uint64_t updated_ns;
};

struct state {
    struct wg_list processes; /* by pid */
    uint64_t scanned_ns;      /* of the view from which they were listed */
    size_t cursor;            /* the process that is first to get a search or a name */
    uint64_t indexes_ns;      /* what the last run took, without its searches and names */
    size_t most_kept_open;
    bool has_run;
    bool has_tried_pid_1, may_read_pid_1;
};

static void free_process(void *item)
{
    struct process *process = item;

    wg_aql_free(process->aql);
    free(process->uses);
    free(process);
}

static int compare_pid(const void *pid, const void *item)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct process *)item)->pid);
}

static struct use *get_use(struct process *process, uint32_t gpu_id)
{
    for (size_t i = 0; i < process->use_count; i++) {
        if (process->uses[i].node.gpu_id == gpu_id)
            return &process->uses[i];
    }
    if (wg_reserve(&process->uses, &process->use_capacity, process->use_count + 1,
                   sizeof(*process->uses)) < 0)
        return NULL;
    process->uses[process->use_count] = (struct use){ .node.gpu_id = gpu_id };
    return &process->uses[process->use_count++];
}

static const struct wg_record_partition *partition_of(const struct wg_view *view,
                                                      const struct wg_view_context *kfd_context)
{
    const struct wg_device *device = &view->gpus[kfd_context->gpu].device;

    for (size_t i = 0; i < device->partition_count; i++) {
        if (device->partitions[i].partition == kfd_context->partition)
            return &device->partitions[i];
    }
    return NULL;
}

static int add_context(struct state *state, const struct wg_view *view,
                       const struct wg_view_context *kfd_context)
{
    const struct wg_record_partition *partition = partition_of(view, kfd_context);
    size_t index;

    if (!partition || kfd_context->queues[WG_QUEUE_COMPUTE] == 0)
        return 0;

    struct process *process =
        wg_list_find(&state->processes, &kfd_context->pid, compare_pid, &index);
    if (!process) {
        process = wg_list_insert_new(&state->processes, index, sizeof(*process));
        if (!process)
            return -ENOMEM;
        *process = (struct process){ .pid = kfd_context->pid, .listed_serial = UINT64_MAX };
    }

    struct use *use = get_use(process, partition->gpu_id);
    if (!use)
        return -ENOMEM;
    use->node.queues += kfd_context->queues[WG_QUEUE_COMPUTE];
    use->node.mes = partition->scheduler == WG_SCHEDULER_MES;
    use->record.pid = process->pid;
    use->record.gpu = kfd_context->gpu;
    use->record.partition = kfd_context->partition;
    process->listed_serial = WG_MIN(process->listed_serial, kfd_context->serial);
    process->queues_changed_ns = WG_MAX(process->queues_changed_ns, kfd_context->queues_changed_ns);
    return 0;
}

/* The view no longer has a partition on which the last queue has gone. That is a change of queues
 * too: their pages may be VRAM by now, so nothing is read until the next search. */
static void drop_ended_uses(struct process *process, uint64_t scanned_ns)
{
    for (size_t i = process->use_count; i-- > 0;) {
        if (process->uses[i].node.queues == 0) {
            process->uses[i] = process->uses[--process->use_count];
            process->queues_changed_ns = WG_MAX(process->queues_changed_ns, scanned_ns);
        }
    }
}

static int list_processes(struct state *state, const struct wg_view *view)
{
    struct wg_list *processes = &state->processes;
    int r = 0;

    WG_EACH(struct process *, process, processes) {
        process->listed_serial = UINT64_MAX;
        for (size_t n = 0; n < process->use_count; n++)
            process->uses[n].node.queues = 0;
    }
    for (size_t i = 0; r == 0 && i < view->kfd_context_count; i++)
        r = add_context(state, view, &view->kfd_contexts[i]);

    WG_EACH(struct process *, process, processes) {
        drop_ended_uses(process, view->scanned_ns);
        if (process->listed_serial == UINT64_MAX) {
            free_process(WG_TAKE(process, processes));
        } else if (process->serial != process->listed_serial) {
            wg_aql_free(WG_STEAL(process->aql));
            process->serial = process->listed_serial;
            process->searched_for = process->backoff_until_ns = 0;
            process->refused = false;
        }
    }
    wg_list_compact(processes);
    return r;
}

static bool lacks_queues(const struct process *process)
{
    for (size_t i = 0; i < process->use_count; i++) {
        if (wg_aql_count(process->aql, process->uses[i].node.gpu_id) !=
            process->uses[i].node.queues)
            return true;
    }
    return false;
}

static bool needs_search(const struct process *process, uint64_t now_ns)
{
    if (process->refused)
        return false;
    if (process->searched_for != process->queues_changed_ns)
        return true;

    /* The driver lists a queue a moment before the runtime has finished it. */
    uint64_t wait_ns = WG_MIN(
        process->searched_ns - WG_MIN(process->queues_changed_ns, process->searched_ns), RETRY_NS);
    return now_ns >= process->searched_ns + wait_ns &&
           (!process->aql || process->error < 0 || lacks_queues(process));
}

static bool is_followed(const struct process *process)
{
    return process->aql && process->error == 0 &&
           process->searched_for == process->queues_changed_ns;
}

/* Sets the record's sums, and forgets what was read of the packets if a queue has moved on. */
static void sum_up(const struct process *process, struct use *use)
{
    struct wg_record_aql *record = &use->record;
    uint64_t consumed_before = record->consumed_packets;
    uint32_t busy_before = use->busy_queues;
    const struct wg_aql_queue *queues;
    size_t count = wg_aql_queues(process->aql, &queues);

    record->consumed_packets = record->backlog_packets = record->still_ns = 0;
    record->queues = use->busy_queues = 0;
    record->queues_changed_ns = process->searched_for;
    record->compared = true;
    for (size_t i = 0; i < count; i++) {
        const struct wg_aql_queue *queue = &queues[i];

        if (queue->gpu_id != use->node.gpu_id)
            continue;
        record->queues++;
        record->consumed_packets += queue->read_index;
        record->backlog_packets += queue->write_index - queue->read_index;
        record->compared &= queue->found_ns < process->updated_ns;
        use->busy_queues += queue->write_index > queue->read_index;
        if (queue->write_index > queue->read_index && process->updated_ns > queue->still_since_ns)
            record->still_ns =
                WG_MAX(record->still_ns, process->updated_ns - queue->still_since_ns);
    }

    if (record->consumed_packets != consumed_before || use->busy_queues != busy_before) {
        use->examine_at_ns = process->updated_ns + STANDS_STILL_NS;
        use->ended_packets = record->near = 0;
        record->position = WG_POSITION_UNKNOWN;
        memset(record->kernel, 0, sizeof(record->kernel));
    }
}

static void search(struct wg_context *context, struct process *process)
{
    struct wg_aql_node nodes[WG_MAX_GPUS * WG_MAX_PARTITIONS];
    size_t count = WG_MIN(process->use_count, WG_ARRAY_LEN(nodes));

    for (size_t i = 0; i < count; i++)
        nodes[i] = process->uses[i].node;

    process->searched_for = process->queues_changed_ns;
    process->searched_ns = process->updated_ns = wg_io_now(context->io);

    int r = process->aql ? 0 : wg_aql_open(context->io, process->pid, PATIENCE_NS, &process->aql);
    process->refused = r == -EACCES || r == -EPERM;
    process->error = r < 0 ? r : wg_aql_search(process->aql, nodes, count);
    for (size_t i = 0; process->aql && i < count; i++)
        sum_up(process, &process->uses[i]);
}

/* The name of a kernel with many arguments ends with them, so the start says most. */
static void take_name(struct wg_record_aql *record, const struct wg_aql_name *name, bool near)
{
    memset(record->kernel, 0, sizeof(record->kernel));
    if (!wg_text_copy(record->kernel, sizeof(record->kernel) - 3, name->text))
        memcpy(record->kernel + strlen(record->kernel), "...", 4);
    record->near = near;
}

/* A process is where its busiest queue is: in a kernel, else in a collective, else at a barrier. */
static void examine(struct wg_context *context, struct process *process, struct use *use)
{
    uint64_t deadline_ns = wg_io_now(context->io) + PATIENCE_NS;
    enum wg_position position = WG_POSITION_UNKNOWN;
    const struct wg_aql_queue *queues;
    size_t count = wg_aql_queues(process->aql, &queues);
    bool all_known = true;

    use->ended_packets = 0;
    for (size_t i = 0; i < count; i++) {
        const struct wg_aql_queue *queue = &queues[i];
        struct wg_aql_head head;
        struct wg_aql_name name;

        if (queue->gpu_id != use->node.gpu_id || queue->write_index == queue->read_index)
            continue;
        if (wg_io_now(context->io) > deadline_ns ||
            wg_aql_read_head(process->aql, queue, &head) < 0) {
            all_known = false;
            continue;
        }

        use->ended_packets += queue->write_index - queue->read_index - head.packets;
        if (head.kernel && wg_aql_name_kernel(process->aql, head.kernel, &name) == 0) {
            enum wg_position own = name.collective ? WG_POSITION_COLLECTIVE : WG_POSITION_KERNEL;

            if (own > position)
                take_name(&use->record, &name, head.near);
            position = WG_MAX(position, own);
            all_known &= !head.near || !head.next_kernel;
        } else if (head.signal && !head.kernel) {
            position = WG_MAX(position, WG_POSITION_BARRIER);
        } else {
            all_known &= head.packets == 0;
        }
    }
    wg_aql_limit_names(process->aql, MOST_KEPT_NAMES);
    use->record.position = all_known ? (uint8_t)position : WG_POSITION_UNKNOWN;
    use->examine_at_ns = wg_io_now(context->io) + RETRY_NS;
}

static uint64_t cpu_ns(const struct wg_context *context)
{
    return context->io->ops->clock_ns(context->io, WG_CLOCK_THREAD_CPU);
}

/* Searches, or reads packets, if the process needs that and its back-off has ended. Returns the
 * time that this took. */
static uint64_t do_slow_work(struct wg_context *context, struct process *process, bool may_search,
                             bool may_examine)
{
    uint64_t began_ns = wg_io_now(context->io);
    bool must_search = may_search && needs_search(process, began_ns);
    struct use *standing = NULL;

    for (size_t i = 0; is_followed(process) && i < process->use_count; i++) {
        sum_up(process, &process->uses[i]);
        if (may_examine && process->uses[i].busy_queues > 0 &&
            began_ns >= process->uses[i].examine_at_ns)
            standing = &process->uses[i];
    }
    if (began_ns < process->backoff_until_ns || !(must_search || standing))
        return 0;

    uint64_t began_cpu_ns = cpu_ns(context);
    if (standing)
        examine(context, process, standing);
    if (must_search)
        search(context, process);

    uint64_t wall_ns = wg_io_now(context->io) - began_ns;
    process->backoff_until_ns =
        began_ns +
        WG_MAX((cpu_ns(context) - began_cpu_ns) * CPU_TIME_FACTOR, wall_ns * WALL_TIME_FACTOR);
    return wall_ns;
}

static void update(struct wg_context *context, struct process *process)
{
    bool was_slow = process->error == -ETIME || process->error == WG_BLOCKED;
    uint64_t now_ns = wg_io_now(context->io);

    if (!process->aql || process->searched_for != process->queues_changed_ns ||
        (was_slow && now_ns < process->updated_ns + RETRY_NS))
        return;
    process->error = wg_aql_update(process->aql);
    process->updated_ns = now_ns;
}

static void add_records(struct wg_context *context, const struct process *process)
{
    for (size_t i = 0; is_followed(process) && i < process->use_count; i++) {
        const struct use *use = &process->uses[i];
        struct wg_record_aql record = use->record;

        record.backlog_packets -= WG_MIN(use->ended_packets, record.backlog_packets);
        if (record.queues == use->node.queues)
            wg_run_add(&context->run, WG_RECORD_AQL, &record);
    }
}

/* A security module may bar one job alone. Only a refusal for pid 1 too shows a missing right. */
static void check_right(struct wg_context *context, struct state *state)
{
    struct wg_aql *init = NULL;

    if (!state->has_tried_pid_1)
        state->may_read_pid_1 = wg_aql_open(context->io, 1, PATIENCE_NS, &init) == 0;
    state->has_tried_pid_1 = true;
    wg_aql_free(init);
    if (!state->may_read_pid_1)
        wg_run_explain(&context->run, WG_CAUSE_DENIED_MEMORY, NULL);
}

static void follow_processes(struct wg_context *context, struct state *state)
{
    const struct wg_list *processes = &state->processes;
    uint64_t search_ns = state->has_run ? SEARCH_NS : FIRST_SEARCH_NS;
    uint64_t names_ns = RUN_NS - WG_MIN(state->indexes_ns, RUN_NS);
    uint64_t began_ns = wg_io_now(context->io), spent_ns = 0;
    size_t first = state->cursor, refused = 0, opened = 0;

    for (size_t n = 0; n < processes->count && !context->abandoned; n++) {
        size_t index = (first + n) % processes->count;
        struct process *process = processes->items[index];

        update(context, process);
        if (spent_ns <= names_ns)
            state->cursor = index + 1;
        spent_ns += do_slow_work(context, process, spent_ns <= search_ns, spent_ns <= names_ns);
        add_records(context, process);

        if (process->aql && index >= state->most_kept_open)
            wg_aql_close_files(process->aql);
        refused += process->refused;
        opened += process->aql != NULL;
    }
    state->indexes_ns = wg_io_now(context->io) - began_ns - spent_ns;
    if (refused > 0 && opened == 0)
        check_right(context, state);
}

static void collect(struct wg_context *context, void *opaque)
{
    const struct wg_view *view = context->view;
    struct state *state = opaque;
    struct rlimit descriptors;

    /* A page that was a queue's in an old view may be VRAM by now. */
    if (context->now_ns > view->valid_until_ns) {
        wg_run_explain(&context->run, WG_CAUSE_STALE_VIEW, NULL);
        return;
    }

    /* Each takes two descriptors, and the polled attributes may have half of all. */
    if (!state->has_run && getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        state->most_kept_open = WG_MIN(descriptors.rlim_cur / 8, MOST_KEPT_OPEN);

    if (state->scanned_ns != view->scanned_ns) {
        int r = list_processes(state, view);

        if (r < 0) {
            wg_run_explain(&context->run, WG_CAUSE_READ_FAILED, "%s", wg_error_text(r));
            return;
        }
        state->scanned_ns = view->scanned_ns;
    }

    if (state->processes.count == 0)
        wg_run_explain(&context->run, WG_CAUSE_NOT_IN_USE, NULL);
    follow_processes(context, state);
    state->has_run = true;

    /* A file that a job has blocked must not count against the node. */
    context->blocked.error = 0;
}

static void release(struct wg_io *io, void *opaque)
{
    struct state *state = opaque;

    (void)io;
    wg_list_free(&state->processes, free_process);
}

const struct wg_task wg_rings_task = {
    .collector = WG_COLLECTOR_RINGS,
    .thread = WG_THREAD_AQL,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_QUEUES,
    .state_size = sizeof(struct state),
    .collect = collect,
    .release = release,
};
