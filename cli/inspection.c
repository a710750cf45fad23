#include "cli/inspection.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

#include "cli/inspected_process.h"
#include "hw/kfd/process.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "wavegauge/json_build.h"
#include "wavegauge/list.h"

#define PATIENCE_NS (500 * WG_MILLISECOND)
#define REPORT_WITHIN_NS (4 * WG_SECOND)
#define PROCESSES_AT_FULL_RATE 8
#define UNOPENED_PERIOD_NS WG_SECOND
#define STACK_BYTES (1 << 20)

/* The kernel gives the first namespace of each kind a fixed inode. */
#define FIRST_PID_NAMESPACE "pid:[4026531836]"

struct watcher {
    struct wg_inspection *inspection;
    struct wg_inspected_process process; /* the thread's own */

    /* The inspection's mutex guards the rest. */
    struct wg_record_process identity;
    uint64_t answered; /* the last request that `description` answers */
    json_t *description;
    bool ended;
    bool overdue; /* it has not answered since it missed a report, so no report waits for it */
};

struct wg_inspection {
    struct wg_inspected_node node;
    uint64_t sample_period_ns;
    struct wg_list watchers;

    pthread_mutex_t mutex;
    pthread_cond_t asked, answered;
    uint64_t request;

    atomic_uint live_watchers;
    pthread_mutex_t open_mutex;
    atomic_bool yama_refused;
};

static bool sees_kfd(struct wg_io *io)
{
    char target[32];

    return wg_exists(io, WG_KFD_PROC, NULL) == 0 &&
           (io->ops->readlink(io, "proc/self/ns/pid", target, sizeof(target)) < 0 ||
            strcmp(target, FIRST_PID_NAMESPACE) == 0);
}

int wg_inspection_new(struct wg_io *io, uint64_t sample_period_ns, struct wg_inspection **ret)
{
    struct wg_inspection *inspection = calloc(1, sizeof(*inspection));
    pthread_condattr_t monotonic;

    if (!inspection)
        return -ENOMEM;
    inspection->node = (struct wg_inspected_node){ .io = io, .sees_kfd = sees_kfd(io) };
    inspection->sample_period_ns = sample_period_ns;

    /* A failure of either costs only a GPU's address, or the advice about Yama. */
    inspection->node.gpus.skips_addresses = true;
    wg_discover(io, &inspection->node.gpus, &(struct wg_failure){ 0 });
    wg_read_u64(io, NULL, "proc/sys/kernel/yama", "ptrace_scope", &inspection->node.ptrace_scope);

    pthread_mutex_init(&inspection->mutex, NULL);
    pthread_mutex_init(&inspection->open_mutex, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&inspection->asked, &monotonic);
    pthread_cond_init(&inspection->answered, &monotonic);
    pthread_condattr_destroy(&monotonic);
    *ret = inspection;
    return 0;
}

bool wg_inspection_sees_kfd(const struct wg_inspection *inspection)
{
    return inspection->node.sees_kfd;
}

/* Yama logs each refusal, so the processes take turns, and the first refusal stands for all. */
static void open_process(struct wg_inspection *inspection, struct wg_inspected_process *process)
{
    struct timespec limit = wg_timespec(wg_clock_ns(CLOCK_REALTIME) + PATIENCE_NS);
    bool has_turn = pthread_mutex_timedlock(&inspection->open_mutex, &limit) == 0;

    process->error = inspection->yama_refused ? -EPERM
                                              : wg_aql_open(inspection->node.io, process->pid,
                                                            PATIENCE_NS, &process->aql);
    if (process->error == -EPERM && inspection->node.ptrace_scope > 0)
        inspection->yama_refused = true;
    if (has_turn)
        pthread_mutex_unlock(&inspection->open_mutex);
}

/* Returns the request to answer, or 0 when a sample is due. */
static uint64_t wait_for_work(struct watcher *watcher)
{
    struct wg_inspection *inspection = watcher->inspection;
    uint64_t period_ns = inspection->sample_period_ns;

    if (period_ns && !watcher->process.aql)
        period_ns = UNOPENED_PERIOD_NS;

    /* The cost of sampling stays bounded, however many processes a job has. */
    period_ns *= (inspection->live_watchers + PROCESSES_AT_FULL_RATE - 1) / PROCESSES_AT_FULL_RATE;

    /* Samples come at random instants, which no job's rhythm can match. */
    uint64_t jitter_ns = period_ns ? wg_mix(wg_io_now(inspection->node.io)) % period_ns : 0;
    struct timespec due = wg_timespec(wg_clock_ns(CLOCK_MONOTONIC) + period_ns / 2 + jitter_ns);
    int r = 0;

    pthread_mutex_lock(&inspection->mutex);
    while (r == 0 && watcher->answered == inspection->request)
        r = period_ns ? pthread_cond_timedwait(&inspection->asked, &inspection->mutex, &due)
                      : pthread_cond_wait(&inspection->asked, &inspection->mutex);
    uint64_t request = r == 0 ? inspection->request : 0;
    pthread_mutex_unlock(&inspection->mutex);
    return request;
}

