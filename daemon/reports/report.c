/* Most figures are 0 or small, so numbers are kept in as many bytes as they need (LEB128). That
 * lets a thousand jobs of 64 partitions each fit into the archive. */
#include "daemon/reports/report.h"

#include <math.h>
#include <string.h>

#define TENTHS 10
#define LARGEST_NUMBER 1e18

static const struct {
    const char *key;
    double steps_per_unit;
} figures[WG_FIGURE_COUNT] = {
    [WG_FIGURE_ALLOCATED] = { "allocated_seconds", TENTHS },
    [WG_FIGURE_IDLE] = { "idle_seconds", TENTHS },
    [WG_FIGURE_OCCUPANCY] = { "occupancy_mean_ratio", 10000 },
    [WG_FIGURE_VRAM_PEAK] = { "vram_peak_bytes", 1.0 / 1024 },
    [WG_FIGURE_QUEUES_PEAK] = { "queues_peak", 1 },
    [WG_FIGURE_ENERGY] = { "energy_joules", 1 },
    [WG_FIGURE_OVERSUBSCRIBED] = { "oversubscribed_seconds", TENTHS },
    [WG_FIGURE_EVICTED] = { "evicted_seconds", TENTHS },
    [WG_FIGURE_STALLED] = { "stalled_seconds", TENTHS },
    [WG_FIGURE_THROTTLED] = { "throttled_seconds", TENTHS },
};

const char *wg_figure_key(enum wg_figure figure)
{
    return figures[figure].key;
}

static double rounded(double value, double steps_per_unit)
{
    double steps = round(value * steps_per_unit);

    return steps >= 0 && steps < LARGEST_NUMBER ? fabs(steps) / steps_per_unit : NAN;
}

void wg_report_round(struct wg_report_content *content)
{
    for (size_t i = 0; i < WG_FINDING_COUNT; i++)
        content->findings[i].seconds = rounded(content->findings[i].seconds, TENTHS);

    for (size_t i = 0; i < content->partition_count; i++) {
        double *values = content->partitions[i].figures;

        for (size_t figure = 0; figure < WG_FIGURE_COUNT; figure++)
            values[figure] = rounded(values[figure], figures[figure].steps_per_unit);
    }
}

static void put(struct wg_buffer *out, uint64_t number)
{
    do {
        uint8_t byte = (uint8_t)((number & 0x7f) | (number > 0x7f ? 0x80 : 0));

        wg_buffer_add(out, &byte, 1);
        number >>= 7;
    } while (number > 0);
}

static uint64_t take(const char **at)
{
    uint64_t number = 0;

    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t)(*at)[0];

        ++*at;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* 0 stands for NAN. */
static void put_figure(struct wg_buffer *out, double value, double steps_per_unit)
{
    double steps = round(value * steps_per_unit);

    put(out, steps >= 0 && steps < LARGEST_NUMBER ? (uint64_t)steps + 1 : 0);
}

static double take_figure(const char **at, double steps_per_unit)
{
    uint64_t number = take(at);

    return number > 0 ? (double)(number - 1) / steps_per_unit : NAN;
}

struct wg_report *wg_report_pack(const struct wg_report_content *content)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer bytes = { 0 };

    for (size_t i = 0; i < WG_REPORT_NAMES; i++)
        wg_buffer_add(&bytes, content->names[i], strlen(content->names[i]) + 1);
    for (size_t i = 0; i < WG_FINDING_COUNT; i++) {
        put_figure(&bytes, content->findings[i].seconds, TENTHS);
        if (!isnan(content->findings[i].seconds))
            put(&bytes, content->findings[i].gpus);
    }

    put(&bytes, content->partition_count);
    for (size_t i = 0; i < content->partition_count; i++) {
        const struct wg_report_partition *row = &content->partitions[i];

        put(&bytes, (uint64_t)row->gpu * WG_MAX_PARTITIONS + row->partition);
        for (size_t figure = 0; figure < WG_FIGURE_COUNT; figure++)
            put_figure(&bytes, row->figures[figure], figures[figure].steps_per_unit);
    }

    struct wg_report *report = bytes.failed ? NULL : malloc(sizeof(*report) + bytes.size);
    if (report) {
        *report = (struct wg_report){ content->heading, sizeof(*report) + bytes.size };
        memcpy(report->bytes, bytes.data, bytes.size);
    }
    return report;
}

void wg_report_names(const struct wg_report *report, const char *ret[WG_REPORT_NAMES])
{
    const char *at = report->bytes;

    for (size_t i = 0; i < WG_REPORT_NAMES; i++, at += strlen(at) + 1)
        ret[i] = at;
}

void wg_report_unpack(const struct wg_report *report, struct wg_report_content *ret)
{
    ret->heading = report->heading;
    wg_report_names(report, ret->names);

    const char *at = strchr(ret->names[WG_REPORT_NAMES - 1], '\0') + 1;
    for (size_t i = 0; i < WG_FINDING_COUNT; i++) {
        ret->findings[i].seconds = take_figure(&at, TENTHS);
        ret->findings[i].gpus = isnan(ret->findings[i].seconds) ? 0 : take(&at);
    }

    ret->partition_count = (size_t)take(&at);
    for (size_t i = 0; i < ret->partition_count; i++) {
        struct wg_report_partition *row = &ret->partitions[i];
        uint64_t place = take(&at);

        row->gpu = (uint8_t)(place / WG_MAX_PARTITIONS);
        row->partition = (uint8_t)(place % WG_MAX_PARTITIONS);
        for (size_t figure = 0; figure < WG_FIGURE_COUNT; figure++)
            row->figures[figure] = take_figure(&at, figures[figure].steps_per_unit);
    }
}
