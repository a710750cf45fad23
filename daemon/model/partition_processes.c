/* A process on a partition: its life, its place in a workload, and what is served of it. */
#include <string.h>

#include "daemon/model/parts.h"

const struct wg_usage wg_no_usage = {
    NAN, { NAN, NAN, NAN },
    NAN, NAN,
    NAN, NAN,
    NAN, NAN,
    NAN, NAN,
    NAN, { NAN, NAN, NAN, NAN, NAN, NAN, NAN },
};
_Static_assert(sizeof(wg_no_usage) == 20 * sizeof(double), "every field must be given above");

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

bool wg_partition_process_has_queue(const struct wg_partition_process *process)
{
    const uint16_t *queues = process->kfd.queues;

    return queues[WG_QUEUE_COMPUTE] || queues[WG_QUEUE_SDMA] || queues[WG_QUEUE_SDMA_XGMI];
}

/* What cannot be read of a process keeps it listed, but does not put it on the list. */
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
    model->processes_with_series -= process->has_series;
    process->has_series = process->listed = process->entity.prepared = false;
    free(WG_STEAL(process->entity.text));
}

void wg_partition_process_free(void *process)
{
    free(((struct wg_partition_process *)process)->progress);
    wg_entity_free(process);
}

static void forget(struct wg_model *model, struct wg_partition_process *process)
{
    wg_partition_process_leave(model, process);
    process->workload->references--;
    wg_partition_process_free(process);
}

void wg_partition_processes_clear(struct wg_model *model, struct wg_partition *partition)
{
    for (size_t i = 0; i < partition->process_list.count; i++)
        forget(model, partition->process_list.items[i]);
    wg_list_free(&partition->process_list, NULL);
}

void wg_partition_process_set_pasid(struct wg_partition_process *process, uint32_t pasid)
{
    if (pasid != 0 && pasid != process->pasid) {
        process->pasid = pasid;
        process->entity.prepared = false;
    }
}

static void take_identity(struct wg_partition_process *process,
                          const struct wg_record_process *identity, struct wg_workload *workload)
{
    process->entity.prepared &= process->workload == workload && process->uid == identity->uid &&
                                strcmp(process->comm, identity->comm) == 0;
    if (process->workload)
        process->workload->references--;
    workload->references++;
    process->workload = workload;
    process->uid = identity->uid;
    memcpy(process->comm, identity->comm, sizeof(process->comm));
}

static struct wg_workload *workload_of(struct wg_model *model,
                                       const struct wg_partition_process *process,
                                       const struct wg_record_process *identity)
{
    const char *names[3];

    wg_strings_unpack(identity->workload, sizeof(identity->workload), names, WG_ARRAY_LEN(names));
    if (process && process->workload->kind == identity->workload_kind &&
        strcmp(process->workload->id, names[0]) == 0 &&
        (process->workload->pod_name[0] || !names[2][0]))
        return process->workload;
    return wg_workload_get(model, identity->workload_kind, names[0], names[1], names[2]);
}

struct wg_partition_process *wg_partition_process_get(struct wg_model *model,
                                                      struct wg_partition *partition,
                                                      const struct wg_record_process *identity,
                                                      bool from_kfd)
{
    struct wg_list *list = &partition->process_list;
    size_t index;
    struct wg_partition_process *process = wg_list_find(list, &identity->pid, compare_pid, &index);

    if (process && process->start_ticks != 0 && identity->start_ticks != 0 &&
        process->start_ticks != identity->start_ticks) {
        /* A slow thread may still speak of the pid's last owner. */
        if (identity->start_ticks < process->start_ticks)
            return NULL;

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
        process->usage = wg_no_usage;
        process->joined_backlog_packets = NAN;
    }

    /* Two collectors read these at different times, and must not take turns at changing them. */
    if (!process->workload || !process->in_kfd || from_kfd)
        take_identity(process, identity, workload);
    process->start_ticks = WG_MAX(process->start_ticks, identity->start_ticks);
    process->mentioned_ns = model->now_ns;
    return process;
}

static double tally_value(const struct wg_tally *tally)
{
    return tally->known ? tally->total : NAN;
}

/* KFD and fdinfo report the same memory, so it is the larger and not the sum. */
static double vram_of(const struct wg_partition_process *process, bool in_kfd, bool is_client)
{
    double client_bytes = process->owns_device ? wg_reading_value(process->partition->gpu,
                                                                  WG_READING_MEMORY_USED, "vram")
                                               : process->client_vram_bytes;

    if (!in_kfd)
        return client_bytes;
    if (process->kfd.vram_bytes == WG_UNKNOWN)
        return NAN;
    return fmax((double)process->kfd.vram_bytes, is_client ? client_bytes : 0);
}

