/* Gives the simulator's true values, for tests to compare with what is served. */
#include "sim/sdma.h"

size_t wg_sim_gpu_count(const struct wg_sim *sim)
{
    return sim->device_count;
}

size_t wg_sim_process_count(const struct wg_sim *sim)
{
    return sim->task_count;
}

const struct wg_sim_scenario *wg_sim_scenario_of(const struct wg_sim *sim)
{
    return &sim->plan;
}

const struct wg_sim_process *wg_sim_process_at(const struct wg_sim *sim, size_t process)
{
    return &sim->tasks[process].plan;
}

static bool in_use(const struct wg_sim *sim, const struct wg_sim_device *device, uint64_t now)
{
    for (size_t partition = 0; partition < WG_MAX_PARTITIONS; partition++) {
        const struct wg_sim_queue_list *list = &device->partitions[partition];

        for (size_t i = 0; i < list->count; i++)
            if (wg_sim_work_alive(sim, list->queues[i]->task, list->queues[i]->work, now))
                return true;
    }
    return false;
}

bool wg_sim_is_sick(const struct wg_sim *sim, unsigned gpu)
{
    const struct wg_sim_device *device = &sim->devices[gpu];
    enum wg_sim_ailment ailment = device->plan.ailment;
    uint64_t now = wg_sim_now(sim);

    if (!wg_sim_device_bound(device, now))
        return !device->plan.passed_through;
    if (device->plan.no_kfd_node || wg_sim_log_condemns(sim, gpu))
        return true;

    if (ailment == WG_SIM_UNCORRECTABLE_ERRORS || ailment == WG_SIM_FATAL_ERROR ||
        ailment == WG_SIM_FAILED_PAGE)
        return wg_sim_device_has_ailed(device, ailment, now);
    return (ailment == WG_SIM_DEAD || ailment == WG_SIM_WAKE_FAILED ||
            ailment == WG_SIM_OVERHEATED) &&
           wg_sim_device_ails(device, ailment, now);
}

struct wg_sim_gpu_truth wg_sim_gpu_truth(const struct wg_sim *sim, unsigned gpu)
{
    const struct wg_sim_device *device = &sim->devices[gpu];
    uint64_t now = wg_sim_now(sim);
    struct wg_sim_gpu_truth truth = {
        .pci = device->pci,
        .card = device->card,
        .render_minor = 128 + device->card,
        .xccs = device->xccs,
        .partitions = wg_sim_device_nodes(device, now),
        .gfx_target = device->chip->gfx_target,
        .register_bytes = wg_sim_device_register_bytes(device),
        .bound = wg_sim_device_bound(device, now),
        .resetting = wg_sim_device_resetting(device, now),
        .suspended = wg_sim_device_suspended(sim, device, now),
        .virtual_function = device->plan.virtual_function,
        .partitionable = device->chip->xcc_mask != 0,
        .has_gfxoff =
            device->chip->gfxoff && (!sim->plan.no_gfxoff || device->plan.virtual_function),
        .gfxoff_held_off = now < atomic_load(&device->gfxoff_returns_ms),
        .has_occupancy_file = wg_sim_device_has_occupancy(sim, device),
        .in_use = in_use(sim, device, now),
        .resets = wg_sim_span_begun(&device->plan.reset, now),
        .wakeups = atomic_load(&device->wakeups),
        .ptl = wg_sim_device_ptl(sim, device, now),
        .iq_wait_time = { wg_sim_device_iq_wait(sim, device, 0),
                          wg_sim_device_iq_wait(sim, device, 1) },
        .vram_bytes = device->chip->vram_gib * WG_SIM_GIB,
        .vram_used_bytes = wg_sim_device_vram_used(sim, device, now),
        .sensors = wg_sim_device_sensors(device, now),
        .totals = wg_sim_device_totals(device, now),
    };

    for (unsigned xcc = 0; wg_sim_is_amd(device) && xcc < device->xccs; xcc++)
        truth.xcc_bases[xcc] = wg_sim_device_xcc_base(device, xcc);
    for (const struct wg_sim_task *task = sim->tasks; task < sim->tasks + sim->task_count; task++) {
        if (!wg_sim_task_alive(task, now))
            continue;
        truth.holders += truth.partitions && task->contexts && wg_sim_task_sees(task, device);
        truth.held_by_global_lock |= task->contexts && sim->plan.kernel != WG_SIM_LINUX_7_3;
        truth.has_clients |= task->gpu_mask >> gpu & 1;
    }
    return truth;
}

