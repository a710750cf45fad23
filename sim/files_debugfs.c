/* Serves debugfs: KFD's three dumps, and each GPU's own directory. */
#include <string.h>

#include "sim/registers.h"
#include "sim/sdma.h"

#define MAX_MQD_DWORDS 1024
#define PACKET(opcode, dwords) (3U << 30 | ((dwords)-2U) << 16 | (opcode) << 8)

/* Prints eight values a line, after the byte address of the first. It avoids printf, since hqds is
 * megabytes. */
static void print_dwords(struct wg_buffer *ret, const char *indent, uint32_t address,
                         const uint32_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[9] = " ";

        if (i % 8 == 0)
            wg_buffer_printf(ret, "%s%08zx:", indent, address + 4 * i);
        for (unsigned digit = 0; digit < 8; digit++)
            text[8 - digit] = "0123456789abcdef"[values[i] >> 4 * digit & 0xf];
        wg_buffer_add(ret, text, sizeof(text));
        if (i % 8 == 7 || i + 1 == count)
            wg_buffer_add_text(ret, "\n");
    }
}

static void for_each_node(const struct wg_sim_place *place, struct wg_buffer *ret,
                          void (*print)(const struct wg_sim_place *node, struct wg_buffer *ret))
{
    struct wg_sim_place node = *place;
    enum wg_sim_member found;

    for (size_t i = 0; (found = wg_sim_each_kfd_node(&node, i)) != WG_SIM_NO_MORE; i++) {
        if (found == WG_SIM_ABSENT)
            continue;
        wg_buffer_printf(ret, "Node %u, gpu_id %x:\n", (unsigned)node.number,
                         wg_sim_device_gpu_id(node.device, node.partition, node.now));
        print(&node, ret);
    }
}

static bool is_stopped(const struct wg_sim_place *node)
{
    return wg_sim_device_resetting(node->device, node->now) ||
           wg_sim_device_suspended(node->sim, node->device, node->now);
}

static void print_hqd(const struct wg_sim_place *node, const struct wg_sim_schedule *schedule,
                      const struct wg_sim_banks *banks, struct wg_buffer *ret)
{
    const struct wg_sim_layout *layout = node->device->chip->layout;
    uint32_t address = 4 * (wg_sim_device_xcc_base(node->device, banks->xcc) + layout->hqd);
    uint32_t hqd[WG_SIM_HQD_DWORDS];

    wg_sim_hqd_at(node, schedule, banks, hqd);
    if (!wg_sim_registers_answer(node))
        memset(hqd, 0xff, sizeof(hqd));

    /* gfx7 and gfx8 begin with the four COMPUTE_STATIC_THREAD_MGMT registers. */
    if (layout->major < 9) {
        static const uint32_t all_units[] = { UINT32_MAX, UINT32_MAX };

        print_dwords(ret, "    ", 4 * 0x2e16, all_units, 2);
        print_dwords(ret, "    ", 4 * 0x2e19, all_units, 2);
    }
    print_dwords(ret, "    ", address, hqd,
                 layout->major == 7   ? 35
                 : layout->major == 8 ? 54
                                      : WG_SIM_HQD_DWORDS);
}

static void print_sdma_slots(const struct wg_sim_place *node, struct wg_buffer *ret)
{
    const struct wg_sim_chip_facts *chip = node->device->chip;
    const struct wg_sim_sdma_run *runs = wg_sim_sdma_runs(chip);
    unsigned engines = wg_sim_sdma_engines(node->device, node->now);
    unsigned slots = wg_sim_sdma_slots(chip);

    for (unsigned i = 0; i < engines * slots; i++) {
        uint32_t values[WG_SIM_SDMA_SLOT_DWORDS];
        unsigned engine = node->partition * engines + i / slots;
        uint32_t address = wg_sim_sdma_slot_address(chip, engine, i % slots);

        wg_sim_sdma_slot_registers(node->sim, node->device, engine, i % slots, node->now, values);
        if (!wg_sim_registers_answer(node))
            memset(values, 0xff, sizeof(values));
        wg_buffer_printf(ret, "  SDMA Engine %u, RLC %u\n", engine, i % slots);
        for (size_t run = 0; run < WG_SIM_SDMA_RUNS; run++)
            print_dwords(ret, "    ", 4 * (address + runs[run].first), values + runs[run].first,
                         runs[run].count);
    }
}

