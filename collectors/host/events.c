/* Reads the kernel log from the start of this boot. Every run carries the faults that still hold,
 * so a lost run loses none. Lines that were logged after the daemon started also become events. */
#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/amdgpu/log_history.h"
#include "hw/pci/bus.h"
#include "hw/proc/host_watch.h"
#include "wavegauge/text.h"

/* Old lines are read for this long in one run. That is less than a single pass waits for it. */
#define LONGEST_RUN_NS (8 * WG_SECOND)

/* What a run leaves unread waits in the log for the next, which then comes early. */
#define MOST_LINES_PER_RUN 8192
#define MOST_EVENTS_WAITING 64
#define MOST_EVENTS_PER_LINE 2
#define CATCH_UP_PERIOD_NS (100 * WG_MILLISECOND)

/* How far apart the lines of one event can be. */
#define LINE_GAP_NS WG_SECOND
#define RESET_GAP_NS (600 * WG_SECOND)

/* The driver reports some events in several lines, whose steps rise. A reset has these. */
enum {
    RESET_BEGINS,
    RESET_OUTCOME,
    RESET_ENDS_BADLY,
};

static const struct line_event {
    bool is_event;
    enum wg_event_kind kind;
    uint32_t step;
} line_events[WG_LINE_KIND_COUNT] = {
    [WG_LINE_RESET_BEGINS] = { true, WG_EVENT_RESET, RESET_BEGINS },
    [WG_LINE_RESET_SUCCEEDED] = { true, WG_EVENT_RESET, RESET_OUTCOME },
    [WG_LINE_RESET_FAILED] = { true, WG_EVENT_RESET_FAILED, RESET_OUTCOME },
    [WG_LINE_RESET_ENDS_BADLY] = { true, WG_EVENT_RESET_FAILED, RESET_ENDS_BADLY },
    [WG_LINE_LOST] = { true, WG_EVENT_LOST },
    [WG_LINE_FATAL_ERROR] = { true, WG_EVENT_FATAL_ERROR },
    [WG_LINE_VM_FAULT] = { true, WG_EVENT_VM_FAULT },
    [WG_LINE_VM_FAULT_GOES_ON] = { true, WG_EVENT_VM_FAULT, 1 },
    [WG_LINE_SOFT_TIMEOUT] = { true, WG_EVENT_RING_TIMEOUT },
    [WG_LINE_RING_TIMEOUT] = { true, WG_EVENT_RING_TIMEOUT },
    [WG_LINE_PREEMPTION_FAILURE] = { true, WG_EVENT_PREEMPTION_FAILURE },
    [WG_LINE_PREEMPTION_GOES_ON] = { true, WG_EVENT_PREEMPTION_FAILURE, 1 },
    [WG_LINE_OVERSUBSCRIPTION] = { true, WG_EVENT_OVERSUBSCRIPTION },
    [WG_LINE_SDMA_EXHAUSTED] = { true, WG_EVENT_SDMA_EXHAUSTED },
    [WG_LINE_IOMMU_FAULT] = { true, WG_EVENT_IOMMU_FAULT },
};

struct waiting_event {
    struct wg_record_event record;
    bool fresh;     /* It began in this run. */
    bool published; /* It was in the last run, which may have been lost. */
};

/* The latest line of one kind of event on one GPU. */
struct last_line {
    uint64_t wall_ns; /* 0 if there has been none */
    uint32_t step;
};

struct events_state {
    struct wg_log_history history;
    bool has_caught_up; /* Every old line has been read. */
    bool in_backlog;    /* Some have, but not all. */

    size_t count;
    struct waiting_event events[MOST_EVENTS_WAITING];
    struct last_line last_lines[WG_MAX_GPUS + 1][WG_EVENT_KIND_COUNT]; /* the last is for no GPU */
};

/* Linux 6.1 names no device in many lines. If the node has one GPU, they are about that one. */
static uint8_t find_gpu_index(const struct wg_view *view, const char *pci)
{
    uint8_t gpu_index = WG_NO_GPU;
    size_t matches = 0;

    for (size_t i = 0; i < view->gpu_count; i++) {
        const struct wg_device *device = &view->gpus[i].device;

        if (device->vendor == WG_VENDOR_AMD && (pci[0] == '\0' || strcmp(device->pci, pci) == 0)) {
            gpu_index = view->gpus[i].index;
            matches++;
        }
    }
    return matches == 1 ? gpu_index : WG_NO_GPU;
}

static bool can_name_a_process(enum wg_event_kind kind)
{
    return kind == WG_EVENT_VM_FAULT || kind == WG_EVENT_RING_TIMEOUT;
}

