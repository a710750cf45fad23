/* Works out the state of one process and its queues at a given time. */
#include "sim/world.h"

#define FIRST_PASID 32769
#define PASID_COUNT 32000

bool wg_sim_task_alive(const struct wg_sim_task *task, uint64_t now)
{
    return wg_sim_span_active(&task->plan.life, now);
}

uint64_t wg_sim_task_age(const struct wg_sim_task *task, uint64_t now)
{
    return now - wg_sim_span_last_start(&task->plan.life, now);
}

bool wg_sim_task_evicted(const struct wg_sim_task *task, uint64_t now)
{
    return wg_sim_span_active(&task->plan.evicted, wg_sim_task_age(task, now));
}

bool wg_sim_task_sees(const struct wg_sim_task *task, const struct wg_sim_device *device)
{
    return !task->plan.confined || task->gpu_mask >> device->index & 1;
}

bool wg_sim_work_alive(const struct wg_sim *sim, const struct wg_sim_task *task,
                       const struct wg_sim_work *work, uint64_t now)
{
    const struct wg_sim_device *device = &sim->devices[work->gpu];

    if (!wg_sim_task_alive(task, now) ||
        !wg_sim_span_active(&work->life, wg_sim_task_age(task, now)))
        return false;
    return wg_sim_is_amd(device) ? work->partition < wg_sim_device_nodes(device, now)
                                 : wg_sim_device_bound(device, now);
}

static bool is_kfd_work_at(const struct wg_sim_work *work, unsigned context, unsigned gpu,
                           unsigned partition)
{
    return !wg_sim_is_drm_client(work->kind) && work->context == context && work->gpu == gpu &&
           work->partition == partition;
}

/* An older KFD has one PASID a process, for which `work` may be NULL. Otherwise there is one for
 * each open render node. */
uint32_t wg_sim_task_pasid(const struct wg_sim *sim, const struct wg_sim_task *task,
                           const struct wg_sim_work *work, uint64_t now)
{
    unsigned which = 0;

    if (work && wg_sim_is_drm_client(work->kind)) {
        which = 1 + (work - task->plan.work);
    } else if (work && wg_sim_has_pasid_per_gpu(sim)) {
        while (!is_kfd_work_at(&task->plan.work[which], work->context, work->gpu, work->partition))
            which++;
    }

    uint64_t per_round = sim->task_count * (WG_SIM_MAX_WORK + 1);
    uint64_t round =
        (wg_sim_span_begun(&task->plan.life, now) - 1) % WG_MAX(1, PASID_COUNT / per_round);

    /* Where only the PASID tells clients apart, it is used again at once, which is the hardest case
     * for a reader. */
    if (sim->plan.dkms == WG_SIM_DKMS_6_12_12)
        round = 0;
    return FIRST_PASID + (round * per_round + which * sim->task_count + task->index) % PASID_COUNT;
}

static bool counts_sdma_time(const struct wg_sim *sim, const struct wg_sim_device *device)
{
    uint32_t target = device->chip->gfx_target;

    return (target != 90402 && target != 90500) || !(sim->plan.dkms || device->plan.old_firmware);
}

struct wg_sim_holding wg_sim_task_holding(const struct wg_sim *sim, const struct wg_sim_task *task,
                                          unsigned context, unsigned gpu, unsigned partition,
                                          uint64_t now)
{
    struct wg_sim_holding holding = { 0 };
    uint64_t age = wg_sim_task_age(task, now);

    for (unsigned i = 0; i < task->work_count; i++) {
        const struct wg_sim_work *work = &task->plan.work[i];

        if (!is_kfd_work_at(work, context, gpu, partition))
            continue;
        if (!holding.first)
            holding.first = work;
        if (wg_sim_work_alive(sim, task, work, now))
            holding.vram_bytes += work->vram_bytes;
        if ((work->kind == WG_SIM_SDMA || work->kind == WG_SIM_SDMA_XGMI) &&
            counts_sdma_time(sim, &sim->devices[gpu]))
            holding.sdma_us += (uint64_t)(work->load * 1000 * work->queues *
                                          (double)wg_sim_span_total(&work->life, age));
    }

    if (holding.first) {
        /* The driver adds an eviction's time only when it ends. */
        holding.evicted_ms =
            wg_sim_span_ended(&task->plan.evicted, age) * task->plan.evicted.for_ms;
        holding.page_faults = age * task->plan.faults_per_second / 1000;
        holding.pasid = wg_sim_task_pasid(sim, task, holding.first, now);
    }
    return holding;
}

