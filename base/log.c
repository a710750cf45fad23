#include "wavegauge/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "wavegauge/buffer.h"
#include "wavegauge/text.h"

#define MOST_FIELDS 8
#define MESSAGE_SIZE 1024
#define MOST_QUEUED_BYTES ((size_t)2 * 1024 * 1024)
#define FLUSH_SECONDS 2
#define MESSAGE_KEY "MESSAGE="

static const struct {
    const char *prefix;
    int priority;
} levels[] = {
    [WG_LOG_ERROR] = { "error: ", LOG_ERR },
    [WG_LOG_WARN] = { "warning: ", LOG_WARNING },
    [WG_LOG_INFO] = { "", LOG_INFO },
    [WG_LOG_DEBUG] = { "debug: ", LOG_DEBUG },
};

static enum wg_log_level max_level = WG_LOG_INFO;
static bool use_journal;

/* The entries that wait for the writer thread. An entry is a byte with its level, its journal
 * fields as terminated strings with MESSAGE first, and an empty string. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct wg_buffer entries;
    size_t dropped;
    bool has_writer, is_writing;
} queue = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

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
    max_level = level;
    use_journal = stderr_is_journal();
}

static void add_entry(struct wg_buffer *entries, enum wg_log_level level,
                      const struct wg_log_field *fields, const char *message)
{
    wg_buffer_printf(entries, "%c" MESSAGE_KEY "%s%c", level, message, 0);
    wg_buffer_printf(entries, "PRIORITY=%d%cSYSLOG_IDENTIFIER=wavegauge%c", levels[level].priority,
                     0, 0);
    for (size_t i = 0; fields && i < MOST_FIELDS && fields[i].name; i++)
        if (fields[i].value && fields[i].value[0])
            wg_buffer_printf(entries, "%s=%s%c", fields[i].name, fields[i].value, 0);
    wg_buffer_add(entries, "", 1);
}

/* This blocks for as long as nobody reads the log. */
static void write_entries(const struct wg_buffer *entries)
{
    for (size_t at = 0; at < entries->size && !entries->failed; at++) {
        const char *prefix = levels[(uint8_t)entries->data[at++]].prefix;
        const char *message = entries->data + at + strlen(MESSAGE_KEY);
        struct iovec fields[3 + MOST_FIELDS];
        int count = 0;

        for (; entries->data[at]; at += fields[count++].iov_len + 1)
            fields[count] = (struct iovec){ entries->data + at, strlen(entries->data + at) };
        if (use_journal && sd_journal_sendv(fields, count) >= 0)
            continue;

        /* A writer thread that is blocked must stay out of stdio, or exit() would wait for it. */
        char line[MESSAGE_SIZE + sizeof("wavegauge: warning: \n")];
        wg_text_format(line, sizeof(line), "wavegauge: %s%s\n", prefix, message);
        if (!queue.has_writer)
            (void)fputs(line, stderr);
        else if (write(STDERR_FILENO, line, strlen(line)) < 0)
            return;
    }
}

static void *run_writer(void *unused)
{
    pthread_mutex_lock(&queue.lock);
    for (;;) {
        while (queue.entries.size == 0 && !queue.entries.failed)
            pthread_cond_wait(&queue.changed, &queue.lock);

        struct wg_buffer batch = queue.entries;
        char note[80];

        wg_text_format(note, sizeof(note), "%zu lines were dropped while nobody read the log",
                       queue.dropped);
        if (queue.dropped > 0)
            add_entry(&batch, WG_LOG_WARN, NULL, note);
        queue.entries = (struct wg_buffer){ 0 };
        queue.dropped = 0;
        queue.is_writing = true;
        pthread_mutex_unlock(&queue.lock);

        write_entries(&batch);
        wg_buffer_free(&batch);

        pthread_mutex_lock(&queue.lock);
        queue.is_writing = false;
        pthread_cond_broadcast(&queue.changed);
    }
    return unused;
}

int wg_log_start_writer(void)
{
    queue.has_writer = true;

    int r = wg_thread_start(run_writer, NULL, 0);
    if (r < 0)
        queue.has_writer = false;
    return r;
}

void wg_log_flush(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += FLUSH_SECONDS;

    pthread_mutex_lock(&queue.lock);
    while (queue.is_writing || queue.entries.size > 0)
        if (pthread_cond_timedwait(&queue.changed, &queue.lock, &deadline) == ETIMEDOUT)
            break;
    pthread_mutex_unlock(&queue.lock);
}

WG_PRINTF(3, 0)
static void log_message(enum wg_log_level level, const struct wg_log_field *fields,
                        const char *format, va_list arguments)
{
    char message[MESSAGE_SIZE];

    if (level > max_level)
        return;

    (void)vsnprintf(message, sizeof(message), format, arguments);
    wg_text_clean_line(message);
    if (!queue.has_writer) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer entry = { 0 };

        add_entry(&entry, level, fields, message);
        write_entries(&entry);
        return;
    }

    pthread_mutex_lock(&queue.lock);
    if (queue.entries.size < MOST_QUEUED_BYTES)
        add_entry(&queue.entries, level, fields, message);
    else
        queue.dropped++;
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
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
