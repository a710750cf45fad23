/* Writes and reads a run's bytes: the header, and then each record behind a frame. Nothing is
 * aligned. */
#include "wavegauge/run.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "wavegauge/config.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

struct frame {
    uint16_t type;
    uint16_t size; /* the rest of the struct is zeroes */
};

static const uint16_t record_sizes[WG_RECORD_TYPE_COUNT] = {
#define RECORD(id, member, type) sizeof(struct wg_record_##type),
#include "wavegauge/records.def"
#undef RECORD
};

/* Terminates and cleans the first `count` strings of a field. */
static void clean_strings(char *field, size_t size, size_t count)
{
    field[size - 1] = '\0';
    for (size_t i = 0, used = 0; i < count && used < size; i++) {
        wg_text_clean(field + used);
        used += strlen(field + used) + 1;
    }
}

#define CLEAN(field) clean_strings(field, sizeof(field), 1)

static bool is_gpu_or_none(uint8_t gpu)
{
    return gpu < WG_MAX_GPUS || gpu == WG_NO_GPU;
}

static bool is_partition(uint8_t gpu, uint8_t partition)
{
    return gpu < WG_MAX_GPUS && partition < WG_MAX_PARTITIONS;
}

static bool make_usable(struct wg_record *record)
{
    switch (record->type) {
    case WG_RECORD_DETAIL:
        CLEAN(record->detail.text);
        return true;
    case WG_RECORD_READING:
        clean_strings(record->reading.labels, sizeof(record->reading.labels),
                      WG_MAX_READING_LABELS);
        return record->reading.reading < WG_READING_COUNT && is_gpu_or_none(record->reading.gpu) &&
               fabs(record->reading.value) < 1e30;
    case WG_RECORD_GPU:
        CLEAN(record->gpu.pci);
        CLEAN(record->gpu.architecture);
        /* Without an address, its series would be taken for the host's. */
        return record->gpu.gpu < WG_MAX_GPUS && record->gpu.vendor < WG_VENDOR_COUNT &&
               record->gpu.pci[0] != '\0';
    case WG_RECORD_PARTITION:
        return is_partition(record->partition.gpu, record->partition.partition) &&
               record->partition.scheduler < WG_SCHEDULER_COUNT;
    case WG_RECORD_IDENTITY:
        CLEAN(record->identity.model);
        CLEAN(record->identity.architecture);
        CLEAN(record->identity.unique_id);
        CLEAN(record->identity.serial);
        CLEAN(record->identity.vbios);
        CLEAN(record->identity.compute_partition);
        CLEAN(record->identity.memory_partition);
        return true;
    case WG_RECORD_PROCESS:
        CLEAN(record->process.comm);
        clean_strings(record->process.workload, sizeof(record->process.workload),
                      WG_PROCESS_NAME_COUNT);
        /* The record is never skipped, or those after it would go to the previous process. */
        if (record->process.workload_kind >= WG_WORKLOAD_OTHER)
            record->process.workload_kind = WG_WORKLOAD_UNKNOWN;
        return true;
    case WG_RECORD_ALLOCATION:
        clean_strings(record->allocation.names, sizeof(record->allocation.names),
                      WG_JOB_NAME_COUNT);
        /* This record is never skipped either. */
        if (record->allocation.workload_kind >= WG_WORKLOAD_OTHER)
            record->allocation.workload_kind = WG_WORKLOAD_UNKNOWN;
        return true;
    case WG_RECORD_GRANT:
        CLEAN(record->grant.container);
        return true;
    case WG_RECORD_AQL:
        record->aql.kernel[sizeof(record->aql.kernel) - 1] = '\0';
        wg_text_clean_line(record->aql.kernel);
        return is_partition(record->aql.gpu, record->aql.partition);
    case WG_RECORD_RANK:
        return is_partition(record->rank.gpu, record->rank.partition) &&
               record->rank.state < WG_HOST_STATE_COUNT;
    case WG_RECORD_USER:
        CLEAN(record->user.name);
        return true;
    case WG_RECORD_PARTITION_PROCESS:
        return is_partition(record->partition_process.gpu, record->partition_process.partition);
    case WG_RECORD_CLIENT:
        return is_partition(record->client.gpu, record->client.partition);
    case WG_RECORD_SDMA:
        return record->sdma.partition < WG_MAX_PARTITIONS;
    case WG_RECORD_SCAN:
    case WG_RECORD_SDMA_SCAN:
        return is_partition(record->scan.gpu, record->scan.partition);
    case WG_RECORD_LOG_STATE:
        CLEAN(record->log_state.pci);
        return true;
    case WG_RECORD_LOG_LINE:
        CLEAN(record->log_line.text);
        return true;
    case WG_RECORD_EVENT:
        CLEAN(record->event.comm);
        CLEAN(record->event.message);
        return is_gpu_or_none(record->event.gpu) && record->event.kind < WG_EVENT_KIND_COUNT;
    default:
        return true; /* numbers only, and no index among them */
    }
}

static bool take_frame(struct wg_span *rest, struct frame *ret, const char **ret_body)
{
    if (rest->size < sizeof(*ret))
        return false;
    memcpy(ret, rest->data, sizeof(*ret));

    size_t size = sizeof(*ret) + ret->size;
    if (ret->type >= WG_RECORD_TYPE_COUNT || ret->size > record_sizes[ret->type] ||
        size > rest->size)
        return false;

    *ret_body = rest->data + sizeof(*ret);
    *rest = (struct wg_span){ rest->data + size, rest->size - size };
    return true;
}

int wg_run_open(struct wg_span bytes, struct wg_run_reader *ret)
{
    /* Times this far out would overflow the sums that the model makes of them. */
    const uint64_t latest_ns = UINT64_MAX / 16;
    struct wg_run_header header;

    if (bytes.size < sizeof(header))
        return -EBADMSG;
    memcpy(&header, bytes.data, sizeof(header));
    if (header.collector >= WG_COLLECTOR_COUNT || !is_gpu_or_none(header.gpu) ||
        header.cause >= WG_CAUSE_COUNT || header.probe > WG_PROBE_RESETTING ||
        header.start_ns > header.end_ns || header.end_ns > latest_ns ||
        header.period_ns > latest_ns)
        return -EBADMSG;

    struct wg_span records = { bytes.data + sizeof(header), bytes.size - sizeof(header) };
    struct frame frame;
    const char *body;

    for (struct wg_span rest = records; rest.size > 0;)
        if (!take_frame(&rest, &frame, &body))
            return -EBADMSG;

    *ret = (struct wg_run_reader){ header, records };
    return 0;
}

bool wg_run_next(struct wg_run_reader *reader, struct wg_record *ret)
{
    char *fields = (char *)ret + offsetof(struct wg_record, detail);
    struct frame frame;
    const char *body;

    while (take_frame(&reader->rest, &frame, &body)) {
        ret->type = frame.type;
        memcpy(fields, body, frame.size);
        memset(fields + frame.size, 0, record_sizes[frame.type] - frame.size);
        if (make_usable(ret))
            return true;
    }
    return false;
}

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
    struct frame frame = { .type = type, .size = (uint16_t)size };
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
    size_t size = record_sizes[type];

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
