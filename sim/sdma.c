#include "sim/sdma.h"

#include <string.h>

#define RING_ENABLE 1U
#define DOORBELL_ENABLE (1U << 28)
#define KERNEL_SLOTS_WITH_MES 2

enum slot_register {
    RB_CNTL,
    RB_BASE,
    RB_BASE_HI,
    RB_RPTR,
};

struct family {
    uint32_t from_target;
    uint32_t first, stride;
    uint32_t second_engine; /* from the first */
    unsigned doorbell, doorbell_offset;
    struct wg_sim_sdma_run runs[WG_SIM_SDMA_RUNS];
};

/* The lengths of the runs after a doorbell's run are made up, so that a block has its true size. */
/* clang-format off */
static const struct family families[] = {
    { 70000,  0x3500, 0x80, 0x200, 0x12, 0,    { { 0, 19 }, { 0x27, 4 } } },
    { 80000,  0x3500, 0x80, 0x200, 0x12, 0,    { { 0, 19 }, { 0x27, 4 }, { 0x2c, 5 }, { 0x41, 7 } } },
    { 90000,  0x140,  0x60, 0x200, 0x12, 0x2b, { { 0, 19 }, { 0x28, 6 }, { 0x2f, 7 }, { 0x40, 10 } } },
    { 90006,  0x140,  0x60, 0x600, 0x12, 0x2b, { { 0, 19 }, { 0x28, 6 }, { 0x2f, 7 }, { 0x40, 10 } } },
    { 90008,  0x130,  0x58, 0x600, 0x12, 0x2b, { { 0, 19 }, { 0x28, 6 }, { 0x2f, 7 }, { 0x40, 10 } } },
    { 90402,  0x130,  0x58, 0,     0x12, 0x2b, { { 0, 19 }, { 0x28, 6 }, { 0x2f, 7 }, { 0x40, 12 } } },
    { 100100, 0x140,  0x60, 0x600, 0x12, 0x2b, { { 0, 19 }, { 0x28, 6 }, { 0x2f, 7 }, { 0x40, 10 } } },
    { 100300, 0x130,  0x58, 0x600, 0x12, 0x2b, { { 0, 19 }, { 0x28, 6 }, { 0x2f, 7 }, { 0x40, 12 } } },
    { 110000, 0x80,   0x58, 0x600, 0x12, 0x2b, { { 0, 7 }, { 8, 11 }, { 0x2a, 13 }, { 0x40, 12 } } },
    { 120000, 0x80,   0x58, 0x600, 0x0f, 0x11, { { 0, 49 } } },
    { 120500, 0x200,  0x3c, 0,     0x0f, 0x11, { { 0, 50 } } },
};
/* clang-format on */

static const struct family *family_of(const struct wg_sim_chip_facts *chip)
{
    const struct family *family = &families[WG_ARRAY_LEN(families) - 1];

    while (family > families && chip->gfx_target < family->from_target)
        family--;
    return family;
}

const struct wg_sim_sdma_run *wg_sim_sdma_runs(const struct wg_sim_chip_facts *chip)
{
    return family_of(chip)->runs;
}

unsigned wg_sim_sdma_engines(const struct wg_sim_device *device, uint64_t now)
{
    return (device->chip->sdma_engines + device->chip->xgmi_engines) /
           wg_sim_device_mode(device, now);
}

unsigned wg_sim_sdma_slots(const struct wg_sim_chip_facts *chip)
{
    return chip->sdma_queues + (chip->mes ? KERNEL_SLOTS_WITH_MES : 0);
}

/* Two engines go with each XCC, which gives an MI308X the bases that a captured one has. */
unsigned wg_sim_sdma_instance_mask(const struct wg_sim_chip_facts *chip)
{
    unsigned mask = 0;

    for (unsigned xcc = 0; xcc < chip->xcc_instances; xcc++)
        mask |= (chip->xcc_mask >> xcc & 1U) * 3 << 2 * xcc;
    return mask;
}

uint32_t wg_sim_sdma_instance_base(unsigned instance)
{
    static const uint32_t on_a_die[] = { 0x1260, 0x1860, 0x19400, 0x19800 };

    return on_a_die[instance % 4] + 0x20000 * (instance / 4);
}