static double evicted_of(const struct wg_model *model, const struct wg_partition_process *process)
{
    const struct wg_window *runlist = &process->partition->runlist;

    if (!wg_is_fresh(model, runlist))
        return NAN;
    if (!wg_partition_process_has_queue(process))
        return 0;
    if (process->runlist_ns != runlist->start_ns ||
        process->kfd.queues_changed_ns > runlist->start_ns)
        return NAN;
    return process->evicted;
}

/* Returns whether its waves could not be read. */
static bool settle_scheduling(const struct wg_model *model, struct wg_partition_process *process)
{
    const struct wg_partition *partition = process->partition;
    struct wg_usage *usage = &process->usage;
    bool known = wg_is_fresh(model, &partition->scan) && !process->kfd.queues_unknown;
    bool computes = process->kfd.queues[WG_QUEUE_COMPUTE] > 0;
    bool sampled = process->wave_sample == partition->wave_samples;

    for (size_t i = 0; i < WG_QUEUE_TYPE_COUNT; i++) {
        bool offered = i == WG_QUEUE_COMPUTE || partition->record.queue_slots[i] > 0 ||
                       partition->queue_counts[i] > 0;

        usage->queues[i] = known && offered ? (double)process->kfd.queues[i] : NAN;
    }
    usage->evicted = known ? evicted_of(model, process) : NAN;

    usage->backlog_packets = usage->no_progress_seconds = usage->waves_in_flight = NAN;
    if (known && !isnan(partition->slots_occupied) &&
        (!computes || wg_is_fresh(model, &partition->slots.confirmed.window))) {
        usage->backlog_packets = computes ? process->joined_backlog_packets : 0;
        if (!isnan(usage->backlog_packets))
            usage->no_progress_seconds = computes ? wg_partition_process_no_progress(process) : 0;
    }

    if (!known || isnan(partition->wave_resolution))
        return false;
    usage->waves_in_flight = !computes ? 0 : sampled ? process->sampled_waves : NAN;
    return computes && sampled && isnan(process->sampled_waves);
}

static void settle_process(struct wg_model *model, struct wg_partition_process *process,
                           bool is_client)
{
    struct wg_partition *partition = process->partition;
    struct wg_usage *usage = &process->usage;
    bool in_kfd = process->in_kfd && wg_is_fresh(model, &partition->scan);

    process->listed = in_kfd || is_client;
    if (!process->listed)
        return;

    bool waves_failed = settle_scheduling(model, process);
    usage->vram_bytes = vram_of(process, in_kfd, is_client);
    usage->evicted_seconds = tally_value(&process->evicted_ms);
    usage->page_faults = tally_value(&process->page_faults);
    usage->sdma_seconds = tally_value(&process->sdma_us);
    process->info = 1;
    wg_user_update(model, process->uid, &process->user, &process->entity);

    wg_partition_workload_add(process->partition_workload, process, waves_failed);
    if (waves_failed || !isnan(usage->waves_in_flight))
        partition->waves_in_flight += usage->waves_in_flight;

    process->listed = model->config->enabled[WG_COLLECTOR_PROCESS];
    if (!process->has_series && model->processes_with_series < model->config->process_limit) {
        process->has_series = true;
        model->processes_with_series++;
    }
    if (process->listed && process->has_series)
        wg_serve(model, WG_ENTITY_PARTITION_PROCESS, process);
    else
        model->omitted_processes++;
}

void wg_partition_processes_settle(struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];
    bool removed = false;

    for (size_t i = 0; i < partition->process_list.count; i++) {
        struct wg_partition_process *process = partition->process_list.items[i];
        bool is_client = process->client_run == fdinfo->runs && wg_is_fresh(model, &fdinfo->window);

        if (process->partition_workload && !is_client && !wg_partition_process_holds_kfd(process))
            wg_partition_process_leave(model, process);

        if (process->partition_workload) {
            settle_process(model, process, is_client);
        } else if (!process->in_kfd && model->now_ns > process->mentioned_ns + WG_REMEMBER_NS) {
            forget(model, WG_STEAL(partition->process_list.items[i]));
            removed = true;
        }
    }
    if (removed)
        wg_list_compact(&partition->process_list);
    wg_clients_forget_old(model, partition);
}
