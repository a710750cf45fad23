/* Works out the values that are served for a process on a partition. */
#include "daemon/model/internal.h"

/* After its queues change, a process's counters wait this long for their owner to be confirmed. */
#define OWNER_PATIENCE_NS (10 * WG_SECOND)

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

/* Returns whether we know which of the partition's slots are the process's. */
static bool are_slots_known(const struct wg_model *model,
                            const struct wg_partition_process *process)
{
    const struct wg_partition *partition = process->partition;

    if (isnan(partition->slots_occupied) || process->kfd.queues_unknown)
        return false;
    return process->kfd.queues[WG_QUEUE_COMPUTE] == 0 ||
           (wg_is_fresh(model, &partition->slots.confirmed.window) &&
            !isnan(process->mapped_backlog_packets));
}

/* Returns whether its waves could not be read. */
static bool settle_scheduling(const struct wg_model *model, struct wg_partition_process *process)
{
    const struct wg_partition *partition = process->partition;
    double *usage = process->usage;
    bool known = wg_is_fresh(model, &partition->scan) && !process->kfd.queues_unknown;
    bool computes = process->kfd.queues[WG_QUEUE_COMPUTE] > 0;
    bool sampled = process->wave_sample == partition->wave_samples;

    for (size_t i = 0; i < WG_QUEUE_TYPE_COUNT; i++)
        usage[WG_USAGE_QUEUES + i] =
            known && wg_partition_offers(partition, i) ? (double)process->kfd.queues[i] : NAN;
    usage[WG_USAGE_EVICTED] = known ? evicted_of(model, process) : NAN;
    usage[WG_USAGE_SDMA_BACKLOG_BYTES] =
        known ? wg_partition_process_sdma_backlog(model, process) : NAN;

    usage[WG_USAGE_BACKLOG_PACKETS] = usage[WG_USAGE_NO_PROGRESS_SECONDS] = NAN;
    usage[WG_USAGE_HAS_BACKLOG] = usage[WG_USAGE_PROGRESS_AGE_SECONDS] = NAN;
    usage[WG_USAGE_COMPUTES] = NAN;
    if (known && !wg_aql_progress_settle(model, process) && are_slots_known(model, process))
        wg_progress_settle(model, process);

    usage[WG_USAGE_WAVES] = NAN;
    if (!known || isnan(partition->wave_resolution))
        return false;
    usage[WG_USAGE_WAVES] = !computes ? 0 : sampled ? process->sampled_waves : NAN;
    return computes && sampled && isnan(process->sampled_waves);
}

static bool awaits_owner(const struct wg_model *model, const struct wg_partition_process *process,
                         enum wg_usage_index used)
{
    return !process->kfd.queues_unknown &&
           model->now_ns <=
               WG_MAX(process->counters[used].read_ns, process->first_seen_ns) + OWNER_PATIENCE_NS;
}

