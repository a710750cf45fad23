#include "cli/inspected_process.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "cli/inspection.h"
#include "daemon/model/names.h"
#include "hw/kfd/process.h"
#include "hw/proc/host_watch.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/list.h"
#include "wavegauge/text.h"

#define LIST_PERIOD_NS WG_SECOND
#define DESCRIBE_WITHIN_NS WG_SECOND
#define MOST_KERNELS 4096
#define MOST_THREADS 4096
#define MOST_HOST_LOOKS 3

struct listing {
    const struct wg_inspected_process *process;
    struct wg_aql_node nodes[WG_MAX_GPUS * WG_MAX_PARTITIONS];
    size_t node_count;
    uint64_t queues, hash;
    bool failed;
};

static uint64_t now_ns(const struct wg_inspected_process *process)
{
    return wg_io_now(process->node->io);
}

static const struct wg_record_partition *find_partition(const struct wg_inspected_node *node,
                                                        uint32_t gpu_id, const char **ret_pci)
{
    for (size_t i = 0; i < node->gpus.count; i++) {
        const struct wg_device *device = &node->gpus.devices[i];

        for (size_t n = 0; n < device->partition_count; n++) {
            if (device->partitions[n].gpu_id == gpu_id) {
                *ret_pci = device->pci;
                return &device->partitions[n];
            }
        }
    }
    return NULL;
}

static void count_queue(struct listing *listing, const struct wg_kfd_queue *queue)
{
    const char *pci;
    size_t i = 0;

    while (i < listing->node_count && listing->nodes[i].gpu_id != queue->gpu_id)
        i++;
    if (i == WG_ARRAY_LEN(listing->nodes))
        return;
    if (i == listing->node_count) {
        const struct wg_record_partition *partition =
            find_partition(listing->process->node, queue->gpu_id, &pci);

        listing->nodes[listing->node_count++] = (struct wg_aql_node){
            .gpu_id = queue->gpu_id,
            .mes = partition && partition->scheduler == WG_SCHEDULER_MES,
        };
    }
    listing->nodes[i].queues++;
    listing->queues++;
    listing->hash += wg_mix(queue->inode + queue->id);
}

static int list_context(void *data, int32_t number, uint64_t inode)
{
    struct listing *listing = data;
    struct wg_failure failure = { 0 };
    struct wg_kfd_scan scan = { .io = listing->process->node->io, .failure = &failure };
    struct wg_kfd_context context;

    wg_kfd_context_init(&context, listing->process->pid, number, inode);
    wg_kfd_context_list(&scan, &context, number == WG_KFD_FIRST_CONTEXT ? list_context : NULL,
                        listing);
    wg_kfd_context_update(&scan, &context, false);
    for (size_t i = 0; i < context.queue_count; i++) {
        if (context.queues[i].gpu_id != 0 && context.queues[i].type == WG_QUEUE_COMPUTE)
            count_queue(listing, &context.queues[i]);
    }
    listing->failed |= context.queues_unknown;
    wg_kfd_context_release(&scan, &context);
    return 0;
}

static size_t count_found(const struct wg_inspected_process *process)
{
    const struct wg_aql_queue *queues;

    return wg_aql_queues(process->aql, &queues);
}

static int search_if_changed(struct wg_inspected_process *process)
{
    struct listing listing = { .process = process, .failed = !process->node->sees_kfd };
    size_t found = count_found(process);
    bool first = process->listed_ns == 0;

    if (!listing.failed)
        list_context(&listing, WG_KFD_FIRST_CONTEXT, 0);
    process->listed_ns = now_ns(process);
    process->listed_queues = listing.failed ? WG_UNKNOWN : listing.queues;
    if (!first && process->error == 0 && listing.hash == process->queues_hash &&
        found == process->listed_queues)
        return 0;

    int r = wg_aql_search(process->aql, listing.failed ? NULL : listing.nodes, listing.node_count);
    if (first || listing.hash != process->queues_hash || found != count_found(process))
        process->queues_changed_ns = now_ns(process);
    process->queues_hash = listing.hash;
    return r;
}

/* Returns whether the queues can be asked. */
static bool update(struct wg_inspected_process *process, bool list_now)
{
    if (!process->aql || process->error == -ESRCH)
        return false;

    bool due =
        list_now || !process->listed_ns || now_ns(process) - process->listed_ns >= LIST_PERIOD_NS;
    if (due)
        process->error = search_if_changed(process);
    if (process->error < 0 && count_found(process) == 0)
        return false;
    process->error = wg_aql_update(process->aql);
    return process->error != -ESRCH;
}

