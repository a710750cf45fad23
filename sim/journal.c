/* The kernel log of one boot: the lines that a scenario's events, resets and rebinds leave, in
 * order of time. */
#include <string.h>

#include "sim/world.h"
#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define NEVER UINT64_MAX

/* A MES that has timed out this often for this long is dead. */
#define DEAD_MES_GAP_MS 30000
#define DEAD_MES_MS 60000

/* What each GPU logs without an event in the scenario. */
static const enum wg_sim_message own_messages[] = {
    WG_SIM_LOG_UNBOUND,
    WG_SIM_LOG_BOUND,
    WG_SIM_LOG_RESET,
    WG_SIM_LOG_RESET_SUCCEEDED,
};

static size_t count_own_sources(const struct wg_sim *sim)
{
    return WG_ARRAY_LEN(own_messages) * sim->device_count;
}

static size_t count_sources(const struct wg_sim *sim)
{
    return count_own_sources(sim) + WG_SIM_MAX_EVENTS + sim->oom_victim_count;
}

/* The GPUs' own messages come first, so that an event at the time of a bind follows that bind. */
static struct wg_sim_event source_at(const struct wg_sim *sim, size_t index)
{
    if (index >= count_own_sources(sim) + WG_SIM_MAX_EVENTS) {
        const struct wg_sim_process *victim =
            &sim->oom_victims[index - count_own_sources(sim) - WG_SIM_MAX_EVENTS]->plan;

        return (struct wg_sim_event){ WG_SIM_LOG_OOM_KILL, .pid = victim->pid,
                                      .at_ms = victim->life.from_ms + victim->life.for_ms,
                                      .every_ms = victim->life.every_ms };
    }
    if (index >= count_own_sources(sim))
        return sim->plan.events[index - count_own_sources(sim)];

    const struct wg_sim_device *device = &sim->devices[index / WG_ARRAY_LEN(own_messages)];
    enum wg_sim_message message = own_messages[index % WG_ARRAY_LEN(own_messages)];
    bool is_end = message == WG_SIM_LOG_UNBOUND || message == WG_SIM_LOG_RESET_SUCCEEDED;
    const struct wg_sim_span *span =
        message >= WG_SIM_LOG_BOUND ? &device->plan.life : &device->plan.reset;

