/* Reads an Intel Gaudi, through its control node and sysfs. */
#include <errno.h>
#include <string.h>

#include "collectors/admit.h"
#include "hw/gaudi/info.h"
#include "hw/gaudi/sysfs.h"
#include "wavegauge/text.h"

#define MOST_RESET_EVENTS_PER_RUN 16

static const char *const drop_causes[WG_GAUDI_DROP_CAUSES] = {
    "memory", "parsing", "queue_full", "reset", "in_flight_limit", "validation",
};

static const char *const throttle_causes[WG_GAUDI_THROTTLE_CAUSES] = { "power", "thermal" };

static const char *const ecc_blocks[WG_GAUDI_ECC_BLOCKS] = {
    [WG_GAUDI_ECC_CONTROLLER] = "hbm_controller",
    [WG_GAUDI_ECC_HBM] = "hbm",
};

/* fuse_ver is left out, because it identifies the die. */
static const struct {
    const char *file;
    const char *component;
} firmware[] = {
    { "cpucp_ver", "cpucp" },
    { "fw_os_ver", "os" },
    { "preboot_btl_ver", "preboot" },
    { "cpld_ver", "cpld" },
};

struct throttle_total {
    uint64_t start_us;
    uint64_t counted_ns; /* of the episode that began then */
    uint64_t total_ns;
};

struct gaudi_state {
    struct wg_gaudi_location location;
    bool located;
    uint32_t refused_ops;
    char card_name[17];

    struct wg_gaudi_temperatures temperatures;
    struct throttle_total throttles[WG_GAUDI_THROTTLE_CAUSES];

    uint64_t slow_due_ns;
    uint64_t power_cap_mw;
    char versions[WG_ARRAY_LEN(firmware)][132];

    bool resets_known;
    uint64_t resets_announced;
    uint64_t resets_in_last_run;
};

static void add(struct wg_run *run, enum wg_reading reading, uint64_t value, double unit,
                const char *label)
{
    if (value != WG_UNKNOWN)
        wg_run_add_reading(run, reading, (double)value * unit, label, NULL);
}

/* This divides, because 0.001 has no exact binary form. */
static void add_thousandths(struct wg_run *run, enum wg_reading reading, uint64_t value)
{
    if (value != WG_UNKNOWN)
        wg_run_add_reading(run, reading, (double)value / 1000, NULL, NULL);
}

static void add_info(struct wg_run *run, const struct wg_gaudi_info *info)
{
    add(run, WG_READING_MEMORY_SIZE, info->memory_bytes, 1, "vram");
    add(run, WG_READING_MEMORY_USED, info->memory_used_bytes, 1, "vram");
    add(run, WG_READING_MEMORY_PAGE_SIZE, info->page_bytes, 1, NULL);
    add(run, WG_READING_CLOCK, info->clock_mhz, 1e6, "graphics");
    add(run, WG_READING_CLOCK_MAX, info->clock_max_mhz, 1e6, "graphics");
    add(run, WG_READING_IDLE, info->idle, 1, NULL);
    add(run, WG_READING_ENGINES_BUSY, info->engines_busy, 1, NULL);
    add(run, WG_READING_RESETS, info->hard_resets, 1, "hard");
    add(run, WG_READING_RESETS, info->soft_resets, 1, "soft");
    add_thousandths(run, WG_READING_POWER, info->power_mw);
    add_thousandths(run, WG_READING_ENERGY, info->energy_mj);

    for (size_t i = 0; i < WG_GAUDI_DROP_CAUSES; i++)
        add(run, WG_READING_DROPPED_SUBMISSIONS, info->dropped[i], 1, drop_causes[i]);

    for (size_t i = 0; i < WG_GAUDI_ECC_BLOCKS && info->ecc[i].correctable != WG_UNKNOWN; i++) {
        wg_run_add_reading(run, WG_READING_ECC_ERRORS, (double)info->ecc[i].correctable,
                           ecc_blocks[i], "correctable");
        wg_run_add_reading(run, WG_READING_ECC_ERRORS, (double)info->ecc[i].uncorrectable,
                           ecc_blocks[i], "uncorrectable");
    }
}

