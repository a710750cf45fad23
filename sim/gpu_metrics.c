/* Serves gpu_metrics 1.3 to 1.9, and xcp_metrics. As in the driver, a field that is left out stays
 * all ones. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "sim/tree.h"

#define FIRST_FIXED 3
#define DYNAMIC 9
#define UNSUPPORTED UINT64_MAX

enum quantity {
    NOTHING,
    ZERO,
    EDGE,
    JUNCTION,
    MEMORY,
    REGULATOR,
    POWER,
    BUSY,
    MEMORY_BUSY,
    VIDEO_BUSY,
    BANDWIDTH,
    ENERGY,
    HOST_CLOCK,
    TICKS,
    THROTTLED_TICKS,
    HOT_TICKS,
    THROTTLE_BITS,
    PCIE_LANES,
    PCIE_SPEED,
    XGMI_LANES,
    XGMI_SPEED,
    BUSY_SUM,
    MEMORY_BUSY_SUM,
    REPLAYS,
    XGMI_DATA,
    XGMI_STATUS,
    XGMI_LINK_3_STATUS,
    FIRMWARE_CLOCK,
    GRAPHICS_CLOCK,
    SOC_CLOCK,
    MEMORY_CLOCK,
    FAN,
    VOLTAGE,
    PARTITIONS,
    QUANTITY_COUNT,
};

enum unit {
    NO_UNIT,
    MHZ,
    CELSIUS,
    WATTS,
    NANOSECONDS,
    TEN_NANOSECONDS,
    GIGABITS,
    TENTH_GIGATRANSFERS,
    GIGABYTES,
    KILOBYTES,
    PERCENT,
};

/* One field: its place in each fixed layout (0 if none), and its record in the dynamic one. */
struct field {
    enum quantity quantity;
    uint8_t size;
    uint8_t count;
    uint16_t offsets[DYNAMIC - FIRST_FIXED];
    int8_t id; /* -1 if it has no record */
    uint8_t dynamic_size;
    enum unit unit;
    bool per_xcc;
};

static const uint16_t table_sizes[] = { 120, 288, 360, 1664, 2208, 3872 };

