/* The lock covers only the notes, never a call to the real back end, so that one stuck read does
 * not stop the other threads. */
#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <string.h>

#include "hw/amdgpu/log_history.h"
#include "hw/io/capture/trace.h"
#include "hw/proc/descriptors.h"
#include "wavegauge/failure.h"
#include "wavegauge/text.h"

struct open_file {
    int handle;
    struct wg_trace_entry *entry;
    struct wg_bank bank;
};

struct recorder {
    struct wg_io_wrapper wrapper;
    pthread_mutex_t lock;
    struct wg_trace *trace; /* NULL once finished */
    struct wg_log_history log;
    struct open_file *files;
    size_t file_count;
    size_t file_capacity;
};

static struct wg_io *inner(struct wg_io *io)
{
    return ((struct wg_io_wrapper *)io)->inner;
}

static struct recorder *lock(struct wg_io *io)
{
    struct recorder *recorder = (struct recorder *)io;

    pthread_mutex_lock(&recorder->lock);
    return recorder;
}

static void unlock(struct recorder **recorder)
{
    pthread_mutex_unlock(&(*recorder)->lock);
}

/* Returns the path's entry if the operation succeeded and the recording goes on. */
static struct wg_trace_entry *note(struct recorder *recorder, const char *path,
                                   enum wg_operation operation, int result)
{
    struct wg_trace_entry *entry = recorder->trace ? wg_trace_add(recorder->trace, path) : NULL;
    if (!entry)
        return NULL;

    entry->errors[operation] = WG_MIN(result, 0);
    entry->exists |= result >= 0;
    return result >= 0 ? entry : NULL;
}

static struct open_file *find_file(struct recorder *recorder, int handle)
{
    for (size_t i = recorder->file_count; recorder->trace && i-- > 0;) {
        if (recorder->files[i].handle == handle)
            return &recorder->files[i];
    }
    return NULL;
}

/* This note stays until the call returns, so that a replay finds the file blocked if it never did.
 */
static void note_blocked(struct wg_io *io, const char *path, enum wg_operation operation)
{
    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);

    note(recorder, path, operation, WG_BLOCKED);
}

static void note_blocked_read(struct wg_io *io, int handle)
{
    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct open_file *file = find_file(recorder, handle);

    if (file && !file->entry->replies)
        file->entry->errors[WG_OPERATION_READ] = WG_BLOCKED;
}

static int record_open(struct wg_io *io, const char *path)
{
    note_blocked(io, path, WG_OPERATION_OPEN);
    int handle = inner(io)->ops->open(inner(io), path);

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct wg_trace_entry *entry = note(recorder, path, WG_OPERATION_OPEN, handle);
    if (!entry)
        return handle;

    entry->opened = true;
    if (wg_path_is_device(path) && !entry->replies)
        entry->replies = json_object();
    if (!entry->replies && !entry->has_content && entry->errors[WG_OPERATION_READ] == 0)
        entry->errors[WG_OPERATION_READ] = -ETIMEDOUT; /* until a read returns */

    if (wg_reserve(&recorder->files, &recorder->file_capacity, recorder->file_count + 1,
                   sizeof(*recorder->files)) < 0)
        recorder->trace->failed = true;
    else
        recorder->files[recorder->file_count++] = (struct open_file){ handle, entry };
    return handle;
}

static void record_close(struct wg_io *io, int handle)
{
    struct recorder *recorder = lock(io);
    struct open_file *file = find_file(recorder, handle);

    if (file)
        *file = recorder->files[--recorder->file_count];
    unlock(&recorder);
    inner(io)->ops->close(inner(io), handle);
}

static void note_reply(struct recorder *recorder, struct open_file *file,
                       const struct wg_question *question, int result)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer hex = { 0 };

    wg_buffer_printf(&hex, "%s", "");
    for (size_t i = 0; result >= 0 && i < question->reply_size; i++)
        wg_buffer_printf(&hex, "%02x", ((const uint8_t *)question->reply)[i]);

    recorder->trace->failed |= hex.failed;
    wg_trace_set(recorder->trace, file->entry->replies, question->text,
                 result < 0 ? json_integer(-result) : json_stringn(hex.data, hex.size));
}