/* Returns whether the counter would move if the process used more. */
static bool is_watched(const struct wg_model *model, const struct wg_partition_process *process,
                       enum wg_usage_index used, bool is_client)
{
    const struct wg_partition *partition = process->partition;
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];
    const struct wg_collector_state *sdma = &partition->gpu->collector_states[WG_COLLECTOR_SDMA];
    const struct wg_counter *counter = &process->counters[used];
    enum wg_usage_rule source = wg_usage_rules[used];
    bool may_compute = process->kfd.queues[WG_QUEUE_COMPUTE] > 0 || process->kfd.queues_unknown;

    if (source == WG_RULE_COUNTED_FROM_CLIENTS)
        return is_client || !counter->known || (fdinfo->current && !fdinfo->failing);
    if (!wg_is_fresh(model, &partition->scan))
        return false;
    if (!process->in_kfd)
        return true;

    if (source == WG_RULE_COUNTED_FROM_WAVES)
        return !may_compute || wg_collector_skips(model, partition, WG_COLLECTOR_WAVES) ||
               !isnan(process->usage[WG_USAGE_WAVES]) ||
               (!isnan(partition->wave_resolution) && awaits_owner(model, process, used));
    if (source == WG_RULE_COUNTED_FROM_SLOTS && process->aql)
        return !may_compute || wg_aql_progress_is_known(model, process) ||
               awaits_owner(model, process, used);
    if (source == WG_RULE_COUNTED_FROM_SLOTS)
        return !may_compute || wg_collector_skips(model, partition, WG_COLLECTOR_HQD) ||
               are_slots_known(model, process) ||
               (!isnan(partition->slots_occupied) && awaits_owner(model, process, used));
    if (source == WG_RULE_COUNTED_FROM_SDMA_SLOTS)
        return !wg_partition_process_copies(process) ||
               wg_collector_skips(model, partition, WG_COLLECTOR_HQD) ||
               !isnan(process->usage[WG_USAGE_SDMA_BACKLOG_BYTES]) ||
               process->usage[WG_USAGE_EVICTED] == 1 ||
               (!isnan(partition->sdma_slots_occupied) && awaits_owner(model, process, used));
    if (source == WG_RULE_COUNTED_FROM_SDMA_TIME)
        return sdma->current && !counter->failed &&
               (counter->read_ns >= sdma->window.start_ns || sdma->skipped ||
                (!sdma->failing && wg_status_of(sdma) != WG_STATUS_UNSAFE));
    return !counter->failed;
}

static void settle_counters(const struct wg_model *model, struct wg_partition_process *process,
                            bool is_client, bool waves_failed)
{
    /* A client with no compute queue has no waves, even if it came after the latest sample. */
    if (process->usage[WG_USAGE_WAVES] == 0 && !process->counters[WG_USAGE_WAVE_SECONDS].known)
        wg_usage_add(process, WG_USAGE_WAVE_SECONDS, 0, model->now_ns);

    for (size_t used = 0; used < WG_USAGE_COUNT; used++) {
        if (!wg_usage_is_counter(used))
            continue;

        bool watched = is_watched(model, process, used, is_client) &&
                       !(used == WG_USAGE_WAVE_SECONDS && waves_failed);

        process->usage[used] = wg_counter_value(&process->counters[used], watched);
        process->partition_workload->incomplete[used] |= !watched;
    }
}

static void settle_process(struct wg_model *model, struct wg_partition_process *process,
                           bool is_client)
{
    struct wg_partition *partition = process->partition;
    double *usage = process->usage;
    bool in_kfd = process->in_kfd && wg_is_fresh(model, &partition->scan);

    bool waves_failed = settle_scheduling(model, process);

    settle_counters(model, process, is_client, waves_failed);
    process->listed = in_kfd || is_client;
    if (!process->listed)
        return;

    usage[WG_USAGE_VRAM_BYTES] = vram_of(process, in_kfd, is_client);
    usage[WG_USAGE_GTT_BYTES] = is_client ? process->client_gtt_bytes : NAN;
    process->info = 1;
    process->task_info = process->step[0] || process->container[0] ? 1 : NAN;
    wg_user_update(model, process->uid, &process->user, &process->entity);

    wg_partition_workload_add(process);
    process->partition_workload->incomplete[WG_USAGE_WAVES] |= waves_failed;
    if (waves_failed || !isnan(usage[WG_USAGE_WAVES]))
        partition->waves_in_flight += usage[WG_USAGE_WAVES];

    process->listed = model->config->enabled[WG_COLLECTOR_PROCESS];
    if (process->listed)
        wg_serve(model, WG_ENTITY_PARTITION_PROCESS, process);
}

void wg_partition_processes_settle(struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_collector_state *fdinfo = &model->collector_states[WG_COLLECTOR_FDINFO];

    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        /* While fdinfo fails, a client stays a member of its workload, but is not served. */
        bool was_client = process->client_run != 0 && process->client_run == model->clients_run;
        bool is_client = was_client && model->clients_run == fdinfo->runs && fdinfo->current;

        if (process->partition_workload && !was_client && !wg_partition_process_holds_kfd(process))
            wg_partition_process_leave(model, process);
        if (process->partition_workload)
            settle_process(model, process, is_client);
    }
}
