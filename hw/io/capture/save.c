#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hw/io/capture/trace.h"
#include "wavegauge/text.h"

enum shape {
    SHAPE_NONE,
    SHAPE_DIRECTORY,
    SHAPE_FILE,
    SHAPE_PLACEHOLDER, /* seen but not looked into: an empty file that the replay will not open */
};

static int check_empty(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return -errno;

    int error = 0;
    for (const struct dirent *entry; error == 0 && (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            error = -ENOTEMPTY;
    }
    closedir(directory);
    return error;
}

int wg_capture_open_directory(const char *path)
{
    if (mkdir(path, 0777) < 0 && errno != EEXIST)
        return -errno;

    int error = check_empty(path);
    if (error < 0)
        return error;

    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static bool has_children(const struct wg_trace_entry *entry)
{
    for (const struct wg_trace_entry *each = entry; (each = wg_trace_next_below(entry, each));)
        if (each->exists)
            return true;
    return false;
}

/* What was reached through a link is saved as if it lay there. */
static enum shape shape_of(const struct wg_trace_entry *entry)
{
    if (entry->listed || has_children(entry))
        return SHAPE_DIRECTORY;
    if (entry->opened)
        return SHAPE_FILE;
    return entry->exists ? SHAPE_PLACEHOLDER : SHAPE_NONE;
}

/* Returns a descriptor of the subdirectory, made as needed. It follows no link: a capture is often
 * made by root in a directory that others can write to. */
static int open_subdirectory(int parent_fd, struct wg_span part)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    char name[NAME_MAX + 1];

    if (wg_span_equals(part, "..") || !wg_span_copy(part, name, sizeof(name)))
        return -EINVAL;

    int fd = openat(parent_fd, name, flags);
    if (fd < 0 && errno == ENOENT && (mkdirat(parent_fd, name, 0777) == 0 || errno == EEXIST))
        fd = openat(parent_fd, name, flags);
    return fd < 0 ? -errno : fd;
}

static int write_file(int directory_fd, const char *name, struct wg_span content)
{
    int fd = openat(directory_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;

    int error = 0;
    for (size_t done = 0; done < content.size && error == 0;) {
        ssize_t count = write(fd, content.data + done, content.size - done);

        if (count < 0)
            error = -errno;
        else
            done += (size_t)count;
    }
    return close(fd) < 0 && error == 0 ? -errno : error;
}

/* The entries are sorted, so most lie in the directory of the one before, which stays open. */
struct writer {
    int root_fd;
    struct wg_span directory;
    int directory_fd; /* It is negative if no directory is open. */
};

static void close_directory(struct writer *writer)
{
    if (writer->directory_fd >= 0)
        close(writer->directory_fd);
}

static int enter_directory(struct writer *writer, struct wg_span directory)
{
    if (writer->directory_fd >= 0 && directory.size == writer->directory.size &&
        memcmp(directory.data, writer->directory.data, directory.size) == 0)
        return writer->directory_fd;

    close_directory(writer);
    writer->directory = directory;

    int fd = open_subdirectory(writer->root_fd, wg_span_of("."));
    for (struct wg_span part; fd >= 0 && wg_span_next_field(&directory, '/', &part);) {
        WG_CLEANUP(wg_closep) int parent_fd = fd;

        fd = open_subdirectory(parent_fd, part);
    }
    return writer->directory_fd = fd;
}

static int write_entry(struct writer *writer, const struct wg_trace_entry *entry, enum shape shape)
{
    const char *name = basename(entry->path);
    int fd = enter_directory(writer, (struct wg_span){ entry->path, (size_t)(name - entry->path) });

    if (fd < 0)
        return fd;
    if (shape == SHAPE_DIRECTORY)
        return mkdirat(fd, name, 0777) < 0 && errno != EEXIST ? -errno : 0;
    return write_file(fd, name, wg_buffer_span(&entry->content));
}

/* Notes what the tree cannot say about a path. Returns false if memory ran out. */
static bool describe(const struct wg_trace_entry *entry, enum shape shape, json_t *facts)
{
    int failures = 0;

    for (enum wg_operation operation = 0; operation < WG_OPERATION_COUNT; operation++) {
        int error = entry->errors[operation];

        if (error == 0 && shape == SHAPE_PLACEHOLDER &&
            (operation == WG_OPERATION_OPEN || operation == WG_OPERATION_LIST))
            error = -ENOENT;
        if (error != 0 && (error != -ENOENT || shape != SHAPE_NONE))
            failures |=
                json_object_set_new(facts, wg_operation_name(operation), json_integer(-error));
    }
    if (shape == SHAPE_PLACEHOLDER && entry->size <= INT64_MAX)
        failures |= json_object_set_new(facts, "size", json_integer((json_int_t)entry->size));
    if (entry->target)
        failures |= json_object_set_new(facts, "target", json_string(entry->target));
    if (entry->replies)
        failures |= json_object_set(facts, "replies", entry->replies);
    return failures == 0;
}

static int write_manifest(const struct wg_trace *trace, json_t *paths, int directory_fd)
{
    json_auto_t *manifest =
        json_pack("{s:s, s:i, s:s, s:s, s:i, s:O, s:O, s:O, s:O}", "format", WG_CAPTURE_FORMAT,
                  "version", WG_CAPTURE_VERSION, "made_by", "wavegauge " WG_VERSION, "backend",
                  trace->backend, "kernel_log", -trace->log_error, "kernel_lines", trace->log_lines,
                  "users", trace->users, "device_names", trace->device_names, "paths", paths);
    WG_CLEANUP(wg_freep) char *text = json_dumps(manifest, JSON_INDENT(1) | JSON_SORT_KEYS);
    if (!text)
        return -ENOMEM;

    size_t length = strlen(text);
    text[length] = '\n';
    return write_file(directory_fd, WG_CAPTURE_MANIFEST, (struct wg_span){ text, length + 1 });
}

static int save_entry(const struct wg_trace_entry *entry, json_t *paths, struct writer *writer)
{
    enum shape shape = shape_of(entry);
    json_auto_t *facts = json_object();

    if (!facts || !describe(entry, shape, facts) ||
        (json_object_size(facts) > 0 && json_object_set(paths, entry->path, facts) < 0))
        return -ENOMEM;
    return shape == SHAPE_NONE ? 0 : write_entry(writer, entry, shape);
}

int wg_trace_save(const struct wg_trace *trace, int directory_fd, struct wg_problem *ret_problem)
{
    WG_CLEANUP(close_directory) struct writer writer = { directory_fd, .directory_fd = -1 };
    json_auto_t *paths = json_object();
    const char *path = WG_CAPTURE_UNFINISHED;
    int error = write_file(directory_fd, path, wg_span_of(""));

    for (const struct wg_trace_entry *each = trace->entries; each && error == 0;
         each = each->hh.next) {
        path = each->path;
        error = save_entry(each, paths, &writer);
    }
    if (error == 0) {
        path = WG_CAPTURE_MANIFEST;
        error = write_manifest(trace, paths, directory_fd);
    }
    if (error == 0 && unlinkat(directory_fd, WG_CAPTURE_UNFINISHED, 0) < 0)
        error = -errno;

    return error < 0 ? wg_problem_set(ret_problem, "%s: %s", path, wg_error_text(error)) : 0;
}
