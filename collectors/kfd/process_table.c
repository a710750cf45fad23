#include "collectors/kfd/process_table.h"

#include <errno.h>
#include <string.h>

#define MOST_PROCESSES 16384
#define MOST_CONTEXTS 256

/* Looking for new contexts costs most on the nodes with the most processes. */
#define RELIST_NS_PER_PROCESS (50 * WG_MILLISECOND)

/* A young process is still choosing its GPUs, its name and its cgroup. */
#define FIRST_THOROUGH_GAP_NS (WG_SECOND / 2)

/* Processes that start together would otherwise always fall due in the same scan. A thorough look
 * opens a file for each partition, and about OTHER_FILES_PER_LOOK more. */
#define THOROUGH_FILES_PER_SCAN 512
#define OTHER_FILES_PER_LOOK 12

struct pass {
    struct wg_process_table *table;
    struct wg_kfd_scan *scan;
    struct wg_context *context;
};

static void forget_contexts(struct wg_kfd_scan *scan, struct wg_tracked_process *process)
{
    for (size_t i = 0; i < process->context_count; i++)
        wg_kfd_context_release(scan, &process->contexts[i]);
    process->context_count = 0;
}

static void free_process(struct wg_kfd_scan *scan, struct wg_tracked_process *process)
{
    forget_contexts(scan, process);
    free(process->contexts);
    free(process);
}

static int add_context(struct wg_tracked_process *process, int32_t number, uint64_t inode)
{
    if (process->context_count == MOST_CONTEXTS)
        return -EFBIG;

    int r = wg_reserve(&process->contexts, &process->context_capacity, process->context_count + 1,
                       sizeof(*process->contexts));
    if (r < 0)
        return r;

    struct wg_kfd_context *context = &process->contexts[process->context_count++];
    wg_kfd_context_init(context, process->identity.pid, number, inode);
    context->listed = true;
    return 0;
}

/* Resets the entry for a new process, which may have an old one's pid. */
static int start_over(struct wg_kfd_scan *scan, struct wg_tracked_process *process, uint32_t pid,
                      uint64_t inode)
{
    forget_contexts(scan, process);
    process->identity = (struct wg_record_process){ .pid = pid, .uid = WG_NO_UID };
    process->relist_ns = process->thorough_ns = 0;
    process->identified = false;
    process->thorough_gap_ns = FIRST_THOROUGH_GAP_NS;
    return add_context(process, WG_KFD_FIRST_CONTEXT, inode);
}

static int compare_pid(const void *pid, const void *process)
{
    return WG_ORDER(*(const uint32_t *)pid,
                    ((const struct wg_tracked_process *)process)->identity.pid);
}

static int list_process(void *data, const struct wg_io_entry *entry)
{
    struct pass *pass = data;
    struct wg_list *processes = &pass->table->processes;
    uint32_t pid;
    size_t index;

    if (!wg_parse_numbered_name(entry->name, "", &pid) || pid == 0 || pid > INT32_MAX)
        return 0;

    struct wg_tracked_process *process = wg_list_find(processes, &pid, compare_pid, &index);
    if (!process && processes->count == MOST_PROCESSES)
        return -EFBIG;
    if (!process && !(process = wg_list_insert_new(processes, index, sizeof(*process))))
        return -ENOMEM;

    process->listed = true;
    if (process->context_count > 0 && process->contexts[0].inode == entry->inode)
        return 0;
    return start_over(pass->scan, process, pid, entry->inode);
}

static int keep_context(void *data, int32_t number, uint64_t inode)
{
    struct wg_tracked_process *process = data;

    for (size_t i = 1; i < process->context_count; i++) {
        if (process->contexts[i].number == number && process->contexts[i].inode == inode) {
            process->contexts[i].listed = true;
            return 0;
        }
    }
    return add_context(process, number, inode);
}

static int list_contexts(struct wg_kfd_scan *scan, struct wg_tracked_process *process)
{
    /* A copy is listed, because adding a context can move the array. */
    struct wg_kfd_context first = process->contexts[0];

    for (size_t i = 1; i < process->context_count; i++)
        process->contexts[i].listed = false;

    int r = wg_kfd_context_list(scan, &first, keep_context, process);
    process->contexts[0] = first;
    if (r < 0)
        return r;

    for (size_t i = process->context_count; i-- > 1;) {
        struct wg_kfd_context *context = &process->contexts[i];

        if (context->listed) {
            (void)wg_kfd_context_list(scan, context, NULL, NULL);
        } else {
            wg_kfd_context_release(scan, context);
            *context = process->contexts[--process->context_count];
        }
    }
    return r;
}

/* The driver gives out the lowest free number, and looking for that costs much less than a listing.
 */
static int look_for_contexts(struct wg_kfd_scan *scan, struct wg_tracked_process *process,
                             bool thorough)
{
    if (!thorough && process->listed_whole && process->context_count == 1 &&
        wg_exists(scan->io, process->contexts[0].directory, "context_0") == -ENOENT)
        return 0;

    int r = list_contexts(scan, process);
    process->listed_whole = r == 0;
    return r;
}

