/* A process on a partition: its life and its place in a workload. */
#include "daemon/model/partition_processes.h"

#include <string.h>

#include "daemon/model/workloads.h"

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
    process->listed = false;
    wg_entity_release(&process->entity);
}

void wg_partition_process_free(void *process)
{
    free(((struct wg_partition_process *)process)->progress);
    wg_entity_free(process);
}

void wg_partition_process_forget(struct wg_model *model, struct wg_partition_process *process)
{
    wg_partition_process_leave(model, process);
    process->workload->references--;
    wg_partition_process_free(process);
}

void wg_partition_processes_clear(struct wg_model *model, struct wg_partition *partition)
{
    for (size_t i = 0; i < partition->process_list.count; i++)
        wg_partition_process_forget(model, partition->process_list.items[i]);
    wg_list_free(&partition->process_list, NULL);
}

void wg_partition_process_set_pasid(struct wg_partition_process *process, uint32_t pasid)
{
    if (pasid != 0 && pasid != process->pasid) {
        process->pasid = pasid;
        process->entity.unchanged = false;
    }
}

static void take_identity(struct wg_partition_process *process,
                          const struct wg_record_process *identity, struct wg_workload *workload)
{
    process->entity.unchanged &= process->workload == workload && process->uid == identity->uid &&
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
        wg_partition_process_forget(model, WG_STEAL(process));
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
        wg_usage_clear(&process->usage, WG_USAGE_VALUES);
        process->joined_backlog_packets = NAN;
    }

    /* Two collectors read these at different times, and must not take turns at changing them. */
    if (!process->workload || !process->in_kfd || from_kfd)
        take_identity(process, identity, workload);
    process->start_ticks = WG_MAX(process->start_ticks, identity->start_ticks);
    process->mentioned_ns = model->now_ns;
    return process;
}
