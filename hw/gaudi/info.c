/* Operations and layouts are those of the kernel's habanalabs_accel.h; event numbers those of its
 * gaudi_async_events.h and gaudi2_async_events.h. None has been seen on a real device. */
#include "hw/gaudi/info.h"

#include <errno.h>
#include <string.h>

#include "wavegauge/span.h"

enum op {
    OP_HW_IP_INFO = 0,
    OP_DRAM_USAGE = 2,
    OP_HW_IDLE = 3,
    OP_HW_EVENTS_AGGREGATE = 7,
    OP_CLK_RATE = 8,
    OP_RESET_COUNT = 9,
    OP_CS_COUNTERS = 11,
    OP_CLK_THROTTLE_REASON = 13,
    OP_TOTAL_ENERGY = 15,
    OP_POWER = 17,
};

struct hw_ip_reply {
    uint8_t before_dram_size[16];
    uint64_t dram_size;
    uint8_t before_card_name[176];
    char card_name[16];
    uint64_t tpc_mask;
    uint64_t dram_page_size;
};
_Static_assert(offsetof(struct hw_ip_reply, dram_page_size) == 224, "hl_info_hw_ip_info");

/* This covers every event that is counted. */
#define EVENT_COUNT 572

struct event_range {
    uint16_t first;
    uint16_t last;
    uint16_t stride;
};

struct chip {
    uint16_t device_id;
    const char *architecture;
    const struct event_range (*ecc_events)[2]; /* by block: correctable, uncorrectable */
};

static const struct event_range gaudi_events[WG_GAUDI_ECC_BLOCKS][2] = {
    [WG_GAUDI_ECC_CONTROLLER] = { { 185, 188, 1 }, { 189, 192, 1 } },
    [WG_GAUDI_ECC_HBM] = { { 396, 408, 4 }, { 395, 407, 4 } },
};

static const struct event_range gaudi2_events[WG_GAUDI_ECC_BLOCKS][2] = {
    [WG_GAUDI_ECC_CONTROLLER] = { { 235, 246, 1 }, { 247, 258, 1 } },
    [WG_GAUDI_ECC_HBM] = { { 549, 571, 2 }, { 548, 570, 2 } },
};

static const struct chip chips[] = {
    { 0x0001, "goya", NULL },
    { 0x1000, "gaudi", gaudi_events },
    { 0x1010, "gaudi", gaudi_events },
    { 0x1020, "gaudi2", gaudi2_events },
};

struct session {
    struct wg_io *io;
    int handle;
    unsigned long request;
    uint32_t *refused_ops;
    struct wg_gaudi_info *info;
    int error; /* of the first query that failed */
};

static const struct chip *find_chip(uint16_t device_id)
{
    static const struct chip unknown = { .architecture = "" };

    for (size_t i = 0; i < WG_ARRAY_LEN(chips); i++) {
        if (chips[i].device_id == device_id)
            return &chips[i];
    }
    return &unknown;
}

const char *wg_gaudi_architecture(uint16_t device_id)
{
    return find_chip(device_id)->architecture;
}

/* The driver does not say how much it wrote, so the reply starts as zeroes. */
static bool ask(struct session *session, enum op op, void *ret, size_t size)
{
    struct wg_gaudi_request request = {
        .return_pointer = (uintptr_t)ret,
        .return_size = (uint32_t)size,
        .op = op,
    };

    if (*session->refused_ops & 1U << op)
        return false;
    memset(ret, 0, size);

    int error = session->io->ops->ioctl(session->io, session->handle, session->request, &request);
    if (error >= 0)
        return true;

    if (error == -EINVAL || error == -EOPNOTSUPP) {
        *session->refused_ops |= 1U << op; /* each try would put an error in the kernel log */
        return false;
    }
    /* EBUSY means that the device is not operational just now. After a time-out, further requests
     * would only wait too. */
    if (error != -EBUSY && session->error == 0)
        session->error = error;
    session->info->firmware_answers = false;
    return false;
}

static bool ask_hardware(struct session *session, enum op op, void *ret, size_t size)
{
    return session->info->firmware_answers && ask(session, op, ret, size);
}

static void read_memory(struct session *session, struct wg_gaudi_info *info)
{
    struct hw_ip_reply chip;
    uint64_t free_bytes;

    if (!ask(session, OP_HW_IP_INFO, &chip, sizeof(chip)))
        return;
    wg_span_copy((struct wg_span){ chip.card_name, sizeof(chip.card_name) }, info->card_name,
                 sizeof(info->card_name));
    if (chip.dram_page_size != 0)
        info->page_bytes = chip.dram_page_size;
    if (chip.dram_size == 0 || chip.dram_size > INT64_MAX)
        return;
    info->memory_bytes = chip.dram_size;

    /* The size is rounded down to a page, and so can be less than what is free. A first-generation
     * job that declares more than there is takes the free figure below zero. */
    if (ask(session, OP_DRAM_USAGE, &free_bytes, sizeof(free_bytes)) && free_bytes <= INT64_MAX)
        info->memory_used_bytes = chip.dram_size - WG_MIN(free_bytes, chip.dram_size);
}

