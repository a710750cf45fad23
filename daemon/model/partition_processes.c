/* Follows each process on a partition, from its arrival to its end, and ties it to its workload. */
#include "daemon/model/internal.h"

#include <assert.h>
#include <string.h>

/* A process that has KFD open, with a queue or not. It tells how long the process lives, and
 * whether it started after the daemon. */
struct kfd_pid {
    uint64_t serial; /* It counts from 1, and a pid that is used again gets another. */
    uint64_t start_ticks;
    uint64_t scan; /* So many complete scans had ended when it was last named. */
    uint64_t named_ns;
    uint32_t pid;
    bool started_after_daemon;
};

static int compare_kfd_pid(const void *pid, const void *kfd_pid)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct kfd_pid *)kfd_pid)->pid);
}

static const struct kfd_pid *find_kfd_pid(const struct wg_model *model, uint32_t pid)
{
    return wg_list_find(&model->kfd_pids, &pid, compare_kfd_pid, NULL);
}

void wg_kfd_pids_note(struct wg_model *model, const struct wg_record_process *identity)
{
    struct kfd_pid *kfd_pid =
        wg_list_get(&model->kfd_pids, &identity->pid, compare_kfd_pid, sizeof(*kfd_pid));

    if (!kfd_pid)
        return;

    bool can_tell = kfd_pid->start_ticks != 0 && identity->start_ticks != 0;
    bool is_new =
        kfd_pid->serial == 0 || (can_tell && kfd_pid->start_ticks != identity->start_ticks);
    bool was_missed = kfd_pid->scan + 1 < model->complete_scans;

    /* A process that may or may not be new starts afresh, but its past use is not counted. */
    if (is_new || (was_missed && !can_tell))
        *kfd_pid = (struct kfd_pid){
            .serial = ++model->kfd_pid_serial,
            .pid = identity->pid,
            .started_after_daemon = model->one_shot || (is_new && model->complete_scans > 0),
        };
    kfd_pid->start_ticks = WG_MAX(kfd_pid->start_ticks, identity->start_ticks);
    kfd_pid->scan = model->complete_scans;
    kfd_pid->named_ns = model->now_ns;
}

void wg_kfd_pids_end_scan(struct wg_model *model)
{
    model->complete_scans++;
    WG_EACH(const struct kfd_pid *, kfd_pid, &model->kfd_pids)
        if (model->now_ns > kfd_pid->named_ns + WG_REMEMBER_NS)
            free(WG_TAKE(kfd_pid, &model->kfd_pids));
    wg_list_compact(&model->kfd_pids);
}

static int compare_pid(const void *pid, const void *process)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct wg_partition_process *)process)->pid);
}

struct wg_partition_process *wg_partition_process_find(const struct wg_partition *partition,
                                                       uint32_t pid)
{
    struct wg_partition_process *process =
        wg_list_find(&partition->process_list, &pid, compare_pid, NULL);

    return process && process->partition_workload ? process : NULL;
}

struct wg_partition_process *wg_incoming_process(const struct wg_incoming_run *incoming,
                                                 uint8_t gpu_index, uint8_t number, uint32_t pid)
{
    const struct wg_partition *partition = wg_incoming_partition(incoming, gpu_index, number);

    return partition ? wg_partition_process_find(partition, pid) : NULL;
}

bool wg_partition_process_has_queue(const struct wg_partition_process *process)
{
    const uint16_t *queues = process->kfd.queues;

    return queues[WG_QUEUE_COMPUTE] || queues[WG_QUEUE_SDMA] || queues[WG_QUEUE_SDMA_XGMI];
}

/* An unreadable value keeps a listed process on the list, but puts no process on it. */
bool wg_partition_process_holds_kfd(const struct wg_partition_process *process)
{
    const struct wg_record_partition_process *kfd = &process->kfd;

    if (wg_partition_process_has_queue(process) ||
        (kfd->vram_bytes > 0 && kfd->vram_bytes != WG_UNKNOWN))
        return true;
    return process->partition_workload && (kfd->queues_unknown || kfd->vram_bytes == WG_UNKNOWN);
}

static void leave_partition_workload(struct wg_model *model, struct wg_partition_process *process)
{
    if (process->partition_workload) {
        assert(process->partition_workload->members > 0);
        process->partition_workload->members--;
        process->partition_workload->occupied_ns = model->now_ns;
    }
    process->partition_workload = NULL;
}