/* clang-format off */
static const struct field fields[] = {
    /*                        1.3  1.4  1.5  1.6  1.7  1.8 */
    { EDGE,            2, 1, {   4,   0,   0,   0,   0,   0 }, -1 },
    { JUNCTION,        2, 1, {   6,   4,   4,   4,   4,   4 },  0, 2, CELSIUS },
    { MEMORY,          2, 1, {   8,   6,   6,   6,   6,   6 },  1, 2, CELSIUS },
    { REGULATOR,       2, 1, {  12,   8,   8,   8,   8,   8 },  2, 2, CELSIUS },
    { POWER,           2, 1, {  22,  10,  10,  10,  10,  10 },  3, 2, WATTS },
    { BUSY,            2, 1, {  16,  12,  12,  12,  12,  12 },  4, 2, PERCENT },
    { MEMORY_BUSY,     2, 1, {  18,  14,  14,  14,  14,  14 },  5, 2, PERCENT },
    { VIDEO_BUSY,      2, 4, {   0,  16,  16,   0,   0,   0 }, 42, 2, PERCENT },
    { BANDWIDTH,       8, 1, {   0,   0,   0,   0,  16,  16 },  6, 8, GIGABYTES },
    { ENERGY,          8, 1, {  24,  24,  88,  16,  24,  24 },  7, 8 },
    { HOST_CLOCK,      8, 1, {  32,  32,  96,  24,  32,  32 },  8, 8, NANOSECONDS },
    { TICKS,           4, 1, {   0,   0,   0,  32,  40,  40 },  9, 8 },
    { ZERO,            4, 1, {   0,   0,   0,  36,  44,  44 }, 10, 8 }, /* PROCHOT */
    { THROTTLED_TICKS, 4, 1, {   0,   0,   0,  40,  48,  48 }, 11, 8 },
    { HOT_TICKS,       4, 1, {   0,   0,   0,  44,  52,  52 }, 12, 8 }, /* socket thermal */
    { ZERO,            4, 1, {   0,   0,   0,  48,  56,  56 }, 13, 8 }, /* regulator thermal */
    { ZERO,            4, 1, {   0,   0,   0,  52,  60,  60 }, 14, 8 }, /* HBM thermal */
    { ZERO,            4, 1, {  68,  40, 104,   0,   0,   0 }, -1 },    /* throttle_status */
    { THROTTLE_BITS,   8, 1, { 112,   0,   0,   0,   0,   0 }, -1 },
    { ZERO,            4, 1, {   0,  44, 108,  56,  64,  64 }, 15, 4 }, /* clock lock */
    { PCIE_LANES,      2, 1, {  74,  48, 112,  60,  68,  68 }, 16, 2 },
    { PCIE_SPEED,      2, 1, {  76,  50, 114,  62,  70,  70 }, 17, 2, TENTH_GIGATRANSFERS },
    { XGMI_LANES,      2, 1, {   0,  52, 116,  64,  72,  72 }, 18, 2 },
    { XGMI_SPEED,      2, 1, {   0,  54, 118,  66,  74,  74 }, 19, 2, GIGABITS },
    { BUSY_SUM,        4, 1, {  80,  56, 120,  68,  76,  76 }, 20, 8 },
    { MEMORY_BUSY_SUM, 4, 1, {  84,  60, 124,  72,  80,  80 }, 21, 8 },
    { ZERO,            8, 1, {   0,  80, 144,  96, 104, 104 }, 24, 8 }, /* L0 to recovery */
    { REPLAYS,         8, 1, {   0,  88, 152, 104, 112, 112 }, 25, 8 },
    { ZERO,            8, 1, {   0,  96, 160, 112, 120, 120 }, 26, 8 }, /* replay rollovers */
    { ZERO,            4, 1, {   0,   0, 168, 120, 128, 128 }, 27, 8 }, /* NAKs sent */
    { ZERO,            4, 1, {   0,   0, 172, 124, 132, 132 }, 28, 8 }, /* NAKs received */
    { XGMI_DATA,       8, 8, {   0, 104, 176, 128, 136, 136 }, 29, 8, KILOBYTES },
    { XGMI_DATA,       8, 8, {   0, 168, 240, 192, 200, 200 }, 30, 8, KILOBYTES },
    { XGMI_STATUS,     2, 8, {   0,   0,   0,   0, 264, 264 }, 31, 2 },
    { FIRMWARE_CLOCK,  8, 1, {  96, 232, 304, 256, 288, 288 }, 32, 8, TEN_NANOSECONDS },
    { GRAPHICS_CLOCK,  2, 8, {   0, 240, 312, 264, 296, 296 }, 33, 2, MHZ, true },
    { SOC_CLOCK,       2, 4, {   0, 256, 328, 280, 312, 312 }, 34, 2, MHZ },
    { MEMORY_CLOCK,    2, 1, {  58, 280, 352, 304, 336, 336 }, 37, 2, MHZ },
    { PARTITIONS,      2, 1, {   0,   0,   0, 306, 338, 338 }, -1 },
    { GRAPHICS_CLOCK,  2, 1, {  40 }, -1 }, /* average */
    { MEMORY_CLOCK,    2, 1, {  44 }, -1 }, /* average */
    { GRAPHICS_CLOCK,  2, 1, {  54 }, -1 },
    { SOC_CLOCK,       2, 1, {  56 }, -1 },
    { FAN,             2, 1, {  72 }, -1 },
    { VOLTAGE,         2, 1, { 106 }, -1 },

    /* In the fixed layouts these are members of xcp_stats[0]. */
    { BUSY,            4, 8, {   0,   0,   0, 312, 344, 344 }, 40, 4, PERCENT, true },
    { BUSY_SUM,        8, 8, {   0,   0,   0, 416, 448, 464 }, 43, 8, NO_UNIT, true },
};
/* clang-format on */

#define FIRST_PARTITION_ID 40
static const uint16_t partition_strides[] = { 0, 0, 0, 168, 232, 440 };