struct wg_sim_work_phase wg_sim_work_phase(const struct wg_sim_task *task,
                                           const struct wg_sim_work *work, uint64_t now)
{
    for (size_t i = 0; i < WG_SIM_MAX_PHASES && work->phases[i].span.for_ms; i++)
        if (wg_sim_span_active(&work->phases[i].span, wg_sim_task_age(task, now)))
            return work->phases[i];
    return (struct wg_sim_work_phase){ .load = work->load,
                                       .backlog_packets = work->backlog_packets,
                                       .packets_per_second = work->packets_per_second };
}

uint32_t wg_sim_queue_doorbell(const struct wg_sim *sim, const struct wg_sim_queue *queue)
{
    unsigned gpu = queue->work->gpu;
    unsigned dwords = sim->devices[gpu].chip->layout->major < 9 ? 1 : 2;
    unsigned page = 2 + queue->task->doorbell_page[gpu] + queue->work->context;

    return (page * 1024 + queue->id) * dwords;
}

/* On gfx7 and gfx8 the runtime maps an AQL ring twice in a row, and declares both. */
uint32_t wg_sim_queue_mapped_bytes(const struct wg_sim *sim, const struct wg_sim_queue *queue)
{
    const struct wg_sim_work *work = queue->work;
    bool is_aql = work->kind == WG_SIM_COMPUTE && !work->pm4;

    return work->ring_bytes * (is_aql && sim->devices[work->gpu].chip->layout->major < 9 ? 2 : 1);
}

static uint64_t time_within(const struct wg_sim_span *span, uint64_t from, uint64_t until)
{
    return wg_sim_span_total(span, until) - wg_sim_span_total(span, from);
}

uint64_t wg_sim_queue_consumed(const struct wg_sim_queue *queue, uint64_t now)
{
    const struct wg_sim_work *work = queue->work;
    uint64_t age = wg_sim_task_age(queue->task, now);
    uint64_t made = wg_sim_span_last_start(&work->life, age);

    /* Only one kind of pause is subtracted, so that two overlapping pauses cannot make the time go
     * backwards. */
    const struct wg_sim_span *pause =
        work->stall.for_ms ? &work->stall : &queue->task->plan.evicted;
    uint64_t usual_ms = age - made - time_within(pause, made, age), in_phases = 0;

    for (size_t i = 0; i < WG_SIM_MAX_PHASES && work->phases[i].span.for_ms; i++) {
        uint64_t ms = time_within(&work->phases[i].span, made, age);

        usual_ms -= ms;
        in_phases += ms * work->phases[i].packets_per_second;
    }
    return (usual_ms * work->packets_per_second + in_phases) / 1000;
}

unsigned wg_sim_queue_backlog(const struct wg_sim_queue *queue, uint64_t now)
{
    const struct wg_sim_work *work = queue->work;
    struct wg_sim_work_phase phase = wg_sim_work_phase(queue->task, work, now);
    double backlog = phase.backlog_packets;
    bool stands_still = phase.span.for_ms && phase.packets_per_second == 0;

    if (!stands_still && !wg_sim_span_active(&work->stall, wg_sim_task_age(queue->task, now)))
        backlog *= 1 + WG_MIN(work->swing, 1) * wg_sim_wander(~(uint64_t)queue->serial, now);
    return WG_MIN((unsigned)backlog, work->ring_bytes / WG_SIM_PACKET_BYTES);
}