/* The driver keeps only the latest episode of each cause, so the total is a lower bound. */
static void add_throttles(struct wg_run *run, struct gaudi_state *state,
                          const struct wg_gaudi_info *info)
{
    for (size_t i = 0; i < WG_GAUDI_THROTTLE_CAUSES; i++) {
        const struct wg_gaudi_throttle *latest = &info->throttles[i];
        struct throttle_total *total = &state->throttles[i];

        add(run, WG_READING_THROTTLED, latest->active, 1, throttle_causes[i]);
        if (latest->duration_ns == WG_UNKNOWN)
            continue;

        if (latest->start_us != total->start_us) {
            total->start_us = latest->start_us;
            total->counted_ns = 0;
        }
        if (latest->duration_ns > total->counted_ns) {
            total->total_ns += latest->duration_ns - total->counted_ns;
            total->counted_ns = latest->duration_ns;
        }
        wg_run_add_reading(run, WG_READING_THROTTLED_SECONDS, wg_seconds(total->total_ns),
                           throttle_causes[i], NULL);
    }
}

/* Resets from before our start are in the count, but are no events. */
static void announce_resets(struct wg_context *context, struct gaudi_state *state,
                            const struct wg_gaudi_info *info)
{
    if (info->hard_resets == WG_UNKNOWN)
        return;

    uint64_t resets = info->hard_resets + info->soft_resets;
    if (!state->resets_known || resets < state->resets_announced)
        state->resets_announced = resets;
    state->resets_known = true;

    struct wg_record_event event = {
        .wall_ns = context->io->ops->clock_ns(context->io, WG_CLOCK_WALL),
        .gpu = context->gpu->index,
        .kind = WG_EVENT_RESET,
        .message = "the driver has reset the device",
    };
    state->resets_in_last_run = WG_MIN(resets - state->resets_announced, MOST_RESET_EVENTS_PER_RUN);
    for (uint64_t i = 0; i < state->resets_in_last_run; i++)
        wg_run_add(&context->run, WG_RECORD_EVENT, &event);
    state->resets_announced = resets;
}

static void refresh_slow_values(struct wg_context *context, struct gaudi_state *state)
{
    const char *directory = state->location.attributes;

    state->slow_due_ns = context->now_ns + context->config->period_ns[WG_PERIOD_SLOW];

    int error = wg_read_u64(context->io, NULL, directory, "max_power", &state->power_cap_mw);
    if (error < 0 || state->power_cap_mw == 0 || state->power_cap_mw >= UINT32_MAX)
        state->power_cap_mw = WG_UNKNOWN;
    if (error < 0 && !wg_error_is_gone(error)) {
        wg_run_fail(&context->run, error, directory, "max_power");
        state->slow_due_ns = 0;
    }

    /* These are fixed while the driver is bound, so after a failure the last one stands. */
    for (size_t i = 0; i < WG_ARRAY_LEN(firmware); i++)
        (void)wg_read_bare_text(context->io, directory, firmware[i].file, state->versions[i],
                                sizeof(state->versions[i]));
}

/* Returns whether the firmware still answers. */
static bool add_sysfs_values(struct wg_context *context, struct gaudi_state *state)
{
    struct wg_gaudi_temperatures *temperatures = &state->temperatures;
    struct wg_run *run = &context->run;
    const char *directory = context->gpu->device.directory;

    int error = wg_gaudi_temperatures_update(temperatures, context->io, directory);
    if (error < 0) {
        if (!wg_error_is_gone(error))
            wg_run_fail(run, error, directory, "hwmon");
        return false;
    }
    for (size_t i = 0; i < temperatures->count; i++) {
        char sensor[16];

        wg_text_format(sensor, sizeof(sensor), "temp%u", temperatures->channels[i].number);
        wg_run_add_reading(run, WG_READING_TEMPERATURE, temperatures->channels[i].celsius, sensor,
                           NULL);
    }

    if (context->now_ns >= state->slow_due_ns)
        refresh_slow_values(context, state);
    add_thousandths(run, WG_READING_POWER_CAP, state->power_cap_mw);
    return true;
}

static void add_identity(struct wg_context *context, const struct gaudi_state *state)
{
    struct wg_record_identity identity = { 0 };

    wg_text_copy(identity.model, sizeof(identity.model), state->card_name);
    wg_text_copy(identity.architecture, sizeof(identity.architecture),
                 wg_gaudi_architecture(context->gpu->device.device_id));
    wg_run_add(&context->run, WG_RECORD_IDENTITY, &identity);

    for (size_t i = 0; i < WG_ARRAY_LEN(firmware); i++) {
        if (state->versions[i][0] != '\0')
            wg_run_add_reading(&context->run, WG_READING_FIRMWARE_INFO, 1, firmware[i].component,
                               state->versions[i]);
    }
}

