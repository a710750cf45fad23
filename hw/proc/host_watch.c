#include "hw/proc/host_watch.h"

#include <string.h>

#include "hw/proc/stat.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* The watchdogs and heartbeats of a process that only waits stay below these rates. A tick is a
 * hundredth of a second, so the first is 3% of a core. */
#define BUSY_TICKS_PER_SECOND 3
#define BUSY_BYTES_PER_SECOND (256 << 10)
#define BUSY_WAKEUPS_PER_SECOND 20

/* A thread that waits for a dead file server still wakes now and then, to ask again. */
#define LIVE_WAKEUPS_PER_SECOND 1

/* A state stands for this long while there are no files to spare for a new one. */
#define STATE_LIFE_NS (30 * WG_SECOND)

/* A larger tree of processes is not judged. */
#define MOST_PROCESSES 256
#define MOST_FILES 8192

/* A process and its descendants, while they are read. */
struct tree {
    struct wg_io *io;
    struct wg_host_sample sample;
    uint32_t pids[MOST_PROCESSES];
    size_t count, current, files;
    bool reads_io;
};

/* Finds the number after `key` at the start of a line. */
static bool find_number(struct wg_span text, const char *key, uint64_t *ret)
{
    for (struct wg_span line; wg_span_next_line(&text, &line);)
        if (wg_span_skip(&line, key))
            return wg_parse_u64(line, ret) == 0;
    return false;
}

static int add_wakeups(struct wg_io *io, uint32_t pid, uint32_t tid, uint64_t *sum)
{
    char name[32], room[16384]; /* The count comes after the list of groups. */
    struct wg_span text;
    uint64_t count;

    wg_text_format(name, sizeof(name), "task/%u/status", tid);
    int r = wg_proc_read(io, pid, name, room, sizeof(room), &text);
    if (r < 0 || !find_number(text, "voluntary_ctxt_switches:", &count))
        return r < 0 ? r : -EBADMSG;
    *sum += count;
    return 0;
}

static int add_waiter(struct wg_io *io, uint32_t pid, uint32_t tid, struct wg_host_sample *sample)
{
    sample->waiters += wg_mix(tid) | 1;
    return add_wakeups(io, pid, tid, &sample->waiter_wakeups);
}

/* Unlike the block layer's counts, these take in network file systems. */
static int add_io_bytes(struct wg_io *io, uint32_t pid, struct wg_host_sample *sample)
{
    char room[512];
    struct wg_span text;
    uint64_t read, written;

    int r = wg_proc_read(io, pid, "io", room, sizeof(room), &text);
    if (r < 0 || !find_number(text, "rchar:", &read) || !find_number(text, "wchar:", &written))
        return r < 0 ? r : -EBADMSG;
    sample->io_bytes += read + written;
    return 0;
}

static int read_cgroup_file(struct wg_io *io, const char *directory, const char *name,
                            struct wg_file_content *ret)
{
    ssize_t size = directory[0]
                       ? wg_read_bytes(io, NULL, directory, name, ret->bytes, sizeof(ret->bytes))
                       : -ENOENT;

    ret->text = (struct wg_span){ ret->bytes, size > 0 ? (size_t)size : 0 };
    return size < 0 ? (int)size : 0;
}

/* The kernel counts periods only in a cgroup that has a quota. */
static bool read_periods(struct wg_io *io, struct wg_host_watch *watch)
{
    struct wg_file_content content;

    return read_cgroup_file(io, watch->quota, "cpu.stat", &content) == 0 &&
           find_number(content.text, "nr_periods ", &watch->periods) &&
           find_number(content.text, "nr_throttled ", &watch->throttled_periods) &&
           watch->periods > 0;
}

static bool has_cpu_controller(struct wg_span controllers)
{
    for (struct wg_span name; wg_span_next_field(&controllers, ',', &name);)
        if (wg_span_equals(name, "cpu"))
            return true;
    return false;
}

static void name_directory(const char *root, struct wg_span path, char ret[WG_PATH_SIZE])
{
    /* A path that climbs lies outside our cgroup namespace. */
    if (memmem(path.data, path.size, "/..", 3) ||
        !wg_text_format(ret, WG_PATH_SIZE, "%s%.*s", root, (int)path.size, path.data))
        ret[0] = '\0';
}

