/* What is served of a process on a partition. */
#include "daemon/model/process_usage.h"

#include "daemon/model/clients.h"
#include "daemon/model/partition_processes.h"
#include "daemon/model/readings.h"
#include "daemon/model/slots.h"
#include "daemon/model/users.h"
#include "daemon/model/workloads.h"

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
    if (process->listed)
        wg_serve(model, WG_ENTITY_PARTITION_PROCESS, process);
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
            wg_partition_process_forget(model, WG_STEAL(partition->process_list.items[i]));
            removed = true;
        }
    }
    if (removed)
        wg_list_compact(&partition->process_list);
    wg_clients_forget_old(model, partition);
}
