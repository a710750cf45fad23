/* Registers, and the two ways to them: amdgpu_regs2 and the render node. */
#include "sim/registers.h"

#include <amdgpu_drm.h>
#include <errno.h>
#include <string.h>

#include "sim/sdma.h"

#define SET_STATE 0xc0282000
#define SET_STATE_V2 0xc02c2001
#define BROADCAST UINT32_MAX

#define DOORBELL_EN (1U << 30)
#define PQ_EMPTY (1U << 15)
#define NO_UPDATE_RPTR (1U << 27)
#define KERNEL_QUEUE (3U << 30) /* PRIV_STATE and KMD_QUEUE */
#define IQ_TIMER_ACTIVE (1U << 31)

#define GRBM_STATUS 0x2004
#define GFXOFF_DELAY_MS 100

void wg_sim_hqd_of_slot(const struct wg_sim_place *place, const struct wg_sim_slot *slot,
                        unsigned xcc, uint32_t ret[WG_SIM_HQD_DWORDS])
{
    const struct wg_sim_queue *queue = slot->queue;
    const struct wg_sim_work *work = queue->work;
    const struct wg_sim_device *device = &place->sim->devices[work->gpu];
    unsigned major = device->chip->layout->major;
    uint32_t ring_dwords = wg_sim_queue_mapped_bytes(place->sim, queue) / 4;
    uint64_t read = wg_sim_queue_consumed(queue, place->now) * (WG_SIM_PACKET_BYTES / 4);
    uint64_t written = read + wg_sim_queue_backlog(queue, place->now) * (WG_SIM_PACKET_BYTES / 4);

    if (written > read && place->sim->plan.read_pointer != WG_SIM_STAYS_AT_KERNEL)
        read +=
            place->sim->plan.read_pointer == WG_SIM_PASSES_KERNEL ? WG_SIM_PACKET_BYTES / 4 : 12;

    uint32_t control = 0x10000500 | (__builtin_ctz(ring_dwords) - 1);
    if (!work->pm4 && major >= 8)
        control |= 2U << (major < 10 ? 25 : 18);
    if (!work->pm4 && !(device->chip->xcc_mask && xcc == 0))
        control |= NO_UPDATE_RPTR;
    if (major >= 9 && written == read)
        control |= PQ_EMPTY;

    memset(ret, 0, WG_SIM_HQD_DWORDS * sizeof(*ret));
    ret[WG_SIM_MQD_BASE_ADDR] = 0x006ed000 + 0x1000 * queue->serial;
    ret[WG_SIM_HQD_ACTIVE] = 1;
    ret[WG_SIM_HQD_VMID] = slot->vmid << 8 | slot->vmid;
    ret[WG_SIM_HQD_PIPE_PRIORITY] = 1;
    ret[WG_SIM_HQD_QUEUE_PRIORITY] = wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3 ? 0 : 7;
    ret[WG_SIM_HQD_QUANTUM] = 0x111;
    ret[WG_SIM_HQD_PQ_BASE] = 0x41000000 + 0x1000 * queue->serial;
    ret[WG_SIM_HQD_PQ_BASE_HI] = 0x7f;
    ret[WG_SIM_HQD_PQ_RPTR] = read % ring_dwords;
    ret[WG_SIM_HQD_PQ_DOORBELL_CONTROL] =
        DOORBELL_EN | wg_sim_queue_doorbell(place->sim, queue) << 2 | (major >= 9 ? 2 : 0);
    ret[WG_SIM_HQD_PQ_CONTROL] = control;
    ret[WG_SIM_HQD_IQ_TIMER] = work->waiting ? IQ_TIMER_ACTIVE | 0x340 : 0;
    if (major < 9) {
        ret[WG_SIM_HQD_PQ_WPTR] = written % ring_dwords;
    } else {
        ret[WG_SIM_HQD_AQL_CONTROL] = !work->pm4;
        ret[WG_SIM_HQD_PQ_WPTR_LO] = (uint32_t)written;
        ret[WG_SIM_HQD_PQ_WPTR_HI] = written >> 32;
    }
}

static void fill_kernel_queue(uint32_t doorbell, uint32_t ret[WG_SIM_HQD_DWORDS])
{
    ret[WG_SIM_MQD_BASE_ADDR] = 0x006e3000;
    ret[WG_SIM_HQD_ACTIVE] = 1;
    ret[WG_SIM_HQD_PQ_BASE] = 0xfcc0;
    ret[WG_SIM_HQD_PQ_DOORBELL_CONTROL] = DOORBELL_EN | doorbell << 2;
    ret[WG_SIM_HQD_PQ_CONTROL] = KERNEL_QUEUE | 0x10008508;
}

