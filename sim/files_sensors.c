/* The files of an AMD GPU that its power firmware answers. */
#include "sim/tree.h"

enum sensor {
    BUSY,
    MEMORY_BUSY,
    POWER,
    POWER_CAP,
    FULL_POWER_CAP,
    EDGE,
    JUNCTION,
    MEMORY,
    GRAPHICS_CLOCK,
    MEMORY_CLOCK,
    VOLTAGE,
    FAN,
};

static int read_sensor(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    struct wg_sim_sensors sensors = wg_sim_device_sensors(place->device, place->now);
    const uint64_t million = 1000000;
    bool capped = wg_sim_device_ails(place->device, WG_SIM_LOW_POWER_CAP, place->now);
    const uint64_t values[] = {
        [BUSY] = sensors.busy_percent,
        [MEMORY_BUSY] = sensors.memory_busy_percent,
        [POWER] = sensors.watts * million,
        [POWER_CAP] = place->device->chip->cap_watts * (capped ? million * 6 / 10 : million),
        [FULL_POWER_CAP] = place->device->chip->cap_watts * million,
        [EDGE] = sensors.edge_celsius * 1000,
        [JUNCTION] = sensors.junction_celsius * 1000,
        [MEMORY] = sensors.memory_celsius * 1000,
        [GRAPHICS_CLOCK] = sensors.graphics_mhz * million,
        [MEMORY_CLOCK] = sensors.memory_mhz * million,
        [VOLTAGE] = sensors.millivolts,
        [FAN] = sensors.fan_rpm,
    };

    return wg_sim_print_number(ret, values[place->node->detail]);
}

static int read_graphics_levels(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "0: 500Mhz \n1: %uMhz *\n2: %uMhz \n",
                     wg_sim_device_sensors(place->device, place->now).graphics_mhz,
                     place->device->chip->graphics_mhz);
    return 0;
}

static int read_memory_levels(const struct wg_sim_place *place, struct wg_buffer *ret)
{
    wg_buffer_printf(ret, "0: 400Mhz \n1: %uMhz *\n", place->device->chip->memory_mhz);
    return 0;
}

static bool has_edge_sensor(struct wg_sim_place *place)
{
    return !place->device->chip->xcc_mask;
}

static bool has_die_sensors(struct wg_sim_place *place)
{
    const struct wg_sim_chip_facts *chip = place->device->chip;

    return chip->layout->major >= 9 && (chip->instinct || !chip->apu);
}

static bool has_current_power(struct wg_sim_place *place)
{
    return place->device->chip->xcc_mask != 0;
}

static bool has_fan(struct wg_sim_place *place)
{
    return !place->device->chip->instinct && !place->device->chip->apu;
}

static bool has_table(struct wg_sim_place *place)
{
    return place->device->chip->gfx_target > 90000 || wg_sim_metrics_revision(place);
}

static bool is_numbered(struct wg_sim_place *place)
{
    place->number = 2 + place->device->index;
    return true;
}

#define SENSOR(which) .read = read_sensor, .access = WG_SIM_FROM_FIRMWARE, .detail = (which)

static const struct wg_sim_node edge_sensors[] = {
    { "temp1_input", SENSOR(EDGE) },
    { "temp1_label", .content = "edge\n" },
    { "temp1_crit", .content = "100000\n" },
    { "power1_average", SENSOR(POWER) },
    { "in0_input", SENSOR(VOLTAGE) },
    { "in0_label", .content = "vddgfx\n" },
    { 0 },
};

static const struct wg_sim_node die_sensors[] = {
    { "temp2_input", SENSOR(JUNCTION) },
    { "temp2_label", .content = "junction\n" },
    { "temp2_crit", .content = "100000\n" },
    { "temp2_emergency", .content = "110000\n" },
    { "temp3_input", SENSOR(MEMORY) },
    { "temp3_label", .content = "mem\n" },
    { "temp3_crit", .content = "105000\n" },
    { "temp3_emergency", .content = "115000\n" },
    { 0 },
};

static const struct wg_sim_node monitor[] = {
    { "name", .content = "amdgpu\n" },
    { .exists = has_edge_sensor, .children = edge_sensors },
    { .exists = has_die_sensors, .children = die_sensors },
    { "power1_input", has_current_power, SENSOR(POWER) },
    { "power1_label", .content = "PPT\n" },
    { "power1_cap", SENSOR(POWER_CAP) },
    { "power1_cap_max", SENSOR(FULL_POWER_CAP) },
    { "power1_cap_default", SENSOR(FULL_POWER_CAP) },
    { "freq1_input", SENSOR(GRAPHICS_CLOCK) },
    { "freq1_label", .content = "sclk\n" },
    { "freq2_input", SENSOR(MEMORY_CLOCK) },
    { "freq2_label", .content = "mclk\n" },
    { "fan1_input", has_fan, SENSOR(FAN) },
    { 0 },
};

static const struct wg_sim_node monitors[] = {
    { "hwmon#", is_numbered, .children = monitor },
    { 0 },
};

const struct wg_sim_node wg_sim_sensor_files[] = {
    { "power_dpm_state", .content = "performance\n", .access = WG_SIM_FROM_FIRMWARE },
    { "gpu_metrics", has_table, .read = wg_sim_read_gpu_metrics, .access = WG_SIM_FROM_FIRMWARE },
    { "gpu_busy_percent", SENSOR(BUSY) },
    { "mem_busy_percent", has_die_sensors, SENSOR(MEMORY_BUSY) },
    { "pp_dpm_sclk", .read = read_graphics_levels, .access = WG_SIM_FROM_FIRMWARE },
    { "pp_dpm_mclk", .read = read_memory_levels, .access = WG_SIM_FROM_FIRMWARE },
    { "hwmon", .children = monitors },
    { 0 },
};