bool wg_sim_mqds_may_overrun(const struct wg_sim *sim, bool by_type)
{
    uint64_t now = wg_sim_now(sim);

    for (const struct wg_sim_task *task = sim->tasks; task < sim->tasks + sim->task_count; task++) {
        bool several_xccs = false, last_engine = false;

        for (size_t i = 0; i < task->queue_count; i++) {
            const struct wg_sim_work *work = task->queues[i].work;
            const struct wg_sim_device *device = &sim->devices[work->gpu];
            bool has_xgmi = wg_sim_queue_slots(device, WG_SIM_SDMA_XGMI, now) > 0;

            if (!wg_sim_work_alive(sim, task, work, now))
                continue;
            several_xccs |=
                work->kind == WG_SIM_COMPUTE && device->xccs > wg_sim_device_mode(device, now);
            last_engine |= work->kind == (has_xgmi ? WG_SIM_SDMA_XGMI : WG_SIM_SDMA) &&
                           (by_type || wg_sim_sdma_engine_of(sim, &task->queues[i], now) + 1 ==
                                           wg_sim_sdma_engines(device, now));
        }
        if (several_xccs && last_engine)
            return true;
    }
    return false;
}

static uint64_t digest_queues(const struct wg_sim *sim, const struct wg_sim_queue_list *list,
                              uint64_t now)
{
    uint64_t digest = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct wg_sim_queue *queue = list->queues[i];
        if (!wg_sim_work_alive(sim, queue->task, queue->work, now))
            continue;

        uint64_t age = wg_sim_task_age(queue->task, now);
        uint64_t made = now - age + wg_sim_span_last_start(&queue->work->life, age);
        digest +=
            wg_mix(made << 24 | queue->serial << 1 | wg_sim_task_evicted(queue->task, now)) + 1;
    }
    return digest;
}

/* This covers one task, or all if `task` is NULL. */
static unsigned round_waves(const struct wg_sim_device *device,
                            const struct wg_sim_schedule *schedule, const struct wg_sim_task *task)
{
    unsigned per_unit = device->chip->simds_per_unit * device->chip->waves_per_simd;
    uint32_t counted = 0;
    unsigned units = 0;

    for (unsigned i = 0; i < WG_SIM_MAX_SLOTS; i++) {
        const struct wg_sim_queue *queue = schedule->slots[i].queue;
        unsigned waves = 0;

        if (!queue || counted >> i & 1 || (task && queue->task != task))
            continue;
        for (unsigned j = i; j < WG_SIM_MAX_SLOTS; j++) {
            if (wg_sim_same_context(queue, schedule->slots[j].queue)) {
                waves += wg_sim_slot_waves(schedule, &schedule->slots[j]);
                counted |= 1U << j;
            }
        }
        units += (waves + per_unit - 1) / per_unit;
    }
    return units * per_unit;
}

bool wg_sim_partition_truth(const struct wg_sim *sim, unsigned gpu, unsigned partition,
                            struct wg_sim_partition_truth *ret)
{
    static const char *const schedulers[] = { "hws", "hws_no_oversubscription", "no_hws", "mes" };
    const struct wg_sim_device *device = &sim->devices[gpu];
    const struct wg_sim_chip_facts *chip = device->chip;
    uint64_t now = wg_sim_now(sim);
    struct wg_sim_schedule schedule;

    if (partition >= wg_sim_device_nodes(device, now))
        return false;

    wg_sim_schedule(sim, device, partition, now, &schedule);
    *ret = (struct wg_sim_partition_truth){
        .gpu_id = wg_sim_device_gpu_id(device, partition, now),
        .scheduler = schedulers[wg_sim_policy(sim, device)],
        .compute_units = chip->compute_units * schedule.xccs,
        .waves_per_unit = chip->simds_per_unit * chip->waves_per_simd,
        .processes = schedule.processes,
        .process_limit = schedule.process_limit,
        .queues_digest = digest_queues(sim, &device->partitions[partition], now),
        .rounded_waves = round_waves(device, &schedule, NULL),
        .has_runlist = schedule.has_runlist,
        .oversubscribed = schedule.oversubscribed,
    };
    for (unsigned kind = 0; kind < WG_SIM_QUEUE_KINDS; kind++) {
        ret->queues[kind] = schedule.queues[kind];
        ret->queue_slots[kind] = wg_sim_queue_slots(device, WG_SIM_COMPUTE + kind, now);
    }

    for (unsigned i = 0; i < WG_SIM_MAX_SLOTS; i++) {
        const struct wg_sim_queue *queue = schedule.slots[i].queue;
        if (!queue)
            continue;

        unsigned backlog = wg_sim_queue_backlog(queue, now);
        ret->waves += wg_sim_slot_waves(&schedule, &schedule.slots[i]);
        ret->slots_waiting += queue->work->waiting;
        ret->backlog_bytes += (uint64_t)backlog * WG_SIM_PACKET_BYTES;
        ret->slots[ret->slots_occupied++] = (struct wg_sim_slot_truth){
            .pipe = i / chip->queues_per_pipe,
            .queue = i % chip->queues_per_pipe,
            .vmid = schedule.slots[i].vmid,
            .doorbell = wg_sim_queue_doorbell(sim, queue),
            .pid = queue->task->plan.pid,
            .backlog_packets = backlog,
            .ring_bytes = queue->work->ring_bytes,
            .pm4 = queue->work->pm4,
        };
    }
    return true;
}