static int read_head(struct wg_inspected_process *process, const struct wg_aql_queue *queue,
                     struct wg_aql_head *ret)
{
    int r = wg_aql_read_head(process->aql, queue, ret);

    for (int attempt = 0; r == -EAGAIN && attempt < 8; attempt++) {
        wg_aql_update(process->aql);
        r = wg_aql_read_head(process->aql, queue, ret);
    }
    return r;
}

static bool count_kernel(struct wg_inspected_process *process, const struct wg_aql_head *head)
{
    struct wg_aql_name name;

    if (wg_aql_name_kernel(process->aql, head->kernel, &name) < 0)
        return false;

    json_t *kernel = json_object_get(process->kernels, name.text);
    if (!kernel && json_object_size(process->kernels) < MOST_KERNELS) {
        kernel = json_pack("{sIsIsbsb}", "samples", (json_int_t)0, "last", (json_int_t)0,
                           "collective", name.collective, "near", false);
        if (json_object_set_new(process->kernels, name.text, kernel) < 0)
            return false;
    }

    /* Two queues that are in the same kernel count once. */
    json_t *samples = json_object_get(kernel, "samples"), *last = json_object_get(kernel, "last");
    if (json_integer_value(last) != (json_int_t)process->samples)
        json_integer_set(samples, json_integer_value(samples) + 1);
    json_integer_set(last, (json_int_t)process->samples);
    if (head->near)
        json_object_set_new(kernel, "near", json_true());
    return kernel != NULL;
}

void wg_inspected_process_sample(struct wg_inspected_process *process)
{
    const struct wg_aql_queue *queues;
    bool unnamed = false;

    if (!update(process, false) || count_found(process) == 0)
        return;

    uint64_t deadline_ns = now_ns(process) + DESCRIBE_WITHIN_NS;
    size_t count = wg_aql_queues(process->aql, &queues);
    process->samples++;
    for (size_t i = 0; i < count; i++) {
        struct wg_aql_head head;

        unnamed |= now_ns(process) > deadline_ns || read_head(process, &queues[i], &head) < 0 ||
                   head.unsettled || (head.kernel && !count_kernel(process, &head));
    }
    process->unnamed_samples += unnamed;
}

static json_t *new_clean_text(const char *text)
{
    char clean[WG_PATH_SIZE];

    wg_text_copy(clean, sizeof(clean), text);
    wg_text_clean_line(clean);
    return wg_json_new_text(clean);
}

static json_t *new_problem(int error)
{
    return error < 0 ? json_string(wg_aql_error_text(error)) : json_null();
}

/* Keeps the first error. */
static json_t *new_name(struct wg_inspected_process *process, uint64_t kernel, bool *ret_collective,
                        int *error)
{
    struct wg_aql_name name;

    if (!kernel || *error < 0 || (*error = wg_aql_name_kernel(process->aql, kernel, &name)) < 0)
        return json_null();
    *ret_collective = name.collective;
    return json_string(name.text);
}

static json_t *new_waits_for(struct wg_inspected_process *process, uint64_t signal)
{
    const struct wg_aql_queue *other;

    if (!signal)
        return json_null();

    int r = wg_aql_find_completer(process->aql, signal, &other);
    return r == 0 ? json_integer((json_int_t)other->id)
                  : json_string(r == -ENOENT ? "host" : "unknown");
}

