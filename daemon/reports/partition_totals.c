#include "daemon/reports/partition_totals.h"

#include <string.h>

/* Longer than a queue waits for its owner to be confirmed. */
#define GAP_SECONDS 15

static void tally(struct wg_tally *tally, double amount, double seconds)
{
    if (isnan(amount)) {
        tally->gap_seconds += seconds;
        tally->longest_gap_seconds = fmax(tally->longest_gap_seconds, tally->gap_seconds);
    } else {
        tally->sum += amount;
        tally->seen_seconds += seconds;
        tally->gap_seconds = 0;
    }
}

static double sum_of(const struct wg_tally *tally)
{
    return tally->seen_seconds == 0 && tally->longest_gap_seconds > 0 ? NAN : tally->sum;
}

static bool has_gap(const struct wg_tally *tally)
{
    return tally->seen_seconds > 0 && tally->longest_gap_seconds > GAP_SECONDS;
}

void wg_totals_begin(struct wg_partition_totals *totals, const struct wg_partition *partition)
{
    *totals = (struct wg_partition_totals){
        .partition = partition,
        .pair_serial = UINT64_MAX,
        .vram_peak_bytes = NAN,
        .queues_peak = NAN,
        .wave_capacity = NAN,
    };
}

/* Returns its new time without work, which the model judges with or without an allocation. */
static double take_growth(struct wg_partition_totals *totals,
                          const struct wg_partition_workload *pair, bool pair_is_new,
                          double ret[WG_USAGE_COUNTERS])
{
    bool counts = pair->serial == totals->pair_serial || pair_is_new;

    if (pair->serial != totals->pair_serial) {
        memset(totals->counted, 0, sizeof(totals->counted));
        totals->rested_seconds = 0;
        totals->pair_serial = pair->serial;
    }
    for (size_t i = 0; i < WG_USAGE_COUNTERS; i++) {
        ret[i] = counts ? pair->counters[i].total - totals->counted[i] : 0;
        totals->counted[i] = pair->counters[i].total;
    }

    double rested = counts ? pair->rest.total_seconds - totals->rested_seconds : 0;
    totals->rested_seconds = pair->rest.total_seconds;
    return rested;
}

static double unless_absent(double served, double amount)
{
    return isnan(served) ? NAN : amount;
}

static void follow_processes(struct wg_partition_totals *totals,
                             const struct wg_partition_workload *pair, const struct wg_step *step)
{
    const struct wg_partition *partition = pair->partition;
    const struct wg_usage *usage = &pair->usage;
    double seconds = step->live_seconds;

    totals->live_seconds += seconds;
    totals->vram_peak_bytes = fmax(totals->vram_peak_bytes, usage->vram_bytes);
    totals->queues_peak = fmax(totals->queues_peak, usage->queues[WG_QUEUE_COMPUTE]);
    totals->wave_capacity = fmax(totals->wave_capacity, partition->wave_capacity);
    totals->had_too_many_queues |= partition->oversubscribed[WG_OVER_QUEUES] == 1;
    totals->seen_evicted_seconds += usage->evicted == 1 ? seconds / fmax(pair->processes, 1) : 0;

    tally(&totals->waves, unless_absent(usage->wave_seconds, 0), seconds);
    tally(&totals->evicted, unless_absent(usage->evicted_seconds, 0), seconds);
    tally(&totals->oversubscribed, step->meters->oversubscribed[partition->record.partition].growth,
          seconds);

    /* A GPU that sleeps is not read. */
    if (partition->gpu->state == WG_GPU_SUSPENDED)
        return;
    tally(&totals->throttled, step->meters->throttled_seconds, seconds);
    tally(&totals->stalled, usage->evicted == 1 ? 0 : unless_absent(usage->no_progress_seconds, 0),
          seconds);
}