static int check_status(struct wg_context *context, const struct gaudi_state *state,
                        enum wg_gaudi_state *ret)
{
    struct wg_run *run = &context->run;
    struct wg_gaudi_status status;

    int error = wg_gaudi_status_read(context->io, &state->location, &status);
    if (error < 0) {
        wg_run_fail(run, error, state->location.attributes, "status");
        return error;
    }

    run->header.probe = WG_PROBE_STEADY;
    if (status.state == WG_GAUDI_RESETTING || status.state == WG_GAUDI_FAILED) {
        run->header.probe = WG_PROBE_RESETTING;
        wg_run_explain(run,
                       status.state == WG_GAUDI_FAILED ? WG_CAUSE_READ_FAILED : WG_CAUSE_RESETTING,
                       "the driver gives its status as \"%s\"", status.text);
    }
    *ret = status.state;
    return 0;
}

/* EPERM is also how the driver turns openers away while the device is not operational. */
static void explain_closed_node(struct wg_context *context, const struct gaudi_state *state,
                                int error)
{
    const char *node = state->location.control_node;
    enum wg_gaudi_state now;

    if (check_status(context, state, &now) < 0)
        return;
    if (error == -EPERM && now == WG_GAUDI_BETWEEN_JOBS)
        wg_run_explain(&context->run, WG_CAUSE_NOT_IN_USE, "the driver is clearing up after a job");
    else if (error == -EPERM || error == -EACCES)
        wg_run_explain(&context->run, WG_CAUSE_DENIED_DEVICE, "/%s: %s", node,
                       wg_error_text(error));
    else
        wg_run_explain(&context->run, WG_CAUSE_READ_FAILED, "/%s: %s", node, wg_error_text(error));
}

/* Returns whether the values that are kept between runs have been kept fresh. */
static bool add_readings(struct wg_context *context, struct gaudi_state *state)
{
    const struct wg_device *device = &context->gpu->device;
    struct wg_failure failure = { 0 };
    struct wg_gaudi_info info;
    enum wg_gaudi_state now;

    if (!state->located)
        state->located = wg_gaudi_locate(context->io, device->pci, &state->location) == 0;
    if (!state->located) {
        wg_run_explain(&context->run, WG_CAUSE_READ_FAILED,
                       "the driver has registered no device at this address");
        return false;
    }
    if (check_status(context, state, &now) < 0 || now == WG_GAUDI_FAILED)
        return false;

    bool operational = now == WG_GAUDI_OPERATIONAL;
    int error = wg_gaudi_info_read(context->io, &state->location, device->device_id, operational,
                                   &state->refused_ops, &failure, &info);
    if (error < 0) {
        explain_closed_node(context, state, error);
        return operational && add_sysfs_values(context, state);
    }

    if (failure.error < 0)
        wg_run_explain(&context->run, WG_CAUSE_READ_FAILED, "a query on /%s: %s", failure.path,
                       wg_error_text(failure.error));
    wg_text_copy(state->card_name, sizeof(state->card_name), info.card_name);
    add_info(&context->run, &info);
    add_throttles(&context->run, state, &info);
    announce_resets(context, state, &info);
    return info.firmware_answers && add_sysfs_values(context, state);
}

static void collect(struct wg_context *context, void *opaque)
{
    struct gaudi_state *state = opaque;

    if (context->lost_a_run)
        state->resets_announced -= state->resets_in_last_run;
    state->resets_in_last_run = 0;

    if (!wg_admit(context, WG_SOURCE_DRIVER_MEMORY) || !add_readings(context, state)) {
        memset(&state->temperatures, 0, sizeof(state->temperatures));
        state->slow_due_ns = 0;
    }
    add_identity(context, state);
}

const struct wg_task wg_gaudi_task = {
    .collector = WG_COLLECTOR_GAUDI,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_GAUDI,
    .fixed_period_ns = 5 * WG_SECOND,
    .state_size = sizeof(struct gaudi_state),
    .collect = collect,
};
