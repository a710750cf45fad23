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

static int compare_pid(const void *pid, const void *tenancy)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct wg_tenancy *)tenancy)->pid);
}

struct wg_tenancy *wg_tenancy_find(const struct wg_partition *partition, uint32_t pid)
{
    struct wg_tenancy *tenancy = wg_list_find(&partition->tenancies, &pid, compare_pid, NULL);

    return tenancy && tenancy->share ? tenancy : NULL;
}

bool wg_tenancy_has_queue(const struct wg_tenancy *tenancy)
{
    const uint16_t *queues = tenancy->kfd.queues;

    return queues[WG_QUEUE_COMPUTE] || queues[WG_QUEUE_SDMA] || queues[WG_QUEUE_SDMA_XGMI];
}

/* What cannot be read of a process keeps it listed, but does not put it on the list. */
bool wg_tenancy_holds_kfd(const struct wg_tenancy *tenancy)
{
    const struct wg_record_tenancy *kfd = &tenancy->kfd;

    if (wg_tenancy_has_queue(tenancy) || (kfd->vram_bytes > 0 && kfd->vram_bytes != WG_UNKNOWN))
        return true;
    return tenancy->share && (kfd->queues_unknown || kfd->vram_bytes == WG_UNKNOWN);
}

static void leave_share(struct wg_model *model, struct wg_tenancy *tenancy)
{
    if (tenancy->share) {
        tenancy->share->members--;
        tenancy->share->occupied_ns = model->now_ns;
    }
    tenancy->share = NULL;
}

void wg_tenancy_join(struct wg_model *model, struct wg_tenancy *tenancy)
{
    if (tenancy->share && tenancy->share->workload == tenancy->workload)
        return;

    struct wg_share *share = wg_share_get(model, tenancy->partition, tenancy->workload);
    leave_share(model, tenancy);
    tenancy->share = share;
    if (share)
        share->members++;
}

void wg_tenancy_leave(struct wg_model *model, struct wg_tenancy *tenancy)
{
    leave_share(model, tenancy);
    model->tenancies_with_series -= tenancy->has_series;
    tenancy->has_series = tenancy->listed = tenancy->entity.prepared = false;
    free(WG_STEAL(tenancy->entity.text));
}

void wg_tenancy_free(void *tenancy)
{
    free(((struct wg_tenancy *)tenancy)->progress);
    wg_entity_free(tenancy);
}

static void forget(struct wg_model *model, struct wg_tenancy *tenancy)
{
    wg_tenancy_leave(model, tenancy);
    tenancy->workload->references--;
    wg_tenancy_free(tenancy);
}

void wg_tenancies_clear(struct wg_model *model, struct wg_partition *partition)
{
    for (size_t i = 0; i < partition->tenancies.count; i++)
        forget(model, partition->tenancies.items[i]);
    wg_list_free(&partition->tenancies, NULL);
}

void wg_tenancy_set_pasid(struct wg_tenancy *tenancy, uint32_t pasid)
{
    if (pasid != 0 && pasid != tenancy->pasid) {
        tenancy->pasid = pasid;
        tenancy->entity.prepared = false;
    }
}

static void take_identity(struct wg_tenancy *tenancy, const struct wg_record_process *process,
                          struct wg_workload *workload)
{
    tenancy->entity.prepared &= tenancy->workload == workload && tenancy->uid == process->uid &&
                                strcmp(tenancy->comm, process->comm) == 0;
    if (tenancy->workload)
        tenancy->workload->references--;
    workload->references++;
    tenancy->workload = workload;
    tenancy->uid = process->uid;
    memcpy(tenancy->comm, process->comm, sizeof(tenancy->comm));
}

static struct wg_workload *workload_of(struct wg_model *model, const struct wg_tenancy *tenancy,
                                       const struct wg_record_process *process)
{
    const char *names[3];

    wg_strings_unpack(process->workload, sizeof(process->workload), names, WG_ARRAY_LEN(names));
    if (tenancy && tenancy->workload->kind == process->workload_kind &&
        strcmp(tenancy->workload->id, names[0]) == 0 &&
        (tenancy->workload->pod_name[0] || !names[2][0]))
        return tenancy->workload;
    return wg_workload_get(model, process->workload_kind, names[0], names[1], names[2]);
}

struct wg_tenancy *wg_tenancy_get(struct wg_model *model, struct wg_partition *partition,
                                  const struct wg_record_process *process, bool from_kfd)
{
    struct wg_list *list = &partition->tenancies;
    size_t index;
    struct wg_tenancy *tenancy = wg_list_find(list, &process->pid, compare_pid, &index);

    if (tenancy && tenancy->start_ticks != 0 && process->start_ticks != 0 &&
        tenancy->start_ticks != process->start_ticks) {
        /* A slow thread may still speak of the pid's last owner. */
        if (process->start_ticks < tenancy->start_ticks)
            return NULL;

        /* Its queues count in the partition's totals until the next scan of KFD ends it. */
        if (!from_kfd && tenancy->in_kfd && wg_is_fresh(model, &partition->scan))
            return NULL;
        forget(model, WG_STEAL(tenancy));
        list->items[index] = NULL;
        wg_list_compact(list);
    }

    struct wg_workload *workload = workload_of(model, tenancy, process);
    if (!workload)
        return NULL;

    if (!tenancy) {
        tenancy = wg_list_insert_new(list, index, sizeof(*tenancy));
        if (!tenancy)
            return NULL;
        tenancy->partition = partition;
        tenancy->pid = process->pid;
        tenancy->usage = wg_no_usage;
        tenancy->joined_backlog_packets = NAN;
    }

    /* Two collectors read these at different times, and must not take turns at changing them. */
    if (!tenancy->workload || !tenancy->in_kfd || from_kfd)
        take_identity(tenancy, process, workload);
    tenancy->start_ticks = WG_MAX(tenancy->start_ticks, process->start_ticks);
    tenancy->mentioned_ns = model->now_ns;
    return tenancy;
}

