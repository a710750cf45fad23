#include "hw/proc/threads.h"

#include "wavegauge/file.h"
#include "wavegauge/text.h"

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
    uint64_t tid;

    if (wg_parse_u64(wg_span_of(entry->name), &tid) < 0 ||
        read_file(listing, entry->name, "stat", room, sizeof(room), &text) < 0 ||
        wg_proc_stat_parse(text, &thread.stat) < 0)
        return 0;

    /* The kernel gives 0 for a thread that runs, and to a reader without the right to trace it. */
    if (listing->reads_wait_channels &&
        read_file(listing, entry->name, "wchan", room, sizeof(room), &text) == 0 &&
        !wg_span_equals(text, "0"))
        wg_span_copy(text, thread.wait_channel, sizeof(thread.wait_channel));
    thread.tid = (uint32_t)tid;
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