void wg_sim_hqd_at(const struct wg_sim_place *place, const struct wg_sim_schedule *schedule,
                   const struct wg_sim_banks *banks, uint32_t ret[WG_SIM_HQD_DWORDS])
{
    const struct wg_sim_chip_facts *chip = place->device->chip;
    unsigned index = banks->pipe * chip->queues_per_pipe + banks->queue;

    memset(ret, 0, WG_SIM_HQD_DWORDS * sizeof(*ret));
    if (!banks->use_srbm || banks->pipe >= chip->pipes || banks->queue >= chip->queues_per_pipe)
        return;

    if (banks->me == 2 && index == 0 && wg_sim_policy(place->sim, place->device) < WG_SIM_NO_HWS)
        fill_kernel_queue(0x300, ret);
    if (banks->me != 1)
        return;

    if (wg_sim_slot_is_kernels(chip, banks->pipe, banks->queue)) {
        fill_kernel_queue(6 + 2 * index, ret);
    } else if (schedule->slots[index].queue) {
        wg_sim_hqd_of_slot(place, &schedule->slots[index], banks->xcc % schedule->xccs, ret);
    } else if (index % 2 == 0) {
        /* A free slot keeps what an earlier queue left: here a backlog and a plausible doorbell. */
        ret[WG_SIM_HQD_VMID] = 0x808;
        ret[WG_SIM_HQD_PQ_BASE] = 0x61c15a60;
        ret[WG_SIM_HQD_PQ_DOORBELL_CONTROL] = (chip->layout->major < 9 ? 0x800 : 0x1000) << 2;
        ret[WG_SIM_HQD_PQ_CONTROL] = 0x14010509;
        ret[chip->layout->major < 9 ? WG_SIM_HQD_PQ_WPTR : WG_SIM_HQD_PQ_WPTR_LO] = 0x40;
    }
}

bool wg_sim_registers_answer(const struct wg_sim_place *place)
{
    const struct wg_sim_device *device = place->device;

    return !wg_sim_device_resetting(device, place->now) &&
           (!device->chip->gfxoff || place->sim->plan.no_gfxoff ||
            place->now < atomic_load(&device->gfxoff_returns_ms));
}

static uint32_t waves_on_engine(const struct wg_sim_place *place,
                                const struct wg_sim_schedule *schedule,
                                const struct wg_sim_banks *banks, unsigned index)
{
    const struct wg_sim_slot *slot = &schedule->slots[index % WG_SIM_MAX_SLOTS];
    unsigned engines = place->device->chip->shader_engines;
    unsigned engine = banks->use_grbm && banks->se != BROADCAST ? banks->se : 0;

    if (!slot->queue || (slot->queue->work->pm4 && banks->xcc % schedule->xccs != 0))
        return 0;
    return slot->waves / engines + (engine < slot->waves % engines);
}

/* `offset` counts from the base of the XCC whose banks are selected. */
static uint32_t read_banked(const struct wg_sim_place *place,
                            const struct wg_sim_schedule *schedule,
                            const struct wg_sim_banks *banks, const uint32_t *hqd, uint64_t offset)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;
    const struct wg_sim_layout *layout = chip->layout;
    uint64_t counter = offset - layout->wave_status - 1;
    uint32_t status = 0;

    if (offset - layout->hqd < WG_SIM_HQD_DWORDS)
        return hqd[offset - layout->hqd];
    if (counter < chip->queues_per_pipe && banks->use_srbm && banks->me == 1)
        return waves_on_engine(place, schedule, banks,
                               banks->pipe * chip->queues_per_pipe + counter);
    for (unsigned i = 0; offset == layout->wave_status && i < WG_SIM_MAX_SLOTS; i++)
        status |= (uint32_t)(waves_on_engine(place, schedule, banks, i) > 0) << i;
    return status;
}

static bool read_setting(const struct wg_sim_place *place, uint64_t address, uint32_t *ret)
{
    const struct wg_sim_device *device = place->device;

    for (unsigned xcc = 0; xcc < device->xccs; xcc++) {
        uint64_t which =
            address - wg_sim_device_xcc_base(device, xcc) - device->chip->layout->iq_wait_time;

        if (which < 2) {
            *ret = wg_sim_device_iq_wait(place->sim, device, which);
            return true;
        }
    }
    return false;
}

static const struct wg_sim_schedule *selected_schedule(const struct wg_sim_place *place,
                                                       struct wg_sim_selection *selection)
{
    const struct wg_sim_device *device = place->device;
    unsigned partition =
        selection->banks.xcc * wg_sim_device_mode(device, place->now) / device->xccs;

    if (!selection->scheduled || selection->at != place->now || selection->partition != partition)
        wg_sim_schedule(place->sim, device, partition, place->now, &selection->schedule);
    selection->scheduled = true;
    selection->at = place->now;
    selection->partition = partition;
    return &selection->schedule;
}

