/* A pause may turn out to be work or idleness, and a wait may turn out to be a stall. Their time is
 * therefore held back until that is known, and then counted from their start. */
#include "daemon/activity/activity.h"

#include <assert.h>
#include <string.h>

#include "daemon/activity/evidence.h"
#include "daemon/model/slots.h"

#define WAITING_SECONDS 5
#define STALLED_SECONDS 20

/* A second sign must be there, or be gone, for this long. Sensors and samples of waves flicker. */
#define SIGN_SECONDS 10

/* After a change of queues or a gap, it takes this long at most until progress is seen again. */
#define REACQUIRE_SECONDS 10

#define EVICTION_BUCKETS 12
#define EVICTION_BUCKET_NS (5 * WG_SECOND)

const char *const wg_state_names[] = {
    "unknown", "working", "waiting", "stalled", "evicted", "idle", NULL,
};
_Static_assert(WG_ARRAY_LEN(wg_state_names) == WG_STATE_COUNT + 1, "every state has a name");

/* An activity, with what we remember in order to decide it. */
struct tracker {
    struct wg_activity activity;
    enum wg_state state;
    uint64_t state_since_ns;

    /* These are the pair's counters at the last poll. */
    double progress_total, wave_seconds, sdma_seconds, evicted_seconds, allocated_seconds;

    /* Each of these is 0 while it is not so. A gap in sampling does not reset the first. */
    uint64_t still_since_ns;  /* The pair has had work, and none of it has advanced. */
    uint64_t sign_changed_ns; /* The second sign has disagreed with `hang_sign`. */
    double pause_seconds;     /* The pair has shown no work. */
    double blind_seconds;     /* The pair has had waves, and its progress was not visible. */

    bool has_moved_memory;
    double undecided_seconds;
    struct wg_counter seconds[WG_STATE_COUNT], idle_allocated;
    uint64_t evicted_until_ns;
    float recent_evictions[EVICTION_BUCKETS];
};

struct decision {
    enum wg_state state;
    bool is_final; /* The undecided time belongs to this state. */
};

static double take_growth(double *remembered, double total)
{
    double growth = total - *remembered;

    *remembered = total;
    return growth;
}

static double seconds_since(const struct wg_model *model, uint64_t ns)
{
    return wg_seconds(model->now_ns - ns);
}

static void count(struct tracker *tracker, const struct wg_model *model, enum wg_state state,
                  double seconds)
{
    double *owed = &tracker->activity.overcounted_seconds[state];
    double repaid = fmin(*owed, seconds);
    const struct wg_partition_workload *pair = tracker->activity.pair;

    assert(seconds >= 0);
    *owed -= repaid;
    seconds -= repaid;
    wg_counter_add(&tracker->seconds[state], seconds, model->now_ns);

    if (state == WG_STATE_EVICTED) {
        tracker->recent_evictions[model->now_ns / EVICTION_BUCKET_NS % EVICTION_BUCKETS] +=
            (float)seconds;
        tracker->evicted_until_ns = model->now_ns;
    }
    if (state == WG_STATE_IDLE && (pair->is_allocated || pair->members == 0))
        wg_counter_add(
            &tracker->idle_allocated,
            fmin(seconds, fmax(tracker->allocated_seconds - tracker->idle_allocated.total, 0)),
            model->now_ns);
}

static void count_undecided(struct tracker *tracker, const struct wg_model *model,
                            enum wg_state state)
{
    count(tracker, model, state, tracker->undecided_seconds);
    tracker->undecided_seconds = 0;
}

/* The runlist is read seldom or never, so the driver tells of most evictions only once they are
 * over. Their time is taken from the undecided time, or else owed by the state that got it. */
static void count_unseen_eviction(struct tracker *tracker, const struct wg_model *model,
                                  double seconds)
{
    seconds = fmin(seconds, seconds_since(model, tracker->evicted_until_ns));
    if (seconds <= 0)
        return;

    double undecided = fmin(seconds, tracker->undecided_seconds);
    tracker->undecided_seconds -= undecided;
    if (tracker->state != WG_STATE_EVICTED)
        tracker->activity.overcounted_seconds[tracker->state] += seconds - undecided;
    count(tracker, model, WG_STATE_EVICTED, seconds);
}