void wg_partition_process_join(struct wg_model *model, struct wg_partition_process *process)
{
    if (process->partition_workload && process->partition_workload->workload == process->workload)
        return;

    struct wg_partition_workload *partition_workload =
        wg_partition_workload_get(model, process->partition, process->workload);
    leave_partition_workload(model, process);
    process->partition_workload = partition_workload;
    if (partition_workload)
        partition_workload->members++;
}

void wg_partition_process_leave(struct wg_model *model, struct wg_partition_process *process)
{
    leave_partition_workload(model, process);
    process->listed = false;

    /* If it comes back, it is a new process to the later stages. */
    process->entity = (struct wg_entity){ 0 };
}

void wg_partition_process_free(void *item)
{
    struct wg_partition_process *process = item;

    wg_list_free(&process->progress, free);
    wg_list_free(&process->sdma_progress, free);
    free(process->aql);
    free(process);
}

static void forget(struct wg_model *model, struct wg_partition_process *process)
{
    struct wg_workload *workload = process->workload;

    wg_partition_process_leave(model, process);
    wg_workload_unref(workload);
    wg_partition_process_free(process);
}

void wg_partition_process_lose(struct wg_model *model, struct wg_partition_process *process)
{
    process->in_kfd = false;
    process->kfd = (struct wg_record_partition_process){ 0 };
    process->client_run = 0;
    wg_partition_process_leave(model, process);
}

/* Only scans that worked can show that a process has gone. */
static bool is_dead(const struct wg_model *model, const struct wg_partition_process *process)
{
    if (process->partition_workload || process->in_kfd)
        return false;
    if (process->kfd_serial == 0)
        return model->clients_ns > process->mentioned_ns + WG_REMEMBER_NS;

    const struct kfd_pid *kfd_pid = find_kfd_pid(model, process->pid);
    return (!kfd_pid || kfd_pid->serial != process->kfd_serial) &&
           model->now_ns > process->mentioned_ns + WG_REMEMBER_NS;
}

void wg_partition_processes_forget_dead(struct wg_model *model, struct wg_partition *partition)
{
    struct wg_list *list = &partition->process_list;

    WG_EACH(const struct wg_partition_process *, process, list)
        if (is_dead(model, process))
            forget(model, WG_TAKE(process, list));
    wg_list_compact(list);
}

void wg_partition_process_set_pasid(struct wg_partition_process *process, uint32_t pasid)
{
    if (pasid != 0 && pasid != process->pasid) {
        process->pasid = pasid;
        process->entity.version++;
    }
}

static void take_name(struct wg_partition_process *process, char *name, size_t size,
                      const char *text)
{
    if (strncmp(name, text, size - 1) != 0) {
        wg_text_copy(name, size, text);
        process->entity.version++;
    }
}

static void take_task(struct wg_partition_process *process,
                      const struct wg_record_process *identity)
{
    const char *names[WG_PROCESS_NAME_COUNT];

    wg_strings_unpack(identity->workload, sizeof(identity->workload), names, WG_ARRAY_LEN(names));
    take_name(process, process->step, sizeof(process->step), names[WG_PROCESS_STEP]);
    take_name(process, process->task, sizeof(process->task), names[WG_PROCESS_TASK]);
    take_name(process, process->container, sizeof(process->container), names[WG_PROCESS_CONTAINER]);
}

static void take_identity(struct wg_partition_process *process,
                          const struct wg_record_process *identity, struct wg_workload *workload)
{
    process->entity.version += process->workload != workload || process->uid != identity->uid ||
                               strcmp(process->comm, identity->comm) != 0;
    if (process->workload)
        wg_workload_unref(process->workload);
    workload->references++;
    process->workload = workload;
    process->uid = identity->uid;
    memcpy(process->comm, identity->comm, sizeof(process->comm));
    take_task(process, identity);
}

