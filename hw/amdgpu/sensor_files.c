#include "hw/amdgpu/sensor_files.h"

#include <errno.h>
#include <math.h>

#include "wavegauge/text.h"

enum place {
    DEVICE,
    HWMON,
};

enum format {
    NUMBER,
    CURRENT_LEVEL,
    HIGHEST_LEVEL,
    LINK_SPEED,
};

/* How often a file is read, in slow periods. */
enum interval {
    EACH_RUN = 0,
    SLOWLY = 1,
    RARELY = 10,
};

struct source {
    enum wg_gauge gauge;
    enum place place;
    const char *name;
    enum interval interval;
    enum format format;
    double per_unit; /* of a NUMBER: how many make one base unit */
};

/* Of two rows for one gauge the first is preferred. The driver fixes the hwmon channels' numbers,
 * so their labels need not be read. */
static const struct source sources[] = {
    { WG_GAUGE_BUSY, DEVICE, "gpu_busy_percent", EACH_RUN, NUMBER, 100 },
    { WG_GAUGE_MEMORY_BUSY, DEVICE, "mem_busy_percent", EACH_RUN, NUMBER, 100 },
    { WG_GAUGE_VIDEO_BUSY, DEVICE, "vcn_busy_percent", EACH_RUN, NUMBER, 100 },

    { WG_GAUGE_EDGE_TEMPERATURE, HWMON, "temp1_input", EACH_RUN, NUMBER, 1e3 },
    { WG_GAUGE_JUNCTION_TEMPERATURE, HWMON, "temp2_input", EACH_RUN, NUMBER, 1e3 },
    { WG_GAUGE_MEMORY_TEMPERATURE, HWMON, "temp3_input", EACH_RUN, NUMBER, 1e3 },
    { WG_GAUGE_EDGE_LIMIT, HWMON, "temp1_crit", RARELY, NUMBER, 1e3 },
    { WG_GAUGE_JUNCTION_LIMIT, HWMON, "temp2_crit", RARELY, NUMBER, 1e3 },
    { WG_GAUGE_MEMORY_LIMIT, HWMON, "temp3_crit", RARELY, NUMBER, 1e3 },
    { WG_GAUGE_EDGE_SHUTDOWN, HWMON, "temp1_emergency", RARELY, NUMBER, 1e3 },
    { WG_GAUGE_JUNCTION_SHUTDOWN, HWMON, "temp2_emergency", RARELY, NUMBER, 1e3 },
    { WG_GAUGE_MEMORY_SHUTDOWN, HWMON, "temp3_emergency", RARELY, NUMBER, 1e3 },

    { WG_GAUGE_POWER, HWMON, "power1_average", EACH_RUN, NUMBER, 1e6 },
    { WG_GAUGE_POWER, HWMON, "power1_input", EACH_RUN, NUMBER, 1e6 },
    { WG_GAUGE_POWER_CAP, HWMON, "power1_cap", SLOWLY, NUMBER, 1e6 },
    { WG_GAUGE_POWER_CAP_MAX, HWMON, "power1_cap_max", RARELY, NUMBER, 1e6 },

    { WG_GAUGE_GRAPHICS_CLOCK, HWMON, "freq1_input", EACH_RUN, NUMBER, 1 },
    { WG_GAUGE_GRAPHICS_CLOCK, DEVICE, "pp_dpm_sclk", EACH_RUN, CURRENT_LEVEL },
    { WG_GAUGE_GRAPHICS_CLOCK_MAX, DEVICE, "pp_dpm_sclk", RARELY, HIGHEST_LEVEL },
    { WG_GAUGE_MEMORY_CLOCK, HWMON, "freq2_input", EACH_RUN, NUMBER, 1 },
    { WG_GAUGE_MEMORY_CLOCK, DEVICE, "pp_dpm_mclk", EACH_RUN, CURRENT_LEVEL },
    { WG_GAUGE_MEMORY_CLOCK_MAX, DEVICE, "pp_dpm_mclk", RARELY, HIGHEST_LEVEL },

    { WG_GAUGE_GRAPHICS_VOLTAGE, HWMON, "in0_input", EACH_RUN, NUMBER, 1e3 },
    { WG_GAUGE_SOC_VOLTAGE, HWMON, "in1_input", EACH_RUN, NUMBER, 1e3 },
    { WG_GAUGE_BOARD_VOLTAGE, HWMON, "in2_input", EACH_RUN, NUMBER, 1e3 },
    { WG_GAUGE_FAN, HWMON, "fan1_input", EACH_RUN, NUMBER, 1 },

    { WG_GAUGE_PCIE_LANES, DEVICE, "current_link_width", EACH_RUN, NUMBER, 1 },
    { WG_GAUGE_PCIE_RATE, DEVICE, "current_link_speed", EACH_RUN, LINK_SPEED },
    { WG_GAUGE_PCIE_MAX_LANES, DEVICE, "max_link_width", RARELY, NUMBER, 1 },
    { WG_GAUGE_PCIE_MAX_RATE, DEVICE, "max_link_speed", RARELY, LINK_SPEED },
};

_Static_assert(WG_ARRAY_LEN(sources) <= WG_MOST_SENSOR_FILES, "one state for each source");