static double tally_value(const struct wg_tally *tally)
{
    return tally->known ? tally->total : NAN;
}

/* KFD and fdinfo report the same memory, so it is the larger and not the sum. */
static double vram_of(const struct wg_tenancy *tenancy, bool in_kfd, bool is_client)
{
    double client_bytes = tenancy->owns_device ? wg_reading_value(tenancy->partition->gpu,
                                                                  WG_READING_MEMORY_USED, "vram")
                                               : tenancy->client_vram_bytes;

    if (!in_kfd)
        return client_bytes;
    if (tenancy->kfd.vram_bytes == WG_UNKNOWN)
        return NAN;
    return fmax((double)tenancy->kfd.vram_bytes, is_client ? client_bytes : 0);
}

static double evicted_of(const struct wg_model *model, const struct wg_tenancy *tenancy)
{
    const struct wg_window *runlist = &tenancy->partition->runlist;

    if (!wg_is_fresh(model, runlist))
        return NAN;
    if (!wg_tenancy_has_queue(tenancy))
        return 0;
    if (tenancy->runlist_ns != runlist->start_ns ||
        tenancy->kfd.queues_changed_ns > runlist->start_ns)
        return NAN;
    return tenancy->evicted;
}

/* Returns whether its waves could not be read. */
static bool settle_scheduling(const struct wg_model *model, struct wg_tenancy *tenancy)
{
    const struct wg_partition *partition = tenancy->partition;
    struct wg_usage *usage = &tenancy->usage;
    bool known = wg_is_fresh(model, &partition->scan) && !tenancy->kfd.queues_unknown;
    bool computes = tenancy->kfd.queues[WG_QUEUE_COMPUTE] > 0;
    bool sampled = tenancy->wave_sample == partition->wave_samples;

    for (size_t i = 0; i < WG_QUEUE_TYPE_COUNT; i++) {
        bool offered = i == WG_QUEUE_COMPUTE || partition->record.queue_slots[i] > 0 ||
                       partition->queue_counts[i] > 0;

        usage->queues[i] = known && offered ? (double)tenancy->kfd.queues[i] : NAN;
    }
    usage->evicted = known ? evicted_of(model, tenancy) : NAN;

    usage->backlog_packets = usage->no_progress_seconds = usage->waves_in_flight = NAN;
    if (known && !isnan(partition->slots_occupied) &&
        (!computes || wg_is_fresh(model, &partition->slots.confirmed.window))) {
        usage->backlog_packets = computes ? tenancy->joined_backlog_packets : 0;
        if (!isnan(usage->backlog_packets))
            usage->no_progress_seconds = computes ? wg_tenancy_no_progress(tenancy) : 0;
    }

    if (!known || isnan(partition->wave_resolution))
        return false;
    usage->waves_in_flight = !computes ? 0 : sampled ? tenancy->sampled_waves : NAN;
    return computes && sampled && isnan(tenancy->sampled_waves);
}

static void settle_tenancy(struct wg_model *model, struct wg_tenancy *tenancy, bool is_client)
{
    struct wg_partition *partition = tenancy->partition;
    struct wg_usage *usage = &tenancy->usage;
    bool in_kfd = tenancy->in_kfd && wg_is_fresh(model, &partition->scan);

    tenancy->listed = in_kfd || is_client;
    if (!tenancy->listed)
        return;

    bool waves_failed = settle_scheduling(model, tenancy);
    usage->vram_bytes = vram_of(tenancy, in_kfd, is_client);
    usage->evicted_seconds = tally_value(&tenancy->evicted_ms);
    usage->page_faults = tally_value(&tenancy->page_faults);
    usage->sdma_seconds = tally_value(&tenancy->sdma_us);
    tenancy->info = 1;
    wg_user_update(model, tenancy->uid, &tenancy->user, &tenancy->entity);

    wg_share_add(tenancy->share, tenancy, waves_failed);
    if (waves_failed || !isnan(usage->waves_in_flight))
        partition->waves_in_flight += usage->waves_in_flight;

    tenancy->listed = model->config->enabled[WG_COLLECTOR_PROCESS];
    if (!tenancy->has_series && model->tenancies_with_series < model->config->process_limit) {
        tenancy->has_series = true;
        model->tenancies_with_series++;
    }
    if (tenancy->listed && tenancy->has_series)
        wg_serve(model, WG_ENTITY_TENANCY, tenancy);
    else
        model->omitted_processes++;
}

void wg_tenancies_settle(struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_feed *fdinfo = &model->feeds[WG_COLLECTOR_FDINFO];
    bool removed = false;

    for (size_t i = 0; i < partition->tenancies.count; i++) {
        struct wg_tenancy *tenancy = partition->tenancies.items[i];
        bool is_client = tenancy->client_run == fdinfo->runs && wg_is_fresh(model, &fdinfo->window);

        if (tenancy->share && !is_client && !wg_tenancy_holds_kfd(tenancy))
            wg_tenancy_leave(model, tenancy);

        if (tenancy->share) {
            settle_tenancy(model, tenancy, is_client);
        } else if (!tenancy->in_kfd && model->now_ns > tenancy->mentioned_ns + WG_REMEMBER_NS) {
            forget(model, WG_STEAL(partition->tenancies.items[i]));
            removed = true;
        }
    }
    if (removed)
        wg_list_compact(&partition->tenancies);
    wg_clients_forget_old(model, partition);
}
