#include "collectors/amdgpu/table_readings.h"

#include <errno.h>

#include <math.h>

#include "collectors/amdgpu/device.h"
#include "hw/amdgpu/chip.h"

#define FULLY_BUSY 100

/* Energy counts in 2^-16 J, at no more than 10 kW. */
static const struct wg_counter_kind energy = { 1.0 / 65536, 65536.0 * 10000 };

/* The firmware adds the busy percentage every millisecond. */
static const struct wg_counter_kind activity = { 1e-5, FULLY_BUSY * 1000, .wraps = true };

/* Traffic counts in the driver's "KB", at no more than 10 TB/s. */
static const struct wg_counter_kind traffic = { 1024, 1e10 };

static const char *const numerals[] = { "0", "1", "2", "3", "4", "5", "6", "7" };

_Static_assert(WG_ARRAY_LEN(numerals) >= WG_MAX_XCCS, "a label for each XCC");
_Static_assert(WG_ARRAY_LEN(numerals) >= WG_MAX_PARTITIONS, "a label for each partition");
_Static_assert(WG_ARRAY_LEN(numerals) >= WG_MAX_XGMI_LINKS, "a label for each link");

static double total(const struct wg_table_sample *sample, struct wg_counter *counter,
                    const struct wg_counter_kind *kind, enum wg_field field, size_t index)
{
    return wg_counter_advance(counter, kind, wg_metrics_get(&sample->table, field, index),
                              sample->read_ns, sample->restarted);
}

static void add_energy(struct wg_run *run, struct wg_counter *counter,
                       const struct wg_table_sample *sample)
{
    const struct wg_metrics *table = &sample->table;
    bool unit_is_known = table->content >= 4 || (sample->quirks & WG_QUIRK_EARLY_ENERGY);

    /* The second die of an MI250 says 0. */
    if (unit_is_known && wg_metrics_get(table, WG_FIELD_ENERGY, 0) != 0)
        wg_run_add_reading(run, WG_READING_ENERGY,
                           total(sample, counter, &energy, WG_FIELD_ENERGY, 0), NULL, NULL);
}

static void add_throttling(struct wg_run *run, struct wg_throttle *throttle,
                           const struct wg_table_sample *sample, const struct wg_gauges *gauges)
{
    static const char *const causes[WG_THROTTLE_CAUSE_COUNT] = {
        [WG_THROTTLE_POWER] = "power",           [WG_THROTTLE_CURRENT] = "current",
        [WG_THROTTLE_THERMAL] = "thermal",       [WG_THROTTLE_MEMORY_THERMAL] = "memory_thermal",
        [WG_THROTTLE_VR_THERMAL] = "vr_thermal", [WG_THROTTLE_PROCHOT] = "prochot",
        [WG_THROTTLE_OTHER] = "other",
    };

    wg_throttle_update(throttle, &sample->table, sample->quirks, gauges, sample->read_ns,
                       sample->restarted);
    for (size_t i = 0; i < WG_THROTTLE_CAUSE_COUNT; i++) {
        wg_run_add_reading(run, WG_READING_THROTTLED, throttle->active[i], causes[i], NULL);
        wg_run_add_reading(run, WG_READING_THROTTLED_SECONDS, throttle->seconds[i], causes[i],
                           NULL);
    }
}

/* These are served from the driver's start, since errors from before the daemon's matter too. */
static void add_pcie_errors(struct wg_context *context, const struct wg_table_sample *sample)
{
    static const struct {
        enum wg_field field;
        const char *kind;
    } errors[] = {
        { WG_FIELD_PCIE_REPLAYS, "replay" },
        { WG_FIELD_PCIE_REPLAY_ROLLOVERS, "replay_rollover" },
        { WG_FIELD_PCIE_NAKS_SENT, "nak_sent" },
        { WG_FIELD_PCIE_NAKS_RECEIVED, "nak_received" },
        { WG_FIELD_PCIE_RECOVERIES, "recovery" },
        { WG_FIELD_PCIE_OTHER_END_RECOVERIES, "other_end_recovery" },
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(errors); i++) {
        uint64_t count = wg_metrics_get(&sample->table, errors[i].field, 0);

        if (errors[i].field != WG_FIELD_PCIE_REPLAYS || sample->owns_replays)
            wg_device_add_errors(context, WG_READING_PCIE_ERRORS, count, errors[i].kind, NULL);
    }
}

/* Older drivers call every link of a GPU outside a hive "down". */
static bool has_links(const struct wg_context *context, const struct wg_metrics *table)
{
    bool any_down = false;

    for (size_t link = 0; link < WG_MAX_XGMI_LINKS; link++) {
        uint64_t status = wg_metrics_get(table, WG_FIELD_XGMI_LINK_STATUS, link);

        if (status == 1)
            return true;
        any_down |= status == 0;
    }
    return any_down &&
           wg_exists(context->io, context->gpu->device.directory, "xgmi_hive_info") != -ENOENT;
}