static void add_culprit(struct wg_record_event *event, const struct wg_kernel_line *line)
{
    if (event->pasid == 0)
        event->pasid = line->pasid;
    if (event->pid == 0 && line->pid != 0) {
        event->pid = line->pid;
        wg_text_copy(event->comm, sizeof(event->comm), line->comm);
    }
}

static void amend_latest(struct events_state *state, uint8_t gpu_index, uint64_t wall_ns,
                         const struct wg_kernel_line *line)
{
    for (size_t i = state->count; i-- > 0;) {
        struct wg_record_event *event = &state->events[i].record;

        if (event->gpu == gpu_index && can_name_a_process(event->kind)) {
            if (wall_ns - event->wall_ns <= LINE_GAP_NS)
                add_culprit(event, line);
            return;
        }
    }
}

/* Notes the line, and returns whether it continues an event that an earlier one began. */
static bool continues_event(struct last_line *last, uint64_t gap_ns, uint64_t wall_ns,
                            uint32_t step)
{
    bool continues = last->wall_ns != 0 && step > last->step && wall_ns - last->wall_ns <= gap_ns;

    *last = (struct last_line){ .wall_ns = wall_ns, .step = step };
    return continues;
}

static struct wg_record_event *add_event(struct events_state *state, uint8_t gpu_index,
                                         uint64_t wall_ns, const struct wg_kernel_line *line)
{
    struct waiting_event *event = &state->events[state->count++];

    *event = (struct waiting_event){
        .record = { .wall_ns = wall_ns, .gpu = gpu_index, .kind = line_events[line->kind].kind },
        .fresh = true,
    };
    wg_span_copy(line->message, event->record.message, sizeof(event->record.message));
    add_culprit(&event->record, line);
    return &event->record;
}

/* Whichever of its lines comes first counts the reset, and the first outcome ends it. Old lines are
 * noted too, so that a reset which spans our start is not counted. */
static void take_reset_line(struct events_state *state, struct last_line *last, uint8_t gpu_index,
                            const struct wg_io_log_line *logged, const struct wg_kernel_line *line)
{
    uint32_t step = line_events[line->kind].step;
    bool had_outcome = last->step != RESET_BEGINS;
    bool continues = continues_event(last, RESET_GAP_NS, logged->wall_ns, step);

    if (logged->is_old)
        return;
    if (!continues)
        add_event(state, gpu_index, logged->wall_ns, line)->kind = WG_EVENT_RESET;
    if (step != RESET_BEGINS && !(continues && had_outcome))
        add_event(state, gpu_index, logged->wall_ns, line)->succeeded =
            line->kind == WG_LINE_RESET_SUCCEEDED;
}

static void take_line(struct events_state *state, const struct wg_view *view,
                      const struct wg_io_log_line *logged)
{
    struct wg_kernel_line line;

    if (!wg_kernel_line_parse(wg_span_of(logged->text), &line))
        return;
    wg_log_history_add(&state->history, &line, logged->wall_ns);

    const struct line_event *event = &line_events[line.kind];
    uint8_t gpu_index = find_gpu_index(view, line.pci);
    struct last_line *last_lines = state->last_lines[WG_MIN(gpu_index, WG_MAX_GPUS)];

    if (event->is_event &&
        (event->kind == WG_EVENT_RESET || event->kind == WG_EVENT_RESET_FAILED)) {
        take_reset_line(state, &last_lines[WG_EVENT_RESET], gpu_index, logged, &line);
        return;
    }
    if (logged->is_old || (!line.from_driver && gpu_index == WG_NO_GPU))
        return;

    /* Each XCC logs the same failed preemption, and its number is the line's step. */
    if (event->is_event && !continues_event(&last_lines[event->kind], LINE_GAP_NS, logged->wall_ns,
                                            event->step + (uint32_t)line.number))
        add_event(state, gpu_index, logged->wall_ns, &line);
    else
        amend_latest(state, gpu_index, logged->wall_ns, &line);
}

static void forget_delivered(struct events_state *state, bool lost_a_run)
{
    size_t kept = 0;

    for (size_t i = 0; i < state->count; i++) {
        if (lost_a_run || !state->events[i].published)
            state->events[kept++] = (struct waiting_event){ .record = state->events[i].record };
    }
    state->count = kept;
}

/* The rest of a fault's lines may not have reached the journal yet, so its event waits one run. */
static bool awaits_more_lines(const struct waiting_event *event)
{
    const struct wg_record_event *record = &event->record;

    return event->fresh && can_name_a_process(record->kind) &&
           (record->pid == 0 || (record->kind == WG_EVENT_VM_FAULT && record->pasid == 0));
}