    return (struct wg_sim_event){
        .message = span->for_ms && wg_sim_is_amd(device) ? message : WG_SIM_NO_MESSAGE,
        .gpu = device->index,
        .at_ms = span->from_ms + (is_end ? span->for_ms : 0),
        .every_ms = span->every_ms,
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

    uint64_t at = event->at_ms +
                  (from - event->at_ms + event->every_ms - 1) / event->every_ms * event->every_ms;
    return event->until_ms && at >= event->until_ms ? NEVER : at;
}

/* Moves the cursor on to the next event. Returns false if that has not happened yet. */
static bool advance(const struct wg_sim *sim, struct wg_sim_log_cursor *cursor)
{
    uint64_t first_ms = NEVER;
    size_t first_source = 0;

    for (size_t i = 0; i < count_sources(sim); i++) {
        struct wg_sim_event event = source_at(sim, i);
        uint64_t at = first_time_from(&event, cursor->at_ms + (i < cursor->next_source));

        if (at < first_ms) {
            first_ms = at;
            first_source = i;
        }
    }
    if (first_ms > wg_sim_now(sim))
        return false;

    cursor->at_ms = first_ms;
    cursor->next_source = first_source + 1;
    cursor->line = 0;
    return true;
}

/* What each message logs. A kernel without an entry has the wording of the next newer one.
 *
 * $G is the prefix that names the GPU, and $K is KFD's prefix, which in 6.1 does not. $A is the
 * GPU's address, $N the process's pid and $I its PASID. A line with $P, the process, is left out if
 * the event names none. */
/* clang-format off */
static const char *const wordings[][WG_SIM_KERNEL_COUNT] = {
    [WG_SIM_LOG_VM_FAULT] = {
        "$G[gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:8 pasid:$I)\n$G Process $P",
        "$G[gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:8 pasid:$I)\n$G for process $P)" },
    [WG_SIM_LOG_RING_TIMEOUT] = {
        "$Gring sdma0 timeout, signaled seq=4012, emitted seq=4014\n$G Process $P",
        "$Gring sdma0 timeout, signaled seq=4012, emitted seq=4014\n"
        "$GProcess information: process $P",
        "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, signaled seq=4012, "
        "emitted seq=4014\n"
        "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* Process information: process $P" },
    [WG_SIM_LOG_PREEMPTION_FAILURE] = {
        "$KThe cp might be in an unrecoverable state due to an unsuccessful queues preemption" },
    [WG_SIM_LOG_OVERSUBSCRIPTION] = {
        "$KRunlist is getting oversubscribed due to too many queues. Expect reduced ROCm "
        "performance.",
        "$KRunlist is getting oversubscribed. Expect reduced ROCm performance." },
    [WG_SIM_LOG_SDMA_EXHAUSTED] = { "$KNo more SDMA queue to allocate" },
    [WG_SIM_LOG_RESET] = { "$GGPU reset begin!. Source:  1", "$GGPU reset begin!" },
    [WG_SIM_LOG_RESET_SUCCEEDED] = { "$GGPU reset(1) succeeded!" },
    [WG_SIM_LOG_RESET_FAILED] = { "$GGPU reset(1) failed with error -62", "$GGPU reset(1) failed" },
    [WG_SIM_LOG_LOST] = { "$Gdevice lost from bus!" },
    [WG_SIM_LOG_FATAL_ERROR] = {
        "$G{1} Uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
        "$G{1}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
        "$Guncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!" },
    [WG_SIM_LOG_MES_TIMEOUT] = {
        "$GMES(0) failed to respond to msg=MISC (WAIT_REG_MEM)\n$Gfailed to reg_write_reg_wait",
        "$GMES failed to respond to msg=MISC (WAIT_REG_MEM)\n$Gfailed to reg_write_reg_wait",
        "[drm:mes_v11_0_submit_pkt_and_poll_completion.constprop.0 [amdgpu]] *ERROR* MES failed to "
        "response msg=14" },
    [WG_SIM_LOG_RECOVERY_DISABLED] = {
        "$Kfailed to remove hardware queue from MES, doorbell=0x1002\n"
        "$KMES might be in unrecoverable state, issue a GPU reset\n$GGPU recovery disabled." },
    [WG_SIM_LOG_SMU_TIMEOUT] = {
        "$GSMU: No response msg_reg: 12 resp_reg: 0\n$GFailed to export SMU metrics table!",
        "$GSMU: I'm not done with your previous command: SMN_C2PMSG_66:0x00000012 "
        "SMN_C2PMSG_82:0x00000005\n$GFailed to export SMU metrics table!" },
    [WG_SIM_LOG_RESUME_FAILED] = {
        "$Gamdgpu_device_ip_resume failed (-62).\n"
        "amdgpu $A: PM: failed to resume async: error -62" },
    [WG_SIM_LOG_PCIE_FAILED] = {
        "$GPCI error: detected callback!!\n$Gpci_channel_io_perm_failure: state(3)!!\n"
        "pcieport 0000:00:03.0: AER: device recovery failed",
        "amdgpu $A: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Inaccessible, "
        "(Unregistered Agent ID)\n[drm] PCI error: detected callback, state(2)!!\n"
        "pcieport 0000:00:03.0: AER: device recovery failed" },
    [WG_SIM_LOG_BAD_PAGE_LIMIT] = { "$GSaved bad pages 144 reaches threshold value 128" },
    [WG_SIM_LOG_POISON_CONSUMED] = {
        "$G{3}poison is consumed by client 10, kick off gpu reset flow",
        NULL,
        "$GRAS poison consumption, unmap queue flow succeeded: client id 10" },
    [WG_SIM_LOG_TASK_BLOCKED] = {
        "INFO: task python3:4100 blocked for more than 122 seconds.\nCall Trace:\n <TASK>\n"
        " dma_fence_wait_timeout+0xb6/0x180\n svm_range_map_to_gpus+0x183/0x3b0 [amdgpu]\n"
        " </TASK>" },
    [WG_SIM_LOG_IOMMU_FAULT] = {
        "amdgpu $A: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0014 address=0xe010000000 "
        "flags=0x0020]" },
    [WG_SIM_LOG_OOM_KILL] = {
        "Memory cgroup out of memory: Killed process $N (python3) total-vm:8388608kB" },
    [WG_SIM_LOG_BOUND] = {
        "[drm] Initialized amdgpu 3.64.0 for $A on minor 0",
        NULL,
        "[drm] Initialized amdgpu 3.49.0 20150101 for $A on minor 0" },
    [WG_SIM_LOG_UNBOUND] = { "$Gfinishing device.", "$Gamdgpu: finishing device." },
};
/* clang-format on */

static const char *wording_of(const struct wg_sim *sim, const struct wg_sim_event *event)
{
    size_t kernel = sim->plan.kernel;

    if (event->message == WG_SIM_LOG_TEXT)
        return event->text;
    while (!wordings[event->message][kernel])
        kernel--;
    return wordings[event->message][kernel];
}

struct culprit {
    const char *comm; /* NULL if the event names no process */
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
    return (struct culprit){ 0 };
}

/* Returns false if the line is left out. */
static bool fill_in(const struct wg_sim *sim, const struct wg_sim_event *event,
                    struct wg_span wording, char *ret, size_t size)
{
    struct culprit who = find_culprit(sim, event, sim->log.at_ms);
    const char *pci = sim->devices[event->gpu].pci;

