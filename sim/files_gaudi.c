/* Serves an Intel Gaudi's sysfs files, control node and debugfs files, under the names of 6.1 and
 * of later kernels. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "sim/tree.h"

#define INFO_ON_6_1 0xc0184801
#define INFO_FROM_6_12 0xc0186440
#define PAGE_BYTES (32 * WG_SIM_MIB)

enum operation {
    HW_IP_INFO = 0,
    HW_EVENTS = 1,
    DRAM_USAGE = 2,
    HW_IDLE = 3,
    DEVICE_STATUS = 4,
    DEVICE_UTILIZATION = 6,
    HW_EVENTS_AGGREGATE = 7,
    CLK_RATE = 8,
    RESET_COUNT = 9,
    CS_COUNTERS = 11,
    PCI_COUNTERS = 12,
    CLK_THROTTLE_REASON = 13,
    TOTAL_ENERGY = 15,
    POWER = 17,
    OPEN_STATS = 18,
    DRAM_PENDING_ROWS = 22,
};

struct request {
    uint64_t return_pointer;
    uint32_t return_size;
    uint32_t operation;
    uint32_t parameter;
    uint32_t padding;
};

union answer {
    char text[4096];
    uint32_t u32[1024];
    uint64_t u64[512];
};

enum attribute {
    DEVICE_TYPE,
    STATUS,
    PCI_ADDRESS,
    MODULE_ID,
    HARD_RESETS,
    CARD_NAME,
    CLOCK,
    MAX_CLOCK,
    MAX_POWER,
    TEMPERATURE,
};

static bool is_second_generation(const struct wg_sim_place *place)
{
    return place->device->plan.chip == WG_SIM_GAUDI2;
}

static bool in_reset(const struct wg_sim_place *place)
{
    return wg_sim_device_resetting(place->device, place->now);
}

static uint64_t used_bytes(const struct wg_sim_place *place)
{
    return wg_sim_device_vram_used(place->sim, place->device, place->now);
}

static void describe_hardware(const struct wg_sim_place *place, union answer *ret)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;

    ret->u64[16 / 8] = chip->vram_gib * WG_SIM_GIB;
    ret->u32[24 / 4] = 48 * WG_SIM_MIB;
    ret->u32[28 / 4] = is_second_generation(place) ? 1024 : 663;
    ret->u32[32 / 4] = chip->device_id;
    ret->u32[36 / 4] = place->device->card;
    memcpy(ret->text + 72, "simulated", sizeof("simulated"));
    memcpy(ret->text + 200, chip->product, strlen(chip->product));
    ret->u64[224 / 8] = PAGE_BYTES;
    ret->u64[248 / 8] = PAGE_BYTES;
}

/* The driver gives only the latest episode: its start in microseconds, and its length so far. */
static void describe_throttling(const struct wg_sim_place *place, union answer *ret)
{
    const struct wg_sim_span *span = &place->device->plan.throttled;
    uint64_t start = wg_sim_span_last_start(span, place->now);

    if (wg_sim_span_begun(span, place->now) == 0)
        return;
    ret->u32[0] = wg_sim_span_active(span, place->now);
    ret->u64[1] = (WG_SIM_BOOT_MS + start) * 1000;
    ret->u64[3] = WG_MIN(place->now - start, span->for_ms) * WG_MILLISECOND;
}

static void describe_opens(const struct wg_sim_place *place, union answer *ret)
{
    const struct wg_sim *sim = place->sim;

    for (const struct wg_sim_task *task = sim->tasks; task < sim->tasks + sim->task_count; task++) {
        if (!(task->gpu_mask >> place->device->index & 1))
            continue;
        ret->u64[0] += wg_sim_span_begun(&task->plan.life, place->now);
        if (wg_sim_task_alive(task, place->now))
            ret->text[16] = 1;
    }
}

/* These work in any state. Returns false for an operation that is not one of them. */
static bool answer_from_memory(const struct wg_sim_place *place, uint32_t operation,
                               union answer *ret)
{
    const struct wg_sim_device *device = place->device;
    uint64_t resets = wg_sim_span_ended(&device->plan.reset, place->now);

    switch (operation) {
    case HW_IP_INFO:
        describe_hardware(place, ret);
        return true;
    case HW_EVENTS:
    case HW_EVENTS_AGGREGATE:
        ret->u32[is_second_generation(place) ? 235 : 185] =
            wg_sim_device_counters(device, place->now).errors;
        return true;
    case DRAM_USAGE:
        ret->u64[0] = device->chip->vram_gib * WG_SIM_GIB - used_bytes(place);
        return wg_sim_kernel_at(place) != WG_SIM_LINUX_6_1 || !in_reset(place);
    case DEVICE_STATUS:
        ret->u32[0] = in_reset(place);
        return true;
    case RESET_COUNT:
        ret->u32[0] = resets;
        return true;
    case CS_COUNTERS:
        ret->u64[6] = resets; /* each reset drops one submission */
        return true;
    case CLK_THROTTLE_REASON:
        describe_throttling(place, ret);
        return true;
    case OPEN_STATS:
        describe_opens(place, ret);
        return true;
    default:
        return false;
    }
}

