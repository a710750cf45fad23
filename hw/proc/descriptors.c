#include "hw/proc/descriptors.h"

#include <errno.h>
#include <string.h>

#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* Most programs open their GPU soon after they start. */
#define YOUNG_UPDATES 6

#define DESCRIPTORS_PER_UPDATE 512
#define LONGEST_TURN 12
#define MOST_SEARCHES_SPARED 4

static const struct {
    const char *prefix;
    enum wg_node_kind kind;
} node_names[] = {
    { "dri/renderD", WG_NODE_RENDER },
    { "dri/card", WG_NODE_CARD },
    { "accel/accel", WG_NODE_GAUDI },
    { "hl", WG_NODE_GAUDI },
};

struct wg_node wg_node_parse(const char *target)
{
    struct wg_span name = wg_span_of(target);

    if (!wg_span_skip(&name, "/dev/"))
        return (struct wg_node){ WG_NODE_NONE };
    if (wg_span_equals(name, "kfd"))
        return (struct wg_node){ WG_NODE_KFD };

    for (size_t i = 0; i < WG_ARRAY_LEN(node_names); i++) {
        struct wg_span rest = name;
        uint64_t number;

        /* A deleted node's number may be another device's by now, so nothing may follow. */
        if (wg_span_skip(&rest, node_names[i].prefix) && wg_span_take_u64(&rest, &number) == 0 &&
            rest.size == 0 && number <= UINT32_MAX)
            return (struct wg_node){ node_names[i].kind, (uint32_t)number };
    }
    return (struct wg_node){ WG_NODE_NONE };
}

int wg_node_read(struct wg_io *io, uint32_t pid, uint32_t fd, struct wg_node *ret)
{
    char path[48];
    char target[WG_PATH_SIZE];

    wg_text_format(path, sizeof(path), "proc/%u/fd/%u", pid, fd);
    int error = io->ops->readlink(io, path, target, sizeof(target));
    if (error < 0)
        return error;
    *ret = wg_node_parse(target);
    return 0;
}

static bool parse_id(const char *name, uint32_t *ret)
{
    uint64_t id;

    if (wg_parse_u64(wg_span_of(name), &id) < 0 || id > UINT32_MAX)
        return false;
    *ret = (uint32_t)id;
    return true;
}

static void drop_holder(struct wg_watched_process *process)
{
    if (process->holder)
        free(process->holder->descriptors);
    free(WG_STEAL(process->holder));
}

static int add_descriptor(struct wg_watched_process *process, uint32_t fd, struct wg_node node)
{
    if (!process->holder)
        process->holder = calloc(1, sizeof(*process->holder));

    struct wg_holder *holder = process->holder;
    if (!holder || wg_reserve(&holder->descriptors, &holder->capacity, holder->count + 1,
                              sizeof(*holder->descriptors)) < 0)
        return -ENOMEM;

    /* The kernel lists them in order, but a capture's directory does not. */
    size_t at = holder->count++;
    for (; at > 0 && holder->descriptors[at - 1].fd > fd; at--)
        holder->descriptors[at] = holder->descriptors[at - 1];
    holder->descriptors[at] = (struct wg_descriptor){ .fd = fd, .node = node };
    return 0;
}

struct search {
    struct wg_io *io;
    struct wg_watched_process *process;
    bool has_kfd;
};

static int visit_descriptor(void *context, const struct wg_io_entry *entry)
{
    struct search *search = context;
    struct wg_watched_process *process = search->process;
    struct wg_node node;
    uint32_t fd;

    if (!parse_id(entry->name, &fd))
        return 0;
    process->descriptor_count++;

    int error = wg_node_read(search->io, process->pid, fd, &node);
    if (error == -EACCES || error == -EPERM)
        return error;
    if (error < 0 || node.kind == WG_NODE_NONE)
        return 0;
    if (node.kind != WG_NODE_KFD)
        return add_descriptor(process, fd, node);
    search->has_kfd = true;
    return 0;
}

/* From Linux 6.2 the directory's size is the number of descriptors. An equal count can hide a
 * swap, so it spares only a few searches in a row. */
static bool looks_unchanged(struct wg_io *io, const char *directory,
                            const struct wg_watched_process *process)
{
    struct wg_io_stat stat;

    return process->searched && process->descriptor_count > 0 && !process->holder &&
           process->searches_spared < MOST_SEARCHES_SPARED &&
           io->ops->stat(io, directory, &stat) == 0 && stat.size == process->descriptor_count;
}

