/* Resets, faults and the like, from the kernel log. */
#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/amdgpu/kernel_log.h"
#include "wavegauge/text.h"

/* What a run leaves unread waits in the log for the next, which then comes early. */
#define MOST_LINES_PER_RUN 8192
#define MOST_EVENTS_WAITING 64
#define MOST_EVENTS_PER_LINE 2
#define CATCH_UP_PERIOD_NS (100 * WG_MILLISECOND)

/* How far apart the lines of one event can be. */
#define LINE_GAP_NS WG_SECOND
#define RESET_GAP_NS (600 * WG_SECOND)

struct waiting_event {
    struct wg_record_event record;
    bool fresh;     /* it began in this run */
    bool published; /* in the last run, which may have been lost */
};

/* The latest line of one kind of event on one GPU. */
struct trail {
    uint64_t wall_ns; /* 0 if there has been none */
    uint32_t step;
};

struct events_state {
    size_t count;
    struct waiting_event events[MOST_EVENTS_WAITING];
    struct trail trails[WG_MAX_GPUS + 1][WG_EVENT_KIND_COUNT]; /* the last is for no GPU */
};

/* Linux 6.1 names no device in many lines. With one GPU there is no doubt. */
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

/* Whether the line carries on an event that an earlier one began. */
static bool follow_trail(struct trail *trail, uint64_t gap_ns, uint64_t wall_ns, uint32_t step)
{
    bool carries_on =
        trail->wall_ns != 0 && step > trail->step && wall_ns - trail->wall_ns <= gap_ns;

    *trail = (struct trail){ .wall_ns = wall_ns, .step = step };
    return carries_on;
}

static struct wg_record_event *add_event(struct events_state *state, uint8_t gpu_index,
                                         uint64_t wall_ns, const struct wg_kernel_line *line)
{
    struct waiting_event *event = &state->events[state->count++];

    *event = (struct waiting_event){
        .record = { .wall_ns = wall_ns, .gpu = gpu_index, .kind = (uint8_t)line->kind },
        .fresh = true,
    };
    wg_span_copy(line->message, event->record.message, sizeof(event->record.message));
    add_culprit(&event->record, line);
    return &event->record;
}

/* Whichever of its lines comes first counts the reset, and the first outcome ends it. */
static void take_reset_line(struct events_state *state, struct trail *trail, uint8_t gpu_index,
                            uint64_t wall_ns, const struct wg_kernel_line *line)
{
    bool had_outcome = trail->step != WG_RESET_BEGINS;
    bool carries_on = follow_trail(trail, RESET_GAP_NS, wall_ns, line->step);

    if (!carries_on)
        add_event(state, gpu_index, wall_ns, line)->kind = WG_EVENT_RESET;
    if (line->step != WG_RESET_BEGINS && !(carries_on && had_outcome))
        add_event(state, gpu_index, wall_ns, line)->succeeded = line->kind == WG_EVENT_RESET;
}

static void take_line(struct events_state *state, const struct wg_view *view,
                      const struct wg_io_log_line *logged)
{
    struct wg_kernel_line line;

    if (!wg_kernel_line_parse(wg_span_of(logged->text), &line))
        return;

    uint8_t gpu_index = find_gpu_index(view, line.pci);
    struct trail *trails = state->trails[WG_MIN(gpu_index, WG_MAX_GPUS)];

    if (line.is_event && (line.kind == WG_EVENT_RESET || line.kind == WG_EVENT_RESET_FAILED))
        take_reset_line(state, &trails[WG_EVENT_RESET], gpu_index, logged->wall_ns, &line);
    else if (line.is_event &&
             !follow_trail(&trails[line.kind], LINE_GAP_NS, logged->wall_ns, line.step))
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

/* The rest of a fault's lines may not have reached the journal yet, so it waits for one run. */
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

/* Returns whether lines may still be waiting. */
static bool read_lines(struct wg_context *context, struct events_state *state)
{
    struct wg_io_log_line logged = { 0 };

    for (int lines = 0;
         lines < MOST_LINES_PER_RUN && state->count + MOST_EVENTS_PER_LINE <= MOST_EVENTS_WAITING;
         lines++) {
        int result = context->io->ops->next_log_line(context->io, &logged);

        if (result < 0)
            explain_failure(&context->run, result);
        if (result <= 0)
            return false;
        if (!logged.is_old)
            take_line(state, context->view, &logged);
    }
    return true;
}

static void collect(struct wg_context *context, void *opaque)
{
    struct events_state *state = opaque;

    forget_delivered(state, context->lost_a_run);
    if (read_lines(context, state) && !context->lost_a_run)
        context->period_ns = CATCH_UP_PERIOD_NS;

    for (size_t i = 0; i < state->count; i++) {
        struct waiting_event *event = &state->events[i];

        event->published = !awaits_more_lines(event);
        if (event->published)
            wg_run_add(&context->run, WG_RECORD_EVENT, &event->record);
    }
}

const struct wg_task wg_events_task = {
    .collector = WG_COLLECTOR_EVENTS,
    .thread = WG_THREAD_EVENTS,
    .vendor = WG_VENDOR_AMD,
    .fixed_period_ns = WG_SECOND,
    .state_size = sizeof(struct events_state),
    .collect = collect,
};