static uint32_t engine_base(const struct wg_sim_chip_facts *chip, unsigned engine)
{
    if (chip->xcc_mask) {
        unsigned mask = wg_sim_sdma_instance_mask(chip);

        while (engine-- > 0)
            mask &= mask - 1;
        return wg_sim_sdma_instance_base(__builtin_ctz(mask));
    }
    if (engine >= 2)
        return (chip->instinct ? 0x1e000 : WG_SIM_GC_THIRD_BASE) + 0x400 * (engine - 2);
    return (chip->layout->major < 9 ? 0 : 0x1260) + engine * family_of(chip)->second_engine;
}

uint32_t wg_sim_sdma_slot_address(const struct wg_sim_chip_facts *chip, unsigned engine,
                                  unsigned slot)
{
    return engine_base(chip, engine) + family_of(chip)->first + slot * family_of(chip)->stride;
}

/* Returns the engine for the `rank`-th queue of a kind. If the partition has no engine of that
 * kind, the number is beyond its last. */
static unsigned engine_by_rank(const struct wg_sim_device *device, enum wg_sim_kind kind,
                               unsigned rank, uint64_t now)
{
    unsigned engines = wg_sim_sdma_engines(device, now);
    unsigned plain = WG_MIN(engines, device->chip->sdma_engines);

    if (kind == WG_SIM_SDMA)
        return rank % plain;

    /* Engines fill from the last one down, so that a reader has to search for the queues. */
    return engines > plain ? engines - 1 - rank % (engines - plain) : engines;
}

unsigned wg_sim_sdma_engine_of(const struct wg_sim *sim, const struct wg_sim_queue *queue,
                               uint64_t now)
{
    const struct wg_sim_device *device = &sim->devices[queue->work->gpu];
    const struct wg_sim_queue_list *list = &device->partitions[queue->work->partition];
    unsigned rank = 0;

    for (size_t i = 0; list->queues[i] != queue; i++)
        rank += list->queues[i]->work->kind == queue->work->kind;
    return engine_by_rank(device, queue->work->kind, rank, now);
}

/* Returns NULL for a free slot. */
static const struct wg_sim_queue *queue_at(const struct wg_sim *sim,
                                           const struct wg_sim_device *device, unsigned engine,
                                           unsigned slot, uint64_t now)
{
    unsigned engines = wg_sim_sdma_engines(device, now);
    unsigned places = device->chip->sdma_queues;
    unsigned reserved = wg_sim_sdma_slots(device->chip) - places;
    const struct wg_sim_queue_list *list = &device->partitions[engine / engines];
    const struct wg_sim_queue *mapped[WG_SIM_SDMA_SLOTS] = { NULL };
    unsigned ranks[WG_SIM_QUEUE_KINDS] = { 0 };
    unsigned count = 0, runnable = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct wg_sim_queue *queue = list->queues[i];
        enum wg_sim_kind kind = queue->work->kind;
        unsigned rank = ranks[kind - WG_SIM_COMPUTE]++;

        if (!wg_sim_work_alive(sim, queue->task, queue->work, now) ||
            wg_sim_task_evicted(queue->task, now))
            continue;
        runnable++;
        if (kind != WG_SIM_COMPUTE && count < places &&
            engine_by_rank(device, kind, rank, now) == engine % engines)
            mapped[count++] = queue;
    }

    /* Firmware chooses the slots anew with each runlist. */
    return slot < reserved ? NULL : mapped[(slot - reserved + runnable) % places];
}

static void fill_ring(const struct wg_sim_chip_facts *chip, uint32_t ring_bytes, uint32_t doorbell,
                      uint64_t read, uint64_t written, uint32_t ret[WG_SIM_SDMA_SLOT_DWORDS])
{
    const struct family *family = family_of(chip);

    ret[RB_CNTL] = 0x03060000 | (__builtin_ctz(ring_bytes) - 2) << 1 | RING_ENABLE;
    ret[RB_BASE] = 0x558c2000 + 0x1000 * doorbell;
    ret[RB_BASE_HI] = 0x7f;
    ret[family->doorbell] = DOORBELL_ENABLE;
    if (chip->layout->major < 9) {
        ret[family->doorbell] |= doorbell;
        ret[RB_RPTR] = read % ring_bytes;
        ret[RB_RPTR + 1] = written % ring_bytes;
        return;
    }
    ret[family->doorbell_offset] = doorbell << 2;
    ret[RB_RPTR] = (uint32_t)read;
    ret[RB_RPTR + 1] = read >> 32;
    ret[RB_RPTR + 2] = (uint32_t)written;
    ret[RB_RPTR + 3] = written >> 32;
}