static void print_slots(const struct wg_sim_place *node, struct wg_buffer *ret)
{
    const struct wg_sim_chip_facts *chip = node->device->chip;
    bool names_xcc = wg_sim_kernel_at(node) != WG_SIM_LINUX_6_1;
    struct wg_sim_schedule schedule;

    if (is_stopped(node)) {
        wg_buffer_add_text(ret, " Device is stopped\n");
        return;
    }

    wg_sim_schedule(node->sim, node->device, node->partition, node->now, &schedule);
    for (unsigned i = 0; i < schedule.xccs; i++) {
        struct wg_sim_banks banks = { .use_srbm = 1, .me = 2 };

        banks.xcc = node->partition * schedule.xccs + i;
        if (names_xcc)
            wg_buffer_printf(ret, "   Inst %u, HIQ on MEC 2 Pipe 0 Queue 0\n", banks.xcc);
        else
            wg_buffer_add_text(ret, "  HIQ on MEC 2 Pipe 0 Queue 0\n");
        print_hqd(node, &schedule, &banks, ret);

        banks.me = 1;
        for (unsigned slot = 0; slot < chip->pipes * chip->queues_per_pipe; slot++) {
            banks.pipe = slot / chip->queues_per_pipe;
            banks.queue = slot % chip->queues_per_pipe;
            if (wg_sim_slot_is_kernels(chip, banks.pipe, banks.queue))
                continue;
            if (names_xcc)
                wg_buffer_printf(ret, " Inst %u,", banks.xcc);
            wg_buffer_printf(ret, "  CP Pipe %u, Queue %u\n", banks.pipe, banks.queue);
            print_hqd(node, &schedule, &banks, ret);
        }
    }
    print_sdma_slots(node, ret);
}

static int read_hqds(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    for_each_node(place, ret, print_slots);
    return 0;
}

static bool is_alive(const struct wg_sim_place *place, const struct wg_sim_queue *queue)
{
    return wg_sim_work_alive(place->sim, queue->task, queue->work, place->now);
}

static void add_map_process(const struct wg_sim_place *node, const struct wg_sim_queue_list *list,
                            size_t first, struct wg_buffer *packets)
{
    const struct wg_sim_queue *queue = list->queues[first];
    uint32_t target = node->device->chip->gfx_target;
    unsigned dwords = target == 90010 || target == 90402 || target == 90500 ? 21 : 16;
    uint32_t packet[21] = { PACKET(0xa1, dwords) };

    packet[1] = 10U << 25 | wg_sim_task_pasid(node->sim, queue->task, queue->work, node->now);
    packet[5] = queue->task->plan.xnack ? 0x18 : 0x1018;
    for (size_t i = first; i < list->count && wg_sim_same_context(queue, list->queues[i]); i++) {
        if (!is_alive(node, list->queues[i]))
            continue;
        packet[13] += 1U << 22;
        if (list->queues[i]->work->gws)
            packet[13] |= 64;
    }
    wg_buffer_add(packets, packet, dwords * sizeof(*packet));
}

static void add_map_queues(const struct wg_sim_place *node, const struct wg_sim_queue *queue,
                           struct wg_buffer *packets)
{
    const struct wg_sim_chip_facts *chip = node->device->chip;
    uint32_t packet[7] = { PACKET(0xa2, 7), 1U << 29 | 1U << 4 };
    bool copies = queue->work->kind != WG_SIM_COMPUTE;
    unsigned engine = copies ? wg_sim_sdma_engine_of(node->sim, queue, node->now) : 0;