void wg_totals_follow(struct wg_partition_totals *totals, const struct wg_partition_workload *pair,
                      const struct wg_step *step)
{
    const struct wg_gpu_meters *meters = step->meters;
    double growth[WG_USAGE_COUNTERS];
    double rested = take_growth(totals, pair, step->pair_is_new, growth);
    double if_listed = wg_is_fresh(step->model, &step->model->allocations) ? 0 : NAN;

    totals->waves.sum += growth[WG_USED(wave_seconds)];
    totals->evicted.sum += growth[WG_USED(evicted_seconds)] / fmax(pair->processes, 1);
    totals->allocated.sum += growth[WG_USED(allocated_seconds)];
    totals->idle_allocated.sum += growth[WG_USED(idle_seconds)];
    totals->idle.sum += rested;

    if (pair->members > 0) {
        follow_processes(totals, pair, step);
        tally(&totals->idle, if_listed, step->live_seconds);
    }
    if (pair->is_allocated) {
        tally(&totals->allocated, if_listed, step->seconds);
        tally(&totals->idle_allocated, if_listed, step->seconds);
    }

    /* Each of its partitions gets an equal part, so that they add up to the GPU's. */
    if (wg_partition_workload_is_live(pair) && step->seconds > 0) {
        double seconds = pair->is_allocated ? step->allocated_seconds : step->live_seconds;

        totals->shared |= meters->shared;
        tally(&totals->energy,
              meters->energy.growth / meters->partitions_held * seconds / step->seconds, seconds);
    }
}

void wg_totals_note_stall(struct wg_partition_totals *totals, uint64_t since_ns, uint64_t now_ns)
{
    totals->stalled.sum += wg_seconds(now_ns - WG_MAX(since_ns, totals->stalled_until_ns));
    totals->stalled_until_ns = now_ns;
}

static double present_seconds(const struct wg_partition_totals *totals)
{
    return fmax(totals->live_seconds, totals->allocated.sum);
}

static bool was_seen(const struct wg_partition_totals *totals)
{
    return totals->live_ns != 0 || totals->allocated.sum > 0 || totals->allocated.seen_seconds > 0;
}

bool wg_totals_has_gap(const struct wg_partition_totals *totals)
{
    return !was_seen(totals) || has_gap(&totals->allocated) || has_gap(&totals->waves) ||
           has_gap(&totals->evicted) || has_gap(&totals->oversubscribed) ||
           has_gap(&totals->throttled) || has_gap(&totals->stalled);
}

/* The time without a process has no waves. The rest is judged by the part that was sampled. */
static double mean_occupancy(const struct wg_partition_totals *totals)
{
    if (totals->live_seconds == 0)
        return 0;
    if (totals->waves.seen_seconds == 0)
        return NAN;

    double ratio = totals->waves.sum / totals->waves.seen_seconds / totals->wave_capacity *
                   totals->live_seconds / present_seconds(totals);
    return ratio > 1 ? 1 : ratio;
}

/* Counters are read at their own pace, and so may reach a little beyond the stay. */
static double at_most(double value, double limit)
{
    return value > limit ? limit : value;
}

void wg_totals_sum_up(const struct wg_partition_totals *totals, bool has_allocation,
                      struct wg_report_partition *ret)
{
    double live = totals->live_seconds, evicted = sum_of(&totals->evicted);

    if (totals->seen_evicted_seconds > 0)
        evicted = fmax(evicted, totals->seen_evicted_seconds);
    *ret = (struct wg_report_partition){
        totals->partition->gpu->record.gpu,
        totals->partition->record.partition,
        {
            [WG_FIGURE_ALLOCATED] = has_allocation ? sum_of(&totals->allocated) : live,
            [WG_FIGURE_IDLE] = has_allocation ? sum_of(&totals->idle_allocated)
                                              : at_most(sum_of(&totals->idle), live),
            [WG_FIGURE_OCCUPANCY] = mean_occupancy(totals),
            [WG_FIGURE_VRAM_PEAK] = live > 0 ? totals->vram_peak_bytes : 0,
            [WG_FIGURE_QUEUES_PEAK] = live > 0 ? totals->queues_peak : 0,
            [WG_FIGURE_ENERGY] =
                totals->shared || has_gap(&totals->energy) ? NAN : sum_of(&totals->energy),
            [WG_FIGURE_OVERSUBSCRIBED] = at_most(sum_of(&totals->oversubscribed), live),
            [WG_FIGURE_EVICTED] = at_most(evicted, live),
            [WG_FIGURE_STALLED] = at_most(sum_of(&totals->stalled), live),
            [WG_FIGURE_THROTTLED] = at_most(sum_of(&totals->throttled), live),
        },
    };

    /* It came and went between two polls. */
    for (size_t i = 0; !was_seen(totals) && i < WG_FIGURE_COUNT; i++)
        ret->figures[i] = NAN;
}
