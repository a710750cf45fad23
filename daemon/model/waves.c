/* Waves in flight, and their integral. Two samples share the time between them equally. If the
 * later one had it all, those that jitter made late would weigh more, and a job in step with the
 * period would be misjudged. */
#include "daemon/model/internal.h"

static void begin_sample(struct wg_partition *partition)
{
    partition->wave_samples++;
    partition->unowned_waves = 0;
}

static void add_waves(struct wg_partition_process *process, double waves)
{
    if (process->wave_sample != process->partition->wave_samples)
        process->sampled_waves = 0;
    process->wave_sample = process->partition->wave_samples;
    process->sampled_waves += waves;
}

static void integrate(struct wg_partition *partition, const struct wg_window *read)
{
    uint64_t covered_ns = wg_covered_ns(&partition->waves, read->end_ns);
    double seconds = wg_seconds(covered_ns), total = partition->unowned_waves,
           earlier_total = total;

    WG_EACH(struct wg_partition_process *, process, &partition->process_list) {
        bool sampled = process->wave_sample == partition->wave_samples;

        if (!process->partition_workload || (!sampled && process->kfd.queues[WG_QUEUE_COMPUTE] > 0))
            continue;

        double waves = sampled ? process->sampled_waves : 0;
        double earlier =
            process->integrated_ns == partition->waves.end_ns ? process->integrated_waves : waves;
        total += waves;
        earlier_total += earlier;
        if (isnan(waves))
            continue;

        wg_usage_add(process, WG_USAGE_WAVE_SECONDS, (earlier + waves) / 2 * seconds, read->end_ns);
        process->integrated_waves = waves;
        process->integrated_ns = read->end_ns;
    }

    partition->waves = *read;
    if (isnan(total))
        return;
    wg_counter_add(&partition->counters.waves, (earlier_total + total) / 2 * seconds, read->end_ns);
    wg_counter_add(&partition->counters.sampled, seconds, read->end_ns);

    uint64_t middle_ns = read->end_ns - covered_ns / 2;
    wg_history_add(&partition->history, WG_TRACK_WAVES, read->end_ns - covered_ns, middle_ns,
                   covered_ns > 0 ? earlier_total : total);
    wg_history_add(&partition->history, WG_TRACK_WAVES, middle_ns, read->end_ns, total);
}

/* An idle GPU reports seldom, and the next job must not be credited with the time before it. */
void wg_waves_note_no_queue(struct wg_partition *partition, uint64_t at_ns)
{
    struct wg_window idle = { at_ns, at_ns, partition->waves.expires_ns };

    if (wg_covered_ns(&partition->waves, at_ns) == 0)
        return;
    begin_sample(partition);
    integrate(partition, &idle);
}

/* Waves that were counted by queue belong to nobody until the doorbells are confirmed. */
void wg_join_waves(struct wg_partition *partition, bool is_new)
{
    const struct wg_sample *sample = &partition->queue_waves.confirmed;

    if (sample->window.expires_ns == 0)
        return;

    begin_sample(partition);
    WG_EACH_RECORD(struct wg_record_queue_waves, queue, sample) {
        struct wg_partition_process *owner =
            queue->doorbell != 0
                ? wg_doorbell_page_owner(partition, queue->doorbell, &sample->window)
                : NULL;

        if (owner)
            add_waves(owner, queue->waves);
        else
            partition->unowned_waves += queue->waves;
    }

    WG_EACH(struct wg_partition_process *, process, &partition->process_list)
        if (process->kfd.queues_changed_ns <= sample->window.start_ns &&
            (process->named || partition->unowned_waves == 0))
            add_waves(process, 0);
    if (is_new)
        integrate(partition, &sample->window);
}

/* Returns where the partition's waves by queue go, or NULL if they come by process. */
static struct wg_buffer *begin_partition(const struct wg_incoming_run *incoming,
                                         struct wg_partition *partition,
                                         const struct wg_record_scan *scan)
{
    partition->resolution = scan->wave_resolution;
    if (scan->waves_by_queue)
        return wg_samples_begin(&partition->queue_waves, &incoming->window);

    if (partition->queue_waves.latest.window.expires_ns != 0)
        wg_samples_release(&partition->queue_waves);
    begin_sample(partition);
    return NULL;
}

void wg_apply_waves(struct wg_incoming_run *incoming)
{
    struct wg_partition *partition = NULL;
    struct wg_buffer *by_queue = NULL;
    struct wg_record record;
    unsigned scanned = 0;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_SCAN) {
            partition = wg_incoming_partition(incoming, record.scan.gpu, record.scan.partition);
            by_queue = partition ? begin_partition(incoming, partition, &record.scan) : NULL;
            scanned |= partition ? 1U << record.scan.partition : 0;
        } else if (by_queue && record.type == WG_RECORD_QUEUE_WAVES) {
            wg_buffer_add(by_queue, &record.queue_waves, sizeof(record.queue_waves));
        } else if (partition && !by_queue && record.type == WG_RECORD_WAVES) {
            struct wg_partition_process *process =
                wg_partition_process_find(partition, record.waves.pid);

            if (process)
                add_waves(process,
                          record.waves.waves == WG_UNKNOWN ? NAN : (double)record.waves.waves);
        }
    }

    for (size_t cursor = 0; (partition = wg_next_partition(incoming, &cursor));) {
        if (!(scanned >> partition->record.partition & 1)) {
            partition->waves = (struct wg_window){ 0 };
            wg_samples_release(&partition->queue_waves);
        } else if (partition->queue_waves.latest.window.expires_ns == 0) {
            integrate(partition, &incoming->window);
        }
    }
}
