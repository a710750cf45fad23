/* Workloads, and their shares of partitions: the sums over their processes. */
#include <string.h>

#include "daemon/model/parts.h"

/* So that a scrape sees the last of a workload's counters, and its next step carries them on. */
#define AFTERLIFE_NS (300 * WG_SECOND)

static int compare_workloads(const void *first, const void *second)
{
    const struct wg_workload *a = first, *b = second;

    return a->kind != b->kind ? WG_ORDER(a->kind, b->kind) : strcmp(a->id, b->id);
}

static int compare_shares(const void *first, const void *second)
{
    const struct wg_share *a = first, *b = second;
    const struct wg_partition *p = a->partition, *q = b->partition;

    if (p->gpu != q->gpu)
        return strcmp(p->gpu->record.pci, q->gpu->record.pci);
    if (p != q)
        return WG_ORDER(p->record.partition, q->record.partition);
    return compare_workloads(a->workload, b->workload);
}

struct wg_workload *wg_workload_get(struct wg_model *model, enum wg_workload_kind kind,
                                    const char *id, const char *pod_namespace, const char *pod_name)
{
    const struct wg_workload key = { .kind = kind, .id = id };
    size_t index;
    struct wg_workload *workload = wg_list_find(&model->workloads, &key, compare_workloads, &index);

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
        workload->entity.prepared = false;
    }
    return workload;
}

struct wg_share *wg_share_get(struct wg_model *model, struct wg_partition *partition,
                              struct wg_workload *workload)
{
    struct wg_share key = { .partition = partition, .workload = workload };
    size_t index;
    struct wg_share *share = wg_list_find(&model->shares, &key, compare_shares, &index);

    if (!share && model->shares_with_series >= model->config->workload_limit) {
        key.workload = wg_workload_get(model, WG_WORKLOAD_OTHER, "", "", "");
        if (!key.workload)
            return NULL;
        share = wg_list_find(&model->shares, &key, compare_shares, &index);
    }
    if (share)
        return share;

    share = wg_list_insert_new(&model->shares, index, sizeof(*share));
    if (share) {
        *share = key;
        share->usage = wg_no_usage;
        share->occupied_ns = model->now_ns;
        share->workload->references++;
        model->shares_with_series += share->workload->kind != WG_WORKLOAD_OTHER;
    }
    return share;
}

void wg_shares_begin(struct wg_model *model)
{
    for (size_t i = 0; i < model->shares.count; i++) {
        struct wg_share *share = model->shares.items[i];

        memcpy(&share->usage, &wg_no_usage, offsetof(struct wg_usage, wave_seconds));
        share->processes = 0;
        share->waves_failed = share->evicted_unknown = share->progress_unknown = false;
    }
}

void wg_share_add(struct wg_share *share, const struct wg_tenancy *tenancy, bool waves_failed)
{
    const struct wg_usage *part = &tenancy->usage;
    struct wg_usage *sum = &share->usage;
    struct wg_workload *workload = share->workload;

    /* One unknown part makes these unknown. */
    if (share->processes++ == 0) {
        sum->vram_bytes = sum->backlog_packets = 0;
        memset(sum->queues, 0, sizeof(sum->queues));
    }
    sum->vram_bytes += part->vram_bytes;
    sum->backlog_packets += part->backlog_packets;
    for (size_t i = 0; i < WG_QUEUE_TYPE_COUNT; i++)
        sum->queues[i] += part->queues[i];

    /* A process that has come since the latest sample is no part of it. */
    if (!isnan(part->waves_in_flight))
        wg_count(&sum->waves_in_flight, part->waves_in_flight);
    share->waves_failed |= waves_failed;

    sum->evicted = fmax(sum->evicted, part->evicted);
    share->evicted_unknown |= isnan(part->evicted);
    sum->no_progress_seconds = fmax(sum->no_progress_seconds, part->no_progress_seconds);
    share->progress_unknown |= isnan(part->no_progress_seconds);

    /* A job's launcher may be root's, but the job is its user's. */
    bool has_one_user =
        workload->kind != WG_WORKLOAD_UNKNOWN && workload->kind != WG_WORKLOAD_OTHER;
    if (has_one_user && (workload->uid == WG_NO_UID || workload->uid == 0) &&
        tenancy->uid != WG_NO_UID && tenancy->uid != workload->uid) {
        workload->uid = tenancy->uid;
        workload->entity.prepared = false;
    }
}

static void settle_share(struct wg_model *model, struct wg_share *share)
{
    struct wg_usage *usage = &share->usage;

    /* A maximum of 0 says nothing while a part is unknown. */
    if (share->evicted_unknown && usage->evicted == 0)
        usage->evicted = NAN;
    if (share->progress_unknown && usage->no_progress_seconds == 0)
        usage->no_progress_seconds = NAN;
    if (share->waves_failed)
        usage->waves_in_flight = NAN;
    if (share->processes < (double)share->members)
        share->processes = NAN;

    share->workload->has_share = true;
    if (model->config->enabled[WG_COLLECTOR_PROCESS])
        wg_serve(model, WG_ENTITY_SHARE, share);
}

static void settle_workloads(struct wg_model *model)
{
    for (size_t i = 0; i < model->workloads.count; i++) {
        struct wg_workload *workload = model->workloads.items[i];

        if (workload->references == 0) {
            wg_entity_free(WG_STEAL(model->workloads.items[i]));
            continue;
        }

        wg_user_update(model, workload->uid, &workload->user, &workload->entity);
        workload->info = 1;
        if (workload->has_share && model->config->enabled[WG_COLLECTOR_PROCESS])
            wg_serve(model, WG_ENTITY_WORKLOAD, workload);
        workload->has_share = false;
    }
    wg_list_compact(&model->workloads);
}

void wg_shares_settle(struct wg_model *model)
{
    for (size_t i = 0; i < model->shares.count; i++) {
        struct wg_share *share = model->shares.items[i];

        if (share->members > 0)
            share->occupied_ns = model->now_ns;

        if (model->now_ns <= share->occupied_ns + AFTERLIFE_NS) {
            settle_share(model, share);
        } else {
            share->workload->references--;
            model->shares_with_series -= share->workload->kind != WG_WORKLOAD_OTHER;
            wg_entity_free(WG_STEAL(model->shares.items[i]));
        }
    }
    wg_list_compact(&model->shares);
    settle_workloads(model);
}
