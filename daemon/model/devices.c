/* Keeps the list of GPUs and their partitions, and works out the state of each. */
#include "daemon/model/internal.h"

#include <string.h>

static int compare_address(const void *pci, const void *gpu)
{
    return strcmp(pci, ((const struct wg_gpu *)gpu)->record.pci);
}

static struct wg_gpu *add_gpu(struct wg_model *model, const struct wg_record_gpu *record)
{
    size_t index;

    if (wg_list_find(&model->gpus_by_address, record->pci, compare_address, &index))
        return NULL;

    struct wg_gpu *gpu = wg_list_insert_new(&model->gpus_by_address, index, sizeof(*gpu));
    if (!gpu)
        return NULL;

    gpu->record = *record;
    for (size_t i = 0; i < WG_EVENT_KIND_COUNT; i++)
        gpu->last_event_seconds[i] = NAN;
    wg_collector_states_init(gpu->collector_states, gpu, model->now_ns);
    return model->gpus[record->gpu] = gpu;
}

/* The counters of the partition and of its processes stay, because it may come back. */
static void close_partition(struct wg_model *model, struct wg_partition *partition)
{
    WG_EACH(struct wg_partition_process *, process, &partition->process_list)
        wg_partition_process_lose(model, process);
    wg_samples_release(&partition->queue_waves);
    wg_samples_release(&partition->slots);
    wg_samples_release(&partition->sdma_slots);
    wg_samples_release(&partition->doorbells);
    partition->scan = partition->runlist = partition->waves = (struct wg_window){ 0 };
    wg_oversubscription_follow(model, partition, model->now_ns);
    partition->exists = partition->counts_packets = false;

    /* The next partition of this number may be an eighth of this one. */
    memset(&partition->history, 0, sizeof(partition->history));
}

static void end_incarnation(struct wg_model *model, struct wg_gpu *gpu)
{
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++)
        if (gpu->partitions[i])
            close_partition(model, gpu->partitions[i]);

    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++) {
        struct wg_collector_state *state = &gpu->collector_states[i];

        state->reporting = state->has_read = state->failing = false;
        state->window = (struct wg_window){ 0 };
    }
    gpu->identity.compute_partition[0] = gpu->identity.memory_partition[0] = '\0';
    gpu->entity.version++;
    gpu->resetting_until_ns = 0;
    wg_readings_may_start_anew(&gpu->readings);
}

/* Returns whether our driver has the GPU. */
static bool take_gpu(struct wg_model *model, const struct wg_record_gpu *record)
{
    struct wg_gpu *gpu = model->gpus[record->gpu];

    if (!gpu)
        gpu = add_gpu(model, record);
    if (!gpu || strcmp(gpu->record.pci, record->pci) != 0)
        return false;

    /* What becomes of a GPU that was given away is its new owner's concern. */
    if (gpu->binding != WG_BINDING_OTHER || record->binding != WG_BINDING_GONE)
        gpu->binding = record->binding;
    if (record->binding != WG_BINDING_OURS)
        return false;

    if (!gpu->present && model->gpus_listed)
        gpu->bound_ns = model->now_ns;
    if (gpu->record.incarnation != record->incarnation)
        end_incarnation(model, gpu);
    gpu->entity.version += gpu->record.index != record->index ||
                           strcmp(gpu->record.architecture, record->architecture) != 0;
    gpu->record = *record;
    gpu->present = gpu->was_bound = true;
    return true;
}

static void take_partition(struct wg_gpu *gpu, const struct wg_record_partition *record)
{
    struct wg_partition *partition = gpu->partitions[record->partition];

    if (!partition) {
        partition = gpu->partitions[record->partition] = calloc(1, sizeof(*partition));
        if (!partition)
            return;
        partition->gpu = gpu;
    }

    partition->entity.version += memcmp(&partition->record, record, sizeof(*record)) != 0;
    partition->record = *record;
    partition->exists = true;
}

