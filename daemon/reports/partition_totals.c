#include "daemon/reports/partition_totals.h"

#include <string.h>

#include "daemon/model/readings.h"

/* This is longer than a queue waits for its owner to be confirmed. */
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

static double unless_unseen(const struct wg_tally *tally, double value)
{
    return tally->seen_seconds == 0 && tally->longest_gap_seconds > 0 ? NAN : value;
}

static double sum_of(const struct wg_tally *tally)
{
    return unless_unseen(tally, tally->sum);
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
        .power_cap_watts = NAN,
        .rank = NAN,
        .host_state = NAN,
    };
}

/* A report is the counters at its end, less those at its start. */
static void take_growth(struct wg_partition_totals *totals, const struct wg_activity *activity,
                        bool pair_is_new)
{
    bool is_same_pair = activity->pair->serial == totals->pair_serial;

    totals->pair_serial = activity->pair->serial;
    for (size_t i = 0; i < WG_VALUE_COUNT; i++) {
        double last = is_same_pair ? totals->counted[i] : 0;

        /* A counter that is absent for a while goes on from where it was. */
        totals->counted[i] = fmax(last, i < WG_USAGE_COUNT ? activity->pair->counters[i].total
                                                           : activity->values[i]);
        if (is_same_pair || pair_is_new)
            totals->growth[i] += totals->counted[i] - last;
    }
    totals->overcounted_idle_seconds = activity->overcounted_seconds[WG_STATE_IDLE];
}

static double unless_absent(double served, double amount)
{
    return isnan(served) ? NAN : amount;
}

static void follow_processes(struct wg_partition_totals *totals, const struct wg_activity *activity,
                             const struct wg_step *step)
{
    const struct wg_partition *partition = activity->partition;
    const double *usage = activity->values;
    double seconds = step->live_seconds;

    totals->live_seconds += seconds;
    totals->rank = activity->rank;
    totals->host_state = activity->host_state;
    totals->vram_peak_bytes = fmax(totals->vram_peak_bytes, usage[WG_USAGE_VRAM_BYTES]);
    totals->queues_peak = fmax(totals->queues_peak, usage[WG_USAGE_QUEUES + WG_QUEUE_COMPUTE]);
    totals->wave_capacity = fmax(totals->wave_capacity, partition->wave_capacity);
    if (activity->state == WG_STATE_STALLED && activity->standing)
        memcpy(totals->stalled_kernel, activity->standing->kernel, WG_KERNEL_NAME_SIZE);
    totals->had_too_many_queues |= partition->oversubscribed[WG_OVER_QUEUES] == 1;
    totals->may_be_evicted =
        isnan(usage[WG_USAGE_EVICTED]) && activity->state != WG_STATE_WORKING &&
        usage[WG_USAGE_QUEUES + WG_QUEUE_COMPUTE] != 0 && isnan(usage[WG_USAGE_HAS_BACKLOG]);

    tally(&totals->waves, unless_absent(usage[WG_USAGE_WAVE_SECONDS], 0), seconds);
    tally(&totals->packets, unless_absent(usage[WG_USAGE_DISPATCHED_PACKETS], 0), seconds);
    tally(&totals->evictions,
          unless_absent(fmax(usage[WG_USAGE_EVICTED_SECONDS], usage[WG_USAGE_EVICTED]), 0),
          seconds);
    tally(&totals->oversubscribed, step->meters->oversubscribed[partition->record.partition].growth,
          seconds);

    /* A GPU that sleeps is not read. */
    if (partition->gpu->state == WG_GPU_SUSPENDED)
        return;
    tally(&totals->clock, seconds * wg_reading_value(partition->gpu, WG_READING_CLOCK, "graphics"),
          seconds);
    tally(&totals->power, seconds * wg_reading_value(partition->gpu, WG_READING_POWER, ""),
          seconds);
    totals->power_cap_watts =
        fmin(totals->power_cap_watts, wg_reading_value(partition->gpu, WG_READING_POWER_CAP, ""));
    tally(&totals->throttled, step->meters->throttled_seconds, seconds);
    tally(&totals->progress,
          activity->state == WG_STATE_EVICTED ? 0 : unless_absent(usage[WG_USAGE_HAS_BACKLOG], 0),
          seconds);
}

void wg_totals_follow(struct wg_partition_totals *totals, const struct wg_activity *activity,
                      const struct wg_step *step)
{
    const struct wg_partition_workload *pair = activity->pair;
    const struct wg_gpu_meters *meters = step->meters;

    take_growth(totals, activity, step->pair_is_new);
    if (pair->members > 0)
        follow_processes(totals, activity, step);
    if (pair->is_allocated)
        tally(&totals->allocations, unless_absent(pair->allocated, 0), step->seconds);

    /* Each of its partitions gets an equal part, so that they add up to the GPU's. */
    if (wg_partition_workload_is_live(pair) && step->seconds > 0) {
        double seconds = pair->is_allocated ? step->allocated_seconds : step->live_seconds;

        totals->shared |= meters->shared;
        tally(&totals->energy,
              meters->energy.growth / meters->partitions_held * seconds / step->seconds, seconds);
    }
}

