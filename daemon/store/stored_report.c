#include "daemon/store/stored_report.h"

#include <endian.h>
#include <errno.h>
#include <libdeflate.h>
#include <string.h>

#define COMPRESSION_LEVEL 1
#define LARGEST_JSON_BYTES (4 << 20)

/* This order is part of the store's format, so a new name goes at the end. */
static const size_t name_offsets[] = {
    offsetof(struct wg_job_names, kind),          offsetof(struct wg_job_names, id),
    offsetof(struct wg_job_names, array_id),      offsetof(struct wg_job_names, job_name),
    offsetof(struct wg_job_names, pod_namespace), offsetof(struct wg_job_names, pod_name),
    offsetof(struct wg_job_names, alias),
};

_Static_assert(WG_ARRAY_LEN(name_offsets) * sizeof(char *) == sizeof(struct wg_job_names),
               "every name of a job is stored");

static const char **name_at(struct wg_job_names *names, size_t index)
{
    return (const char **)((char *)names + name_offsets[index]);
}

/* Returns NULL at the end. It does not trust the disk to have kept the last terminator. */
static const char *next_string(struct wg_span *rest)
{
    const char *string = rest->data;
    const char *end = rest->size > 0 ? memchr(string, '\0', rest->size) : NULL;

    if (!end)
        return NULL;
    *rest = (struct wg_span){ end + 1, rest->size - (size_t)(end + 1 - string) };
    return string;
}

size_t wg_stored_report_size(const struct wg_stored_report *report)
{
    return sizeof(*report) + report->names.size + report->gpus.size + report->gzip.size;
}

static struct wg_span copy_span(struct wg_span span, char **room)
{
    struct wg_span copy = { *room, span.size };

    if (span.size > 0)
        *room = mempcpy(*room, span.data, span.size);
    return copy;
}

struct wg_stored_report *wg_stored_report_copy(const struct wg_stored_report *report)
{
    struct wg_stored_report *copy = malloc(wg_stored_report_size(report));

    if (!copy)
        return NULL;

    char *room = (char *)(copy + 1);
    copy->uid = report->uid;
    copy->names = copy_span(report->names, &room);
    copy->gpus = copy_span(report->gpus, &room);
    copy->gzip = copy_span(report->gzip, &room);
    return copy;
}

struct wg_stored_report *wg_stored_report_new(const struct wg_job_names *names, uint32_t uid,
                                              struct wg_span gpus, struct wg_span json)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer packed = { 0 }, gzip = { 0 };
    struct wg_job_names own = *names;

    for (size_t i = 0; i < WG_ARRAY_LEN(name_offsets); i++) {
        const char *name = *name_at(&own, i) ?: "";

        wg_buffer_add(&packed, name, strlen(name) + 1);
    }

    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!compressor)
        return NULL;
    size_t bound = libdeflate_gzip_compress_bound(compressor, json.size);
    if (wg_buffer_room(&gzip, bound))
        gzip.size = libdeflate_gzip_compress(compressor, json.data, json.size, gzip.data, bound);
    libdeflate_free_compressor(compressor);

    if (packed.failed || gzip.size == 0)
        return NULL;
    return wg_stored_report_copy(
        &(struct wg_stored_report){ uid, wg_buffer_span(&packed), gpus, wg_buffer_span(&gzip) });
}

int wg_stored_report_write(const struct wg_stored_report *report, struct wg_buffer *ret)
{
    uint32_t size; /* A gzip stream ends with the size of its content. */

    if (report->gzip.size < sizeof(size))
        return -EBADMSG;
    memcpy(&size, report->gzip.data + report->gzip.size - sizeof(size), sizeof(size));
    size = le32toh(size);
    if (size == 0 || size > LARGEST_JSON_BYTES)
        return -EBADMSG;

    char *room = wg_buffer_room(ret, size);
    struct libdeflate_decompressor *decompressor = room ? libdeflate_alloc_decompressor() : NULL;
    if (!decompressor)
        return -ENOMEM;
    enum libdeflate_result result = libdeflate_gzip_decompress(decompressor, report->gzip.data,
                                                               report->gzip.size, room, size, NULL);
    libdeflate_free_decompressor(decompressor);

    if (result != LIBDEFLATE_SUCCESS)
        return -EBADMSG;
    ret->size += size;
    return 0;
}

bool wg_report_filter_admits(const struct wg_report_filter *filter,
                             const struct wg_job_names *names, uint32_t uid)
{
    return wg_viewer_sees(filter->viewer, uid) &&
           (!filter->kind || strcmp(filter->kind, names->kind) == 0) &&
           (!filter->name || wg_job_is_called(names, filter->name));
}

static bool was_on(const struct wg_stored_report *report, const char *gpu)
{
    struct wg_span rest = report->gpus;

    for (const char *address; (address = next_string(&rest));)
        if (strcmp(address, gpu) == 0)
            return true;
    return false;
}

bool wg_stored_report_matches(const struct wg_stored_report *report,
                              const struct wg_report_filter *filter)
{
    struct wg_job_names names = { 0 };
    struct wg_span rest = report->names;

    for (size_t i = 0; i < WG_ARRAY_LEN(name_offsets); i++)
        *name_at(&names, i) = next_string(&rest) ?: "";
    return wg_report_filter_admits(filter, &names, report->uid) &&
           (!filter->gpu || was_on(report, filter->gpu));
}

bool wg_stored_reports_trim(struct wg_list *reports, size_t most, size_t most_bytes)
{
    size_t count = reports->count, bytes = 0;

    for (size_t age = 0; age < count; age++) {
        void **report = &reports->items[count - 1 - age];

        bytes += wg_stored_report_size(*report);
        if (age >= most || bytes > most_bytes)
            free(WG_STEAL(*report));
    }
    wg_list_compact(reports);
    return reports->count < count;
}
