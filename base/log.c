#include "wavegauge/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "wavegauge/buffer.h"
#include "wavegauge/text.h"

#define MOST_FIELDS 8

static const struct {
    const char *prefix;
    int priority;
} levels[] = {
    [WG_LOG_ERROR] = { "error: ", LOG_ERR },
    [WG_LOG_WARN] = { "warning: ", LOG_WARNING },
    [WG_LOG_INFO] = { "", LOG_INFO },
    [WG_LOG_DEBUG] = { "debug: ", LOG_DEBUG },
};

static enum wg_log_level most_detailed = WG_LOG_INFO;
static bool use_journal;

static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    wg_text_format(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev,
                   (uintmax_t)status.st_ino);
    return strcmp(stream, ours) == 0;
}

void wg_log_setup(enum wg_log_level level)
{
    most_detailed = level;
    use_journal = stderr_is_journal();
}

static bool send_to_journal(enum wg_log_level level, const struct wg_log_field *fields,
                            const char *message)
{
    char priority[4];
    wg_text_format(priority, sizeof(priority), "%d", levels[level].priority);

    struct wg_log_field all[3 + MOST_FIELDS] = {
        { "MESSAGE", message },
        { "PRIORITY", priority },
        { "SYSLOG_IDENTIFIER", "wavegauge" },
    };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct iovec parts[WG_ARRAY_LEN(all)];
    size_t count = 3;

    for (; fields && fields->name && count < WG_ARRAY_LEN(all); fields++)
        if (fields->value && fields->value[0])
            all[count++] = *fields;
    for (size_t i = 0; i < count; i++) {
        size_t start = text.size;

        wg_buffer_printf(&text, "%s=%s", all[i].name, all[i].value);
        parts[i].iov_len = text.size - start;
    }
    if (text.failed)
        return false;

    for (size_t i = 0, start = 0; i < count; start += parts[i++].iov_len)
        parts[i].iov_base = text.data + start;
    return sd_journal_sendv(parts, (int)count) >= 0;
}

WG_PRINTF(3, 0)
static void log_message(enum wg_log_level level, const struct wg_log_field *fields,
                        const char *format, va_list arguments)
{
    char message[1024];

    if (level > most_detailed)
        return;

    (void)vsnprintf(message, sizeof(message), format, arguments);
    wg_text_clean_line(message);
    if (!use_journal || !send_to_journal(level, fields, message))
        (void)fprintf(stderr, "wavegauge: %s%s\n", levels[level].prefix, message);
}

void wg_log(enum wg_log_level level, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    log_message(level, NULL, format, arguments);
    va_end(arguments);
}

void wg_log_about(enum wg_log_level level, const char *gpu, const char *collector,
                  const char *format, ...)
{
    const struct wg_log_field fields[] = {
        { "WAVEGAUGE_GPU", gpu },
        { "WAVEGAUGE_COLLECTOR", collector },
        { 0 },
    };
    va_list arguments;

    va_start(arguments, format);
    log_message(level, fields, format, arguments);
    va_end(arguments);
}

void wg_log_with(enum wg_log_level level, const struct wg_log_field *fields, const char *format,
                 ...)
{
    va_list arguments;

    va_start(arguments, format);
    log_message(level, fields, format, arguments);
    va_end(arguments);
}