static void find_cgroup(struct wg_io *io, uint32_t pid, struct wg_host_watch *watch)
{
    static const char root[] = "sys/fs/cgroup";
    char room[8192];
    struct wg_span text = { 0 }, line, number, controllers;

    watch->has_sought_cgroup = true;
    wg_proc_read(io, pid, "cgroup", room, sizeof(room), &text);
    while (wg_span_next_line(&text, &line)) {
        if (wg_span_skip(&line, "0::"))
            name_directory(root, line, watch->cgroup);
        else if (wg_span_next_field(&line, ':', &number) &&
                 wg_span_next_field(&line, ':', &controllers) && has_cpu_controller(controllers))
            name_directory("sys/fs/cgroup/cpu", line, watch->quota);
    }

    if (!watch->quota[0])
        wg_text_copy(watch->quota, sizeof(watch->quota), watch->cgroup);
    while (watch->quota[0] && !read_periods(io, watch)) {
        char *slash = strrchr(watch->quota + strlen(root), '/');

        *(slash && slash > watch->quota + strlen(root) ? slash : watch->quota) = '\0';
    }
}

/* Says whether the quota ran out in half of the periods since the last look. */
static bool is_throttled(struct wg_io *io, struct wg_host_watch *watch)
{
    uint64_t periods = watch->periods, throttled = watch->throttled_periods;

    return read_periods(io, watch) && watch->throttled_periods > throttled &&
           2 * (watch->throttled_periods - throttled) >= watch->periods - periods;
}

static bool is_frozen(struct wg_io *io, const struct wg_host_watch *watch)
{
    struct wg_file_content content;
    uint64_t frozen;

    return read_cgroup_file(io, watch->cgroup, "cgroup.events", &content) == 0 &&
           find_number(content.text, "frozen ", &frozen) && frozen == 1;
}

/* A sum falls when a descendant leaves the tree, which is a sign of life too. */
static bool grows(uint64_t before, uint64_t now, double least)
{
    return now < before || (double)(now - before) >= least;
}

/* Returns `WG_HOST_SLEEPING` if nothing has happened between the two. */
static enum wg_host_state compare(const struct wg_host_sample *before,
                                  const struct wg_host_sample *now, bool cpu_is_work)
{
    double seconds = wg_seconds(now->ns - before->ns);
    bool is_blocked =
        now->waiters != 0 && now->waiters == before->waiters &&
        !grows(before->waiter_wakeups, now->waiter_wakeups, LIVE_WAKEUPS_PER_SECOND * seconds);

    if (grows(before->io_bytes, now->io_bytes, BUSY_BYTES_PER_SECOND * seconds) ||
        (now->waiters != 0 && !is_blocked))
        return WG_HOST_IO;
    if ((cpu_is_work &&
         grows(before->cpu_ticks, now->cpu_ticks, BUSY_TICKS_PER_SECOND * seconds)) ||
        grows(before->main_wakeups, now->main_wakeups, BUSY_WAKEUPS_PER_SECOND * seconds))
        return WG_HOST_RUNNING;
    return is_blocked ? WG_HOST_BLOCKED : WG_HOST_SLEEPING;
}

/* A child belongs to the thread that started it. */
static int add_children(struct tree *tree, uint32_t tid)
{
    char name[32], room[8 * MOST_PROCESSES];
    struct wg_span text, word;
    uint64_t pid;

    wg_text_format(name, sizeof(name), "task/%u/children", tid);
    int r = wg_proc_read(tree->io, tree->pids[tree->current], name, room, sizeof(room), &text);
    while (r == 0 && wg_span_next_word(&text, &word)) {
        if (tree->count == MOST_PROCESSES || wg_parse_u64(word, &pid) < 0)
            return -EFBIG;
        tree->pids[tree->count++] = (uint32_t)pid;
    }
    return r;
}

static int add_thread(void *context, const struct wg_proc_thread *thread)
{
    struct tree *tree = context;
    int r = add_children(tree, thread->tid);

    if (r == 0 && thread->stat.state == 'D')
        r = add_waiter(tree->io, tree->pids[tree->current], thread->tid, &tree->sample);
    tree->files += 2;
    if (tree->files > MOST_FILES)
        return -EFBIG;

    /* The rank's main thread is there, so a kernel that lacks its file lists no children. */
    return wg_error_is_gone(r) && thread->tid != tree->pids[0] ? 0 : r;
}

static int read_tree(struct tree *tree)
{
    int r = add_wakeups(tree->io, tree->pids[0], tree->pids[0], &tree->sample.main_wakeups);

    for (; r == 0 && tree->current < tree->count; tree->current++) {
        uint32_t pid = tree->pids[tree->current];
        struct wg_proc_stat stat;

        r = wg_proc_stat_read(tree->io, pid, &stat);
        if (r == 0) {
            tree->sample.cpu_ticks += stat.cpu_ticks;
            r = wg_proc_thread_states_list(tree->io, pid, add_thread, tree);
        }
        if (tree->reads_io)
            add_io_bytes(tree->io, pid, &tree->sample);
        tree->files += 4;
        if (tree->current > 0 && wg_error_is_gone(r))
            r = 0;
    }
    return r;
}

