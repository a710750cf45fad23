/* The kernel log: the lines that a scenario's events and resets leave, in order of time. */
#include <string.h>

#include "sim/world.h"
#include "wavegauge/text.h"

#define NEVER UINT64_MAX

/* The scenario's events come first, then the beginnings and the ends of each GPU's resets. */
static struct wg_sim_event source_at(const struct wg_sim *sim, size_t index)
{
    if (index < WG_SIM_MAX_EVENTS)
        return sim->plan.events[index];

    const struct wg_sim_device *device = &sim->devices[(index - WG_SIM_MAX_EVENTS) / 2];
    bool is_end = (index - WG_SIM_MAX_EVENTS) % 2;
    enum wg_sim_message message = is_end ? WG_SIM_LOG_RESET_SUCCEEDED : WG_SIM_LOG_RESET;
    const struct wg_sim_span *reset = &device->plan.reset;
    return (struct wg_sim_event){
        .message = reset->for_ms && wg_sim_is_amd(device) ? message : WG_SIM_NO_MESSAGE,
        .gpu = device->index,
        .at_ms = reset->from_ms + (is_end ? reset->for_ms : 0),
        .every_ms = reset->every_ms,
    };
}

static uint64_t first_time_from(const struct wg_sim_event *event, uint64_t from)
{
    if (!event->message)
        return NEVER;
    if (event->at_ms >= from)
        return event->at_ms;
    if (!event->every_ms)
        return NEVER;
    return event->at_ms +
           (from - event->at_ms + event->every_ms - 1) / event->every_ms * event->every_ms;
}

struct culprit {
    const char *comm;
    uint32_t pid;
    uint32_t pasid;
};

static struct culprit find_culprit(const struct wg_sim *sim, const struct wg_sim_event *event,
                                   uint64_t at)
{
    for (const struct wg_sim_task *task = sim->tasks; task < sim->tasks + sim->task_count; task++) {
        if (task->plan.pid != event->pid || !wg_sim_task_alive(task, at))
            continue;
        for (const struct wg_sim_work *work = task->plan.work;
             work < task->plan.work + task->work_count; work++)
            if (work->gpu == event->gpu)
                return (struct culprit){ task->plan.comm, event->pid,
                                         wg_sim_task_pasid(sim, task, work, at) };
    }
    return (struct culprit){ .comm = "" };
}

/* Writes one line of an event, without the device's name. False if the event has no more. */
static bool write_line(const struct wg_sim *sim, const struct wg_sim_event *event, uint64_t at,
                       unsigned line, char *ret, size_t size)
{
    struct culprit who = find_culprit(sim, event, at);
    bool newest = sim->plan.kernel == WG_SIM_LINUX_7_3;
    bool fault = event->message == WG_SIM_LOG_VM_FAULT;

    if (line == 1 && who.pid && (fault || event->message == WG_SIM_LOG_RING_TIMEOUT)) {
        const char *lead = fault ? " for process" : "Process information: process";

        return wg_text_format(ret, size, "%s %.15s pid %u thread %.15s pid %u%s",
                              newest ? " Process" : lead, who.comm, who.pid, who.comm, who.pid,
                              fault && !newest ? ")" : "");
    }
    if (line > 0)
        return false;

    switch (event->message) {
    case WG_SIM_LOG_VM_FAULT:
        return wg_text_format(ret, size,
                              "[gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:8 pasid:%u)",
                              who.pasid);
    case WG_SIM_LOG_RING_TIMEOUT:
        return wg_text_copy(ret, size, "ring sdma0 timeout, signaled seq=4012, emitted seq=4014");
    case WG_SIM_LOG_PREEMPTION_FAILURE:
        return wg_text_copy(ret, size,
                            "The cp might be in an unrecoverable state due to an unsuccessful "
                            "queues preemption");
    case WG_SIM_LOG_OVERSUBSCRIPTION:
        return wg_text_format(ret, size,
                              "Runlist is getting oversubscribed%s. Expect reduced ROCm "
                              "performance.",
                              newest ? " due to too many queues" : "");
    case WG_SIM_LOG_SDMA_EXHAUSTED:
        return wg_text_copy(ret, size, "No more SDMA queue to allocate");
    case WG_SIM_LOG_RESET_SUCCEEDED:
        return wg_text_copy(ret, size, "GPU reset(1) succeeded!");
    case WG_SIM_LOG_RESET_FAILED:
        return wg_text_format(ret, size, "GPU reset(1) failed%s", newest ? " with error -62" : "");
    case WG_SIM_LOG_LOST:
        return wg_text_copy(ret, size, "device lost from bus!");
    case WG_SIM_LOG_FATAL_ERROR:
        return wg_text_format(ret, size,
                              "%suncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
                              newest ? "{1}" : "");
    default:
        return wg_text_copy(ret, size,
                            newest ? "GPU reset begin!. Source:  1" : "GPU reset begin!");
    }
}

static void write_prefix(const struct wg_sim *sim, const struct wg_sim_event *event, char *ret,
                         size_t size)
{
    enum wg_sim_message message = event->message;
    bool oldest = sim->plan.kernel == WG_SIM_LINUX_6_1;

    /* In 6.1 only faults and resets name their GPU. */
    if (oldest && message == WG_SIM_LOG_RING_TIMEOUT)
        wg_text_copy(ret, size, "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ");
    else if (oldest && message != WG_SIM_LOG_VM_FAULT && message < WG_SIM_LOG_RESET)
        wg_text_copy(ret, size, "amdgpu: ");
    else
        wg_text_format(ret, size, "amdgpu %s: %s", sim->devices[event->gpu].pci,
                       sim->plan.kernel == WG_SIM_LINUX_7_3 ? "" : "amdgpu: ");
}

static bool write_message(struct wg_sim *sim, struct wg_io_log_line *ret)
{
    struct wg_sim_event event = source_at(sim, sim->log.source);

    write_prefix(sim, &event, ret->text, sizeof(ret->text));
    size_t used = strlen(ret->text);
    ret->wall_ns = sim->start_wall_ns + sim->log.at_ms * WG_MILLISECOND;
    return write_line(sim, &event, sim->log.at_ms, sim->log.line++, ret->text + used,
                      sizeof(ret->text) - used);
}

int wg_sim_next_log_line(struct wg_sim *sim, struct wg_io_log_line *ret)
{
    struct wg_sim_log_cursor *cursor = &sim->log;
    size_t sources = WG_SIM_MAX_EVENTS + 2 * sim->device_count;
    uint64_t now = wg_sim_now(sim);

    if (!cursor->started)
        *cursor = (struct wg_sim_log_cursor){ .started = true, .at_ms = now, .source = sources };
    if (cursor->source < sources && write_message(sim, ret))
        return 1;

    struct wg_sim_log_cursor next = { .started = true, .at_ms = NEVER };
    for (size_t i = 0; i < sources; i++) {
        struct wg_sim_event event = source_at(sim, i);
        uint64_t at = first_time_from(&event, cursor->at_ms + (i <= cursor->source));

        if (at < next.at_ms) {
            next.at_ms = at;
            next.source = i;
        }
    }
    if (next.at_ms > now)
        return 0;

    *cursor = next;
    return write_message(sim, ret);
}
