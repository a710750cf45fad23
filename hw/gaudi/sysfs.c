#include "hw/gaudi/sysfs.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define CHANNELS_PER_UPDATE 8

#define COLDEST_MILLIDEGREES (-60000)
#define HOTTEST_MILLIDEGREES 200000

static const struct wg_gaudi_status statuses[] = {
    { WG_GAUDI_OPERATIONAL, "operational" },
    { WG_GAUDI_BETWEEN_JOBS, "in reset after device release" },
    { WG_GAUDI_RESETTING, "in reset" },
    { WG_GAUDI_RESETTING, "in device creation" },
    { WG_GAUDI_FAILED, "disabled" },
    { WG_GAUDI_FAILED, "needs reset" },
};

int wg_gaudi_status_read(struct wg_io *io, const struct wg_gaudi_location *location,
                         struct wg_gaudi_status *ret)
{
    char text[64];

    int error = wg_read_text(io, NULL, location->attributes, "status", text, sizeof(text));
    if (error < 0)
        return error;

    for (size_t i = 0; i < WG_ARRAY_LEN(statuses); i++) {
        if (strcasecmp(text, statuses[i].text) == 0) {
            *ret = statuses[i];
            return 0;
        }
    }
    return -EBADMSG;
}

static int visit_hwmon(void *context, const struct wg_io_entry *entry)
{
    char *directory = context;
    size_t length = strlen(directory);
    size_t size = sizeof(((struct wg_gaudi_temperatures *)NULL)->directory);

    return wg_text_format(directory + length, size - length, "/%s", entry->name) ? 1 : -EBADMSG;
}

/* Keeps the lowest numbers, in order, whatever the order of the listing. */
static int visit_channel(void *context, const struct wg_io_entry *entry)
{
    struct wg_gaudi_temperatures *temperatures = context;
    struct wg_gaudi_channel *channels = temperatures->channels;
    struct wg_span name = wg_span_of(entry->name);
    uint64_t number;

    if (!wg_span_skip(&name, "temp") || wg_span_take_u64(&name, &number) < 0 ||
        number > UINT32_MAX || !wg_span_equals(name, "_input"))
        return 0;

    size_t at = temperatures->count;
    while (at > 0 && channels[at - 1].number > number)
        at--;
    if (at == WG_GAUDI_MAX_CHANNELS)
        return 0;

    temperatures->count = WG_MIN(temperatures->count + 1, WG_GAUDI_MAX_CHANNELS);
    memmove(&channels[at + 1], &channels[at], (temperatures->count - at - 1) * sizeof(*channels));
    channels[at] = (struct wg_gaudi_channel){ .number = (uint32_t)number, .celsius = NAN };
    return 0;
}

static void find_channels(struct wg_gaudi_temperatures *temperatures, struct wg_io *io,
                          const char *device_directory)
{
    wg_text_format(temperatures->directory, sizeof(temperatures->directory), "%s/hwmon",
                   device_directory);
    if (wg_list(io, device_directory, "hwmon", visit_hwmon, temperatures->directory) > 0)
        io->ops->list(io, temperatures->directory, visit_channel, temperatures);
}

static int read_channel(struct wg_io *io, const char *directory, struct wg_gaudi_channel *channel)
{
    char name[32];
    int64_t millidegrees;

    channel->celsius = NAN;
    wg_text_format(name, sizeof(name), "temp%u_input", channel->number);
    int error = wg_read_i64(io, NULL, directory, name, &millidegrees);
    if (error == 0 && millidegrees >= COLDEST_MILLIDEGREES && millidegrees <= HOTTEST_MILLIDEGREES)
        channel->celsius = (double)millidegrees / 1000;
    return error;
}

int wg_gaudi_temperatures_update(struct wg_gaudi_temperatures *temperatures, struct wg_io *io,
                                 const char *device_directory)
{
    size_t due = WG_MIN(temperatures->count, CHANNELS_PER_UPDATE);

    if (temperatures->count == 0) {
        find_channels(temperatures, io, device_directory);
        due = temperatures->count;
    }

    for (; due > 0; due--) {
        int error =
            read_channel(io, temperatures->directory, &temperatures->channels[temperatures->next]);

        /* Any other error concerns only that channel. */
        if (error == -ETIMEDOUT || wg_error_is_gone(error)) {
            memset(temperatures, 0, sizeof(*temperatures));
            return error;
        }
        temperatures->next = (temperatures->next + 1) % temperatures->count;
    }
    return 0;
}