static json_t *describe_queue(struct wg_inspected_process *process,
                              const struct wg_aql_queue *queue, uint64_t deadline_ns)
{
    struct wg_aql_head head = { .packets = queue->write_index - queue->read_index };
    bool collective = false, next_is_collective;
    const char *pci = NULL;

    int error = now_ns(process) > deadline_ns ? -ETIME : read_head(process, queue, &head);
    if (error == 0 && head.unsettled) {
        nanosleep(&(struct timespec){ .tv_nsec = WG_AQL_SETTLE_NS }, NULL);
        wg_aql_update(process->aql);
        error = read_head(process, queue, &head);
    }

    const struct wg_record_partition *partition =
        find_partition(process->node, queue->gpu_id, &pci);
    json_t *kernel = new_name(process, head.kernel, &collective, &error);
    json_t *next_kernel = new_name(process, head.next_kernel, &next_is_collective, &(int){ error });
    bool known = queue->error == 0;
    const struct wg_json_member members[] = {
        { "id", json_integer((json_int_t)queue->id) },
        { "gpu", wg_json_new_text(pci) },
        { "gpu_partition", partition ? json_integer(partition->partition) : json_null() },
        { "read_index", known ? json_integer((json_int_t)queue->read_index) : json_null() },
        { "write_index", known ? json_integer((json_int_t)queue->write_index) : json_null() },
        { "backlog_packets", known ? json_integer((json_int_t)head.packets) : json_null() },
        { "kernel", kernel },
        { "near", json_boolean(head.near) },
        { "collective", json_is_string(kernel) ? json_boolean(collective) : json_null() },
        { "workgroups", head.workgroups ? json_integer((json_int_t)head.workgroups) : json_null() },
        { "waits_for", new_waits_for(process, head.signal) },
        { "next_kernel", next_kernel },
        { "problem", new_problem(error == 0 && head.unsettled ? -EAGAIN : error) },
    };
    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}

static const char *state_name(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "uninterruptible";
    case 'T':
    case 't':
        return "stopped";
    case 'Z':
    case 'X':
        return "ended";
    default:
        return "sleeping";
    }
}

static int add_thread(void *threads, const struct wg_proc_thread *thread)
{
    json_array_append_new(threads, json_pack("{sIsossso}", "tid", (json_int_t)thread->tid, "comm",
                                             new_clean_text(thread->stat.comm), "state",
                                             state_name(thread->stat.state), "wait_channel",
                                             new_clean_text(thread->wait_channel)));
    return json_array_size(threads) == MOST_THREADS;
}

/* The state shows only over time, so this takes up to a second. */
static json_t *with_host_side(json_t *description, const struct wg_inspected_process *process)
{
    struct wg_io *io = process->node->io;
    enum wg_host_state state = WG_HOST_UNKNOWN;
    struct wg_host_watch watch = { 0 };
    json_t *threads = json_array();

    for (int look = 0; look < MOST_HOST_LOOKS && state == WG_HOST_UNKNOWN; look++) {
        if (look > 0)
            nanosleep(&(struct timespec){ .tv_nsec = WG_HOST_LOOK_GAP_NS }, NULL);
        state = wg_host_look(io, process->pid, &watch, &(size_t){ 1 });
    }
    if (state != WG_HOST_UNKNOWN)
        description =
            wg_json_with(description, "host_state", json_string(wg_host_state_names[state]));

    wg_proc_threads_list(io, process->pid, add_thread, threads);
    return wg_json_with(description, "threads", threads);
}

static int compare_kernels(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = WG_ORDER(wg_json_number(b, "share_ratio"), wg_json_number(a, "share_ratio"));

    return order != 0 ? order : strcmp(wg_json_text(a, "name", ""), wg_json_text(b, "name", ""));
}

json_t *wg_inspection_with_kernels(json_t *object, json_t *by_name, double samples,
                                   double unnamed_samples)
{
    WG_CLEANUP(wg_freep) json_t **all = calloc(json_object_size(by_name) + 1, sizeof(json_t *));
    json_t *kernels = all ? json_array() : NULL, *kernel;
    const char *name;
    size_t count = 0;

    if (all) {
        json_object_foreach(by_name, name, kernel)
            all[count++] = kernel;
        qsort(all, count, sizeof(json_t *), compare_kernels);
    }
    for (size_t i = 0; i < count; i++)
        kernels = wg_json_plus(kernels, json_incref(all[i]));

    const struct wg_json_member members[] = {
        { "samples", json_integer((json_int_t)samples) },
        { "kernels", kernels },
        { "unnamed_ratio", wg_json_new_number(samples > 0 ? unnamed_samples / samples : NAN) },
    };
    return wg_json_with_all(object, members, WG_ARRAY_LEN(members));
}

static json_t *with_kernels(json_t *description, const struct wg_inspected_process *process)
{
    json_auto_t *by_name = json_object();
    double samples = (double)process->samples;
    const char *name;
    json_t *counts;

    json_object_foreach(process->kernels, name, counts)
        json_object_set_new(by_name, name,
                            json_pack("{ss sf sO sO}", "name", name, "share_ratio",
                                      wg_json_number(counts, "samples") / samples, "collective",
                                      json_object_get(counts, "collective"), "near",
                                      json_object_get(counts, "near")));
    return wg_inspection_with_kernels(description, by_name, samples,
                                      (double)process->unnamed_samples);
}