static void follow_hang_sign(struct tracker *tracker, const struct wg_model *model)
{
    const char *sign = wg_find_hang_sign(model, tracker->activity.pair);
    const char **believed = &tracker->activity.hang_sign;

    if ((sign != NULL) != (*believed != NULL)) {
        tracker->sign_changed_ns =
            tracker->sign_changed_ns ? tracker->sign_changed_ns : model->now_ns;
        if (seconds_since(model, tracker->sign_changed_ns) < SIGN_SECONDS)
            return;
    }
    tracker->sign_changed_ns = 0;
    *believed = sign;
}

static void restart_clock(struct tracker *tracker, uint64_t since_ns)
{
    tracker->still_since_ns = since_ns;
    tracker->sign_changed_ns = 0;
    tracker->activity.hang_sign = NULL;
}

/* Until there is a reason to say otherwise, a workload that was working still is. */
static struct decision undecided(const struct tracker *tracker)
{
    return (struct decision){ tracker->state == WG_STATE_WORKING ? WG_STATE_WORKING
                                                                 : WG_STATE_UNKNOWN };
}

/* For a pair that has work on the GPU, none of which was seen to advance since the last poll. */
static struct decision decide_with_work(struct tracker *tracker, const struct wg_model *model,
                                        double step_seconds)
{
    const struct wg_partition_workload *pair = tracker->activity.pair;
    double age_seconds = pair->usage[WG_USAGE_PROGRESS_AGE_SECONDS];

    if (isnan(age_seconds)) {
        bool may_be_seen_soon = !isnan(pair->partition->slots_occupied) || tracker->still_since_ns;

        tracker->blind_seconds += step_seconds;
        if (may_be_seen_soon && (tracker->blind_seconds < REACQUIRE_SECONDS || model->one_shot))
            return undecided(tracker);
        return (struct decision){ pair->usage[WG_USAGE_WAVES] > 0 ? WG_STATE_WORKING
                                                                  : WG_STATE_UNKNOWN,
                                  true };
    }

    tracker->blind_seconds = 0;
    if (tracker->still_since_ns == 0) {
        if (tracker->state != WG_STATE_UNKNOWN)
            count_undecided(tracker, model, tracker->state);
        restart_clock(tracker, model->now_ns);
    }
    follow_hang_sign(tracker, model);

    /* Only the time up to the latest read is known to be without progress. */
    double still_seconds = seconds_since(model, tracker->still_since_ns) - age_seconds;
    if (still_seconds < WAITING_SECONDS)
        return (struct decision){ tracker->state == WG_STATE_IDLE ? WG_STATE_WORKING
                                                                  : undecided(tracker).state };
    if (still_seconds < STALLED_SECONDS)
        return (struct decision){ WG_STATE_WAITING };
    return (struct decision){ tracker->activity.hang_sign ? WG_STATE_STALLED : WG_STATE_WAITING,
                              true };
}

/* A job's process passes for another kind of workload if it runs in a container that a daemon
 * started, or if its cgroup cannot be read. Its work must not leave the job's allocation idle. */
static bool has_unattributed_work(const struct wg_activities *activities,
                                  const struct wg_partition_workload *pair)
{
    const struct wg_list *processes = &pair->partition->process_list;

    for (size_t i = 0; pair->is_allocated && i < processes->count; i++) {
        const struct wg_partition_process *process = processes->items[i];
        const struct wg_partition_workload *other = process->partition_workload;

        if (!other || other->workload->kind == pair->workload->kind || other->is_allocated)
            continue;

        const struct tracker *tracker = wg_side_find(&activities->trackers, &other->entity);
        if (wg_has_work(other) || !tracker || tracker->pause_seconds == 0)
            return true;
    }
    return false;
}

