#include "daemon/reports/stay.h"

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

void wg_stay_begin(struct wg_stay *stay, const struct wg_partition *partition)
{
    *stay = (struct wg_stay){
        .partition = partition,
        .pair_serial = UINT64_MAX,
        .vram_peak_bytes = NAN,
        .queues_peak = NAN,
        .wave_capacity = NAN,
    };
}

/* Returns its new time without work, which the model judges with or without an allocation. */
static double take_growth(struct wg_stay *stay, const struct wg_partition_workload *pair,
                          bool pair_is_new, double ret[WG_USAGE_COUNTERS])
{
    bool counts = pair->serial == stay->pair_serial || pair_is_new;

    if (pair->serial != stay->pair_serial) {
        memset(stay->counted, 0, sizeof(stay->counted));
        stay->rested_seconds = 0;
        stay->pair_serial = pair->serial;
    }
    for (size_t i = 0; i < WG_USAGE_COUNTERS; i++) {
        ret[i] = counts ? pair->counters[i].total - stay->counted[i] : 0;
        stay->counted[i] = pair->counters[i].total;
    }

    double rested = counts ? pair->rest.total_seconds - stay->rested_seconds : 0;
    stay->rested_seconds = pair->rest.total_seconds;
    return rested;
}

static double unless_absent(double served, double amount)
{
    return isnan(served) ? NAN : amount;
}

static void follow_processes(struct wg_stay *stay, const struct wg_partition_workload *pair,
                             const struct wg_step *step)
{
    const struct wg_partition *partition = pair->partition;
    const struct wg_usage *usage = &pair->usage;
    double seconds = step->live_seconds;

    stay->live_seconds += seconds;
    stay->vram_peak_bytes = fmax(stay->vram_peak_bytes, usage->vram_bytes);
    stay->queues_peak = fmax(stay->queues_peak, usage->queues[WG_QUEUE_COMPUTE]);
    stay->wave_capacity = fmax(stay->wave_capacity, partition->wave_capacity);
    stay->had_too_many_queues |= partition->oversubscribed[WG_OVER_QUEUES] == 1;
    stay->seen_evicted_seconds += usage->evicted == 1 ? seconds / fmax(pair->processes, 1) : 0;

    tally(&stay->waves, unless_absent(usage->wave_seconds, 0), seconds);
    tally(&stay->evicted, unless_absent(usage->evicted_seconds, 0), seconds);
    tally(&stay->oversubscribed, step->meters->oversubscribed[partition->record.partition].growth,
          seconds);

    /* A GPU that sleeps is not read. */
    if (partition->gpu->state == WG_GPU_SUSPENDED)
        return;
    tally(&stay->throttled, step->meters->throttled_seconds, seconds);
    tally(&stay->stalled, usage->evicted == 1 ? 0 : unless_absent(usage->no_progress_seconds, 0),
          seconds);
}

void wg_stay_follow(struct wg_stay *stay, const struct wg_partition_workload *pair,
                    const struct wg_step *step)
{
    const struct wg_gpu_meters *meters = step->meters;
    double growth[WG_USAGE_COUNTERS];
    double rested = take_growth(stay, pair, step->pair_is_new, growth);
    double if_listed = wg_is_fresh(step->model, &step->model->allocations) ? 0 : NAN;

    stay->waves.sum += growth[WG_USED(wave_seconds)];
    stay->evicted.sum += growth[WG_USED(evicted_seconds)] / fmax(pair->processes, 1);
    stay->allocated.sum += growth[WG_USED(allocated_seconds)];
    stay->idle_allocated.sum += growth[WG_USED(idle_seconds)];
    stay->idle.sum += rested;

    if (pair->members > 0) {
        follow_processes(stay, pair, step);
        tally(&stay->idle, if_listed, step->live_seconds);
    }
    if (pair->is_allocated) {
        tally(&stay->allocated, if_listed, step->seconds);
        tally(&stay->idle_allocated, if_listed, step->seconds);
    }

    /* Each of its partitions gets an equal part, so that they add up to the GPU's. */
    if (wg_partition_workload_is_live(pair) && step->seconds > 0) {
        double seconds = pair->is_allocated ? step->allocated_seconds : step->live_seconds;

        stay->shared |= meters->shared;
        tally(&stay->energy,
              meters->energy.growth / meters->partitions_held * seconds / step->seconds, seconds);
    }
}

void wg_stay_note_stall(struct wg_stay *stay, uint64_t since_ns, uint64_t now_ns)
{
    stay->stalled.sum += wg_seconds(now_ns - WG_MAX(since_ns, stay->stalled_until_ns));
    stay->stalled_until_ns = now_ns;
}

static double present_seconds(const struct wg_stay *stay)
{
    return fmax(stay->live_seconds, stay->allocated.sum);
}

static bool was_seen(const struct wg_stay *stay)
{
    return stay->live_ns != 0 || stay->allocated.sum > 0 || stay->allocated.seen_seconds > 0;
}

bool wg_stay_has_gap(const struct wg_stay *stay)
{
    return !was_seen(stay) || has_gap(&stay->allocated) || has_gap(&stay->waves) ||
           has_gap(&stay->evicted) || has_gap(&stay->oversubscribed) || has_gap(&stay->throttled) ||
           has_gap(&stay->stalled);
}

/* The time without a process has no waves. The rest is judged by the part that was sampled. */
static double mean_occupancy(const struct wg_stay *stay)
{
    if (stay->live_seconds == 0)
        return 0;
    if (stay->waves.seen_seconds == 0)
        return NAN;

    double ratio = stay->waves.sum / stay->waves.seen_seconds / stay->wave_capacity *
                   stay->live_seconds / present_seconds(stay);
    return ratio > 1 ? 1 : ratio;
}

/* Counters are read at their own pace, and so may reach a little beyond the stay. */
static double at_most(double value, double limit)
{
    return value > limit ? limit : value;
}

void wg_stay_sum_up(const struct wg_stay *stay, bool has_allocation,
                    struct wg_report_partition *ret)
{
    double live = stay->live_seconds, evicted = sum_of(&stay->evicted);

    if (stay->seen_evicted_seconds > 0)
        evicted = fmax(evicted, stay->seen_evicted_seconds);
    *ret = (struct wg_report_partition){
        stay->partition->gpu->record.gpu,
        stay->partition->record.partition,
        {
            [WG_FIGURE_ALLOCATED] = has_allocation ? sum_of(&stay->allocated) : live,
            [WG_FIGURE_IDLE] =
                has_allocation ? sum_of(&stay->idle_allocated) : at_most(sum_of(&stay->idle), live),
            [WG_FIGURE_OCCUPANCY] = mean_occupancy(stay),
            [WG_FIGURE_VRAM_PEAK] = live > 0 ? stay->vram_peak_bytes : 0,
            [WG_FIGURE_QUEUES_PEAK] = live > 0 ? stay->queues_peak : 0,
            [WG_FIGURE_ENERGY] =
                stay->shared || has_gap(&stay->energy) ? NAN : sum_of(&stay->energy),
            [WG_FIGURE_OVERSUBSCRIBED] = at_most(sum_of(&stay->oversubscribed), live),
            [WG_FIGURE_EVICTED] = at_most(evicted, live),
            [WG_FIGURE_STALLED] = at_most(sum_of(&stay->stalled), live),
            [WG_FIGURE_THROTTLED] = at_most(sum_of(&stay->throttled), live),
        },
    };

    /* It came and went between two polls. */
    for (size_t i = 0; !was_seen(stay) && i < WG_FIGURE_COUNT; i++)
        ret->figures[i] = NAN;
}