    /* From SDMA 5.2 on, even the first two engines go by the extended selector. */
    if (copies && (engine >= 2 || chip->gfx_target >= 100300))
        packet[1] |= (1 + engine / 8) << 2 | engine % 8 << 26;
    else if (copies)
        packet[1] |= (2 + engine) << 26;
    else if (queue->work->gws && chip->layout->major >= 9)
        packet[1] |= 1U << 12;
    packet[2] = wg_sim_queue_doorbell(node->sim, queue) << 2;
    packet[3] = 0x006ed000 + 0x1000 * queue->serial;
    wg_buffer_add(packets, packet, sizeof(packet));
}

static void print_runlist(const struct wg_sim_place *node, struct wg_buffer *ret)
{
    const struct wg_sim_queue_list *list = &node->device->partitions[node->partition];
    WG_CLEANUP(wg_buffer_free) struct wg_buffer packets = { 0 };
    const struct wg_sim_queue *last = NULL;
    struct wg_sim_schedule schedule;

    wg_sim_schedule(node->sim, node->device, node->partition, node->now, &schedule);
    if (!schedule.has_runlist || is_stopped(node)) {
        wg_buffer_add_text(ret, "  No active runlist\n");
        return;
    }

    for (size_t i = 0; i < list->count; i++) {
        const struct wg_sim_queue *queue = list->queues[i];

        if (!is_alive(node, queue))
            continue;
        if (!wg_sim_same_context(last, queue))
            add_map_process(node, list, i, &packets);
        if (!wg_sim_task_evicted(queue->task, node->now))
            add_map_queues(node, queue, &packets);
        last = queue;
    }

    struct wg_sim_oversubscription over = schedule.oversubscribed;
    if (over.queues || over.processes || over.gws || over.xnack) {
        unsigned at_once =
            node->device->plan.isolated ? 1 : WG_MIN(schedule.processes, schedule.process_limit);
        uint32_t chain[4] = { PACKET(0xa5, 4), 0x00fd0000, 0,
                              (packets.size / 4 + 4) | 1U << 20 | 1U << 23 | at_once << 24 };

        wg_buffer_add(&packets, chain, sizeof(chain));
    }
    ret->failed |= packets.failed;
    print_dwords(ret, "  ", 0, (const uint32_t *)(void *)packets.data, packets.size / 4);
}

static int read_rls(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    for_each_node(place, ret, print_runlist);
    return 0;
}

/* `dumps` is the driver's count of XCCs, which it forgets to reset for an SDMA queue. */
static void print_mqd(const struct wg_sim_place *place, const struct wg_sim_queue *queue,
                      unsigned *dumps, struct wg_buffer *ret)
{
    const struct wg_sim_device *device = &place->sim->devices[queue->work->gpu];
    uint32_t target = device->chip->gfx_target;
    bool compute = queue->work->kind == WG_SIM_COMPUTE;
    size_t dwords = target / 10000 == 10 ? 130 : 128;

    if (compute) {
        dwords = target == 120500 ? 1024 : target < 80000 ? 128 : 512;
        *dumps = device->xccs / wg_sim_device_mode(device, place->now);
    }
    wg_buffer_printf(ret, "  %s queue on device %x\n", compute ? "Compute" : "SDMA",
                     wg_sim_device_gpu_id(device, queue->work->partition, place->now));

    for (unsigned xcc = 0; xcc < *dumps; xcc++) {
        uint32_t mqd[MAX_MQD_DWORDS] = { 0 };

        if (compute) {
            uint32_t *mirror = mqd + (target < 80000 ? 51 : 128);

            mqd[0] = 0xc0310800;
            wg_sim_hqd_of_slot(place, &(struct wg_sim_slot){ .queue = queue }, xcc, mirror);
            mirror[WG_SIM_HQD_ACTIVE] = 0;
            mirror[WG_SIM_HQD_PQ_DOORBELL_CONTROL] &= ~(1U << 30);
        } else if (xcc == 0 && target < 90000) {
            mqd[18] = wg_sim_queue_doorbell(place->sim, queue);
        } else if (xcc == 0) {
            mqd[target < 110000   ? 22
                : target < 120000 ? 19
                                  : 17] = wg_sim_queue_doorbell(place->sim, queue) << 2;
        }
        print_dwords(ret, "    ", 0, mqd, dwords);
    }
}