unsigned wg_sim_metrics_revision(const struct wg_sim_place *place)
{
    const struct wg_sim_device *device = place->device;

    if (device->plan.metrics_revision)
        return device->plan.metrics_revision;
    if (device->chip->xcc_mask)
        return wg_sim_kernel_at(place) == WG_SIM_LINUX_7_3 ? DYNAMIC : 5;
    return device->chip->gfx_target >= 90008 && !device->chip->apu ? 3 : 0;
}

static void measure(const struct wg_sim_place *place, uint64_t ret[QUANTITY_COUNT])
{
    const struct wg_sim_device *device = place->device;
    struct wg_sim_sensors sensors = wg_sim_device_sensors(device, place->now);
    struct wg_sim_totals counters = wg_sim_device_counters(device, place->now);
    unsigned full_speed = device->chip->xcc_mask ? 320 : 160;

    /* Of the chips with a 1.3 table, only the MI200 has accumulators. */
    bool accumulates = wg_sim_metrics_revision(place) > 3 || device->chip->gfx_target == 90010;

    if (device->second_die)
        counters.joules += wg_sim_device_counters(device->second_die, place->now).joules;
    if (device->is_second_die)
        counters.joules = 0;

    /* Here the driver passes on the firmware's PCIe generation. */
    uint64_t slow_speed = 25;
    if (device->plan.chip == WG_SIM_NAVI31 && wg_sim_kernel_at(place) == WG_SIM_LINUX_6_1) {
        slow_speed = 1;
        full_speed = 4;
    }

    /* A guest cannot read the links' state, which most drivers then give as down. */
    bool sees_links = !device->plan.virtual_function;

    /* The firmware's own counters are 32 bits wide, even where the table's are not. */
    const uint64_t values[QUANTITY_COUNT] = {
        [EDGE] = sensors.edge_celsius,
        [JUNCTION] = sensors.junction_celsius,
        [MEMORY] = sensors.memory_celsius,
        [REGULATOR] = sensors.memory_celsius - 4,
        [POWER] = sensors.watts,
        [BUSY] = sensors.busy_percent,
        [MEMORY_BUSY] = sensors.memory_busy_percent,
        [BANDWIDTH] = 5325,
        [ENERGY] = accumulates ? (uint64_t)(counters.joules * 65536) : UNSUPPORTED,
        [HOST_CLOCK] = (WG_SIM_BOOT_MS + place->now) * WG_MILLISECOND,
        [TICKS] = (uint32_t)llround(counters.seconds * 1000),
        [THROTTLED_TICKS] = (uint32_t)llround(counters.throttled_seconds * 1000),
        [HOT_TICKS] = (uint32_t)wg_sim_device_ailed_ms(device, WG_SIM_HEAT_THROTTLED, place->now),
        [THROTTLE_BITS] = sensors.throttled,
        [PCIE_LANES] = wg_sim_device_ails(device, WG_SIM_NARROW_PCIE, place->now) ? 8 : 16,
        [PCIE_SPEED] =
            wg_sim_device_ails(device, WG_SIM_SLOW_PCIE, place->now) ? slow_speed : full_speed,
        [XGMI_LANES] = 16,
        [XGMI_SPEED] = 32,
        [BUSY_SUM] = accumulates ? (uint64_t)(counters.busy_seconds * 1e5) : UNSUPPORTED,
        [MEMORY_BUSY_SUM] =
            accumulates
                ? (uint64_t)(fmax(counters.busy_seconds - counters.spinning_seconds, 0) * 5e4)
                : UNSUPPORTED,
        [REPLAYS] = wg_sim_device_replays(device, place->now),
        [XGMI_DATA] = (uint64_t)counters.xgmi_kilobytes,
        [XGMI_STATUS] = sees_links,
        [XGMI_LINK_3_STATUS] =
            sees_links && !wg_sim_device_ails(device, WG_SIM_XGMI_LINK_DOWN, place->now),
        [FIRMWARE_CLOCK] = accumulates ? (uint64_t)(counters.seconds * 1e8) : UNSUPPORTED,
        [GRAPHICS_CLOCK] = sensors.graphics_mhz,
        [SOC_CLOCK] = 1143,
        [MEMORY_CLOCK] = sensors.memory_mhz,
        [FAN] = device->chip->instinct ? 0 : sensors.fan_rpm,
        [VOLTAGE] = sensors.millivolts,
        [PARTITIONS] = wg_sim_device_mode(device, place->now),
    };

    memcpy(ret, values, sizeof(values));
    for (enum quantity sum = BUSY_SUM; accumulates && sum <= MEMORY_BUSY_SUM; sum++)
        if (device->chip->mp1[2] != 12 || wg_sim_metrics_revision(place) != DYNAMIC)
            ret[sum] &= UINT32_MAX;
}