    ret[0] = '\0';
    for (size_t i = 0, used = 0; i < wording.size; i++, used += strlen(ret + used)) {
        int field = wording.data[i] == '$' ? wording.data[++i] : 0;

        if (field == 'K' && sim->plan.kernel == WG_SIM_LINUX_6_1)
            wg_text_copy(ret + used, size - used, "amdgpu: ");
        else if (field == 'G' || field == 'K')
            wg_text_format(ret + used, size - used, "amdgpu %s: %s", pci,
                           sim->plan.kernel == WG_SIM_LINUX_7_3 ? "" : "amdgpu: ");
        else if (field == 'A')
            wg_text_copy(ret + used, size - used, pci);
        else if (field == 'N')
            wg_text_format(ret + used, size - used, "%u", event->pid);
        else if (field == 'I')
            wg_text_format(ret + used, size - used, "%u", who.pasid);
        else if (field == 'P' && who.comm)
            wg_text_format(ret + used, size - used, "%.15s pid %u thread %.15s pid %u", who.comm,
                           who.pid, who.comm, who.pid);
        else if (field == 'P')
            return false;
        else
            wg_text_format(ret + used, size - used, "%c", wording.data[i]);
    }
    return true;
}

/* Returns false if the cursor's event has no more lines. */
static bool write_next_line(struct wg_sim *sim, struct wg_io_log_line *ret)
{
    struct wg_sim_log_cursor *cursor = &sim->log;
    struct wg_sim_event event = source_at(sim, cursor->next_source - 1);
    struct wg_span rest = wg_span_of(wording_of(sim, &event)), wording;

    ret->wall_ns = sim->start_wall_ns + cursor->at_ms * WG_MILLISECOND;
    ret->is_old = cursor->at_ms < cursor->opened_ms;
    for (unsigned line = 0; wg_span_next_line(&rest, &wording); line++) {
        if (line >= cursor->line && fill_in(sim, &event, wording, ret->text, sizeof(ret->text))) {
            cursor->line = line + 1;
            return true;
        }
    }
    return false;
}

int wg_sim_next_log_line(struct wg_sim *sim, struct wg_io_log_line *ret)
{
    if (!sim->log.started)
        sim->log = (struct wg_sim_log_cursor){ .started = true, .opened_ms = wg_sim_now(sim) };

    while (sim->log.next_source == 0 || !write_next_line(sim, ret))
        if (!advance(sim, &sim->log))
            return 0;
    return 1;
}

void wg_sim_reopen_log(struct wg_sim *sim)
{
    sim->log.started = false;
}

bool wg_sim_log_condemns(const struct wg_sim *sim, unsigned gpu)
{
    struct wg_sim_log_cursor cursor = { 0 };
    bool needs_reset = false, needs_rebind = false, retired = false, was_retired = false;
    uint64_t mes_since_ms = NEVER, mes_last_ms = 0;

    while (advance(sim, &cursor)) {
        struct wg_sim_event event = source_at(sim, cursor.next_source - 1);

        switch (event.gpu == gpu ? event.message : WG_SIM_NO_MESSAGE) {
        case WG_SIM_LOG_MES_TIMEOUT:
            if (mes_since_ms == NEVER || cursor.at_ms - mes_last_ms > DEAD_MES_GAP_MS)
                mes_since_ms = cursor.at_ms;
            mes_last_ms = cursor.at_ms;
            needs_reset |= mes_last_ms - mes_since_ms >= DEAD_MES_MS;
            break;
        case WG_SIM_LOG_RESET_FAILED:
        case WG_SIM_LOG_LOST:
        case WG_SIM_LOG_RECOVERY_DISABLED:
        case WG_SIM_LOG_RESUME_FAILED:
        case WG_SIM_LOG_PCIE_FAILED:
            needs_reset = true;
            break;
        case WG_SIM_LOG_FATAL_ERROR:
            needs_rebind = true;
            break;
        case WG_SIM_LOG_BAD_PAGE_LIMIT:
            retired = true;
            break;
        case WG_SIM_LOG_UNBOUND:
            /* The driver repeats the line in its next probe, if the board is still past the limit.
             */
            was_retired |= retired;
            retired = false;
            break;
        case WG_SIM_LOG_BOUND:
            needs_rebind = was_retired = false;
            __attribute__((fallthrough));
        case WG_SIM_LOG_RESET_SUCCEEDED:
            needs_reset = false;
            mes_since_ms = NEVER;
            break;
        default:
            break;
        }
    }
    return needs_reset || needs_rebind || retired || was_retired;
}