static int answer_from_device(const struct wg_sim_place *place, uint32_t operation,
                              union answer *ret)
{
    struct wg_sim_sensors sensors = wg_sim_device_sensors(place->device, place->now);
    struct wg_sim_totals counters = wg_sim_device_counters(place->device, place->now);

    if (in_reset(place))
        return -EBUSY;

    switch (operation) {
    case HW_IDLE:
        ret->u64[1] = (UINT64_C(1) << sensors.busy_percent / 5) - 1;
        ret->u32[0] = ret->u64[1] == 0;
        ret->u32[1] = (uint32_t)ret->u64[1];
        return 0;
    case DEVICE_UTILIZATION:
        ret->u32[0] = sensors.busy_percent;
        return 0;
    case CLK_RATE:
        ret->u32[0] = sensors.graphics_mhz;
        ret->u32[1] = place->device->chip->graphics_mhz;
        return 0;
    case PCI_COUNTERS:
        ret->u64[0] = sensors.busy_percent * 40000;
        ret->u64[1] = sensors.busy_percent * 10000;
        ret->u64[2] = counters.errors;
        return 0;
    case TOTAL_ENERGY:
        ret->u64[0] = (uint64_t)(counters.joules * 1000);
        return 0;
    case POWER:
        ret->u64[0] = sensors.watts * 1000;
        return 0;
    case DRAM_PENDING_ROWS:
        return 0;
    default:
        return -EINVAL;
    }
}

static int control(const struct wg_sim_place *place, struct wg_sim_banks *banks,
                   unsigned long number, void *argument)
{
    union answer answer = { { 0 } };
    struct request request;

    (void)banks;
    if (number != (wg_sim_kernel_at(place) == WG_SIM_LINUX_6_1 ? INFO_ON_6_1 : INFO_FROM_6_12))
        return -ENOTTY;

    memcpy(&request, argument, sizeof(request));
    if (request.padding || !request.return_pointer || !request.return_size)
        return -EINVAL;

    int r = answer_from_memory(place, request.operation, &answer)
                ? 0
                : answer_from_device(place, request.operation, &answer);
    if (r == 0)
        memcpy((void *)(uintptr_t)request.return_pointer, &answer,
               WG_MIN(sizeof(answer), request.return_size));
    return r;
}

static int open_control_node(const struct wg_sim_place *place)
{
    return wg_sim_kernel_at(place) == WG_SIM_LINUX_6_1 && in_reset(place) ? -EPERM : 0;
}

static const struct wg_sim_special control_node = { .open = open_control_node, .ioctl = control };

static int read_name(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const char *const names[] = {
        [DEVICE_TYPE] = is_second_generation(place) ? "GAUDI2" : "GAUDI",
        [STATUS] = in_reset(place) ? "In reset" : "Operational",
        [PCI_ADDRESS] = place->device->pci,
        [CARD_NAME] = place->device->chip->product,
    };

    wg_buffer_printf(ret, "%s\n", names[place->node->detail]);
    return 0;
}

static int read_number(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    const struct wg_sim_device *device = place->device;
    struct wg_sim_sensors sensors = wg_sim_device_sensors(device, place->now);
    const uint64_t values[] = {
        [MODULE_ID] = device->card,
        [HARD_RESETS] = wg_sim_span_ended(&device->plan.reset, place->now),
        [CLOCK] = sensors.graphics_mhz,
        [MAX_CLOCK] = device->chip->graphics_mhz,
        [MAX_POWER] = device->chip->cap_watts * 1000,
        [TEMPERATURE] = sensors.junction_celsius * 1000,
    };

    if (place->node->detail >= CLOCK && in_reset(place))
        return -ENODEV;
    return wg_sim_print_number(ret, values[place->node->detail]);
}

/* The file shows one mapped allocation, one piece of host memory and one block. */
static int read_memory_manager(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    static const char rule[] = "----------------------------------------------------\n";
    uint64_t pages = used_bytes(place) / PAGE_BYTES;

    if (pages > 0) {
        wg_buffer_printf(ret, "\n\n%s%s\nctx asid: 1\n\nmappings:\n\n", rule, rule);
        wg_buffer_printf(ret, "    virtual address        size          handle\n%s", rule);
        wg_buffer_printf(ret, "    0x%-14x      %-10" PRIu64 "       %-4u\n", 0x10000000,
                         pages * PAGE_BYTES, 1U);
        wg_buffer_printf(ret, "    0x%-14x      %-10u\n", 0x50000000, 2097152U);
        wg_buffer_printf(ret,
                         "\nhw_block mappings:\n\n"
                         "    virtual address    block size    mapped size    HW block id\n"
                         "-----------%s    0x%-14x   %-6u        %-6u             %-9u\n",
                         rule, 0x70000000, 65536U, 65536U, 3U);
        wg_buffer_printf(ret,
                         "\n\nallocations:\n\nhandle: 1\npage size: %" PRIu64
                         "\n\n   physical address\n---------------------\n",
                         PAGE_BYTES);
        for (uint64_t page = 0; page < pages; page++)
            wg_buffer_printf(ret, "    0x%-14" PRIx64 "\n", 0x1001000000000 + page * PAGE_BYTES);
        wg_buffer_add_text(ret, "\n");
    }
    return 0;
}

