/* Simulates the hardware scheduler: which queue sits in which slot, and whether the driver finds
 * the partition oversubscribed. */
#include "sim/world.h"

#define VMID_COUNT 16
#define MAX_WAVES_PER_ENGINE 0x7ff

enum wg_sim_policy wg_sim_policy(const struct wg_sim *sim, const struct wg_sim_device *device)
{
    if (device->chip->never_hws || sim->plan.sched_policy == WG_SIM_NO_HWS)
        return WG_SIM_NO_HWS;
    return device->chip->mes ? WG_SIM_MES : (enum wg_sim_policy)sim->plan.sched_policy;
}

bool wg_sim_slot_is_kernels(const struct wg_sim_chip_facts *chip, unsigned pipe, unsigned queue)
{
    unsigned rank =
        chip->kernel_fills_pipe ? pipe * chip->queues_per_pipe + queue : queue * chip->pipes + pipe;

    return rank < chip->kernel_slots;
}

unsigned wg_sim_queue_slots(const struct wg_sim_device *device, enum wg_sim_kind kind, uint64_t now)
{
    const struct wg_sim_chip_facts *chip = device->chip;
    unsigned engines = (chip->sdma_engines + chip->xgmi_engines) / wg_sim_device_mode(device, now);
    unsigned plain = WG_MIN(engines, chip->sdma_engines);

    if (kind == WG_SIM_COMPUTE)
        return chip->pipes * chip->queues_per_pipe - chip->kernel_slots;
    return (kind == WG_SIM_SDMA ? plain : engines - plain) * chip->sdma_queues;
}

unsigned wg_sim_slot_waves(const struct wg_sim_schedule *schedule, const struct wg_sim_slot *slot)
{
    return slot->queue && !slot->queue->work->pm4 ? slot->waves * schedule->xccs : slot->waves;
}

/* A walk over the compute queues of a partition that want a slot. */
struct walk {
    const struct wg_sim *sim;
    const struct wg_sim_queue_list *list;
    uint64_t now;
    size_t next;
    const struct wg_sim_queue *queue;
    unsigned processes; /* met so far, that of `queue` included */
};

static bool next_runnable(struct walk *walk)
{
    while (walk->next < walk->list->count) {
        const struct wg_sim_queue *queue = walk->list->queues[walk->next++];

        if (queue->work->kind != WG_SIM_COMPUTE ||
            !wg_sim_work_alive(walk->sim, queue->task, queue->work, walk->now) ||
            wg_sim_task_evicted(queue->task, walk->now))
            continue;
        walk->processes += !wg_sim_same_context(walk->queue, queue);
        walk->queue = queue;
        return true;
    }
    return false;
}

/* `count` items take turns at `room` places. Returns this one's present position in the line. */
static unsigned turn(unsigned rank, unsigned count, unsigned room, uint64_t slice)
{
    return count <= room ? rank : (rank + wg_mix(slice) % count) % count;
}

static void find_oversubscription(const struct wg_sim *sim, const struct wg_sim_device *device,
                                  const struct wg_sim_queue_list *list, uint64_t now,
                                  struct wg_sim_schedule *ret)
{
    const struct wg_sim_queue *last = NULL;
    unsigned active[WG_SIM_QUEUE_KINDS] = { 0 };
    unsigned gws = 0;
    bool xnack[2] = { false, false };

    for (size_t i = 0; i < list->count; i++) {
        const struct wg_sim_queue *queue = list->queues[i];
        unsigned kind = queue->work->kind - WG_SIM_COMPUTE;

        if (!wg_sim_work_alive(sim, queue->task, queue->work, now))
            continue;
        ret->queues[kind]++;
        ret->processes += !wg_sim_same_context(last, queue);
        xnack[queue->task->plan.xnack] = true;
        last = queue;
        if (!wg_sim_task_evicted(queue->task, now)) {
            active[kind]++;
            gws += queue->work->gws && device->chip->layout->major >= 9;
        }
    }

    enum wg_sim_policy policy = wg_sim_policy(sim, device);
    uint32_t target = device->chip->gfx_target;
    bool hws = policy == WG_SIM_HWS || policy == WG_SIM_HWS_NO_OVERSUBSCRIPTION;
    bool minds_xnack =
        (sim->plan.kernel == WG_SIM_LINUX_7_3 || sim->plan.dkms == WG_SIM_DKMS_6_12_12) &&
        (target == 90010 || target == 90402 || target == 90500);