static void end_absence_if_given_away(struct wg_model *model, const struct wg_gpu *gpu,
                                      uint64_t at_ns)
{
    const struct wg_event *absence = wg_event_find(&model->events, gpu->lifecycle.absence_event);

    if (gpu->binding != WG_BINDING_OTHER || !absence || !absence->ongoing)
        return;
    wg_event_describe(&model->events, gpu->lifecycle.absence_event,
                      "it was given to another driver");
    wg_event_end(&model->events, gpu->lifecycle.absence_event, at_ns);
}

void wg_apply_topology(struct wg_incoming_run *incoming)
{
    struct wg_model *model = incoming->model;
    bool found[WG_MAX_GPUS] = { false }, has_node[WG_MAX_GPUS] = { false };
    struct wg_record record;

    model->incarnation = incoming->reader.header.incarnation;
    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_GPU && take_gpu(model, &record.gpu))
            found[record.gpu.gpu] = true;
        if (record.type == WG_RECORD_PARTITION && found[record.partition.gpu]) {
            take_partition(model->gpus[record.partition.gpu], &record.partition);
            has_node[record.partition.gpu] = true;
        }
    }

    for (uint8_t gpu_index = 0; gpu_index < WG_MAX_GPUS; gpu_index++) {
        struct wg_gpu *gpu = model->gpus[gpu_index];

        /* A GPU without KFD still has clients, and they need a place. */
        if (found[gpu_index] && !has_node[gpu_index])
            take_partition(gpu, &(struct wg_record_partition){ .gpu = gpu_index, .isolated = -1 });
        if (!found[gpu_index] && gpu && gpu->present) {
            end_incarnation(model, gpu);
            gpu->present = false;
        }
        if (gpu) {
            wg_gpu_follow_topology(model, gpu, incoming->window.end_ns);
            end_absence_if_given_away(model, gpu, incoming->window.end_ns);
        }
    }
    model->gpus_listed |= !incoming->state->failing;
}

static double positive_or_absent(double value, bool known)
{
    return known && value > 0 ? value : NAN;
}

static bool is_whole_gpu(const struct wg_partition *partition)
{
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++) {
        const struct wg_partition *other = partition->gpu->partitions[i];

        if (other && other != partition && other->exists)
            return false;
    }
    return true;
}

static double held_by_processes(const struct wg_model *model, const struct wg_partition *partition)
{
    double bytes = wg_is_fresh(model, &partition->scan) ? 0 : NAN;

    WG_EACH(const struct wg_partition_process *, process, &partition->process_list)
        if (process->partition_workload)
            bytes += process->usage[WG_USAGE_VRAM_BYTES];
    return bytes;
}

/* The driver tells the use of VRAM only for a whole GPU. It does give each partition a share,
 * against which it counts what the processes allocate there. */
static void settle_memory(const struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_gpu *gpu = partition->gpu;
    double gpu_bytes = wg_reading_value(gpu, WG_READING_MEMORY_SIZE, "vram");
    double gpu_used_bytes = wg_reading_value(gpu, WG_READING_MEMORY_USED, "vram");

    /* An MI300A has no pool of its own, and so only its share even while it is whole. */
    const struct wg_collector_state *pools = &gpu->collector_states[WG_COLLECTOR_MEMORY];
    bool has_no_pool =
        pools->current && !pools->failing && isnan(gpu_bytes) && isnan(gpu_used_bytes);

    partition->memory_size_bytes = partition->memory_used_bytes = NAN;
    if (is_whole_gpu(partition) && !has_no_pool) {
        partition->memory_size_bytes = gpu_bytes;
        partition->memory_used_bytes = gpu_used_bytes;
    } else if (!isnan(partition->info) && partition->record.memory_bytes > 0) {
        partition->memory_size_bytes = (double)partition->record.memory_bytes;
        partition->memory_used_bytes = held_by_processes(model, partition);
    }
}