static struct decision decide(const struct wg_activities *activities, struct tracker *tracker,
                              const struct wg_model *model, double step_seconds)
{
    const struct wg_partition_workload *pair = tracker->activity.pair;
    bool has_advanced = take_growth(&tracker->progress_total, wg_progress_total(pair)) > 0;
    bool had_waves =
        take_growth(&tracker->wave_seconds, pair->counters[WG_USAGE_WAVE_SECONDS].total) > 0;
    bool was_copying =
        take_growth(&tracker->sdma_seconds, pair->counters[WG_USAGE_SDMA_SECONDS].total) > 0;
    bool is_evicted = pair->usage[WG_USAGE_EVICTED] == 1;
    double pause_seconds = tracker->pause_seconds;

    /* A copy engine that waits for a hung kernel is busy too, so its ring is the better witness. */
    has_advanced |=
        was_copying && (isnan(pair->usage[WG_USAGE_SDMA_BACKLOG_BYTES]) || !wg_has_work(pair));

    tracker->pause_seconds = 0;
    if (is_evicted || (has_advanced && !model->one_shot)) {
        bool is_followed = !isnan(pair->usage[WG_USAGE_PROGRESS_AGE_SECONDS]);

        restart_clock(tracker, !is_evicted && is_followed && wg_has_work(pair) ? model->now_ns : 0);
        return (struct decision){ is_evicted ? WG_STATE_EVICTED : WG_STATE_WORKING, true };
    }
    if (wg_has_work(pair))
        return decide_with_work(tracker, model, step_seconds);

    bool shows_no_work = wg_shows_no_work(model, pair);
    if (shows_no_work)
        restart_clock(tracker, 0);
    if (had_waves && tracker->still_since_ns == 0)
        return (struct decision){ WG_STATE_WORKING, true };
    if (has_unattributed_work(activities, pair))
        return (struct decision){ WG_STATE_UNKNOWN, true };

    double longest_pause_seconds = wg_longest_pause_seconds(model, pair);
    if (!shows_no_work) {
        /* Engine time and sampled waves show only now and then. */
        if (tracker->state == WG_STATE_WORKING && !wg_is_sampler_silent(model) &&
            tracker->undecided_seconds < longest_pause_seconds)
            return undecided(tracker);

        /* The counters would show any work during a short gap, so that does not end a pause. */
        if (tracker->state != WG_STATE_UNKNOWN ||
            seconds_since(model, tracker->state_since_ns) < longest_pause_seconds)
            tracker->pause_seconds = pause_seconds;
        return (struct decision){ WG_STATE_UNKNOWN, true };
    }

    tracker->pause_seconds = pause_seconds + step_seconds;
    if (tracker->pause_seconds < longest_pause_seconds && tracker->state != WG_STATE_IDLE)
        return undecided(tracker);
    return (struct decision){ WG_STATE_IDLE, true };
}

/* The stretch since the last poll for which the pair needs a state. */
static double take_step(struct tracker *tracker, double poll_seconds)
{
    const struct wg_partition_workload *pair = tracker->activity.pair;
    double allocated_seconds =
        take_growth(&tracker->allocated_seconds, pair->counters[WG_USAGE_ALLOCATED_SECONDS].total);
    bool had_process = tracker->activity.processes != 0;

    return pair->members > 0 && had_process ? poll_seconds : allocated_seconds;
}

static void follow(const struct wg_activities *activities, struct tracker *tracker,
                   const struct wg_model *model)
{
    const struct wg_partition_workload *pair = tracker->activity.pair;
    double step_seconds = take_step(tracker, seconds_since(model, activities->polled_ns));

    if (step_seconds > WG_LONGEST_STEP_SECONDS && pair->members > 0) {
        count(tracker, model, WG_STATE_UNKNOWN, step_seconds);
        step_seconds = 0;
    }
    tracker->undecided_seconds += step_seconds;
    count_unseen_eviction(tracker, model,
                          take_growth(&tracker->evicted_seconds,
                                      pair->counters[WG_USAGE_EVICTED_WALL_SECONDS].total));

    if (!wg_partition_workload_is_live(pair) && step_seconds == 0) {
        if (tracker->undecided_seconds > 0)
            count_undecided(tracker, model, tracker->state);
        restart_clock(tracker, 0);
        tracker->state = WG_STATE_UNKNOWN;
        return;
    }

    struct decision decision = decide(activities, tracker, model, step_seconds);
    if (tracker->state == WG_STATE_WAITING && decision.state != WG_STATE_WAITING &&
        decision.state != WG_STATE_STALLED && decision.state != WG_STATE_EVICTED)
        count_undecided(tracker, model, WG_STATE_WAITING);
    if (decision.state != tracker->state)
        tracker->state_since_ns =
            model->now_ns - (uint64_t)(tracker->undecided_seconds * WG_SECOND);
    tracker->state = decision.state;

    /* The present state always has a series, even before it has any time. */
    count(tracker, model, decision.state, 0);
    if (decision.is_final)
        count_undecided(tracker, model, decision.state);
}