static double present_seconds(const struct wg_partition_totals *totals)
{
    return fmax(totals->live_seconds, totals->growth[WG_USAGE_ALLOCATED_SECONDS]);
}

static bool was_seen(const struct wg_partition_totals *totals)
{
    return totals->live_ns != 0 || totals->growth[WG_USAGE_ALLOCATED_SECONDS] > 0 ||
           totals->allocations.seen_seconds > 0;
}

bool wg_totals_has_gap(const struct wg_partition_totals *totals)
{
    return !was_seen(totals) || has_gap(&totals->allocations) || has_gap(&totals->waves) ||
           has_gap(&totals->evictions) || has_gap(&totals->oversubscribed) ||
           has_gap(&totals->throttled) || has_gap(&totals->progress);
}

/* The time without a process has no waves. The rest is judged by the part that was sampled. */
static double mean_occupancy(const struct wg_partition_totals *totals)
{
    if (totals->live_seconds == 0)
        return 0;
    if (totals->waves.seen_seconds == 0)
        return NAN;

    double ratio = totals->growth[WG_USAGE_WAVE_SECONDS] / totals->waves.seen_seconds /
                   totals->wave_capacity * totals->live_seconds / present_seconds(totals);
    return ratio > 1 ? 1 : ratio;
}

/* Counters are read at their own pace, and so may reach a little beyond the time with a process. */
static double at_most(double value, double limit)
{
    return value > limit ? limit : value;
}

static bool was_ever_known(const double seconds_in_state[WG_STATE_COUNT])
{
    for (enum wg_state state = 0; state < WG_STATE_COUNT; state++)
        if (state != WG_STATE_UNKNOWN && seconds_in_state[state] > 0)
            return true;
    return false;
}

json_t *wg_host_state_json(double state)
{
    return isnan(state) ? json_null() : json_string(wg_host_state_names[(size_t)state]);
}

json_t *wg_totals_json(const struct wg_partition_totals *totals, bool has_allocation)
{
    const double *growth = totals->growth, *in_state = growth + WG_VALUE_STATE_SECONDS;
    double live = totals->live_seconds, evicted = in_state[WG_STATE_EVICTED];
    double idle = has_allocation
                      ? unless_unseen(&totals->allocations, growth[WG_VALUE_IDLE_SECONDS])
                      : at_most(in_state[WG_STATE_IDLE], live);

    /* A workload whose state was never known has not been seen to be without idle time. */
    if (in_state[WG_STATE_UNKNOWN] > 0 && !was_ever_known(in_state))
        idle = NAN;
    if (evicted == 0)
        evicted = totals->may_be_evicted ? NAN : sum_of(&totals->evictions);
    double allocated = unless_unseen(&totals->allocations, growth[WG_USAGE_ALLOCATED_SECONDS]);
    double stalled = unless_unseen(&totals->progress, in_state[WG_STATE_STALLED]);
    const struct {
        const char *key;
        double steps_per_unit, value;
    } figures[] = {
        { "rank", 1, totals->rank },
        { "allocated_seconds", 10, has_allocation ? allocated : live },
        { "idle_seconds", 10, idle - at_most(totals->overcounted_idle_seconds, idle) },
        { "occupancy_mean_ratio", 10000, mean_occupancy(totals) },
        { "vram_peak_bytes", 1, live > 0 ? totals->vram_peak_bytes : 0 },
        { "queues_peak", 1, live > 0 ? totals->queues_peak : 0 },
        { "energy_joules", 1,
          totals->shared || has_gap(&totals->energy) ? NAN : sum_of(&totals->energy) },
        { "oversubscribed_seconds", 10, at_most(sum_of(&totals->oversubscribed), live) },
        { "evicted_seconds", 10, at_most(evicted, live) },
        { "stalled_seconds", 10, at_most(stalled, live) },
        { "throttled_seconds", 10, at_most(sum_of(&totals->throttled), live) },
        { "packets_per_second", 10,
          growth[WG_USAGE_DISPATCHED_PACKETS] / totals->packets.seen_seconds },
        { "clock_mean_hertz", 1e-6, totals->clock.sum / totals->clock.seen_seconds },
        { "power_mean_watts", 10, totals->power.sum / totals->power.seen_seconds },
        { "power_cap_watts", 10, totals->power_cap_watts },
    };
    json_t *row = json_pack("{so si}", "gpu", wg_json_new_text(totals->partition->gpu->record.pci),
                            "gpu_partition", totals->partition->record.partition);

    /* Nothing is known of a workload that came and went between two polls. */
    for (size_t i = 0; i < WG_ARRAY_LEN(figures); i++)
        row = wg_json_with(row, figures[i].key,
                           wg_json_new_rounded(was_seen(totals) ? figures[i].value : NAN,
                                               figures[i].steps_per_unit));
    row = wg_json_with(row, "host_state", wg_host_state_json(totals->host_state));
    return wg_json_with(row, "stalled_kernel", wg_json_new_text(totals->stalled_kernel));
}
