/* Findings about the ranks of one job on this node, and their host side. Only Prometheus sees the
 * ranks on other nodes, and so only the recording rules say whether a job is hung. */
#include "daemon/findings/check.h"
#include "wavegauge/text.h"

/* A GPU that was idle long before the others stalled was never one of their ranks. */
#define LONGEST_LEAD_SECONDS 120

/* A profiler stops a process for a moment, and a file server may take a while over one request. */
#define STOPPED_SECONDS 20
#define BLOCKED_SECONDS 45
#define SLEEPING_SECONDS 60

/* The job's other GPUs on this node. */
struct peers {
    size_t stalled, working;
    size_t ranks, stopped; /* These leave out the GPUs of the same process. */
    size_t busy_on_host;   /* Their GPU is idle, so the others may wait for their work there. */
    double longest_stall_seconds;
};

static struct peers count_peers(const struct wg_check *check)
{
    const struct wg_activity *own = check->activity;
    struct peers peers = { 0 };

    WG_EACH(const struct wg_activity *, other, &check->activities->all) {
        if (other->workload != own->workload || other == own)
            continue;
        if (other->pair->ranks > 0 && other->pair->host.pid != own->pair->host.pid) {
            peers.ranks++;
            peers.stopped += other->host_state == WG_HOST_STOPPED;
        }
        peers.working += other->state == WG_STATE_WORKING;
        peers.busy_on_host +=
            other->state == WG_STATE_IDLE && wg_host_state_is_work(other->host_state);
        if (other->state == WG_STATE_STALLED) {
            peers.stalled++;
            peers.longest_stall_seconds = fmax(peers.longest_stall_seconds, other->held_seconds);
        }
    }
    return peers;
}

static bool has_worked(const struct wg_activity *activity)
{
    return activity->values[WG_VALUE_STATE_SECONDS + WG_STATE_WORKING] > 0;
}

static bool is_waited_for(const struct wg_activity *own, const struct peers *peers)
{
    return own->state == WG_STATE_IDLE && peers->stalled > peers->working && has_worked(own) &&
           own->held_seconds <= peers->longest_stall_seconds + LONGEST_LEAD_SECONDS;
}

static const char *name_rank(const struct wg_host_side *host, char ret[WG_NAME_SIZE])
{
    if (host->rank == WG_NO_RANK)
        wg_text_format(ret, WG_NAME_SIZE, "pid %u", host->pid);
    else
        wg_text_format(ret, WG_NAME_SIZE, "rank %u (pid %u)", host->rank, host->pid);
    return ret;
}

enum wg_answer wg_check_odd_rank(struct wg_check *check)
{
    const struct wg_activity *own = check->activity;
    const struct wg_host_side *host = &own->pair->host;
    enum wg_answer answer = wg_has_been_in_state(check, WG_STATE_IDLE, 0);
    bool is_seen = host->state != WG_HOST_UNKNOWN;
    char name[WG_NAME_SIZE];

    if (answer != WG_YES)
        return answer;
    if (check->activities->stalled_count == 0 || !wg_workload_is_one_job(own->workload) ||
        host->pid == 0)
        return WG_NO;

    struct peers peers = count_peers(check);
    if (!is_waited_for(own, &peers))
        return WG_NO;
    return wg_raise(check, "gets no work from %s%s%s, while %zu of its other GPUs %s stalled",
                    name_rank(host, name), is_seen ? ", which is " : "",
                    is_seen ? wg_host_state_words(host->state) : "", peers.stalled,
                    peers.stalled == 1 ? "is" : "are");
}

enum wg_answer wg_check_host_stuck(struct wg_check *check)
{
    static const double least_seconds[WG_HOST_STATE_COUNT] = {
        [WG_HOST_STOPPED] = STOPPED_SECONDS,
        [WG_HOST_BLOCKED] = BLOCKED_SECONDS,
        [WG_HOST_SLEEPING] = SLEEPING_SECONDS,
    };
    const struct wg_activity *own = check->activity;
    const struct wg_host_side *host = &own->pair->host;
    double seconds = wg_seconds(host->seen_ns - host->since_ns);
    char name[WG_NAME_SIZE];

    if (host->state == WG_HOST_UNKNOWN)
        return WG_CANNOT_TELL;
    if (least_seconds[host->state] == 0 || seconds < least_seconds[host->state] ||
        own->state == WG_STATE_WORKING || !wg_workload_is_one_job(own->workload) ||
        (host->state == WG_HOST_SLEEPING && check->activities->stalled_count == 0))
        return WG_NO;

    /* Sleep is no fault unless others wait. A job whose every rank is stopped is suspended. */
    struct peers peers = count_peers(check);
    if (host->state == WG_HOST_SLEEPING && (!is_waited_for(own, &peers) || peers.busy_on_host > 0))
        return WG_NO;
    if (host->state == WG_HOST_STOPPED && peers.ranks > 0 && peers.stopped == peers.ranks)
        return WG_NO;

    check->badness = check->age_seconds = wg_seconds(check->model->now_ns - host->since_ns);
    return wg_raise(check, "is held up by %s, which has been %s for %.0f s", name_rank(host, name),
                    wg_host_state_words(host->state), check->age_seconds);
}

enum wg_answer wg_check_host_throttled(struct wg_check *check)
{
    const struct wg_host_side *host = &check->activity->pair->host;
    char name[WG_NAME_SIZE];

    if (host->state != WG_HOST_THROTTLED)
        return wg_no_unless_absent(check->activity->host_state);
    return wg_raise(check, "is fed by %s, which keeps running out of its cgroup's CPU quota",
                    name_rank(host, name));
}

enum wg_answer wg_check_oom_killed(struct wg_check *check)
{
    const struct wg_oom_kill *kill = &check->activity->pair->oom_kill;
    char name[WG_NAME_SIZE];

    if (kill->victim.pid == 0)
        return WG_NO;
    check->age_seconds = wg_seconds(check->model->now_ns - kill->victim.since_ns);
    return wg_raise(check, "has lost %s, which was killed because %s ran out of memory",
                    name_rank(&kill->victim, name), kill->by_cgroup ? "its cgroup" : "the node");
}