static uint64_t sum_events(const uint32_t *counts, const struct event_range *range)
{
    uint64_t sum = 0;

    for (size_t id = range->first; id <= range->last; id += range->stride)
        sum += counts[id];
    return sum;
}

static void read_ecc(struct session *session, const struct chip *chip, struct wg_gaudi_info *info)
{
    uint32_t counts[EVENT_COUNT];

    if (!chip->ecc_events || !ask(session, OP_HW_EVENTS_AGGREGATE, counts, sizeof(counts)))
        return;
    for (size_t block = 0; block < WG_GAUDI_ECC_BLOCKS; block++) {
        info->ecc[block].correctable = sum_events(counts, &chip->ecc_events[block][0]);
        info->ecc[block].uncorrectable = sum_events(counts, &chip->ecc_events[block][1]);
    }
}

static void read_counts(struct session *session, struct wg_gaudi_info *info)
{
    uint32_t resets[2];
    struct {
        uint64_t of_device;
        uint64_t of_caller;
    } dropped[WG_GAUDI_DROP_CAUSES];

    if (ask(session, OP_RESET_COUNT, resets, sizeof(resets))) {
        info->hard_resets = resets[0];
        info->soft_resets = resets[1];
    }
    if (ask(session, OP_CS_COUNTERS, dropped, sizeof(dropped))) {
        for (size_t i = 0; i < WG_GAUDI_DROP_CAUSES; i++)
            info->dropped[i] = dropped[i].of_device;
    }
}

static void read_throttles(struct session *session, struct wg_gaudi_info *info)
{
    struct {
        uint32_t causes;
        uint32_t padding;
        uint64_t start_us[WG_GAUDI_THROTTLE_CAUSES];
        uint64_t duration_ns[WG_GAUDI_THROTTLE_CAUSES];
    } reply;

    if (!ask(session, OP_CLK_THROTTLE_REASON, &reply, sizeof(reply)))
        return;
    for (size_t i = 0; i < WG_GAUDI_THROTTLE_CAUSES; i++) {
        info->throttles[i] = (struct wg_gaudi_throttle){
            .active = reply.causes >> i & 1,
            .start_us = reply.start_us[i],
            .duration_ns = reply.duration_ns[i] <= INT64_MAX ? reply.duration_ns[i] : WG_UNKNOWN,
        };
    }
}

static void read_engines(struct session *session, struct wg_gaudi_info *info)
{
    struct {
        uint32_t idle;
        uint32_t low_mask;
        uint64_t busy_masks[4];
    } reply;

    if (!ask_hardware(session, OP_HW_IDLE, &reply, sizeof(reply)))
        return;
    info->idle = reply.idle != 0;
    info->engines_busy = 0;
    for (size_t i = 0; i < WG_ARRAY_LEN(reply.busy_masks); i++)
        info->engines_busy += (uint64_t)__builtin_popcountll(reply.busy_masks[i]);
}

/* A running device draws power and has a clock, so 0 means that the firmware does not say. */
static uint64_t measured(uint64_t value, uint64_t all_ones)
{
    return value == 0 || value == all_ones ? WG_UNKNOWN : value;
}

/* DEVICE_UTILIZATION is left out on purpose: it is this power on another scale. */
static void read_firmware(struct session *session, struct wg_gaudi_info *info)
{
    uint64_t value;
    uint32_t clocks[2];

    if (ask_hardware(session, OP_POWER, &value, sizeof(value)) && value < UINT32_MAX)
        info->power_mw = measured(value, UINT64_MAX);
    if (ask_hardware(session, OP_TOTAL_ENERGY, &value, sizeof(value)))
        info->energy_mj = value;
    if (ask_hardware(session, OP_CLK_RATE, clocks, sizeof(clocks))) {
        info->clock_mhz = measured(clocks[0], UINT32_MAX);
        info->clock_max_mhz = measured(clocks[1], UINT32_MAX);
    }
}

int wg_gaudi_info_read(struct wg_io *io, const struct wg_gaudi_location *location,
                       uint16_t device_id, bool operational, uint32_t *refused_ops,
                       struct wg_failure *failure, struct wg_gaudi_info *ret)
{
    struct session session = {
        .io = io,
        .handle = io->ops->open(io, location->control_node),
        .request = location->info_request,
        .refused_ops = refused_ops,
        .info = ret,
    };
    if (session.handle < 0)
        return session.handle;

    memset(ret, 0xff, sizeof(*ret)); /* WG_UNKNOWN in every number */
    ret->card_name[0] = '\0';
    ret->firmware_answers = operational;

    read_engines(&session, ret);
    read_firmware(&session, ret);
    read_memory(&session, ret);
    read_ecc(&session, find_chip(device_id), ret);
    read_counts(&session, ret);
    read_throttles(&session, ret);

    io->ops->close(io, session.handle);
    if (session.error < 0)
        wg_failure_note(failure, session.error, location->control_node, NULL);
    return 0;
}