/* Registers are noted one by one, so that a later release may read them in other groups. */
static void note_registers(struct recorder *recorder, struct open_file *file, uint32_t *values,
                           ssize_t count, uint64_t offset)
{
    size_t registers = count < 0 ? 1 : (size_t)count / sizeof(*values);

    for (size_t i = 0; i < registers; i++) {
        struct wg_question question;

        wg_question_register(&file->bank, offset + i * sizeof(*values), &question);
        question.reply = &values[i];
        question.reply_size = sizeof(*values);
        note_reply(recorder, file, &question, (int)WG_MIN(count, 0));
    }
}

static ssize_t record_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    note_blocked_read(io, handle);
    ssize_t count = inner(io)->ops->pread(inner(io), handle, ret, size, offset);

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct open_file *file = find_file(recorder, handle);
    if (!file)
        return count;

    struct wg_trace_entry *entry = file->entry;
    if (entry->replies) {
        note_registers(recorder, file, ret, count, offset);
        return count;
    }

    /* These two are read at any offset, and an address that fails is no failure of the file. */
    bool is_memory = fnmatch("proc/*/mem", entry->path, 0) == 0;
    if (is_memory || fnmatch("proc/*/pagemap", entry->path, 0) == 0) {
        entry->errors[WG_OPERATION_READ] = 0;
        entry->has_content = true;
        if (is_memory && count > 0)
            wg_trace_note_memory(entry, offset, ret, (size_t)count);
        return count;
    }

    entry->errors[WG_OPERATION_READ] = (int)WG_MIN(count, 0);
    entry->has_content = count >= 0;
    if (count < 0 || offset == 0)
        wg_buffer_clear(&entry->content);
    if (count > 0 && offset == entry->content.size)
        wg_buffer_add(&entry->content, ret, (size_t)count);
    recorder->trace->failed |= entry->content.failed;
    return count;
}

static int record_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    int result = inner(io)->ops->ioctl(inner(io), handle, request, argument);
    struct wg_question question;

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct open_file *file = find_file(recorder, handle);
    if (!file || !file->entry->replies || !wg_question_ioctl(request, argument, &question))
        return result;

    note_reply(recorder, file, &question, result);
    if (result >= 0)
        wg_bank_update(&file->bank, request, argument);
    return result;
}

static int record_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                            void *ret, size_t size)
{
    int result = inner(io)->ops->drm_query(inner(io), handle, query, ret, size);
    struct wg_question question;

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct open_file *file = find_file(recorder, handle);
    if (!file || !file->entry->replies)
        return result;

    wg_question_drm(query, &question);
    question.reply = ret;
    question.reply_size = size;
    note_reply(recorder, file, &question, result);
    return result;
}

struct listing {
    struct wg_io *io;
    const char *path;
    wg_io_visit visit;
    void *context;
    int visitor_result; /* not 0 once the visitor has stopped */
};

/* This goes on after the visitor has stopped, because a replay may list in another order. */
static int visit_and_note(void *context, const struct wg_io_entry *found)
{
    struct listing *listing = context;
    char path[WG_PATH_SIZE];

    /* Of proc, only what is read matters, and a listing of descriptors can be very long. */
    bool in_proc = strncmp(listing->path, "proc", strlen("proc")) == 0;
    if (!in_proc && wg_text_format(path, sizeof(path), "%s/%s", listing->path, found->name)) {
        WG_CLEANUP(unlock) struct recorder *recorder = lock(listing->io);
        struct wg_trace_entry *entry = recorder->trace ? wg_trace_add(recorder->trace, path) : NULL;

        if (entry)
            entry->exists = true;
    }

    if (listing->visitor_result == 0)
        listing->visitor_result = listing->visit(listing->context, found);
    return in_proc && listing->visitor_result != 0;
}

static int record_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    struct listing listing = { .io = io, .path = path, .visit = visit, .context = context };

    note_blocked(io, path, WG_OPERATION_LIST);
    int result = inner(io)->ops->list(inner(io), path, visit_and_note, &listing);

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct wg_trace_entry *entry = note(recorder, path, WG_OPERATION_LIST, result);
    if (entry)
        entry->listed = true;
    return listing.visitor_result != 0 ? listing.visitor_result : result;
}

