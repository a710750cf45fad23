/* Workloads, and what they use of each partition: the sums over their processes. */
#include "daemon/model/workloads.h"

#include <string.h>

#include "daemon/model/users.h"

int wg_workload_compare(const void *first, const void *second)
{
    const struct wg_workload *a = first, *b = second;

    return a->kind != b->kind ? WG_ORDER(a->kind, b->kind) : strcmp(a->id, b->id);
}

static int compare_partition_workloads(const void *first, const void *second)
{
    const struct wg_partition_workload *a = first, *b = second;
    const struct wg_partition *p = a->partition, *q = b->partition;

    if (p->gpu != q->gpu)
        return strcmp(p->gpu->record.pci, q->gpu->record.pci);
    if (p != q)
        return WG_ORDER(p->record.partition, q->record.partition);
    return wg_workload_compare(a->workload, b->workload);
}

struct wg_workload *wg_workload_get(struct wg_model *model, enum wg_workload_kind kind,
                                    const char *id, const char *pod_namespace, const char *pod_name)
{
    const struct wg_workload key = { .kind = kind, .id = id };
    size_t index;
    struct wg_workload *workload =
        wg_list_find(&model->workloads, &key, wg_workload_compare, &index);

    /* A pod's name may be found later than its id, so there is always room for one. */
    size_t room =
        kind == WG_WORKLOAD_POD ? sizeof(((struct wg_record_process *)NULL)->workload) : 0;
    if (!workload) {
        workload =
            wg_list_insert_new(&model->workloads, index, sizeof(*workload) + strlen(id) + 2 + room);
        if (!workload)
            return NULL;
        workload->kind = kind;
        workload->uid = WG_NO_UID;
        workload->id = workload->strings;
        workload->pod_namespace = workload->pod_name = stpcpy(workload->strings, id);
    }

    if (room > 0 && pod_name[0] && !workload->pod_name[0]) {
        char *names = workload->strings + strlen(workload->id) + 1;
        const char *unpacked[2];

        wg_strings_pack((const char *[]){ pod_namespace, pod_name }, 2, names, room);
        wg_strings_unpack(names, room, unpacked, 2);
        workload->pod_namespace = unpacked[0];
        workload->pod_name = unpacked[1];
        workload->entity.unchanged = false;
    }
    return workload;
}

struct wg_partition_workload *wg_partition_workload_get(struct wg_model *model,
                                                        struct wg_partition *partition,
                                                        struct wg_workload *workload)
{
    struct wg_partition_workload key = { .partition = partition, .workload = workload };
    size_t index;
    struct wg_partition_workload *partition_workload =
        wg_list_find(&model->partition_workloads, &key, compare_partition_workloads, &index);

    if (partition_workload)
        return partition_workload;

    partition_workload =
        wg_list_insert_new(&model->partition_workloads, index, sizeof(*partition_workload));
    if (partition_workload) {
        *partition_workload = key;
        wg_usage_clear(&partition_workload->usage, WG_USAGE_VALUES);
        partition_workload->occupied_ns = model->now_ns;
        partition_workload->serial = model->partition_workloads_made++;
        partition_workload->workload->references++;
    }
    return partition_workload;
}

void wg_workload_free(void *item)
{
    free(((struct wg_workload *)item)->allocation);
    wg_entity_free(item);
}

void wg_partition_workload_free(void *item)
{
    wg_list_free(&((struct wg_partition_workload *)item)->containers, wg_entity_free);
    wg_entity_free(item);
}

void wg_sum_begin(struct wg_partition_workload *partition_workload)
{
    wg_usage_clear(&partition_workload->usage, WG_USAGE_GAUGES);
    memset(partition_workload->unwatched, 0, sizeof(partition_workload->unwatched));
    partition_workload->processes = 0;
    partition_workload->allocated = NAN;
    partition_workload->waves_failed = partition_workload->evicted_unknown =
        partition_workload->progress_unknown = false;
}

void wg_sum_add(struct wg_partition_workload *partition_workload, const struct wg_usage *part,
                double processes, bool waves_failed)
{
    struct wg_usage *sum = &partition_workload->usage;

    /* One unknown part makes these unknown. */
    if (partition_workload->processes == 0) {
        sum->vram_bytes = sum->gtt_bytes = sum->backlog_packets = sum->sdma_backlog_bytes = 0;
        memset(sum->queues, 0, sizeof(sum->queues));
    }
    partition_workload->processes += processes;
    sum->vram_bytes += part->vram_bytes;
    sum->gtt_bytes += part->gtt_bytes;
    sum->backlog_packets += part->backlog_packets;
    sum->sdma_backlog_bytes += part->sdma_backlog_bytes;
    for (size_t i = 0; i < WG_QUEUE_TYPE_COUNT; i++)
        sum->queues[i] += part->queues[i];

    /* A process that has come since the latest sample is no part of it. */
    if (!isnan(part->waves_in_flight))
        wg_add_to_sum(&sum->waves_in_flight, part->waves_in_flight);
    partition_workload->waves_failed |= waves_failed;

    sum->evicted = fmax(sum->evicted, part->evicted);
    partition_workload->evicted_unknown |= isnan(part->evicted);
    sum->no_progress_seconds = fmax(sum->no_progress_seconds, part->no_progress_seconds);
    partition_workload->progress_unknown |= isnan(part->no_progress_seconds);
}

