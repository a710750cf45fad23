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
#define MOST_SEARCHES_SKIPPED 4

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
    uint32_t number;

    if (!wg_span_skip(&name, "/dev/"))
        return (struct wg_node){ WG_NODE_NONE };
    if (wg_span_equals(name, "kfd"))
        return (struct wg_node){ WG_NODE_KFD };

    /* A deleted node's number may be another device's by now, so " (deleted)" does not match. */
    for (size_t i = 0; i < WG_ARRAY_LEN(node_names); i++)
        if (wg_parse_numbered_name(name.data, node_names[i].prefix, &number))
            return (struct wg_node){ node_names[i].kind, number };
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

static void free_process(void *item)
{
    struct wg_watched_process *process = item;

    free(process->descriptors);
    free(process->identity);
    free(process);
}

static int add_descriptor(struct wg_watched_process *process, uint32_t fd, struct wg_node node)
{
    if (!process->identity)
        process->identity = calloc(1, sizeof(*process->identity));
    if (!process->identity || wg_reserve(&process->descriptors, &process->capacity,
                                         process->count + 1, sizeof(*process->descriptors)) < 0)
        return -ENOMEM;

    /* The kernel lists descriptors in order, but a capture's directory does not. */
    size_t at = process->count++;
    for (; at > 0 && process->descriptors[at - 1].fd > fd; at--)
        process->descriptors[at] = process->descriptors[at - 1];
    process->descriptors[at] = (struct wg_descriptor){ .fd = fd, .node = node };
    return 0;
}

struct search {
    struct wg_io *io;
    struct wg_watched_process *process;
};

static int visit_descriptor(void *context, const struct wg_io_entry *entry)
{
    struct search *search = context;
    struct wg_watched_process *process = search->process;
    struct wg_node node;
    uint32_t fd;

    if (!wg_parse_numbered_name(entry->name, "", &fd))
        return 0;
    process->descriptor_count++;

    int error = wg_node_read(search->io, process->pid, fd, &node);
    if (error == -EACCES || error == -EPERM)
        return error;
    if (error < 0 || node.kind == WG_NODE_NONE)
        return 0;
    if (node.kind != WG_NODE_KFD)
        return add_descriptor(process, fd, node);
    process->has_kfd = true;
    return 0;
}

/* From Linux 6.2 the directory's size is the number of descriptors. An equal count can hide a swap,
 * so only a few searches in a row are skipped. */
static bool looks_unchanged(struct wg_io *io, const char *directory,
                            const struct wg_watched_process *process)
{
    struct wg_io_stat stat;

    return process->searched && process->descriptor_count > 0 && process->count == 0 &&
           process->searches_skipped < MOST_SEARCHES_SKIPPED &&
           io->ops->stat(io, directory, &stat) == 0 && stat.size == process->descriptor_count;
}

static int search_process(struct wg_io *io, struct wg_watched_process *process, bool may_skip)
{
    struct search search = { .io = io, .process = process };
    struct wg_proc_stat stat;
    char directory[32];

    wg_text_format(directory, sizeof(directory), "proc/%u/fd", process->pid);
    if (may_skip && looks_unchanged(io, directory, process)) {
        process->searches_skipped++;
        return 0;
    }

    process->descriptor_count = 0;
    process->searches_skipped = 0;
    process->count = 0;
    process->has_kfd = false;

    int result = io->ops->list(io, directory, visit_descriptor, &search);
    process->refused = result == -EACCES || result == -EPERM;
    if (!process->searched && process->descriptor_count == 0)
        process->ignored = wg_proc_stat_read(io, process->pid, &stat) == 0 && stat.kernel_thread;
    process->searched = result >= 0 || process->refused;
    process->search_error = process->searched || wg_error_is_gone(result) ? 0 : result;

    if (process->count > 0)
        wg_identity_read(io, process->pid, process->identity);
    return result == -ENOMEM ? result : 0;
}

static int compare_pid(const void *pid, const void *process)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct wg_watched_process *)process)->pid);
}

struct wg_watched_process *wg_process_watch_find(const struct wg_process_watch *watch, uint32_t pid)
{
    return wg_list_find(&watch->processes, &pid, compare_pid, NULL);
}

static int visit_process(void *context, const struct wg_io_entry *entry)
{
    struct wg_process_watch *watch = context;
    uint32_t pid;

    if (!wg_parse_numbered_name(entry->name, "", &pid))
        return 0;

    size_t index;
    struct wg_watched_process *process = wg_list_find(&watch->processes, &pid, compare_pid, &index);
    if (process && process->inode == entry->inode) {
        process->listed = true;
        return 0;
    }
    if (!process && !(process = wg_list_insert_new(&watch->processes, index, sizeof(*process))))
        return -ENOMEM;

    /* If the pid has been used again, only the old process's memory is kept. */
    *process = (struct wg_watched_process){
        .descriptors = process->descriptors,
        .capacity = process->capacity,
        .identity = process->identity,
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
    size_t descriptors = 0;

    for (size_t i = 0; i < watch->processes.count; i++) {
        struct wg_watched_process *process = watch->processes.items[i];

        if (!process->listed) {
            free_process(WG_STEAL(watch->processes.items[i]));
            continue;
        }
        if (!process->ignored)
            descriptors += process->descriptor_count + 1;
        process->listed = false;
    }
    wg_list_compact(&watch->processes);
    return descriptors;
}

/* Our own queries open a render node for a moment, which must not list us as a client. */
static void find_own_pid(struct wg_process_watch *watch, struct wg_io *io)
{
    char target[16];

    if (io->ops->readlink(io, "proc/self", target, sizeof(target)) == 0)
        wg_parse_numbered_name(target, "", &watch->own_pid);
}

int wg_process_watch_update(struct wg_process_watch *watch, struct wg_io *io)
{
    if (watch->updates == 0)
        find_own_pid(watch, io);

    int error = io->ops->list(io, "proc", visit_process, watch);
    size_t descriptors = forget_unlisted(watch);
    size_t turn = WG_MIN(descriptors / DESCRIPTORS_PER_UPDATE + 1, LONGEST_TURN);

    for (size_t i = 0; i < watch->processes.count && error >= 0; i++) {
        struct wg_watched_process *process = watch->processes.items[i];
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
    wg_list_free(&watch->processes, free_process);
}

struct descriptor_search {
    struct wg_io *io;
    uint32_t pid;
};

static int is_kfd(void *context, const struct wg_io_entry *entry)
{
    const struct descriptor_search *search = context;
    struct wg_node node;
    uint32_t fd;

    return wg_parse_numbered_name(entry->name, "", &fd) &&
           wg_node_read(search->io, search->pid, fd, &node) == 0 && node.kind == WG_NODE_KFD;
}

bool wg_process_has_kfd_open(struct wg_io *io, uint32_t pid)
{
    char directory[24];

    wg_text_format(directory, sizeof(directory), "proc/%u", pid);
    return wg_list(io, directory, "fd", is_kfd, &(struct descriptor_search){ io, pid }) > 0;
}