static bool is_numbered(struct wg_sim_place *place)
{
    place->number = place->device->card;
    return true;
}

static const struct wg_sim_node attributes[] = {
    { "device_type", .read = read_name, .detail = DEVICE_TYPE },
    { "status", .read = read_name, .detail = STATUS },
    { "pci_addr", .read = read_name, .detail = PCI_ADDRESS },
    { "module_id", wg_sim_from_6_12, .read = read_number, .detail = MODULE_ID },
    { "security_enabled", .content = "1\n" },
    { "hard_reset_cnt", .read = read_number, .detail = HARD_RESETS },
    { "cpucp_ver", .content = "simulated 1.17\n" },
    { "fw_os_ver", .content = "simulated 2.7" },
    { "preboot_btl_ver", .content = "simulated 1.17\n" },
    { "cpld_ver", .content = "0x00000010\n" },
    { "clk_cur_freq_mhz", .read = read_number, .detail = CLOCK },
    { "clk_max_freq_mhz", .read = read_number, .detail = MAX_CLOCK },
    { "max_power", .read = read_number, .detail = MAX_POWER },
    { 0 },
};

static const struct wg_sim_node monitor[] = {
    { "name", .read = read_name, .detail = CARD_NAME },
    { "temp1_input", .read = read_number, .detail = TEMPERATURE },
    { "temp2_input", .read = read_number, .detail = TEMPERATURE },
    { 0 },
};

static const struct wg_sim_node monitors[] = {
    { "hwmon#", is_numbered, .children = monitor },
    { 0 },
};

static const struct wg_sim_node class_entry[] = {
    { "device", .is_link = true, .read = wg_sim_link_to_device, .detail = 3 },
    { .exists = wg_sim_on_6_1, .children = attributes },
    { 0 },
};

static const struct wg_sim_node control_entry[] = {
    { "device", .is_link = true, .read = wg_sim_link_to_device, .detail = 3 },
    { 0 },
};

static const struct wg_sim_node old_children[] = {
    { "hl#", is_numbered, .children = attributes },
    { "hl_controlD#", is_numbered, .children = wg_sim_empty_directory },
    { 0 },
};

static const struct wg_sim_node new_children[] = {
    { "accel#", is_numbered, .children = wg_sim_empty_directory },
    { "accel_controlD#", is_numbered, .children = wg_sim_empty_directory },
    { 0 },
};

const struct wg_sim_node wg_sim_gaudi_device[] = {
    { .exists = wg_sim_from_6_12, .children = attributes },
    { "hwmon", .children = monitors },
    { "habanalabs", wg_sim_on_6_1, .children = old_children },
    { "accel", wg_sim_from_6_12, .children = new_children },
    { 0 },
};

static const struct wg_sim_node old_class[] = {
    { "hl#", .member = wg_sim_each_gaudi, .children = class_entry },
    { "hl_controlD#", .member = wg_sim_each_gaudi, .children = control_entry },
    { 0 },
};

static const struct wg_sim_node new_class[] = {
    { "accel#", .member = wg_sim_each_gaudi, .children = class_entry },
    { "accel_controlD#", .member = wg_sim_each_gaudi, .children = control_entry },
    { 0 },
};

const struct wg_sim_node wg_sim_gaudi_classes[] = {
    { "habanalabs", wg_sim_on_6_1, .children = old_class },
    { "accel", wg_sim_from_6_12, .children = new_class },
    { 0 },
};

static const struct wg_sim_node new_nodes[] = {
    { "accel#", .member = wg_sim_each_gaudi },
    { "accel_controlD#", .member = wg_sim_each_gaudi, .special = &control_node },
    { 0 },
};

const struct wg_sim_node wg_sim_gaudi_nodes[] = {
    { "hl#", wg_sim_on_6_1, wg_sim_each_gaudi },
    { "hl_controlD#", wg_sim_on_6_1, wg_sim_each_gaudi, .special = &control_node },
    { "accel", wg_sim_from_6_12, .children = new_nodes },
    { 0 },
};

static const struct wg_sim_node debug_files[] = {
    { "vm", .read = read_memory_manager },
    { "userptr" },
    { "command_buffers" },
    { "command_submission" },
    { "data32" },
    { 0 },
};

static const struct wg_sim_node old_debugfs[] = {
    { "hl#", .member = wg_sim_each_gaudi, .children = debug_files },
    { 0 },
};

static const struct wg_sim_node new_debugfs[] = {
    { "*", .member = wg_sim_each_gaudi, .children = debug_files },
    { 0 },
};

const struct wg_sim_node wg_sim_gaudi_debugfs[] = {
    { "habanalabs", wg_sim_on_6_1, .children = old_debugfs },
    { "accel", wg_sim_from_6_12, .children = new_debugfs },
    { 0 },
};