static const char *remedy_for(const struct wg_inspected_node *node, int error)
{
    if (error == -EPERM && node->ptrace_scope >= 3)
        return "Yama's kernel.yama.ptrace_scope is 3, which bars root too until the next boot.";
    if (error == -EPERM && node->ptrace_scope == 2)
        return "Yama's kernel.yama.ptrace_scope is 2, which allows only root. Use sudo.";
    if (error == -EPERM && node->ptrace_scope == 1)
        return "Yama allows only root and the process's ancestors. Use sudo, start the job with "
               "'wavegauge run', or have kernel.yama.ptrace_scope set to 0.";
    return error == -EACCES || error == -EPERM ? "Run this as the process's owner, or as root."
                                               : NULL;
}

json_t *wg_inspected_process_describe_failure(const struct wg_inspected_node *node,
                                              const struct wg_record_process *identity, int error)
{
    const char *names[WG_PROCESS_NAME_COUNT];

    wg_strings_unpack(identity->workload, sizeof(identity->workload), names, WG_ARRAY_LEN(names));
    const struct wg_json_member members[] = {
        { "pid", json_integer(identity->pid) },
        { "comm", new_clean_text(identity->comm) },
        { "workload_kind", json_string(wg_workload_kind_names[identity->workload_kind]) },
        { "workload_id", new_clean_text(names[WG_PROCESS_WORKLOAD_ID]) },
        { "step", new_clean_text(names[WG_PROCESS_STEP]) },
        { "task", new_clean_text(names[WG_PROCESS_TASK]) },
        { "rank", json_null() },
        { "exited", json_boolean(error == -ESRCH) },
        { "problem", new_problem(error) },
        { "remedy", wg_json_new_text(remedy_for(node, error)) },
        { "missing_queues", json_null() },
        { "backlog_packets", json_null() },
        { "unchanged_seconds", json_null() },
        { "queues", json_array() },
        { "host_state", json_null() },
        { "threads", json_array() },
    };
    return wg_json_with_all(json_object(), members, WG_ARRAY_LEN(members));
}

static json_t *with_queues(json_t *description, struct wg_inspected_process *process)
{
    uint64_t deadline_ns = now_ns(process) + DESCRIBE_WITHIN_NS, packets = 0;
    uint64_t changed_ns = process->queues_changed_ns, listed = process->listed_queues;
    const struct wg_aql_queue *queues;
    size_t count = wg_aql_queues(process->aql, &queues);
    bool whole = listed == WG_UNKNOWN ? count > 0 : count >= listed;
    bool waits_for_host = false;
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++) {
        json_t *queue = describe_queue(process, &queues[i], deadline_ns);

        packets += (uint64_t)json_integer_value(json_object_get(queue, "backlog_packets"));
        waits_for_host |= json_is_string(json_object_get(queue, "waits_for"));
        changed_ns = WG_MAX(changed_ns, queues[i].changed_ns);
        whole &= queues[i].error == 0;
        list = wg_json_plus(list, queue);
    }

    const struct wg_json_member members[] = {
        { "missing_queues", listed == WG_UNKNOWN
                                ? json_null()
                                : json_integer((json_int_t)(listed - WG_MIN(listed, count))) },
        { "backlog_packets", whole ? json_integer((json_int_t)packets) : json_null() },
        { "unchanged_seconds",
          wg_json_new_number(whole ? wg_seconds(now_ns(process) - changed_ns) : NAN) },
        { "queues", list },
    };
    description = wg_json_with_all(description, members, WG_ARRAY_LEN(members));
    return packets == 0 || waits_for_host ? with_host_side(description, process) : description;
}

json_t *wg_inspected_process_describe(struct wg_inspected_process *process)
{
    bool readable = update(process, true);
    json_t *description = wg_inspected_process_describe_failure(process->node, &process->identity,
                                                                readable ? 0 : process->error);
    uint32_t rank = readable ? wg_rank_read(process->node->io, process->pid) : WG_NO_RANK;

    if (rank != WG_NO_RANK)
        description = wg_json_with(description, "rank", json_integer(rank));
    if (readable)
        description = with_queues(description, process);
    else if (process->error != -ESRCH)
        description = with_host_side(description, process);
    return process->kernels ? with_kernels(description, process) : description;
}