static struct wg_workload *workload_of(struct wg_model *model,
                                       const struct wg_partition_process *process,
                                       const struct wg_record_process *identity)
{
    const char *names[WG_PROCESS_NAME_COUNT];

    wg_strings_unpack(identity->workload, sizeof(identity->workload), names, WG_ARRAY_LEN(names));
    if (process && process->workload->kind == identity->workload_kind &&
        strcmp(process->workload->id, names[WG_PROCESS_WORKLOAD_ID]) == 0 &&
        (process->workload->pod_name[0] || !names[WG_PROCESS_POD_NAME][0]))
        return process->workload;
    return wg_workload_get(model, identity->workload_kind, names[WG_PROCESS_WORKLOAD_ID],
                           names[WG_PROCESS_POD_NAMESPACE], names[WG_PROCESS_POD_NAME]);
}

struct wg_partition_process *wg_partition_process_get(struct wg_model *model,
                                                      struct wg_partition *partition,
                                                      const struct wg_record_process *identity,
                                                      bool from_kfd)
{
    struct wg_list *list = &partition->process_list;
    size_t index;
    struct wg_partition_process *process = wg_list_find(list, &identity->pid, compare_pid, &index);

    const struct kfd_pid *kfd_pid = from_kfd ? find_kfd_pid(model, identity->pid) : NULL;
    bool can_tell = process && process->start_ticks != 0 && identity->start_ticks != 0;

    /* A slow thread may still report the pid's previous owner. */
    if (can_tell && identity->start_ticks < process->start_ticks)
        return NULL;

    if (can_tell ? identity->start_ticks != process->start_ticks
                 : process && kfd_pid && process->kfd_serial != 0 &&
                       process->kfd_serial != kfd_pid->serial) {
        /* Its queues count in the partition's totals until the next scan of KFD ends it. */
        if (!from_kfd && process->in_kfd && wg_is_fresh(model, &partition->scan))
            return NULL;
        forget(model, WG_STEAL(process));
        list->items[index] = NULL;
        wg_list_compact(list);
    }

    struct wg_workload *workload = workload_of(model, process, identity);
    if (!workload)
        return NULL;

    if (!process) {
        process = wg_list_insert_new(list, index, sizeof(*process));
        if (!process)
            return NULL;
        process->partition = partition;
        process->pid = identity->pid;
        for (size_t i = 0; i < WG_USAGE_COUNT; i++)
            process->usage[i] = NAN;
        process->mapped_backlog_packets = NAN;
        process->first_seen_ns = model->now_ns;
    }
    if (kfd_pid) {
        process->kfd_serial = kfd_pid->serial;
        process->started_after_daemon = kfd_pid->started_after_daemon;
    }

    /* Two collectors read these at different times, and must not take turns at changing them. */
    if (!process->workload || !process->in_kfd || from_kfd)
        take_identity(process, identity, workload);
    process->start_ticks = WG_MAX(process->start_ticks, identity->start_ticks);
    process->mentioned_ns = model->now_ns;
    return process;
}

void wg_usage_add(struct wg_partition_process *process, enum wg_usage_index used, double amount,
                  uint64_t now_ns)
{
    assert(wg_usage_is_counter(used));
    wg_counter_add(&process->counters[used], amount, now_ns);
    wg_counter_add(&process->partition_workload->counters[used], amount, now_ns);
}

/* Skip what a process used before the daemon started, or Prometheus counts it twice after a
 * restart. */
static double countable(double growth, bool is_first, bool started_after_daemon)
{
    return is_first && !started_after_daemon ? 0 : growth;
}

double wg_usage_follow(struct wg_partition_process *process, enum wg_usage_index used, double raw,
                       enum wg_fall fall, uint64_t now_ns)
{
    struct wg_counter *own = &process->counters[used];
    bool is_first = !own->known;
    double counted = countable(wg_counter_follow(own, raw, fall, now_ns), is_first,
                               process->started_after_daemon);

    if (!own->failed)
        wg_counter_add(&process->partition_workload->counters[used], counted, now_ns);
    return counted;
}

void wg_usage_follow_part(struct wg_partition_process *process, enum wg_usage_index used,
                          struct wg_counter *part, double raw, bool started_after_daemon,
                          uint64_t now_ns)
{
    bool is_first = !part->known;
    double growth = wg_counter_follow(part, raw, WG_FALL_NEVER, now_ns);

    wg_counter_add(&process->counters[used], growth, now_ns);
    wg_counter_add(&process->partition_workload->counters[used],
                   countable(growth, is_first, started_after_daemon), now_ns);
}