static void put(char *at, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        at[i] = (char)(value >> 8 * i);
}

static uint64_t element(const struct field *field, const uint64_t *values, unsigned index,
                        unsigned xccs)
{
    /* Seven peers need seven of the eight links. */
    if (field->quantity == XGMI_STATUS && index == 0)
        return UNSUPPORTED;
    if (field->quantity == XGMI_STATUS && index == 3)
        return values[XGMI_LINK_3_STATUS];
    if (field->quantity == XGMI_DATA && index == 0)
        return 0;
    return field->per_xcc && index >= xccs ? UNSUPPORTED : values[field->quantity];
}

static void put_header(char *table, size_t size, unsigned revision)
{
    put(table, size, 2);
    put(table + 2, 1, 1);
    put(table + 3, revision, 1);
}

static void write_fixed(const struct wg_sim_place *place, const uint64_t *values, unsigned revision,
                        struct wg_buffer *ret)
{
    unsigned layout = revision - FIRST_FIXED;
    char table[4096];

    memset(table, 0xff, table_sizes[layout]);
    put_header(table, table_sizes[layout], revision);
    for (const struct field *field = fields; field < fields + WG_ARRAY_LEN(fields); field++) {
        bool by_partition = field->id >= FIRST_PARTITION_ID && field->per_xcc;
        unsigned copies = by_partition ? values[PARTITIONS] : 1;

        for (unsigned copy = 0; field->offsets[layout] && copy < copies; copy++) {
            char *at = table + field->offsets[layout] + copy * partition_strides[layout];

            for (unsigned i = 0; i < field->count; i++)
                put(at + i * field->size, element(field, values, i, place->device->xccs / copies),
                    field->size);
        }
    }
    wg_buffer_add(ret, table, table_sizes[layout]);
}

static void write_dynamic(const uint64_t *values, unsigned xccs, bool one_partition,
                          struct wg_buffer *ret)
{
    char table[4096];
    size_t size = 8;
    unsigned records = 0;

    for (const struct field *field = fields; field < fields + WG_ARRAY_LEN(fields); field++) {
        if (field->id < 0 || (one_partition && !field->per_xcc && field->quantity != TICKS &&
                              field->quantity != FIRMWARE_CLOCK))
            continue;

        unsigned type = 2 * __builtin_ctz(field->dynamic_size);
        put(table + size, field->unit << 24 | type << 20 | field->id << 10 | field->count, 8);
        size += 8;
        for (unsigned i = 0; i < field->count; i++, size += field->dynamic_size)
            put(table + size, element(field, values, i, xccs), field->dynamic_size);
        records++;
    }
    put_header(table, size, one_partition ? 1 : DYNAMIC);
    put(table + 4, records, 4);
    wg_buffer_add(ret, table, size);
}

int wg_sim_read_gpu_metrics(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    unsigned revision = wg_sim_metrics_revision(place);
    uint64_t values[QUANTITY_COUNT];

    if (revision == 0)
        return -EOPNOTSUPP;

    measure(place, values);
    if (revision == DYNAMIC)
        write_dynamic(values, place->device->xccs, false, ret);
    else
        write_fixed(place, values, revision, ret);
    return 0;
}

int wg_sim_read_xcp_metrics(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    uint64_t values[QUANTITY_COUNT];

    measure(place, values);
    write_dynamic(values, place->device->xccs / values[PARTITIONS], true, ret);
    return 0;
}