static void serve(struct tracker *tracker, const struct wg_model *model)
{
    struct wg_activity *activity = &tracker->activity;
    const struct wg_partition_workload *pair = activity->pair;
    bool is_held_up = tracker->state == WG_STATE_WAITING || tracker->state == WG_STATE_STALLED;

    memcpy(activity->values, pair->usage, sizeof(pair->usage));
    activity->values[WG_VALUE_IDLE_SECONDS] =
        isnan(pair->usage[WG_USAGE_ALLOCATED_SECONDS] + pair->processes)
            ? NAN
            : tracker->idle_allocated.total;
    for (size_t i = 0; i < WG_STATE_COUNT; i++)
        activity->values[WG_VALUE_STATE_SECONDS + i] = wg_counter_value(&tracker->seconds[i], true);

    activity->standing = is_held_up ? wg_standing_kernel(model, pair) : NULL;
    tracker->has_moved_memory |= wg_moves_memory(pair);
    activity->seems_stalled = tracker->state == WG_STATE_WORKING && tracker->has_moved_memory &&
                              wg_is_spinning_unseen(pair);
    activity->processes = pair->processes;
    activity->allocated = pair->allocated;
    activity->rank = pair->host.rank != WG_NO_RANK ? (double)pair->host.rank : NAN;
    activity->host_state = pair->host.state != WG_HOST_UNKNOWN ? (double)pair->host.state : NAN;
    activity->state = wg_partition_workload_is_live(pair) ? (double)tracker->state : NAN;
    activity->held_seconds =
        seconds_since(model, is_held_up ? tracker->still_since_ns : tracker->state_since_ns);
    if (tracker->state == WG_STATE_IDLE)
        activity->held_seconds = tracker->pause_seconds;

    double evicted_seconds = 0;
    for (size_t i = 0; i < EVICTION_BUCKETS; i++)
        evicted_seconds += tracker->recent_evictions[i];
    activity->evicted_share =
        fmin(evicted_seconds / wg_seconds(EVICTION_BUCKETS * EVICTION_BUCKET_NS), 1);
}

static void forget_old_evictions(struct tracker *tracker, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t last = to_ns / EVICTION_BUCKET_NS;

    for (uint64_t age = WG_MIN(last - from_ns / EVICTION_BUCKET_NS, EVICTION_BUCKETS); age > 0;
         age--)
        tracker->recent_evictions[(last - age + 1) % EVICTION_BUCKETS] = 0;
}

void wg_activities_update(struct wg_activities *activities, const struct wg_model *model)
{
    const struct wg_list *pairs = &model->served[WG_ENTITY_PARTITION_WORKLOAD];

    activities->trackers.item_size = sizeof(struct tracker);
    activities->all.count = activities->stalled_count = 0;
    WG_EACH(const struct wg_partition_workload *, pair, pairs) {
        struct tracker *tracker = wg_side_get(&activities->trackers, &pair->entity);

        if (!tracker)
            continue;
        tracker->activity.entity = pair->entity;
        tracker->activity.pair = pair;
        tracker->activity.partition = pair->partition;
        tracker->activity.workload = pair->workload;

        forget_old_evictions(tracker, activities->polled_ns, model->now_ns);
        follow(activities, tracker, model);
        serve(tracker, model);
        wg_list_append(&activities->all, &tracker->activity);
        activities->stalled_count += tracker->state == WG_STATE_STALLED;
    }
    wg_side_sweep(&activities->trackers);
    activities->polled_ns = model->now_ns;
}

void wg_activities_release(struct wg_activities *activities)
{
    wg_list_free(&activities->all, NULL);
    wg_side_release(&activities->trackers);
}