static int search_process(struct wg_io *io, struct wg_watched_process *process, bool thrifty)
{
    struct search search = { .io = io, .process = process };
    struct wg_proc_stat stat;
    char directory[32];

    wg_text_format(directory, sizeof(directory), "proc/%u/fd", process->pid);
    if (thrifty && looks_unchanged(io, directory, process)) {
        process->searches_spared++;
        return 0;
    }

    process->descriptor_count = 0;
    process->searches_spared = 0;
    if (process->holder)
        process->holder->count = 0;

    int result = io->ops->list(io, directory, visit_descriptor, &search);
    process->refused = result == -EACCES || result == -EPERM;
    if (!process->searched && process->descriptor_count == 0)
        process->ignored = wg_proc_stat_read(io, process->pid, &stat) == 0 && stat.kernel_thread;
    process->searched = result >= 0 || process->refused;
    process->search_error = process->searched || wg_error_is_gone(result) ? 0 : result;

    if (process->holder && process->holder->count > 0) {
        process->holder->has_kfd = search.has_kfd;
        wg_identity_read(io, process->pid, &process->holder->identity);
    } else {
        drop_holder(process);
    }
    return result == -ENOMEM ? result : 0;
}

/* Where the pid is, or belongs. */
static size_t position_of(const struct wg_process_watch *watch, uint32_t pid)
{
    size_t low = 0;
    size_t high = watch->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (watch->processes[middle].pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct wg_watched_process *wg_process_watch_find(const struct wg_process_watch *watch, uint32_t pid)
{
    size_t at = position_of(watch, pid);

    return at < watch->count && watch->processes[at].pid == pid ? &watch->processes[at] : NULL;
}

static struct wg_watched_process *insert_process(struct wg_process_watch *watch, uint32_t pid)
{
    size_t at = position_of(watch, pid);

    if (wg_reserve(&watch->processes, &watch->capacity, watch->count + 1,
                   sizeof(*watch->processes)) < 0)
        return NULL;

    struct wg_watched_process *process = &watch->processes[at];
    memmove(process + 1, process, (watch->count++ - at) * sizeof(*process));
    *process = (struct wg_watched_process){ 0 };
    return process;
}

static int visit_process(void *context, const struct wg_io_entry *entry)
{
    struct wg_process_watch *watch = context;
    uint32_t pid;

    if (!parse_id(entry->name, &pid))
        return 0;

    struct wg_watched_process *process = wg_process_watch_find(watch, pid);
    if (process && process->inode == entry->inode) {
        process->listed = true;
        return 0;
    }

    if (process)
        drop_holder(process); /* the pid has been used again */
    else
        process = insert_process(watch, pid);
    if (!process)
        return -ENOMEM;

    *process = (struct wg_watched_process){
        .pid = pid,
        .inode = entry->inode,
        .age = watch->updates == 0 ? YOUNG_UPDATES : 0,
        .listed = true,
        .ignored = pid == watch->own_pid,
    };
    return 0;
}

/* Returns how many descriptors the remaining processes had at their last searches. */
static size_t forget_unlisted(struct wg_process_watch *watch)
{
    size_t kept = 0;
    size_t descriptors = 0;

    for (size_t i = 0; i < watch->count; i++) {
        struct wg_watched_process *process = &watch->processes[i];

        if (!process->listed) {
            drop_holder(process);
            continue;
        }
        if (!process->ignored)
            descriptors += process->descriptor_count + 1;
        process->listed = false;
        watch->processes[kept++] = *process;
    }
    watch->count = kept;
    return descriptors;
}

/* Our own queries open a render node for a moment, which must not list us as a client. */
static void find_own_pid(struct wg_process_watch *watch, struct wg_io *io)
{
    char target[16];

    if (io->ops->readlink(io, "proc/self", target, sizeof(target)) == 0)
        parse_id(target, &watch->own_pid);
}

int wg_process_watch_update(struct wg_process_watch *watch, struct wg_io *io)
{
    if (watch->updates == 0)
        find_own_pid(watch, io);

    int error = io->ops->list(io, "proc", visit_process, watch);
    size_t descriptors = forget_unlisted(watch);
    size_t turn = WG_MIN(descriptors / DESCRIPTORS_PER_UPDATE + 1, LONGEST_TURN);

    for (size_t i = 0; i < watch->count && error >= 0; i++) {
        struct wg_watched_process *process = &watch->processes[i];
        bool young = process->age < YOUNG_UPDATES;

        if (process->ignored)
            continue;
        if (young || !process->searched || (watch->updates + wg_mix(process->pid)) % turn == 0)
            error = search_process(io, process, turn > 1 && !young);
        process->age += young;
    }
    watch->updates++;
    return WG_MIN(error, 0);
}

void wg_process_watch_release(struct wg_process_watch *watch)
{
    for (size_t i = 0; i < watch->count; i++)
        drop_holder(&watch->processes[i]);
    free(watch->processes);
    *watch = (struct wg_process_watch){ 0 };
}