static void settle_partition(struct wg_model *model, struct wg_partition *partition)
{
    const struct wg_record_partition *record = &partition->record;
    bool known = !isnan(model->gpu_count) && record->gpu_id != 0;
    bool counted = wg_is_fresh(model, &partition->scan) && !partition->queues_unknown;
    const struct wg_collector_state *waves = &partition->gpu->collector_states[WG_COLLECTOR_WAVES];
    bool sampled = wg_is_fresh(model, &partition->waves) && waves->current;

    partition->info = positive_or_absent(1, known);
    partition->compute_units = positive_or_absent(record->compute_units, known);
    partition->wave_capacity =
        positive_or_absent((double)record->compute_units * record->waves_per_unit, known);
    partition->vmid_slots = positive_or_absent(record->vmid_slots, known);
    partition->processes = counted ? (double)partition->context_count : NAN;

    for (size_t i = 0; i < WG_QUEUE_TYPE_COUNT; i++) {
        partition->queue_slots[i] = positive_or_absent(record->queue_slots[i], known);
        partition->queues[i] =
            counted && wg_partition_offers(partition, i) ? (double)partition->queue_counts[i] : NAN;
    }

    partition->wave_resolution = positive_or_absent(partition->resolution, sampled);
    partition->waves_in_flight = sampled ? partition->unowned_waves : NAN;
    wg_oversubscription_settle(model, partition);
    wg_slots_settle(model, partition);
    wg_sdma_slots_settle(model, partition);
    wg_partition_processes_settle(model, partition);
    settle_memory(model, partition);

    bool integrates = !isnan(partition->waves_in_flight) ||
                      wg_collector_skips(model, partition, WG_COLLECTOR_WAVES);
    partition->wave_seconds = wg_counter_value(&partition->counters.waves, integrates);
    partition->wave_sampled_seconds = wg_counter_value(&partition->counters.sampled, integrates);
    partition->evicted_seconds =
        wg_counter_value(&partition->counters.evicted,
                         wg_is_fresh(model, &partition->scan) && !partition->eviction_unknown);
    wg_serve(model, WG_ENTITY_PARTITION, partition);
}

static enum wg_gpu_state state_of(const struct wg_model *model, const struct wg_gpu *gpu)
{
    if (!gpu->present || wg_has_logged(&gpu->log, WG_LOGGED_LOST))
        return WG_GPU_LOST;
    if (gpu->stuck || wg_gpu_is_dead(gpu))
        return WG_GPU_UNRESPONSIVE;
    if (gpu->record.suspended)
        return WG_GPU_SUSPENDED;
    return model->now_ns < gpu->resetting_until_ns ? WG_GPU_RESETTING : WG_GPU_ACTIVE;
}

void wg_gpu_settle(struct wg_model *model, struct wg_gpu *gpu)
{
    enum wg_gpu_state state = state_of(model, gpu);
    bool is_given_away = !gpu->present && gpu->binding == WG_BINDING_OTHER;

    wg_gpu_follow_probe(model, gpu);
    gpu->info = gpu->state = gpu->up = NAN;
    if (!isnan(model->gpu_count) && !is_given_away) {
        model->gpu_count += gpu->present;
        model->gpus_present += state != WG_GPU_LOST;
        gpu->info = 1;
        gpu->state = state;
        gpu->up = state == WG_GPU_ACTIVE || state == WG_GPU_SUSPENDED;
    }

    wg_collector_states_check_time(model, gpu->collector_states);
    if (!is_given_away)
        wg_serve(model, WG_ENTITY_GPU, gpu);
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++) {
        struct wg_partition *partition = gpu->partitions[i];

        if (!partition)
            continue;
        if (partition->exists)
            settle_partition(model, partition);
        wg_partition_processes_forget_dead(model, partition);
        wg_clients_forget_old(model, partition);
    }
}

void wg_gpu_free(void *item)
{
    struct wg_gpu *gpu = item;

    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++) {
        struct wg_partition *partition = gpu->partitions[i];

        if (!partition)
            continue;
        wg_list_free(&partition->process_list, wg_partition_process_free);
        wg_list_free(&partition->clients, free);
        wg_samples_release(&partition->queue_waves);
        wg_samples_release(&partition->slots);
        wg_samples_release(&partition->sdma_slots);
        wg_samples_release(&partition->doorbells);
        free(partition);
    }
    wg_readings_release(&gpu->readings);
    wg_collector_states_release(gpu->collector_states);
    free(gpu);
}