int wg_parse_dpm_levels(struct wg_span text, struct wg_dpm_levels *ret)
{
    struct wg_dpm_levels levels = { .current = WG_UNKNOWN };
    struct wg_span line;

    text = wg_span_trim(text);
    if (text.size == 0)
        return -EBADMSG;

    while (wg_span_next_line(&text, &line)) {
        uint64_t megahertz;

        if (!wg_span_skip_past(&line, ":"))
            return -EBADMSG;
        line = wg_span_trim(line);
        if (wg_span_take_u64(&line, &megahertz) < 0 ||
            !(wg_span_skip(&line, "Mhz") || wg_span_skip(&line, "MHz")))
            return -EBADMSG;

        levels.highest = WG_MAX(levels.highest, megahertz);
        if (levels.current == WG_UNKNOWN && wg_span_skip_past(&line, "*"))
            levels.current = megahertz;
    }

    /* Some cards list every level as 0 MHz and mark them all. */
    if (levels.highest == 0)
        levels.current = WG_UNKNOWN;

    *ret = levels;
    return 0;
}

int wg_parse_link_speed(struct wg_span text, uint64_t *ret)
{
    uint64_t whole;
    uint64_t tenths = 0;

    if (wg_span_skip(&text, "Unknown")) {
        *ret = 0;
        return 0;
    }

    if (wg_span_take_u64(&text, &whole) < 0 || whole > UINT32_MAX)
        return -EBADMSG;
    if (wg_span_skip(&text, ".") && (wg_span_take_u64(&text, &tenths) < 0 || tenths > 9))
        return -EBADMSG;
    if (!wg_span_skip(&text, " GT/s"))
        return -EBADMSG;

    *ret = whole * 10 + tenths;
    return 0;
}

static int parse(const struct source *source, struct wg_span text, double *ret)
{
    if (source->format == NUMBER) {
        int64_t number;
        uint64_t huge;

        /* A 64-bit sentinel is a number, though not a possible one. */
        if (wg_parse_i64(text, &number) == 0)
            *ret = (double)number / source->per_unit;
        else if (wg_parse_u64(text, &huge) < 0)
            return -EBADMSG;
    } else if (source->format == LINK_SPEED) {
        uint64_t tenths;

        if (wg_parse_link_speed(text, &tenths) < 0)
            return -EBADMSG;
        *ret = (double)tenths * 1e8;
    } else {
        struct wg_dpm_levels levels;

        if (wg_parse_dpm_levels(text, &levels) < 0)
            return -EBADMSG;
        *ret = (double)(source->format == CURRENT_LEVEL ? levels.current : levels.highest) * 1e6;
    }
    return 0;
}

static double read_source(const struct source *source, struct wg_sensor_file *file,
                          struct wg_poll *poll, const char *directory, uint64_t slow_ns)
{
    if (poll->now_ns < file->due_ns)
        return file->value;

    enum wg_content kind = source->interval == EACH_RUN ? WG_CONTENT_TEXT : WG_CONTENT_RARE_TEXT;
    struct wg_file_content content;
    double value = NAN;

    if (wg_attribute_read(&file->attribute, poll, directory, source->name, kind, &content) < 0)
        return NAN;
    if (parse(source, content.text, &value) < 0) {
        wg_poll_fail(poll, -EBADMSG, directory, source->name);
        return NAN;
    }

    file->value = wg_gauge_checked(source->gauge, value);
    file->due_ns = poll->now_ns + source->interval * slow_ns;
    return file->value;
}

struct hwmon_search {
    const char *directory;
    struct wg_sensor_files *files;
};

static int visit_hwmon(void *context, const struct wg_io_entry *entry)
{
    struct hwmon_search *search = context;
    uint32_t number;

    if (!wg_parse_numbered_name(entry->name, "hwmon", &number))
        return 0;

    wg_text_format(search->files->hwmon, sizeof(search->files->hwmon), "%s/hwmon/%s",
                   search->directory, entry->name);
    return 1;
}

static void find_hwmon(struct wg_sensor_files *files, struct wg_poll *poll, const char *directory)
{
    struct hwmon_search search = { directory, files };

    if (files->hwmon[0] || poll->halted || !wg_backoff_is_due(&files->no_hwmon, poll->now_ns))
        return;

    int result = wg_list(poll->io, directory, "hwmon", visit_hwmon, &search);
    if (result > 0)
        files->has_fan = wg_exists(poll->io, files->hwmon, "fan1_input") == 0;
    else if (result == 0 || result == -ENOENT)
        wg_backoff_extend(&files->no_hwmon, poll->now_ns);
    else
        wg_poll_fail(poll, result, directory, "hwmon");
}

void wg_sensor_files_fill(struct wg_sensor_files *files, struct wg_poll *poll,
                          const char *directory, uint64_t slow_ns, struct wg_gauges *gauges)
{
    find_hwmon(files, poll, directory);

    /* A board without a fan reports a speed of 0 in its table. */
    if (!files->has_fan && gauges->values[WG_GAUGE_FAN] == 0)
        gauges->values[WG_GAUGE_FAN] = NAN;

    for (size_t i = 0; i < WG_ARRAY_LEN(sources); i++) {
        const struct source *source = &sources[i];
        const char *place = source->place == HWMON ? files->hwmon : directory;

        if (!isnan(gauges->values[source->gauge]) || !place[0])
            continue;

        gauges->values[source->gauge] = read_source(source, &files->files[i], poll, place, slow_ns);
        if (!wg_attribute_is_absent(&files->files[i].attribute))
            gauges->fallback[source->gauge] = NAN;
    }

    for (size_t gauge = 0; gauge < WG_GAUGE_COUNT; gauge++) {
        if (isnan(gauges->values[gauge]))
            gauges->values[gauge] = gauges->fallback[gauge];
    }
}

void wg_sensor_files_release(struct wg_io *io, struct wg_sensor_files *files)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(sources); i++)
        wg_file_close(io, &files->files[i].attribute.file);
}
