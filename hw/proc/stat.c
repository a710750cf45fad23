#include "hw/proc/stat.h"

#include <errno.h>
#include <string.h>

#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* Fields as proc(5) numbers them. */
#define FIELD_STATE 3
#define FIELD_FLAGS 9
#define FIELD_FIRST_TIME 14
#define FIELD_LAST_TIME 17
#define FIELD_START_TIME 22

#define PF_KTHREAD 0x00200000

int wg_proc_read(struct wg_io *io, uint32_t pid, const char *name, char *room, size_t size,
                 struct wg_span *ret)
{
    char path[WG_PATH_SIZE];

    wg_text_format(path, sizeof(path), "proc/%u/%s", pid, name);
    int handle = io->ops->open(io, path);
    if (handle < 0)
        return handle;

    /* The kernel renders each of these files whole, so one read gets all that fits. */
    ssize_t count = io->ops->pread(io, handle, room, size, 0);
    io->ops->close(io, handle);
    if (count < 0)
        return (int)count;

    size_t used = (size_t)count;
    if (used == size) {
        const char *last_break = memrchr(room, '\n', size);

        if (!last_break)
            return -EFBIG;
        used = (size_t)(last_break - room);
    }
    *ret = wg_span_trim((struct wg_span){ room, used });
    return 0;
}

int wg_proc_stat_parse(struct wg_span text, struct wg_proc_stat *ret)
{
    /* A name may hold brackets, spaces and newlines; nothing after it does. */
    const char *first = memchr(text.data, '(', text.size);
    const char *last = memrchr(text.data, ')', text.size);
    if (!first || !last || last < first)
        return -EBADMSG;

    struct wg_span rest = { last + 1, text.size - (size_t)(last + 1 - text.data) };
    struct wg_span word;
    uint64_t flags = 0, cpu_ticks = 0, ticks;
    uint64_t start_ticks;
    char state = 0;

    for (int field = FIELD_STATE; field <= FIELD_START_TIME; field++) {
        if (!wg_span_next_word(&rest, &word))
            return -EBADMSG;
        if (field == FIELD_STATE)
            state = word.data[0];
        if (field == FIELD_FLAGS && wg_parse_u64(word, &flags) < 0)
            return -EBADMSG;
        if (field >= FIELD_FIRST_TIME && field <= FIELD_LAST_TIME &&
            wg_parse_u64(word, &ticks) == 0)
            cpu_ticks += ticks;
    }
    /* More fields always follow. Without them, the start time may have been cut short. */
    if (wg_parse_u64(word, &start_ticks) < 0 || !wg_span_next_word(&rest, &word))
        return -EBADMSG;

    *ret = (struct wg_proc_stat){ .state = state,
                                  .start_ticks = start_ticks,
                                  .cpu_ticks = cpu_ticks,
                                  .kernel_thread = flags & PF_KTHREAD };
    wg_span_copy((struct wg_span){ first + 1, (size_t)(last - first - 1) }, ret->comm,
                 sizeof(ret->comm));
    return 0;
}

int wg_proc_stat_read(struct wg_io *io, uint32_t pid, struct wg_proc_stat *ret)
{
    char room[1280];
    struct wg_span text;

    int error = wg_proc_read(io, pid, "stat", room, sizeof(room), &text);
    return error < 0 ? error : wg_proc_stat_parse(text, ret);
}

uint32_t wg_proc_status_uid(struct wg_span text)
{
    struct wg_span line;
    struct wg_span word;
    uint64_t uid;

    while (wg_span_next_line(&text, &line)) {
        if (wg_span_skip(&line, "Uid:") && wg_span_next_word(&line, &word) &&
            wg_parse_u64(word, &uid) == 0 && uid < WG_NO_UID)
            return (uint32_t)uid;
    }
    return WG_NO_UID;
}

struct listing {
    struct wg_io *io;
    uint32_t pid;
    wg_proc_thread_visit visit;
    void *context;
    bool reads_wait_channels;
};

static int read_file(const struct listing *listing, const char *tid, const char *file, char *room,
                     size_t size, struct wg_span *ret)
{
    char name[48];

    wg_text_format(name, sizeof(name), "task/%s/%s", tid, file);
    return wg_proc_read(listing->io, listing->pid, name, room, size, ret);
}

static int visit_entry(void *context, const struct wg_io_entry *entry)
{
    const struct listing *listing = context;
    struct wg_proc_thread thread = { 0 };
    struct wg_span text;
    char room[1280];

    if (!wg_parse_numbered_name(entry->name, "", &thread.tid) ||
        read_file(listing, entry->name, "stat", room, sizeof(room), &text) < 0 ||
        wg_proc_stat_parse(text, &thread.stat) < 0)
        return 0;

    /* The kernel gives 0 for a thread that runs, and to a reader without the right to trace it. */
    if (listing->reads_wait_channels &&
        read_file(listing, entry->name, "wchan", room, sizeof(room), &text) == 0 &&
        !wg_span_equals(text, "0"))
        wg_span_copy(text, thread.wait_channel, sizeof(thread.wait_channel));
    return listing->visit(listing->context, &thread);
}

static int list(struct listing listing)
{
    char directory[24];

    wg_text_format(directory, sizeof(directory), "proc/%u", listing.pid);
    return wg_list(listing.io, directory, "task", visit_entry, &listing);
}

int wg_proc_threads_list(struct wg_io *io, uint32_t pid, wg_proc_thread_visit visit, void *context)
{
    return list((struct listing){ io, pid, visit, context, true });
}

int wg_proc_thread_states_list(struct wg_io *io, uint32_t pid, wg_proc_thread_visit visit,
                               void *context)
{
    return list((struct listing){ io, pid, visit, context, false });
}