static int record_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    int result = inner(io)->ops->stat(inner(io), path, ret);

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct wg_trace_entry *entry = note(recorder, path, WG_OPERATION_STAT, result);
    if (entry)
        entry->size = ret->size;
    return result;
}

static int record_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    int result = inner(io)->ops->readlink(inner(io), path, ret, size);

    if (result >= 0 && strncmp(path, "proc/", strlen("proc/")) == 0 &&
        wg_node_parse(ret).kind == WG_NODE_NONE)
        return result;

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct wg_trace_entry *entry = note(recorder, path, WG_OPERATION_READLINK, result);
    if (entry) {
        free(entry->target);
        entry->target = strdup(ret);
        recorder->trace->failed |= !entry->target;
    }
    return result;
}

/* Only the lines that decide a GPU's faults are kept, so a flood does not fill the capture. */
static int record_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    int result = inner(io)->ops->next_log_line(inner(io), ret);
    struct wg_kernel_line line;
    char text[WG_LOG_LINE_SIZE];

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    struct wg_trace *trace = recorder->trace;
    if (!trace)
        return result;

    /* A recording that ends among the old lines must not pass for the whole log. */
    trace->log_error = result > 0 && ret->is_old ? -ETIMEDOUT : WG_MIN(result, 0);
    if (result > 0 && wg_kernel_line_parse(wg_span_of(ret->text), &line) &&
        wg_log_history_add(&recorder->log, &line, ret->wall_ns)) {
        wg_kernel_line_redact(&line, text, sizeof(text));
        trace->failed |=
            json_array_append_new(trace->log_lines,
                                  json_pack("[Is]", (json_int_t)ret->wall_ns, text)) < 0;
    }
    return result;
}

static json_t *clean_string(const char *text)
{
    char clean[256];

    wg_text_copy(clean, sizeof(clean), text);
    wg_text_clean(clean);
    return json_string(clean);
}

static int record_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    int result = inner(io)->ops->user_name(inner(io), uid, ret, size);
    struct wg_question question;

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    wg_question_user(uid, &question);
    if (result >= 0 && recorder->trace)
        wg_trace_set(recorder->trace, recorder->trace->users, question.text, clean_string(ret));
    return result;
}

static int record_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                              char *ret, size_t size)
{
    int result = inner(io)->ops->device_name(inner(io), vendor, device, revision, ret, size);
    struct wg_question question;

    WG_CLEANUP(unlock) struct recorder *recorder = lock(io);
    wg_question_device_name(vendor, device, revision, &question);
    if (result >= 0 && recorder->trace)
        wg_trace_set(recorder->trace, recorder->trace->device_names, question.text,
                     clean_string(ret));
    return result;
}

static void free_recorder(struct wg_io *io)
{
    struct recorder *recorder = (struct recorder *)io;

    wg_trace_free(recorder->trace);
    wg_log_history_release(&recorder->log);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder->files);
    free(recorder);
}

int wg_recorder_new(struct wg_io *inner, struct wg_io **ret)
{
    WG_CLEANUP(wg_freep) struct recorder *recorder = calloc(1, sizeof(*recorder));
    if (!recorder || wg_trace_new(inner->ops->backend, &recorder->trace) < 0)
        return -ENOMEM;

    struct wg_io_ops *ops = &recorder->wrapper.ops;
    wg_io_wrapper_init(&recorder->wrapper, inner);
    ops->open = record_open;
    ops->close = record_close;
    ops->pread = record_pread;
    ops->ioctl = record_ioctl;
    ops->drm_query = record_drm_query;
    ops->list = record_list;
    ops->stat = record_stat;
    ops->readlink = record_readlink;
    ops->next_log_line = record_next_log_line;
    ops->user_name = record_user_name;
    ops->device_name = record_device_name;
    ops->free = free_recorder;

    pthread_mutex_init(&recorder->lock, NULL);
    *ret = &WG_STEAL(recorder)->wrapper.io;
    return 0;
}

int wg_recorder_finish(struct wg_io *recorder, struct wg_trace **ret)
{
    WG_CLEANUP(unlock) struct recorder *locked = lock(recorder);

    if (locked->trace->failed)
        return -ENOMEM;
    wg_trace_sort(locked->trace);
    *ret = WG_STEAL(locked->trace);
    return 0;
}