static void take_identity(struct wg_kfd_scan *scan, struct wg_tracked_process *process,
                          const struct wg_owner_answer *answer)
{
    struct wg_record_process *known = &process->identity, fresh = answer->identity;

    /* The pid has been used again. This cannot fail, since there is room for the first context. */
    if (known->start_ticks != 0 && fresh.start_ticks != 0 &&
        fresh.start_ticks != known->start_ticks)
        (void)start_over(scan, process, known->pid, answer->inode);
    process->identified = !answer->incomplete;

    /* KFD's directory outlives the process a little, and it should keep its name that long. */
    if (fresh.uid == WG_NO_UID)
        fresh.uid = known->uid;
    bool has_lost_workload =
        fresh.workload_kind != known->workload_kind &&
        (fresh.workload_kind == WG_WORKLOAD_UNKNOWN || known->workload_kind == WG_WORKLOAD_RUN);
    if (known->start_ticks == 0 || (fresh.start_ticks == known->start_ticks && !has_lost_workload))
        *known = fresh;
}

static void take_answers(struct pass *pass)
{
    struct wg_owner_answer *next = wg_questions_take_answers(pass->context->questions);

    while (next) {
        WG_CLEANUP(wg_freep) struct wg_owner_answer *answer = next;
        struct wg_tracked_process *process =
            wg_list_find(&pass->table->processes, &answer->identity.pid, compare_pid, NULL);

        next = answer->next;
        if (process && process->contexts[0].inode == answer->inode)
            take_identity(pass->scan, process, answer);
    }
}

/* Processes take turns, and none waits longer than two slow periods. A first look does not wait. */
static void choose_thorough_looks(struct pass *pass)
{
    struct wg_process_table *table = pass->table;
    const uint64_t *periods_ns = pass->context->config->period_ns;
    size_t left = WG_MAX(THOROUGH_FILES_PER_SCAN / (pass->scan->node_count + OTHER_FILES_PER_LOOK),
                         table->processes.count * periods_ns[WG_PERIOD_QUEUES] /
                                 (2 * periods_ns[WG_PERIOD_SLOW]) +
                             1);
    size_t first = table->next_turn;

    for (size_t i = 0; i < table->processes.count; i++) {
        size_t index = (first + i) % table->processes.count;
        struct wg_tracked_process *process = table->processes.items[index];

        process->thorough = process->thorough_ns == 0;
        if (!process->thorough && left > 0 && pass->context->now_ns >= process->thorough_ns) {
            process->thorough = true;
            table->next_turn = index + 1;
            left--;
        }
    }
}

static bool needs_identity(const struct wg_tracked_process *process)
{
    return !process->identified || process->thorough;
}

/* An empty list is sent once too, so that the owners collector stops reporting a process that has
 * gone. */
static void ask_owners(struct pass *pass)
{
    struct wg_process_table *table = pass->table;
    size_t count = 0;

    for (size_t i = 0; i < table->processes.count; i++)
        count += needs_identity(table->processes.items[i]);
    if (count == 0 && !table->asked)
        return;

    struct wg_owner_questions *asked = calloc(1, sizeof(*asked) + count * sizeof(*asked->items));
    if (!asked)
        return;

    table->asked = false;
    WG_EACH(const struct wg_tracked_process *, process, &table->processes) {
        table->asked |= !process->identified;
        if (needs_identity(process))
            asked->items[asked->count++] =
                (struct wg_owner_question){ process->contexts[0].inode, process->identity.pid };
    }
    wg_questions_ask_owners(pass->context->questions, asked);
    pass->context->consult(pass->context, WG_THREAD_OWNERS);
}

static void update_process(struct pass *pass, struct wg_tracked_process *process)
{
    uint64_t now_ns = pass->context->now_ns, stretch = pass->context->stretch;
    struct wg_kfd_scan *scan = pass->scan;
    bool thorough = process->thorough || process->thorough_ns == 0;

    if (thorough) {
        process->thorough_ns = now_ns + process->thorough_gap_ns * stretch;
        process->thorough_gap_ns =
            WG_MIN(process->thorough_gap_ns * 2, pass->context->config->period_ns[WG_PERIOD_SLOW]);
    }
    if ((thorough || now_ns >= process->relist_ns) &&
        look_for_contexts(scan, process, thorough) == 0)
        process->relist_ns =
            now_ns + pass->table->processes.count * RELIST_NS_PER_PROCESS * stretch;

    for (size_t i = 0; i < process->context_count; i++) {
        struct wg_kfd_context *context = &process->contexts[i];

        wg_kfd_context_update(scan, context, thorough || !context->pasid_known);
    }
}

int wg_process_table_update(struct wg_process_table *table, struct wg_kfd_scan *scan,
                            struct wg_context *context, bool topology_changed)
{
    struct pass pass = { table, scan, context };
    int r = wg_list(scan->io, WG_KFD_PROC, NULL, list_process, &pass);

    for (size_t i = 0; i < table->processes.count; i++) {
        struct wg_tracked_process *process = table->processes.items[i];

        if (r < 0 || !process->listed) {
            free_process(scan, WG_STEAL(table->processes.items[i]));
            continue;
        }
        process->listed = false;
        if (topology_changed)
            process->thorough_ns = 0;
    }
    wg_list_compact(&table->processes);

    choose_thorough_looks(&pass);
    if (!context->abandoned && context->config->enabled[WG_COLLECTOR_OWNERS]) {
        take_answers(&pass);
        ask_owners(&pass);
        take_answers(&pass);
    }
    for (size_t i = 0; i < table->processes.count; i++)
        update_process(&pass, table->processes.items[i]);
    return r;
}

void wg_process_table_release(struct wg_process_table *table, struct wg_io *io)
{
    struct wg_kfd_scan scan = { .io = io };

    for (size_t i = 0; i < table->processes.count; i++)
        free_process(&scan, table->processes.items[i]);
    wg_list_free(&table->processes, NULL);
}