    ret->has_runlist = hws && active[0] + active[1] + active[2] > 0;
    ret->oversubscribed = (struct wg_sim_oversubscription){
        .queues = active[0] > wg_sim_queue_slots(device, WG_SIM_COMPUTE, now),
        .processes = hws && ret->processes > ret->process_limit,
        .gws = hws && gws > 1,
        .xnack = hws && minds_xnack && xnack[0] && xnack[1],
    };
}

static void launch_waves(const struct wg_sim_chip_facts *chip, uint64_t now,
                         struct wg_sim_schedule *schedule)
{
    double shares[WG_SIM_MAX_SLOTS] = { 0 };
    double total = 0;

    for (size_t i = 0; i < WG_SIM_MAX_SLOTS; i++) {
        const struct wg_sim_queue *queue = schedule->slots[i].queue;
        if (!queue)
            continue;

        /* The load has a slow variation that the process's queues share, and a fast one of the
         * queue's own. */
        double fast_variation = (double)(wg_mix(now / 50 * 8191 + queue->serial) % 201) / 100 - 1;
        double wander = 0.8 * wg_sim_wander(queue->task->plan.pid, now) + 0.2 * fast_variation;
        shares[i] = wg_sim_work_phase(queue->task, queue->work, now).load *
                    (1 + WG_MIN(queue->work->swing, 1) * wander);
        total += shares[i];
    }

    double capacity = chip->compute_units * chip->simds_per_unit * chip->waves_per_simd;
    for (size_t i = 0; i < WG_SIM_MAX_SLOTS; i++)
        schedule->slots[i].waves = WG_MIN((unsigned)(capacity * shares[i] / WG_MAX(1, total)),
                                          MAX_WAVES_PER_ENGINE * chip->shader_engines);
}

void wg_sim_schedule(const struct wg_sim *sim, const struct wg_sim_device *device,
                     unsigned partition, uint64_t now, struct wg_sim_schedule *ret)
{
    const struct wg_sim_chip_facts *chip = device->chip;
    unsigned mode = wg_sim_device_mode(device, now);

    /* In CPX two partitions share one set of VMIDs. */
    bool halved = chip->layout->major == 9 && mode > 1 && mode == device->xccs;
    unsigned vmids = halved ? chip->vmids / 2 : chip->vmids;
    unsigned first_vmid = VMID_COUNT - vmids * (halved && partition % 2 == 0 ? 2 : 1);
    bool limited = sim->plan.hws_max_conc_proc && wg_sim_policy(sim, device) < WG_SIM_NO_HWS;

    *ret = (struct wg_sim_schedule){
        .xccs = device->xccs / mode,
        .process_limit = limited ? WG_MIN(vmids, sim->plan.hws_max_conc_proc) : vmids,
    };
    find_oversubscription(sim, device, &device->partitions[partition], now, ret);

    unsigned places[WG_SIM_MAX_SLOTS];
    unsigned place_count = 0;
    for (unsigned queue = 0; queue < chip->queues_per_pipe; queue++)
        for (unsigned pipe = 0; pipe < chip->pipes; pipe++)
            if (!wg_sim_slot_is_kernels(chip, pipe, queue))
                places[place_count++] = pipe * chip->queues_per_pipe + queue;

    /* Processes take turns at the VMIDs, and the queues of those that have one at the slots. */
    const struct walk start = { .sim = sim, .list = &device->partitions[partition], .now = now };
    uint64_t slice = now / sim->plan.slice_ms;
    unsigned room = device->plan.isolated ? 1 : ret->process_limit;

    struct walk walk = start;
    while (next_runnable(&walk))
        continue;
    unsigned processes = walk.processes;

    unsigned queues = 0;
    for (walk = start; next_runnable(&walk);)
        queues += turn(walk.processes - 1, processes, room, slice) < room;

    unsigned rank = 0;
    for (walk = start; next_runnable(&walk);) {
        unsigned vmid = turn(walk.processes - 1, processes, room, slice);
        if (vmid >= room)
            continue;

        unsigned place = turn(rank++, queues, place_count, ~slice);
        if (place < place_count)
            ret->slots[places[place]] = (struct wg_sim_slot){ walk.queue, first_vmid + vmid };
    }
    launch_waves(chip, now, ret);
}