void wg_sum_finish(struct wg_partition_workload *partition_workload)
{
    struct wg_usage *usage = &partition_workload->usage;

    /* A maximum of 0 says nothing while a part is unknown. */
    if (partition_workload->evicted_unknown && usage->evicted == 0)
        usage->evicted = NAN;
    if (partition_workload->progress_unknown && usage->no_progress_seconds == 0)
        usage->no_progress_seconds = NAN;
    if (partition_workload->waves_failed)
        usage->waves_in_flight = NAN;
}

void wg_partition_workloads_begin(struct wg_model *model)
{
    for (size_t i = 0; i < model->partition_workloads.count; i++)
        wg_sum_begin(model->partition_workloads.items[i]);
}

void wg_partition_workload_add(struct wg_partition_workload *partition_workload,
                               const struct wg_partition_process *process, bool waves_failed)
{
    struct wg_workload *workload = partition_workload->workload;

    wg_sum_add(partition_workload, &process->usage, 1, waves_failed);

    /* A job's launcher may be root's, but the job is its user's. */
    bool has_one_user = workload->kind != WG_WORKLOAD_UNKNOWN;
    if (has_one_user && (workload->uid == WG_NO_UID || workload->uid == 0) &&
        process->uid != WG_NO_UID && process->uid != workload->uid) {
        workload->uid = process->uid;
        workload->entity.unchanged = false;
    }
}

/* Even a workload with no member may have a new one that we cannot see. */
static void settle_counters(const struct wg_model *model,
                            struct wg_partition_workload *partition_workload)
{
    const struct wg_partition *partition = partition_workload->partition;
    const struct wg_collector_state *topology = &model->collector_states[WG_COLLECTOR_TOPOLOGY];
    double *values = wg_usage_values(&partition_workload->usage) + WG_USAGE_GAUGES;
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];
    bool sees_clients = fdinfo->current && (!fdinfo->failing || partition_workload->members > 0);
    bool sees_kfd = partition->exists && partition->record.gpu_id != 0
                        ? wg_is_fresh(model, &partition->scan)
                        : topology->current && !topology->failing;

    for (size_t used = 0; used < WG_USAGE_COUNTERS; used++)
        values[used] =
            wg_counter_value(&partition_workload->counters[used],
                             !partition_workload->unwatched[used] &&
                                 (used >= WG_USED(engine_seconds) ? sees_clients : sees_kfd));
    if (!sees_kfd && partition_workload->processes == 0)
        partition_workload->processes = NAN;
}

/* Its times need no process to be seen, except to tell that it is idle. */
static void settle_allocation(const struct wg_model *model, struct wg_partition_workload *pair)
{
    bool listed = wg_is_fresh(model, &model->allocations);

    pair->allocated = listed && pair->is_allocated ? 1 : NAN;
    pair->unwatched[WG_USED(allocated_seconds)] = pair->unwatched[WG_USED(idle_seconds)] = !listed;
    pair->usage.allocated_seconds =
        wg_counter_value(&pair->counters[WG_USED(allocated_seconds)], listed);
    pair->usage.idle_seconds =
        wg_counter_value(&pair->counters[WG_USED(idle_seconds)], listed && !isnan(pair->processes));

    for (size_t i = 0; i < pair->containers.count; i++) {
        struct wg_container *container = pair->containers.items[i];

        container->allocated = pair->allocated;
        container->entity.unchanged &= pair->workload->entity.unchanged;
    }
}

static void settle_partition_workload(struct wg_model *model,
                                      struct wg_partition_workload *partition_workload)
{
    wg_sum_finish(partition_workload);
    settle_counters(model, partition_workload);
    if (partition_workload->processes < (double)partition_workload->members)
        partition_workload->processes = NAN;
    settle_allocation(model, partition_workload);

    partition_workload->workload->has_partition_workload = true;
    if (model->config->enabled[WG_COLLECTOR_PROCESS])
        wg_serve(model, WG_ENTITY_PARTITION_WORKLOAD, partition_workload);
}

static bool has_job_names(const struct wg_workload *workload)
{
    for (enum wg_job_name name = WG_JOB_NAME; name <= WG_JOB_ARRAY_ID; name++)
        if (wg_workload_job_name(workload, name)[0])
            return true;
    return false;
}

static void settle_workloads(struct wg_model *model)
{
    for (size_t i = 0; i < model->workloads.count; i++) {
        struct wg_workload *workload = model->workloads.items[i];

        if (workload->references == 0) {
            wg_workload_free(WG_STEAL(model->workloads.items[i]));
            continue;
        }

        if (!wg_workload_job_name(workload, WG_JOB_USER)[0])
            wg_user_update(model, workload->uid, &workload->user, &workload->entity);
        workload->info = 1;
        workload->job_info = has_job_names(workload) ? 1 : NAN;
        if (workload->has_partition_workload && model->config->enabled[WG_COLLECTOR_PROCESS])
            wg_serve(model, WG_ENTITY_WORKLOAD, workload);
        workload->has_partition_workload = false;
    }
    wg_list_compact(&model->workloads);
}

void wg_partition_workloads_settle(struct wg_model *model)
{
    for (size_t i = 0; i < model->partition_workloads.count; i++) {
        struct wg_partition_workload *partition_workload = model->partition_workloads.items[i];

        if (wg_partition_workload_is_live(partition_workload))
            partition_workload->occupied_ns = model->now_ns;

        if (model->now_ns <= partition_workload->occupied_ns + WG_AFTERLIFE_NS) {
            settle_partition_workload(model, partition_workload);
        } else {
            partition_workload->workload->references--;
            wg_partition_workload_free(WG_STEAL(model->partition_workloads.items[i]));
        }
    }
    wg_list_compact(&model->partition_workloads);
    settle_workloads(model);
}