bool wg_sim_process_truth(const struct wg_sim *sim, size_t process, unsigned gpu,
                          unsigned partition, struct wg_sim_process_truth *ret)
{
    const struct wg_sim_task *task = &sim->tasks[process];
    uint64_t now = wg_sim_now(sim);

    if (!wg_sim_task_alive(task, now) || partition >= wg_sim_device_nodes(&sim->devices[gpu], now))
        return false;

    struct wg_sim_process_truth truth = {
        .pid = task->plan.pid,
        .age_ms = wg_sim_task_age(task, now),
        .contexts = task->contexts,
        .evicted = wg_sim_task_evicted(task, now),
    };
    for (unsigned context = 0; context < task->contexts; context++) {
        struct wg_sim_holding holding =
            wg_sim_task_holding(sim, task, context, gpu, partition, now);

        truth.pasid = truth.pasid ? truth.pasid : holding.pasid;
        truth.vram_bytes += holding.vram_bytes;
        truth.sdma_us += holding.sdma_us;
        truth.evicted_ms += holding.evicted_ms;
        truth.page_faults += holding.page_faults;
    }
    for (const struct wg_sim_queue *queue = task->queues; queue < task->queues + task->queue_count;
         queue++) {
        const struct wg_sim_work *work = queue->work;

        if (work->gpu != gpu || work->partition != partition ||
            !wg_sim_work_alive(sim, task, work, now))
            continue;
        truth.queues[work->kind - WG_SIM_COMPUTE]++;
        if (work->kind == WG_SIM_COMPUTE && !work->pm4)
            truth.consumed_packets += wg_sim_queue_consumed(queue, now);
    }
    *ret = truth;
    if (truth.vram_bytes + truth.queues[0] + truth.queues[1] + truth.queues[2] == 0)
        return false;

    struct wg_sim_schedule schedule;
    wg_sim_schedule(sim, &sim->devices[gpu], partition, now, &schedule);
    for (const struct wg_sim_slot *slot = schedule.slots; slot < schedule.slots + WG_SIM_MAX_SLOTS;
         slot++) {
        if (!slot->queue || slot->queue->task != task)
            continue;
        truth.mapped_queues++;
        truth.waves += wg_sim_slot_waves(&schedule, slot);
        if (!slot->queue->work->pm4)
            truth.backlog_packets += wg_sim_queue_backlog(slot->queue, now);
    }
    truth.rounded_waves = round_waves(&sim->devices[gpu], &schedule, task);
    *ret = truth;
    return true;
}

static enum wg_sim_doing doing_of(const struct wg_sim *sim, const struct wg_sim_task *task,
                                  const struct wg_sim_work *work, uint64_t now)
{
    const struct wg_sim_device *device = &sim->devices[work->gpu];
    bool is_stopped = wg_sim_span_active(&work->stall, wg_sim_task_age(task, now));
    struct wg_sim_work_phase phase = wg_sim_work_phase(task, work, now);

    if (work->kind == WG_SIM_MEMORY)
        return wg_sim_is_amd(device) || device->plan.busy == 0 ? WG_SIM_HAS_NO_WORK
                                                               : WG_SIM_ADVANCING;
    if (!wg_sim_is_drm_client(work->kind) && wg_sim_task_evicted(task, now))
        return WG_SIM_EVICTED;
    if (!is_stopped &&
        (phase.packets_per_second > 0 || (work->kind != WG_SIM_COMPUTE && work->load > 0)))
        return WG_SIM_ADVANCING;
    if (phase.load == 0 && phase.backlog_packets == 0)
        return WG_SIM_HAS_NO_WORK;
    return wg_sim_device_phase(device, now).spinning || phase.load == 0 ? WG_SIM_HUNG
                                                                        : WG_SIM_IN_A_LONG_KERNEL;
}

enum wg_sim_doing wg_sim_process_doing(const struct wg_sim *sim, size_t process, unsigned gpu,
                                       unsigned partition)
{
    const struct wg_sim_task *task = &sim->tasks[process];
    enum wg_sim_doing doing = WG_SIM_NOT_THERE;
    uint64_t now = wg_sim_now(sim);

    for (const struct wg_sim_work *work = task->plan.work;
         work < task->plan.work + task->work_count; work++)
        if (work->gpu == gpu && work->partition == partition &&
            wg_sim_work_alive(sim, task, work, now))
            doing = WG_MAX(doing, doing_of(sim, task, work, now));
    return doing;
}