void wg_sim_sdma_slot_registers(const struct wg_sim *sim, const struct wg_sim_device *device,
                                unsigned engine, unsigned slot, uint64_t now,
                                uint32_t ret[WG_SIM_SDMA_SLOT_DWORDS])
{
    const struct wg_sim_chip_facts *chip = device->chip;
    const struct wg_sim_queue *queue = queue_at(sim, device, engine, slot, now);

    memset(ret, 0, WG_SIM_SDMA_SLOT_DWORDS * sizeof(*ret));
    if (queue) {
        uint64_t read = wg_sim_queue_consumed(queue, now) * WG_SIM_COPY_BYTES;
        uint64_t backlog = (uint64_t)wg_sim_queue_backlog(queue, now) * WG_SIM_COPY_BYTES;

        fill_ring(chip, queue->work->ring_bytes, wg_sim_queue_doorbell(sim, queue), read,
                  read + backlog, ret);
    } else if (chip->mes && slot < KERNEL_SLOTS_WITH_MES) {
        fill_ring(chip, 8192, 0x200 + slot, 0x100, 0x180, ret);
    } else {
        /* As on captured hardware, a ring may stay enabled without a doorbell. */
        ret[RB_CNTL] = slot % 2 == 0 ? 0x03060025 : 0x00040000;
    }
}

static bool locate(const struct wg_sim_chip_facts *chip, uint64_t address, unsigned *ret_engine,
                   unsigned *ret_slot, unsigned *ret_offset)
{
    const struct family *family = family_of(chip);

    /* Where gfx12.1 has its engines is not known. */
    for (unsigned engine = 0;
         chip->gfx_target < 120500 && engine < chip->sdma_engines + chip->xgmi_engines; engine++) {
        uint64_t distance = address - wg_sim_sdma_slot_address(chip, engine, 0);

        if (distance < (uint64_t)wg_sim_sdma_slots(chip) * family->stride) {
            *ret_engine = engine;
            *ret_slot = distance / family->stride;
            *ret_offset = distance % family->stride;
            return true;
        }
    }
    return false;
}

bool wg_sim_sdma_read(const struct wg_sim *sim, const struct wg_sim_device *device,
                      uint64_t address, uint64_t now, uint32_t *ret)
{
    uint32_t registers[WG_SIM_SDMA_SLOT_DWORDS];
    unsigned engine, slot, offset;

    if (!locate(device->chip, address, &engine, &slot, &offset))
        return false;
    wg_sim_sdma_slot_registers(sim, device, engine, slot, now, registers);
    *ret = offset < WG_SIM_SDMA_SLOT_DWORDS ? registers[offset] : 0;
    return true;
}

enum wg_sim_sdma_address wg_sim_sdma_address(const struct wg_sim *sim, unsigned gpu,
                                             uint64_t address)
{
    const struct wg_sim_chip_facts *chip = sim->devices[gpu].chip;
    unsigned engine, slot, offset;

    if (!locate(chip, address, &engine, &slot, &offset))
        return WG_SIM_NOT_SDMA;
    for (size_t i = 0; i < WG_SIM_SDMA_RUNS; i++)
        if (offset - family_of(chip)->runs[i].first < family_of(chip)->runs[i].count)
            return WG_SIM_SDMA_REGISTER;
    return WG_SIM_SDMA_GAP;
}

struct wg_sim_sdma_truth wg_sim_sdma_truth(const struct wg_sim *sim, unsigned gpu,
                                           unsigned partition, uint32_t pid)
{
    const struct wg_sim_device *device = &sim->devices[gpu];
    uint64_t now = wg_sim_now(sim);
    unsigned engines = wg_sim_sdma_engines(device, now);
    struct wg_sim_sdma_truth truth = { 0 };

    for (unsigned i = 0; partition < wg_sim_device_nodes(device, now) && i < engines; i++) {
        for (unsigned slot = 0; slot < wg_sim_sdma_slots(device->chip); slot++) {
            const struct wg_sim_queue *queue =
                queue_at(sim, device, partition * engines + i, slot, now);

            if (!queue || (pid != 0 && queue->task->plan.pid != pid))
                continue;
            truth.slots_occupied++;
            truth.backlog_bytes += (uint64_t)wg_sim_queue_backlog(queue, now) * WG_SIM_COPY_BYTES;
        }
    }
    return truth;
}
