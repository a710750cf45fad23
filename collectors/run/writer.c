#include "wavegauge/run.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "collectors/run/format.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

void wg_run_begin(struct wg_run *run, const struct wg_run_header *header)
{
    run->header = *header;
    run->detail.text[0] = '\0';
    wg_run_discard(run);
}

void wg_run_free(struct wg_run *run)
{
    wg_buffer_free(&run->bytes);
}

void wg_run_discard(struct wg_run *run)
{
    wg_buffer_clear(&run->bytes);
    wg_buffer_add(&run->bytes, &run->header, sizeof(run->header));
}

static void add_record(struct wg_run *run, enum wg_record_type type, const void *record,
                       size_t size)
{
    struct wg_record_frame frame = { .type = type, .size = (uint16_t)size };
    char *room = wg_buffer_room(&run->bytes, sizeof(frame) + size);

    if (!room)
        return;
    memcpy(room, &frame, sizeof(frame));
    memcpy(room + sizeof(frame), record, size);
    run->bytes.size += sizeof(frame) + size;
}

void wg_run_add(struct wg_run *run, enum wg_record_type type, const void *record)
{
    static const char zeroes[sizeof(uint64_t)];
    size_t size = wg_record_sizes[type];

    while (size >= sizeof(zeroes) &&
           memcmp((const char *)record + size - sizeof(zeroes), zeroes, sizeof(zeroes)) == 0)
        size -= sizeof(zeroes);
    add_record(run, type, record, size);
}

void wg_run_add_reading(struct wg_run *run, enum wg_reading reading, double value,
                        const char *first, const char *second)
{
    if (!isfinite(value))
        return;

    struct wg_record_reading record = {
        .value = value,
        .reading = reading,
        .gpu = run->header.gpu,
    };
    const char *const labels[] = { first, second };

    wg_strings_pack(labels, WG_ARRAY_LEN(labels), record.labels, sizeof(record.labels));
    wg_run_add(run, WG_RECORD_READING, &record);
}

void wg_run_explain(struct wg_run *run, enum wg_cause cause, const char *format, ...)
{
    va_list arguments;

    if (run->header.cause != WG_CAUSE_NONE)
        return;
    run->header.cause = cause;
    if (!format)
        return;

    va_start(arguments, format);
    (void)vsnprintf(run->detail.text, sizeof(run->detail.text), format, arguments);
    va_end(arguments);
}

void wg_run_fail(struct wg_run *run, int error, const char *directory, const char *name)
{
    enum wg_cause cause = WG_CAUSE_MALFORMED;
    const char *text;

    if (error == -ENODATA) {
        text = "empty";
    } else if (error == -EFBIG) {
        text = "too large";
    } else if (error == -EBADMSG) {
        text = "malformed or cut short";
    } else if (error == -ERANGE) {
        text = "impossible value";
    } else if (error == WG_BLOCKED) {
        text = "no answer";
        cause = WG_CAUSE_BLOCKED;
    } else {
        text = wg_error_text(error);
        cause = WG_CAUSE_READ_FAILED;
    }

    /* Not EPERM, which is amdgpu's way to say "later". */
    if (error == -EACCES)
        cause = strstr(directory, "kernel/debug") ? WG_CAUSE_DENIED_DEBUGFS : WG_CAUSE_DENIED;

    bool named = name && *name;
    if (run->header.cause != WG_CAUSE_NONE)
        wg_log(WG_LOG_DEBUG, "a further failure: /%s%s%s: %s", directory, named ? "/" : "",
               named ? name : "", text);
    wg_run_explain(run, cause, "/%s%s%s: %s", directory, named ? "/" : "", named ? name : "", text);
}

void wg_run_report(struct wg_run *run, const struct wg_failure *failure)
{
    if (failure->error != 0)
        wg_run_fail(run, failure->error, failure->path, NULL);
}

struct wg_span wg_run_finish(struct wg_run *run)
{
    if (run->detail.text[0]) {
        add_record(run, WG_RECORD_DETAIL, &run->detail, strlen(run->detail.text));
        run->detail.text[0] = '\0';
    }
    if (run->bytes.failed)
        return (struct wg_span){ 0 };

    memcpy(run->bytes.data, &run->header, sizeof(run->header));
    return wg_buffer_span(&run->bytes);
}