/* If a process could not be opened, no read of its queues will tell of its end. */
static bool has_ended(const struct wg_inspected_process *process)
{
    struct wg_proc_stat stat;

    return process->error == -ESRCH ||
           (!process->aql && wg_proc_stat_read(process->node->io, process->pid, &stat) < 0);
}

static void answer(struct watcher *watcher, uint64_t request)
{
    json_t *description = wg_inspected_process_describe(&watcher->process);
    bool ended = has_ended(&watcher->process);

    pthread_mutex_lock(&watcher->inspection->mutex);
    json_decref(watcher->description);
    watcher->description = description;
    watcher->answered = request;
    watcher->overdue = false;
    watcher->ended = ended;
    pthread_cond_signal(&watcher->inspection->answered);
    pthread_mutex_unlock(&watcher->inspection->mutex);
}

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    struct wg_inspection *inspection = watcher->inspection;
    struct wg_inspected_process *process = &watcher->process;

    wg_identity_read(inspection->node.io, process->pid, &process->identity);
    pthread_mutex_lock(&inspection->mutex);
    watcher->identity = process->identity;
    pthread_mutex_unlock(&inspection->mutex);

    open_process(inspection, process);
    inspection->live_watchers++;
    do {
        uint64_t request = wait_for_work(watcher);

        if (!request)
            wg_inspected_process_sample(process);
        if (request || has_ended(process))
            answer(watcher, request);
    } while (!watcher->ended); /* Only this thread writes it. */

    inspection->live_watchers--;
    wg_aql_free(process->aql);
    json_decref(process->kernels);
    return NULL;
}

static bool is_watched(struct wg_inspection *inspection, uint32_t pid)
{
    bool watched = false;

    pthread_mutex_lock(&inspection->mutex);
    WG_EACH(const struct watcher *, watcher, &inspection->watchers)
        watched |= watcher->identity.pid == pid && !watcher->ended;
    pthread_mutex_unlock(&inspection->mutex);
    return watched;
}

int wg_inspection_add(struct wg_inspection *inspection, uint32_t pid)
{
    struct wg_list *watchers = &inspection->watchers;

    if (is_watched(inspection, pid))
        return 0;

    struct watcher *watcher = wg_list_insert_new(watchers, watchers->count, sizeof(*watcher));
    if (!watcher)
        return -ENOMEM;
    watcher->inspection = inspection;
    watcher->answered = inspection->request;
    watcher->identity.pid = watcher->process.pid = pid;
    watcher->process.node = &inspection->node;
    watcher->process.kernels = inspection->sample_period_ns ? json_object() : NULL;

    int r = wg_thread_start(watch, watcher, STACK_BYTES);
    if (r < 0) {
        json_decref(watcher->process.kernels);
        free(watchers->items[--watchers->count]);
    }
    return r;
}

json_t *wg_inspection_report(struct wg_inspection *inspection)
{
    struct timespec limit = wg_timespec(wg_clock_ns(CLOCK_MONOTONIC) + REPORT_WITHIN_NS);
    json_t *processes = json_array();

    pthread_mutex_lock(&inspection->mutex);
    uint64_t request = ++inspection->request;
    pthread_cond_broadcast(&inspection->asked);

    WG_EACH(struct watcher *, watcher, &inspection->watchers) {
        while (!watcher->ended && !watcher->overdue && watcher->answered != request &&
               pthread_cond_timedwait(&inspection->answered, &inspection->mutex, &limit) == 0)
            continue;
        watcher->overdue = !watcher->ended && watcher->answered != request;
        processes = wg_json_plus(
            processes, !watcher->overdue ? json_deep_copy(watcher->description)
                                         : wg_inspected_process_describe_failure(
                                               &inspection->node, &watcher->identity, WG_BLOCKED));
    }
    pthread_mutex_unlock(&inspection->mutex);
    return wg_json_with(json_object(), "processes", processes);
}