static ssize_t read_registers(const struct wg_sim_place *place, struct wg_sim_selection *selection,
                              void *ret, size_t size, uint64_t offset)
{
    const struct wg_sim_banks *banks = &selection->banks;
    struct wg_sim_device *device = place->device;

    if (size % 4 || offset % 4 || size > 4096)
        return -EINVAL;
    if (banks->use_grbm && banks->se != BROADCAST && banks->se >= device->chip->shader_engines)
        return -EINVAL;
    if (device->plan.virtual_function)
        return -EPERM;

    wg_sim_device_wake(place->sim, device, place->now);
    if (!wg_sim_registers_answer(place) || banks->xcc >= device->xccs) {
        memset(ret, 0xff, size);
        return (ssize_t)size;
    }

    const struct wg_sim_schedule *schedule = selected_schedule(place, selection);
    uint32_t hqd[WG_SIM_HQD_DWORDS];
    wg_sim_hqd_at(place, schedule, banks, hqd);

    for (size_t done = 0; done < size; done += 4) {
        uint64_t address = (offset + done) / 4;
        uint32_t value;

        if (!read_setting(place, address, &value) &&
            !wg_sim_sdma_read(place->sim, device, address, place->now, &value))
            value = read_banked(place, schedule, banks, hqd,
                                address - wg_sim_device_xcc_base(device, banks->xcc));
        memcpy((char *)ret + done, &value, sizeof(value));
    }
    return (ssize_t)size;
}

static int select_banks(const struct wg_sim_place *place, struct wg_sim_banks *banks,
                        unsigned long request, void *argument)
{
    if (request == SET_STATE) {
        memcpy(banks, argument, offsetof(struct wg_sim_banks, xcc));
        banks->xcc = 0;
        return 0;
    }
    if (request != SET_STATE_V2 || wg_sim_kernel_at(place) == WG_SIM_LINUX_6_1)
        return -EINVAL;
    memcpy(banks, argument, sizeof(*banks));
    return 0;
}

static int open_register_file(const struct wg_sim_place *place)
{
    return place->device->plan.no_register_file ? -EPERM : 0;
}

const struct wg_sim_special wg_sim_register_file = {
    .open = open_register_file,
    .pread = read_registers,
    .ioctl = select_banks,
};

static int open_render_node(const struct wg_sim_place *place)
{
    if (place->partition >= wg_sim_device_mode(place->device, place->now))
        return -ENOENT;
    wg_sim_device_wake(place->sim, place->device, place->now);
    return 0;
}

static int reply(const void *answer, size_t answer_size, void *ret, size_t size)
{
    memcpy(ret, answer, WG_MIN(size, answer_size));
    return 0;
}

static int reply_device_information(const struct wg_sim_place *place, void *ret, size_t size)
{
    const struct wg_sim_device *device = place->device;
    const struct wg_sim_chip_facts *chip = device->chip;
    bool says_guest = device->plan.virtual_function && wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3;
    struct drm_amdgpu_info_device information = {
        .device_id = chip->device_id,
        .num_shader_engines = chip->shader_engines,
        .max_engine_clock = chip->graphics_mhz * UINT64_C(1000),
        .max_memory_clock = chip->memory_mhz * UINT64_C(1000),
        .cu_active_number = chip->compute_units * device->xccs,
        .ids_flags = (chip->apu ? AMDGPU_IDS_FLAGS_FUSION : 0) | (says_guest ? 0x100 : 0),
    };

    return reply(&information, sizeof(information), ret, size);
}

static int answer_query(const struct wg_sim_place *place, const struct wg_io_drm_query *query,
                        void *ret, size_t size)
{
    struct wg_sim_device *device = place->device;
    uint64_t evictions = (uint64_t)(wg_sim_device_totals(device, place->now).busy_seconds / 20);
    uint64_t wide;
    uint32_t narrow;

    wg_sim_device_wake(place->sim, device, place->now);
    switch (query->query) {
    case AMDGPU_INFO_DEV_INFO:
        return reply_device_information(place, ret, size);
    case AMDGPU_INFO_NUM_EVICTIONS:
        return reply(&evictions, sizeof(evictions), ret, size);
    case AMDGPU_INFO_NUM_BYTES_MOVED:
        wide = evictions * 64 * WG_SIM_MIB;
        return reply(&wide, sizeof(wide), ret, size);
    case AMDGPU_INFO_NUM_VRAM_CPU_PAGE_FAULTS:
        wide = evictions / 2;
        return reply(&wide, sizeof(wide), ret, size);
    case AMDGPU_INFO_VRAM_LOST_COUNTER:
        narrow = wg_sim_span_ended(&device->plan.reset, place->now);
        return reply(&narrow, sizeof(narrow), ret, size);
    case AMDGPU_INFO_READ_MMR_REG:
        if (query->arguments[0] != GRBM_STATUS || query->arguments[1] != 1)
            return -EFAULT;
        atomic_store(&device->gfxoff_returns_ms, place->now + GFXOFF_DELAY_MS);
        narrow = device->plan.busy > 0 ? 0xa0003028 : 0x3028;
        return reply(&narrow, sizeof(narrow), ret, size);
    default:
        return -EINVAL;
    }
}

const struct wg_sim_special wg_sim_render_node = {
    .open = open_render_node,
    .drm_query = answer_query,
};