static void decide(struct wg_host_watch *watch, enum wg_host_state state, uint64_t now_ns)
{
    watch->state = state;
    watch->state_ns = now_ns;
}

/* A rank that seems asleep may wait for a compiler, a data loader or a thread that writes. */
static void look_at_tree(struct wg_io *io, uint32_t pid, struct wg_host_watch *watch,
                         size_t *spare_files)
{
    struct tree tree = {
        io, { wg_io_now(io) }, { pid }, .count = 1, .reads_io = !watch->lacks_io_file,
    };
    int r = read_tree(&tree);

    *spare_files -= WG_MIN(tree.files, *spare_files);
    if (is_frozen(io, watch))
        decide(watch, WG_HOST_STOPPED, tree.sample.ns);
    else if (r < 0)
        decide(watch, WG_HOST_UNKNOWN, tree.sample.ns);
    else if (watch->tree.ns != 0)
        decide(watch, compare(&watch->tree, &tree.sample, true), tree.sample.ns);
    watch->tree = r < 0 ? (struct wg_host_sample){ 0 } : tree.sample;
}

/* Returns `WG_HOST_SLEEPING` if the process itself shows nothing. */
static enum wg_host_state judge_process(struct wg_io *io, struct wg_host_watch *watch, char letter,
                                        const struct wg_host_sample *now)
{
    /* The runtime's own threads may spin while the main thread is blocked. */
    enum wg_host_state state = compare(&watch->own, now, letter != 'D');

    if (is_throttled(io, watch) && (state == WG_HOST_RUNNING || letter == 'R'))
        return WG_HOST_THROTTLED;
    if (state != WG_HOST_SLEEPING || letter == 'S')
        return state;
    return letter == 'R'                ? WG_HOST_RUNNING
           : wg_proc_is_stopped(letter) ? WG_HOST_STOPPED
                                        : WG_HOST_UNKNOWN;
}

enum wg_host_state wg_host_look(struct wg_io *io, uint32_t pid, struct wg_host_watch *watch,
                                size_t *spare_files)
{
    struct wg_host_sample now = { wg_io_now(io) };
    struct wg_proc_stat stat;

    if (watch->own.ns != 0 && now.ns < watch->own.ns + WG_HOST_LOOK_GAP_NS)
        return watch->state;
    watch->error = wg_proc_stat_read(io, pid, &stat);
    if (watch->error < 0 || (stat.state == 'D' && add_waiter(io, pid, pid, &now) < 0))
        return WG_HOST_UNKNOWN;
    if (stat.start_ticks != watch->start_ticks)
        *watch = (struct wg_host_watch){ .start_ticks = stat.start_ticks };

    now.cpu_ticks = stat.cpu_ticks;
    if (!watch->lacks_io_file && add_io_bytes(io, pid, &now) < 0) {
        watch->lacks_io_file = true;
        watch->own.io_bytes = watch->tree.io_bytes = 0;
    }
    if (watch->own.ns != 0 && !watch->has_sought_cgroup)
        find_cgroup(io, pid, watch);

    enum wg_host_state state = watch->own.ns != 0 ? judge_process(io, watch, stat.state, &now)
                               : wg_proc_is_stopped(stat.state) ? WG_HOST_STOPPED
                                                                : WG_HOST_UNKNOWN;
    if (state != WG_HOST_SLEEPING) {
        decide(watch, state, now.ns);
        watch->tree.ns = 0;
    } else {
        /* A process that was stopped or blocked is so no longer. One at work may wait for a child.
         */
        if (now.ns > watch->state_ns + STATE_LIFE_NS ||
            (watch->tree.ns == 0 && !wg_host_state_is_work(watch->state)))
            watch->state = WG_HOST_UNKNOWN;
        if (*spare_files > 0)
            look_at_tree(io, pid, watch, spare_files);
    }
    watch->own = now;
    return watch->state;
}

/* Other lines quote names that a user chooses, so the match is from the line's start. */
bool wg_oom_kill_parse(struct wg_span line, struct wg_record_oom_kill *ret)
{
    bool by_cgroup = wg_span_skip(&line, "Memory cgroup out of memory");
    uint64_t pid;

    if (!by_cgroup && !wg_span_skip(&line, "Out of memory"))
        return false;
    wg_span_skip(&line, " (oom_kill_allocating_task)");
    if (!wg_span_skip(&line, ": Killed process ") || wg_span_take_u64(&line, &pid) < 0 ||
        pid > UINT32_MAX || !wg_span_skip(&line, " ("))
        return false;

    *ret = (struct wg_record_oom_kill){ (uint32_t)pid, by_cgroup };
    return true;
}
