/* Keeps the workloads, and sums up what their processes use of each partition. */
#include "daemon/model/internal.h"

#include <assert.h>
#include <string.h>

#include "daemon/model/workload_copies.h"

/* Beyond this many pairs whose workloads have left, the retention is shortened. */
#define MOST_RETAINED_PAIRS 2048

static int compare_partition_workloads(const void *first, const void *second)
{
    const struct wg_partition_workload *a = first, *b = second;

    return wg_partition_compare(a->partition, b->partition)
               ?: wg_workload_compare(a->workload, b->workload);
}

/* A workload's id and its pod's names follow it in one allocation. */
static char *strings_of(struct wg_workload *workload)
{
    return (char *)(workload + 1);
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
        workload->info = 1;
        workload->kind = kind;
        workload->uid = WG_NO_UID;
        workload->id = strings_of(workload);
        workload->pod_namespace = workload->pod_name = stpcpy(strings_of(workload), id);
        workload->job_name = workload->account = workload->queue = workload->array_id = "";
        workload->alias = "";
        wg_entity_identify(&workload->entity);
    }

    if (room > 0 && pod_name[0] && !workload->pod_name[0]) {
        char *names = strings_of(workload) + strlen(workload->id) + 1;
        const char *unpacked[2];

        wg_strings_pack((const char *[]){ pod_namespace, pod_name }, 2, names, room);
        wg_strings_unpack(names, room, unpacked, 2);
        workload->pod_namespace = unpacked[0];
        workload->pod_name = unpacked[1];
        workload->entity.version++;
    }
    return workload;
}

struct wg_partition_workload *wg_partition_workload_get(struct wg_model *model,
                                                        struct wg_partition *partition,
                                                        struct wg_workload *workload)
{
    struct wg_partition_workload key = { .partition = partition, .workload = workload };
    size_t index;
    struct wg_partition_workload *pair =
        wg_list_find(&model->partition_workloads, &key, compare_partition_workloads, &index);

    if (pair)
        return pair;

    pair = wg_list_insert_new(&model->partition_workloads, index, sizeof(*pair));
    if (pair) {
        *pair = key;
        wg_usage_sum_begin(pair->usage, pair->incomplete);
        pair->occupied_ns = model->now_ns;
        pair->serial = model->partition_workloads_made++;
        pair->workload->references++;
    }
    return pair;
}

void wg_workload_unref(struct wg_workload *workload)
{
    assert(workload->references > 0);
    workload->references--;
}

void wg_workload_free(void *item)
{
    free(((struct wg_workload *)item)->allocation);
    free(item);
}

void wg_partition_workload_free(void *item)
{
    wg_list_free(&((struct wg_partition_workload *)item)->containers, free);
    free(item);
}

void wg_partition_workloads_begin(struct wg_model *model)
{
    WG_EACH(struct wg_partition_workload *, pair, &model->partition_workloads) {
        wg_usage_sum_begin(pair->usage, pair->incomplete);
        pair->processes = 0;
    }
}

void wg_partition_workload_add(const struct wg_partition_process *process)
{
    struct wg_partition_workload *pair = process->partition_workload;
    struct wg_workload *workload = pair->workload;

    wg_usage_sum_add(pair->usage, pair->incomplete, process->usage);
    pair->processes++;
    assert(pair->processes <= (double)pair->members);

    /* A job's launcher may be root's, but the job is its user's. */
    bool has_one_user = workload->kind != WG_WORKLOAD_UNKNOWN;
    if (has_one_user && (workload->uid == WG_NO_UID || workload->uid == 0) &&
        process->uid != WG_NO_UID && process->uid != workload->uid) {
        workload->uid = process->uid;
        workload->entity.version++;
    }
}

static void settle_partition_workload(struct wg_model *model, struct wg_partition_workload *pair)
{
    const struct wg_partition *partition = pair->partition;
    const struct wg_collector_state *topology = &model->collector_states[WG_COLLECTOR_TOPOLOGY];
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];
    bool sees_allocations = wg_is_fresh(model, &model->allocations);
    bool sees_clients = fdinfo->current && (!fdinfo->failing || pair->members > 0);
    bool sees_kfd = partition->exists && partition->record.gpu_id != 0
                        ? wg_is_fresh(model, &partition->scan)
                        : topology->current && !topology->failing;

    /* Even a workload with no member may have a new one that we cannot see. */
    pair->incomplete[WG_USAGE_ALLOCATED_SECONDS] = !sees_allocations;
    for (size_t i = 0; i < WG_USAGE_COUNT; i++) {
        enum wg_usage_rule rule = wg_usage_rules[i];

        if (WG_RULE_IS_COUNTER(rule))
            pair->usage[i] = wg_counter_value(
                &pair->counters[i], rule == WG_RULE_COUNTED_FROM_CLIENTS
                                        ? sees_clients
                                        : sees_kfd || rule == WG_RULE_COUNTED_FROM_ALLOCATIONS);
    }
    wg_usage_sum_finish(pair->usage, pair->incomplete);
    if ((!sees_kfd && pair->processes == 0) || pair->processes < (double)pair->members)
        pair->processes = NAN;

    pair->allocated = sees_allocations && pair->is_allocated ? 1 : NAN;
    WG_EACH(struct wg_container *, container, &pair->containers) {
        /* A container has its pod's name among its labels. */
        container->allocated = pair->allocated;
        container->entity.version = pair->workload->entity.version;
        wg_entity_identify(&container->entity);
    }

    assert(pair->workload->references > 0);
    if (model->config->enabled[WG_COLLECTOR_PROCESS])
        wg_serve(model, WG_ENTITY_PARTITION_WORKLOAD, pair);
}

static bool has_job_names(const struct wg_workload *workload)
{
    return workload->job_name[0] || workload->account[0] || workload->queue[0] ||
           workload->array_id[0];
}

static void settle_workloads(struct wg_model *model)
{
    WG_EACH(struct wg_workload *, workload, &model->workloads) {
        if (workload->references == 0) {
            assert(!workload->allocation || !workload->allocation->is_open);
            wg_workload_free(WG_TAKE(workload, &model->workloads));
            continue;
        }

        if (!workload->allocation || !workload->allocation->names_user)
            wg_user_update(model, workload->uid, &workload->user, &workload->entity);
        workload->job_info = has_job_names(workload) ? 1 : NAN;
        workload->alias_info = workload->alias[0] ? 1 : NAN;
    }
    wg_list_compact(&model->workloads);
}

static size_t count_retained(const struct wg_model *model)
{
    size_t count = 0;

    WG_EACH(const struct wg_partition_workload *, pair, &model->partition_workloads)
        count += !wg_partition_workload_is_live(pair) &&
                 model->now_ns <= pair->occupied_ns + model->retention_ns;
    return count;
}

void wg_partition_workloads_settle(struct wg_model *model)
{
    model->retention_ns = WG_RETENTION_NS;
    while (model->partition_workloads.count > MOST_RETAINED_PAIRS &&
           model->retention_ns > WG_SECOND && count_retained(model) > MOST_RETAINED_PAIRS)
        model->retention_ns /= 2;

    WG_EACH(struct wg_partition_workload *, pair, &model->partition_workloads) {
        if (wg_partition_workload_is_live(pair))
            pair->occupied_ns = model->now_ns;

        if (model->now_ns <= pair->occupied_ns + model->retention_ns) {
            settle_partition_workload(model, pair);
        } else {
            wg_workload_unref(pair->workload);
            wg_partition_workload_free(WG_TAKE(pair, &model->partition_workloads));
        }
    }
    wg_list_compact(&model->partition_workloads);
    settle_workloads(model);
}