static void add_xgmi(struct wg_context *context, struct wg_table_history *history,
                     const struct wg_table_sample *sample)
{
    static const struct {
        enum wg_field field;
        const char *label;
    } directions[] = {
        { WG_FIELD_XGMI_READ_DATA, "read" },
        { WG_FIELD_XGMI_WRITE_DATA, "write" },
    };
    const struct wg_metrics *table = &sample->table;
    struct wg_run *run = &context->run;
    bool linked = context->gpu->device.function != WG_FUNCTION_VIRTUAL && has_links(context, table);

    for (size_t link = 0; link < WG_MAX_XGMI_LINKS; link++) {
        /* A guest cannot tell. Newer drivers then say 2, but older ones "down". */
        uint64_t status = wg_metrics_get(table, WG_FIELD_XGMI_LINK_STATUS, link);
        if (linked && status <= 1)
            wg_run_add_reading(run, WG_READING_XGMI_LINK_UP, (double)status, numerals[link], NULL);

        for (size_t i = 0; i < WG_ARRAY_LEN(directions); i++) {
            enum wg_field field = directions[i].field;
            double bytes = total(sample, &history->xgmi[i][link], &traffic, field, link);
            const char *label = wg_metrics_count(table, field) == 1 ? "all" : numerals[link];

            wg_run_add_reading(run, WG_READING_XGMI_BYTES, bytes, label, directions[i].label);
        }
    }
}

void wg_table_add_readings(struct wg_context *context, struct wg_table_history *history,
                           struct wg_table_sample *sample, const struct wg_gauges *gauges)
{
    struct wg_run *run = &context->run;
    uint64_t timestamp = wg_metrics_get(&sample->table, WG_FIELD_FIRMWARE_TIMESTAMP, 0);

    if (timestamp != WG_UNKNOWN) {
        sample->restarted = timestamp < history->firmware_timestamp;
        history->firmware_timestamp = timestamp;
    }

    add_energy(run, &history->energy, sample);
    wg_run_add_reading(run, WG_READING_BUSY_SECONDS,
                       total(sample, &history->busy, &activity, WG_FIELD_GFX_ACTIVITY_ACC, 0), NULL,
                       NULL);
    wg_run_add_reading(
        run, WG_READING_MEMORY_BUSY_SECONDS,
        total(sample, &history->memory_busy, &activity, WG_FIELD_MEM_ACTIVITY_ACC, 0), NULL, NULL);
    add_throttling(run, &history->throttle, sample, gauges);
    add_pcie_errors(context, sample);
    add_xgmi(context, history, sample);
}

/* `percents` is by XCC. A partition with an XCC that is not known gets no value. */
static void add_partitions(struct wg_context *context, const double percents[WG_MAX_XCCS])
{
    const struct wg_device *device = &context->gpu->device;

    for (size_t i = 0; i < device->partition_count; i++) {
        const struct wg_record_partition *partition = &device->partitions[i];
        size_t first = (size_t)partition->partition * partition->xccs;
        double sum = 0;

        if (partition->xccs == 0 || first + partition->xccs > WG_MAX_XCCS)
            continue;
        for (size_t xcc = first; xcc < first + partition->xccs; xcc++)
            sum += percents[xcc];
        wg_run_add_reading(&context->run, WG_READING_PARTITION_BUSY,
                           sum / (FULLY_BUSY * partition->xccs), numerals[partition->partition],
                           NULL);
    }
}

bool wg_table_add_xccs(struct wg_context *context, struct wg_table_history *history,
                       const struct wg_table_sample *sample, size_t first)
{
    double percents[WG_MAX_XCCS];
    bool found = false;

    for (size_t xcc = 0; xcc < WG_MAX_XCCS; xcc++) {
        percents[xcc] = NAN;
        if (xcc < first)
            continue;

        uint64_t percent = wg_metrics_get(&sample->table, WG_FIELD_GFX_BUSY_INST, xcc - first);
        double seconds =
            total(sample, &history->xcc_busy[xcc], &activity, WG_FIELD_GFX_BUSY_ACC, xcc - first);

        if (percent <= FULLY_BUSY)
            percents[xcc] = (double)percent;
        wg_run_add_reading(&context->run, WG_READING_XCC_BUSY, percents[xcc] / FULLY_BUSY,
                           numerals[xcc], NULL);
        wg_run_add_reading(&context->run, WG_READING_XCC_BUSY_SECONDS, seconds, numerals[xcc],
                           NULL);
        found = found || percent <= FULLY_BUSY || !isnan(seconds);
    }

    add_partitions(context, percents);
    return found;
}