static int read_mqds(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim *sim = place->sim;

    for (const struct wg_sim_task *task = sim->tasks; task < sim->tasks + sim->task_count; task++) {
        if (!wg_sim_task_alive(task, place->now))
            continue;

        for (unsigned context = 0; context < task->contexts; context++) {
            unsigned dumps = 1;

            if (wg_sim_has_pasid_per_gpu(sim))
                wg_buffer_printf(ret, "Process %u PASID %u:\n", task->plan.pid, task->plan.pid);
            else
                wg_buffer_printf(ret, "Process %u PASID 0x%x:\n", task->plan.pid,
                                 wg_sim_task_pasid(sim, task, NULL, place->now));
            for (size_t i = task->queue_count; i-- > 0;)
                if (task->queues[i].work->context == context && is_alive(place, &task->queues[i]))
                    print_mqd(place, &task->queues[i], &dumps, ret);
        }
    }
    return 0;
}

enum ring_kind {
    PLAIN_RING,
    SDMA_RING,
    GFX_RING,
};

static void print_ring(struct wg_buffer *ret, unsigned *index, const char *name,
                       enum ring_kind kind, uint32_t signaled, uint32_t in_flight)
{
    static const char *const extra[] = { "Last signaled trailing fence", "Last emitted",
                                         "Last preempted", "Last reset", "Last both" };
    size_t extras = kind == GFX_RING ? 5 : kind == SDMA_RING ? 2 : 0;

    wg_buffer_printf(ret, "--- ring %u (%s) ---\n%-29s0x%08x\n%-29s0x%08x\n", (*index)++, name,
                     "Last signaled fence", signaled, "Last emitted", signaled + in_flight);
    for (size_t i = 0; i < extras; i++)
        wg_buffer_printf(ret, "%-29s0x00000000\n", extra[i]);
}

static int read_fences(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_device *device = place->device;
    const struct wg_sim_chip_facts *chip = device->chip;
    uint32_t jobs = (uint32_t)(wg_sim_device_totals(device, place->now).busy_seconds * 60);
    uint32_t pending = wg_sim_device_sensors(device, place->now).busy_percent / 30;
    unsigned index = 0;

    if (!chip->xgmi_engines)
        print_ring(ret, &index, chip->layout->major < 10 ? "gfx" : "gfx_0.0.0", GFX_RING, 2 + jobs,
                   pending);
    print_ring(ret, &index, chip->xcc_mask ? "comp_0.1.0.0" : "comp_1.0.0", PLAIN_RING, 2, 0);
    print_ring(ret, &index, chip->xcc_mask ? "comp_0.1.1.0" : "comp_1.1.0", PLAIN_RING, 2, 0);
    print_ring(ret, &index, chip->xcc_mask ? "sdma0.0" : "sdma0", SDMA_RING, 2 + jobs / 2,
               pending / 2);
    print_ring(ret, &index, "vcn_unified_0", PLAIN_RING, 2 + jobs / 4, 0);
    return 0;
}

/* Under lockdown AMD's own driver makes the file, and debugfs refuses to open it. */
static bool has_register_file(struct wg_sim_place *place)
{
    return !place->device->plan.no_register_file || place->sim->plan.dkms;
}

const struct wg_sim_node wg_sim_kfd_debugfs[] = {
    { "hqds", .read = read_hqds },
    { "rls", .read = read_rls },
    { "mqds", .read = read_mqds },
    { "proc", wg_sim_on_7_3, .children = wg_sim_kfd_debugfs_proc },
    { "hang_hws" },
    { 0 },
};

const struct wg_sim_node wg_sim_dri_debugfs[] = {
    { "amdgpu_regs2", has_register_file, .special = &wg_sim_register_file },
    { "amdgpu_fence_info", .read = read_fences },

    /* These files exist so that the harm detector can catch a reader that opens them. */
    { "amdgpu_gpu_recover" },
    { "amdgpu_evict_vram" },
    { "amdgpu_evict_gtt" },
    { "amdgpu_test_ib" },
    { "amdgpu_pm_info" },
    { "amdgpu_gfxoff" },
    { "amdgpu_wave" },
    { 0 },
};
