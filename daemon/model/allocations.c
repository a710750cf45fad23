/* What a scheduler has given to workloads, and for how long. */
#include "daemon/model/internal.h"

#include <string.h>

static void take_names(struct wg_workload *workload, const struct wg_record_allocation *record)
{
    struct wg_allocation *allocation = workload->allocation;
    const char *names[WG_JOB_NAME_COUNT];

    if (memcmp(allocation->packed, record->names, sizeof(allocation->packed)) == 0)
        return;
    memcpy(allocation->packed, record->names, sizeof(allocation->packed));
    wg_strings_unpack(allocation->packed, sizeof(allocation->packed), names, WG_JOB_NAME_COUNT);
    workload->job_name = names[WG_JOB_NAME];
    workload->account = names[WG_JOB_ACCOUNT];
    workload->queue = names[WG_JOB_QUEUE];
    workload->array_id = names[WG_JOB_ARRAY_ID];
    workload->alias = names[WG_JOB_ALIAS];

    const char *user = names[WG_JOB_USER];
    allocation->names_user = user[0] != 0;
    if (user[0] || workload->uid == WG_NO_UID)
        workload->user = user[0] ? user : NULL;
    workload->entity.version++;
}

/* Returns the workload to which the following grants belong, or NULL. */
static struct wg_workload *take_allocation(const struct wg_incoming_run *incoming,
                                           const struct wg_record_allocation *record)
{
    struct wg_model *model = incoming->model;
    const char *names[WG_JOB_NAME_COUNT];

    wg_strings_unpack(record->names, sizeof(record->names), names, WG_JOB_NAME_COUNT);
    struct wg_workload *workload =
        wg_workload_get(model, record->workload_kind, names[WG_JOB_ID], names[WG_JOB_POD_NAMESPACE],
                        names[WG_JOB_POD_NAME]);
    if (!workload)
        return NULL;
    if (record->lease == WG_LEASE_EXPIRED) {
        if (workload->allocation)
            workload->allocation->expired_run = incoming->state->runs;
        return NULL;
    }
    if (!workload->allocation)
        workload->allocation = calloc(1, sizeof(*workload->allocation));
    if (!workload->allocation)
        return NULL;

    /* A workload with several files has the devices of all, and the names of the first. */
    struct wg_allocation *allocation = workload->allocation;
    if (allocation->run != incoming->state->runs) {
        allocation->run = incoming->state->runs;
        allocation->is_partial = false;
        take_names(workload, record);
        if (record->uid != 0 && record->uid != workload->uid) {
            workload->uid = record->uid;
            workload->entity.version++;
        }
    }
    allocation->is_partial |= record->refused != 0;

    if (!allocation->is_open) {
        allocation->is_open = true;
        allocation->has_ended = false;
        allocation->began_ns = incoming->window.end_ns;
        allocation->started_after_daemon =
            model->allocations_watched && record->lease == WG_LEASE_UNBROKEN;
        workload->references++;
    }
    return workload;
}

static int compare_name(const void *name, const void *container)
{
    return strcmp(name, ((const struct wg_container *)container)->name);
}

static void take_container(struct wg_partition_workload *pair, const struct wg_record_grant *grant)
{
    struct wg_container *container =
        wg_list_get(&pair->containers, grant->container, compare_name, sizeof(*container));

    if (!container)
        return;
    memcpy(container->name, grant->container, sizeof(container->name));
    container->pair = pair;
    container->granted_run = pair->granted_run;
}

static void take_grant(const struct wg_incoming_run *incoming, struct wg_workload *workload,
                       const struct wg_record_grant *grant)
{
    workload->allocation->is_partial |= grant->partitions == 0;
    for (uint8_t number = 0; number < WG_MAX_PARTITIONS; number++) {
        if (!(grant->partitions >> number & 1))
            continue;

        struct wg_partition *partition = wg_incoming_partition(incoming, grant->gpu, number);
        struct wg_partition_workload *pair =
            partition ? wg_partition_workload_get(incoming->model, partition, workload) : NULL;
        if (!pair) {
            workload->allocation->is_partial = true;
            continue;
        }
        pair->granted_run = incoming->state->runs;
        if (grant->container[0])
            take_container(pair, grant);
    }
}

static void follow_pair(const struct wg_incoming_run *incoming, struct wg_partition_workload *pair,
                        double seconds)
{
    uint64_t run = incoming->state->runs, end_ns = incoming->window.end_ns;
    bool was_allocated = pair->is_allocated;

    pair->is_allocated = pair->granted_run == run;
    if (!was_allocated && !pair->is_allocated)
        return;

    /* On average, the allocation began or ended halfway between two listings. */
    if (was_allocated != pair->is_allocated)
        seconds /= 2;
    pair->occupied_ns = incoming->model->now_ns;
    wg_counter_add(&pair->counters[WG_USAGE_ALLOCATED_SECONDS], seconds, end_ns);

    WG_EACH(const struct wg_container *, container, &pair->containers)
        if (container->granted_run != run)
            free(WG_TAKE(container, &pair->containers));
    wg_list_compact(&pair->containers);
}

static void close_missing(const struct wg_incoming_run *incoming, bool list_is_whole)
{
    WG_EACH(struct wg_workload *, workload, &incoming->model->workloads) {
        struct wg_allocation *allocation = workload->allocation;

        if (!allocation || allocation->run == incoming->state->runs)
            continue;

        /* The job of an expired file has ended only once the file is removed. */
        if (allocation->is_open || allocation->expired_run != 0)
            allocation->has_ended =
                list_is_whole && allocation->expired_run != incoming->state->runs;
        if (!allocation->is_open)
            continue;
        allocation->is_open = false;
        allocation->ended_ns = incoming->window.end_ns;
        wg_workload_unref(workload);
    }
}

void wg_apply_allocations(struct wg_incoming_run *incoming)
{
    struct wg_model *model = incoming->model;
    struct wg_workload *workload = NULL;
    bool listed = false, list_is_whole = false;
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_ALLOCATION_LIST) {
            listed = true;
            list_is_whole = !record.allocation_list.cut;
        } else if (listed && record.type == WG_RECORD_ALLOCATION) {
            workload = take_allocation(incoming, &record.allocation);
        } else if (workload && record.type == WG_RECORD_GRANT) {
            take_grant(incoming, workload, &record.grant);
        }
    }

    /* After a failure they are kept, but not served. Without a directory there are none. */
    if (!listed && incoming->state->cause != WG_CAUSE_NO_ALLOCATION) {
        model->allocations = (struct wg_window){ 0 };
        model->allocations_watched = false;
        return;
    }

    double seconds = wg_seconds(wg_covered_ns(&model->allocations, incoming->window.end_ns));
    WG_EACH(struct wg_partition_workload *, pair, &model->partition_workloads)
        follow_pair(incoming, pair, seconds);
    close_missing(incoming, list_is_whole);
    model->allocations = incoming->window;
    model->allocations_watched = true;
}
