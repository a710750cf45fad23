/* What each process with a compute queue does on the host, and its rank. A process can end or
 * make its files block, and neither gives the run a cause. */
#include "collectors/task.h"
#include "hw/proc/host_watch.h"
#include "hw/proc/identity.h"
#include "wavegauge/list.h"

#define PERIOD_NS (5 * WG_SECOND)

/* Processes that seem asleep take turns at having their threads and descendants read. */
#define SPARE_FILES_PER_RUN 1000

/* A scan that fails lists no process, which must not cost their watches. */
#define RUNS_REMEMBERED 2

struct process {
    uint32_t pid;
    uint64_t run; /* the latest whose view had it */
    struct wg_host_watch watch;
    enum wg_host_state state;
    uint32_t rank;
    uint64_t rank_start_ticks; /* of the process whose environment was read */
};

struct state {
    struct wg_list processes; /* by pid */
    uint64_t runs;
    size_t cursor; /* the process that is first to get spare files */
};

static int compare_pid(const void *pid, const void *item)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct process *)item)->pid);
}

/* Returns whether the view has any. */
static bool list_processes(struct state *state, const struct wg_view *view)
{
    struct wg_list *processes = &state->processes;
    bool has_any = false;

    state->runs++;
    for (size_t i = 0; i < view->kfd_context_count; i++) {
        const struct wg_view_context *kfd_context = &view->kfd_contexts[i];
        size_t index;

        if (kfd_context->queues[WG_QUEUE_COMPUTE] == 0)
            continue;

        struct process *process = wg_list_find(processes, &kfd_context->pid, compare_pid, &index);
        if (!process && (process = wg_list_insert_new(processes, index, sizeof(*process))))
            *process = (struct process){ .pid = kfd_context->pid, .rank = WG_NO_RANK };
        if (process)
            process->run = state->runs;
        has_any = true;
    }

    WG_EACH(const struct process *, process, processes)
        if (process->run + RUNS_REMEMBERED < state->runs)
            free(WG_TAKE(process, processes));
    wg_list_compact(processes);
    return has_any;
}

/* A process that is missing once may just have ended. */
static void explain_error(struct wg_run *run, int error, int error_before)
{
    if (error == -EACCES || error == -EPERM || (wg_error_is_gone(error) && error_before == error))
        wg_run_explain(run, WG_CAUSE_NO_HOST_PROC, NULL);
    else if (error < 0 && error != WG_BLOCKED && !wg_error_is_gone(error))
        wg_run_fail(run, error, "proc/PID", "stat");
}

static void look_at_processes(struct wg_context *context, struct state *state)
{
    size_t first = state->cursor, spare_files = SPARE_FILES_PER_RUN;

    for (size_t n = 0; n < state->processes.count && !context->abandoned; n++) {
        size_t index = (first + n) % state->processes.count;
        struct process *process = state->processes.items[index];
        int error_before = process->watch.error;

        if (process->run != state->runs)
            continue;
        if (spare_files > 0)
            state->cursor = index + 1;
        process->state = wg_host_look(context->io, process->pid, &process->watch, &spare_files);
        explain_error(&context->run, process->watch.error, error_before);

        /* The environment is the job's memory, which is read only where the operator has said so.
         */
        if (context->config->enabled[WG_COLLECTOR_RINGS] &&
            process->rank_start_ticks != process->watch.start_ticks) {
            process->rank = wg_rank_read(context->io, process->pid);
            process->rank_start_ticks = process->watch.start_ticks;
        }
    }
}

static void collect(struct wg_context *context, void *opaque)
{
    const struct wg_view *view = context->view;
    struct state *state = opaque;

    if (!list_processes(state, view))
        wg_run_explain(&context->run, WG_CAUSE_NOT_IN_USE, NULL);
    look_at_processes(context, state);
    context->blocked.error = 0;

    for (size_t i = 0; i < view->kfd_context_count; i++) {
        const struct wg_view_context *kfd_context = &view->kfd_contexts[i];
        const struct process *process =
            wg_list_find(&state->processes, &kfd_context->pid, compare_pid, NULL);

        if (process && kfd_context->queues[WG_QUEUE_COMPUTE] > 0)
            wg_run_add(&context->run, WG_RECORD_RANK,
                       &(struct wg_record_rank){ process->watch.start_ticks, process->pid,
                                                 process->rank, kfd_context->gpu,
                                                 kfd_context->partition, process->state });
    }
}

static void release(struct wg_io *io, void *state)
{
    (void)io;
    wg_list_free(&((struct state *)state)->processes, free);
}

const struct wg_task wg_ranks_task = {
    .collector = WG_COLLECTOR_RANKS,
    .thread = WG_THREAD_RANKS,
    .vendor = WG_VENDOR_AMD,
    .fixed_period_ns = PERIOD_NS,
    .state_size = sizeof(struct state),
    .collect = collect,
    .release = release,
};
