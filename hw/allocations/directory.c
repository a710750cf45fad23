#include "hw/allocations/directory.h"

#include <fnmatch.h>
#include <string.h>

#include "wavegauge/failure.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

bool wg_is_allocation_name(const char *name)
{
    return fnmatch("*.json", name, FNM_PERIOD) == 0;
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, ((const struct wg_allocation_entry *)entry)->name);
}

static void free_entry(void *item)
{
    struct wg_allocation_entry *entry = item;

    wg_allocation_release(&entry->file);
    free(entry->problem);
    free(entry);
}

static int note_entry(void *context, const struct wg_io_entry *found)
{
    struct wg_allocation_directory *directory = context;
    size_t index, size = strlen(found->name) + 1;

    if (!wg_is_allocation_name(found->name))
        return 0;

    struct wg_allocation_entry *entry =
        wg_list_find(&directory->entries, found->name, compare_name, &index);
    if (!entry && directory->entries.count >= WG_MOST_ALLOCATIONS) {
        directory->overfull = true;
        return 0;
    }
    if (!entry) {
        entry = wg_list_insert_new(&directory->entries, index, sizeof(*entry) + size);
        if (!entry)
            return -ENOMEM;
        memcpy(entry->name, found->name, size);
    }
    entry->listed = true;
    return 0;
}

/* A path from proc/PID/cgroup does not say which hierarchy it is in. */
bool wg_allocation_cgroup_path(const char *cgroup, size_t index, char ret[WG_PATH_SIZE])
{
    static const char *const mounts[] = { "", "unified/", "freezer/", "devices/", "systemd/" };
    struct wg_span path = wg_span_of(cgroup);
    size_t count = wg_span_skip(&path, "/sys/fs/cgroup/") ? 1 : WG_ARRAY_LEN(mounts);

    wg_span_skip(&path, "/");
    return index < count &&
           wg_text_format(ret, WG_PATH_SIZE, "sys/fs/cgroup/%s%s", mounts[index], path.data);
}

static int find_cgroup(struct wg_io *io, const char *cgroup)
{
    char path[WG_PATH_SIZE];
    int r = -ENAMETOOLONG;

    for (size_t i = 0; wg_allocation_cgroup_path(cgroup, i, path); i++) {
        r = wg_exists(io, path, NULL);
        if (r != -ENOENT)
            break;
    }
    return r;
}

static int describe(int error, struct wg_problem *problem)
{
    if (error == -EFBIG)
        wg_problem_set(problem, "larger than %zu KiB", WG_LARGEST_ALLOCATION >> 10);
    else
        wg_problem_set(problem, "%s", error == WG_BLOCKED ? "no answer" : wg_error_text(error));
    return error;
}

/* -EINVAL means that the file itself is wrong. Any other error may pass. */
static int load(struct wg_io *io, const char *path, struct wg_allocation_entry *entry,
                struct wg_problem *problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct wg_allocation_file file;

    if (entry->status.special)
        return wg_problem_set(problem, "not a plain file");
    if (entry->status.others_may_write)
        return wg_problem_set(problem, "others than root and the daemon's user may write to it");

    int r = wg_read_all(io, path, NULL, WG_LARGEST_ALLOCATION, &text);
    if (r < 0)
        return describe(r, problem);

    r = wg_allocation_parse(wg_buffer_span(&text), &file, problem);
    if (r == 0) {
        wg_allocation_release(&entry->file);
        entry->file = file;
    }
    return r;
}

static bool is_unchanged(const struct wg_io_stat *a, const struct wg_io_stat *b)
{
    return a->inode == b->inode && a->size == b->size && a->changed_ns == b->changed_ns;
}

static int set_problem(struct wg_allocation_entry *entry, const char *text)
{
    free(entry->problem);
    entry->problem = text ? strdup(text) : NULL;
    return text && !entry->problem ? -ENOMEM : 0;
}

static int refresh(struct wg_io *io, const char *directory, struct wg_allocation_entry *entry)
{
    struct wg_problem problem;
    struct wg_io_stat status;
    char path[WG_PATH_SIZE];

    int r = wg_text_format(path, sizeof(path), "%s/%s", directory, entry->name)
                ? io->ops->stat(io, path, &status)
                : -ENAMETOOLONG;
    if (r == 0 && entry->settled && is_unchanged(&entry->status, &status))
        return 0;

    if (r == 0) {
        entry->status = status;
        r = load(io, path, entry, &problem);
    } else {
        describe(r, &problem);
    }
    entry->listed = r != -ENOENT;
    entry->settled = r == 0 || r == -EINVAL || r == -EFBIG;
    return set_problem(entry, r < 0 ? problem.text : NULL);
}

static int check_conditions(struct wg_io *io, struct wg_allocation_entry *entry)
{
    int r = entry->problem || !entry->file.cgroup[0] ? 0 : find_cgroup(io, entry->file.cgroup);
    double wall_seconds = wg_seconds(io->ops->clock_ns(io, WG_CLOCK_WALL));
    char text[96];

    if (wg_allocation_has_expired(&entry->file, wall_seconds))
        entry->lease = WG_LEASE_EXPIRED;
    else if (entry->lease == WG_LEASE_EXPIRED)
        entry->lease = WG_LEASE_RENEWED;
    entry->has_ended = r == -ENOENT;
    if (r == 0 || entry->has_ended || entry->lease == WG_LEASE_EXPIRED)
        return 0;

    entry->settled = false;
    wg_text_format(text, sizeof(text), "cannot look for its cgroup: %s", wg_error_text(r));
    return set_problem(entry, text);
}

static int list_entries(struct wg_io *io, struct wg_allocation_directory *directory)
{
    struct wg_io_stat status;

    directory->overfull = false;
    WG_EACH(struct wg_allocation_entry *, allocation_entry, &directory->entries)
        allocation_entry->listed = false;

    int r = io->ops->stat(io, directory->path, &status);
    if (r < 0)
        return r;
    if (status.others_may_write)
        return -EPERM;
    return io->ops->list(io, directory->path, note_entry, directory);
}

int wg_allocation_directory_read(struct wg_io *io, struct wg_allocation_directory *directory)
{
    struct wg_list *entries = &directory->entries;
    int r = list_entries(io, directory);

    for (size_t i = 0; i < entries->count; i++) {
        struct wg_allocation_entry *entry = entries->items[i];

        if (r == 0 && entry->listed)
            r = refresh(io, directory->path, entry);
        if (r == 0 && entry->listed)
            r = check_conditions(io, entry);
        if (!entry->listed)
            free_entry(WG_STEAL(entries->items[i]));
    }
    wg_list_compact(entries);
    return r;
}

void wg_allocation_directory_release(struct wg_allocation_directory *directory)
{
    wg_list_free(&directory->entries, free_entry);
}