static void explain_failure(struct wg_run *run, int error)
{
    enum wg_cause cause = WG_CAUSE_READ_FAILED;

    if (error == -EOPNOTSUPP)
        cause = WG_CAUSE_NO_JOURNAL;
    else if (error == -EACCES || error == -EPERM)
        cause = WG_CAUSE_DENIED_JOURNAL;
    wg_run_explain(run, cause, "the kernel log: %s", wg_error_text(error));
}

static void note_bindings(struct events_state *state, const struct wg_view *view)
{
    /* The node is always listed, so that a run without any state means an unfinished read. */
    wg_log_history_note_binding(&state->history, "", 0);
    for (const struct wg_view_gpu *gpu = view->gpus; gpu < view->gpus + view->gpu_count; gpu++)
        if (gpu->present && gpu->device.vendor == WG_VENDOR_AMD)
            wg_log_history_note_binding(&state->history, gpu->device.pci,
                                        state->has_caught_up ? gpu->device.inode : 0);
}

/* Returns whether lines may still be waiting. */
static bool read_lines(struct wg_context *context, struct events_state *state)
{
    struct wg_io_log_line logged = { 0 };
    struct wg_record_oom_kill kill;

    for (size_t lines = 1; state->count + MOST_EVENTS_PER_LINE <= MOST_EVENTS_WAITING; lines++) {
        int result = context->io->ops->next_log_line(context->io, &logged);

        if (result < 0) {
            explain_failure(&context->run, result);
            return false;
        }
        state->in_backlog = result > 0 && logged.is_old;
        state->has_caught_up |= !state->in_backlog;
        if (result == 0)
            return false;

        take_line(state, context->view, &logged);
        if (!logged.is_old && wg_oom_kill_parse(wg_span_of(logged.text), &kill))
            wg_run_add(&context->run, WG_RECORD_OOM_KILL, &kill);
        if (lines % MOST_LINES_PER_RUN == 0 &&
            (!logged.is_old || wg_io_now(context->io) - context->now_ns > LONGEST_RUN_NS))
            break;
    }
    return true;
}

static void add_history(struct wg_context *context, struct wg_gpu_history *gpu)
{
    struct wg_record_log_state record = gpu->state;

    record.left_the_bus = record.covers_binding && !wg_view_find_gpu(context->view, record.pci) &&
                          wg_exists(context->io, WG_PCI_DEVICES, record.pci) == -ENOENT;
    wg_run_add(&context->run, WG_RECORD_LOG_STATE, &record);

    for (size_t i = 0; (gpu->lines_changed || context->lost_a_run) && i < gpu->line_count; i++)
        wg_run_add(&context->run, WG_RECORD_LOG_LINE, &gpu->lines[i].record);
    gpu->lines_changed = false;
}

static void collect(struct wg_context *context, void *opaque)
{
    struct events_state *state = opaque;

    forget_delivered(state, context->lost_a_run);
    note_bindings(state, context->view);
    if (read_lines(context, state) && !context->lost_a_run)
        context->period_ns = CATCH_UP_PERIOD_NS;
    if (state->history.failed)
        explain_failure(&context->run, -ENOMEM);

    /* On a node with no GPU, the log matters only if it tells of one that has gone. */
    context->withhold = context->view->gpu_count == 0 && state->history.count <= 1;

    /* A later line may mend what the lines so far have raised. */
    if (state->in_backlog) {
        wg_run_explain(&context->run, WG_CAUSE_LOG_BACKLOG, NULL);
    } else {
        note_bindings(state, context->view);
        for (size_t i = 0; i < state->history.count; i++)
            add_history(context, state->history.gpus[i]);
    }

    for (size_t i = 0; i < state->count; i++) {
        struct waiting_event *event = &state->events[i];

        event->published = !awaits_more_lines(event);
        if (event->published)
            wg_run_add(&context->run, WG_RECORD_EVENT, &event->record);
    }
}

static void release(struct wg_io *io, void *state)
{
    (void)io;
    wg_log_history_release(&((struct events_state *)state)->history);
}

const struct wg_task wg_events_task = {
    .collector = WG_COLLECTOR_EVENTS,
    .thread = WG_THREAD_EVENTS,
    .vendor = WG_VENDOR_AMD,
    .fixed_period_ns = WG_SECOND,
    .state_size = sizeof(struct events_state),
    .collect = collect,
    .release = release,
};
