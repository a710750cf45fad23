/* Reads what the power firmware measures: gpu_metrics first, and other files for what that lacks.
 */
#include <errno.h>

#include "collectors/admit.h"
#include "collectors/amdgpu/device.h"
#include "collectors/amdgpu/table_readings.h"
#include "hw/amdgpu/chip.h"
#include "hw/amdgpu/sensor_files.h"
#include "wavegauge/text.h"

/* At this load the GPU's work keeps it awake, whatever we do. */
#define BUSY_RATIO 0.05

static const struct {
    enum wg_reading reading;
    const char *label;
} series[WG_GAUGE_COUNT] = {
#define GAUGE(id, quantity, field, otherwise, reading, label) { WG_READING_##reading, label },
#include "hw/amdgpu/gauges.def"
};

struct sensors {
    struct wg_attribute table;
    struct wg_attribute partition_tables[WG_MAX_PARTITIONS];
    struct wg_sensor_files files;
    struct wg_table_history history;
    bool replays_decided;
    bool owns_replays;
};

/* A refused table leaves `ret` as it was, and becomes the run's cause. */
static bool read_table(struct wg_context *context, struct wg_poll *poll,
                       struct wg_attribute *attribute, const char *directory,
                       enum wg_metrics_file file, struct wg_file_content *content,
                       struct wg_table_sample *ret)
{
    const char *name = file == WG_METRICS_GPU ? "gpu_metrics" : "xcp/xcp_metrics";

    if (wg_attribute_read(attribute, poll, directory, name, WG_CONTENT_BINARY, content) < 0)
        return false;

    int error = wg_metrics_open(file, content->text, &ret->table);
    if (error < 0) {
        char refusal[96];

        wg_metrics_describe_refusal(content->text, error, refusal, sizeof(refusal));
        wg_run_explain(&context->run, WG_CAUSE_MALFORMED, "/%s/%s: %s", directory, name, refusal);
        return false;
    }

    /* The read may have taken seconds. */
    ret->read_ns = wg_io_now(context->io);
    return true;
}

static void add_gauges(struct wg_run *run, const struct wg_gauges *gauges)
{
    static const char *const stacks[WG_MAX_HBM_STACKS] = {
        "hbm0", "hbm1", "hbm2", "hbm3", "hbm4",  "hbm5",
        "hbm6", "hbm7", "hbm8", "hbm9", "hbm10", "hbm11",
    };

    for (size_t i = 0; i < WG_GAUGE_COUNT; i++)
        wg_run_add_reading(run, series[i].reading, gauges->values[i], series[i].label, NULL);
    for (size_t i = 0; i < WG_MAX_HBM_STACKS; i++)
        wg_run_add_reading(run, WG_READING_TEMPERATURE, gauges->hbm_temperatures[i], stacks[i],
                           NULL);
}

/* This costs a firmware message for each partition, so it is only for a GPU whose own table has no
 * XCCs. */
static void collect_partition_tables(struct wg_context *context, struct wg_poll *poll,
                                     struct sensors *sensors, bool restarted)
{
    const struct wg_device *device = &context->gpu->device;
    bool admitted = false;

    for (size_t i = 0; i < device->partition_count; i++) {
        const struct wg_record_partition *partition = &device->partitions[i];
        struct wg_attribute *attribute = &sensors->partition_tables[i];
        struct wg_table_sample sample = { .restarted = restarted };
        struct wg_file_content content;
        char directory[48];

        if (poll->halted || !wg_backoff_is_due(&attribute->absence, poll->now_ns))
            continue;
        if (!admitted && wg_admit_quietly(context, WG_SOURCE_UNGUARDED) != WG_CAUSE_NONE)
            return;
        admitted = true;

        wg_text_format(directory, sizeof(directory), "sys/class/drm/renderD%u/device",
                       partition->render_minor);
        if (read_table(context, poll, attribute, directory, WG_METRICS_XCP, &content, &sample))
            wg_table_add_xccs(context, &sensors->history, &sample,
                              (size_t)partition->partition * partition->xccs);
    }

    if (admitted)
        wg_confirm_steady(context);
}

static bool owns_replays(struct wg_context *context, struct sensors *sensors, unsigned quirks)
{
    if (!sensors->replays_decided) {
        sensors->owns_replays =
            (quirks & WG_QUIRK_REPLAYS_IN_TABLE) ||
            wg_exists(context->io, context->gpu->device.directory, WG_REPLAY_FILE) == -ENOENT;
        sensors->replays_decided = true;
    }
    return sensors->owns_replays;
}

static void collect(struct wg_context *context, void *state)
{
    const struct wg_device *device = &context->gpu->device;
    struct sensors *sensors = state;
    bool admitted = wg_admit(context, WG_SOURCE_SENSORS);

    context->access->busy = false;
    if (!admitted)
        return;

    struct wg_poll poll = wg_device_begin(context);
    struct wg_table_sample sample = { .quirks = wg_chip_quirks(wg_chip_target(device)) };
    struct wg_gauges gauges;
    struct wg_file_content content;

    bool has_table = read_table(context, &poll, &sensors->table, device->directory, WG_METRICS_GPU,
                                &content, &sample);
    wg_gauges_from_table(&sample.table, sample.quirks, &gauges);
    wg_sensor_files_fill(&sensors->files, &poll, device->directory,
                         context->config->period_ns[WG_PERIOD_SLOW], &gauges);
    add_gauges(&context->run, &gauges);
    context->access->busy = gauges.values[WG_GAUGE_BUSY] >= BUSY_RATIO;
    context->access->was_active |= gauges.values[WG_GAUGE_BUSY] != 0;

    if (has_table) {
        sample.owns_replays = owns_replays(context, sensors, sample.quirks);
        wg_table_add_readings(context, &sensors->history, &sample, &gauges);
    }
    if (!has_table || !wg_table_add_xccs(context, &sensors->history, &sample, 0))
        collect_partition_tables(context, &poll, sensors, sample.restarted);

    wg_device_end(context, &poll);
}

static void release(struct wg_io *io, void *state)
{
    struct sensors *sensors = state;

    wg_file_close(io, &sensors->table.file);
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++)
        wg_file_close(io, &sensors->partition_tables[i].file);
    wg_sensor_files_release(io, &sensors->files);
}

const struct wg_task wg_sensors_task = {
    .collector = WG_COLLECTOR_SENSORS,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SENSORS,
    .state_size = sizeof(struct sensors),
    .collect = collect,
    .release = release,
};
